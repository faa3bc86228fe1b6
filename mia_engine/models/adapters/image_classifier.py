"""A Hugging Face image classifier, with its own preprocessing applied to the original images."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image

from mia_engine.core.errors import InputError
from mia_engine.data.inputs import Images, Inputs
from mia_engine.data.pictures import Pictures, as_image
from mia_engine.models.adapters.adapter import Adapter
from mia_engine.models.adapters.answers import Answer
from mia_engine.models.adapters.classes import head_of
from mia_engine.models.adapters.features import Features
from mia_engine.models.recipes.language import files
from mia_engine.models.recipes.language.hub import locate
from mia_engine.models.recipes.language.loading import SAFELY, load_model, reading
from mia_engine.models.recipes.language.precision import as_saved, facts_of, widened_products
from mia_engine.models.recipes.networks.device import device_name

_BATCH = 8


def load_image_classifier(path: Path) -> Adapter:
    """Read a folder as `save_pretrained` writes it, or a zip of one."""
    folder, name = locate(str(path)), path.name
    present = files.names_in(folder)
    files.require_weights(name, present)
    files.require_shards(name, folder)
    files.require_no_remote_code(name, folder)
    if not present & set(files.PROCESSORS):
        raise InputError(
            f"It has no {files.PROCESSORS[0]}, so how it prepares images is not known. Save the "
            "image processor beside the model, with its save_pretrained()."
        )
    with reading(str(path)):
        processor = transformers.AutoImageProcessor.from_pretrained(folder, **SAFELY)
    kind = transformers.AutoModelForImageClassification
    model = load_model(str(path), kind, "classification head", as_saved)
    return from_image_classifier(model.to(device_name()), processor)


def from_image_classifier(model: Any, processor: Any) -> Adapter:
    """`model` must be our own copy."""
    model.eval()
    mode = "L" if getattr(model.config, "num_channels", 3) == 1 else "RGB"

    def logits(images: list[Image.Image]) -> np.ndarray:
        prepared = processor(images=images, return_tensors="pt")
        with torch.inference_mode(), widened_products(model.dtype):
            # Cast before it is moved, and moved before it is widened: Apple's GPU has no float64.
            given = prepared.to(model.dtype).to(model.device)
            return model(**given).logits.cpu().double().numpy()

    def ask(_: Features, inputs: Inputs) -> Answer:
        images, parts = (image.convert(mode) for image in _images(inputs)), []
        while batch := list(islice(images, _BATCH)):
            try:
                parts.append(logits(batch))
            except (ValueError, RuntimeError):
                # Some processors keep each image's own shape, and then cannot stack them.
                parts += [logits([image]) for image in batch]
        return Answer(np.concatenate(parts), "logits")

    return Adapter(
        f"Hugging Face {model.config.model_type} image classifier",
        ask,
        regression=False,
        head=head_of(model.config),
        takes_pictures=True,
        facts=facts_of(model.dtype).to_json(),
    )


def _images(inputs: Inputs) -> Iterator[Image.Image]:
    if isinstance(inputs, Pictures):
        return inputs.opened()
    if not isinstance(inputs, Images):
        raise InputError(
            "The model takes images. Give a folder or a zip with a subfolder for each class."
        )
    if inputs.given.min() < 0 or inputs.given.max() > inputs.format.brightest:
        raise InputError(
            "These images look normalised already, and the model's own preprocessing would do "
            "that again. Give the original images, or in Python the bare model (pipeline.model)."
        )
    return (as_image(one * (255 / inputs.format.brightest)) for one in inputs.channels_last)

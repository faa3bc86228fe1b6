"""A torch module that takes one tensor, and gives logits, probabilities or values."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import torch

from mia_engine.core.errors import InputError
from mia_engine.data.inputs import Inputs
from mia_engine.data.pictures import Pictures
from mia_engine.models.adapters.adapter import Adapter
from mia_engine.models.adapters.answers import Answer
from mia_engine.models.adapters.classes import head_of
from mia_engine.models.adapters.features import Features, Shape, image_shape
from mia_engine.models.file.networks.torch_parts import module_parts
from mia_engine.models.gradient_norms import gradient_norms


@dataclass(frozen=True)
class TensorFeatures(Features):
    """Without a known shape, images are laid out by whether the module starts by convolving."""

    convolves: bool = False
    embeds: bool = False

    def converted(self, selected: pd.DataFrame, inputs: Inputs) -> Any:
        if self.embeds and all(dtype.kind in "iu" for dtype in selected.dtypes):
            return Features(shape=self.shape, dtype="int64").converted(selected, inputs)
        rows, image = super().converted(selected, inputs), image_shape(inputs)
        if self.shape is not None or image is None:
            return rows
        height, width, channels = image
        if self.convolves:
            return rows.reshape(-1, height, width, channels).transpose(0, 3, 1, 2).copy()
        if channels > 1:
            raise InputError(
                "The module does not say whether it takes images with their channels first or "
                "last. Export it to ONNX, or call audit() from Python with your own arrays."
            )
        return rows

    def cast(self, rows: np.ndarray) -> np.ndarray:
        tokens = self.embeds and rows.dtype.kind in "iu"
        return rows.astype("int64") if tokens else super().cast(rows)


def from_module(module: torch.nn.Module, shape: Shape | None) -> Adapter:
    """`module` must be our own copy."""
    with suppress(NotImplementedError):  # An exported program keeps the mode that it was saved in.
        module.eval()
    # A transformers model, or a PEFT model around one, says what it takes and what it gives.
    takes = getattr(module, "main_input_name", "")
    has_head = takes == "pixel_values" and len(getattr(module.config, "id2label", ())) > 1
    weights = [weight for weight in module.parameters() if weight.is_floating_point()]
    first = next((weight for weight in weights if weight.ndim > 1), torch.empty(0))
    features = TensorFeatures(
        shape=shape,
        dtype="float64" if first.dtype == torch.float64 else "float32",
        convolves=first.ndim == 4,
        embeds=any(isinstance(part, torch.nn.Embedding) for part in module.modules()),
    )

    def as_tensor(rows: Any) -> torch.Tensor:
        # As a shadow, the module gets the records in whatever form the target takes them.
        numbers = np.array(rows.toarray() if hasattr(rows, "toarray") else rows)
        tensor = torch.from_numpy(features.cast(numbers)).to(first.device)
        return tensor.to(first.dtype) if tensor.is_floating_point() else tensor

    def norms(rows: Any) -> np.ndarray:
        return gradient_norms(module, as_tensor(rows))

    def forward(rows: torch.Tensor) -> torch.Tensor:
        return _only(module(rows))

    def call(rows: Any) -> Any:
        with torch.no_grad():
            output = forward(as_tensor(rows))
        return (output.cpu().double() if output.is_floating_point() else output.cpu()).numpy()

    def ask(features: Features, inputs: Inputs) -> Answer:
        if isinstance(inputs, Pictures):
            raise InputError(
                "A module takes tensors, and how you make them from images is not known. Give a "
                "Dataset with your transform or, for a Hugging Face model, transformers.pipeline("
                '"image-classification", model=model, image_processor=processor).'
            )
        if takes == "input_ids" and inputs.text:
            raise InputError(
                "The model needs its tokenizer to read texts. Give both, as transformers.pipeline("
                '"text-classification", model=model, tokenizer=tokenizer).'
            )
        return Answer(features.ask(inputs, call))

    # A scripted module's weights cannot be swapped for the ones that carry gradients.
    opens = weights and not isinstance(module, torch.jit.ScriptModule)
    description = f"torch module {type(module).__name__}"
    head = head_of(module.config) if has_head else ()
    return Adapter(
        description,
        ask,
        features,
        head=head,
        gradient_norms=norms if opens else None,
        parts=partial(module_parts, module, forward, as_tensor),
    )


def _only(output: Any) -> torch.Tensor:
    if isinstance(output, Mapping):
        output = output["logits"] if "logits" in output else list(output.values())
    if isinstance(output, list | tuple) and len(output) == 1:
        output = output[0]
    if not isinstance(output, torch.Tensor):
        raise InputError(
            "The module must return one tensor. Audit a function that picks the logits out of "
            "what it returns."
        )
    return output

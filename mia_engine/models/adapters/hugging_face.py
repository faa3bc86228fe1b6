"""How a Hugging Face folder or zip is audited, decided without loading it."""

import json
import re
from pathlib import Path
from typing import Any

from mia_engine.core.errors import InputError, naming
from mia_engine.models.adapters.folders import model_folder, read_model_file
from mia_engine.models.recipes.language.adapter_files import (
    GENERATIVE,
    is_adapter,
    is_generative_adapter,
    lora_settings,
    trained_with,
)
from mia_engine.models.recipes.language.files import CONFIG

_MOST_BYTES = 2**24
# Only the configuration of a model of images has any of these.
_IMAGE_KEYS = {"image_size", "num_channels", "patch_size", "pretrained_cfg"}
# Encoder-decoders, whose configuration need not say so.
_LIKE_T5 = re.compile("t5|bart|pegasus|marian|blenderbot|m2m|nllb|prophetnet|whisper|^led$")


def is_image_model(path: Path) -> bool:
    """Whether this holds a whole model of images, which is audited as `target.file`."""
    config = _config(path)
    architectures = str(config.get("architectures"))
    of_images = bool(_IMAGE_KEYS & set(config)) and not GENERATIVE.search(architectures)
    return of_images or "ForImageClassification" in architectures


def recipe_for(path: Path) -> str:
    """The recipe that audits a checkpoint of text, or its adapter, as it is."""
    if is_adapter(str(path)):
        return "causal-lm" if is_generative_adapter(str(path)) else "transformer"
    config = _config(path)
    has_encoder = config.get("is_encoder_decoder") or _LIKE_T5.search(str(config.get("model_type")))
    generates = GENERATIVE.search(str(config.get("architectures")))
    return "causal-lm" if generates and not has_encoder else "transformer"


def _config(path: Path) -> dict[str, Any]:
    found = model_folder(path)
    if found is None or found.kind != "huggingface":
        return {}
    try:
        return {**json.loads(read_model_file(path, CONFIG, _MOST_BYTES))}
    except (OSError, TypeError, ValueError, RecursionError):
        raise InputError(f"Its {CONFIG} is damaged.") from None


def as_checkpoint(path: Path) -> dict[str, Any] | None:
    """The settings that audit a model of text, or its adapter, as it is. None for any other."""
    with naming(path.name):
        found = model_folder(path)
        if found is None or found.kind == "mlflow" or is_image_model(path):
            return None
    settings = {"checkpoint": str(path), "tuning": "none"}
    if is_adapter(str(path)):
        # So that an adapter that cannot be read is refused at once.
        lora_settings(str(path), "CAUSAL_LM" if is_generative_adapter(str(path)) else "SEQ_CLS")
    return settings | trained_with(str(path))

"""How a Hugging Face folder or zip is audited, decided without loading it."""

import json
import re
from pathlib import Path
from typing import Any

from mia_engine.core.errors import InputError, naming
from mia_engine.core.folders import read_below
from mia_engine.models.adapters.folders import model_folder
from mia_engine.models.recipes.language.adapter_files import (
    is_adapter,
    is_generative_adapter,
    lora_settings,
    trained_with,
)
from mia_engine.models.recipes.language.files import CONFIG

_MOST_BYTES = 2**24
# Only the configuration of a model of images has any of these.
_IMAGE_KEYS = {"image_size", "num_channels", "patch_size", "pretrained_cfg"}


def is_image_model(path: Path) -> bool:
    """Whether this holds a whole model of images, which is audited as `target.file`."""
    config = _config(path)
    architectures = str(config.get("architectures"))
    return "ForImageClassification" in architectures or bool(_IMAGE_KEYS & set(config))


def recipe_for(path: Path) -> str:
    """The recipe that audits a checkpoint of text, or its adapter, as it is."""
    if is_adapter(str(path)):
        generates = is_generative_adapter(str(path))
    else:
        generates = bool(
            re.search("ForCausalLM|LMHeadModel", str(_config(path).get("architectures")))
        )
    return "causal-lm" if generates else "transformer"


def _config(path: Path) -> dict[str, Any]:
    found = model_folder(path)
    if found is None or found.kind != "huggingface":
        return {}
    try:
        return {**json.loads(read_below(path, found.root / CONFIG, _MOST_BYTES))}
    except (OSError, TypeError, ValueError, RecursionError):
        raise InputError(f"Its {CONFIG} is damaged.") from None


def as_checkpoint(path: Path) -> dict[str, Any] | None:
    """The settings that audit a model of text, or its adapter, as it is. None for any other."""
    with naming(path.name):
        found = model_folder(path)
        if found is None or found.kind == "mlflow" or is_image_model(path):
            return None
    settings = {"checkpoint": str(path), "tuning": "none"}
    if not is_adapter(str(path)):
        return settings
    # So that an adapter that cannot be read is refused at once.
    lora_settings(str(path), "CAUSAL_LM" if is_generative_adapter(str(path)) else "SEQ_CLS")
    return settings | trained_with(str(path))

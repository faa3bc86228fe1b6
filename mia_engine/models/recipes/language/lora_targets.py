"""The layers that new LoRA adapters go on, in any architecture."""

from typing import Any

from torch import nn
from transformers.pytorch_utils import Conv1D

# Mamba's kernels read these layers' weights directly, and so would pass an adapter by.
_READ_DIRECTLY = ("out_proj", "x_proj", "dt_proj")
_ROUTERS = ("gate", "router")


def lora_targets(model: Any) -> list[str]:
    """Those that PEFT adapts in this architecture, or else all of the linear ones that suit."""
    from peft.utils import TRANSFORMERS_MODELS_TO_LORA_TARGET_MODULES_MAPPING as usual

    layers = {name: one for name, one in model.named_modules() if _is_of_text(model, name, one)}
    named = usual.get(model.config.model_type) or usual.get(_text_config(model).model_type)
    wanted = named if isinstance(named, list) else ()
    if found := [name for name in layers if name.rpartition(".")[2] in wanted]:
        return found
    return [name for name in layers if _suits(model, name)]


def _is_of_text(model: Any, name: str, layer: nn.Module) -> bool:
    """A linear layer, but neither the head nor one that only images or sound pass through."""
    if not isinstance(layer, nn.Linear | Conv1D) or layer is model.get_output_embeddings():
        return False
    if _text_config(model) is model.config:
        return True
    parts, decoder = name.split("."), model.get_decoder()
    return any(model.get_submodule(".".join(parts[:at])) is decoder for at in range(len(parts)))


def _suits(model: Any, name: str) -> bool:
    parent, _, own = name.rpartition(".")
    block = model.get_submodule(parent)
    if hasattr(block, "conv1d") and own in _READ_DIRECTLY:
        return False
    return not (hasattr(block, "experts") and own in _ROUTERS)


def _text_config(model: Any) -> Any:
    return getattr(model.config, "text_config", None) or model.config

"""The precision in which a model is held, and products in half precision on a processor."""

from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from math import prod
from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor
from torch.overrides import TorchFunctionMode

from mia_engine.core.folders import MOST_BYTES
from mia_engine.models.facts import Facts
from mia_engine.models.recipes.language import files, hub
from mia_engine.models.recipes.networks.device import device_name

HALVES = {"BF16": torch.bfloat16, "F16": torch.float16}
# So many rows of a matrix are widened at once.
_ROWS = 8192


def as_saved(checkpoint: str) -> torch.dtype:
    """That of most of its weights. A small model from the hub is widened to float32."""
    folder, counts = hub.locate(checkpoint), Counter[str]()
    if not hub.is_own(checkpoint) and files.size(folder) <= MOST_BYTES:
        return torch.float32
    for name in files.weight_files(files.names_in(folder)):
        with safe_open(folder / name, "pt") as file:
            for part in map(file.get_slice, file.keys()):
                counts[part.get_dtype()] += prod(part.get_shape())
    return HALVES.get(max(counts, key=counts.__getitem__, default=""), torch.float32)


def under_new_adapters(checkpoint: str) -> torch.dtype:
    """Gradients underflow in float16, and a processor takes many times as long in bfloat16."""
    keeps = device_name() != "cpu" and as_saved(checkpoint) == torch.bfloat16
    return torch.bfloat16 if keeps else torch.float32


def facts_of(kind: torch.dtype) -> Facts:
    return Facts(precision=str(kind).removeprefix("torch.")) if kind in HALVES.values() else Facts()


def widened_products(kind: torch.dtype) -> AbstractContextManager[Any]:
    """Within this block, the linear layers of a model of this precision use `widened`."""
    suits = kind in HALVES.values() and device_name() == "cpu" and not torch.is_grad_enabled()
    return _Widening() if suits else nullcontext()


def widened(values: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """A linear layer, summed in float32 as an accelerator does it, and five times as fast here."""
    wide = values.float()
    result = torch.cat([wide @ rows.float().T for rows in weight.split(_ROWS)], dim=-1)
    return (result if bias is None else result + bias).to(values.dtype)


class _Widening(TorchFunctionMode):
    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function is torch.nn.functional.linear and args[0].dtype in HALVES.values():
            return widened(*args, **kwargs or {})
        return function(*args, **kwargs or {})

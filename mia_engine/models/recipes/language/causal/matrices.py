"""Float32 products with a vocabulary's matrix by oneDNN, which on AMD is twice as fast as MKL."""

import platform
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from mia_engine.models.recipes.language.precision import HALVES, widened
from mia_engine.models.recipes.networks.device import device_name

_WIDE = 10_000


def fast_products() -> AbstractContextManager[Any]:
    """Within this block a model's widest layers use oneDNN, unless gradients are wanted.

    Those in half precision are `widened` instead.
    """
    suits = device_name() == "cpu" and platform.machine().lower() in ("x86_64", "amd64")
    if suits and not torch.is_grad_enabled() and hasattr(torch.ops.mkldnn, "_linear_pointwise"):
        return _OneDnn()
    return nullcontext()


class _OneDnn(TorchFunctionMode):
    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        is_linear = function is torch.nn.functional.linear and len(args) == 3
        if is_linear and args[0].dtype in HALVES.values():
            return widened(*args)
        if is_linear and len(args[1]) > _WIDE:
            return torch.ops.mkldnn._linear_pointwise(*args, "none", [], "")
        return function(*args, **kwargs or {})

"""Where networks run, and the switches that make them repeatable there."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any


@cache
def device_name() -> str:
    """`cuda` or `mps` where there is one, else `cpu`. Asking imports torch."""
    import torch

    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def on_device(module: Any) -> Any:
    """Move a user's module there. Apple's GPU has no float64, so that becomes float32 first."""
    if device_name() == "mps" and any(one.element_size() == 8 for one in module.parameters()):
        module = module.float()
    return module.to(device_name())


@contextmanager
def repeatable() -> Iterator[None]:
    """Compute in float32, and add numbers up in the same order every time."""
    import torch

    threads = torch.get_num_threads()
    # Sums are split among threads, so their number would change the last bits of a model.
    torch.set_num_threads(1)
    try:
        with torch.backends.cudnn.flags(
            enabled=True, benchmark=False, deterministic=True, allow_tf32=False
        ):
            yield
    finally:
        torch.set_num_threads(threads)


@contextmanager
def denormals_flushed() -> Iterator[None]:
    """Round numbers under 1e-38 to 0. A well-fitted network makes many, and they are slow."""
    import torch

    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        # The switch is the processor's: left on, it would also change NumPy's smallest p-values.
        torch.set_flush_denormal(False)

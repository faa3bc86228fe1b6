"""Adam (Kingma and Ba, 2015) on one flat array, with torch's defaults."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch


class Adam:
    """Updates `weights` in place from whatever `gradients` holds at each step."""

    def __init__(self, weights: np.ndarray, gradients: np.ndarray, *, rate: float) -> None:
        flat = torch.from_numpy(weights)
        moments = [torch.zeros_like(flat)], [torch.zeros_like(flat)]
        self._steps = np.zeros((), dtype=np.float32)
        self._rate = rate
        self._tensors: tuple[Any, ...] = (
            [flat],
            [torch.from_numpy(gradients)],
            *moments,
            [],
            [torch.from_numpy(self._steps)],
        )

    def step(self) -> None:
        """Take one step."""
        self._steps += 1
        # The kernel behind torch.optim.Adam(fused=True), whose wrapper costs more than the kernel
        # and takes seconds to import. It is private: the tests pin it.
        torch._fused_adam_(
            *self._tensors,
            lr=self._rate,
            beta1=0.9,
            beta2=0.999,
            weight_decay=0.0,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
        )


@contextmanager
def flushed_denormals() -> Iterator[None]:
    """Round denormal numbers to 0: a dead unit's momentum decays into them, and they are slow."""
    was_flushing = bool(np.finfo(np.float32).tiny / np.float32(2) == 0)
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(was_flushing)

"""Random streams that depend on the seed and their purpose alone, never on the order of work."""

import random
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np


def stream(seed: int, *purpose: str | int) -> np.random.Generator:
    words = [zlib.crc32(part.encode()) if isinstance(part, str) else int(part) for part in purpose]
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=words))


def subseed(seed: int, *purpose: str | int) -> int:
    """A seed for a library that wants an integer."""
    return int(stream(seed, *purpose).integers(2**31 - 1))


@contextmanager
def seeded_globally(seed: int) -> Iterator[None]:
    """Seed the global generators for a user's code, and then leave them as they were."""
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())
        random.seed(seed)
        np.random.seed(seed % 2**32)
        if torch := sys.modules.get("torch"):
            in_use = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
            stack.enter_context(torch.random.fork_rng(devices=in_use))
            for generator in [torch.default_generator, *torch.cuda.default_generators]:
                generator.manual_seed(seed)
        yield

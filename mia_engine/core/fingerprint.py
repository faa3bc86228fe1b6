"""Hashes of content, which key the cache."""

import hashlib
import json
from typing import Any

import numpy as np

# Part of every hash. Results hold such hashes of their records, so this never changes.
_PREFIX = 2


def fingerprint(*parts: Any) -> str:
    """A hash of arrays and JSON values."""
    digest = hashlib.sha256()
    for part in (_PREFIX, *parts):
        if isinstance(part, np.ndarray):
            digest.update(f"{part.dtype.str}{part.shape}".encode())
            digest.update(np.ascontiguousarray(part).tobytes())
        else:
            digest.update(json.dumps(part, sort_keys=True).encode() + b"\0")
    return digest.hexdigest()[:32]

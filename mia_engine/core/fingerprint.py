"""Hashes of content, which key the cache."""

import hashlib
import json
from typing import Any

import numpy as np

# Part of every key. Raise it when a cache entry's layout, or what a recipe trains, changes.
CACHE_FORMAT = 3


def fingerprint(*parts: Any) -> str:
    """A hash of arrays and JSON values."""
    digest = hashlib.sha256()
    for part in (CACHE_FORMAT, *parts):
        if isinstance(part, np.ndarray):
            digest.update(f"{part.dtype.str}{part.shape}".encode())
            digest.update(np.ascontiguousarray(part).tobytes())
        else:
            digest.update(json.dumps(part, sort_keys=True).encode() + b"\0")
    return digest.hexdigest()[:32]

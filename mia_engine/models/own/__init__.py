"""The user's own model, from a file or as a live object. Importing this loads only numpy."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from mia_engine.models.own.files import CODE_SUFFIXES, SAFE_SUFFIXES, check_model_file
from mia_engine.models.own.model import OwnModel

__all__ = [
    "CODE_SUFFIXES",
    "SAFE_SUFFIXES",
    "OwnModel",
    "check_model_file",
    "load_model",
    "wrap_model",
]


def load_model(path: Path, *, trust_code: bool) -> OwnModel:
    """Read a model file. Call it in a worker only: a damaged file can crash a native library."""
    from mia_engine.models.own.loading import load

    return load(path, trust_code=trust_code)


def wrap_model(
    model: object,
    fit: Callable[..., Any] | None = None,
    *,
    row_shape: tuple[int, ...] | None = None,
    labels: Iterable[Any] | None = None,
) -> OwnModel:
    """Adapt a fitted estimator, a torch module or a function that predicts, leaving it unchanged.

    `fit(X, y)` or `fit(X, y, seed=…)` returns a freshly trained model, and so gives shadows.
    `row_shape` is the shape of one record in the user's array. `labels` are the user's labels as
    they gave them, so that `fit` gets its `y` in the same spelling.
    """
    from mia_engine.models.own.live import wrap

    return wrap(model, fit, row_shape=row_shape, labels=labels)

"""Membership-inference audits. These names are the public API; every other module is internal."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mia_engine import metrics
    from mia_engine.api import Result, audit, audit_predictions, audit_synthetic, defend

__all__ = ["Result", "audit", "audit_predictions", "audit_synthetic", "defend", "metrics"]


def __getattr__(name: str) -> Any:
    """Load on first use, so that the command line and the worker start at once."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name == "metrics":
        return import_module("mia_engine.metrics")
    return getattr(import_module("mia_engine.api"), name)

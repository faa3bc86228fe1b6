"""What no reader knows: a class of someone's own, or something that was attached to a model.

Such a part is never read. But any text, numbers or rows that are found in it are still matched.
"""

import inspect
import re
import sys
from collections.abc import Iterator, Mapping, Set
from functools import cache, partial
from typing import Any

from mia_engine.models.adapters import anatomy
from mia_engine.models.file.inner import Inner, is_fitted
from mia_engine.models.file.parts import FilePart
from mia_engine.models.file.values.loose_values import LooseValues

_LIBRARIES = {"sklearn", "imblearn", "xgboost", "lightgbm", "catboost", "mia_engine"}
# Python puts the class's name before an attribute that starts with two underscores.
_MANGLED = re.compile(r"^_[A-Z][A-Za-z]*(?=__)")
_ATTRIBUTE = re.compile(r"""\bself\.(\w+)|\bsetattr\(\s*self,\s*["'](\w+)""")
# The libraries set these from outside the class, or by a name that they work out.
_SET_FROM_OUTSIDE = {
    "feature_names_in_",
    "_sklearn_output_config",
    "_metadata_request",
    "_parent_callback_ctx",
    "_skl_callbacks",
    "_prediction_values_change",
    "_loss_value_change",
}


def is_of_a_library(model: Any) -> bool:
    return _is_library_class(type(model))


def has_library_base(model: Any) -> bool:
    """Whether it extends one of their models, and not just the base class of all."""
    return any(_is_library_class(kind) and "fit" in vars(kind) for kind in type(model).__mro__)


def unknown_part(model: Any, columns: Set[str]) -> FilePart:
    name = type(model).__name__
    if is_of_a_library(model):
        return LooseValues.within(model, columns).part(name, "No reader here knows this class.")
    if has_library_base(model):
        found = LooseValues.within(list(_added_attributes(model).values()), columns)
        why = "It is a subclass, which may keep more than its base does, or train in another way."
        return found.part(f"{name}, as a subclass", why)
    found = LooseValues.within(model, columns)
    return found.part(name, "Its class is not known here, so it may keep anything.")


def attached_parts(model: Any, columns: Set[str]) -> Iterator[FilePart]:
    """Data that was set on a library's model, or that a function in its settings carries."""
    kind, settings = type(model).__name__, _settings(model)
    for name, value in _added_attributes(model).items():
        if found := LooseValues.within(value, columns):
            yield found.part(f"{kind}.{name}", "It was attached to the model by its owner.")
    for name, value in settings.items():
        is_code = callable(value) and not anatomy.is_estimator(value)
        if (is_code or name.endswith("kw_args")) and (found := LooseValues.within(value, columns)):
            yield found.part(f"{kind}.{name}", "It is data that a function of the owner's uses.")


def models_in(model: Any) -> Iterator[Inner]:
    """The fitted models among its attributes. They may well take the rows that it does."""
    inexact = "It lies in a class that is not known, which may change its rows."
    for value in getattr(model, "__dict__", {}).values():
        held = value.values() if isinstance(value, dict) else value
        for one in held if isinstance(value, list | tuple | dict) else [value]:
            is_model = anatomy.is_estimator(one) and hasattr(one, "predict")
            if is_model and any(map(is_fitted, anatomy.steps(one))):
                yield Inner(one, inexact=inexact)


def _is_library_class(kind: type) -> bool:
    return kind.__module__.partition(".")[0] in _LIBRARIES


def _settings(model: Any) -> Mapping[str, Any]:
    return model.get_params(deep=False) if anatomy.is_estimator(model) else {}


def _added_attributes(model: Any) -> Mapping[str, Any]:
    """The attributes that the source of its library's classes never names."""
    homes = {kind.__module__ for kind in type(model).__mro__ if _is_library_class(kind)}
    known = _SET_FROM_OUTSIDE.union(*map(_attributes_in, homes - {"sklearn.base"}))
    if is_of_a_library(model):
        known |= set(_settings(model))
    held = [(name, value) for name, value in vars(model).items() if not _is_confined(model, value)]
    return {name: value for name, value in held if _MANGLED.sub("", name) not in known}


def _is_confined(model: Any, value: Any) -> bool:
    """Whether it is one of the model's own methods, which we keep to one thread."""
    is_own = isinstance(value, partial) and isinstance(
        getattr(value.func, "__self__", 0), type(model)
    )
    return is_own and not value.args and value.keywords == {"thread_count": 1}


@cache
def _attributes_in(module: str) -> frozenset[str]:
    source = inspect.getsource(sys.modules[module])
    return frozenset(first or second for first, second in _ATTRIBUTE.findall(source))

"""Which reader takes a fitted model whole, such as a forest or a network."""

from collections.abc import Callable
from typing import Any

from mia_engine.models.file import estimators
from mia_engine.models.file.boosting import boosters
from mia_engine.models.file.networks import perceptron
from mia_engine.models.file.parts import FilePart

# Each gives None for a model that is not of its kind. Its part takes the rows that the model's
# own `predict` does, with each label as a place among the model's classes.
_READERS: tuple[Callable[[Any], FilePart | list[FilePart] | None], ...] = (
    boosters.parts_of,
    estimators.part_of,
    perceptron.part_of,
)


def read_whole(model: Any) -> list[FilePart]:
    found = next((found for read in _READERS if (found := read(model))), [])
    return found if isinstance(found, list) else [found]

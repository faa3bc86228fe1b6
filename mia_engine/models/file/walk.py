"""Every fitted part of a scikit-learn model."""

from typing import Any

from mia_engine.models.adapters import anatomy
from mia_engine.models.file.parts import FilePart, after, on_rows
from mia_engine.models.file.readers import read_whole


def parts_of(model: Any) -> list[FilePart]:
    found: list[FilePart] = []
    for step in reversed(anatomy.steps(model)):
        unknown = FilePart(type(step).__name__, "Not known.", unread="Its kind is not read.")
        later = after(found, on_rows(step.transform)) if found else []
        found = [read_whole(step) or unknown, *later]
    return found

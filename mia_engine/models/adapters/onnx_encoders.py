"""The categories and words that reach an ONNX graph's encoders, and that they never learnt."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mia_engine.data.readers.cells import cell_text
from mia_engine.models.adapters.adapter import Unknown
from mia_engine.models.adapters.encoders import unknown_cells, unknown_words

# How converters spell the category of an empty cell.
_EMPTY_WORDS = ("", "nan", "None", "<NA>")

Columns = Mapping[str | None, np.ndarray]


@dataclass(frozen=True)
class Lookup:
    """A node that looks up the `value` of that name among what is `known`, to give its `answer`.

    That value is made from some of the graph's `inputs`, and may have been `lowered` in case.
    Texts are filled up with a `padding` word.
    """

    value: str
    answer: str
    known: Sequence[Any]
    inputs: frozenset[str]
    words: bool = False
    padding: str = ""
    lowered: bool = False


def speller(lookups: Sequence[Lookup], port: str) -> Callable[[object], str]:
    """What gives each cell of this input as the model was trained on it."""
    reached = [one for one in lookups if port in one.inputs]
    known = {word for one in reached if not one.words for word in one.known}
    empty = next((word for word in _EMPTY_WORDS if word in known), "")
    # ONNX Runtime lowers a Turkish İ and a last Greek Σ otherwise than Python does.
    case = str.lower if reached and all(one.lowered for one in reached) else str
    return lambda cell: empty if pd.isna(cell) else case(cell_text(cell))


def looked_up(
    lookup: Lookup, values: Sequence[np.ndarray], fed: Columns
) -> Iterator[tuple[str | None, Unknown]]:
    """`values` reached the node, one array for each record, when these columns were `fed`."""
    if lookup.words:
        texts = [[word for word in row if word != lookup.padding] for row in values]
        shares = unknown_words(texts, set(lookup.known))
        name = max(fed, key=lambda name: _texts_held(texts, fed[name]))
        # A graph does not say whether its vocabulary was cut.
        yield name, Unknown(shares, words=True, pruned=True)
    elif len(lookup.known) > 1:  # An imputer looks for its one word in this way too.
        for cells in np.transpose(values):
            name = max(fed, key=lambda name: _cells_held(cells, fed[name]))
            shares = unknown_cells(cells, lookup.known)
            empty = pd.Series(fed[name]).isin(_EMPTY_WORDS) & (shares == 0)
            yield name, Unknown(np.where(empty, np.nan, shares))


def _cells_held(cells: np.ndarray, column: np.ndarray) -> int:
    return int((cells.astype(object) == column.astype(object)).sum())


def _texts_held(texts: Sequence[Sequence[str]], column: np.ndarray) -> int:
    return sum(
        bool(words) and words[0].lower() in str(cell).lower()
        for words, cell in zip(texts, column, strict=True)
    )

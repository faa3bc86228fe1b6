"""What the preprocessing of our own models holds of their training rows."""

from functools import partial

import numpy as np
import pandas as pd

from mia_engine.data.encoded import MAX_CATEGORIES, Preprocessor
from mia_engine.models.file.parts import FilePart, Held
from mia_engine.models.file.sums import Candidates


def preprocessor_part(preprocessor: Preprocessor) -> FilePart:
    """The preprocessor as a part, which takes rows that are `Encoded`."""
    held = []
    for column in np.unique(preprocessor.hot_column):
        codes = preprocessor.hot_code[preprocessor.hot_column == column]
        match = partial(_places, column, codes)
        complete = len(codes) < MAX_CATEGORIES
        held.append(Held("categories", codes, match, complete, column=int(column)))
    holds = "The median, mean and spread of each column of numbers"
    if held:
        holds += f", and up to {MAX_CATEGORIES} of the commonest values of each column of text"
    return FilePart("Preprocessing", f"{holds}.", held=tuple(held))


def _places(column: int, codes: np.ndarray, candidates: Candidates) -> np.ndarray:
    return pd.Index(codes).get_indexer(candidates.rows.values[:, column])

"""The records' own columns as a person reads them: dates as dates, and personal details masked."""

import re

import numpy as np
import pandas as pd

from mia_engine.data.headers import is_called_after_people
from mia_engine.data.personal import DOT, details_in, masked, without_known
from mia_engine.data.readers.dates import as_years, from_years
from mia_engine.data.readers.strings import is_text

# A cell of so many words is prose, in which any word may be a name.
_WORDS_OF_PROSE = 4
_SAMPLE = 1000


def with_dates(features: pd.DataFrame, places: np.ndarray) -> pd.DataFrame:
    """The rows at `places`. A date is stored as a year with a fraction, and is written out."""
    rows = features.iloc[places].copy()
    for name in (name for name, column in features.items() if _holds_dates(column)):
        dates = pd.Series(from_years(rows[name].to_numpy(float, na_value=np.nan)), rows.index)
        is_timed = (dates.dropna() != dates.dropna().dt.normalize()).any()
        rows[name] = dates.dt.strftime("%Y-%m-%d %H:%M:%S" if is_timed else "%Y-%m-%d")
    return rows


def _holds_dates(column: pd.Series) -> bool:
    """Whether its numbers are exact moments written as years, as no measurement is by chance."""
    if column.dtype.kind != "f":
        return False
    years = column.dropna().head(_SAMPLE).to_numpy(float)
    if not ((years > 1000) & (years < 10_000)).all() or (years == years.round(4)).all():
        return False
    return bool(np.allclose(as_years(pd.Series(from_years(years))), years, rtol=0, atol=2e-12))


def masked_rows(rows: pd.DataFrame, known: frozenset[str], *, of_texts: bool) -> pd.DataFrame:
    """The rows with dots for personal details. `known` has the words of the people's names.

    Prose is masked as a language model's texts are. A category such as "Female" stays readable.
    """
    shown = rows.copy()
    for name, column in rows.items():
        if is_called_after_people(str(name)):
            shown[name] = column.map(lambda cell: re.sub(r"\w", DOT, str(cell)), na_action="ignore")
        elif is_text(column):
            shown[name] = column.map(lambda cell: _masked(cell, known, of_texts), "ignore")
    return shown


def _masked(cell: str, known: frozenset[str], is_prose: bool) -> str:
    if is_prose or len(cell.split()) >= _WORDS_OF_PROSE or any(details_in(cell)):
        return masked(cell, known)
    return without_known(cell, known)

"""Out-of-bag and cross-validated predictions, which no model made for its own members."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from mia_engine.core.errors import InputError
from mia_engine.data.labels import canonical, fold
from mia_engine.data.readers.agreement import FEWEST_ROWS
from mia_engine.data.readers.output_names import names_an_output, words_of
from mia_engine.data.readers.places import quoted
from mia_engine.data.readers.strings import is_text
from mia_engine.data.settings import DataSettings

HELD_OUT = (
    "Out-of-bag and cross-validated predictions come from models that never saw the record, so "
    "they hide the whole leak. Score the training records with the final model: "
    "model.predict_proba(X_train) in Python, or predict(model, train) in R, with the data given."
)

_HELD_OUT = re.compile(r"\b(oof|oob|out ?of ?(fold|bag)|cross ?val\w*|x ?val|loo ?cv)\b")
_FOLD = re.compile(
    r"((cv|k|strat|stratified|group|outer|inner|test|val|valid|validation|holdout) ?)*"
    r"(folds?|resamples?|resampling|cv|skf|kf)"
    r"( ?(id|idx|index|no|nr|num|number|assignment|column|col|iter|iteration|split|group|\d+))*"
)
# As caret, tidymodels and people's scripts write them: Fold01.Rep1, Bootstrap07, fold_3, oof.
_FOLD_CELL = re.compile(r"(k?fold|resample|bootstrap|cv)\W?_?\d+.*|oof|oob|cv|out.of.(fold|bag)")
# mlr and mlr3 number their resamples so, beside a column `truth`.
_ITERATIONS = ("iter", "iteration")
_MOST_FOLDS = 20
_NO_FOLD = ("-1", "test", "holdout")


def check_folds(table: pd.DataFrame, data: DataSettings) -> None:
    """A column that is ignored still shows folds. One that was called a feature does not."""
    features = {fold(name) for name, role in data.chosen_roles.items() if role == "feature"}
    refuse_held_out(data.outputs_from, [n for n in fold_columns(table) if fold(n) not in features])


def fold_columns(table: pd.DataFrame) -> list[str]:
    """The columns that show folds, or outputs from them."""
    by_mlr = "truth" in map(fold, table)
    return [name for name in table if _shows_folds(table[name], by_mlr=by_mlr)]


def _shows_folds(column: pd.Series, *, by_mlr: bool) -> bool:
    header = str(column.name)
    words = words_of(header)
    if _HELD_OUT.search(" ".join(words)):
        return True
    if {"cv", "loo", "fold"} & set(words) and len(words) > 1:
        rest = "_".join(word for word in words if word not in ("cv", "loo", "fold"))
        if names_an_output(rest):
            return True
    named = _FOLD.fullmatch(" ".join(words)) or (by_mlr and fold(header) in _ITERATIONS)
    if is_text(column):
        cells = [fold(cell) for cell in column.dropna().unique()[:_MOST_FOLDS]]
        folds = [cell for cell in cells if _FOLD_CELL.fullmatch(cell)]
        # A protein's `fold` is a word.
        short = all(len(cell) == 1 or cell.isdecimal() or cell in _NO_FOLD for cell in cells)
        others = set(cells) - {*folds, *_NO_FOLD, "train"}
        return bool(folds and len(others) <= (len(folds) > 1)) or bool(
            named and short and len(cells) > 1
        )
    if not named:
        return False
    # Folds are counted from 0 or 1, and a gene's `fold` or an assay's `cv` is measured.
    values = np.unique(column[column >= 0])
    return bool(len(values) > 1 and values[0] in (0, 1) and (np.diff(values) == 1).all())


def dealt_columns(features: pd.DataFrame, member: np.ndarray) -> list[str]:
    """Those, under any name, that deal the members into equal parts and leave out the rest."""
    found = []
    for name, column in features.items():
        if column[~member].head(100).nunique() > 1:
            continue
        sizes, rest = column[member].value_counts(dropna=False), column[~member].dropna().unique()
        even = (
            3 <= len(sizes) <= min(_MOST_FOLDS, member.sum() / FEWEST_ROWS) and np.ptp(sizes) <= 2
        )
        if even and all(canonical(one) in _NO_FOLD for one in rest):
            found.append(str(name))
    return found


def refuse_held_out(outputs_from: str, columns: Collection[str] = ()) -> None:
    """Stop if the user says that the outputs were held out, or if `columns` do, undenied."""
    if outputs_from == "held-out":
        raise InputError(
            f"data.outputs_from is held-out, so there is nothing to audit. {HELD_OUT} Then set it "
            "to model."
        )
    if columns and outputs_from != "model":
        raise InputError(
            f"There are signs of cross-validation or bagging in {quoted(columns, 4)}. {HELD_OUT} "
            "If these outputs are the final model's already, set data.outputs_from=model."
        )

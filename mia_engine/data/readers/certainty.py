"""A column beside `prediction` that may say how sure the model was.

As a feature it would make a leak look like drift, and without it most of a leak is lost.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from mia_engine.data.readers.agreement import FEWEST_ROWS, centred_ranks, concordance, some_rows
from mia_engine.data.readers.output_names import names_certainty
from mia_engine.data.readers.questions import UnsettledError
from mia_engine.data.readers.roles import FEATURE, IGNORE
from mia_engine.data.readers.strings import is_text

_FEWEST_VALUES = 5
_STANDARD_ERRORS = 4.5
_LEAST_CORRELATION = 0.2


def check_names(features: pd.DataFrame, *, readable: bool) -> None:
    """Ask about a column that is called so. It is `readable` if no other says how sure."""
    for name in filter(names_certainty, features):
        readable = readable and not is_text(features[name])
        raise _question(features[name], "is named as", _top(features[name]) if readable else {})


def check_values(
    features: pd.DataFrame, predicted: np.ndarray, labels: np.ndarray, member: np.ndarray
) -> None:
    """Ask about a column that behaves so, where the outputs are only the `predicted` classes."""
    classes = len(np.union1d(predicted, labels))
    rows = some_rows(len(features))
    numbers = features.iloc[rows].select_dtypes("number")
    numbers = numbers.loc[:, (numbers.nunique() >= _FEWEST_VALUES) & numbers.notna().all()]
    if len(rows) < FEWEST_ROWS or numbers.columns.empty:
        return
    predicted, right = predicted[rows], (predicted == labels)[rows]
    telling = _tell_right_from_wrong(numbers, predicted, right, member[rows])
    for (name, column), tells in zip(numbers.items(), telling, strict=True):
        if ways := dict(_scores_a_class(column, predicted, classes)):
            raise _question(column, "decides the prediction, as would", ways)
        if tells or 1 / classes - 0.01 <= column.min() <= column.max() <= 1:
            raise _question(features[name], "behaves like", _top(column))


def _question(column: pd.Series, how: str, readings: dict[str, str]) -> UnsettledError:
    ways = readings | {"it describes the records": FEATURE, "it is some other output": IGNORE}
    return UnsettledError(
        f"Column {column.name!r} {how} a measure of how sure the model was. Taken for a feature, "
        "such a column can hide a leak.",
        {words: {str(column.name): role} for words, role in ways.items()},
    )


def _top(column: pd.Series) -> dict[str, str]:
    fits = column.min() >= 0 and column.max() <= 100
    return {"it is the predicted class's probability": "confidence"} if fits else {}


def _scores_a_class(
    column: pd.Series, predicted: np.ndarray, classes: int
) -> Iterator[tuple[str, str]]:
    values, shares = column.to_numpy(), column.between(0, 1).all()
    if classes == 2:
        if abs(concordance(values, predicted)) > 0.999:
            kind = "probability" if shares else "log-odds"
            yield f"it is the second class's {kind}", "prob" if shares else "logit"
        return
    sure = predicted[values > 0.5]
    of_one = shares and len(sure) >= FEWEST_ROWS / 2 and (sure == sure[0]).all()
    if of_one and values[predicted == sure[0]].min() >= 1 / classes - 0.01:
        yield "it is one class's probability, and each has such a column", "prob_<class>"


def _tell_right_from_wrong(
    numbers: pd.DataFrame, predicted: np.ndarray, right: np.ndarray, member: np.ndarray
) -> np.ndarray:
    """Which columns go the same way with right answers, whatever class was predicted.

    A feature that speaks for one class speaks against another. Members and non-members are
    compared among themselves, so that drift plays no part.
    """
    groups = 2 * predicted + member
    hits = centred_ranks(pd.Series(right), groups)
    ranks = centred_ranks(numbers, groups) * (hits != 0)[:, None]
    parts = [hits * (predicted == one) for one in np.unique(predicted)]
    parts = [one for one in parts if (one != 0).sum() >= FEWEST_ROWS]
    if len(parts) < 2:
        return np.zeros(numbers.shape[1], dtype=bool)

    def correlation(part: np.ndarray) -> np.ndarray:
        sizes = np.linalg.norm(ranks[part != 0], axis=0) * np.linalg.norm(part)
        return np.asarray(part @ ranks / np.maximum(sizes, 1e-12))

    whole = correlation(hits)
    least = max(_LEAST_CORRELATION, _STANDARD_ERRORS / np.sqrt((hits != 0).sum()))
    alike = np.mean([correlation(one) * np.sign(whole) > abs(whole) / 3 for one in parts], axis=0)
    return np.asarray((abs(whole) > least) & (alike > 0.8))

"""Whether a regressor's answers for its own members are on their labels' scale.

A fitted model's answers may be drawn towards the middle, but they share the labels' mean or median.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

_STANDARD_ERRORS = 4
# How far the means may differ: as a share of the errors' spread, or of a mean that cannot be 0.
_OF_SPREAD, _OF_MEAN = 0.5, 0.2
# The answers share the median if this many of the labels lie on either side of them.
_EITHER_SIDE = 0.35
# No quantile that people predict leaves fewer of the labels on one side.
_OUTERMOST = 0.004
# Under another reading the error is at most this multiple of what a fitted line leaves.
_AS_GOOD, _BETTER = 1.5, 0.97

_UNDONE: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "logarithms": np.exp,
    "logarithms of 1 plus the label": np.expm1,
    "logarithms to base 10": lambda values: 10.0**values,
    "log-odds": expit,
    "square roots": np.square,
}


@dataclass(frozen=True)
class OffScale:
    """What the answers seem to be, or which `column` holds the exposure or offset that they lack.

    With neither, all that is known is that this share of the labels lie `below` the answers.
    """

    below: float
    seem: str = ""
    column: str = ""

    @property
    def may_be_a_quantile(self) -> bool:
        return not (self.seem or self.column) and _OUTERMOST < self.below < 1 - _OUTERMOST


def off_scale(
    answers: np.ndarray, labels: np.ndarray, columns: Mapping[str, np.ndarray]
) -> OffScale | None:
    """`columns` are the members' numbers, of which one may be an offset."""
    below, centred = _share_below(answers, labels), _is_centred(answers, labels)
    lined = _left_by_a_line(answers, labels)
    with np.errstate(all="ignore"):
        readings = list(_with_a_column(answers, columns, below, centred, _BETTER * lined.mean()))
        for seem, undo in {} if centred else _UNDONE.items():
            readings.append((OffScale(below, seem), undo(answers), _AS_GOOD * lined.mean()))
        fitting = [
            (error, at)
            for at, (found, values, most) in enumerate(readings)
            if (error := np.mean((values - labels) ** 2)) <= most
            and _is_centred(values, labels)
            and _surely_less((values - labels) ** 2, lined if found.column else None)
        ]
    if fitting:
        return readings[min(fitting)[1]][0]
    return None if centred else OffScale(below)


def is_too_spread(answers: np.ndarray, labels: np.ndarray) -> bool:
    """Whether answers that rank the labels well swing so widely that a constant does better."""
    squares, spread = (answers - labels) ** 2, (labels - labels.mean()) ** 2
    explained = 1 - _left_by_a_line(answers, labels).mean() / (spread.mean() or 1)
    return bool(explained > 0.25 and _surely_less(spread, squares))


def _with_a_column(
    answers: np.ndarray, columns: Mapping[str, np.ndarray], below: float, centred: bool, most: float
) -> Iterator[tuple[OffScale, np.ndarray, float]]:
    for name, column in columns.items():
        found = OffScale(below, column=name)
        if (column > 0).all():
            yield found, answers * column, most
        # A weak model gains from a column that it has not used up. It is then still centred.
        if not centred:
            yield found, answers * np.exp(column), most
            yield found, answers + column, most


def _share_below(answers: np.ndarray, labels: np.ndarray) -> float:
    """Labels that an answer meets count as half."""
    met = np.abs(answers - labels) <= 1e-3 * labels.std()
    return float(np.where(met, 0.5, labels < answers).mean())


def _is_centred(answers: np.ndarray, labels: np.ndarray) -> bool:
    errors, count = answers - labels, len(labels)
    allowed = _OF_SPREAD * errors.std()
    if labels.min() >= 0:
        allowed = min(allowed, _OF_MEAN * labels.mean())
    # The members may be only a sample of those that set the mean.
    allowed = max(allowed, _STANDARD_ERRORS * errors.std() / count**0.5, 0.05 * labels.std())
    if abs(errors.mean()) <= allowed:
        return True
    # Where most labels are 0, the median is too, and a model of it answers a little above.
    near = 0.02 * labels.std()
    if min((errors >= -near).mean(), (errors <= near).mean()) < _EITHER_SIDE:
        return False
    # Such a model is made worse by being stretched to the mean, as logarithms or rates are not.
    stretch = labels.mean() / answers.mean() if labels.min() >= 0 and answers.mean() > 0 else 1
    return bool(np.abs(errors).mean() <= 1.05 * np.abs(answers * stretch - labels).mean())


def _left_by_a_line(answers: np.ndarray, labels: np.ndarray) -> np.ndarray:
    answers, labels = answers - answers.mean(), labels - labels.mean()
    return (labels - answers * (answers @ labels) / (answers @ answers or 1)) ** 2


def _surely_less(errors: np.ndarray, others: np.ndarray | None) -> bool:
    if others is None:
        return True
    gains = others - errors
    return bool(gains.mean() > 2 * gains.std() / len(gains) ** 0.5)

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

    With neither, they are too high or too low, or swing too widely.
    """

    seem: str = ""
    column: str = ""
    may_be_a_quantile: bool = False


def off_scale(
    answers: np.ndarray, labels: np.ndarray, columns: Mapping[str, np.ndarray]
) -> OffScale | None:
    """`columns` are the members' numbers, of which one may be an offset."""
    lined, centred = _left_by_a_line(answers, labels), _is_centred(answers, labels)
    as_it_is = centred and not _swings_too_widely(answers, labels, lined)
    lopsided = not centred and _OUTERMOST < _share_below(answers, labels) < 1 - _OUTERMOST
    fitting = []
    with np.errstate(all="ignore"):
        for found, values in _other_readings(answers, columns, as_it_is):
            errors = (values - labels) ** 2
            # A weak model that only runs high or low may land on the mean under any reading.
            if found.column or lopsided:
                fits = errors.mean() <= _BETTER * lined.mean() and _surely_less(errors, lined)
            else:
                fits = errors.mean() <= _AS_GOOD * lined.mean()
            if fits and _is_centred(values, labels):
                fitting.append((errors.mean(), found))
    if fitting:
        return min(fitting, key=lambda one: one[0])[1]
    return None if as_it_is else OffScale(may_be_a_quantile=lopsided)


def _other_readings(
    answers: np.ndarray, columns: Mapping[str, np.ndarray], as_it_is: bool
) -> Iterator[tuple[OffScale, np.ndarray]]:
    """Exposures near 1 leave the answers looking right. No other mistake here does."""
    for name, column in columns.items():
        if (column > 0).all():
            yield OffScale(column=name), answers * column
        if not as_it_is:
            yield OffScale(column=name), answers * np.exp(column)
            yield OffScale(column=name), answers + column
    if not as_it_is:
        yield from ((OffScale(seem), undo(answers)) for seem, undo in _UNDONE.items())


def _swings_too_widely(answers: np.ndarray, labels: np.ndarray, lined: np.ndarray) -> bool:
    """Whether a constant does better than answers that rank the labels well."""
    spread = (labels - labels.mean()) ** 2
    return lined.mean() < 0.75 * spread.mean() and _surely_less(spread, (answers - labels) ** 2)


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


def _surely_less(errors: np.ndarray, others: np.ndarray) -> bool:
    gains = others - errors
    return bool(gains.mean() > 2 * gains.std() / len(gains) ** 0.5)

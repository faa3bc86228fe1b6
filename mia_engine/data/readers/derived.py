"""Finding the columns that only repeat a model's outputs, under names that we do not know.

Outputs differ between members and non-members whenever the model leaks. As a feature, such a
column would make two groups that were drawn alike seem to differ. But a feature that the model
leans on follows the outputs too, and without it a drift would pass for a leak.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import entr

from mia_engine.core.outputs import ClassScores, Losses, Outputs
from mia_engine.data.readers.agreement import concordance, some_rows
from mia_engine.data.readers.copies import is_cut_from, is_same_as
from mia_engine.data.readers.output_names import names_an_output
from mia_engine.data.readers.places import quoted
from mia_engine.data.readers.questions import UnsettledError
from mia_engine.data.readers.roles import FEATURE, IGNORE
from mia_engine.data.readers.strings import is_text

_MOST_CLASSES = 10
# The share of a column's variation that a signal leaves unexplained: about 0.14 where their
# correlation is 0.99, and next to none where one is the other but for rounding.
_CLOSELY, _EXACTLY = 0.03, 0.002
# One signal explains a column far better than another if it leaves this many times less.
_FAR = 4
_ONE_WAY = 0.9
# With less variation than this to explain, an order could fit by chance.
_LEAST_VARIATION = 4


def copies_of_outputs(
    table: pd.DataFrame, names: Collection[str], outputs: Outputs, labels: np.ndarray | None
) -> list[str]:
    """Which of these columns are made from the outputs. Ask where the reverse could be true."""
    if not len(names):
        return []
    rows = some_rows(len(table))
    table, outputs = table.iloc[rows], outputs.take(rows)
    labels = None if labels is None else labels[rows]
    copies, doubtful = [], []
    for name, least in _following(table, outputs, labels).items():
        column = table[name]
        if name not in names:
            continue
        left = _left_by_the_answers(column, outputs, labels)
        if left > _FAR * least + _EXACTLY or is_same_as(column, outputs):
            copies.append(name)  # No feature follows the model's errors, or how sure it was.
        elif left > _EXACTLY:
            # Other features have their say too, which they would not in a copy.
            doubtful += [name] * names_an_output(name)
        elif names_an_output(name) or is_cut_from(column, outputs):
            copies.append(name)
        else:
            doubtful.append(name)
    if doubtful:
        raise UnsettledError(
            f"The model's outputs rise and fall with {quoted(doubtful)}. Leaving out a feature "
            "would let a drift in it pass for a leak, and keeping a copy of the outputs would "
            "hide one.",
            {
                "that describes the records, and the model leans on it": dict.fromkeys(
                    doubtful, FEATURE
                ),
                "it was computed from the outputs": dict.fromkeys(doubtful, IGNORE),
            },
        )
    return copies


def _following(
    table: pd.DataFrame, outputs: Outputs, labels: np.ndarray | None
) -> dict[str, float]:
    """The near-exact functions of the outputs and the labels, with what is left unexplained.

    Such a column hardly varies from row to row once the rows are sorted by the right signal.
    """
    views, groupings = _views(table), [np.zeros(len(table), dtype=int)]
    if labels is not None and labels.dtype.kind in "iu":
        groupings.append(labels)
    each = []
    for groups in groupings:
        whole = _Grouped(views, groups)
        each += [whole.left_by_values(signal) for signal in _signals(outputs, labels)]
        if isinstance(outputs, ClassScores):
            each += [whole.left(one) for one in (outputs.predicted, outputs.predicted == labels)]
    left = np.min(each, axis=0)
    # The label, under another name, says nothing of the model.
    if len(groupings) > 1:
        left[_variation(views, groupings[1], groupings[0]) == 0] = 1
    least = dict(zip(table.columns, left.reshape(-1, 2).min(axis=1), strict=True))
    # One of a series is a feature like the rest: x1 among x2 and x3.
    series = {_numbered(name) for name, one in least.items() if one > _CLOSELY} - {""}
    return {n: one for n, one in least.items() if one <= _CLOSELY and _numbered(n) not in series}


def _left_by_the_answers(column: pd.Series, outputs: Outputs, labels: np.ndarray | None) -> float:
    """What is left unexplained by the model's answers alone, with no sight of the label."""
    views = _views(column.to_frame())
    everyone = _Grouped(views, np.zeros(len(column), dtype=int))
    if isinstance(outputs, ClassScores):
        left = [everyone.left(outputs.predicted)]
        for signal in np.exp(outputs.log_probs).T[:_MOST_CLASSES]:
            # What falls and then rises with a probability is a measure of certainty.
            if is_text(column) or abs(concordance(views[:, 0], signal)) > _ONE_WAY:
                left.append(everyone.left_by_values(signal))
        return float(np.min(left))
    if not isinstance(outputs, Losses):
        return float(everyone.left_by_values(outputs.array).min())
    # Within a class, a loss is the answer; a feature then raises one class's and lowers another's.
    if labels is None or everyone.left_by_values(outputs.array).min() <= _CLOSELY:
        return 1.0
    return float(_Grouped(views, labels).left_by_values(outputs.array).min())


def _numbered(name: str) -> str:
    """What stands before a closing number; nothing if there is none."""
    stem = name.rstrip("0123456789")
    return f"{stem}#" if stem != name else ""


def _views(table: pd.DataFrame) -> np.ndarray:
    """Each column twice: its ranks and its values, both from 0 to 1. Text gives whole codes."""
    views = []
    for _, column in table.items():
        if is_text(column):
            views += [pd.factorize(column)[0]] * 2
        else:
            for values in (column.rank(), column.astype(float)):
                low, high = values.min(), values.max()
                shares = (values.to_numpy(float, na_value=np.nan) - low) / (high - low or np.nan)
                views.append(np.nan_to_num(shares))
    return np.array(views, dtype=np.float32).T.copy()


def _signals(outputs: Outputs, labels: np.ndarray | None) -> Iterator[np.ndarray]:
    if not isinstance(outputs, ClassScores):
        yield outputs.array
        if labels is not None and labels.dtype.kind == "f":
            error = outputs.array - labels
            yield from (error, abs(error), abs(error) / np.maximum(abs(labels), 1e-12))
        return
    probabilities = np.exp(outputs.log_probs)
    second, first = np.partition(probabilities, -2, axis=1)[:, -2:].T
    own = probabilities[np.arange(len(first)), labels]
    # Rounded, so that equal outputs stay equal.
    for signal in (own, first, first - second, entr(probabilities).sum(axis=1)):
        yield signal.round(12)
    yield from probabilities.T[:_MOST_CLASSES]


@dataclass(frozen=True)
class _Grouped:
    """Columns, and a group for each of their rows."""

    views: np.ndarray
    groups: np.ndarray
    # The last subset of the rows that was needed. Most signals need the same.
    _subsets: dict[bytes, "_Grouped"] = field(default_factory=dict)

    def left_by_values(self, signal: np.ndarray) -> np.ndarray:
        """Each value counts once. Otherwise, where records repeat, so would their outputs, and
        every feature would be a function of those."""
        once = ~pd.DataFrame({"group": self.groups, "signal": signal}).duplicated().to_numpy()
        if once.all():
            return self.left(signal)
        if (key := once.tobytes()) not in self._subsets:
            self._subsets.clear()
            self._subsets[key] = _Grouped(self.views[once], self.groups[once])
        return self._subsets[key].left(signal[once])

    def left(self, signal: np.ndarray) -> np.ndarray:
        """The share of each column's needless variation that remains when sorted by the signal."""
        least, unsorted = self._extremes
        remaining = _variation(self.views, self.groups, signal) - least
        return np.where(unsorted >= _LEAST_VARIATION, remaining / np.maximum(unsorted, 1), 1.0)

    @cached_property
    def _extremes(self) -> tuple[np.ndarray, np.ndarray]:
        """The least variation that any order leaves, and how much more the rows' own has."""
        views, groups = self.views, self.groups
        apart = views + groups[:, None] * 2.0 * len(views)
        same = np.diff(np.sort(groups)) == 0
        least = np.minimum(np.diff(np.sort(apart, axis=0), axis=0), 1)[same].sum(axis=0)
        return least, _variation(views, groups, np.zeros(len(groups))) - least


def _variation(views: np.ndarray, groups: np.ndarray, signal: np.ndarray) -> np.ndarray:
    """The sum of the steps between neighbours of one group. No step counts for more than 1."""
    order = np.lexsort((signal, groups))
    steps = np.minimum(abs(np.diff(views[order], axis=0)), 1)
    return steps[np.diff(groups[order]) == 0].sum(axis=0, dtype=float)

"""Groups of records that can be described in words. None of them looks at membership.

Every name is safe to print: a value that few people hold is withheld from it.
"""

from dataclasses import dataclass
from decimal import ROUND_CEILING, Context, Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mia_engine.core.errors import NotApplicableError
from mia_engine.data.encoded import Encoded, Preprocessor
from mia_engine.data.inputs import is_number
from mia_engine.data.readers.tables import find_column
from mia_engine.data.records import Records
from mia_engine.data.withheld import Holders, is_plain_number, people_holding, stand_in

# A number of so few digits is round, and no person's own.
_ROUND_DIGITS = 3


class TooFewGroupsError(NotApplicableError):
    """The records do not fall into two groups of the size that was asked for."""


@dataclass(frozen=True)
class Groups:
    """`codes` gives each audited record's place in `names`."""

    codes: np.ndarray
    names: tuple[str, ...]


class _Edge(NamedTuple):
    """Where one range ends and the next begins, and the number that is `told` for that."""

    at: float
    told: float

    @property
    def words(self) -> str:
        return ("" if self.told == self.at else "about ") + value_in_words(self.told)


def everyone(records: Records) -> Groups:
    return Groups(np.zeros(records.audited, dtype=int), ("",))


def by_class(records: Records, holders: Holders) -> Groups:
    if not records.task.classifies:
        raise NotApplicableError("These records have no classes. Follow a column or clusters.")
    present, codes = np.unique(records.labels, return_inverse=True)
    names = holders.classes_of(records)
    return Groups(codes, tuple(f"class {names[label]}" for label in present))


def by_column(records: Records, name: str, most: int, smallest: int) -> Groups:
    """Up to `most` groups, of `smallest` records where it can be done. Numbers go into ranges.

    Empty cells among numbers are one group more, or join the lowest range if they are too few.
    """
    name = find_column(records.features, name)
    column = records.features[name]
    if is_number(column) and column.nunique() > most:
        groups = by_range(column, most, smallest)
    else:
        groups = _commonest(column, most, smallest, Holders.of(records))
    if len(groups.names) < 2:
        size = f" of {smallest} records" if smallest > 1 else ""
        raise TooFewGroupsError(f"Column '{name}' gives no two groups{size}. Choose another.")
    return Groups(groups.codes.astype(int), groups.names)


def by_value(column: pd.Series, fewest: int, holders: Holders) -> Groups:
    """A group for each value that `fewest` people share, and one for all the others."""
    codes, values = pd.factorize(column, use_na_sentinel=False)
    own = people_holding(codes, len(values), holders.person) >= fewest
    return _of_values(str(column.name), codes, values, own, holders)


def by_cluster(records: Records, most: int, smallest: int, seed: int) -> Groups:
    """k-means clusters, redrawn as the leaves of a small tree so that their words are exact."""
    from sklearn.cluster import KMeans
    from sklearn.tree import DecisionTreeClassifier

    features, inputs = records.features, records.described.encoded
    if text := records.inputs.text:
        # Hashed words cannot be put into words.
        features = features.drop(columns=text)
        inputs = Encoded(
            inputs.values[:, : features.shape[1]], inputs.categorical[: features.shape[1]]
        )
    if features.columns.empty:
        raise NotApplicableError("Clusters need columns that describe the records.")
    preprocessor = Preprocessor.fit(inputs)
    encoded = preprocessor.transform(inputs)
    # Clipped, or a few outliers would each take a cluster.
    clipped = np.clip(encoded, -3, 3)
    count = min(most, len(np.unique(clipped, axis=0)))
    clusters = KMeans(count, n_init=3, random_state=seed).fit_predict(clipped)
    tree = DecisionTreeClassifier(max_leaf_nodes=most, min_samples_leaf=smallest, random_state=seed)
    leaves, codes = np.unique(tree.fit(encoded, clusters).apply(encoded), return_inverse=True)
    if len(leaves) < 2:
        raise TooFewGroupsError(f"The records form no two clusters of {smallest}.")
    numeric, holders = np.flatnonzero(~inputs.categorical), Holders.of(records)

    def describe(path: list[tuple[int, float, bool]], inside: np.ndarray) -> str:
        ranges: dict[int, list[_Edge | None]] = {}
        words = []
        for column, threshold, above in path:
            # The tree compares in float32.
            below = encoded[:, column].astype(np.float32) <= np.float64(threshold)
            if column < len(numeric):
                cells = features.iloc[:, numeric[column]]
                edge = _edge_between(float(cells[below].max()), float(cells[~below].min()))
                ranges.setdefault(numeric[column], [None, None])[not above] = edge
            else:
                cells = features.iloc[:, preprocessor.hot_column[column - len(numeric)]]
                verb = "is" if above else "is not"
                own, values = pd.factorize(cells, use_na_sentinel=False)
                at = own[~below][0]
                named = holders.may_name(str(cells.name), own, values)[at]
                words.append(f"{cells.name} {verb} {_value(values, at, named)}")
        for place, (low, high) in ranges.items():
            cells = features.iloc[:, place]
            words.append(_between(str(cells.name), low, high, cells[inside].isna().any()))
        return " and ".join(words)

    paths = _paths(tree.tree_, 0, [])
    return Groups(
        codes, tuple(describe(paths[leaf], codes == at) for at, leaf in enumerate(leaves))
    )


def _commonest(column: pd.Series, most: int, smallest: int, holders: Holders) -> Groups:
    codes, values = pd.factorize(column, use_na_sentinel=False)
    counts = np.bincount(codes)
    order = np.argsort(-counts, kind="stable")
    kept = min(int((counts >= smallest).sum()), most if len(counts) <= most else most - 1)
    if kept > 1 and 0 < counts[order[kept:]].sum() < smallest:
        kept -= 1
    own = np.argsort(order) < kept if len(counts) - kept > 1 else counts > 0
    return _of_values(str(column.name), codes, values, own, holders)


def _of_values(
    name: str, codes: np.ndarray, values: pd.Index, own: np.ndarray, holders: Holders
) -> Groups:
    """Groups in the order of their values. Those without one of their `own` share one.

    Withheld values come last and as they first occur, since their order would hint at them.
    """
    words = np.full(len(values), f"{name} is anything else", dtype=object)
    if not own.any():
        return Groups(np.zeros(len(codes), dtype=np.uint8), (words[0],))
    named = holders.may_name(name, codes, values)
    places = np.flatnonzero(own).tolist()
    words[own] = [f"{name} is {_value(values, at, named[at])}" for at in places]
    withheld, order = own & ~named, pd.Series(values).sort_values(kind="stable").index
    order = [*order[~withheld[order]], *np.flatnonzero(withheld)]
    return _named(codes, words, tuple(dict.fromkeys(words[order])))


def _value(values: pd.Index, at: int, named: bool) -> str:
    return value_in_words(values[at]) if named else stand_in(at + 1)


def _named(codes: np.ndarray, words: np.ndarray, names: tuple[str, ...]) -> Groups:
    """`words` gives each code's name. The new codes are as narrow as can be, to sort quickly."""
    places = pd.Index(names).get_indexer(words).clip(0)
    return Groups(places.astype(np.min_scalar_type(len(names)))[codes], names)


def by_range(column: pd.Series, most: int, smallest: int) -> Groups:
    """Up to `most` ranges of a column of numbers, about equally full."""
    name = str(column.name)
    cells = column.to_numpy(dtype=float, na_value=np.nan)
    empty = np.isnan(cells)
    values = np.sort(cells[~empty])
    count = max(2, min(most, len(values) // smallest))
    edges: list[_Edge] = []
    below = 0
    for quantile in np.quantile(values, np.arange(1, count) / count, method="lower"):
        # Cut above the quantile; or below it, where most records share the highest value.
        for upto in (values.searchsorted(quantile, "right"), values.searchsorted(quantile)):
            if min(upto - below, len(values) - upto) >= smallest:
                edges.append(_edge_between(values[upto - 1], values[upto]))
                below = int(upto)
                break
    few_empty = 0 < empty.sum() < smallest
    bounds = zip([None, *edges], [*edges, None], strict=True)
    names = [_between(name, low, high, few_empty and not low) for low, high in bounds]
    told = np.array([one.told for one in edges])
    if (np.diff(told) <= 0).any() or ((told < values[0]) | (told >= values[-1])).any():
        # The values lie too close together to be told roughly.
        names = [f"{name} in range {at + 1} of {len(names)}" for at in range(len(names))]
    ranges = np.searchsorted([one.at for one in edges], cells)
    codes = np.where(empty, 0 if few_empty else len(names), ranges)
    words = np.array([*names, f"{name} is empty"], dtype=object)
    return _named(codes, words, tuple(words[np.bincount(codes, minlength=len(words)) > 0]))


def _edge_between(low: float, high: float) -> _Edge:
    """The number with the fewest digits that is at least `low`, and below `high`.

    If that is `low` itself, it may be one person's own, and is then told only roughly.
    """
    exact = Decimal(str(float(low)))
    rounded = (float(Context(digits, ROUND_CEILING).plus(exact)) for digits in range(1, 17))
    edge = next((one for one in rounded if one < high), float(low))
    rough = float(Context(_ROUND_DIGITS).plus(exact))
    return _Edge(edge, rough if edge == low and not is_plain_number(edge) else edge)


def value_in_words(value: Any) -> str:
    if pd.isna(value):
        return "empty"
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _between(name: str, low: _Edge | None, high: _Edge | None, or_empty: bool) -> str:
    above = [f"over {low.words}"] if low else []
    upto = [f"up to {high.words}"] if high else []
    return f"{name} {', '.join(above + upto) or 'is given'}{' or empty' if or_empty else ''}"


def _paths(tree: Any, node: int, so_far: list[tuple[int, float, bool]]) -> dict[int, Any]:
    """Each leaf's questions, as (encoded column, threshold, whether the answer is "above")."""
    if tree.children_left[node] < 0:
        return {node: so_far}
    question = int(tree.feature[node]), float(tree.threshold[node])
    return _paths(tree, tree.children_left[node], [*so_far, (*question, False)]) | _paths(
        tree, tree.children_right[node], [*so_far, (*question, True)]
    )

"""Groups of records that can be described in words. None of them looks at membership."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mia_engine.data.records import Records, is_number
from mia_engine.data.tables import find_column
from mia_engine.errors import NotApplicableError
from mia_engine.models.inputs import Preprocessor


@dataclass(frozen=True)
class Groups:
    """`codes` gives each audited record's place in `names`."""

    codes: np.ndarray
    names: tuple[str, ...]


def everyone(records: Records) -> Groups:
    return Groups(np.zeros(records.audited, dtype=int), ("",))


def by_class(records: Records) -> Groups:
    if records.regression:
        raise NotApplicableError("A regression has no classes. Follow a column or clusters.")
    present, codes = np.unique(records.labels, return_inverse=True)
    return Groups(codes, tuple(f"class {records.classes[label]}" for label in present))


def by_column(records: Records, name: str, most: int, smallest: int) -> Groups:
    """Up to `most` groups, of `smallest` records where it can be done. Numbers go into ranges."""
    name = find_column(records.features, name)
    column = records.features[name].iloc[: records.audited]
    if is_number(column) and column.nunique() > most:
        words = _ranges(column, name, most, smallest)
    else:
        shown = column.map(lambda value: f"{value:g}" if isinstance(value, float) else str(value))
        words = (f"{name} is " + shown).where(column.notna(), f"{name} is empty")
        counts = words.value_counts()
        kept = min(int((counts >= smallest).sum()), most if len(counts) <= most else most - 1)
        if kept > 1 and 0 < counts.iloc[kept:].sum() < smallest:
            kept -= 1
        if len(counts) - kept > 1:
            words = words.where(words.isin(counts.index[:kept]), f"{name} is anything else")
    order = column.sort_values(kind="stable").index
    names = tuple(words[order].unique())
    if len(names) < 2:
        raise NotApplicableError(
            f"Column '{name}' gives no two groups of {smallest} records. "
            "Choose another column, or a smaller subset size."
        )
    return Groups(pd.Index(names).get_indexer(words), names)


def by_cluster(records: Records, most: int, smallest: int, seed: int) -> Groups:
    """k-means clusters, redrawn as the leaves of a small tree so that their words are exact."""
    from sklearn.cluster import KMeans
    from sklearn.tree import DecisionTreeClassifier

    if records.features.columns.empty:
        raise NotApplicableError("Clusters need columns that describe the records.")
    inputs = records.inputs.take(slice(records.audited))
    preprocessor = Preprocessor.fit(inputs)
    encoded = preprocessor.transform(inputs)
    # Clipped, or a few outliers would each take a cluster.
    clusters = KMeans(most, n_init=3, random_state=seed).fit_predict(np.clip(encoded, -3, 3))
    tree = DecisionTreeClassifier(max_leaf_nodes=most, min_samples_leaf=smallest, random_state=seed)
    leaves, codes = np.unique(tree.fit(encoded, clusters).apply(encoded), return_inverse=True)
    if len(leaves) < 2:
        raise NotApplicableError(
            f"The records form no two clusters of {smallest}. Choose a smaller subset size."
        )
    features = records.features.iloc[: records.audited]
    paths = _paths(tree.tree_, 0, [])
    return Groups(
        codes,
        tuple(
            _describe(
                paths[leaf], features, inputs.values, inputs.categorical, preprocessor, encoded
            )
            for leaf in leaves
        ),
    )


def _ranges(column: pd.Series, name: str, most: int, smallest: int) -> pd.Series:
    values = np.sort(column.dropna().to_numpy(dtype=float))
    count = max(2, min(most, len(values) // smallest))
    edges: list[float] = []
    below = 0
    for edge in np.quantile(values, np.arange(1, count) / count, method="lower"):
        upto = int(np.searchsorted(values, edge, "right"))
        if upto - below >= smallest and len(values) - upto >= smallest:
            edges.append(edge)
            below = upto
    bounds = list(zip([-np.inf, *edges], [*edges, np.inf], strict=True))
    names = np.array([_between(name, low, high) for low, high in bounds])
    words = pd.Series(names[np.searchsorted(edges, column.fillna(0))], column.index)
    return words.where(column.notna(), f"{name} is empty")


def _between(name: str, low: float, high: float) -> str:
    above = [f"over {low:.8g}"] if low > -np.inf else []
    upto = [f"up to {high:.8g}"] if high < np.inf else []
    return f"{name} {', '.join(above + upto) or 'is given'}"


def _paths(tree: Any, node: int, so_far: list[tuple[int, float, bool]]) -> dict[int, Any]:
    """Each leaf's questions, as (encoded column, threshold, whether the answer is "above")."""
    if tree.children_left[node] < 0:
        return {node: so_far}
    question = int(tree.feature[node]), float(tree.threshold[node])
    return _paths(tree, tree.children_left[node], [*so_far, (*question, False)]) | _paths(
        tree, tree.children_right[node], [*so_far, (*question, True)]
    )


def _describe(
    path: list[tuple[int, float, bool]],
    features: pd.DataFrame,
    codes: np.ndarray,
    categorical: np.ndarray,
    preprocessor: Preprocessor,
    encoded: np.ndarray,
) -> str:
    numeric = np.flatnonzero(~categorical)
    ranges: dict[str, list[float]] = {}
    words = []
    for column, threshold, above in path:
        if column < len(numeric):
            values = features.iloc[:, numeric[column]]
            edge = float(values[encoded[:, column].astype(np.float32) <= threshold].max())
            ranges.setdefault(str(values.name), [-np.inf, np.inf])[not above] = edge
        else:
            source = preprocessor.hot_column[column - len(numeric)]
            code = preprocessor.hot_code[column - len(numeric)]
            value = features.iloc[int(np.argmax(codes[:, source] == code)), source]
            verb = "is" if above else "is not"
            words.append(
                f"{features.columns[source]} {verb} {'empty' if pd.isna(value) else value}"
            )
    return " and ".join([*words, *(_between(name, *ends) for name, ends in ranges.items())])

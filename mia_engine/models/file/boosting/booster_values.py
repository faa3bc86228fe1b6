"""The values of training rows that LightGBM's and XGBoost's files hold besides their sums."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mia_engine.models.booster_formats import LightgbmText
from mia_engine.models.file.parts import Held
from mia_engine.models.file.sums import Candidates
from mia_engine.models.file.values.matching import (
    category_places,
    column_of,
    numbers_held,
    pairs,
    split_by_column,
)

# LightGBM puts thresholds this near to 0 whatever the rows hold, and this far out for empty cells.
NEAR_ZERO, _FAR = 1e-30, 1e299


def lightgbm_values(
    text: LightgbmText, lists: Sequence[Sequence[Any]] | None, convert: Callable[[Any], Any]
) -> tuple[Held, ...]:
    """Its extremes, thresholds and categories. `lists` are those of a DataFrame's columns."""
    ranges = text.head["feature_infos"].split()
    extremes = [np.array(one[1:-1].split(":") if one[0] == "[" else [], float) for one in ranges]
    column, threshold, kind = (
        np.concatenate([[], *text.numbers(key)])
        for key in ("split_feature", "threshold", "decision_type")
    )
    between = (kind % 2 == 0) & (np.abs(threshold) > NEAR_ZERO) & (np.abs(threshold) < _FAR)
    thresholds = split_by_column(column[between], threshold[between], len(ranges))
    cells = partial(_as_codes, lists or (), convert)
    held = [
        numbers_held("extremes", extremes, cells=cells),
        numbers_held("thresholds", thresholds, steps=2, cells=cells),
    ]
    each = zip(text.head["feature_names"].split(), ranges, strict=False)
    names = [name for name, seen in each if seen[0] not in "[n"]
    for number, categories in enumerate(lists or ()):
        # A column that no tree could use has a list too, and nothing says which column that is.
        whose = names[number] if len(names) == len(lists or ()) else f"list {number + 1}"
        match = partial(_listed_in_order, categories, number)
        held.append(Held(f"categories of {whose}", categories, match, complete=True))
    # These are the codes that training rows had, where a list may hold other categories too.
    seen = [np.array([] if one[0] in "[n" else one.split(":"), float) for one in ranges]
    held.append(numbers_held("codes of categories", [one[one >= 0] for one in seen], cells=cells))
    return tuple(one for one in held if len(one.values))


def xgboost_values(
    trees: Sequence[Mapping[str, Any]], categories: Mapping[int, list[Any]]
) -> tuple[Held, ...]:
    column, threshold, kind, left = (
        np.concatenate([tree[key] for tree in trees])
        for key in ("split_indices", "split_conditions", "split_type", "left_children")
    )
    numeric = (left >= 0) & (kind == 0)
    single = threshold[numeric].astype(np.float32).astype(float)
    count = int(trees[0]["tree_param"]["num_feature"])
    thresholds = split_by_column(column[numeric], single, count)
    # They are rows' values, but the method "exact" puts them halfway between two.
    held = [numbers_held("thresholds", thresholds, steps=2)]
    for at, own in categories.items():
        held.append(
            Held(f"categories of column {at + 1}", own, partial(_listed, own, at), complete=True)
        )
    return tuple(one for one in held if len(one.values))


def _categorical(rows: Any) -> list[int]:
    kinds = rows.dtypes if isinstance(rows, pd.DataFrame) else ()
    return [at for at, kind in enumerate(kinds) if isinstance(kind, pd.CategoricalDtype)]


def _listed_in_order(categories: Sequence[Any], number: int, candidates: Candidates) -> Any:
    """LightGBM gives its lists to the columns of categories from left to right."""
    places = dict(enumerate(_categorical(candidates.rows)))
    return _listed(categories, places.get(number, -1), candidates)


def _listed(categories: Sequence[Any], at: int, candidates: Candidates) -> Any:
    """A member's cell may be empty, which no list holds. Any other that it lacks is marked last."""
    if at not in _categorical(candidates.rows):
        return pairs([], [], (len(candidates.labels), len(categories)))
    cells = column_of(candidates.rows, at)
    filled = np.flatnonzero(cells.notna())
    places = category_places(cells, categories)[filled] % (len(categories) + 1)
    return pairs([filled], [places], (len(cells), len(categories) + 1))


def _as_codes(lists: Sequence[Sequence[Any]], convert: Callable[[Any], Any], rows: Any) -> Any:
    """The rows as LightGBM sees them, with each category as its place in its list."""
    rows = convert(rows)
    for at, categories in zip(_categorical(rows), lists, strict=False):
        places = category_places(rows.iloc[:, at], categories)
        rows.isetitem(at, np.where(places < 0, np.nan, places))
    return rows

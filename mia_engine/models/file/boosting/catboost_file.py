"""What a CatBoost model holds: its leaves' sums, its borders, and its tables of categories."""

import heapq
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate
from typing import Any

from mia_engine.models.booster_formats import catboost_json
from mia_engine.models.file.boosting.catboost_sums import Reached, class_weights, leaf_batches
from mia_engine.models.file.boosting.catboost_tables import (
    Table,
    categories_of,
    is_pruned,
    table_batch,
    tables_of,
)
from mia_engine.models.file.boosting.catboost_trees import Columns, Tree, trees_of
from mia_engine.models.file.parts import FilePart
from mia_engine.models.file.quietly import quietly
from mia_engine.models.file.riders import CATBOOST_KEYS, added_notes
from mia_engine.models.file.sums import Batch, Candidates, Choice, Replay, UnreadError
from mia_engine.models.file.values.matching import numbers_held

_NAME = "CatBoost trees"
_HOLDS = "How many training rows reach each leaf, and the borders of each column's bins."
_TABLES = " It also has hashes of the categories, with each one's count of rows and outcomes."
_MERGED = (
    "CatBoost gives each training row its own statistic of a category, which cannot be replayed. "
    "So leaves that only such a statistic parts were counted together."
)
_OWN_WEIGHTS = "Its rows had weights that the file does not keep."


def catboost_parts(model: Any) -> list[FilePart]:
    added = added_notes("CatBoost's metadata", dict(model.get_metadata()), CATBOOST_KEYS)
    return [_trees_part(model), *added]


def _trees_part(model: Any) -> FilePart:
    if model.get_text_feature_indices() or model.get_embedding_feature_indices():
        holds = f"{_HOLDS} It also has the words of its texts, or the rows' embeddings."
        return FilePart(_NAME, holds, unread="CatBoost cannot write out texts or embeddings.")
    try:
        return quietly("It could not be read", _read, model)
    except UnreadError as error:
        return FilePart(_NAME, _HOLDS, unread=str(error))


def _read(model: Any) -> FilePart:
    held = catboost_json(model)
    about, params = held["features_info"], held["model_info"].get("params", {})
    trees = trees_of(held)
    tables, columns = (
        tables_of(held.get("ctr_data", {}), len(model.classes_)),
        Columns(model, about),
    )
    borders = [one["borders"] for one in columns.numeric]
    values = [numbers_held("borders of bins", borders, steps=2, cells=columns.numbers)]
    values += categories_of(tables, columns, about, params)
    # A pruned table adds the rows that it drops to one of those that it keeps.
    whole = [] if is_pruned(params) else tables
    if params.get("cat_feature_params", {}).get("counter_calc_method") == "Full":
        # Its counters also count the rows that it was evaluated on.
        whole = [one for one in whole if one.counts.shape[1] > 1]
    return FilePart(
        _NAME,
        _HOLDS + _TABLES * bool(tables),
        held=tuple(values),
        sums=partial(_replay, params, held["scale_and_bias"], trees, whole, columns),
        averages=sum(one.counts.size for one in tables) - sum(one.counts.size for one in whole),
    )


def _replay(
    params: Mapping[str, Any],
    scale_and_bias: tuple[float, Sequence[float]],
    trees: Sequence[Tree],
    tables: Sequence[Table],
    columns: Columns,
    candidates: Candidates,
) -> Replay:
    cells, (scale, start) = columns.all_of(candidates.rows), scale_and_bias
    merged = any(one.values is None for one in trees)
    unweighted = class_weights(params) is None and candidates.weights is None
    own_weights = unweighted and any((one.counts % 1).any() for one in trees[:10])
    size = float(trees[0].counts.sum()) if unweighted and not own_weights else None
    if tables:
        size = float(tables[0].counts.sum())
    # Trees and tables take turns by their numbers of sums, since a solver may use only the first.
    turns = heapq.merge(
        ((end, True) for end in accumulate(len(one.counts) for one in trees)),
        ((end, False) for end in accumulate(one.counts.size for one in tables)),
    )
    order = [is_tree for _, is_tree in turns]
    options = params.get("data_processing_options", {})
    # It shuffles the rows to give each its own statistic of a category.
    shuffled = bool(tables) and not options.get("has_time")

    def batches(_: Choice) -> Iterator[Batch]:
        followed = scale == 1 and not own_weights
        reached = (
            Reached(cells.leaves(a), a.counts, a.values if followed else None) for a in trees
        )
        of_trees = leaf_batches(params, reached, start, candidates, shuffled=shuffled)
        of_tables = (table_batch(one, cells, candidates.labels) for one in tables)
        return (next(of_trees if is_tree else of_tables) for is_tree in order)

    notes, inexact = (_MERGED,) * merged, _OWN_WEIGHTS * own_weights
    share = 1 - options.get("eval_fraction", 0)
    return Replay(batches, len(order), trained_on=size, notes=notes, share=share, inexact=inexact)

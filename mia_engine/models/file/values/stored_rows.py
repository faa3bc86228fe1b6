"""scikit-learn's models that keep whole training rows: neighbours, SVMs and kernel methods."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import cluster, cross_decomposition, kernel_approximation, manifold, neighbors

from mia_engine.models.adapters.anatomy import EVERY_ROW
from mia_engine.models.file.parts import FilePart, Held, on_rows
from mia_engine.models.file.values.row_matching import rows_held

_PROJECTIONS = (
    cross_decomposition.PLSRegression,
    cross_decomposition.PLSCanonical,
    cross_decomposition.CCA,
)


def stored_rows_part(model: Any) -> FilePart | None:
    if (found := _rows_in(model)) is None:
        return None
    name, (holds, held) = type(model).__name__, found
    if "precomputed" in (getattr(model, key, None) for key in ("kernel", "metric")):
        return FilePart(name, holds, unread="It was given distances, and not the rows themselves.")
    return FilePart(name, holds, held=(held,) if held else ())


def _rows_in(model: Any) -> tuple[str, Held | None] | None:
    own = vars(model)
    if "support_vectors_" in own:
        return _support_vectors(model)
    if isinstance(model, manifold.Isomap | manifold.LocallyLinearEmbedding):
        own = vars(model.nbrs_)
    if isinstance(model, neighbors.KernelDensity):
        own = {"X_": np.asarray(model.tree_.data)}
    if (rows := next((own[name] for name in EVERY_ROW if name in own), None)) is not None:
        labels = own.get("_y")
        with_labels = "" if labels is None else ", with their labels"
        holds = f"All {rows.shape[0]:,} of its training rows{with_labels}."
        return holds, rows_held("training rows", rows, labels, complete=True)
    if isinstance(model, kernel_approximation.Nystroem):
        return _some(model.components_)
    if isinstance(model, cluster.AffinityPropagation):
        return _some(model.cluster_centers_)
    if isinstance(model, _PROJECTIONS):
        return _projected(model)
    return None


def _some(rows: Any) -> tuple[str, Held | None]:
    return f"{rows.shape[0]:,} of its training rows.", rows_held("training rows", rows)


def _support_vectors(model: Any) -> tuple[str, Held | None]:
    rows, labels = model.support_vectors_, None
    if hasattr(model, "classes_"):
        labels = np.repeat(np.arange(len(model.classes_)), model.n_support_)
    holds = f"{len(model.support_):,} of its training rows, as support vectors."
    return holds, rows_held("support vectors", rows, labels) if rows.shape[0] else None


def _projected(model: Any) -> tuple[str, Held | None]:
    held = rows_held("projected training rows", model._x_scores, complete=True)
    project = on_rows(lambda rows: model.transform(rows.copy()))
    holds = f"A projection of each of its {len(model._x_scores):,} training rows."
    return holds, replace(held, match=lambda candidates: held.match(project(candidates)))

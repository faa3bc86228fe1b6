"""Models that keep plain counts, means and variances: naive Bayes, discriminants and a scaler."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import naive_bayes
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import validate_data

from mia_engine.models.file.columns.column_sums import Layout, most_equations
from mia_engine.models.file.leaves import (
    COUNT_ROUNDING,
)
from mia_engine.models.file.parts import FilePart
from mia_engine.models.file.sums import Batch, Candidates, Replay, kinds_of

# The relative error of a sum. The rows may have been kept in 32 bits.
_PRECISION = 1e-7
_SUMS_IN_A_BATCH = 200


def moments_part(model: Any) -> FilePart | None:
    part = partial(FilePart, type(model).__name__)
    if isinstance(model, StandardScaler):
        if model.mean_ is None:
            return part("The number of its training rows.")
        return part("The mean and variance of each column.", sums=partial(_of_scaler, model))
    if isinstance(model, naive_bayes.GaussianNB):
        holds = "The size of each class, and its mean and variance in each column."
        return part(holds, sums=partial(_of_gaussian, model))
    if isinstance(model, naive_bayes.CategoricalNB):
        holds = "How many training rows of each class have each category."
        return part(holds, sums=partial(_of_categorical, model))
    if isinstance(model, naive_bayes._BaseDiscreteNB):
        holds = "The size of each class, and its total in each column."
        return part(holds, sums=partial(_of_counts, model))
    if isinstance(model, LinearDiscriminantAnalysis | QuadraticDiscriminantAnalysis):
        holds = "The mean of each class, and how the columns vary together."
        unused = model.means_.shape[1] ** 2 // 2 if _is_shrunk(model) else 0
        return part(holds, sums=partial(_of_discriminant, model), averages=unused)
    if isinstance(model, DummyClassifier):
        return part("The share of each class.", averages=np.size(model.class_prior_) - 1)
    if isinstance(model, DummyRegressor):
        return part("One figure for all the labels, such as their mean.", averages=1)
    return None


def _numbers(model: Any, rows: Any) -> Any:
    numbers = validate_data(model, rows, reset=False, accept_sparse=True, ensure_all_finite=False)
    return sparse.csc_array(numbers, dtype=float)


def _of_scaler(model: Any, candidates: Candidates) -> Replay:
    rows, seen = _numbers(model, candidates.rows), np.asarray(model.n_samples_seen_)
    # It counts each column's rows apart, and leaves out empty cells.
    np.nan_to_num(rows.data, copy=False)
    totals = [seen * model.mean_]
    if model.var_ is not None:
        totals.append(seen * (model.var_ + model.mean_**2))
    everyone = np.zeros(rows.shape[0], int)
    return _powers(rows, everyone, None, [one[None] for one in totals], float(seen.max()))


def _of_gaussian(model: Any, candidates: Candidates) -> Replay:
    sizes, means = model.class_count_[:, None], model.theta_.astype(float)
    totals = [sizes * means, sizes * (model.var_ - model.epsilon_ + means**2)]
    rows = _numbers(model, candidates.rows)
    return _powers(rows, candidates.labels, sizes, totals, _whole(model.class_count_))


def _of_counts(model: Any, candidates: Candidates) -> Replay:
    rows, sizes = _numbers(model, candidates.rows), model.class_count_
    if getattr(model, "binarize", None) is not None:
        rows = sparse.csc_array(rows > model.binarize, dtype=float)
    return _powers(rows, candidates.labels, sizes[:, None], [model.feature_count_], _whole(sizes))


def _whole(sizes: np.ndarray) -> float | None:
    """The number of training rows, unless they had weights."""
    return None if (sizes % 1).any() else float(sizes.sum())


def _powers(
    rows: Any,
    groups: np.ndarray,
    sizes: np.ndarray | None,
    totals: Sequence[np.ndarray],
    trained_on: float | None,
) -> Replay:
    """Each group has a size, and `totals` of each column, then of its square."""
    powers = [rows.power(power + 1) for power in range(len(totals))]
    if sizes is not None:
        powers, totals = [sparse.csc_array(np.ones((len(groups), 1))), *powers], [sizes, *totals]
    wanted, columns = np.hstack(totals).T, sparse.hstack(powers, format="csc")
    own = (groups[:, None] == np.arange(wanted.shape[1])).astype(float)
    rounding = _PRECISION * (np.abs(wanted) + np.sqrt(columns.power(2).T @ own)) + 1e-12
    layout = Layout.of(columns, own.shape[1])
    return Replay(
        lambda _: layout.batches(columns, own, wanted, rounding),
        len(layout.groups),
        trained_on=trained_on,
        notes=layout.notes,
    )


def _of_categorical(model: Any, candidates: Candidates) -> Replay:
    codes = _numbers(model, candidates.rows).toarray().astype(np.intp)
    own = (candidates.labels[:, None] == np.arange(len(model.classes_))).astype(float)

    def batches(_: Any) -> Iterator[Batch]:
        for column, counts in zip(codes.T, model.category_count_, strict=True):
            # No training row has a category beyond the last.
            totals = np.vstack([counts.T, np.zeros(len(counts))])
            leaf = np.minimum(column, len(totals) - 1)
            yield Batch(leaf, own, totals, COUNT_ROUNDING, kinds_of(weight=len(counts)))

    return Replay(batches, codes.shape[1], trained_on=_whole(model.class_count_))


def _is_shrunk(model: Any) -> bool:
    """Whether its covariance is other than the plain one of its training rows."""
    names = ["shrinkage", "covariance_estimator"]
    if getattr(model, "solver", "svd") != "svd" and isinstance(model, LinearDiscriminantAnalysis):
        names.append("priors")
    return any(getattr(model, name, None) is not None for name in names)


def _of_discriminant(model: Any, candidates: Candidates) -> Replay:
    """It has no counts, but each class's rows lie evenly about its mean, with a known spread."""
    labels = candidates.labels
    about = _numbers(model, candidates.rows).toarray() - model.means_[labels]
    own = [(labels == at)[:, None] for at in range(len(model.classes_))]
    columns = [(one * about, 0.0) for one in own]
    most = most_equations(len(labels))
    if not _is_shrunk(model):
        columns += _spreads(model, about, own, max(0, most - model.means_.size))
    terms = np.hstack([one for one, _ in columns])
    errors = np.concatenate([np.broadcast_to(error, one.shape[1]) for one, error in columns])
    notes = (f"Only {most:,} of its sums were used.",) if terms.shape[1] >= most else ()
    terms, errors = terms[:, :most], errors[:most]
    rounding = errors + _PRECISION * np.abs(terms).sum(axis=0)
    leaf, batches = np.zeros(len(labels), np.intp), []
    for start in range(0, len(rounding), _SUMS_IN_A_BATCH):
        some = slice(start, start + _SUMS_IN_A_BATCH)
        error = rounding[None, some] + 1e-12
        batches.append(Batch(leaf, terms[:, some], 0 * error, error, kinds_of(value=error.size)))
    return Replay(lambda _: iter(batches), len(batches), notes=notes)


def _spreads(
    model: Any, about: np.ndarray, own: Sequence[np.ndarray], most: int
) -> Iterator[tuple[np.ndarray, Any]]:
    """Terms that add up to 0 by the rows' covariance, each with the error that is allowed it."""
    if isinstance(model, QuadraticDiscriminantAnalysis):
        # Along a class's own axes, its columns do not vary together.
        for inside, axes in zip(own, model.rotations_, strict=True):
            turned = about @ axes
            first, second = (at[: most // len(own) + 1] for at in np.triu_indices(len(axes.T), 1))
            yield inside * turned[:, first] * turned[:, second], 0.0
    elif hasattr(model, "covariance_") and model.priors is None:
        first, second = (at[:most] for at in np.triu_indices(about.shape[1]))
        yield about[:, first] * about[:, second] - model.covariance_[first, second], 0.0
    else:
        # The covariance times a class's coefficients is its mean. Versions differ in its divisor.
        means = np.diff(model.means_, axis=0) if len(own) == 2 else model.means_ - model.xbar_
        for coefficients, mean in zip(model.coef_, means, strict=True):
            yield about * (about @ coefficients)[:, None] - mean, len(own) * np.abs(mean)

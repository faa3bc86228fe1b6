"""The sums in a PCA's components, and in the means with which an imputer fills."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from mia_engine.models.file.columns.column_sums import most_equations
from mia_engine.models.file.parts import FilePart
from mia_engine.models.file.sums import Batch, Candidates, Replay, kinds_of

# The relative error of a sum. The rows may have been kept, and added up, in 32 bits.
_PRECISION = 3e-7
_MOST_COLUMNS = 1000


def pca_part(pca: Any) -> FilePart | None:
    """A PCA with its sums, or None if its components are only approximate, or too wide."""
    if pca._fit_svd_solver == "randomized" or pca.n_features_in_ > _MOST_COLUMNS:
        return None
    holds = "The mean of each column, and the main patterns among the columns."
    return FilePart(type(pca).__name__, holds, sums=partial(_of_pca, pca))


def means_part(imputer: Any) -> FilePart | None:
    if imputer.strategy != "mean" or imputer.n_features_in_ > _MOST_COLUMNS:
        return None
    sums = partial(_of_imputer, imputer)
    return FilePart(type(imputer).__name__, "The mean of each column.", sums=sums)


def _of_pca(pca: Any, candidates: Candidates) -> Replay:
    """Each component is an eigenvector of the training rows' covariance."""
    rows = _dense(candidates.rows)
    about, count = rows - pca.mean_, len(pca.components_)
    used = min(count, max(0, most_equations(len(rows)) // rows.shape[1] - 1))
    components = pca.components_[:used].astype(float)
    spreads = (pca.n_samples_ - 1) * pca.explained_variance_[:used, None] * components
    terms = np.hstack([about, *(about * along[:, None] for along in (about @ components.T).T)])
    sizes = np.abs(rows if pca.components_.dtype == np.float32 else about)
    errors = [np.abs(rows).sum(axis=0), *(np.abs(components) @ sizes.T @ sizes)]
    totals = np.concatenate([np.zeros(rows.shape[1]), *spreads])
    notes = (f"Only {used:,} of its {count:,} components were used.",) if used < count else ()
    return _replay(terms, totals, np.concatenate(errors), pca.n_samples_, notes)


def _of_imputer(imputer: Any, candidates: Candidates) -> Replay:
    rows = _dense(candidates.rows)
    if not pd.isna(imputer.missing_values):
        rows = np.where(rows == imputer.missing_values, np.nan, rows)
    terms = np.nan_to_num(rows - imputer.statistics_)
    return _replay(terms, np.zeros(rows.shape[1]), np.nansum(np.abs(rows), axis=0))


def _dense(rows: Any) -> np.ndarray:
    table = pd.DataFrame(rows.toarray() if sparse.issparse(rows) else rows)
    return table.to_numpy(dtype=float, na_value=np.nan)


def _replay(
    terms: np.ndarray,
    totals: np.ndarray,
    sizes: np.ndarray,
    trained_on: int | None = None,
    notes: tuple[str, ...] = (),
) -> Replay:
    leaf, rounding = np.zeros(len(terms), np.intp), _PRECISION * sizes + 1e-12
    batch = Batch(leaf, terms, totals[None], rounding[None], kinds_of(value=len(totals)))
    return Replay(lambda _: iter([batch]), 1, trained_on=trained_on, notes=notes)

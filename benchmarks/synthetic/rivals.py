"""The rivals' scores for each real record, members first.

A rival has several forms, and is credited with the best of them on each table.
"""

import json
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

from benchmarks.common import Json
from benchmarks.synthetic.tables import Case, run_peer

Forms = dict[str, np.ndarray]

_WIDTHS = (0.25, 0.5, 1.0)
# Columns that determine each other would leave a covariance with no inverse.
_RIDGE = 1e-3


def scores(case: Case) -> dict[str, Forms]:
    synthetic, train, test = case.read()
    real = pd.concat([train, test], ignore_index=True)
    return {
        "closest row": closest_row(real, synthetic),
        "DOMIAS": density_ratio(real, synthetic, case.rows("other")),
        "Anonymeter": _with_their_sum(anonymeter(case)["successes"]),
    }


def closest_row(real: pd.DataFrame, synthetic: pd.DataFrame) -> Forms:
    """Euclid's distance in standard deviations, and Gower's in ranges."""
    gower = _as_numbers([real, synthetic], lambda numbers: numbers.max() - numbers.min(), 0.5)
    euclid = _as_numbers([real, synthetic], pd.DataFrame.std, 1.0)
    return {"Gower": -cdist(*gower, "cityblock").min(axis=1), "Euclid": -cdist(*euclid).min(axis=1)}


def density_ratio(real: pd.DataFrame, synthetic: pd.DataFrame, reference: pd.DataFrame) -> Forms:
    """DOMIAS (van Breugel et al., 2023): the synthetic rows' density over the population's.

    Its package estimates both by Gaussian kernels with Scott's rule, on columns of numbers. Round
    kernels on one-hot columns suit categories better, so they are tried too.
    """
    tables = [reference, synthetic, real]
    others, made, asked = _as_codes(tables)
    forms = {"Scott": _by_scott(asked, made) - _by_scott(asked, others)}
    others, made, asked = _as_numbers(tables, pd.DataFrame.std, 1.0)
    for width in _WIDTHS:
        ratio = _log_density(asked / width, made / width)
        forms[f"width {width}"] = ratio - _log_density(asked / width, others / width)
    return forms


def _log_density(asked: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Up to a constant, which changes no record's rank."""
    return np.asarray(logsumexp(-cdist(asked, rows, "sqeuclidean") / 2, axis=1))


def _by_scott(asked: np.ndarray, rows: np.ndarray) -> np.ndarray:
    count, columns = rows.shape
    kernel = (np.cov(rows.T) + _RIDGE * np.eye(columns)) * count ** (-2 / (columns + 4))
    whiten = np.linalg.cholesky(np.linalg.inv(kernel))
    return _log_density(asked @ whiten, rows @ whiten)


def _as_numbers(
    tables: list[pd.DataFrame], unit: Callable[[pd.DataFrame], pd.Series], hot: float
) -> list[np.ndarray]:
    """Numbers in a `unit` that the first table sets, and categories as columns of 0 and `hot`."""
    whole, units = pd.concat(tables), unit(tables[0].select_dtypes("number"))
    categories = pd.get_dummies(whole.drop(columns=units.index), dummy_na=True) * hot
    return _apart(np.hstack([whole[units.index] / units, categories]), tables)


def _as_codes(tables: list[pd.DataFrame]) -> list[np.ndarray]:
    whole = pd.concat(tables)
    coded = np.column_stack(
        [one if one.dtype.kind in "if" else pd.factorize(one)[0] for _, one in whole.items()]
    )
    return _apart(coded / coded.std(axis=0), tables)


def _apart(rows: np.ndarray, tables: list[pd.DataFrame]) -> list[np.ndarray]:
    return np.split(rows.astype(float), np.cumsum([len(table) for table in tables[:-1]]))


def _with_their_sum(successes: Json) -> Forms:
    forms = {name: np.array(counts, float) for name, counts in successes.items()}
    return forms | {"all": np.sum([one / (one.std() or 1) for one in forms.values()], axis=0)}


def _kept(case: Case) -> Path:
    return case.synthetic.with_suffix(".anonymeter.json")


def anonymeter(case: Case) -> Json:
    return dict(json.loads(_kept(case).read_text()))


def run_anonymeter(python: str, cases: Iterable[Case]) -> None:
    """Keep its findings beside each table that has none yet."""
    jobs = [
        {
            "seed": case.seed,
            "synthetic": str(case.synthetic),
            "train": str(case.folder / "train.csv"),
            "test": str(case.folder / "test.csv"),
            "target": str(_kept(case)),
        }
        for case in cases
        if not _kept(case).exists()
    ]
    run_peer(python, "anonymeter_peer.py", jobs)

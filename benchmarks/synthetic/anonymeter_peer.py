"""Anonymeter, run by the Python of an environment that has it.

Standard input lists the jobs. Each has a `seed` and the files `synthetic`, `train`, `test` and
`target`. The target gets the `risks`, and the `successes` of the same attacks on each real record.
"""

import json
import logging
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from anonymeter.evaluators import InferenceEvaluator, LinkabilityEvaluator, SinglingOutEvaluator
from anonymeter.evaluators import singling_out_evaluator as singling
from anonymeter.evaluators.inference_evaluator import evaluate_inference_guesses
from anonymeter.neighbors.mixed_types_kneighbors import MixedTypeKNeighbors

QUERIES, QUERY_COLUMNS, ATTEMPTS = 1000, 3, 100_000
NEIGHBOURS = 10


def alternate(table: pd.DataFrame) -> tuple[list[str], list[str]]:
    return list(table.columns[::2]), list(table.columns[1::2])


def others(table: pd.DataFrame, secret: str) -> list[str]:
    return [name for name in table if name != secret]


def is_measurement(column: pd.Series) -> bool:
    return bool(column.dtype.kind in "if" and column.nunique() > 20)


def singling_out(tables: dict[str, pd.DataFrame], mode: str, seed: int) -> SinglingOutEvaluator:
    """It counts a query that it cannot make as a failure, so it is asked for no more."""
    count = QUERIES
    if mode == "univariate":
        rows, rng = pl.DataFrame(tables["syn"]).unique(), np.random.default_rng(seed)
        count = len(singling.univariate_singling_out_queries(rows, QUERIES, rng))
    return SinglingOutEvaluator(
        **tables, n_attacks=count, n_cols=QUERY_COLUMNS, max_attempts=ATTEMPTS, seed=seed
    ).evaluate(mode)


def risks(
    synthetic: pd.DataFrame, train: pd.DataFrame, test: pd.DataFrame, seed: int
) -> dict[str, Any]:
    """Each risk and the ends of its 95% interval."""
    tables = {"ori": train, "syn": synthetic, "control": test}
    done = {
        f"singling out: {mode}": singling_out(tables, mode, seed)
        for mode in ("univariate", "multivariate")
    }
    middle = (train.shape[1] + 1) // 2
    halves = list(train.columns[:middle]), list(train.columns[middle:])
    # The first is as our own risk has it. The second finds more.
    links = {"linking": (halves, 1), "linking: wide": (alternate(train), NEIGHBOURS)}
    for name, (known, count) in links.items():
        done[name] = LinkabilityEvaluator(
            **tables, aux_cols=known, n_attacks=len(train), n_neighbors=count
        ).evaluate(n_jobs=1)
    for secret in train:
        done[f"inferring: {secret}"] = InferenceEvaluator(
            **tables,
            aux_cols=others(train, secret),
            secret=secret,
            regression=is_measurement(train[secret]),
            n_attacks=len(train),
        ).evaluate(n_jobs=1)
    return {name: [one.risk().value, *one.risk().ci] for name, one in done.items()}


def singled_out(
    synthetic: pd.DataFrame, groups: tuple[pd.DataFrame, pd.DataFrame], seed: int
) -> dict[str, np.ndarray]:
    """How many of the queries fit a record and no other of its group."""
    rows, rng = pl.DataFrame(synthetic).unique(maintain_order=True), np.random.default_rng(seed)
    queries = {
        "univariate": singling.univariate_singling_out_queries(rows, QUERIES, rng),
        "multivariate": singling.multivariate_singling_out_queries(
            rows, QUERIES, QUERY_COLUMNS, ATTEMPTS, rng
        ),
    }

    def count(group: pd.DataFrame, asked: list[Any]) -> np.ndarray:
        named = [query.fill_null(False).alias(str(place)) for place, query in enumerate(asked)]
        fits = pl.DataFrame(group).select(named).to_numpy()
        return np.asarray(fits[:, fits.sum(axis=0) == 1].sum(axis=1))

    return {
        f"singling out: {mode}": np.concatenate([count(group, asked) for group in groups])
        for mode, asked in queries.items()
    }


def successes(
    synthetic: pd.DataFrame, train: pd.DataFrame, test: pd.DataFrame, seed: int
) -> dict[str, Any]:
    """How often each kind of attack succeeds on each record, members first."""
    real = pd.concat([train, test], ignore_index=True)

    def nearest(columns: list[str], count: int) -> np.ndarray:
        search = MixedTypeKNeighbors(n_neighbors=count, n_jobs=1).fit(synthetic[columns])
        return np.asarray(search.kneighbors(real[columns]))

    def inferred(secret: str) -> np.ndarray:
        guesses = synthetic[secret].iloc[nearest(others(real, secret), 1).ravel()]
        return np.asarray(
            evaluate_inference_guesses(
                guesses.reset_index(drop=True), real[secret], is_measurement(train[secret])
            )
        )

    left, right = (nearest(columns, NEIGHBOURS) for columns in alternate(real))
    found = singled_out(synthetic, (train, test), seed) | {
        "linking": (left[:, :, None] == right[:, None, :]).sum(axis=(1, 2)),
        "inferring": np.sum([inferred(secret) for secret in real], axis=0),
    }
    return {name: counts.tolist() for name, counts in found.items()}


def main() -> None:
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    for job in json.load(sys.stdin):
        synthetic, train, test = (pd.read_csv(job[part]) for part in ("synthetic", "train", "test"))
        np.random.seed(job["seed"])
        found = {
            part.__name__: part(synthetic, train, test, job["seed"]) for part in (risks, successes)
        }
        Path(job["target"]).write_text(json.dumps(found))


if __name__ == "__main__":
    main()

"""Audits from Python. They run in this process."""

import tempfile
import time
from collections.abc import Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from shutil import rmtree
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from mia_engine.data.predictions import parse_predictions, to_table
from mia_engine.home import home
from mia_engine.parallel import Workers
from mia_engine.pipeline import run_audit
from mia_engine.presets import build_spec
from mia_engine.progress import Progress
from mia_engine.runs.folder import RunFolder
from mia_engine.runs.store import State, Store, new_id
from mia_engine.spec import Spec, from_keys, merged


class Result:
    """A finished audit."""

    def __init__(self, folder: RunFolder) -> None:
        self._result = folder.result()
        self._scores = folder.score_table()

    def to_dict(self) -> dict[str, Any]:
        """What `mia audit --json` prints."""
        return deepcopy(self._result)

    def scores(self) -> pd.DataFrame:
        """What `mia scores` prints: `row`, `member`, and a column for each attack."""
        return self._scores.copy()

    def __repr__(self) -> str:
        verdict = self._result["verdict"]
        return f"<Result {verdict['level']}: {verdict['summary']}>"


def audit_predictions(
    predictions: pd.DataFrame,
    attacks: Sequence[str] | None = None,
    seed: int = 0,
    *,
    settings: Mapping[str, Any] | None = None,
    save: bool = True,
) -> Result:
    """Audit a model from its outputs, given in the columns of a predictions file.

    With no `attacks`, the Quick preset runs. `settings` takes the keys of `--set`. With `save`,
    the run and a copy of the predictions are kept in MIA_HOME, and show in the dashboard.
    Bad input raises a ValueError that names the cause.
    """
    parse_predictions(predictions)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "dataframe.parquet")
        to_table(predictions).to_parquet(path, index=False)
        chosen = {"seed": seed, "data": {"predictions": str(path)}}
        if attacks is not None:
            chosen["attacks"] = attacks
        spec = build_spec(merged(from_keys((settings or {}).items()), chosen))
        return _run_here(spec, Store(home() if save else Path(scratch)))


def _run_here(spec: Spec, store: Store) -> Result:
    run, began = new_id(), time.monotonic()
    folder = RunFolder(store.folder(run))
    try:
        folder.create(spec)
        # One thread, as in the worker, so that the scores are the same as there.
        with threadpool_limits(1):
            run_audit(folder, Workers(1), Progress())
    except BaseException:
        rmtree(folder.path, ignore_errors=True)
        raise
    level, seconds = folder.result()["verdict"]["level"], time.monotonic() - began
    store.add(run, spec.title, State.FINISHED, progress=1.0, verdict=level, seconds=seconds)
    return Result(folder)

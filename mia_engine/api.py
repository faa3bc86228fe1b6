"""Audits from Python. They run in this process."""

import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from mia_engine.data.given import Given, records_from
from mia_engine.data.predictions import parse_predictions, to_table
from mia_engine.data.records import Records
from mia_engine.drafts import Draft, attack_names, from_keys, merged
from mia_engine.errors import InputError
from mia_engine.home import home
from mia_engine.intake import checked, wishes_of
from mia_engine.models.own import OwnModel, wrap_model
from mia_engine.parallel import Workers
from mia_engine.pipeline import run_audit
from mia_engine.presets import build_spec
from mia_engine.progress import Progress
from mia_engine.result import Result
from mia_engine.runs import caches
from mia_engine.runs.folder import RunFolder
from mia_engine.runs.store import State, Store, new_id
from mia_engine.spec import Spec


def audit(
    model: Any,
    train: tuple[Any, Any],
    test: tuple[Any, Any],
    attacks: Sequence[str] | None = None,
    seed: int = 0,
    *,
    fit: Callable[..., Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    workers: int = 1,
    save: bool = True,
) -> Result:
    """Audit a fitted estimator, a torch module, or any callable that predicts. It is not changed.

    `train` is the (X, y) that it was fitted on, and `test` is (X, y) that it never saw. Shadow
    attacks refit an estimator from scratch; for anything else they need `fit(X, y)`, which returns
    a newly trained model. The other arguments are as for `audit_predictions`.
    """
    given = Given.of(train, test)
    own = wrap_model(model, fit, row_shape=given.row_shape, labels=given.labels.unique())
    spec = _spec({"python": own.description}, attacks, seed, settings)
    used = getattr(own.features, "names", None) or ()
    records = records_from(given, spec.data, spec.seed, wishes_of(spec, own), used)
    return _run_here(spec, save, workers, (own, checked(spec, records, own)))


def audit_predictions(
    predictions: pd.DataFrame,
    attacks: Sequence[str] | None = None,
    seed: int = 0,
    *,
    shadows: pd.DataFrame | None = None,
    settings: Mapping[str, Any] | None = None,
    workers: int = 1,
    save: bool = True,
) -> Result:
    """Audit a model from its outputs, given in the columns of a predictions file.

    With no `attacks`, the Quick preset runs. `shadows` holds your own shadow models' outputs, and
    `settings` takes the keys of `--set`. With `save`, the run and a copy of its records are kept
    in MIA_HOME, and show in the dashboard. Bad input raises a ValueError that names the cause.
    """
    with tempfile.TemporaryDirectory() as scratch:
        files = {}
        for key, name, table in (
            ("predictions", "dataframe", predictions),
            ("shadows", "shadows", shadows),
        ):
            if key == "predictions" or table is not None:
                files[key] = str(Path(scratch, f"{name}.parquet"))
                to_table(table).to_parquet(files[key], index=False)
        spec = _spec(files, attacks, seed, settings)
        # On the table as it was given, so that a message points to rows by their own index.
        parse_predictions(predictions, spec.data.task)
        return _run_here(spec, save, workers)


def _spec(
    data: dict[str, str],
    attacks: Sequence[str] | None,
    seed: int,
    settings: Mapping[str, Any] | None,
) -> Spec:
    if not isinstance(settings, Mapping | None):
        raise InputError('settings must be a dictionary, such as {"shadows.count": 32}.')
    draft = from_keys((settings or {}).items())
    if "seed" in draft:
        raise InputError("Give the seed as an argument of its own, not among the settings.")
    chosen: Draft = {"seed": seed, "data": data}
    if attacks is not None:
        chosen["attacks"] = attack_names(attacks)
    return build_spec(merged(draft, chosen))


def _run_here(
    spec: Spec, save: bool, workers: int, live: tuple[OwnModel, Records] | None = None
) -> Result:
    if not isinstance(workers, Integral) or workers < 1:
        raise InputError(f"workers must be a whole number, 1 or more, not {workers!r}.")
    limit = caches.limit()
    with tempfile.TemporaryDirectory() as scratch:
        store = Store(home() if save else Path(scratch))
        run, began = new_id(), time.monotonic()
        folder = RunFolder(store.folder(run))
        try:
            folder.create(spec)
            # One thread, as in the worker, so that the scores are the same as there.
            with threadpool_limits(1):
                run_audit(folder, Workers(int(workers)), Progress(), live)
        except BaseException:
            caches.erase(store, run)
            raise
        level, seconds = folder.result()["verdict"]["level"], time.monotonic() - began
        store.add(run, spec.title, State.FINISHED, progress=1.0, verdict=level, seconds=seconds)
        caches.trim(store, limit)
        return Result(folder)

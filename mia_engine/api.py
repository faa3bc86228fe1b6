"""Audits from Python. They run in this process."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import pandas as pd
from threadpoolctl import threadpool_limits
from tqdm.auto import tqdm

from mia_engine.core import scratch
from mia_engine.core.errors import InputError, RunError
from mia_engine.core.home import atomic_write, home
from mia_engine.core.parallel import Workers
from mia_engine.core.progress import Progress
from mia_engine.core.scratch import Scratch
from mia_engine.data.given import hiding_row_names, joined, name_of_labels
from mia_engine.data.given_texts import given_texts, text_tables
from mia_engine.data.readers.folds import check_folds
from mia_engine.data.readers.predictions import parse_predictions, to_table
from mia_engine.data.readers.token_columns import LOG_PROBS
from mia_engine.data.sources import given_records
from mia_engine.data.synthetic.given import as_file, real_rows
from mia_engine.models.adapters import generative
from mia_engine.models.adapters.live import wrap_model
from mia_engine.pipeline.audit import run_audit
from mia_engine.pipeline.intake import Intake, checked, read, read_options
from mia_engine.pipeline.repair.candidates import TooFewRecordsError, repaired_specs
from mia_engine.pipeline.synthetic.own_generator import OwnGenerator
from mia_engine.present.delivery import check_folder, deliver
from mia_engine.present.notebook import Result
from mia_engine.present.trials import batch_json, too_few_json
from mia_engine.runs import caches, removal, upkeep
from mia_engine.runs.folder import RunFolder
from mia_engine.runs.line import State
from mia_engine.runs.liveness import IN_PYTHON
from mia_engine.runs.manager import Runs, new_batch
from mia_engine.runs.repairs import each_active, policy_for
from mia_engine.runs.reviews import StoredReview
from mia_engine.runs.store import Store, new_id
from mia_engine.runs.trials import next_to_confirm, was_stopped
from mia_engine.spec.drafts import Draft, attack_names, from_keys, merged
from mia_engine.spec.presets import build_spec
from mia_engine.spec.review import take_review
from mia_engine.spec.sections import ToleranceSettings
from mia_engine.spec.spec import Spec

# Each audit's copy of its model and records, for `defend`. It goes when its result does.
_LIVE = WeakKeyDictionary[Result, Intake]()


def audit(
    model: Any,
    train: Any,
    test: Any = None,
    attacks: Sequence[str] | None = None,
    seed: int = 0,
    *,
    fit: Callable[..., Any] | None = None,
    tokenizer: Any = None,
    base: Any = None,
    settings: Mapping[str, Any] | None = None,
    workers: int = 1,
    save: bool = True,
) -> Result:
    """Audit a fitted estimator, a torch module, or any callable that predicts. It is not changed.

    `train` is the (X, y) that it was fitted on, and `test` is (X, y) that it never saw. A torch
    Dataset or DataLoader, or the path of a folder of images, will do in place of a pair.

    Shadows refit an estimator from scratch; for anything else they need `fit(X, y)`, which returns
    a newly trained model. With no `test`, a model like it is trained on part of `train`, and that
    one is audited.

    A generative model is a transformers or PEFT model with its `tokenizer`, a text-generation
    pipeline, or a folder. `base` is the model that it was tuned from, or that one's folder or name.
    `train` and `test` are then texts or chats: lists, DataFrames, datasets or files.

    The other arguments are as for `audit_predictions`.
    """
    if generative.is_generative(model):
        if fit is not None:
            raise InputError("A generative model takes no fit. Its shadows are tuned from base.")
        sides = text_tables(train, test)
        with Scratch() as folder:
            saved = generative.as_files(model, tokenizer, base, folder)
            data: Draft = {"python": generative.described(model)}
            spec, review = _spec(data, attacks, seed, settings, saved)
            records = given_texts(sides, spec.data, spec.seed)
            return _run_here(spec, review, save, workers, checked(spec, records, None))
    if tokenizer is not None or base is not None:
        raise InputError(
            "tokenizer and base are for a generative model. Give a text classifier as a pipeline."
        )
    inputs, labels, members = joined(train, test)
    adapter = wrap_model(model, fit, labels=labels.unique())
    data = {"python": adapter.description} | ({"resplit": True} if test is None else {})
    spec, review = _spec(data, attacks, seed, settings)
    inputs = hiding_row_names(inputs, adapter.features.names or ())
    options = read_options(spec, adapter)
    records = given_records(inputs, labels, members, spec.data, spec.seed, options)
    records = replace(records, label_alias=name_of_labels(train))
    result = _run_here(spec, review, save, workers, intake := checked(spec, records, adapter))
    _LIVE[result] = intake
    return result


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
    `settings` takes the keys of `--set`, a review's among them. With `save`, the run and a copy of
    its records are kept in MIA_HOME, and show in the dashboard. Bad input raises a ValueError that
    names the cause.
    """
    with Scratch() as tables:
        files = {}
        for key, name, table in (
            ("predictions", "dataframe", predictions),
            ("shadows", "shadows", shadows),
        ):
            if key == "predictions" or table is not None:
                files[key] = str(path := tables / f"{name}.parquet")
                plain: Any = table if _has_token_scores(table) else to_table(table)
                with atomic_write(path) as file:
                    plain.to_parquet(file, index=False)
        spec, review = _spec(files, attacks, seed, settings)
        # On the table as it was given, so that a message points to rows by their own index.
        data = spec.data
        if not data.generates:
            table = to_table(predictions)
            check_folds(table, data)
            parse_predictions(table, data.label_task, data.chosen_roles, data.member_values)
        return _run_here(spec, review, save, workers)


def audit_synthetic(
    synthetic: pd.DataFrame | str | os.PathLike[str],
    train: pd.DataFrame | str | os.PathLike[str],
    test: pd.DataFrame | str | os.PathLike[str] | None = None,
    attacks: Sequence[str] | None = None,
    seed: int = 0,
    *,
    generate: Callable[[pd.DataFrame, int], pd.DataFrame] | None = None,
    settings: Mapping[str, Any] | None = None,
    workers: int = 1,
    save: bool = True,
) -> Result:
    """Audit a synthetic table. It was made from the real rows `train`, and not from `test`.

    Each is a DataFrame, or the path of a file. `generate(table, seed)` returns a new synthetic
    table from some real rows, as yours was made. Without it, the generator is guessed. With no
    `test`, a table that is made from a part of `train` is audited in place of yours.

    The other arguments are as for `audit_predictions`.
    """
    if generate is not None and not callable(generate):
        raise InputError("generate must be a function, which is called as generate(table, seed).")
    tables = {"synthetic": synthetic, "train": train} | ({} if test is None else {"test": test})
    with Scratch() as folder:
        data: Draft = {key: as_file(table, key, folder) for key, table in tables.items()}
        if generate is not None:
            data["generate"] = getattr(generate, "__name__", type(generate).__name__)
        spec, review = _spec(data, attacks, seed, settings)
        intake = read(spec)
        if generate is not None:
            own = OwnGenerator(generate, real_rows(train, test, spec.data))
            intake = replace(intake, generator=own)
        result = _run_here(spec, review, save, workers, intake)
    if generate is not None:
        _LIVE[result] = intake
    return result


def defend(
    run: Result | str,
    out: str | os.PathLike[str],
    *,
    tolerance: float | None = None,
    measure: str | None = None,
    workers: int = 1,
) -> dict[str, Any]:
    """Repair a model or mend a table, and write the most useful one that is within the tolerance.

    `run` is what an audit returned, or the ID of a saved run. `out` is a new or empty folder.
    `tolerance` is the share of members found that you accept; by default the review's, or 5%.
    `measure` sets the review's key of that name. It returns what `mia defend --json` prints, in
    which `chosen` is None if no repair is within the tolerance. Nothing is written then.
    """
    runs, name = Runs(), run.id if isinstance(run, Result) else run
    if isinstance(run, Result) and not runs.store.has(name):
        raise InputError("A repair or a mend needs a saved audit. Audit it without save=False.")
    _check_workers(workers)
    check_folder(folder := Path(out).expanduser())
    policy = policy_for(runs, name, tolerance, measure)
    try:
        if isinstance(run, Result) and run in _LIVE:
            batch = _repair_here(runs, name, policy, workers, _LIVE[run])
        else:
            batch = runs.try_repairs(name, policy, workers=workers)
            for one in tqdm(each_active(runs, batch), "Trying fixes", unit=" audits"):
                deque(runs.follow(one.id), maxlen=0)
    except TooFewRecordsError as error:
        return too_few_json(error)
    if was_stopped(trials := runs.trials(batch)):
        raise RunError("The search was stopped. Call defend() again, and it will carry on.")
    return batch_json(trials, deliver(runs, batch, folder))


def _repair_here(
    runs: Runs, run: str, tolerance: ToleranceSettings, workers: int, live: Intake
) -> str:
    """Try each repair in this process, less any that an earlier call did. Return the batch."""
    folder = runs.folder(run)
    specs = repaired_specs(folder.spec(), folder.result(), tolerance, runs.review(run).read())
    batch = runs.search_for(run, specs) or new_batch(run)
    if live.generator:
        live = replace(live, generator=replace(live.generator, made={}))

    def to_audit() -> Iterator[tuple[Spec, dict[str, Any]]]:
        done = {one.note for one in runs.store.in_batch(batch)}
        yield from ((spec, {"note": note}) for note, spec in specs.items() if note not in done)
        while best := next_to_confirm(runs.trials(batch)):
            yield runs.confirming(best.run.id), {"note": best.run.note, "confirms": best.run.id}

    for spec, columns in tqdm(to_audit(), "Trying fixes", unit=" audits"):
        with _listed(runs.store, spec, batch=batch, **columns) as trial:
            runs.hand_to_trial(run, trial)
            try:
                _see_through(runs.store, trial, Workers(int(workers)), live)
            except (InputError, RunError) as error:
                ending = {"state": State.FAILED, "error": str(error), "bad_input": True}
                runs.store.update(trial, only_if=State.RUNNING, **ending)
    return batch


def _has_token_scores(table: object) -> bool:
    return isinstance(table, pd.DataFrame) and LOG_PROBS in table and "label" not in table


def _spec(
    data: Draft,
    attacks: Sequence[str] | None,
    seed: int,
    settings: Mapping[str, Any] | None,
    model: Draft | None = None,
) -> tuple[Spec, Draft]:
    """The spec, and the keys of the review that were among the settings, which win over `model`."""
    if not isinstance(settings, Mapping | None):
        raise InputError('settings must be a dictionary, such as {"shadows.count": 32}.')
    draft, review = take_review(from_keys((settings or {}).items()))
    if "seed" in draft:
        raise InputError("Give the seed as an argument of its own, not among the settings.")
    chosen: Draft = {"seed": seed, "data": data}
    if attacks is not None:
        chosen["attacks"] = attack_names(attacks)
    return build_spec(merged({"model": model} if model else {}, draft, chosen)), review


def _run_here(
    spec: Spec, review: Draft, save: bool, workers: int, live: Intake | None = None
) -> Result:
    _check_workers(workers)
    limit = caches.limit()
    scratch.sweep()
    with ExitStack() as stack:
        store = Store(home() if save else stack.enter_context(Scratch()))
        if save:
            upkeep.tidy_if_due(store)
        with _listed(store, spec) as run:
            if review:
                StoredReview(RunFolder(store.folder(run))).change(review)
            _see_through(store, run, Workers(int(workers)), live)
        caches.trim(store, limit)
        return Result(RunFolder(store.folder(run)))


def _check_workers(workers: int) -> None:
    if not isinstance(workers, Integral) or workers < 1:
        raise InputError(f"workers must be a whole number, 1 or more, not {workers!r}.")


@contextmanager
def _listed(store: Store, spec: Spec, **columns: Any) -> Iterator[str]:
    """A new run of this process. If it is broken off, nothing of it is left."""
    # Held to the end, since it also shows other processes that this one lives.
    with Scratch(store.runs) as staging:
        run = new_id()
        try:
            RunFolder(staging / run).create(spec)
            columns |= {"lane": IN_PYTHON, "pid": os.getpid(), "step": "Starting"}
            store.add(run, spec.title, State.RUNNING, staged=staging / run, **columns)
            yield run
        except BaseException:
            with suppress(InputError):
                removal.erase(store, run)
            raise


def _see_through(store: Store, run: str, workers: Workers, live: Intake | None) -> None:
    folder, began = RunFolder(store.folder(run)), time.monotonic()

    def update(**columns: object) -> None:
        store.update(run, only_if=State.RUNNING, seconds=time.monotonic() - began, **columns)

    def report(step: str, share: float, seconds_left: float) -> None:
        update(step=step, progress=share, seconds_left=seconds_left)

    # One thread, as in the worker, so that the scores are the same as there.
    with threadpool_limits(1):
        run_audit(folder, workers, Progress(report), live)
    update(seconds_left=0, **folder.finished())

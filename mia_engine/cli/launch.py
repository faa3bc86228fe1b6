"""The commands that start work."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from mia_engine.cli.options import (
    AsJson,
    Background,
    FailOnLeak,
    FailOnTolerance,
    RunId,
    WorkerCount,
)
from mia_engine.errors import InputError

_STATUS = {"leak": 3, "beyond": 3, "inconclusive": 4, "undecided": 4}


def _option(help: str, metavar: str, *names: str) -> Any:
    return typer.Option(*names, help=help, metavar=metavar)


def audit(
    spec_file: Annotated[
        Path | None, typer.Argument(metavar="[SPEC.toml]", help="Settings that flags override.")
    ] = None,
    dataset: Annotated[str | None, _option("A dataset of `mia list datasets`.", "NAME")] = None,
    data: Annotated[Path | None, _option("Your table, to be split at random.", "FILE")] = None,
    train: Annotated[Path | None, _option("Your table of members.", "FILE")] = None,
    test: Annotated[Path | None, _option("Your table of non-members.", "FILE")] = None,
    label: Annotated[str | None, _option("The column that the model predicts.", "COL")] = None,
    predictions: Annotated[Path | None, _option("Your model's outputs.", "FILE")] = None,
    non_members: Annotated[
        Path | None, _option("The outputs for non-members, if they are in a file apart.", "FILE")
    ] = None,
    shadows: Annotated[Path | None, _option("Your own shadow models' outputs.", "FILE")] = None,
    model_file: Annotated[
        Path | None,
        _option("Your model: skops, XGBoost JSON, ONNX, or a Hugging Face folder.", "PATH"),
    ] = None,
    trust_code: Annotated[
        bool,
        typer.Option(
            "--trust-code", help="Load a pickle, joblib or torch file, which can run code."
        ),
    ] = False,
    model: Annotated[str | None, _option("A model of `mia list models`.", "NAME")] = None,
    attack: Annotated[list[str] | None, _option("An attack; repeat for more.", "NAME")] = None,
    preset: Annotated[
        str | None, _option("quick, thorough, paper, paper-amia or paper-overfitting.", "NAME")
    ] = None,
    settings: Annotated[
        list[str] | None, _option("A setting; repeat for more.", "KEY=VALUE", "--set")
    ] = None,
    sweep: Annotated[str | None, _option("Run once for each value.", "KEY=A,B,…")] = None,
    seed: Annotated[int | None, _option("Decides every random choice. Default: 0.", "N")] = None,
    workers: WorkerCount = None,
    background: Background = False,
    as_json: AsJson = False,
    fail_on_leak: FailOnLeak = False,
    fail_on_tolerance: FailOnTolerance = False,
) -> None:
    """Run an audit."""
    from mia_engine.data.settings import SOURCE_KEYS
    from mia_engine.drafts import from_keys, merged, read_draft
    from mia_engine.presets import build_spec
    from mia_engine.runs.manager import Runs

    if background and (fail_on_leak or fail_on_tolerance):
        raise InputError("A --fail-on flag needs the result, so it cannot go with --background.")
    flags = {
        "data.dataset": dataset,
        "data.file": data and str(data),
        "data.train": train and str(train),
        "data.test": test and str(test),
        "data.predictions": predictions and str(predictions),
        "data.non_members": non_members and str(non_members),
        "data.shadows": shadows and str(shadows),
        "data.label": label,
        "model.name": model,
        "attacks": attack or None,
        "preset": preset,
        "seed": seed,
    }
    if model_file and model_file.is_dir():
        flags |= {
            "model.name": model or "transformer",
            "model.checkpoint": str(model_file),
            "model.tuning": "none",
        }
    elif model_file:
        flags["target.file"] = str(model_file)
    given = from_keys(
        [*(pair for pair in flags.items() if pair[1] is not None), *map(_split, settings or [])]
    )
    saved = read_draft(spec_file) if spec_file else {}
    if isinstance(saved.get("data"), dict) and (dataset or data or train or predictions):
        dropped = (*SOURCE_KEYS, "label") if dataset or predictions else SOURCE_KEYS
        saved["data"] = {key: one for key, one in saved["data"].items() if key not in dropped}
    if (
        model
        and isinstance(saved.get("model"), dict)
        and saved["model"].get("name", model) != model
    ):
        del saved["model"]
    # Only the flag gives trust: a spec file may have come from anyone.
    draft = merged(saved, given, {"target": {"trust_code": trust_code}})
    checkpoint = draft["model"].get("checkpoint") if isinstance(draft.get("model"), dict) else None
    if checkpoint and Path(str(checkpoint)).expanduser().is_dir():
        draft["model"]["checkpoint"] = str(Path(checkpoint).expanduser().absolute())
    spec = build_spec(draft)
    if fail_on_tolerance and not spec.tolerance.tpr:
        raise InputError("--fail-on-tolerance needs one, such as --set tolerance.tpr=0.05.")
    _check_and_warn(spec, workers)

    runs = Runs()
    if sweep:
        key, values = _split(sweep)
        batch = runs.sweep(spec, key, values.split(","), workers=workers)
        launched = [run.id for run in runs.store.in_batch(batch)]
    else:
        launched = [runs.launch(spec, workers=workers)]
    _see_through(launched, background, as_json, fail_on_leak, fail_on_tolerance)


def resume(
    run: RunId,
    workers: WorkerCount = None,
    background: Background = False,
    as_json: AsJson = False,
    fail_on_leak: FailOnLeak = False,
) -> None:
    """Carry on with a cancelled, interrupted or failed run."""
    from mia_engine.runs.manager import Runs

    Runs().resume(run, workers=workers)
    _see_through([run], background, as_json, fail_on_leak)


def defend(
    run: RunId,
    tolerance: Annotated[
        float | None,
        typer.Option(
            min=0,
            max=1,
            help="The share of members found that you will tolerate. Default: the run's, or 0.05.",
        ),
    ] = None,
    workers: WorkerCount = None,
    as_json: AsJson = False,
) -> None:
    """Audit a run's model again under each defence that applies."""
    from mia_engine.cli.display import print_defences, wait_for
    from mia_engine.review.defences import recommendation, trial_rows
    from mia_engine.runs.manager import Runs

    runs = Runs()
    own = runs.folder(run).spec().tolerance
    batch = runs.try_defences(
        run, own.model_copy(update={"tpr": tolerance or own.tpr or 0.05}), workers=workers
    )
    with _cancelling(lambda: [one.id for one in runs.store.in_batch(batch)]):
        while waiting := [one for one in runs.store.in_batch(batch) if one.state.active]:
            wait_for(runs, waiting[0].id)
    trials = runs.trials(batch)
    if as_json:
        listed = [
            {"defence": one.run.note, "confirms": one.run.confirms, "result": one.result}
            for one in trials
        ]
        print(
            json.dumps(
                {
                    "batch": batch,
                    "recommendation": ". ".join(recommendation(trials)),
                    "trials": listed,
                },
                indent=2,
            )
        )
    else:
        print_defences(trial_rows(trials), *recommendation(trials))


@contextmanager
def _cancelling(launched: Callable[[], list[str]]) -> Iterator[None]:
    """Ctrl-C stops the work, and not only the waiting."""
    from mia_engine.runs.manager import Runs

    try:
        yield
    except KeyboardInterrupt:
        for run in reversed(launched()):
            if Runs().cancel(run):
                print(f"Cancelled. To carry on: mia resume {run}", file=sys.stderr)
        raise typer.Exit(130) from None


def _split(setting: str) -> tuple[str, str]:
    key, equals, value = setting.partition("=")
    if not equals:
        raise InputError(f"Write '{setting}' as KEY=VALUE, such as shadows.count=32.")
    return key.strip(), value.strip()


def _check_and_warn(spec: Any, workers: int | None) -> None:
    import os

    from mia_engine.estimate import LONG_SECONDS, total_seconds
    from mia_engine.review.wording import duration

    known = None
    if not spec.data.dataset:
        from mia_engine.intake import inspect

        known = inspect(spec)
    seconds = total_seconds(spec, workers or os.cpu_count() or 1, known)
    if seconds > LONG_SECONDS:
        print(
            f"This may take about {duration(seconds)}. Ctrl-C stops it, and `mia resume` goes on.",
            file=sys.stderr,
        )


def _see_through(
    launched: list[str],
    background: bool,
    as_json: bool,
    fail_on_leak: bool,
    fail_on_tolerance: bool = False,
) -> None:
    """A sweep prints a list where a single run prints one object."""
    from mia_engine.cli.display import print_comparison, print_result, wait_for
    from mia_engine.runs.manager import Runs
    from mia_engine.runs.store import State

    runs = Runs()
    if background:
        ids = [{"run": run} for run in launched]
        print(json.dumps(ids if len(ids) > 1 else ids[0]) if as_json else "\n".join(launched))
        return
    with _cancelling(lambda: launched):
        ended = [wait_for(runs, run) for run in launched]
    for last in ended:
        if last.bad_input:
            raise InputError(last.error)
        if last.state != State.FINISHED:
            why = last.error or f"To carry on: mia resume {last.id}"
            print(f"Run {last.id}: {last.state}. {why}", file=sys.stderr)
            raise typer.Exit(1)
    results = [runs.folder(run).result() for run in launched]
    if as_json:
        print(json.dumps(results if len(results) > 1 else results[0], indent=2))
    elif len(results) > 1:
        print_comparison(results)
    else:
        print_result(ended[0], results[0])
    outcomes = [one["verdict"]["level"] for one in results if fail_on_leak]
    outcomes += [one["tolerance"]["standing"] for one in results if fail_on_tolerance]
    raise typer.Exit(min((_STATUS[one] for one in outcomes if one in _STATUS), default=0))

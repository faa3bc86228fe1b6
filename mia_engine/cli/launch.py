"""The commands that start work."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from mia_engine.cli.options import AsJson, Background, FailOnLeak, RunId, WorkerCount
from mia_engine.errors import InputError

_VERDICT_STATUS = {"leak": 3, "inconclusive": 4}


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
    model: Annotated[str | None, _option("A model of `mia list models`.", "NAME")] = None,
    attack: Annotated[list[str] | None, _option("An attack; repeat for more.", "NAME")] = None,
    preset: Annotated[str | None, _option("quick, thorough, paper or paper-amia.", "NAME")] = None,
    settings: Annotated[
        list[str] | None, _option("A setting; repeat for more.", "KEY=VALUE", "--set")
    ] = None,
    sweep: Annotated[str | None, _option("Run once for each value.", "KEY=A,B,…")] = None,
    seed: Annotated[int | None, _option("Decides every random choice. Default: 0.", "N")] = None,
    workers: WorkerCount = None,
    background: Background = False,
    as_json: AsJson = False,
    fail_on_leak: FailOnLeak = False,
) -> None:
    """Run an audit."""
    from mia_engine.data.settings import SOURCE_KEYS
    from mia_engine.presets import build_spec
    from mia_engine.runs.manager import Runs
    from mia_engine.spec import from_keys, merged, read_draft

    if background and fail_on_leak:
        raise InputError("--fail-on-leak needs the verdict, so it cannot go with --background.")
    flags = {
        "data.dataset": dataset,
        "data.file": data and str(data),
        "data.train": train and str(train),
        "data.test": test and str(test),
        "data.predictions": predictions and str(predictions),
        "data.label": label,
        "model.name": model,
        "attacks": attack or None,
        "preset": preset,
        "seed": seed,
    }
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
    spec = build_spec(merged(saved, given))
    _check_and_warn(spec, workers)

    runs = Runs()
    if sweep:
        key, values = _split(sweep)
        batch = runs.sweep(spec, key, values.split(","), workers=workers)
        launched = [run.id for run in runs.store.in_batch(batch)]
    else:
        launched = [runs.launch(spec, workers=workers)]
    _see_through(launched, background, as_json, fail_on_leak)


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


def _split(setting: str) -> tuple[str, str]:
    key, equals, value = setting.partition("=")
    if not equals:
        raise InputError(f"Write '{setting}' as KEY=VALUE, such as shadows.count=32.")
    return key.strip(), value.strip()


def _check_and_warn(spec: Any, workers: int | None) -> None:
    import os

    from mia_engine.estimate import LONG_SECONDS, inspect, total_seconds
    from mia_engine.review.wording import duration

    seconds = total_seconds(spec, workers or os.cpu_count() or 1, inspect(spec.data, spec.seed))
    if seconds > LONG_SECONDS:
        print(
            f"This may take about {duration(seconds)}. Ctrl-C stops it, and `mia resume` goes on.",
            file=sys.stderr,
        )


def _see_through(launched: list[str], background: bool, as_json: bool, fail_on_leak: bool) -> None:
    """A sweep prints a list where a single run prints one object."""
    from mia_engine.cli.display import print_comparison, print_result, wait_for
    from mia_engine.runs.manager import Runs
    from mia_engine.runs.store import State

    runs = Runs()
    if background:
        ids = [{"run": run} for run in launched]
        print(json.dumps(ids if len(ids) > 1 else ids[0]) if as_json else "\n".join(launched))
        return
    try:
        ended = [wait_for(runs, run) for run in launched]
    except KeyboardInterrupt:
        for run in reversed(launched):
            if runs.cancel(run):
                print(f"Cancelled. To carry on: mia resume {run}", file=sys.stderr)
        raise typer.Exit(130) from None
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
    levels = {result["verdict"]["level"] for result in results}
    if fail_on_leak:
        raise typer.Exit(next((code for one, code in _VERDICT_STATUS.items() if one in levels), 0))

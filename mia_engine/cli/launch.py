"""The commands that start work."""

from pathlib import Path
from typing import Annotated, Any

import typer

from mia_engine.cli.options import (
    AsJson,
    Background,
    FailOnLeak,
    FailOnTolerance,
    RunId,
    Scheduler,
    WorkerCount,
    check_scheduler_given,
)
from mia_engine.core.errors import InputError
from mia_engine.core.imports import load


def _option(help: str, metavar: str, *names: str) -> Any:
    return typer.Option(*names, help=help, metavar=metavar)


def audit(
    spec_file: Annotated[
        Path | None, typer.Argument(metavar="[SPEC.toml]", help="Settings that flags override.")
    ] = None,
    dataset: Annotated[str | None, _option("A dataset of `mia list datasets`.", "NAME")] = None,
    data: Annotated[
        Path | None, _option("Your table or images, to split at random.", "PATH")
    ] = None,
    train: Annotated[Path | None, _option("Your members: a table or images.", "PATH")] = None,
    test: Annotated[
        Path | None, _option("Your non-members; without them, we split --train.", "PATH")
    ] = None,
    label: Annotated[str | None, _option("The column that the model predicts.", "COL")] = None,
    predictions: Annotated[Path | None, _option("Your model's outputs.", "FILE")] = None,
    non_members: Annotated[
        Path | None, _option("The outputs for non-members, if they are in a file apart.", "FILE")
    ] = None,
    shadows: Annotated[Path | None, _option("Your own shadow models' outputs.", "FILE")] = None,
    synthetic: Annotated[
        Path | None, _option("A synthetic table that was made from --train, to audit.", "FILE")
    ] = None,
    model_file: Annotated[
        Path | None,
        _option(
            "Your model: skops, LightGBM, CatBoost, XGBoost, ONNX, MLflow or Hugging Face.", "PATH"
        ),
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
    scheduler: Scheduler = None,
    background: Background = False,
    as_json: AsJson = False,
    fail_on_leak: FailOnLeak = False,
    fail_on_tolerance: FailOnTolerance = False,
) -> None:
    """Run an audit."""
    load("mia_engine.cli.flags", "mia_engine.cli.waiting")
    from mia_engine.cli.flags import draft_from, model_file_keys, split_setting
    from mia_engine.cli.gates import Gates
    from mia_engine.cli.waiting import check_and_warn, see_through
    from mia_engine.data.readers import parsed
    from mia_engine.runs.manager import Runs
    from mia_engine.runs.sweeps import swept_knob, swept_specs
    from mia_engine.spec.presets import build_spec
    from mia_engine.spec.review import take_review
    from mia_engine.spec.values import read_values

    _check_waiting(background, fail_on_leak or fail_on_tolerance)
    flags = {
        "data.dataset": dataset,
        "data.file": data,
        "data.train": train,
        "data.test": test,
        "data.predictions": predictions,
        "data.non_members": non_members,
        "data.shadows": shadows,
        "data.synthetic": synthetic,
        "data.label": label,
        "model.name": model,
        "attacks": attack or None,
        "preset": preset,
        "seed": seed,
        **model_file_keys(model_file, model),
    }
    draft, review = take_review(draft_from(spec_file, flags, settings or [], trust_code=trust_code))
    with parsed.keeping({}):
        specs = [spec := build_spec(draft)]
        if sweep:
            key, listed = split_setting(sweep)
            try:
                values = read_values(listed, swept_knob(spec, key))
            except InputError as error:
                raise InputError(f"--sweep {key}: {error}") from error
            specs = list(swept_specs(spec, key, values).values())
        if any(one.target.trust_code != trust_code for one in specs):
            raise InputError("Only --trust-code sets target.trust_code.")
        gates = Gates(fail_on_leak, fail_on_tolerance)
        for one in specs:
            gates.require(one.tolerance)
        check_scheduler_given(scheduler)
        check_and_warn(specs, workers)
        runs = Runs()
        if sweep:
            batch = runs.sweep(spec, key, values, workers=workers, scheduler=scheduler)
            launched = [run.id for run in runs.store.in_batch(batch)]
        else:
            launched = [runs.launch(spec, workers=workers, scheduler=scheduler)]
    for run in launched if review else ():
        runs.review(run).change(review)
    see_through(runs, launched, gates, background=background, as_json=as_json)


def resume(
    run: RunId,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    background: Background = False,
    as_json: AsJson = False,
    fail_on_leak: FailOnLeak = False,
    fail_on_tolerance: FailOnTolerance = False,
) -> None:
    """Carry on with a cancelled, interrupted or failed run."""
    from mia_engine.cli.gates import Gates
    from mia_engine.cli.waiting import see_through
    from mia_engine.runs.manager import Runs

    _check_waiting(background, fail_on_leak or fail_on_tolerance)
    check_scheduler_given(scheduler)
    runs, gates = Runs(), Gates(fail_on_leak, fail_on_tolerance)
    gates.require(runs.review(run).read().tolerance)
    runs.resume(run, workers=workers, scheduler=scheduler)
    see_through(runs, [run], gates, background=background, as_json=as_json)


def _check_waiting(background: bool, needs_result: bool) -> None:
    if background and needs_result:
        raise InputError("A --fail-on flag needs the result, so it cannot go with --background.")

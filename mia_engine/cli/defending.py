"""`mia defend`: trying defences, repairing a model, or mending a synthetic table."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from mia_engine.cli.options import (
    AsJson,
    RunId,
    Scheduler,
    WorkerCount,
    check_scheduler_given,
    share,
)
from mia_engine.core.errors import InputError

if TYPE_CHECKING:
    from mia_engine.pipeline.repair.candidates import TooFewRecordsError
    from mia_engine.runs.manager import Runs

_NONE_WITHIN = 3


def defend(
    run: RunId,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER",
            help="Repair the model or mend the table, and write it to this new or empty folder. If "
            "none is within the tolerance, write nothing, and exit with 3.",
        ),
    ] = None,
    tolerance: Annotated[
        str | None,
        typer.Option(
            metavar="SHARE",
            help="The share of members found that you tolerate. Default: the review's, or 5%.",
        ),
    ] = None,
    measure: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Set the review's measure: auc, log-loss, calibration, accuracy, r2 or likeness.",
        ),
    ] = None,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
    fail_on_tolerance: Annotated[
        bool,
        typer.Option(
            "--fail-on-tolerance",
            help="Unless a setting is confirmed within, exit with 3 if all are beyond, or else 4.",
        ),
    ] = False,
) -> None:
    """Repair a run's model, or mend its table, with --out. Without it, only try what would help."""
    from mia_engine.cli.display import print_trials
    from mia_engine.cli.waiting import check_and_warn, tell_unfinished
    from mia_engine.pipeline.defences import defended_specs
    from mia_engine.pipeline.repair.candidates import TooFewRecordsError, repaired_specs
    from mia_engine.present.delivery import check_folder, deliver
    from mia_engine.present.follow_up import as_shared
    from mia_engine.present.trials import batch_json
    from mia_engine.runs.folder import require_raw_data
    from mia_engine.runs.manager import Runs
    from mia_engine.runs.repairs import policy_for
    from mia_engine.runs.trials import outcome_of, was_stopped

    tpr = None if tolerance is None else share("--tolerance", tolerance)
    runs = Runs()
    spec = runs.folder(run).spec()
    # A table has no defences but its mends, which are then tried and not written.
    searches = bool(out) or spec.data.synthesises
    if spec.data.generate:
        raise InputError(
            "This table's generator was given in Python, and no file holds it. Mend the table "
            "there: mia_engine.defend(result, folder)."
        )
    if out:
        check_folder(out)
        if spec.data.python and not spec.data.generates:
            raise InputError(
                "This model was given in Python, and no file holds it. Repair it there: "
                "mia_engine.defend(result, folder)."
            )
    require_raw_data(spec)
    check_scheduler_given(scheduler)
    policy = policy_for(runs, run, tpr, measure)
    found = runs.review(run).assess()
    try:
        specs = (repaired_specs if searches else defended_specs)(
            spec, found.stored, policy, found.review
        )
    except TooFewRecordsError as error:
        _say_too_few(error, as_json=as_json)
    check_and_warn(list(specs.values()), workers)
    start = runs.try_repairs if searches else runs.try_defences
    batch = start(run, policy, workers=workers, scheduler=scheduler)
    _wait_for_batch(runs, batch, resumes=searches)
    ended, trials = runs.store.in_batch(batch), runs.trials(batch)
    if len(tell_unfinished(ended)) == len(ended):
        raise typer.Exit(2 if searches and all(one.bad_input for one in ended) else 1)
    if searches and was_stopped(trials):
        print("The search was stopped. To carry on, give the same command again.", file=sys.stderr)
        raise typer.Exit(1)
    delivered = deliver(runs, batch, out) if out else None
    if as_json:
        print(json.dumps(batch_json(trials, delivered), indent=2))
    else:
        print_trials(found.result, as_shared(runs, trials), delivered)
    if out:
        raise typer.Exit(0 if delivered else _NONE_WITHIN)
    raise typer.Exit(int(outcome_of(trials)) if fail_on_tolerance else 0)


def _wait_for_batch(runs: "Runs", batch: str, *, resumes: bool) -> None:
    from mia_engine.cli.display import wait_for
    from mia_engine.cli.waiting import cancelling
    from mia_engine.runs.repairs import each_active

    def launched() -> list[str]:
        return [one.id for one in runs.store.in_batch(batch)]

    with cancelling(runs, launched, "give the same command again" if resumes else ""):
        for one in each_active(runs, batch):
            place = f"{launched().index(one.id) + 1} of {len(launched())}"
            print(f"{'Confirming' if one.confirms else place}: {one.note}", file=sys.stderr)
            wait_for(runs, one.id)


def _say_too_few(error: "TooFewRecordsError", *, as_json: bool) -> NoReturn:
    from mia_engine.present.trials import too_few_json

    printed = too_few_json(error)
    print(json.dumps(printed, indent=2) if as_json else printed["recommendation"])
    raise typer.Exit(_NONE_WITHIN)

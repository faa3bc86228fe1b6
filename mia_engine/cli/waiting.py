"""Seeing runs through: the warning before, Ctrl-C meanwhile, and the exit status after."""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import typer

from mia_engine.cli.display import print_comparison, print_result, wait_for
from mia_engine.cli.gates import Gates
from mia_engine.core.errors import InputError
from mia_engine.core.parallel import default_workers
from mia_engine.core.wording import duration
from mia_engine.present.answer import to_json
from mia_engine.present.shareable import for_a_summary
from mia_engine.runs.manager import Runs
from mia_engine.runs.store import Run, State
from mia_engine.spec.estimate import LONG_SECONDS, total_seconds
from mia_engine.spec.spec import Spec


def check_and_warn(specs: Sequence[Spec], workers: int | None) -> None:
    """Read the user's own files, so that nothing is queued if one is wrong, and guess the time."""
    seconds = 0.0
    for spec in specs:
        known = None
        if not spec.data.dataset:
            from mia_engine.pipeline.intake import inspect

            known = inspect(spec)
        seconds += total_seconds(spec, workers or default_workers(), known)
    if seconds > LONG_SECONDS:
        print(
            f"This may take about {duration(seconds)} on this machine. Ctrl-C or `mia cancel` "
            "stops it, and `mia resume` goes on.",
            file=sys.stderr,
        )


@contextmanager
def cancelling(runs: Runs, launched: Callable[[], list[str]], way_on: str = "") -> Iterator[None]:
    """Make Ctrl-C stop the work, and not only the waiting."""
    try:
        yield
    except KeyboardInterrupt:
        for run in reversed(launched()):
            if runs.cancel(run) and not way_on:
                print(f"Cancelled. To carry on: mia resume {run}", file=sys.stderr)
        if way_on:
            print(f"Cancelled. To carry on, {way_on}.", file=sys.stderr)
        raise typer.Exit(130) from None


def tell_unfinished(ended: Sequence[Run]) -> list[Run]:
    unfinished = [run for run in ended if run.state != State.FINISHED]
    for run in unfinished:
        why = run.error or f"To carry on: mia resume {run.id}"
        print(f"Run {run.id}: {run.state}. {why}", file=sys.stderr)
    return unfinished


def see_through(
    runs: Runs, launched: list[str], gates: Gates, *, background: bool, as_json: bool
) -> None:
    """Wait for runs, print them, and exit. In JSON a sweep is a list, and one run an object."""
    if background:
        ids = [{"run": run} for run in launched]
        print(json.dumps(ids if len(ids) > 1 else ids[0]) if as_json else "\n".join(launched))
        return
    with cancelling(runs, lambda: launched):
        ended = [wait_for(runs, run) for run in launched]
    if len(ended) == 1 and ended[0].bad_input:
        raise InputError(ended[0].error)
    if unfinished := tell_unfinished(ended):
        raise typer.Exit(2 if all(run.bad_input for run in unfinished) else 1)
    assessed = [runs.review(run).assess() for run in launched]
    if as_json:
        printed = list(map(to_json, assessed))
        print(json.dumps(printed if len(printed) > 1 else printed[0], indent=2))
    elif len(assessed) > 1:
        print_comparison(assessed)
    else:
        print_result(ended[0], for_a_summary(runs.folder(launched[0]), assessed[0]))
    gates.exit(assessed)

"""The commands that look at runs and at the catalogue."""

import json
import sys
from dataclasses import replace
from typing import Annotated

import typer

from mia_engine.cli.options import AsJson, FailOnLeak, FailOnTolerance, RunId


def runs(as_json: AsJson = False) -> None:
    """List the runs, the newest first."""
    from mia_engine.cli.display import print_runs
    from mia_engine.runs.manager import Runs
    from mia_engine.runs.store import State

    every = Runs()
    found = every.listed()
    names = {run.id: every.glance(run).values.get("title") or None for run in found}
    places = {run.id: len(every.ahead_of(run)) + 1 for run in found if run.state == State.QUEUED}
    standings = {run.id: every.standing(run) for run in found}
    if not as_json:
        named = [replace(run, title=names[run.id] or run.title) for run in found]
        print_runs(named, places, standings)
        return
    keys = ("state", "progress", "title", "note", "step", "seconds_left", "verdict", "error")
    rows = [
        {"run": run.id, "name": names[run.id], "standing": standings[run.id]}
        | {key: getattr(run, key) for key in keys}
        | {"rules": run.rules if run.verdict else None, "place": places.get(run.id)}
        for run in found
    ]
    print(json.dumps(rows, indent=2))


def show(
    run: RunId,
    as_json: AsJson = False,
    fail_on_leak: FailOnLeak = False,
    fail_on_tolerance: FailOnTolerance = False,
) -> None:
    """Show a run's result under its review, as far as it has got."""
    from mia_engine.cli.display import print_result, print_waiting
    from mia_engine.cli.gates import Gates
    from mia_engine.present.answer import to_json
    from mia_engine.present.follow_up import follow_up
    from mia_engine.present.shareable import for_a_summary
    from mia_engine.runs.manager import Runs
    from mia_engine.runs.store import State

    every = Runs()
    state, found = every.get(run), every.review(run).assess()
    if as_json:
        print(json.dumps(to_json(found), indent=2))
    elif state.state == State.QUEUED:
        print_waiting(state, every.ahead_of(state))
    else:
        print_result(
            state, for_a_summary(every.folder(run), found), follow_up(every, found, shared=True)
        )
    Gates(fail_on_leak, fail_on_tolerance).exit([found])


def scores(run: RunId) -> None:
    """Print each record's scores as CSV."""
    from mia_engine.runs.manager import Runs

    Runs().folder(run).score_table().to_csv(sys.stdout, index=False, lineterminator="\n")


def cancel(run: RunId) -> None:
    """Stop a run. `mia resume` carries on from there."""
    from mia_engine.runs.manager import Runs

    every = Runs()
    stopped = every.cancel(run)
    print(f"Cancelled {run}." if stopped else f"Run {run} was not going: {every.get(run).state}.")


def delete(run: RunId) -> None:
    """Delete a run, with its copies of your files and all that was made from them."""
    from mia_engine.runs.manager import Runs

    every = Runs()
    done = every.removal(run).on_deleting()
    every.delete(run)
    print(done)


def forget(run: RunId) -> None:
    """Remove a run's raw data, and keep its findings and review. See also MIA_KEEP_DAYS."""
    from mia_engine.runs.manager import Runs

    print(Runs().forget(run))


def cache(
    clear: Annotated[
        bool, typer.Option("--clear", help="Empty it, except for what a run is using.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show how much room the cached models take. MIA_CACHE_GB sets the limit."""
    from mia_engine.runs.caches import limit
    from mia_engine.runs.manager import Runs

    every, most = Runs(), limit()
    if clear:
        every.clear_cache()
    size, folder = every.cache_size(), every.store.home / "cache"
    if as_json:
        print(json.dumps({"bytes": size, "limit": most, "folder": str(folder)}, indent=2))
    else:
        print(f"{size / 1e6:,.1f} MB of at most {most / 1e9:g} GB, in {folder}")


def list_catalogue(
    kind: Annotated[str, typer.Argument(metavar="datasets|models|attacks")], as_json: AsJson = False
) -> None:
    """List what can be chosen, with its settings."""
    from mia_engine.cli.display import print_catalogue
    from mia_engine.cli.reference import describe

    entries = describe(kind.lower())
    if as_json:
        print(json.dumps(entries, indent=2))
    else:
        print_catalogue(entries)

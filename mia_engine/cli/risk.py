"""The command that says how exposed each record, and each person, is."""

from typing import Annotated

import typer

from mia_engine.cli.options import AsJson, RunId, WorkerCount
from mia_engine.core.errors import InputError


def risk(
    run: RunId,
    wanted: Annotated[
        str | None,
        typer.Option("--id", metavar="ID", help="Look up one ID or person; without IDs, a row."),
    ] = None,
    person: Annotated[
        str | None, typer.Option(metavar="NAME", help="Look up one person, and never an ID.")
    ] = None,
    shadows: Annotated[
        int | None,
        typer.Option(metavar="COUNT", help="First make a new run with this many shadow models."),
    ] = None,
    workers: WorkerCount = None,
    as_json: AsJson = False,
) -> None:
    """Show each record's own risk, the worst first."""
    from mia_engine.cli.risk_display import print_json, print_list, print_some
    from mia_engine.present.own_risk.listing import Listing, refuse_a_table
    from mia_engine.runs.manager import Runs

    if wanted is not None and person is not None:
        raise InputError("Give --id or --person, and not both.")
    refuse_a_table(Runs().folder(run).result())
    if shadows is not None:
        run = _with_shadows(run, shadows, workers)
    review = Runs().review(run)
    assessment = review.assess()
    listing = Listing.of(review.folder, assessment.result)
    places = None if person is None else listing.find(person, "person")
    if wanted is not None:
        places = listing.find(wanted)
        for line in listing.on_clash(wanted, "use --person"):
            typer.echo(f"Warning: {line}", err=True)
    if as_json:
        print_json(listing, assessment, places)
    elif places is None:
        print_list(listing, assessment)
    else:
        print_some(listing, assessment, places)


def _with_shadows(run: str, count: int, workers: int | None) -> str:
    """Make the run with more shadows, wait for it, and return its ID."""
    from mia_engine.cli.display import wait_for
    from mia_engine.cli.waiting import cancelling, tell_unfinished
    from mia_engine.runs.manager import Runs
    from mia_engine.runs.more_shadows import launch_more_shadows

    runs = Runs()
    new = launch_more_shadows(runs, run, count, workers)
    with cancelling(runs, lambda: [new]):
        ended = wait_for(runs, new)
    if tell_unfinished([ended]):
        raise typer.Exit(2 if ended.bad_input else 1)
    return new

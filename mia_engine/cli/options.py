"""Arguments that several commands take."""

import os
from typing import Annotated

import typer

from mia_engine.core.errors import InputError

RunId = Annotated[str, typer.Argument(metavar="RUN", help="A run's ID, as `mia runs` lists it.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
WorkerCount = Annotated[
    int | None, typer.Option(min=1, max=256, help="Processes to work with. Default: one a core.")
]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Work on this Dask cluster. Records travel to it."),
]
Background = Annotated[bool, typer.Option("--background", help="Queue the run, and return.")]
FailOnLeak = Annotated[
    bool,
    typer.Option(
        "--fail-on-leak",
        help="Exit with 3 for a leak, and 4 if inconclusive or a published file is unread.",
    ),
]
FailOnTolerance = Annotated[
    bool,
    typer.Option(
        "--fail-on-tolerance", help="Exit with 3 beyond the tolerance, and 4 if undecided."
    ),
]


def share(flag: str, typed: str) -> float:
    """A flag's value as a share, which may be typed as 0.05 or as 5%."""
    from mia_engine.core.settings import from_percent

    try:
        value = float(from_percent(typed))
    except ValueError:
        value = -1
    if not 0 <= value <= 1:
        raise InputError(f"{flag} is a share from 0 to 1, such as 0.05 or 5%, and not '{typed}'.")
    return value


def check_scheduler_given(given: str | None) -> None:
    if address := given or os.environ.get("MIA_SCHEDULER"):
        from mia_engine.core.cluster import check_scheduler

        check_scheduler(address)

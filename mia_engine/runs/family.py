"""The runs that were made from a run, each with its own copy of the records.

They are the steps of its trail, its trials of defences, its confirmations, its repeats with more
shadows, and theirs in turn.
"""

import re
from collections.abc import Sequence

from mia_engine.runs.line import Run, State

# How the name of a trail's batch starts. The rest is the ID of the run that it set out from.
TRAIL = "trail-"
# In the demo, this folder of a run has a file for each visitor who asked for it.
CLAIMS = "visitors"
# How the name of a batch of defences starts. The run's ID follows, and then the batch's own.
DEFENCES = "defences-"
# How the batch of a run with more shadows starts. The rest is the ID of the run that had fewer.
MORE_SHADOWS = "shadows-"
# How the name of a sweep's batch starts.
SWEEP = "sweep-"
_DEFENDED = re.compile(rf"{DEFENCES}(.+)-\d{{8}}-[0-9a-f]{{8}}")


def is_step(run: Run) -> bool:
    return (run.batch or "").startswith(TRAIL)


def is_swept(run: Run) -> bool:
    return (run.batch or "").startswith(SWEEP)


def origin_of(run: Run) -> str:
    return str(run.batch).removeprefix(TRAIL) if is_step(run) else run.id


def defended_run(batch: str) -> str:
    """The run that a batch of defences was tried from."""
    return "-".join(batch.split("-")[1:3])


def is_waiting_step(run: Run) -> bool:
    """Whether this is a step that has not been begun, and so has shown nothing."""
    return is_step(run) and run.state == State.QUEUED and not run.seconds


def made_from(runs: Sequence[str], every: Sequence[Run]) -> list[Run]:
    """Each comes after the run that it was made from."""
    found: list[Run] = []
    known = set(runs)
    while new := [one for one in every if one.id not in known and parents(one) & known]:
        found += new
        known |= {one.id for one in new}
    return found


def parents(run: Run) -> set[str]:
    defended = _DEFENDED.fullmatch(run.batch or "")
    _, repeats, fewer = (run.batch or "").partition(MORE_SHADOWS)
    named = (origin_of(run), run.confirms, defended[1] if defended else None, repeats and fewer)
    return {one for one in named if one and one != run.id}

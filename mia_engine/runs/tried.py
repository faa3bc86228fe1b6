"""Counting the settings that were tried on a trail, since the best of several looks too good.

Each is noted in the reviews of the trail's runs when it is visited, so the count outlasts a step.
"""

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from mia_engine.core.errors import InputError
from mia_engine.data.settings import SOURCE_KEYS
from mia_engine.runs.control import RunControl
from mia_engine.runs.family import is_step
from mia_engine.runs.line import Run
from mia_engine.runs.reviews import ReviewLog
from mia_engine.runs.trail import choice_in
from mia_engine.spec.spec import Spec


def mark_of(runs: RunControl, run: str) -> str:
    """A short name that is the same for all runs with the same settings."""
    choice = run
    with suppress(InputError):
        choice = choice_in(runs.folder(run).spec())
    return hashlib.sha256(choice.encode()).hexdigest()[:12]


def on_trail(runs: RunControl, trail: Sequence[Run]) -> set[str]:
    """The marks of all that was tried. A run with none noted stands for itself."""
    return {mark for one in trail for mark in runs.glance(one).tried or [mark_of(runs, one.id)]}


def note(runs: RunControl, marks: set[str], holders: Iterable[str]) -> None:
    for run in holders:
        # Neither a damaged review nor a full disk may stop a move or a deletion.
        with suppress(InputError, OSError):
            runs.review(run).add(ReviewLog(tried=sorted(marks)))


def picked_from(runs: RunControl, run: Run, trail: Sequence[Run]) -> int:
    """How many settings this run is one of, or else 1 or 0 if it was not picked among several.

    The settings that a trail set out from were not picked.
    """
    recorded, first = runs.glance(run).chosen_from, trail[0]
    if recorded == 1 or not (recorded or is_step(run)):
        return recorded
    is_the_start = not is_step(first) and mark_of(runs, run.id) == mark_of(runs, first.id)
    if is_the_start and runs.glance(first).chosen_from < 2:
        return 1
    return max(2, len(on_trail(runs, trail)), *(runs.glance(one).chosen_from for one in trail))


def carry_over(runs: RunControl, run: Run, trail: Sequence[Run], new: str) -> None:
    """Have a `new` run that was made from this one go on with its count, if it is a pick too."""
    marks, own, count = on_trail(runs, trail), mark_of(runs, new), picked_from(runs, run, trail)
    first, is_a_step_again = trail[0], own in marks and len(marks) > 1
    is_the_start = own == mark_of(runs, first.id) and picked_from(runs, first, trail) < 2
    if is_the_start or (count < 2 and not is_a_step_again):
        return
    if _source(runs.folder(run.id).spec()) == _source(runs.folder(new).spec()):
        count = max(count, len(marks)) + (own not in marks)
        runs.review(new).add(ReviewLog(tried=sorted({*marks, own}), chosen_from=count))
        note(runs, {*marks, own}, [first.id])


def _source(spec: Spec) -> list[str]:
    """The dataset, or the names of the files. Other records or another model start a new count."""
    given = [*(getattr(spec.data, key) for key in SOURCE_KEYS), spec.target.file]
    return [Path(str(one or "")).name for one in given]

"""Which run goes next. A second worker takes short runs, so that none waits behind a long one."""

from collections.abc import Collection

from mia_engine.runs.family import is_step
from mia_engine.runs.store import Lane, Run, State, Store

# A run is short up to this estimate, and leaves the main lane if it would wait longer there.
SHORT_SECONDS = 120


def ready_for(store: Store, lane: Lane) -> list[Run]:
    """The queued runs that this lane's worker may take, the oldest first."""
    # A step that gave way to a later move ends when nothing else waits.
    queued = sorted(store.in_state(State.QUEUED), key=lambda run: is_step(run) and run.seconds > 0)
    if lane == Lane.MAIN or not queued:
        return queued
    busy = [run for run in store.in_state(State.RUNNING) if run.lane == Lane.MAIN]
    ready, wait = [], sum(map(_seconds_left, busy))
    for run in queued:
        # A batch stays in one lane, so that its runs end in order.
        if wait > SHORT_SECONDS >= _seconds_left(run) and (is_step(run) or not run.batch):
            ready.append(run)
        else:
            wait += _seconds_left(run)
    return ready


def ahead_of(store: Store, run: Run) -> list[Run]:
    """The runs that must end before a queued one starts."""
    short = [one.id for one in ready_for(store, Lane.SHORT)]

    def lane(one: Run) -> Lane:
        return Lane.SHORT if one.id in short else Lane.MAIN

    running = [one for one in store.in_state(State.RUNNING) if one.lane == lane(run)]
    earlier = [one for one in store.in_state(State.QUEUED) if one.queued < run.queued]
    return running + [one for one in earlier if lane(one) == lane(run)]


def move_before(store: Store, run: str, others: Collection[str]) -> None:
    """Put a run that waits just in front of the first of these `others` that it waits behind."""
    queued = store.in_state(State.QUEUED)
    order = [one.id for one in queued]
    earlier = order[: order.index(run)] if run in order else []
    if passed := [at for at, one in enumerate(earlier) if one in others]:
        then = queued[passed[0]].queued
        before = queued[passed[0] - 1].queued if passed[0] else then - 1
        store.update(run, only_if=State.QUEUED, queued=(before + then) / 2)


def _seconds_left(run: Run) -> float:
    """A run that has outlasted its estimate may well take as long again."""
    if run.seconds_left is None:
        return float("inf")
    return max(run.seconds_left, run.seconds if run.state == State.RUNNING else 0)

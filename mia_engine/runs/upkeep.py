"""Looking after the store: leftovers, the list, modes, and raw data that has had its days."""

import os
import time
from contextlib import suppress
from pathlib import Path

from mia_engine.core.errors import InputError
from mia_engine.core.home import make_private
from mia_engine.runs import removal
from mia_engine.runs.ahead import shelf
from mia_engine.runs.family import is_step, made_from, origin_of, parents
from mia_engine.runs.folder import RunFolder
from mia_engine.runs.liveness import noticing_python
from mia_engine.runs.removal import Removal
from mia_engine.runs.store import Store
from mia_engine.runs.uploads import Uploads

_EVERY_SECONDS = 60
_DAY_SECONDS = 24 * 3600
# MIA_HOME itself may be a folder of the user's, with other things in it.
_OURS = ("runs", "runs.sqlite*", "ahead", "cache", "datasets", "*worker.*", "*crash.log")
_LOCKS = ("ahead", "create", "demo", "import", "launch", "review")

_tidied: dict[Path, float] = {}


def tidy_if_due(store: Store) -> None:
    """Tidy when a process first uses the store, and then at most once a minute."""
    days, now = _days_kept(), time.monotonic()
    if store.home not in _tidied or now - _tidied[store.home] > _EVERY_SECONDS:
        _tidied[store.home] = now
        tidy(store, days)


def tidy(store: Store, days: float | None = None) -> None:
    """With `days`, also remove the raw data of runs that are older."""
    # Whatever is wrong with the store, the work that was asked for will say so.
    with suppress(InputError, OSError):
        removal.sweep(store)
        Uploads(store.home).sweep(days)
        for pattern in (*_OURS, *(f"{name}.lock" for name in _LOCKS)):
            make_private(*store.home.glob(pattern))
        store.reconcile(_EVERY_SECONDS)
        _drop_lost_steps(store)
        shelf.clear_if_unwanted(store)
        if days is not None:
            _forget_older_than(store, time.time() - days * _DAY_SECONDS)


def _days_kept() -> float | None:
    if not (given := os.environ.get("MIA_KEEP_DAYS")):
        return None
    with suppress(ValueError):
        if float(given) >= 0:
            return float(given)
    raise InputError(f"MIA_KEEP_DAYS must be a number of days, 0 or more, not '{given}'.")


def _drop_lost_steps(store: Store) -> None:
    """No list leads to a trail that has lost its origin and every step that was kept."""
    every = store.latest()
    listed = {run.id for run in every}
    steps = [run for run in every if is_step(run) and origin_of(run) not in listed]
    wanted = {run.batch for run in steps if run.state.active or removal.is_kept(store, run)}
    for step in (run for run in steps if run.batch not in wanted):
        removal.erase(store, step.id)


def _forget_older_than(store: Store, moment: float) -> None:
    every = [noticing_python(store, run) for run in store.latest()]
    # A run that is going spares those that it was made from, and all that was made from them.
    busy = {run.id for run in every if run.state.active}
    while more := {one for run in every if run.id in busy for one in parents(run)} - busy:
        busy |= more
    busy |= {run.id for run in made_from([*busy], every)}
    for run in reversed(every):
        due = run.queued < moment and run.id not in busy
        folder = RunFolder(store.folder(run.id))
        if due and (folder.has_raw_data or folder.has_old_names):
            # One that fails is tried again next time, and holds up no other.
            with suppress(InputError, OSError):
                Removal.of(store, run.id).forget()

"""What the command line and the dashboard can do with runs."""

import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from typing import Any

from filelock import FileLock

from mia_engine.drafts import from_keys, merged
from mia_engine.errors import InputError, explain
from mia_engine.home import data_folder, home
from mia_engine.review.defences import Trial, defended_specs, next_to_confirm
from mia_engine.review.settings import ToleranceSettings
from mia_engine.runs import caches
from mia_engine.runs.folder import RunFolder
from mia_engine.runs.process import stop_tree, supervise
from mia_engine.runs.store import Run, State, Store, is_id, new_id
from mia_engine.spec import Spec

_POLL_SECONDS = 0.1
MOST_IN_A_SWEEP = 50
# How the name of a batch of defences starts.
DEFENCES = "defences-"


class Runs:
    """The runs in MIA_HOME. Reading them also notices a dead worker."""

    def __init__(self) -> None:
        self.store = Store(home())

    def launch(
        self,
        spec: Spec,
        *,
        run_id: str | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
        **columns: Any,
    ) -> str:
        """Queue a run. `columns` are its `batch`, its `note`, and the run that it `confirms`.

        If a run with the given `run_id` exists already, nothing is done.
        """
        run = run_id or new_id()
        if not is_id(run):
            raise InputError(f"'{run}' cannot be a run's ID.")
        # Two launches of one ID would otherwise write into the same folder.
        with self._launching() if run_id else nullcontext():
            if self.store.has(run):
                return run
            self._add(run, spec, workers, scheduler, **columns)
        supervise(self.store)
        return run

    def sweep(
        self,
        spec: Spec,
        key: str,
        values: Sequence[Any],
        *,
        workers: int | None = None,
        scheduler: str | None = None,
    ) -> str:
        """Queue a run for each value of one setting, and return their batch."""
        batch = f"sweep-{new_id()}"
        for note, one in swept_specs(spec, key, values).items():
            self.launch(one, workers=workers, scheduler=scheduler, batch=batch, note=note)
        return batch

    def try_defences(
        self,
        run: str,
        tolerance: ToleranceSettings,
        *,
        workers: int | None = None,
        scheduler: str | None = None,
    ) -> str:
        """Queue the audit again, plain and with each defence that applies, and return the batch."""
        folder, batch = self.folder(run), f"{DEFENCES}{run}-{new_id()}"
        specs = defended_specs(folder.spec(), folder.result(), tolerance)
        # The worker must see the whole batch before it decides that the last one has ended.
        with self._launching():
            for note, spec in specs.items():
                self._add(new_id(), spec, workers, scheduler, batch=batch, note=note)
        supervise(self.store)
        return batch

    def confirm_next(self, ended: Run) -> None:
        """After the last of a batch of defences, try its best setting on a fresh split."""
        if not (ended.batch or "").startswith(DEFENCES):
            return
        with self._launching():
            trials = self.trials(ended.batch or "")
        others_done = all(one.run.id == ended.id or not one.run.state.active for one in trials)
        if others_done and (best := next_to_confirm(trials)):
            spec = self.folder(best.run.id).spec()
            self.launch(
                replace(spec, seed=(spec.seed + 1) % 2**32),
                workers=ended.workers,
                scheduler=ended.scheduler,
                batch=ended.batch,
                note=best.run.note,
                confirms=best.run.id,
            )

    def defences_of(self, run: str) -> list[Trial]:
        """The newest batch of defences that was tried from this run."""
        batches = (one.batch or "" for one in self.store.latest())
        return self.trials(
            next((one for one in batches if one.startswith(f"{DEFENCES}{run}-")), "")
        )

    def trials(self, batch: str) -> list[Trial]:
        """A run whose files are damaged is left out."""
        trials = []
        for run in self.store.in_batch(batch):
            with suppress(InputError):
                trials.append(Trial(run, self.folder(run.id).result()))
        return trials

    def get(self, run: str) -> Run:
        supervise(self.store)
        return self.store.get(run)

    def latest(self, limit: int = -1) -> list[Run]:
        supervise(self.store)
        return self.store.latest(limit)

    def folder(self, run: str) -> RunFolder:
        # Only an ID that the store knows may become a path.
        return RunFolder(self.store.folder(self.store.get(run).id))

    def follow(self, run: str) -> Iterator[Run]:
        """The run's state, again and again until it stops."""
        while (now := self.get(run)).state.active:
            yield now
            time.sleep(_POLL_SECONDS)
        yield now

    def warm_up(self) -> None:
        supervise(self.store, warm=True)

    def cancel(self, run: str) -> bool:
        """Stop a run, and say whether it was still going."""
        while (now := self.get(run)).state.active:
            # The store stays locked, so the worker cannot move on to another run meanwhile.
            with self.store.ending(run, now.state, State.CANCELLED) as ended:
                if ended and now.state == State.RUNNING and now.pid:
                    stop_tree(now.pid)
            if ended:
                supervise(self.store)
                return True
        return False

    def resume(self, run: str, *, workers: int | None = None, scheduler: str | None = None) -> None:
        """Queue a stopped run again. One that is going, or has finished, is left alone.

        Its earlier scheduler is not assumed: that cluster may be gone, or someone else's by now.
        """
        now = self.get(run)
        if now.state.resumable:
            environment = _environment(workers or now.workers, scheduler)
            environment["data_folder"] = environment["data_folder"] or now.data_folder
            self.store.update(
                run,
                only_if=now.state,
                state=State.QUEUED,
                queued=time.time(),
                error=None,
                bad_input=False,
                **environment,
            )
            supervise(self.store)

    def delete(self, run: str) -> None:
        """Remove a run with its copies of the user's files, and what was cached from those."""
        self.cancel(run)
        # The entry goes last, so that a crash here cannot leave private files that no list shows.
        caches.erase(self.store, self.store.get(run).id)
        self.store.remove(run)

    def cache_size(self) -> int:
        """The bytes that cached models take."""
        return caches.size(self.store)

    def clear_cache(self) -> None:
        """Remove every cached model, except those that a run is using."""
        caches.trim(self.store, -1)

    def _launching(self) -> FileLock:
        return FileLock(self.store.home / "launch.lock")

    def _add(
        self, run: str, spec: Spec, workers: int | None, scheduler: str | None, **columns: Any
    ) -> None:
        folder = RunFolder(self.store.folder(run))
        shutil.rmtree(folder.path, ignore_errors=True)
        try:
            folder.create(spec)
            columns |= _environment(workers, scheduler)
            self.store.add(run, spec.title, State.QUEUED, **columns)
        except (OSError, InputError) as error:
            shutil.rmtree(folder.path, ignore_errors=True)
            raise InputError(explain(error)) from error


def swept_specs(spec: Spec, key: str, values: Sequence[Any]) -> dict[str, Spec]:
    """The spec at each value of one setting, under a note that says which."""
    values = list(dict.fromkeys(values))
    if not 2 <= len(values) <= MOST_IN_A_SWEEP:
        raise InputError(f"A sweep takes from 2 to {MOST_IN_A_SWEEP} different values.")
    draft = spec.to_draft()
    if key.lower() in ("model", "model.name"):
        # One model's settings mean nothing to another.
        draft.pop("model", None)
    specs = {
        f"{key} {value}": Spec.from_draft(merged(draft, from_keys([(key, value)])))
        for value in values
    }
    if len({one.to_toml() for one in specs.values()}) == 1:
        raise InputError(f"These values of {key} change nothing in this audit.")
    return specs


def _environment(workers: int | None, scheduler: str | None) -> dict[str, Any]:
    """The worker may have been started from another shell, so each run carries its own."""
    folder = data_folder()
    # The worker could only log a bad limit.
    caches.limit()
    return {
        "workers": workers,
        "scheduler": scheduler or os.environ.get("MIA_SCHEDULER") or None,
        "data_folder": str(folder) if folder else None,
    }

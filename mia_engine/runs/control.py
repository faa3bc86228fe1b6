"""Starting, following, stopping and removing single runs."""

import os
import time
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from mia_engine.core.errors import InputError, explain
from mia_engine.core.home import data_folder, file_lock, home
from mia_engine.core.scratch import Scratch
from mia_engine.review.result import Result, Standing
from mia_engine.runs import caches, in_place, trail, upkeep
from mia_engine.runs.ahead import shelf
from mia_engine.runs.family import (
    defended_run,
)
from mia_engine.runs.folder import RunFolder, require_raw_data
from mia_engine.runs.line import Run, State, is_id
from mia_engine.runs.liveness import is_in_python, noticing_python
from mia_engine.runs.process import stop_tree, supervise
from mia_engine.runs.queue import ahead_of
from mia_engine.runs.removal import Removal
from mia_engine.runs.reviews import ReviewLog, StoredReview
from mia_engine.runs.store import Store, new_id
from mia_engine.spec.estimate import rough_seconds
from mia_engine.spec.spec import Spec


class RunControl:
    """The runs in MIA_HOME. Reading them also notices a dead worker."""

    def __init__(self, folder: Path | None = None) -> None:
        self.store = Store(folder or home())
        upkeep.tidy_if_due(self.store)

    def launch(
        self,
        spec: Spec,
        *,
        run_id: str | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
        reusing: str | None = None,
        **columns: Any,
    ) -> str:
        """Queue a run. `columns` are its `batch`, its `note`, and the run that it `confirms`.

        If a run with the given `run_id` exists already, nothing is done. Attacks that would only
        repeat those of the run that it is `reusing` are taken from that one. A step that was
        computed ahead is taken over, finished or as far as it has got.
        """
        run = run_id or new_id()
        if not is_id(run):
            raise InputError(f"'{run}' cannot be a run's ID.")
        # Two launches of one ID would otherwise write into the same folder.
        with self._launching() if run_id else nullcontext():
            if self.store.has(run):
                return run
            self._add(run, spec, workers, scheduler, reusing, **columns)
        supervise(self.store)
        return run

    def review(self, run: str) -> StoredReview:
        return StoredReview(self.folder(run))

    def glance(self, run: Run) -> ReviewLog:
        """The review of a run that is known to be there, for a list of many."""
        return StoredReview(RunFolder(self.store.folder(run.id))).glance()

    def standing(self, run: Run) -> Standing | None:
        """A finished run's standing, if its review sets a tolerance and it is not damaged."""
        with suppress(InputError):
            if run.verdict and (review := self.review(run.id)).read().tolerance.is_set:
                return review.assess().standing
        return None

    def get(self, run: str) -> Run:
        supervise(self.store)
        return noticing_python(self.store, self.store.get(run))

    def latest(self) -> list[Run]:
        supervise(self.store)
        return [noticing_python(self.store, run) for run in self.store.latest()]

    def folder(self, run: str) -> RunFolder:
        # Only an ID that the store knows may become a path.
        return RunFolder(self.store.folder(self.store.get(run).id))

    def follow(self, run: str) -> Iterator[Run]:
        """The run's state, again and again until it stops."""
        while True:
            changed = self.store.changed_at()
            yield (now := self.get(run))
            if not now.state.active:
                return
            self.store.pause(unless_changed_since=changed)

    def ahead_of(self, run: Run) -> list[Run]:
        return ahead_of(self.store, run)

    def warm_up(self) -> None:
        supervise(self.store, warm=True)

    def cancel(self, run: str) -> bool:
        """Stop a run, and say whether it was still going."""
        while (now := self.get(run)).state.active:
            if self._stop(now):
                supervise(self.store)
                return True
        return False

    def resume(self, run: str, *, workers: int | None = None, scheduler: str | None = None) -> None:
        """Queue a stopped run again. One that is going, or has finished, is left alone.

        Its earlier scheduler is not assumed: that cluster may be gone, or someone else's by now.
        """
        now = self.get(run)
        if now.state.resumable:
            seconds_left = self._estimate(run)
            environment = _environment(workers or now.workers, scheduler)
            environment["data_folder"] = environment["data_folder"] or now.data_folder
            self.store.update(
                run,
                only_if=now.state,
                state=State.QUEUED,
                queued=time.time(),
                seconds_left=seconds_left,
                error=None,
                bad_input=False,
                **environment,
            )
            supervise(self.store)

    def removal(self, run: str) -> Removal:
        """What deleting this run, or forgetting its raw data, would take with it."""
        return Removal.of(self.store, run)

    def delete(self, run: str) -> None:
        """Remove a run with its copies of the user's files, and what was cached from those.

        What was made from it goes too. Whatever of that was kept loses only its raw data.
        """
        self._stopped(run).delete()
        supervise(self.store)

    def forget(self, run: str) -> str:
        """Remove the raw data of a run and of all that was made from it, and say what was done.

        Findings and reviews stay. Any of these runs that is still going is cancelled.
        """
        removal = self._stopped(run)
        done = removal.on_forgetting()
        removal.forget()
        supervise(self.store)
        return done

    def cache_size(self) -> int:
        """The bytes that cached models take."""
        return caches.size(self.store)

    def clear_cache(self) -> None:
        """Remove every cached model, except those that a run is using."""
        self.latest()  # A run whose process has died uses none.
        shelf.clear(self.store)
        caches.trim(self.store, -1)

    def _stop(self, run: Run) -> bool:
        """Cancel a run, unless its state has just changed."""
        if is_in_python(run):
            raise InputError(
                f"Run {run.id} is going on in a Python process ({run.pid}). Interrupt it there."
            )

        def stop_worker(now: Run) -> None:
            if now.state == State.RUNNING and now.pid:
                stop_tree(now.pid)

        # The store stays locked, so the worker cannot move on to another run meanwhile.
        return self.store.end(run, State.CANCELLED, stop_worker)

    def _stopped(self, run: str) -> Removal:
        """Stop a run and all that was made from it. One that ends meanwhile may launch another."""
        while True:
            removal = self.removal(run)
            each = (noticing_python(self.store, self.store.get(one)) for one in removal.runs)
            if not (active := [one for one in each if one.state.active]):
                return removal
            # Those that wait go first, so that the worker does not take them up.
            for one in sorted(active, key=lambda one: one.state == State.RUNNING):
                self._stop(one)

    def _estimate(self, run: str) -> float | None:
        """Of a run that is to be resumed. One that cannot be is refused."""
        try:
            spec = self.folder(run).spec()
        except InputError:
            return None  # The worker will say what is wrong.
        require_raw_data(spec)
        with suppress(InputError):
            return rough_seconds(spec)
        return None

    def _origins(self, reusing: str | None, columns: dict[str, Any]) -> list[Result]:
        """The results of the runs that a new one is a step, a confirmation or a defence of."""
        named = (reusing, columns.get("confirms"), defended_run(columns.get("batch") or ""))
        return [self.folder(run).result() for run in named if run and self.store.has(run)]

    def _launching(self) -> FileLock:
        return file_lock(self.store.home / "launch.lock")

    def _add(
        self,
        run: str,
        spec: Spec,
        workers: int | None,
        scheduler: str | None,
        reusing: str | None = None,
        **columns: Any,
    ) -> None:
        require_raw_data(spec)
        columns |= _environment(workers, scheduler) | {"seconds_left": rough_seconds(spec)}
        try:
            with Scratch(self.store.runs) as staging:
                folder = RunFolder(staging / run)
                ahead = shelf.take(self.store, run, folder.path)
                if ahead is None:
                    self._create(folder, spec, reusing, columns)
                elif ahead.state == State.FINISHED:
                    columns |= folder.finished() | {"seconds": ahead.seconds, "seconds_left": 0}
                state = columns.pop("state", State.QUEUED)
                self.store.add(run, spec.title, state, staged=folder.path, **columns)
        except OSError as error:
            raise InputError(explain(error)) from error

    def _create(
        self, folder: RunFolder, spec: Spec, reusing: str | None, columns: dict[str, Any]
    ) -> None:
        folder.create(spec)
        for earlier in self._origins(reusing, columns):
            folder.save_result(in_place.held_to(earlier, folder.result()))
        if reusing:
            trail.reuse_attacks(self.folder(reusing), folder)


def _environment(workers: int | None, scheduler: str | None) -> dict[str, Any]:
    """The columns that tell the worker where to work: it may come from another shell."""
    folder = data_folder()
    # The worker could only log a bad limit.
    caches.limit()
    return {
        "workers": workers,
        "scheduler": scheduler or os.environ.get("MIA_SCHEDULER") or None,
        "data_folder": str(folder) if folder else None,
    }

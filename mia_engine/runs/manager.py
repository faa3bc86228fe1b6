"""What the command line and the dashboard can do with runs."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from filelock import FileLock

from mia_engine.core.errors import InputError, explain
from mia_engine.core.home import data_folder, file_lock, home
from mia_engine.core.scratch import Scratch
from mia_engine.pipeline.defences import defended_specs
from mia_engine.pipeline.repair.candidates import confirming_spec, repaired_specs
from mia_engine.review.assessment import assess
from mia_engine.review.result import RULES, Result, Standing
from mia_engine.runs import caches, in_place, trail, upkeep
from mia_engine.runs.family import (
    DEFENCES,
    TRAIL,
    defended_run,
    is_step,
    is_waiting_step,
    origin_of,
)
from mia_engine.runs.folder import RunFolder, require_raw_data
from mia_engine.runs.line import Run, State, is_id
from mia_engine.runs.liveness import is_in_python, noticing_python
from mia_engine.runs.process import stop_tree, supervise
from mia_engine.runs.queue import ahead_of
from mia_engine.runs.removal import Removal, drop_step
from mia_engine.runs.reviews import ReviewLog, StoredReview
from mia_engine.runs.store import Store, new_id
from mia_engine.runs.trials import Trial, are_repairs, confirmed, next_to_confirm
from mia_engine.spec.drafts import from_keys, merged
from mia_engine.spec.estimate import rough_seconds
from mia_engine.spec.keys import knob_for
from mia_engine.spec.sections import ToleranceSettings
from mia_engine.spec.spec import Spec

MOST_IN_A_SWEEP = 50


class Runs:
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
        repeat those of the run that it is `reusing` are taken from that one.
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

    def step(self, run: Run, spec: Spec) -> str:
        """Go from this run to other settings on its trail. A step that still waits is dropped.

        A quick second move may come from a step that the first has dropped already.
        """
        origin, steps = origin_of(run), self.trail(run)
        if not steps:
            raise InputError(f"There is no run '{run.id}' any more.")
        spec = trail.with_files_of(self.folder(steps[0].id).spec(), spec)
        wanted = trail.step_id(origin, spec)
        if self.store.has(origin) and trail.step_id(origin, self.folder(origin).spec()) == wanted:
            wanted = origin
        if wanted != origin:
            reusing = run.id if run.state == State.FINISHED else steps[0].id
            self.launch(spec, run_id=wanted, reusing=reusing, batch=TRAIL + origin)
            self.resume(wanted)
            self.review(wanted).add(self.glance(steps[0]).joined(self.glance(run)).policy)
        for one in steps:
            if is_waiting_step(one) and one.id != wanted:
                drop_step(self.store, one.id, only_if=State.QUEUED)
        return wanted

    def trail(self, run: Run) -> list[Run]:
        """The run that this one set out from, unless that was deleted, and its steps in order."""
        origin = origin_of(run)
        first = [self.store.get(origin)] if self.store.has(origin) else []
        return first + self.store.in_batch(TRAIL + origin)

    def keep(self, step: str) -> None:
        """List a step among the runs, and record how many settings it was chosen from."""
        self.review(step).add(ReviewLog(chosen_from=self.settings_tried(self.get(step))))

    def settings_tried(self, step: Run) -> int:
        """How many settings a step is one of: 1 if it has those that its trail set out from."""
        choices = {}
        for one in self.trail(step):
            choices[one.id] = one.id
            with suppress(InputError):
                choices[one.id] = trail.choice_in(self.folder(one.id).spec())
        if choices.get(step.id) == choices.get(origin_of(step)):
            return 1
        return max(2, len(set(choices.values())))

    def confirm(self, run: str) -> str:
        """Audit the same settings with another seed, since the best of many looks too good."""
        if earlier := self.confirmation_of(run):
            self.resume(earlier.id)
            return earlier.id
        return self._launch_confirmation(run, note="Confirmation")

    def hand_on(self, run: str, *followers: str) -> None:
        """Have the runs that were made from this one judged by the same policy."""
        for one in followers:
            self.review(one).add(self.review(run).log().policy)

    def confirmation_of(self, run: str) -> Run | None:
        return next((one for one in self.store.latest() if one.confirms == run), None)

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

    def listed(self) -> list[Run]:
        """The runs, the newest first, without the steps and trial repairs that nobody kept.

        A search that is going shows its next trial. Each run has the verdict for its release.
        """
        every = self.latest()
        next_of = {one.batch: one.id for one in every if one.state.active}

        def is_listed(run: Run) -> bool:
            if self.is_a_repair(run) and not run.confirms:
                return next_of.get(run.batch) == run.id or self.glance(run).keeps_a_step
            return not is_step(run) or self.glance(run).keeps_a_step

        return [self._as_released(one) for one in every if is_listed(one)]

    def is_a_repair(self, run: Run) -> bool:
        """Whether a run that is known to be there belongs to a search among repairs."""
        if (run.batch or "").startswith(DEFENCES):
            with suppress(InputError):
                return _is_repaired(RunFolder(self.store.folder(run.id)))
        return False

    def try_defences(
        self,
        run: str,
        tolerance: ToleranceSettings,
        *,
        workers: int | None = None,
        scheduler: str | None = None,
    ) -> str:
        """Queue the audit again, plain and with each defence that applies, and return the batch."""
        folder = self.folder(run)
        specs = defended_specs(folder.spec(), folder.result(), tolerance, self.review(run).read())
        return self._queue_trials(run, specs, workers, scheduler)

    def try_repairs(
        self,
        run: str,
        tolerance: ToleranceSettings,
        *,
        workers: int | None = None,
        scheduler: str | None = None,
    ) -> str:
        """Queue an audit of each repair, and return the batch. The same search is carried on."""
        folder = self.folder(run)
        specs = repaired_specs(folder.spec(), folder.result(), tolerance, self.review(run).read())
        if not (batch := self.search_for(run, specs)):
            return self._queue_trials(run, specs, workers, scheduler)
        for one in self.store.in_batch(batch):
            if not one.bad_input:
                self.resume(one.id, workers=workers, scheduler=scheduler)
        if not any(one.state.active for one in self.store.in_batch(batch)):
            self.confirm_next(self.store.in_batch(batch)[-1])
        return batch

    def search_for(self, run: str, specs: Mapping[str, Spec]) -> str | None:
        """The run's newest search, if its trials are among these repairs, under this tolerance."""
        trials = [one for one in self.repairs_of(run) if not one.run.confirms]

        def is_asked(trial: Trial) -> bool:
            asked, own = specs.get(trial.run.note or ""), trial.result.spec
            if asked is None or trial.result.rules != RULES:
                return False
            same = (asked.repair, list(asked.attacks)) == (own.repair, list(own.attacks))
            return same and asked.tolerance == trial.assessment.review.tolerance

        is_whole = len(trials) == len(specs) or not self.folder(run).spec().subject.can_run_again
        # Where every trial was refused, the cause may have been mended since.
        began = any(not one.run.bad_input for one in trials)
        return trials[0].run.batch if began and is_whole and all(map(is_asked, trials)) else None

    def hand_to_trial(self, run: str, trial: str) -> None:
        """A trial's spec has the tolerance, which may be for its batch alone."""
        policy = self.review(run).log().policy
        own = [one for one in policy.changes if not one.key.startswith("tolerance.")]
        self.review(trial).add(ReviewLog(changes=own))

    def confirm_next(self, ended: Run) -> None:
        """After the last of a batch of defences or repairs, audit its best setting afresh."""
        if not (ended.batch or "").startswith(DEFENCES):
            return
        with self._launching():
            trials = self.trials(ended.batch or "")
        others_done = all(one.run.id == ended.id or not one.run.state.active for one in trials)
        if others_done and (best := next_to_confirm(trials)):
            where = {"workers": ended.workers, "scheduler": ended.scheduler}
            self._launch_confirmation(best.run.id, batch=ended.batch, note=best.run.note, **where)

    def confirming(self, run: str) -> Spec:
        """The same settings with another seed. A repair gets all the records, and more attacks."""
        spec, origin = self.folder(run).spec(), defended_run(self.store.get(run).batch or "")
        if spec.repair.records != "choosing":
            return replace(spec, seed=(spec.seed + 1) % 2**32)
        return confirming_spec(
            spec, self.folder(origin).result() if self.store.has(origin) else None
        )

    def defences_of(self, run: str) -> list[Trial]:
        """The newest batch of defences or repairs that was tried from this run."""
        return self.trials(next((str(one.batch) for one in self._tried_from(run)), ""))

    def repairs_of(self, run: str) -> list[Trial]:
        """The newest search among repairs, whatever defences were tried since."""
        repairs = filter(self.is_a_repair, self._tried_from(run))
        return self.trials(next((str(one.batch) for one in repairs), ""))

    def trials_to_report(self, run: str) -> list[Trial]:
        """The newest batch, unless an earlier search has a repaired model to hand over."""
        newest = self.defences_of(run)
        repairs = [] if are_repairs(newest) or not newest else self.repairs_of(run)
        return repairs if confirmed(repairs) else newest

    def trials(self, batch: str) -> list[Trial]:
        """The runs of a batch, less any that are damaged, under the review as it is now."""
        runs, trials = self.store.in_batch(batch), []
        stated = self.followed(batch).values
        for run in runs:
            with suppress(InputError):
                review = self.review(run.id)
                trials.append(Trial(run, assess(_result_in(review.folder), review.read(stated))))
        return trials

    def followed(self, batch: str) -> ReviewLog:
        """What a batch takes from its run's review: a tolerance only if it was set since."""
        origin, runs = defended_run(batch), self.store.in_batch(batch)
        if not (runs and self.store.has(origin)):
            return ReviewLog()
        log = self.glance(self.store.get(origin))
        later = log.since(runs[0].created).only("tolerance.")
        # With its tolerance taken away, a run's trials keep theirs.
        later = ReviewLog() if later.values.get("tolerance.tpr") == 0 else later
        return log.only("release", "measure").joined(later)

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
        caches.trim(self.store, -1)

    def _tried_from(self, run: str) -> list[Run]:
        start = f"{DEFENCES}{run}-"
        return [one for one in self.store.latest() if (one.batch or "").startswith(start)]

    def _queue_trials(
        self, run: str, specs: Mapping[str, Spec], workers: int | None, scheduler: str | None
    ) -> str:
        batch = new_batch(run)
        # The worker must see the whole batch before it decides that the last one has ended.
        with self._launching():
            for note, spec in specs.items():
                self._add(trial := new_id(), spec, workers, scheduler, batch=batch, note=note)
                self.hand_to_trial(run, trial)
        supervise(self.store)
        return batch

    def _as_released(self, run: Run) -> Run:
        with suppress(InputError):
            if run.verdict and "release" in self.glance(run).values:
                return replace(run, verdict=self.review(run.id).assess().level)
        return run

    def _launch_confirmation(self, run: str, **options: Any) -> str:
        check = self.launch(self.confirming(run), confirms=run, **options)
        self.hand_on(run, check)
        return check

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
                folder.create(spec)
                for earlier in self._origins(reusing, columns):
                    folder.save_result(in_place.held_to(earlier, folder.result()))
                if reusing:
                    trail.reuse_attacks(self.folder(reusing), folder)
                self.store.add(run, spec.title, State.QUEUED, staged=folder.path, **columns)
        except OSError as error:
            raise InputError(explain(error)) from error


def new_batch(run: str) -> str:
    """The name of a batch of defences or repairs that are tried from this run."""
    return f"{DEFENCES}{run}-{new_id()}"


def swept_specs(spec: Spec, key: str, values: Sequence[Any]) -> dict[str, Spec]:
    """The spec at each value of one setting, under a note that says which."""
    values = list(dict.fromkeys(values))
    if not 2 <= len(values) <= MOST_IN_A_SWEEP:
        raise InputError(f"A sweep takes from 2 to {MOST_IN_A_SWEEP} different values.")
    draft = spec.to_draft()
    if key.lower() in ("model", "model.name"):
        # One model's settings mean nothing to another.
        draft.pop("model", None)
    if key.lower() == "attacks":
        draft.pop("optional_attacks", None)
    specs = {}
    for value in values:
        changed = Spec.from_draft(merged(draft, from_keys([(key, value)])))
        specs[f"{key} {_worded(changed, key, value)}"] = changed
    if len({one.to_toml() for one in specs.values()}) == 1:
        raise InputError(f"These values of {key} change nothing in this audit.")
    return specs


@lru_cache(maxsize=4096)
def _is_repaired(folder: RunFolder) -> bool:
    return folder.spec().repair.is_set


def _result_in(folder: RunFolder) -> Result:
    """A trial's result. A review reads its whole batch at every change, so these are cached."""
    try:
        files = [(folder.path / name).stat() for name in ("result.json", "spec.toml")]
    except OSError:
        return folder.result()
    return _read_once(folder, tuple((one.st_ino, one.st_mtime_ns, one.st_size) for one in files))


@lru_cache(maxsize=32)
def _read_once(folder: RunFolder, version: object) -> Result:
    return folder.result()


def _worded(spec: Spec, key: str, typed: Any) -> Any:
    """A swept value as it was typed, unless it is a 0 that has a meaning of its own."""
    draft, key = spec.to_draft(), key.lower()
    knob = knob_for(draft, key)
    is_zero = knob and draft.get(key.partition(".")[0], {}).get(knob.name) == 0
    return knob.zero if knob and knob.zero and is_zero else typed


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

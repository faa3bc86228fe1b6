"""What the command line and the dashboard can do with runs."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

from mia_engine.core.errors import InputError
from mia_engine.pipeline.defences import defended_specs
from mia_engine.pipeline.repair.candidates import confirming_spec, repaired_specs
from mia_engine.review.assessment import assess
from mia_engine.review.result import RULES, Result
from mia_engine.runs import trail, tried
from mia_engine.runs.control import RunControl
from mia_engine.runs.family import (
    DEFENCES,
    SWEEP,
    TRAIL,
    defended_run,
    is_step,
    is_waiting_step,
    origin_of,
)
from mia_engine.runs.folder import RunFolder
from mia_engine.runs.line import Run, State
from mia_engine.runs.process import supervise
from mia_engine.runs.removal import drop_step
from mia_engine.runs.reviews import ReviewLog, StoredReview
from mia_engine.runs.store import new_id
from mia_engine.runs.sweeps import swept_specs
from mia_engine.runs.trials import Trial, are_repairs, confirmed, next_to_confirm
from mia_engine.spec.sections import ToleranceSettings
from mia_engine.spec.spec import Spec


class Runs(RunControl):
    """The runs, and those that belong together: sweeps, trails, confirmations and trials."""

    def review(self, run: str) -> StoredReview:
        """A repaired model's takes in what its original's has come to say since."""
        stored, state = super().review(run), self.store.get(run)
        if self.is_a_repair(state):
            stored.add(self.followed(str(state.batch)))
        return stored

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
        batch = SWEEP + new_id()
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
        if steps[0].id == origin and trail.step_id(origin, self.folder(origin).spec()) == wanted:
            wanted = origin
        elif self.store.has(wanted) and not is_step(self.store.get(wanted)):
            # That is an imported copy of this step, which is on no trail and has no sliders.
            wanted = trail.step_id(wanted, spec)
        if wanted != origin:
            reusing = run.id if run.state == State.FINISHED else steps[0].id
            self.launch(spec, run_id=wanted, reusing=reusing, batch=TRAIL + origin)
            self.resume(wanted)
            self.review(wanted).add(self.glance(steps[0]).joined(self.glance(run)).policy)
        marks = tried.on_trail(self, steps) | {tried.mark_of(self, wanted)}
        tried.note(self, marks, (steps[0].id, wanted))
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

    def settings_tried(self, run: Run) -> int:
        """How many settings a run was picked from. It is under 2 for one that was not picked."""
        return tried.picked_from(self, run, self.trail(run) or [run])

    def count_as_tried(self, run: str, new: str) -> None:
        """Have a run that was set up from this one go on with its count of settings tried."""
        source = self.get(run)
        tried.carry_over(self, source, self.trail(source), new)

    def delete(self, run: str) -> None:
        """Delete a run. What stays of its trail still counts its settings as tried."""
        self._hand_count_to_trail(run)
        super().delete(run)

    def confirm(self, run: str) -> str:
        """Audit the same settings with another seed, since the best of many looks too good."""
        if earlier := self.confirmation_of(run):
            self.resume(earlier.id)
            return earlier.id
        return self._launch_confirmation(run, note="Confirmation")

    def hand_on(self, run: str, *followers: str) -> None:
        """Give the runs that were made from this one its policy, and its count of settings."""
        for one in followers:
            self.review(one).add(self.review(run).log().policy)
            self.count_as_tried(run, one)

    def confirmation_of(self, run: str) -> Run | None:
        return next((one for one in self.store.latest() if one.confirms == run), None)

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
            same = (asked.fix, list(asked.attacks)) == (own.fix, list(own.attacks))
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
        if spec.fix.records != "choosing":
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

    def _hand_count_to_trail(self, run: str) -> None:
        steps = self.trail(self.store.get(run))
        tried.note(self, tried.on_trail(self, steps), [one.id for one in steps if one.id != run])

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
        self.review(check).add(self.review(run).log().policy)
        return check


def new_batch(run: str) -> str:
    """The name of a batch of defences or repairs that are tried from this run."""
    return f"{DEFENCES}{run}-{new_id()}"


@lru_cache(maxsize=4096)
def _is_repaired(folder: RunFolder) -> bool:
    return folder.spec().fix.is_set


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

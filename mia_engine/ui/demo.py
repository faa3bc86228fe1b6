"""The public demo: what a visitor may run, and whose runs they may see."""

import hashlib
import time
from collections.abc import Collection
from typing import Any, NoReturn

from filelock import FileLock

from mia_engine.core.errors import InputError
from mia_engine.core.folders import size_on_disk
from mia_engine.core.home import file_lock, make_folder
from mia_engine.core.wording import duration
from mia_engine.runs.family import CLAIMS, TRAIL, is_step
from mia_engine.runs.folder import RunFolder
from mia_engine.runs.manager import Runs
from mia_engine.runs.queue import move_before
from mia_engine.runs.removal import Removal
from mia_engine.runs.reviews import ReviewLog, StoredReview
from mia_engine.runs.store import Run
from mia_engine.spec.estimate import total_seconds
from mia_engine.spec.spec import Spec

MOST_SECONDS = 180
MOST_RECORDS = 6000
MOST_SHADOWS = 64
MOST_WAITING_EACH = 2
MOST_STEPS_EACH = 4
MOST_WAITING = 60
MOST_BYTES = 2_000_000_000
NO_REPAIRS = "The demo does not repair models. Install the dashboard for that."
_KEPT_SECONDS = 600


def request_id(spec: Spec) -> str:
    """Name a run by its spec, so that identical requests share one computation."""
    digest = hashlib.sha256(spec.to_toml().encode()).hexdigest()
    return f"{int(digest[8:], 16) % 10**8:08d}-{digest[:8]}"


def check_allowed(spec: Spec) -> None:
    if spec.dataset is None or not (spec.recipe or spec.generator.is_set) or spec.target.file:
        raise InputError("The demo runs on the catalogue's data only.")
    if spec.repair.is_set:
        raise InputError(NO_REPAIRS)
    listed = spec.recipe.demo_checkpoints if spec.recipe else ()
    if listed and (spec.model.checkpoint not in listed or spec.model.shadow_checkpoint):
        raise InputError(f"The demo offers these checkpoints only: {', '.join(listed)}.")
    if spec.data.records > MOST_RECORDS or spec.shadows.count > MOST_SHADOWS:
        raise InputError(
            f"The demo takes up to {MOST_RECORDS:,} records and {MOST_SHADOWS} shadows."
        )
    if (seconds := total_seconds(spec, workers=2)) > MOST_SECONDS:
        raise InputError(
            f"This would take about {duration(seconds)}, and the demo allows "
            f"{duration(MOST_SECONDS)}. Choose a smaller model, or fewer attacks or shadows."
        )


def is_allowed(spec: Spec) -> bool:
    try:
        check_allowed(spec)
    except InputError:
        return False
    return True


class DemoRuns(Runs):
    """The runs as one visitor has them: those they asked for, and the `examples`.

    Asking for a run leaves a claim in its folder. It is stopped or deleted with its last claim.
    """

    def __init__(self, visitor: str, examples: Collection[str]) -> None:
        super().__init__()
        self._claim = hashlib.sha256(visitor.encode()).hexdigest()
        self._examples = examples
        self._review = f"reviews/{self._claim}.json"
        self._everyone = Runs()

    def launch(self, spec: Spec, *, run_id: str | None = None, **more: Any) -> str:
        check_allowed(spec)
        run = run_id or request_id(spec)
        with self._lock():
            if not self.store.has(run) or self.store.get(run).state.resumable:
                self._check_room(self._everyone.latest())
            self._everyone.launch(spec, run_id=run, **more)
            claims = self.store.folder(run) / CLAIMS
            make_folder(claims)
            (claims / self._claim).touch(0o600)
            self._everyone.resume(run)
            # What a visitor waits for goes before the examples that nobody has asked for yet.
            move_before(self.store, run, [one for one in self._examples if not self._claims(one)])
        return run

    def get(self, run: str) -> Run:
        found = self._everyone.get(run)
        if not self._sees(found.id):
            raise InputError(f"There is no run '{run}'. The Runs page lists yours.")
        return found

    def latest(self) -> list[Run]:
        return [run for run in self._everyone.latest() if self._sees(run.id)]

    def listed(self) -> list[Run]:
        """Those that this visitor has asked for."""
        return [run for run in super().listed() if self._claim in self._claims(run.id)]

    def trail(self, run: Run) -> list[Run]:
        return [one for one in super().trail(run) if self._sees(one.id)]

    def review(self, run: str) -> StoredReview:
        return StoredReview(self.folder(run), self._review)

    def glance(self, run: Run) -> ReviewLog:
        return StoredReview(RunFolder(self.store.folder(run.id)), self._review).glance()

    def folder(self, run: str) -> RunFolder:
        return self._everyone.folder(self.get(run).id)

    def cancel(self, run: str) -> bool:
        with self._lock():
            claims = self._claims(self.get(run).id)
            if claims == {self._claim} and run not in self._examples:
                return self._everyone.cancel(run)
        raise InputError("Other visitors are waiting for this run too, so it goes on.")

    def resume(self, run: str, **_: Any) -> None:
        self.launch(self.folder(run).spec(), run_id=run)

    def removal(self, run: str) -> Removal:
        """What leaves this visitor's list with a run: those of its steps that they did not name."""
        steps = [one for one in self.trail(self.get(run)) if one.batch == TRAIL + run]
        unnamed = tuple(one.id for one in steps if not self.glance(one).keeps_a_step)
        return Removal(self.store, run, unnamed, frozenset())

    def delete(self, run: str) -> None:
        """Give up this visitor's claim and review. A run that nobody else has is removed."""
        going = self.removal(run).runs
        self._hand_count_to_trail(run)
        with self._lock():
            for one in going:
                for own in (f"{CLAIMS}/{self._claim}", self._review):
                    (self.store.folder(one) / own).unlink(missing_ok=True)
                if not self._claims(one) and one not in self._examples:
                    self._everyone.delete(one)

    def sweep(self, *_: Any, **__: Any) -> NoReturn:
        raise InputError("The demo runs one audit at a time. Install the dashboard for batches.")

    try_defences = sweep

    def try_repairs(self, *_: Any, **__: Any) -> NoReturn:
        raise InputError(NO_REPAIRS)

    def forget(self, run: str) -> NoReturn:
        raise InputError("The demo's runs hold only public data.")

    def _lock(self) -> FileLock:
        return file_lock(self.store.home / "demo.lock")

    def _claims(self, run: str) -> set[str]:
        return {path.name for path in (self.store.folder(run) / CLAIMS).glob("*")}

    def _sees(self, run: str) -> bool:
        return run in self._examples or (self.store.folder(run) / CLAIMS / self._claim).exists()

    def _check_room(self, every: list[Run]) -> None:
        waiting = [run for run in every if run.state.active]
        own = [run for run in waiting if self._claim in self._claims(run.id)]
        steps = sum(map(is_step, own))
        if steps >= MOST_STEPS_EACH:
            raise InputError("Your last steps are still being measured. Wait for one to end.")
        if sum(run.id not in self._examples for run in own) - steps >= MOST_WAITING_EACH:
            raise InputError(
                f"You have {MOST_WAITING_EACH} runs going. Wait for one, or cancel it."
            )
        if len(waiting) >= MOST_WAITING:
            raise InputError("The demo is busy. Try again in a few minutes.")
        sizes = {run.id: size_on_disk(self.store.folder(run.id)) for run in every}
        for run in reversed(every):
            # Only visitors' runs make way, the oldest first, once they have had time to be read.
            spent = not run.state.active and time.time() - run.queued > _KEPT_SECONDS
            if sum(sizes.values()) > MOST_BYTES and spent and self._is_visitors(run.id):
                self._everyone.delete(run.id)
                del sizes[run.id]
        if sum(sizes.values()) > MOST_BYTES:
            raise InputError("The demo's disk is full. Try again in a few minutes.")

    def _is_visitors(self, run: str) -> bool:
        return run not in self._examples and bool(self._claims(run))

"""The public demo: what a visitor may run, and whose runs they may see."""

import hashlib
import time
from collections.abc import Collection
from contextlib import suppress
from typing import Any, NoReturn

from filelock import FileLock

from mia_engine.errors import InputError
from mia_engine.estimate import total_seconds
from mia_engine.review.wording import duration
from mia_engine.runs.folder import RunFolder
from mia_engine.runs.manager import Runs
from mia_engine.runs.store import Run
from mia_engine.spec import Spec

CHECKPOINTS = {
    "transformer": ("sentence-transformers/all-MiniLM-L6-v2", "google/bert_uncased_L-2_H-128_A-2"),
    "prompted-lm": ("google/flan-t5-small", "distilbert/distilgpt2"),
}
MOST_SECONDS = 180
MOST_RECORDS = 6000
MOST_SHADOWS = 64
MOST_WAITING_EACH = 2
MOST_WAITING = 60
MOST_BYTES = 2_000_000_000
_KEPT_SECONDS = 600


def request_id(spec: Spec) -> str:
    """Identical requests get one ID, and so share one computation."""
    digest = hashlib.sha256(spec.to_toml().encode()).hexdigest()
    return f"{int(digest[8:], 16) % 10**8:08d}-{digest[:8]}"


def check_allowed(spec: Spec) -> None:
    if spec.dataset is None or spec.recipe is None or spec.target.file:
        raise InputError("The demo runs on the catalogue's data only.")
    listed = CHECKPOINTS.get(spec.recipe.name, ())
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


class DemoRuns(Runs):
    """The runs as one visitor has them: those they asked for, and the `examples`.

    Asking for a run leaves a claim in its folder. It is stopped or deleted with its last claim.
    """

    def __init__(self, visitor: str, examples: Collection[str]) -> None:
        super().__init__()
        self._claim = hashlib.sha256(visitor.encode()).hexdigest()
        self._examples = examples
        self._everyone = Runs()

    def launch(self, spec: Spec, **_: Any) -> str:
        check_allowed(spec)
        run = request_id(spec)
        with self._lock():
            every = self._everyone.latest()
            known = next((one for one in every if one.id == run), None)
            if known is None or known.state.resumable:
                self._check_room(every)
            self._everyone.launch(spec, run_id=run)
            claims = self.store.folder(run) / "visitors"
            claims.mkdir(exist_ok=True)
            (claims / self._claim).touch()
            self._everyone.resume(run)
        return run

    def get(self, run: str) -> Run:
        found = self._everyone.get(run)
        if not self._sees(found.id):
            raise InputError(f"There is no run '{run}'. The Runs page lists yours.")
        return found

    def latest(self, limit: int = -1) -> list[Run]:
        return [run for run in self._everyone.latest() if self._sees(run.id)][
            : limit if limit > 0 else None
        ]

    def folder(self, run: str) -> RunFolder:
        return self._everyone.folder(self.get(run).id)

    def cancel(self, run: str) -> bool:
        with self._lock():
            claims = self._claims(self.get(run).id)
            if claims == {self._claim}:
                return self._everyone.cancel(run)
        raise InputError("Other visitors are waiting for this run too, so it goes on.")

    def resume(self, run: str, **_: Any) -> None:
        self.launch(self.folder(run).spec())

    def delete(self, run: str) -> None:
        with self._lock():
            (self.folder(run).path / "visitors" / self._claim).unlink(missing_ok=True)
            if not self._claims(run) and run not in self._examples:
                self._everyone.delete(run)

    def sweep(self, *_: Any, **__: Any) -> NoReturn:
        raise InputError("The demo runs one audit at a time. Install the dashboard for batches.")

    try_defences = sweep

    def _lock(self) -> FileLock:
        return FileLock(self.store.home / "demo.lock")

    def _claims(self, run: str) -> set[str]:
        return {path.name for path in (self.store.folder(run) / "visitors").glob("*")}

    def _sees(self, run: str) -> bool:
        return run in self._examples or (self.store.folder(run) / "visitors" / self._claim).exists()

    def _check_room(self, every: list[Run]) -> None:
        waiting = [run for run in every if run.state.active]
        if sum(self._claim in self._claims(run.id) for run in waiting) >= MOST_WAITING_EACH:
            raise InputError(
                f"You have {MOST_WAITING_EACH} runs going. Wait for one, or cancel it."
            )
        if len(waiting) >= MOST_WAITING:
            raise InputError("The demo is busy. Try again in a few minutes.")
        sizes = {run.id: self._bytes(run.id) for run in every}
        for run in reversed(every):
            # Only visitors' runs make way, the oldest first, once they have had time to be read.
            spent = not run.state.active and time.time() - run.queued > _KEPT_SECONDS
            if sum(sizes.values()) > MOST_BYTES and spent and self._claims(run.id):
                self._everyone.delete(run.id)
                del sizes[run.id]
        if sum(sizes.values()) > MOST_BYTES:
            raise InputError("The demo's disk is full. Try again in a few minutes.")

    def _bytes(self, run: str) -> int:
        total = 0
        for path in self.store.folder(run).rglob("*"):
            # The worker replaces files as they are counted.
            with suppress(OSError):
                total += path.stat().st_size
        return total

"""Deleting a run, or only its raw data, so that no copy of its records is left."""

import os
import secrets
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from mia_engine.core import scratch
from mia_engine.core.errors import InputError
from mia_engine.core.home import patiently
from mia_engine.runs import caches
from mia_engine.runs.ahead import shelf
from mia_engine.runs.family import CLAIMS, DEFENCES, TRAIL, is_step, made_from
from mia_engine.runs.folder import RunFolder
from mia_engine.runs.line import Run, State
from mia_engine.runs.liveness import worker_log
from mia_engine.runs.reviews import StoredReview
from mia_engine.runs.store import Store
from mia_engine.runs.uploads import Uploads

# A folder takes such a name before it is emptied, so that a kill cannot leave half of it in use.
_DISCARDED = ".discarded-"
_REASON_REMOVED = "Why it failed was removed with its raw data, since that can quote a record."
_MOST_NAMED = 5


@dataclass(frozen=True)
class Removal:
    """Deleting a `run`, or forgetting its raw data, with the runs that were `made` from it.

    If it is deleted, those of them that somebody `kept` or reviewed lose only their raw data.
    A run of the catalogue's data takes along only the steps that nobody kept.
    """

    store: Store
    run: str
    made: tuple[str, ...]
    kept: frozenset[str]

    @classmethod
    def of(cls, store: Store, run: str) -> Self:
        made = made_from([store.get(run).id], store.latest())
        if RunFolder(store.folder(run)).has_nothing_private():
            made = [one for one in made if one.batch == TRAIL + run and not is_kept(store, one)]
        kept = [one.id for one in made if is_kept(store, one)]
        kept += [one.id for one in made_from(kept, made) if not is_step(one)]
        return cls(store, run, tuple(one.id for one in made), frozenset(kept))

    @property
    def runs(self) -> tuple[str, ...]:
        """The run itself is last, so that after a kill it is there to be removed again."""
        return (*reversed(self.made), self.run)

    def delete(self) -> None:
        shelf.clear(self.store)
        for run in self.runs:
            (_forget if run in self.kept else erase)(self.store, run)
        _remove_traces(self.store)

    def forget(self) -> None:
        shelf.clear(self.store)
        for run in self.runs:
            _forget(self.store, run)
        _remove_traces(self.store)

    def on_deleting(self) -> str:
        """What `delete` does, in the past tense. Ask before it is done."""
        gone = [one for one in self.made if one not in self.kept]
        lines = [f"Deleted {self.run}."]
        if gone:
            lines.append(f"Deleted what was made from it: {_named(gone)}.")
        if self.kept:
            kept = _named(sorted(self.kept))
            lines.append(f"Removed only the raw data of what was kept or reviewed: {kept}.")
        return " ".join(lines + self._on_others())

    def on_forgetting(self) -> str:
        """What `forget` does, in the past tense. Ask before it is done."""
        made = [one for one in self.made if self._folder(one).has_raw_data]
        lines = [f"Removed the raw data of {self.run}. Its findings and its review stay."]
        if not self._folder(self.run).has_raw_data:
            lines = [f"Run {self.run} holds no raw data."]
        if self._folder(self.run).has_old_names:
            lines.append("Removed any rare values that an earlier release left in its findings.")
        if made:
            lines.append(f"Removed the raw data of what was made from it: {_named(made)}.")
        return " ".join(lines + self._on_others())

    def _on_others(self) -> list[str]:
        own = self._checksums(self.run)
        others = [
            one.id
            for one in (self.store.latest() if own else ())
            if one.id not in self.runs
            and (not is_step(one) or is_kept(self.store, one))
            and self._folder(one.id).has_raw_data
            and own & self._checksums(one.id)
        ]
        return [f"The same records are still held by {_named(others)}."] if others else []

    def _checksums(self, run: str) -> set[str]:
        """Of the user's own files and records. Many audits share one base model."""
        with suppress(InputError):
            if not (result := self._folder(run).result()).spec.dataset:
                return {
                    one for key, one in result.checksums.items() if not key.startswith("model.")
                }
        return set()

    def _folder(self, run: str) -> RunFolder:
        return RunFolder(self.store.folder(run))


def is_kept(store: Store, run: Run) -> bool:
    """Whether somebody has kept or reviewed it, or a visitor of the demo still has it."""
    if any((store.folder(run.id) / CLAIMS).glob("*")):
        return True
    log = StoredReview(RunFolder(store.folder(run.id))).glance()
    is_handed_a_policy = is_step(run) or (run.batch or "").startswith(DEFENCES)
    return log.keeps_a_step if is_handed_a_policy else bool(log.changes or log.chosen_from)


def erase(store: Store, run: str) -> None:
    """Remove one run. Its files go before its line, since changing the list can take room."""
    caches.release(store, store.folder(run))
    Uploads(store.home).release(run)
    _discard(store, store.folder(run))
    store.remove(run)


def drop_step(store: Store, step: str, *, only_if: State) -> None:
    """Remove a step that a later move has made needless, unless its state has just changed."""
    if store.update(step, only_if=only_if, state=State.CANCELLED):
        erase(store, step)


def sweep(store: Store) -> None:
    """Remove what killed processes left, among the runs and in the temporary folder."""
    scratch.sweep()
    scratch.sweep(store.runs)
    for discarded in store.runs.glob(f"{_DISCARDED}*"):
        shutil.rmtree(discarded, ignore_errors=True)


def _forget(store: Store, run: str) -> None:
    folder, now = RunFolder(store.folder(run)), store.get(run)
    caches.release(store, store.folder(run))
    Uploads(store.home).release(run)
    if now.state == State.FAILED and folder.has_raw_data:
        store.update(run, only_if=now.state, error=_REASON_REMOVED)
    folder.remove_raw_data(lambda inputs: _discard(store, inputs))


def _discard(store: Store, folder: Path) -> None:
    # On a full disk there may be no room even for a new name.
    with suppress(OSError):
        folder = patiently(folder.rename, store.runs / f"{_DISCARDED}{secrets.token_hex(4)}")
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        raise InputError(f"Some files in {folder} could not be removed. Remove it by hand.")


def _remove_traces(store: Store) -> None:
    # An open page may have set the work ahead going again meanwhile.
    shelf.clear(store)
    # A library's warning, or a user's own model, may have printed a record.
    with suppress(FileNotFoundError):
        os.truncate(worker_log(store), 0)
    sweep(store)
    store.scrub()


def _named(runs: list[str]) -> str:
    more = f" and {len(runs) - _MOST_NAMED} more" if len(runs) > _MOST_NAMED else ""
    return ", ".join(runs[:_MOST_NAMED]) + more

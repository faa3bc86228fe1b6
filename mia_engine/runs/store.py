"""The queue and each run's state. SQLite has the list, and each run's folder has its own line."""

import secrets
import shutil
import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Any

from mia_engine.core.errors import InputError
from mia_engine.core.folders import changed_at
from mia_engine.core.home import make_folder, make_private, patiently
from mia_engine.runs.database import Database, insert, select, transaction
from mia_engine.runs.line import LINE, Run, State, is_id, save_line

# These change all the time while a run works, and a rebuilt list can do without them.
_PROGRESS = {"seconds", "step", "progress", "seconds_left"}
# Reading the list costs far more than a glance at when its file was changed.
_GLANCE_SECONDS, _GLANCES_IN_A_PAUSE = 0.01, 10


class Lane(StrEnum):
    """Each has a worker of its own."""

    MAIN = "main"
    SHORT = "short"


def new_id() -> str:
    return f"{time.strftime('%Y%m%d')}-{secrets.token_hex(4)}"


class Store:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.path = home / "runs.sqlite"
        self.runs = runs = home / "runs"
        # The steps that were computed ahead of a slider, which are in no list.
        self.ahead = home / "ahead"
        # With no reference back to the store, it lets go of the home as soon as the store is gone.
        self._database = Database(self.path, lambda: map(_recovered, _folders(runs)))

    def folder(self, run: str) -> Path:
        return self.runs / run

    def folders(self) -> list[Path]:
        """Every run's folder, whether or not the list has it."""
        return _folders(self.runs)

    def add(
        self, run: str, title: str, state: State, *, staged: Path | None = None, **columns: Any
    ) -> None:
        """List a run. A folder that was `staged` takes its place with its line already in it."""
        now, folder = time.time(), self.folder(run)
        line = Run(run, title, state, **{"created": now, "queued": now, **columns})
        make_folder(files := staged or folder)
        make_private(files, *files.rglob("*"))
        with self._database.lock:
            save_line(files, line)
            if staged:
                shutil.rmtree(folder, ignore_errors=True)
                patiently(staged.rename, folder)
            try:
                self._database.do(partial(insert, run=line))
            except InputError:
                # Or else a run that was refused would be found in its folder, and go ahead.
                if staged:
                    shutil.rmtree(folder, ignore_errors=True)
                raise

    def has(self, run: str) -> bool:
        return bool(self._select("WHERE id = ?", run))

    def get(self, run: str) -> Run:
        if found := self._select("WHERE id = ?", run):
            return found[0]
        raise InputError(f"There is no run '{run}'. `mia runs` and the Runs page list them.")

    def latest(self) -> list[Run]:
        return self._select("ORDER BY created DESC")

    def in_state(self, state: State) -> list[Run]:
        return self._select("WHERE state = ? ORDER BY queued", state)

    def in_batch(self, batch: str) -> list[Run]:
        return self._select("WHERE batch = ? ORDER BY created", batch)

    def changed_at(self) -> float:
        return changed_at(self.path)

    def pause(self, *, unless_changed_since: float) -> None:
        """Wait a tenth of a second, and less if the list changes."""
        for _ in range(_GLANCES_IN_A_PAUSE):
            time.sleep(_GLANCE_SECONDS)
            if self.changed_at() != unless_changed_since:
                return

    def update(self, run: str, *, only_if: State, **columns: Any) -> bool:
        """Change a run if it is still in that state, and say whether it was."""

        def change(database: sqlite3.Connection) -> bool:
            changes = ", ".join(f"{name} = ?" for name in columns)
            sql = f"UPDATE runs SET {changes} WHERE id = ? AND state = ?"
            with transaction(database):
                changed = database.execute(sql, [*columns.values(), run, only_if]).rowcount == 1
                if changed and set(columns) - _PROGRESS:
                    self._copy_line(*select(database, "WHERE id = ?", run))
            return changed

        with self._database.lock:
            return self._database.do(change)

    def end(self, run: Run, state: State, stop: Callable[[Run], None]) -> bool:
        """Change a run that is still as it was, and `stop` it while all other writers wait."""
        with self._database.lock:
            now = self.get(run.id)
            if ended := self.update(run.id, only_if=run.state, state=state):
                stop(now)
            return ended

    def remove(self, run: str) -> None:
        def delete(database: sqlite3.Connection) -> None:
            with transaction(database):
                database.execute("DELETE FROM runs WHERE id = ?", [run])

        with self._database.lock:
            self._database.do(delete)

    def scrub(self) -> None:
        """A message about bad input can quote a cell, so what was removed must leave no trace."""
        self._database.scrub()

    def reconcile(self, settled_seconds: float) -> None:
        """Make the list agree with the folders, which are the truth.

        A folder with no line may be an import under way, so it must have been still for a while.
        """
        self._database.check()
        with self._database.lock:
            unlisted = {path.name: path for path in self.folders()}
            for run in self.latest():
                if (folder := unlisted.pop(run.id, None)) is None:
                    self.remove(run.id)
                elif not (folder / LINE).exists():
                    make_private(folder, *folder.rglob("*"))
                    self._copy_line(run)
            for folder in unlisted.values():
                still = time.time() - folder.stat().st_mtime > settled_seconds
                if still or (folder / LINE).exists():
                    self._database.do(partial(insert, run=_recovered(folder)))

    def _copy_line(self, run: Run) -> None:
        folder = self.folder(run.id)
        try:
            if folder.is_dir():
                save_line(folder, run)
        except OSError:
            # On a full disk the old line makes room. If that fails too, `reconcile` writes it.
            with suppress(OSError):
                (folder / LINE).unlink()
                save_line(folder, run)

    def _select(self, clause: str, *values: Any) -> list[Run]:
        return self._database.do(lambda database: select(database, clause, *values))


def _folders(runs: Path) -> list[Path]:
    return [path for path in runs.glob("*/") if is_id(path.name)]


def _recovered(folder: Path) -> Run:
    # Reading a run's files takes libraries that most users of the store never load.
    from mia_engine.runs.recovery import recovered

    return recovered(folder)

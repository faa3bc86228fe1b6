"""The queue and each run's state, in SQLite."""

import re
import secrets
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

from mia_engine.errors import DISK_FULL, InputError

FORMAT = 1

_SCHEMA = """
CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    title TEXT NOT NULL,
    state TEXT NOT NULL,
    created REAL NOT NULL,
    queued REAL NOT NULL,
    seconds REAL NOT NULL DEFAULT 0,
    step TEXT NOT NULL DEFAULT '',
    progress REAL NOT NULL DEFAULT 0,
    seconds_left REAL,
    verdict TEXT,
    error TEXT,
    bad_input INTEGER NOT NULL DEFAULT 0,
    workers INTEGER,
    data_folder TEXT,
    batch TEXT,
    note TEXT,
    confirms TEXT,
    scheduler TEXT,
    pid INTEGER
)
"""


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    FINISHED = "finished"
    FAILED = "failed"
    CANCELLED = "cancelled"
    INTERRUPTED = "interrupted"

    @property
    def active(self) -> bool:
        return self in (State.QUEUED, State.RUNNING)

    @property
    def resumable(self) -> bool:
        return not self.active and self != State.FINISHED


@dataclass(frozen=True)
class Run:
    """`seconds` is the time worked so far.

    Runs launched together share a `batch`, in which a `note` says what is special about each, and
    one may be a fresh split that `confirms` another.
    """

    id: str
    title: str
    state: State
    created: float
    queued: float
    seconds: float
    step: str
    progress: float
    seconds_left: float | None
    verdict: str | None
    error: str | None
    bad_input: bool
    workers: int | None
    data_folder: str | None
    batch: str | None
    note: str | None
    confirms: str | None
    scheduler: str | None
    pid: int | None


def new_id() -> str:
    return f"{time.strftime('%Y%m%d')}-{secrets.token_hex(4)}"


def is_id(text: str) -> bool:
    """Whether this is safe as the name of a run's folder."""
    return bool(re.fullmatch(r"[0-9a-z][0-9a-z-]{0,63}", text))


class Store:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.path = home / "runs.sqlite"
        if not self.path.exists():
            self._create()

    def folder(self, run: str) -> Path:
        return self.home / "runs" / run

    def add(self, run: str, title: str, state: State, **columns: Any) -> None:
        now = time.time()
        row = {"id": run, "title": title, "state": state, "created": now, "queued": now, **columns}
        with self._connect() as database:
            names, marks = ", ".join(row), ", ".join("?" * len(row))
            database.execute(f"INSERT INTO runs ({names}) VALUES ({marks})", [*row.values()])

    def has(self, run: str) -> bool:
        return bool(self._select("WHERE id = ?", run))

    def get(self, run: str) -> Run:
        if found := self._select("WHERE id = ?", run):
            return found[0]
        raise InputError(f"There is no run '{run}'. `mia runs` and the Runs page list them.")

    def latest(self, limit: int = -1) -> list[Run]:
        return self._select("ORDER BY created DESC LIMIT ?", limit)

    def in_state(self, state: State) -> list[Run]:
        return self._select("WHERE state = ? ORDER BY queued", state)

    def in_batch(self, batch: str) -> list[Run]:
        return self._select("WHERE batch = ? ORDER BY created", batch)

    def update(self, run: str, *, only_if: State, **columns: Any) -> bool:
        """Change a run if it is still in that state, and say whether it was."""
        with self._connect() as database:
            return _update(database, run, only_if, columns)

    @contextmanager
    def ending(self, run: str, was: State, becomes: State) -> Iterator[bool]:
        """Change a run's state, and hold every other writer off until the block ends."""
        with self._connect() as database:
            database.execute("BEGIN IMMEDIATE")
            yield _update(database, run, was, {"state": becomes})
            database.execute("COMMIT")

    def remove(self, run: str) -> None:
        with self._connect() as database:
            # A message about bad input can quote a cell.
            database.execute("PRAGMA secure_delete = ON")
            database.execute("DELETE FROM runs WHERE id = ?", [run])

    def _select(self, clause: str, *values: Any) -> list[Run]:
        with self._connect() as database:
            rows = database.execute(f"SELECT * FROM runs {clause}", values).fetchall()
        return [Run(**{**row, "state": State(row["state"])}) for row in rows]

    def _create(self) -> None:
        from filelock import FileLock

        draft = self.path.with_suffix(".new")
        try:
            # Runs hold copies of private records.
            self.home.mkdir(0o700, parents=True, exist_ok=True)
            with FileLock(self.home / "create.lock"):
                if self.path.exists():
                    return
                draft.unlink(missing_ok=True)
                with closing(sqlite3.connect(draft, isolation_level=None)) as database:
                    database.execute(_SCHEMA)
                    database.execute(f"PRAGMA user_version = {FORMAT}")
                    database.execute("PRAGMA journal_mode = WAL")
                draft.replace(self.path)
        except (OSError, sqlite3.Error) as error:
            raise InputError(f"Cannot keep runs in {self.home} ({error}). Set MIA_HOME.") from error

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        try:
            uri = f"{self.path.as_uri()}?mode=rw"
            with closing(
                sqlite3.connect(uri, timeout=30, isolation_level=None, uri=True)
            ) as database:
                database.row_factory = sqlite3.Row
                database.execute("PRAGMA synchronous = NORMAL")
                if database.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
                    raise InputError(
                        f"The runs in {self.home} were stored by a newer version. "
                        "Upgrade, or point MIA_HOME at another folder."
                    )
                yield database
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
                raise InputError(DISK_FULL) from error
            raise InputError(f"The list of runs, {self.path}, cannot be used: {error}.") from error


def _update(database: sqlite3.Connection, run: str, state: State, columns: dict[str, Any]) -> bool:
    changes = ", ".join(f"{name} = ?" for name in columns)
    sql = f"UPDATE runs SET {changes} WHERE id = ? AND state = ?"
    return database.execute(sql, [*columns.values(), run, state]).rowcount == 1

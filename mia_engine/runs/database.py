"""The SQLite file that lists the runs. It is rebuilt when damaged, and works on a full disk."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import TypeVar

from mia_engine.core.errors import InputError, disk_full, explain, is_full
from mia_engine.core.home import file_lock, make_folder, patiently
from mia_engine.runs.line import Run, State
from mia_engine.runs.migrations import DamagedStoreError, NewerFormatError, migrate_store
from mia_engine.runs.network import is_on_network, presence_in

T = TypeVar("T")
Work = Callable[[sqlite3.Connection], T]

# Version 1. Later changes are steps in migrations.py, which a new store takes too.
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
_PAGE_BYTES = 4096
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
# With no room for the index of its log, SQLite reports an I/O error.
_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)


class Database:
    """`recover` gives the lines that a new file starts with. Changes are made under `lock`."""

    def __init__(self, path: Path, recover: Callable[[], Iterable[Run]]) -> None:
        self.path = path
        self.lock = file_lock(path.with_name("store.lock"))
        self._recover = recover
        self._presence = presence_in(path.parent) if is_on_network(path.parent) else None
        # The write-ahead log needs shared memory, which a network filesystem cannot give.
        self._journal = f"PRAGMA journal_mode = {'DELETE' if self._presence else 'WAL'}"
        if not path.exists():
            try:
                make_folder(path.parent)
                self._rebuild()
            except (OSError, sqlite3.Error) as error:
                message = f"Cannot keep runs in {path.parent} ({error}). Set MIA_HOME."
                raise InputError(disk_full(path) if is_full(path) else message) from error

    def do(self, work: Work[T]) -> T:
        """Call `work` with a connection. If that fails for a mendable reason, call it again."""
        try:
            try:
                return self._attempt(work)
            except (sqlite3.DatabaseError, DamagedStoreError, FileNotFoundError) as error:
                if not self._is_damage(error):
                    raise
            self._rebuild()
            return self._attempt(work)
        except NewerFormatError:
            raise InputError(
                f"The runs in {self.path.parent} were stored by a newer version. "
                "Upgrade, or point MIA_HOME at another folder."
            ) from None
        except OSError as error:
            raise InputError(explain(error)) from error
        except (sqlite3.DatabaseError, DamagedStoreError) as error:
            if _code(error) == sqlite3.SQLITE_FULL or is_full(self.path):
                raise InputError(disk_full(self.path)) from error
            raise InputError(f"The list of runs, {self.path}, cannot be used: {error}.") from error

    def check(self) -> None:
        """Mend damage that no query has met yet."""
        self.do(_check)

    def scrub(self) -> None:
        """Leave no trace of what was removed, in a free page or in the log."""

        def compact(database: sqlite3.Connection) -> None:
            database.execute("VACUUM")
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")

        with self.lock:
            self.do(compact)

    def _attempt(self, work: Work[T]) -> T:
        try:
            with self._connect() as database:
                return work(database)
        except sqlite3.OperationalError as error:
            if _code(error) not in _NO_ROOM:
                raise
        with self.lock, self._connect(in_place=True) as database:
            return work(database)

    @contextmanager
    def _connect(self, *, in_place: bool = False) -> Iterator[sqlite3.Connection]:
        """Working `in_place` takes no room. A crash may then damage the file, which is rebuilt."""
        uri = f"{self.path.as_uri()}?mode=rw"
        with closing(sqlite3.connect(uri, timeout=30, isolation_level=None, uri=True)) as database:
            database.row_factory = sqlite3.Row
            try:
                if in_place:
                    database.execute("PRAGMA locking_mode = EXCLUSIVE")
                    database.execute("PRAGMA journal_mode = MEMORY")
                    database.execute("PRAGMA temp_store = MEMORY")
                elif self._presence:
                    database.execute(self._journal)  # It may have been made on another disk.
                database.execute("PRAGMA synchronous = NORMAL")
                migrate_store(database)
                # SQLite would fill the rest of a last page with zeros, and say nothing.
                if self.path.stat().st_size % _PAGE_BYTES:
                    raise DamagedStoreError("it is cut short")
                yield database
            finally:
                if in_place:
                    with suppress(sqlite3.Error):
                        database.execute(self._journal)

    def _is_damage(self, error: Exception) -> bool:
        """A missing file counts, unless the user has removed the whole folder."""
        if isinstance(error, FileNotFoundError) or _code(error) == sqlite3.SQLITE_CANTOPEN:
            return self.path.parent.is_dir()
        return isinstance(error, DamagedStoreError) or _code(error) in _DAMAGE

    def _rebuild(self) -> None:
        with self.lock:
            if self.path.exists() and self._is_sound():
                return
            draft = self.path.with_suffix(".new")
            # The damaged file is not kept: a message about bad input can quote a cell.
            for path in (self.path, draft):
                for ending in ("", "-wal", "-shm", "-journal"):
                    patiently(Path(f"{path}{ending}").unlink, missing_ok=True)
            draft.touch(0o600)
            with closing(sqlite3.connect(draft, isolation_level=None)) as database:
                database.execute(f"PRAGMA page_size = {_PAGE_BYTES}")
                database.execute("PRAGMA journal_mode = MEMORY")
                database.execute(_SCHEMA)
                database.execute("PRAGMA user_version = 1")
                migrate_store(database)
                with transaction(database):
                    for run in self._recover():
                        insert(database, run)
                database.execute(self._journal)
            draft.replace(self.path)

    def _is_sound(self) -> bool:
        try:
            self._attempt(_check)
        except (sqlite3.DatabaseError, DamagedStoreError) as error:
            if isinstance(error, DamagedStoreError) or _code(error) in _DAMAGE:
                return False
            raise
        return True


@contextmanager
def transaction(database: sqlite3.Connection) -> Iterator[None]:
    database.execute("PRAGMA secure_delete = ON")
    with database:
        database.execute("BEGIN IMMEDIATE")
        yield


def insert(database: sqlite3.Connection, run: Run) -> None:
    row = asdict(run)
    names, marks = ", ".join(row), ", ".join("?" * len(row))
    database.execute(f"INSERT OR REPLACE INTO runs ({names}) VALUES ({marks})", [*row.values()])


def select(database: sqlite3.Connection, clause: str = "", *values: object) -> list[Run]:
    rows = database.execute(f"SELECT * FROM runs {clause}", values)
    try:
        return [Run(**{**row, "state": State(row["state"])}) for row in rows]
    except (ValueError, TypeError) as error:
        raise DamagedStoreError("a line cannot be read") from error


def _check(database: sqlite3.Connection) -> None:
    if database.execute("PRAGMA integrity_check(1)").fetchone()[0] != "ok":
        raise DamagedStoreError("it is damaged")
    select(database)


def _code(error: Exception) -> int:
    """SQLite's primary result code."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF

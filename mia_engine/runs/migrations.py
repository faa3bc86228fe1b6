"""Bringing what an earlier release stored up to today's form. Steps are added, never changed.

The list of runs is migrated in place. Files are migrated as they are read, and never rewritten,
except that forgetting a run takes the rare values out of them (`old_names.py`).
"""

import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

# The statements that take the list of runs from each version to the next, starting from 1.
STORE_STEPS: tuple[tuple[str, ...], ...] = (
    ("ALTER TABLE runs ADD COLUMN rules INTEGER NOT NULL DEFAULT 1",),
    ("ALTER TABLE runs ADD COLUMN lane TEXT NOT NULL DEFAULT 'main'",),
)


class NewerFormatError(Exception):
    """What was stored comes from a later release than this one."""


class DamagedStoreError(Exception):
    """SQLite can read the file, but it is not a list of runs as any release wrote one."""


def migrate_store(database: sqlite3.Connection) -> None:
    """Take every step that is due, or none. The connection must be in autocommit mode."""
    if not _steps_due(database):
        return
    with database:
        database.execute("BEGIN IMMEDIATE")
        # Asked again under the lock, since another process may have been quicker.
        for step in _steps_due(database):
            for statement in step:
                database.execute(statement)
        database.execute(f"PRAGMA user_version = {len(STORE_STEPS) + 1}")


def _steps_due(database: sqlite3.Connection) -> tuple[tuple[str, ...], ...]:
    [version] = database.execute("PRAGMA user_version").fetchone()
    if version > len(STORE_STEPS) + 1:
        raise NewerFormatError
    if version < 1:
        raise DamagedStoreError("it is empty")
    return STORE_STEPS[version - 1 :]


@dataclass(frozen=True)
class Document:
    """A kind of stored file. Its `format` stays as it is while keys are only added.

    So every step sees every file, and must leave alone one that does not need it.
    """

    format: int
    steps: tuple[Callable[[Json], Json], ...] = ()

    def migrate(self, stored: Json) -> Json:
        if stored.get("format", 1) > self.format:
            raise NewerFormatError
        for step in self.steps:
            stored = step(stored)
        return stored


def _add_rules(result: Json) -> Json:
    """The first release did not say which rules had judged a result."""
    return {"rules": 1} | result


def _add_own_recipe(spec: Json) -> Json:
    """The first release never guessed a recipe, so its runs resume without a guess."""
    return spec | {"shadows": {"recipe": "own"} | spec.get("shadows", {})}


RESULT = Document(format=1, steps=(_add_rules,))
SPEC = Document(format=1, steps=(_add_own_recipe,))
LINE = Document(format=1)
# A sample of the values that a model's file holds.
VALUES = Document(format=1)
# Each record's own risk.
OWN_RISK = Document(format=1)
# The facts about a file that was uploaded to the dashboard.
UPLOAD = Document(format=1)
# An archive's own list of facts. The result and the spec inside it are migrated as above.
MANIFEST = Document(format=1)

"""Keeping the files that were uploaded to the dashboard, so that a form outlives a reload.

They are raw data. Each has a private folder in `uploads/`, named by a token that cannot be guessed.
It goes after a day, when newer ones need its room, or with the raw data of a run made from it.
"""

import hashlib
import json
import re
import secrets
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mia_engine.core import scratch
from mia_engine.core.errors import InputError, explain
from mia_engine.core.folders import changed_at, size_on_disk
from mia_engine.core.home import atomic_write, make_folder, patiently
from mia_engine.runs import migrations
from mia_engine.runs.folder import safe_name

HOURS_KEPT = 24
MOST_BYTES = 5_000_000_000
MOST_UPLOADS = 500

_TOKEN = re.compile(r"[0-9a-f]{32}")
# A name that is kept as it is, so that the report can give it.
_HARMLESS = re.compile(r"\w[\w .,()+&-]{0,58}\w")
# In an upload's folder: its facts, the file, and an empty file named after each run made from it.
_FACTS, _FILE, _RUNS = "upload.json", "file", "runs"


@dataclass(frozen=True)
class Uploads:
    """The uploads in `home`. Only the `owner` who sent one can find it or remove it."""

    home: Path
    owner: str = ""

    @property
    def folder(self) -> Path:
        return self.home / "uploads"

    def keep(self, name: str, content: bytes | memoryview, replaces: str = "") -> str:
        """Store a file, and return its token. One that it `replaces` stays too, for Back."""
        token, name = secrets.token_hex(16), name if _HARMLESS.fullmatch(name) else safe_name(name)
        facts = {"format": migrations.UPLOAD.format, "name": name, "owner": self._owner(token)}
        facts["replaces"] = replaces if self.find(replaces) else ""
        self._make_room(len(content))
        try:
            with scratch.Scratch(self.folder) as staging:
                with atomic_write(staging / token / _FILE / name) as file:
                    file.write(content)
                with atomic_write(staging / token / _FACTS) as file:
                    file.write(json.dumps(facts).encode())
                patiently((staging / token).rename, self.folder / token)
        except OSError as error:
            raise InputError(explain(error)) from error
        return token

    def find(self, token: str) -> Path | None:
        """The file; or None if it is gone, has expired, or is somebody else's."""
        facts = self._facts(token)
        if facts.get("owner") != self._owner(token) or self._hours_old(token) > HOURS_KEPT:
            return None
        path = self.folder / token / _FILE / str(facts["name"])
        return path if path.exists() else None

    def folder_holding(self, file: Path) -> Path | None:
        """The folder of this file's upload, if it is one. What is put there goes with it."""
        folder = file.parent.parent
        return folder if folder.parent == self.folder else None

    def remove(self, token: str) -> None:
        """Remove one of the owner's, with those that it replaced."""
        if self.find(token):
            self._erase(token)

    def note_run(self, tokens: Iterable[str], run: str) -> None:
        """Have these uploads go when this run, or its raw data, does."""
        for token in filter(self.find, tokens):
            with suppress(OSError):
                make_folder(runs := self.folder / token / _RUNS)
                (runs / run).touch(0o600)

    def release(self, run: str) -> None:
        """Remove those that this run was made from, whoever sent them."""
        for mark in list(self.folder.glob(f"*/{_RUNS}/{run}")):
            self._erase(mark.parents[1].name)

    def sweep(self, keep_days: float | None = None) -> None:
        """Remove the expired and the half-written. Fewer `keep_days` still leave an hour."""
        scratch.sweep(self.folder)
        hours = HOURS_KEPT if keep_days is None else min(HOURS_KEPT, max(1, 24 * keep_days))
        for token in self._tokens():
            if self._hours_old(token) > hours:
                shutil.rmtree(self.folder / token, ignore_errors=True)

    def _make_room(self, size: int) -> None:
        """Remove the oldest until there is room for one more of this size."""
        tokens = sorted(self._tokens(), key=self._hours_old)
        for count, token in enumerate(tokens, 2):
            size += size_on_disk(self.folder / token)
            if size > MOST_BYTES or count > MOST_UPLOADS:
                shutil.rmtree(self.folder / token, ignore_errors=True)

    def _erase(self, token: str) -> None:
        if _TOKEN.fullmatch(token):
            replaced = str(self._facts(token).get("replaces", ""))
            shutil.rmtree(self.folder / token, ignore_errors=True)
            self._erase(replaced)

    def _tokens(self) -> list[str]:
        return [one.name for one in self.folder.glob("*") if _TOKEN.fullmatch(one.name)]

    def _facts(self, token: str) -> dict[str, object]:
        """Empty for what is no token, is damaged, or comes from a later release."""
        with suppress(OSError, ValueError, migrations.NewerFormatError):
            if _TOKEN.fullmatch(token):
                stored = json.loads((self.folder / token / _FACTS).read_bytes())
                return migrations.UPLOAD.migrate(stored)
        return {}

    def _hours_old(self, token: str) -> float:
        return (time.time() - changed_at(self.folder / token / _FACTS)) / 3600

    def _owner(self, token: str) -> str:
        """What is stored in place of the owner's address."""
        return hashlib.sha256(f"{token}{self.owner}".encode()).hexdigest()

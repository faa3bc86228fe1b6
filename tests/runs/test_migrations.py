import json
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from threading import Barrier

import pytest

from mia_engine.core.errors import InputError
from mia_engine.review import result
from mia_engine.runs import migrations
from mia_engine.runs.folder import RunFolder
from mia_engine.runs.store import State, Store
from mia_engine.spec import spec

FIRST = Path(__file__).parents[1] / "stored" / "format-1" / "home"


@pytest.fixture
def store(home):
    shutil.copytree(FIRST, home)
    return Store(home)


def form(store):
    with closing(sqlite3.connect(store.path)) as database:
        columns = database.execute("PRAGMA table_info(runs)").fetchall()
        return database.execute("PRAGMA user_version").fetchone()[0], columns


def test_many_open_an_old_store_at_once_and_it_ends_like_a_new_one(store, tmp_path):
    together = Barrier(8)

    def opened(_):
        together.wait()
        return Store(store.home).latest()

    with ThreadPoolExecutor(8) as pool:
        first, *others = pool.map(opened, range(8))
    assert [run.rules for run in first] == [1, 1] and all(one == first for one in others)
    assert Store(tmp_path / "new").latest() == []
    assert form(store) == form(Store(tmp_path / "new"))


def test_a_step_that_fails_leaves_the_store_as_it_was(store, monkeypatch):
    before = form(store)
    with monkeypatch.context() as patch:
        patch.setattr(migrations, "STORE_STEPS", (*migrations.STORE_STEPS, ("not SQL",)))
        with pytest.raises(InputError, match="cannot be used"):
            store.latest()
    assert form(store) == before
    assert len(store.latest()) == 2


def test_a_finished_run_is_migrated_as_it_is_read_and_its_files_stay(store):
    [run] = store.in_state(State.FINISHED)
    folder = RunFolder(store.folder(run.id))
    read = folder.result()
    assert (read.format, read.rules, read.draft["format"]) == (1, 1, 1)
    for name in ("result.json", "spec.toml"):
        assert (folder.path / name).read_bytes() == (FIRST / "runs" / run.id / name).read_bytes()


def test_what_a_later_release_stored_is_refused(store):
    [run] = store.in_state(State.FINISHED)
    folder = RunFolder(store.folder(run.id))
    (folder.path / "result.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match="newer version"):
        folder.result()
    (folder.path / "spec.toml").write_text("format = 99")
    with pytest.raises(InputError, match="newer version"):
        folder.spec()


def test_the_formats_that_are_written_are_those_that_migrations_lead_to():
    assert (migrations.RESULT.format, migrations.SPEC.format) == (result.FORMAT, spec.FORMAT)

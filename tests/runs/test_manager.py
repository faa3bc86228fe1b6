"""The queue and its faults, with the worker's part done in this process."""

import errno
import os
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from mia_engine.core.errors import InputError, explain
from mia_engine.core.parallel import Workers
from mia_engine.runs import caches
from mia_engine.runs.liveness import worker_lock
from mia_engine.runs.manager import Runs
from mia_engine.runs.store import State, new_id
from mia_engine.runs.worker import run_next
from mia_engine.spec.presets import build_spec
from mia_engine.spec.sections import ToleranceSettings


def spec(records=0):
    data = {"dataset": "breast-cancer", "records": records}
    return build_spec({"data": data, "model": "decision-tree", "attacks": ["loss"]})


def work(runs):
    with worker_lock(runs.store):
        while run_next(runs.store):
            pass


def finished(runs, records=0):
    run = runs.launch(spec(records))
    work(runs)
    assert runs.get(run).state == State.FINISHED
    return run


def test_launches_of_one_id_share_a_run(runs):
    run = new_id()
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: Runs().launch(spec(), run_id=run), range(8))) == {run}
    work(runs)
    assert runs.launch(spec(200), run_id=run) == run
    assert [one.state for one in runs.latest()] == [State.FINISHED]
    with pytest.raises(InputError, match="ID"):
        runs.launch(spec(), run_id="../elsewhere")


def test_looking_often_starts_one_worker(runs, started):
    run = runs.launch(spec())
    assert {runs.get(run).state for _ in range(3)} == {State.QUEUED}
    assert len(started) == 1


def test_a_run_without_its_worker_is_interrupted(runs):
    run = runs.launch(spec())
    runs.store.update(run, only_if=State.QUEUED, state=State.RUNNING)
    assert runs.get(run).state == State.INTERRUPTED
    assert "memory" in runs.get(run).error
    runs.resume(run)
    work(runs)
    assert (runs.get(run).state, runs.get(run).error) == (State.FINISHED, None)


def test_a_cancelled_run_leaves_the_queue(runs):
    first, second = runs.launch(spec()), runs.launch(spec())
    assert runs.cancel(first)
    work(runs)
    assert [runs.get(run).state for run in (first, second)] == [State.CANCELLED, State.FINISHED]


@pytest.mark.parametrize(
    ("error", "words"),
    [(OSError(errno.ENOSPC, "No space"), "disk is full"), (MemoryError(), "out of memory")],
)
def test_a_shortage_is_explained_and_harms_no_other_run(runs, monkeypatch, home, error, words):
    def fail(file, **_):
        file.write(b"half")
        raise error

    earlier = finished(runs)
    before = runs.folder(earlier).score_table()
    run = runs.launch(spec())
    with monkeypatch.context() as patch:
        patch.setattr(np, "savez", fail)
        work(runs)
    assert runs.get(run).state == State.FAILED
    assert words in runs.get(run).error
    assert not list(home.rglob("*.tmp"))
    runs.resume(run)
    work(runs)
    assert all(runs.folder(one).score_table().equals(before) for one in (earlier, run))


def test_a_full_disk_at_launch_leaves_nothing(runs, monkeypatch, home):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space")

    monkeypatch.setattr("tomli_w.dump", fail)
    with pytest.raises(InputError, match="disk is full"):
        runs.launch(spec())
    assert not [*runs.latest(), *home.glob("runs/*")]


def test_a_child_that_dies_is_explained():
    with pytest.raises(Exception, match="terminated") as caught:
        list(Workers(2).map(os._exit, [(1,), (1,)]))
    assert "out of memory" in explain(caught.value)


@pytest.mark.parametrize("content", [None, b"", b'{"format": 1}', b"\xff\x00"])
def test_a_damaged_folder_is_explained_and_can_be_deleted(runs, content):
    run, other = finished(runs), finished(runs)
    folder = runs.folder(run)
    for name, read in (
        ("attacks/loss/scores.npz", folder.score_table),
        ("features.parquet", folder.features),
        ("spec.toml", folder.spec),
        ("result.json", folder.result),
        ("caches.json", None),
    ):
        path = folder.path / name
        path.unlink() if content is None else path.write_bytes(content)
        if read:
            with pytest.raises(InputError, match="damaged"):
                read()
    runs.delete(run)
    assert [one.id for one in runs.latest()] == [other]
    assert len(runs.folder(other).score_table()) == 569


def test_a_damaged_defence_harms_none_of_its_batch(runs, predictions, tmp_path):
    predictions().to_csv(tmp_path / "p.csv", index=False)
    draft = {
        "data": {"predictions": str(tmp_path / "p.csv"), "drawn": "random"},
        "attacks": ["loss"],
    }
    run = runs.launch(build_spec(draft))
    work(runs)
    batch = runs.try_defences(run, ToleranceSettings(tpr=0.3, attacker="answers"))
    (runs.folder(runs.store.in_batch(batch)[-1].id).path / "result.json").write_text("")
    work(runs)
    *others, damaged, confirmation = runs.store.in_batch(batch)
    assert "damaged" in damaged.error
    assert {one.state for one in (*others, confirmation)} == {State.FINISHED}
    assert confirmation.confirms


def test_a_store_from_a_newer_version_is_left_alone(runs):
    with closing(sqlite3.connect(runs.store.path)) as database:
        database.execute("PRAGMA user_version = 99")
    before = runs.store.path.read_bytes()
    for act in (runs.latest, runs.clear_cache, lambda: runs.launch(spec())):
        with pytest.raises(InputError, match="newer version"):
            act()
    assert runs.store.path.read_bytes() == before


def test_two_processes_share_a_new_store(home):
    code = (
        "from mia_engine.core.home import home; from mia_engine.runs.store import *\n"
        "for _ in range(30): Store(home()).add(new_id(), '', State.FINISHED)"
    )
    both = [subprocess.Popen([sys.executable, "-c", code]) for _ in range(2)]
    assert [one.wait(120) for one in both] == [0, 0]
    assert len(Runs().latest()) == 60


def cache_of(runs, run):
    [cache] = runs.folder(run).caches()
    return cache.folder


def test_the_least_recently_used_cache_goes_first(runs):
    first, second = (cache_of(runs, finished(runs, records)) for records in (200, 300))
    finished(runs, 200)
    (first / ".half.tmp").touch()
    caches.trim(runs.store, runs.cache_size() - 1)
    assert (first.exists(), second.exists()) == (True, False)
    assert not (first / ".half.tmp").exists()


def test_the_limit_applies_after_each_run(runs, monkeypatch):
    monkeypatch.setenv("MIA_CACHE_GB", "0")
    finished(runs)
    assert runs.cache_size() == 0
    monkeypatch.setenv("MIA_CACHE_GB", "lots")
    with pytest.raises(InputError, match="MIA_CACHE_GB"):
        runs.launch(spec())


def test_a_cache_in_use_is_spared(runs):
    run, idle = finished(runs, 200), finished(runs, 300)
    runs.store.update(run, only_if=State.FINISHED, state=State.QUEUED)
    runs.clear_cache()
    assert cache_of(runs, run).exists()
    assert not cache_of(runs, idle).exists()

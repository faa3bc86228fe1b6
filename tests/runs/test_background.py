"""With real worker processes."""

import multiprocessing.util
import os
import signal
import tempfile
import time
from contextlib import suppress

import psutil
import pytest

from benchmarks import faults
from mia_engine.runs.manager import Runs
from mia_engine.spec.presets import build_spec

SMALL = {"data": {"dataset": "breast-cancer"}, "model": "decision-tree", "attacks": ["loss"]}
LONG = SMALL | {
    "model": {"name": "random-forest", "trees": 120},
    "attacks": ["loss", "lira-online"],
    "shadows": {"count": 32},
}


def until(holds):
    deadline = time.monotonic() + 180
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_cancel_stops_the_tree_and_resume_does_only_the_rest(mia, home):
    runs = Runs()
    run = runs.launch(build_spec(LONG), workers=2)
    behind = runs.launch(build_spec(SMALL), workers=1)
    until(lambda: len(list(home.glob("cache/*/*.npz"))) > 3)
    worker = psutil.Process(runs.get(run).pid)
    tree = [worker, *worker.children(recursive=True)]
    # With its pool held still, the run cannot end before it is cancelled.
    for child in tree[1:]:
        if "resource_tracker" not in str(child.cmdline()):
            child.suspend()
    assert {process.nice() for process in tree} == {psutil.Process().nice()}
    # The pool's processes are copies of the worker, and must not keep its lock alive.
    held = [file.path for child in tree[1:] for file in child.open_files()]
    assert not [path for path in held if path.endswith(".lock")]
    assert runs.cancel(run)
    assert len(tree) >= 3
    until(lambda: all(map(is_gone, tree)))
    assert runs.get(run).state == "cancelled"
    until(lambda: runs.store.get(behind).state == "finished")

    shadows = mia("resume", run, "--workers", 1, "--json")["shadows"]
    assert shadows["reused"] >= 3
    assert shadows["trained"] == 32 - shadows["reused"] > 0
    runs.clear_cache()
    whole = runs.launch(build_spec(LONG), workers=1)
    until(lambda: runs.get(whole).state == "finished")
    assert runs.folder(whole).score_table().equals(runs.folder(run).score_table())


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send this signal.")
def test_after_a_native_crash_the_queue_goes_on_unwatched(home):
    runs = Runs()
    crashing, behind = (runs.launch(build_spec(one), workers=1) for one in (LONG, SMALL))
    until(lambda: runs.store.get(crashing).pid)
    os.kill(runs.store.get(crashing).pid, signal.SIGSEGV)
    # Reading the store itself starts no worker.
    until(lambda: runs.store.get(behind).state == "finished")
    assert runs.store.get(crashing).state == "failed"
    assert "A library crashed" in runs.store.get(crashing).error


def test_faults_lose_change_and_leave_nothing(tmp_path, monkeypatch):
    # A socket's path must be short, so its folder is chosen first.
    multiprocessing.util.get_temp_dir()
    (temporary := tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setattr(tempfile, "tempdir", None)
    names = ("removal", "list", "tree")
    played = faults.trial([faults.KINDS[name] for name in names], tmp_path, seed=1)
    assert [one.problem for one in played] == [None] * len(names)
    assert any(one.outcome != "finished" for one in played)

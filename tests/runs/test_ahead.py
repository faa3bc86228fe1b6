"""Stops that are computed ahead of a slider: which, who sees them, and what they give way to."""

import os
import subprocess
import sys

import numpy as np
import pytest

from mia_engine.runs import trail, upkeep
from mia_engine.runs.ahead import busy, helper, shelf, stops, wishes
from mia_engine.runs.ahead.helper import compute_next
from mia_engine.runs.ahead.stops import moved_spec, stops_for
from mia_engine.runs.family import origin_of
from mia_engine.runs.store import State
from mia_engine.runs.worker import run_next
from mia_engine.spec.presets import build_spec
from mia_engine.ui.demo import DemoRuns

DEPTH, SIGNAL, SHADOWS, GAMMA = "model.max_depth", "loss.signal", "shadows.count", "rmia.gamma"
TREE = {"model": {"name": "decision-tree", "max_depth": 4}, "shadows": {"count": 4}}
PUBLIC = TREE | {"data": {"dataset": "anes96", "records": 200}, "attacks": ["loss", "rmia"]}
# Stands in for a helper in the middle of a long fit, which never looks up.
STUCK = """import sys, time
from pathlib import Path
from mia_engine.runs.ahead import busy
from mia_engine.runs.store import Store
store = Store(Path(sys.argv[1]))
with busy.lock(store), busy.computing(store, sys.argv[2]):
    print(flush=True)
    time.sleep(600)"""


def worked(runs, run):
    while run_next(runs.store):
        pass
    return run


@pytest.fixture
def first(runs):
    return worked(runs, runs.launch(build_spec(PUBLIC)))


@pytest.fixture
def own(runs, people, tmp_path):
    """A finished audit of the user's own table."""
    people(200).to_csv(table := tmp_path / "people.csv", index=False)
    data = {"file": str(table), "label": "risk"}
    return worked(runs, runs.launch(build_spec(TREE | {"data": data, "attacks": ["loss"]})))


@pytest.fixture
def stuck(runs):
    started = []

    def start(step):
        command = [sys.executable, "-c", STUCK, str(runs.store.home), step]
        started.append(process := subprocess.Popen(command, stdout=subprocess.PIPE))
        with process.stdout:
            process.stdout.readline()
        return process

    yield start
    for process in started:
        process.kill()
        process.wait()


def look(runs, run, *sliders, **more):
    wish = wishes.Wish(**{"run": run, "sliders": sliders, "dashboard": os.getpid()} | more)
    wishes.leave(runs.store, "tab", wish)
    return wish


def computed(runs):
    return sum(1 for _ in iter(lambda: compute_next(runs.store), False))


def shelved(runs):
    return {path.name for path in runs.store.ahead.glob("[0-9]*")}


def step_for(runs, run, key, value):
    spec = moved_spec(runs.folder(run).result(), {key: value})
    return trail.step_id(origin_of(runs.get(run)), spec)


def move(runs, run, key, value):
    return runs.step(runs.get(run), moved_spec(runs.folder(run).result(), {key: value}))


def planned(runs, wish):
    each = ((one.spec.to_draft(), *one.key.split(".")) for one in stops_for(runs.store, wish))
    return [draft[section][name] for draft, section, name in each]


def test_which_stops_are_computed_and_in_what_order(runs, first, monkeypatch):
    assert planned(runs, look(runs, first, DEPTH, SIGNAL)) == [
        *("confidence", "modified-entropy"),
        *(5, 3),
    ]
    assert len(planned(runs, look(runs, first, GAMMA))) == 6
    assert planned(runs, look(runs, first, SHADOWS)) == [8]
    assert planned(runs, look(runs, first, SHADOWS, highest={SHADOWS: 4})) == []
    deeper = move(runs, first, DEPTH, 5)
    wish = look(runs, deeper, DEPTH, SIGNAL, before=first)
    assert planned(runs, wish) == []
    worked(runs, deeper)
    assert planned(runs, wish) == [6, "confidence", "modified-entropy"]
    monkeypatch.setattr(stops, "QUICK_SECONDS", stops_for(runs.store, wish)[-1].seconds)
    assert planned(runs, wish) == ["confidence", "modified-entropy"]
    monkeypatch.setattr(stops, "find", lambda _: None)
    assert planned(runs, wish) == []


def test_a_stop_is_unseen_until_a_move_finds_it_finished(runs, first):
    look(runs, first, DEPTH, SIGNAL)
    assert computed(runs) == 4
    upkeep.tidy(runs.store)
    assert [one.id for one in runs.latest()] == [first]

    step = move(runs, first, DEPTH, 5)
    assert runs.get(step).state == State.FINISHED and step not in shelved(runs)
    assert [one.id for one in runs.trail(runs.get(step))] == [first, step]
    assert runs.settings_tried(runs.get(step)) == 2
    ours = runs.folder(step)
    fresh = runs.folder(worked(runs, runs.launch(ours.spec())))
    assert np.array_equal(ours.score_table(), fresh.score_table())
    assert ours.result().verdict == fresh.result().verdict
    assert runs.get(step).verdict == runs.get(fresh.path.name).verdict

    look(runs, step, DEPTH, before=first)
    assert computed(runs) == 1 and shelved(runs) == {step_for(runs, step, DEPTH, 6)}


def test_nothing_is_computed_for_nobody_or_beside_a_run_or_past_the_limits(
    runs, first, monkeypatch
):
    look(runs, first, SIGNAL, dashboard=2**22 + 1)
    assert computed(runs) == 0
    look(runs, first, SIGNAL)
    waiting = runs.launch(build_spec(PUBLIC))
    assert computed(runs) == 0
    runs.cancel(waiting)
    monkeypatch.setattr(helper, "MOST_STOPS", 1)
    assert computed(runs) == 1
    monkeypatch.setattr(helper, "MOST_STOPS", 2)
    monkeypatch.setattr(helper, "MOST_BYTES", 1000)
    assert computed(runs) == 0
    wishes.withdraw(runs.store, "tab")
    monkeypatch.setattr(shelf, "_UNWANTED_SECONDS", -1)
    upkeep.tidy(runs.store)
    assert not runs.store.ahead.exists()


def test_a_move_ends_the_work_on_its_stop_and_keeps_what_was_done(runs, first, stuck, monkeypatch):
    def killed(*_):
        raise KeyboardInterrupt

    look(runs, first, DEPTH)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("mia_engine.pipeline.audit.add_groups", killed)
        compute_next(runs.store)
    process = stuck(step_for(runs, first, DEPTH, 5))
    step = move(runs, first, DEPTH, 5)
    assert process.wait(60) and runs.get(step).state == State.QUEUED
    assert set(runs.folder(step).result().working) == {"loss", "rmia"}

    process = stuck(step_for(runs, first, DEPTH, 3))
    assert runs.get(worked(runs, step)).state == State.FINISHED
    assert process.wait(60) and computed(runs) == 1
    assert shelf.is_ready(runs.store, step_for(runs, first, DEPTH, 3))


def test_a_failure_or_a_crash_is_tried_once_and_shown_on_a_visit(runs, first, stuck, monkeypatch):
    tries = []

    def fail(*_, **__):
        tries.append(1)
        raise MemoryError

    look(runs, first, DEPTH)
    crashed = stuck(step_for(runs, first, DEPTH, 3))
    crashed.kill()
    crashed.wait()
    monkeypatch.setattr("mia_engine.pipeline.audit.run_audit", fail)
    assert (computed(runs), computed(runs), len(tries)) == (1, 0, 1)
    step = runs.get(worked(runs, move(runs, first, DEPTH, 5)))
    assert step.state == State.FAILED and "memory" in step.error


def test_an_attack_that_fails_only_ahead_works_on_a_visit(runs, first, monkeypatch):
    def fail(*_):
        raise ValueError

    look(runs, first, SIGNAL)
    with monkeypatch.context() as patch:
        patch.setattr("mia_engine.pipeline.attacking.judge", fail)
        assert computed(runs) == 2
    step = worked(runs, move(runs, first, SIGNAL, "confidence"))
    assert set(runs.folder(step).result().working) == {"loss", "rmia"}


@pytest.mark.parametrize("removal", ["delete", "forget", "days", "cache"])
def test_stops_share_the_inputs_and_go_with_them(runs, own, stuck, removal):
    look(runs, own, DEPTH)
    assert compute_next(runs.store)
    [linked], [held] = (list(at.rglob("people.csv")) for at in (runs.store.ahead, runs.store.runs))
    assert linked.samefile(held)
    process = stuck(step_for(runs, own, DEPTH, 3))
    {
        "delete": lambda: runs.delete(own),
        "forget": lambda: runs.forget(own),
        "days": lambda: upkeep.tidy(runs.store, 0),
        "cache": runs.clear_cache,
    }[removal]()
    assert process.wait(60) and not runs.store.ahead.exists() and runs.cache_size() == 0
    assert busy.current_step(runs.store) is None
    if removal != "cache":
        look(runs, own, DEPTH)
        assert computed(runs) == 0 and not list(runs.store.home.rglob("people.csv"))


def test_in_the_demo_a_stop_is_claimed_by_whoever_visits_it(runs, first):
    one, other = (DemoRuns(name, [first]) for name in ("one", "other"))
    look(runs, first, SIGNAL)
    assert computed(runs) == 2
    step = move(one, first, SIGNAL, "confidence")
    assert one.get(step).state == State.FINISHED
    assert [run.id for run in one.trail(one.get(first))] == [first, step]
    assert [run.id for run in other.trail(other.get(first))] == [first]

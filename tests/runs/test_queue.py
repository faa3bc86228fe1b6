"""Short runs pass long ones, and a run that is watched shows its first readings."""

import time

import pytest

from mia_engine.core.parallel import Workers
from mia_engine.core.progress import Progress
from mia_engine.pipeline.audit import run_audit
from mia_engine.present.waiting import place_in_queue
from mia_engine.runs.folder import RunFolder
from mia_engine.runs.manager import Runs
from mia_engine.runs.queue import ahead_of, ready_for
from mia_engine.runs.store import Lane, State, Store
from mia_engine.spec.presets import build_spec


def spec_of(shadows, attacks=("loss", "lira-online", "stacked"), **data):
    draft = {"data": {"dataset": "anes96", **data}, "model": {"name": "random-forest", "trees": 10}}
    return build_spec(draft | {"attacks": list(attacks), "shadows": {"count": shadows}})


@pytest.mark.parametrize(
    ("left", "batch", "passing", "ahead"),
    [(3600, None, ["short"], []), (30, None, [], ["busy"]), (3600, "sweep", [], ["busy"])],
)
def test_only_a_short_run_with_a_long_wait_changes_lane(home, left, batch, passing, ahead):
    store = Store(home)
    store.add("busy", "", State.RUNNING, seconds_left=left)
    store.add("short", "", State.QUEUED, seconds_left=10, batch=batch)
    store.add("long", "", State.QUEUED, seconds_left=4000)
    assert [run.id for run in ready_for(store, Lane.SHORT)] == passing
    assert [run.id for run in ahead_of(store, store.get("short"))] == ahead
    place = place_in_queue(ahead_of(store, store.get("long")))
    assert place.startswith(f"Number {3 - len(passing)} in the queue")


def test_a_short_run_ends_while_a_long_one_works_and_a_waiting_one_has_no_verdict(mia):
    runs = Runs()
    draft = {"data": {"dataset": "digits"}, "model": {"name": "random-forest", "trees": 1000}}
    slow = build_spec(draft | {"attacks": ["stacked"], "shadows": {"count": 4096}})
    long, waiting = (runs.launch(slow, workers=1) for _ in range(2))
    deadline = time.monotonic() + 120
    # Each lane's worker starts by itself, so the short run could end before the long one begins.
    while runs.get(long).state == State.QUEUED and time.monotonic() < deadline:
        time.sleep(0.2)
    short = runs.launch(spec_of(4, ["loss"]), workers=1)
    while runs.get(short).state.active and time.monotonic() < deadline:
        time.sleep(0.2)
    states = [runs.get(one).state for one in (long, waiting, short)]
    assert states == [State.RUNNING, State.QUEUED, State.FINISHED]
    shown = mia("show", waiting).stdout
    assert "Number 2 in the queue" in shown and "inconclusive" not in shown
    assert "queued (number 2)" in mia("runs").stdout


@pytest.mark.parametrize(("data", "counts"), [({}, [4, 8]), ({"resplit": True}, [4])])
def test_first_readings_change_nothing_that_is_stored(home, monkeypatch, people, data, counts):
    monkeypatch.setattr("mia_engine.pipeline.first_shadows._WAIT_SECONDS", 0)
    saved, save = [], RunFolder.save_result
    monkeypatch.setattr(
        RunFolder, "save_result", lambda *both: saved.append(both[1]) or save(*both)
    )
    if data:
        home.mkdir()
        people(900).to_csv(home / "train.csv", index=False)
        data = data | {"dataset": "", "train": str(home / "train.csv"), "label": "risk"}
    ended = []
    for watched in (True, False):
        folder = RunFolder(home / str(watched) / "runs" / "run")
        folder.create(spec_of(16, **data))
        run_audit(folder, Workers(), Progress(), watched=watched)
        ended.append(folder.result())
    early = [one for one in saved if one.provisional]
    assert [one.provisional.shadows for one in early] == counts
    assert all(list(one.attacks) == ["loss"] for one in early)
    assert ended[0].attacks == ended[1].attacks and ended[0].verdict == ended[1].verdict
    assert "provisional" not in ended[0].to_json()

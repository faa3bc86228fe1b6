"""Steps along a trail: what they reuse, where they are listed, and what keeping one records."""

import numpy as np
import pytest

from mia_engine.present.changes import step_line
from mia_engine.present.naming import name_of
from mia_engine.present.report import render
from mia_engine.runs import control
from mia_engine.runs.choices import choice_of
from mia_engine.runs.manager import Runs
from mia_engine.runs.store import State
from mia_engine.runs.worker import run_next
from mia_engine.spec.keys import settings_in, with_settings
from mia_engine.spec.presets import build_spec
from tests.results import LEAK, assessed, finds

SPEC = build_spec(
    {
        "data": {"dataset": "anes96"},
        "model": "decision-tree",
        "attacks": ["loss", "lira-online", "rmia"],
        "shadows": {"count": 8},
    }
)


@pytest.fixture
def runs(monkeypatch):
    """No worker is started: a test does the queue's work itself."""
    monkeypatch.setattr(control, "supervise", lambda *_, **__: None)
    monkeypatch.setattr("mia_engine.runs.worker.supervise", lambda *_, **__: None)
    monkeypatch.setattr("mia_engine.runs.worker.default_workers", lambda: 1)
    return Runs()


def worked(runs, run):
    while run_next(runs.store):
        pass
    assert runs.get(run).state == State.FINISHED, runs.get(run).error
    return run


def step(runs, run, **keys):
    changes = {key.replace("_", ".", 1): value for key, value in keys.items()}
    return runs.step(runs.get(run), with_settings(runs.folder(run).spec(), changes))


@pytest.mark.parametrize(
    ("change", "reused"),
    [
        ({"rmia_gamma": 2}, {"loss", "lira-online"}),
        ({"loss_signal": "confidence", "shadows_count": 4}, set()),
        ({"shadows_count": 4}, {"loss"}),
        ({"model_max_depth": 3}, set()),
    ],
)
def test_a_step_equals_an_audit_of_its_own(runs, change, reused):
    moved = step(runs, worked(runs, runs.launch(SPEC)), **change)
    assert set(runs.folder(moved).result().working) == reused
    ours = runs.folder(worked(runs, moved))
    fresh = runs.folder(worked(runs, runs.launch(ours.spec())))
    assert np.array_equal(ours.score_table(), fresh.score_table())
    for part in ("attacks", "verdict", "warnings", "groups", "target"):
        assert getattr(ours.result(), part) == getattr(fresh.result(), part)


def test_a_move_replaces_one_that_waits_and_a_return_costs_nothing(runs):
    first = worked(runs, runs.launch(SPEC))
    runs.review(first).change({"tolerance.tpr": 0.1, "decision": "Deferred"})
    dropped = step(runs, first, model_max_depth=8)
    kept = worked(runs, step(runs, dropped, model_max_depth=2))
    assert [one.id for one in runs.trail(runs.get(kept))] == [first, kept]
    assert not runs.store.folder(dropped).exists()
    review = runs.review(kept).read()
    assert (review.tolerance.tpr, review.decision) == (0.1, "")
    assert step(runs, kept, model_max_depth=0) == first
    assert step(runs, first, model_max_depth=2) == kept
    assert [one.id for one in runs.listed()] == [first]
    assert name_of(runs, runs.get(kept)).startswith("Decision tree on anes96 · Depth 2, Shadow")
    runs.delete(first)
    assert runs.latest() == []


@pytest.mark.parametrize("is_worth_ending", [True, False])
def test_a_running_step_gives_way_to_a_later_move(runs, monkeypatch, is_worth_ending):
    seconds = 0 if is_worth_ending else 1e6
    monkeypatch.setattr("mia_engine.runs.worker._PASSED_THROUGH_SECONDS", seconds)
    first = worked(runs, runs.launch(SPEC))
    slow, later = step(runs, first, model_max_depth=8), []
    save = type(runs.folder(slow)).save_attack

    def move_meanwhile(folder, name, judged):
        save(folder, name, judged)
        later.extend([] if later else [step(runs, slow, model_max_depth=2)])

    monkeypatch.setattr(type(runs.folder(slow)), "save_attack", move_meanwhile)
    run_next(runs.store)
    assert runs.store.has(slow) == is_worth_ending
    if not is_worth_ending:
        return
    run_next(runs.store)
    assert (runs.get(later[0]).state, runs.get(slow).state) == (State.FINISHED, State.QUEUED)
    assert len(runs.folder(worked(runs, slow)).result().working) == 3


def test_a_kept_step_says_how_many_were_tried_until_it_is_confirmed(runs):
    first = worked(runs, runs.launch(SPEC))
    steps = [worked(runs, step(runs, first, model_max_depth=depth)) for depth in (1, 2, 12)]
    runs.keep(kept := steps[-1])
    runs.delete(first)
    assert [one.id for one in runs.listed()] == [kept]
    page = render(kept, "html").decode()
    assert "picked from 4 that were tried" in page and "have not been confirmed" in page
    check = worked(runs, runs.confirm(kept))
    assert runs.confirm(kept) == check and runs.folder(check).spec().seed == 1
    assert choice_of(runs, runs.get(kept), runs.review(kept).assess()).outcome == "confirmed"
    page = render(kept, "html").decode()
    assert f"confirmed on a fresh split by run {check}" in page and "have not been" not in page


def test_a_secret_column_is_not_one_more_setting_tried(runs):
    spec = with_settings(SPEC, {"attacks": ["loss", "equations"], "model.max_depth": 2})
    first = worked(runs, runs.launch(spec))
    asked = worked(runs, step(runs, first, equations_secret="PID"))
    deeper = worked(runs, step(runs, first, model_max_depth=3))
    runs.keep(asked)
    assert asked in [one.id for one in runs.listed()]
    assert "picked from" not in render(asked, "html").decode()
    assert choice_of(runs, runs.get(deeper), runs.review(deeper).assess()).tried == 2


def test_the_line_tells_a_change_from_noise(result_with):
    def found(depth, share, score):
        spec = with_settings(SPEC, {"model.max_depth": depth, "attacks": ["loss"]}).to_draft()
        rates = finds(share, 0.8 * share, 1.2 * share)
        return assessed(
            result_with({"loss": rates}, {"test_score": score}, spec=spec, verdict=LEAK)
        )

    before = found(8, 0.1, 0.9)
    assert step_line(before, found(4, 0.04, 0.88)) == (
        "Depth 8 → 4",
        "members found 10% → 4% at 1% false alarms, accuracy −2 points",
    )
    assert "(within noise)" in step_line(before, found(4, 0.09, 0.9))[1]


def test_only_settings_that_an_audit_reads_are_offered():
    def keys(model, **more):
        draft = {"data": {"dataset": "sst-2"}, "model": model, "attacks": ["loss"]}
        return {one.key for one in settings_in(build_spec(draft | more))}

    assert not {"model.rank", "model.epsilon", "shadows.count"} & keys("transformer")
    assert "model.rank" in keys({"name": "transformer", "tuning": "lora"})
    assert "shadows.count" in keys("transformer", attacks=["rmia"])
    assert "model.delta" in keys({"name": "mlp", "epsilon": 2}) - keys("mlp")

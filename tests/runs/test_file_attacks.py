"""The attacks on a model's file in a real audit: defaults, failures, resuming, trails, trials."""

from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest

from mia_engine import audit
from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.core.errors import NothingToReadError, RunError
from mia_engine.core.parallel import Workers
from mia_engine.core.progress import Progress
from mia_engine.pipeline.audit import run_audit
from mia_engine.pipeline.defences import defended_specs
from mia_engine.runs.archive import export_run, import_run
from mia_engine.runs.manager import Runs
from mia_engine.runs.worker import run_next
from mia_engine.spec.keys import with_settings
from mia_engine.spec.presets import PRESETS, READ_THE_FILE, build_spec
from mia_engine.spec.review import Review
from tests.results import assessed

FOREST = {"data": {"dataset": "anes96"}, "model": {"name": "random-forest", "trees": 10}}
SMALL = {"shadows.count": 4, "data.records": 400}
ALL = ["loss", "file-contents", "stacked", "equations"]


def breaking(monkeypatch, name, error):
    def run(*_):
        raise error

    monkeypatch.setitem(ATTACKS, name, replace(ATTACKS[name], run=run))


def test_they_run_by_default_wherever_the_model_is_held():
    for preset in PRESETS:
        chosen = build_spec(FOREST | {"preset": preset}).attacks.keys() & set(READ_THE_FILE)
        assert chosen == (set() if "paper" in preset else {"equations", "file-contents"})
    assert not build_spec({"data": {"predictions": "p.csv"}}).attacks.keys() & set(READ_THE_FILE)


def test_a_function_is_one_unread_part():
    rng = np.random.default_rng(0)
    train, test = ((x := rng.normal(size=(150, 2)), x[:, 0] + rng.normal(size=150)) for _ in "ab")
    keys = {"release": "published", "tolerance.tpr": 0.5}
    found = audit(lambda x: x[:, 0], train, test, ["loss"], settings=keys, save=False).to_dict()
    assert [one["read"] for one in found["file"]["parts"]] == [False]
    assert found["tolerance"]["standing"] == "undecided"
    assert "not read: The model" in found["tolerance"]["summary"]


def test_any_failure_in_a_file_leaves_it_unread_and_the_audit_goes_on(audited, monkeypatch):
    breaking(monkeypatch, "equations", IndexError("a child is out of range"))
    result = audited("anes96", "decision-tree", ["loss", *READ_THE_FILE], SMALL).result()
    assert result.missing == ["equations"] and "loss" in result.working
    assert any("Equations gave no result" in one.why for one in result.file.unread)
    assert not assessed(result, {"release": "served"}).result.missing


def test_an_attack_with_nothing_to_read_may_be_the_only_one(audited, monkeypatch):
    breaking(monkeypatch, "file-contents", NothingToReadError("It is empty.", {"notes": ["Seen."]}))
    result = audited("anes96", "decision-tree", ["file-contents"], SMALL).result()
    assert (result.missing, result.verdict.level) == ([], "inconclusive")
    assert result.file.notes == ["Seen."] and "It is empty." in result.verdict.summary


def test_a_resumed_run_solves_again_once_stacked_works(audited, monkeypatch):
    whole = audited("anes96", "decision-tree", ALL, SMALL)
    with monkeypatch.context() as patch:
        breaking(patch, "stacked", RunError("It crashed."))
        resumed = audited("anes96", "decision-tree", ALL, SMALL)
    assert "equations" in resumed.result().working
    run_audit(resumed, Workers(1), Progress())
    assert resumed.score_table().equals(whole.score_table())
    for part in ("file", "if_kept", "verdict"):
        assert getattr(resumed.result(), part) == getattr(whole.result(), part)


@pytest.fixture
def forest(runs):
    run = runs.launch(with_settings(build_spec(FOREST | {"attacks": ALL}), SMALL))
    run_next(runs.store)
    return run


def test_what_was_read_survives_a_step_and_an_export(runs, forest, monkeypatch, tmp_path):
    first = runs.folder(forest).result()
    assert not first.file.unread and first.file.fit and first.if_kept.groups.attack != "equations"
    for change, reused in (({"loss.signal": "confidence"}, True), ({"shadows.count": 6}, False)):
        step = runs.step(runs.get(forest), with_settings(runs.folder(forest).spec(), change))
        assert ("equations" in runs.folder(step).result().working) == reused
        if reused:
            run_next(runs.store)
            assert runs.folder(step).result().file == first.file
    export_run(forest, packed := BytesIO())
    monkeypatch.setenv("MIA_HOME", str(tmp_path / "elsewhere"))
    moved = Runs().folder(import_run(packed)).result()
    assert (moved.file, moved.if_kept) == (first.file, first.if_kept)


@pytest.mark.parametrize(
    ("ran", "release", "tried"),
    [(True, "unstated", True), (True, "served", False), (False, "published", True)],
)
def test_trials_attack_the_file_unless_it_is_kept(result_with, ran, release, tried):
    nothing = {"status": "skipped", "reason": "It holds no values.", "gap": False}
    on_the_file = {"equations": {}, "file-contents": nothing} if ran else {}
    result = result_with({"loss": {}} | on_the_file)
    result = result.replace(if_kept={"verdict": result.verdict, "groups": result.groups})
    review = Review(release=release)
    for spec in defended_specs(result.spec, result, review.policy(), review).values():
        assert spec.attacks.keys() & set(READ_THE_FILE) == (set(READ_THE_FILE) if tried else set())

"""Shadows for a model whose recipe is not known."""

import tomllib
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import tomli_w
from sklearn.ensemble import RandomForestClassifier
from xgboost import XGBClassifier

from mia_engine import audit_predictions
from mia_engine.attacks.attack import Scores
from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.core.errors import InputError
from mia_engine.core.progress import Progress
from mia_engine.pipeline.defences import defended_specs
from mia_engine.present.exposed import most_exposed
from mia_engine.present.ladder import with_every_rung
from mia_engine.present.report import render
from mia_engine.runs.archive import export_run, import_run
from mia_engine.runs.manager import Runs
from mia_engine.shadows.bank import on_scale_of
from mia_engine.shadows.guess import Candidate, _Search
from mia_engine.spec.sections import ToleranceSettings

FEW = {"shadows.count": 8, "stacked.rounds": 40}


def outputs_of(model, each=400, seed=0):
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(rng.normal(size=(2 * each, 5))).add_prefix("x")
    y = (x.sum(axis=1) + rng.normal(0, 1.5, 2 * each) > 0) * 1
    model.fit(x[:each], y[:each])
    return x.assign(member=(x.index < each) * 1, label=y, prob=model.predict_proba(x)[:, 1])


@pytest.fixture(scope="module")
def boosted():
    return outputs_of(XGBClassifier(n_estimators=40, max_depth=3, n_jobs=1))


def codes(result):
    return [one["code"] for one in result["warnings"]]


def test_a_guess_finds_the_family_beats_learned_and_is_no_recipe(boosted):
    policy = {"tolerance.tpr": 0.9, "tolerance.attacker": "recipe"}
    result = audit_predictions(boosted, ["learned", "stacked"], settings=FEW | policy).to_dict()
    guess, attacks = result["guess"], result["attacks"]
    assert guess["recipes"][0]["name"] in ("xgboost", "lightgbm") and guess["match"] > 0.5
    assert attacks["stacked"]["auc"] > attacks["learned"]["auc"] + 0.03
    assert "guessed-recipe" in codes(result) and result["shadows"]["trained"] == 8
    assert result["tolerance"]["standing"] == "undecided"


def test_the_guess_and_its_scores_never_see_membership(audited, boosted, tmp_path):
    found = []
    for seed in (1, 2):
        member = np.random.default_rng(seed).permutation(boosted["member"])
        boosted.assign(member=member).to_csv(path := tmp_path / f"{seed}.csv", index=False)
        folder = audited(None, None, ["lira-online"], FEW | {"data.predictions": str(path)})
        found.append((folder.result().guess, folder.score_table()["lira-online"].tolist()))
    assert found[0] == found[1]


def test_columns_that_only_describe_people_are_left_out(boosted):
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(800, 12))).add_prefix("extra")
    result = audit_predictions(boosted.join(noise), ["lira-online"], settings=FEW).to_dict()
    left_out = result["guess"]["columns_left_out"]
    assert len(left_out) >= 8 and all(name.startswith("extra") for name in left_out)


def test_without_the_models_columns_no_recipe_is_claimed(boosted):
    table = boosted[["member", "label", "prob"]].assign(age=np.arange(800) * 37 % 80)
    result = audit_predictions(table, ["loss", "stacked"]).to_dict()
    assert "No recipe of ours behaves like" in result["attacks"]["stacked"]["reason"]
    assert "guess" not in result and "guessed-recipe" not in codes(result)


def test_the_progress_of_a_guess_is_told_in_words(boosted, monkeypatch):
    told = []
    monkeypatch.setattr("mia_engine.core.progress._QUIET_SECONDS", 0)
    monkeypatch.setattr(
        "mia_engine.api.Progress", lambda _: Progress(lambda *now: told.append(now))
    )
    audit_predictions(boosted, ["lira-online"], settings=FEW)
    assert all(step[0].isalpha() for step, *_ in told)
    assert sum(step.startswith("Guessing") for step, *_ in told) > 5


def test_a_guess_that_failed_is_not_offered_again(boosted):
    table = boosted[["member", "label", "prob"]].assign(age=np.arange(800) * 37 % 80)
    folder = Runs().folder(audit_predictions(table, ["loss", "lira-online"]).to_dict()["run"])
    assert with_every_rung(folder.spec(), folder.result()) is None


def test_neither_a_study_nor_a_defence_drops_guessed_shadows_in_silence(boosted):
    settings = FEW | {"study.indicators": True, "optional_attacks": ["loss", "lira-online"]}
    result = audit_predictions(boosted, ["loss", "lira-online"], settings=settings).to_dict()
    assert "study-skipped" in codes(result)
    folder = Runs().folder(result["run"])
    specs = defended_specs(folder.spec(), folder.result(), ToleranceSettings())
    assert specs["Labels only"].optional_attacks == ("loss",)


def test_with_no_features_the_preset_has_no_shadow_attacks(predictions):
    settings = {"ensemble.classifiers": "knn"}
    result = audit_predictions(predictions(), settings=settings).to_dict()
    assert list(result["attacks"]) == result["spec"]["attacks"] == ["loss", "learned", "ensemble"]
    with pytest.raises(InputError, match="features and labels"):
        audit_predictions(predictions(), ["stacked"])


def test_own_never_guesses_and_guess_always_does(audited, boosted):
    result = audit_predictions(boosted, ["loss", "stacked"], settings={"shadows.recipe": "own"})
    assert result.to_dict()["attacks"]["stacked"]["status"] == "skipped"
    keys = FEW | {"shadows.recipe": "guess", "data.records": 300}
    folder = audited("anes96", "decision-tree", ["stacked"], keys)
    assert folder.result().warns_of("guessed-recipe")
    assert "Labels only" in defended_specs(folder.spec(), folder.result(), ToleranceSettings())


def test_a_run_that_was_stored_before_guessing_resumes_without_it(audited):
    folder = audited("anes96", "decision-tree")
    draft = tomllib.loads((folder.path / "spec.toml").read_text())
    assert draft["shadows"].pop("recipe") == "auto"
    (folder.path / "spec.toml").write_text(tomli_w.dumps(draft))
    assert folder.spec().shadows.recipe == "own"


def test_a_large_file_is_sampled_says_so_and_still_opens_everywhere(monkeypatch, tmp_path):
    monkeypatch.setattr("mia_engine.pipeline.guessing.MOST_GUESSED_FROM", 700)
    table = outputs_of(RandomForestClassifier(30, random_state=0), each=600)
    found = audit_predictions(table, ["loss", "stacked"], settings=FEW)
    result, runs = found.to_dict(), Runs()
    assert result["attacks"]["stacked"]["sample"] == {"members": 350, "non_members": 350}
    assert "700 of the 1,200 records" in str(result["warnings"])
    assert found.scores().notna().sum()[["loss", "stacked"]].tolist() == [1200, 700]
    folder = runs.folder(result["run"])
    assert result["verdict"]["attack"] == "stacked" and result["groups"]["attack"] == "loss"
    assert most_exposed(folder, folder.result(), 5).non_members == 350
    assert b"700 of the 1,200" in render(result["run"], "html")
    with (tmp_path / "run.zip").open("wb") as file:
        export_run(result["run"], file)
    runs.delete(result["run"])
    assert runs.folder(import_run(tmp_path / "run.zip")).result().guess.records == 700


def test_a_group_that_only_a_sampled_attack_exposes_is_beyond_the_tolerance(monkeypatch, boosted):
    def exposing(evidence, _):
        records = evidence.records
        exposed = records.member & (records.features["site"] == "north").to_numpy()
        return Scores(np.random.default_rng(0).random(records.audited) + exposed)

    monkeypatch.setattr("mia_engine.pipeline.guessing.MOST_GUESSED_FROM", 700)
    monkeypatch.setitem(ATTACKS, "stacked", replace(ATTACKS["stacked"], run=exposing))
    table = boosted.assign(site=np.where(np.arange(800) % 7, "south", "north"))
    for attacker, standing in (("any", "beyond"), ("answers", "within")):
        policy = FEW | {"tolerance.tpr": 0.3, "tolerance.attacker": attacker}
        found = audit_predictions(table, ["loss", "stacked"], settings=policy).to_dict()
        assert found["tolerance"]["standing"] == standing
        assert ("north" in found["tolerance"]["summary"]) == (standing == "beyond")


@pytest.mark.parametrize(("behind", "tried"), [(0.02, [0, 1, 2]), (0.5, [0, 1])])
def test_a_family_that_is_far_behind_is_tried_only_in_quick_models(behind, tried):
    def candidate(family, seconds=0):
        return Candidate(SimpleNamespace(seconds=lambda *_: seconds), None, family)

    records, phi = SimpleNamespace(shape=None), np.arange(100.0)
    search = _Search(records, phi, None, 0, [], set())
    for family, moved in (("smooth", 50), ("boosted", round(50 * (1 + behind))), ("local", 90)):
        # A pair in which so many records are one place out.
        pair = np.append(np.roll(phi[:moved], 1), phi[moved:])
        search.pairs.append((candidate(family), np.array([pair, pair])))
    later = [candidate(*one) for one in (("smooth", 2), ("boosted",), ("boosted", 2), ("local",))]
    assert search.promising(later) == [later[at] for at in tried]


def test_shadows_take_the_targets_scale_and_keep_their_order():
    target, shadow = np.array([5.0, 0, 0, 9]), np.array([[0.3, 0.1, 0.4, 0.2]])
    assert on_scale_of(target, shadow).tolist() == [[5, 0, 9, 0]]

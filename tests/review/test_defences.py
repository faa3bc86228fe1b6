from types import SimpleNamespace

import pytest

from mia_engine.core.settings import knobs
from mia_engine.data.catalogue import DATASETS
from mia_engine.models.catalogue import MODELS
from mia_engine.pipeline import defences
from mia_engine.present.trials import recommendation
from mia_engine.runs import trials as trials_
from mia_engine.runs.store import State
from mia_engine.spec.presets import build_spec
from mia_engine.spec.sections import ToleranceSettings
from mia_engine.spec.spec import recipe_suits
from tests.results import LEAK, assessed

CASES = [
    (dataset, model)
    for dataset in ("mnist", "diabetes", "sst-2")
    for model in MODELS
    if recipe_suits(MODELS[model], DATASETS[dataset])
]


@pytest.fixture
def defended(result_with):
    def specs(dataset, model, **settings):
        draft = {"data": {"dataset": dataset}, "model": {"name": model} | settings}
        task = "classification" if DATASETS[dataset].classes else "regression"
        task = "generation" if MODELS[model].generates else task
        result = result_with({"loss": {}}, {"task": task, "trained_on": 200})
        spec = build_spec(draft | {"attacks": ["loss"]})
        return defences.defended_specs(spec, result, ToleranceSettings(tpr=0.05))

    return specs


@pytest.mark.parametrize("end", ["default", "low", "high"])
@pytest.mark.parametrize(("dataset", "model"), CASES)
def test_every_defence_is_a_valid_audit_of_its_own(defended, dataset, model, end):
    swept = ("min_samples_leaf", "max_depth", "c", "l2", "neighbours", "trees", "epochs")
    ends = {one.name: getattr(one, end) for one in knobs(MODELS[model].settings)}
    specs = defended(dataset, model, **{name: ends[name] for name in swept if name in ends})
    assert next(iter(specs)) == defences.UNDEFENDED
    assert len({spec.to_toml() for spec in specs.values()}) == len(specs) > 1


def test_a_defence_is_never_weaker_or_impossible(defended):
    private = defended("mnist", "mlp", epsilon=1.0).values()
    assert {spec.model.epsilon for spec in private} == {1.0, 0.5}
    crowded = defended("mnist", "knn", neighbours=50).values()
    assert {spec.model.neighbours for spec in crowded} == {50, 150}


def test_the_attacker_adapts_to_labels_only(audited):
    keys = {"defence.labels_only": True, "data.records": 200, "shadows.count": 4}
    arrays = audited("digits", "logistic-regression", ["lira-online"], keys).arrays("lira-online")
    assert len(set(arrays["shadow_phi"].ravel())) == len(set(arrays["target_phi"])) == 2


def test_dropped_members_leave_the_training_set(audited):
    keys = {"defence.drop_exposed": 0.1, "data.records": 400, "shadows.count": 8}
    target = audited("digits", "decision-tree", ["rmia"], keys).result().to_json()["target"]
    assert target["members"] + target["non_members"] == 360
    assert target["trained_on"] == target["members"] < 200


def test_only_a_setting_confirmed_on_a_fresh_split_is_recommended(result_with):
    def trial(name, score, tpr, confirms=None):
        figures = {"tpr_at_fpr": {"0.01": tpr}, "tpr_at_fpr_interval": {"0.01": [tpr, tpr]}}
        result = result_with({"loss": figures}, {"test_score": score}, verdict=LEAK)
        run = SimpleNamespace(id=name, note=name, confirms=confirms, state=State.FINISHED)
        return trials_.Trial(
            run, assessed(result, {"tolerance.tpr": 0.05, "tolerance.attacker": "answers"})
        )

    trials = [trial("none", 0.9, 0.4), trial("a", 0.88, 0.04), trial("b", 0.8, 0.02)]
    assert trials_.best_trade_offs([*trials, trial("c", 0.7, 0.3)]) == {"none", "a", "b"}
    assert trials_.next_to_confirm(trials).run.id == "a"
    trials.append(trial("again", 0.88, 0.09, "a"))
    assert recommendation(trials)[0] == "No setting is recommended"
    assert trials_.next_to_confirm(trials).run.id == "b"
    trials.append(trial("once more", 0.8, 0.02, "b"))
    assert recommendation(trials)[0] == "b" and not trials_.next_to_confirm(trials)

"""What each kind of subject says of itself, and which settings it takes."""

import pandas as pd
import pytest
import skl2onnx
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from xgboost import XGBClassifier

from mia_engine import audit, audit_predictions
from mia_engine.core.errors import InputError
from mia_engine.spec.drafts import from_keys
from mia_engine.spec.presets import build_spec
from mia_engine.spec.spec import Spec
from mia_engine.spec.subject import Checkpoint, ModelFile, OutputsFile, PythonObject, TrainedHere

SPLIT = {"data.train": "a.csv", "data.test": "b.csv", "data.label": "y"}
KEYS = {
    "catalogue": {"data.dataset": "digits", "model.name": "knn"},
    "checkpoint": SPLIT | {"model.name": "transformer", "model.tuning": "none"},
    "skops": SPLIT | {"target.file": "m.skops"},
    "onnx": SPLIT | {"target.file": "m.onnx"},
    "stand-in shadows": SPLIT | {"target.file": "m.onnx", "model.name": "knn"},
    "stand-in": SPLIT | {"target.file": "m.onnx", "model.name": "knn", "data.resplit": True},
    "python": {"data.python": "Ridge"},
    "outputs": {"data.predictions": "p.csv"},
}


def spec_of(name, more=()):
    return Spec.from_draft(from_keys([("attacks", "loss"), *KEYS[name].items(), *more]))


@pytest.mark.parametrize(
    ("name", "kind", "title", "true_recipe", "retrained", "again"),
    [
        ("catalogue", TrainedHere, "on digits", True, True, True),
        ("checkpoint", Checkpoint, "on a.csv", True, False, True),
        ("skops", ModelFile, "m.skops on a.csv", True, True, True),
        ("onnx", ModelFile, "m.onnx on a.csv", True, False, True),
        ("stand-in shadows", ModelFile, "m.onnx on a.csv", False, True, True),
        ("stand-in", TrainedHere, "m.onnx on a split of a.csv", True, True, True),
        ("python", PythonObject, "Ridge, from Python", True, True, False),
        ("outputs", OutputsFile, "Predictions in p.csv", True, False, True),
    ],
)
def test_a_spec_names_its_subject(name, kind, title, true_recipe, retrained, again):
    subject = spec_of(name).subject
    assert type(subject) is kind and subject.title.endswith(title)
    assert subject.shadows_follow_recipe == true_recipe
    assert (subject.can_be_retrained, subject.can_run_again) == (retrained, again)


@pytest.mark.parametrize(
    ("key", "value", "taken_by"),
    [
        ("defence.drop_exposed", 0.1, {"catalogue", "stand-in"}),
        ("study.transfer_models", 2, {"catalogue", "stand-in"}),
        ("defence.retrain", "max_depth=3", {"skops", "onnx", "python"}),
        ("target.check", "c.csv", set(KEYS) - {"catalogue", "outputs"}),
        ("canaries.count", 3, set()),
    ],
)
def test_a_setting_for_another_kind_of_subject_is_refused_by_name(key, value, taken_by):
    for name in KEYS:
        if name in taken_by:
            spec_of(name, [(key, value)])
        else:
            with pytest.raises(InputError, match=key):
                spec_of(name, [(key, value)])


QUICK = {
    "ensemble.classifiers": "knn",
    "ensemble.runs": 1,
    "shadows.count": 4,
    "stacked.rounds": 25,
}


@pytest.mark.parametrize("given", ["estimator", "function", "onnx", "xgboost", "outputs"])
def test_a_default_audit_runs_a_shadow_attack(given, audited, tmp_path):
    x, y = make_classification(300, 4, flip_y=0.2, random_state=0)
    sides = (x[:150], y[:150]), (x[150:], y[150:])
    model = LogisticRegression().fit(*sides[0])
    table = pd.DataFrame(x).add_prefix("x").assign(label=y)
    if given in ("estimator", "function"):
        asked = model if given == "estimator" else lambda rows: model.predict_proba(rows)
        result = audit(asked, *sides, settings=QUICK).to_dict()
    elif given == "outputs":
        table = table.assign(member=table.index < 150, prob=model.predict_proba(x)[:, 1])
        result = audit_predictions(table, settings=QUICK).to_dict()
    else:
        if given == "onnx":
            graph = skl2onnx.to_onnx(model, x[:1].astype("float32"))
            (file := tmp_path / "m.onnx").write_bytes(graph.SerializeToString())
        else:
            XGBClassifier(n_estimators=10).fit(*sides[0]).save_model(file := tmp_path / "m.json")
        keys = {"target.file": str(file), "data.label": "label"}
        for name, rows in (("train", table[:150]), ("test", table[150:])):
            keys[f"data.{name}"] = str(tmp_path / f"{name}.csv")
            rows.to_csv(keys[f"data.{name}"], index=False)
        result = audited(attacks=None, keys=keys | QUICK).result().to_json()
    assert result["attacks"]["stacked"]["status"] == "ok" and result["shadows"]["trained"]


@pytest.mark.parametrize(
    ("columns", "keys", "with_shadows"),
    [
        ({}, {}, False),
        ({"id": 1, "person": 1}, {}, False),
        ({"age": 1}, {"data.ignore": "age"}, False),
        ({"age": 1}, {"data.person": "age"}, False),
        ({"age": 1}, {}, True),
        ({}, {"attacks": "loss,stacked"}, True),
    ],
)
def test_a_preset_has_no_shadow_attack_for_outputs_alone(
    columns, keys, with_shadows, predictions, tmp_path
):
    table = predictions(20).rename(columns={"label": "y_true", "prob": "y_prob"})
    table.assign(**columns).to_csv(path := tmp_path / "p.csv", index=False)
    spec = build_spec(from_keys((keys | {"data.predictions": str(path)}).items()))
    assert any(map(spec.on_shadows, spec.attacks)) == with_shadows

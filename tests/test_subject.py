"""What each kind of subject says of itself, and which settings it takes."""

import pytest

from mia_engine.core.errors import InputError
from mia_engine.spec.drafts import from_keys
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

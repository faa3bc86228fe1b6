"""The values of a sweep or a study, as people type them."""

import pytest

from mia_engine.core.errors import InputError
from mia_engine.runs.sweeps import swept_knob, swept_specs
from mia_engine.spec.drafts import merged
from mia_engine.spec.presets import build_spec
from mia_engine.spec.spec import Spec
from mia_engine.spec.values import read_values

DEPTH, RECORDS, EPSILON = "model.max_depth", "data.records", "model.epsilon"
SHARE = "defence.drop_exposed"
TREE = {"data": {"dataset": "adult"}, "model": "decision-tree", "attacks": ["loss"]}


def read(key, typed, **how):
    spec = build_spec(TREE | ({"model": "mlp"} if key == EPSILON else {}))
    return read_values(typed, swept_knob(spec, key), **how)


@pytest.mark.parametrize(
    ("key", "typed", "values"),
    [
        (DEPTH, "1 2 3", "1 2 3"),
        (DEPTH, "1;2 ; 3;", "1 2 3"),
        (DEPTH, "1,2,3,", "1 2 3"),
        (DEPTH, "1,2, 3", "1 2 3"),
        (DEPTH, "0,5", "0 5"),
        (DEPTH, "1, 1.0, 2, 1e0", "1 2"),
        (DEPTH, "4, No Limit, NONE, 0", "4 0"),
        (DEPTH, "2,4,no limit", "2 4 0"),
        (DEPTH, "no limit,2,4", "0 2 4"),
        (DEPTH, "2,none,4", "2 0 4"),
        ("Model.Max-Depth", "none,4", "0 4"),
        (RECORDS, "500, 1,000, 2,500", "500 1000 2500"),
        (RECORDS, "1,000; 2,000", "1000 2000"),
        (RECORDS, "1,000", "1000"),
        (RECORDS, "100,200,400", "100 200 400"),
        (EPSILON, "0,5; 1,5; off", "0.5 1.5 0"),
        (EPSILON, "0,5 1,5", "0.5 1.5"),
        (EPSILON, "0,5, 1", "0.5 1"),
        (EPSILON, "0,8", "0 8"),
        (EPSILON, "2,8,off", "2 8 0"),
        (EPSILON, "off,8", "0 8"),
        (SHARE, "10%, 20 %, 0.1", "0.1 0.2"),
        (SHARE, "0,05", "0.05"),
        ("seed", "1 2 2", "1 2"),
        ("loss.signal", "Confidence loss;", "confidence loss"),
        ("model.name", "knn, svm,", "knn svm"),
    ],
)
def test_values_are_read_as_they_were_meant(key, typed, values):
    assert read(key, typed) == values.split()


@pytest.mark.parametrize(
    ("key", "typed", "cause"),
    [
        (EPSILON, "0,5", "could be 0.5, or 0 and 5"),
        (EPSILON, "1,5, 2", "could be 1.5, or 1 and 5"),
        (EPSILON, "0,1,0,5", "commas seem to be inside numbers"),
        (RECORDS, "1,000,2,000", "commas seem to be inside numbers"),
        (RECORDS, "1 000 2 000", "part of a number"),
        (RECORDS, "1.000, 2.000", "could be 1 or 1000"),
        (RECORDS, "none, 500", "not a number or “default”"),
        (DEPTH, "2, 10%", "not a whole number"),
        (DEPTH, "2; 2,5", "not a whole number"),
        (DEPTH, "2, deep", "not a number or “no limit”"),
        (DEPTH, "2, -1", "goes from 0 to"),
        (DEPTH, "2, 1e999", "goes from 0 to"),
        (SHARE, "5, 10", r"Did you mean 5%\?"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(key, typed, cause):
    with pytest.raises(InputError, match=cause):
        read(key, typed, careful=True)


def test_values_that_mean_the_same_are_audited_once():
    assert len(swept_specs(build_spec(TREE), "model.name", ["knn", "KNN", "svm"])) == 2


def test_a_study_reads_its_values_so_too_and_a_stored_one_still_opens():
    spec = build_spec(TREE | {"study": {"sweep": "max_depth", "values": "1 2; 2.0, none"}})
    assert [one.max_depth for one in spec.swept_models()] == [1, 2, 0]
    stored = merged(spec.to_draft(), {"study": {"values": "1,02,3"}})
    assert Spec.from_draft(stored).study.values == "1,02,3"
    with pytest.raises(InputError, match="inside numbers"):
        build_spec(stored)

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mia_engine.present.comparing import in_order, key_label, run_labels, setting_rows
from mia_engine.present.figures.style import share_axis
from mia_engine.present.figures.ties import drawn_curve
from mia_engine.runs.sweeps import swept_specs
from mia_engine.spec.presets import build_spec


@pytest.mark.parametrize(
    ("model", "key", "values", "labels"),
    [
        ("mlp", "model.epsilon", "0 2", ["2", "off"]),
        ("decision-tree", "model.max_depth", "8 0 1 16", ["1", "8", "16", "no limit"]),
        ("decision-tree", "defence.drop_exposed", "0.1 0", ["none", "10%"]),
    ],
)
def test_a_zero_that_has_a_meaning_is_worded_and_sorted_by_it(
    result_with, model, key, values, labels
):
    spec = build_spec({"data": {"dataset": "digits"}, "model": {"name": model}})
    specs = swept_specs(spec, key, values.split())
    assert f"{key} 0" not in specs and {f"{key} {word}" for word in labels} & set(specs)
    results = in_order([result_with(spec=one.to_draft()) for one in specs.values()])
    assert run_labels(results) == [f"{key_label(results, key)} {word}" for word in labels]


def test_a_setting_that_only_one_kind_of_model_has_is_a_difference(result_with):
    specs = [build_spec({"data": {"dataset": "digits"}, "model": one}) for one in ("svm", "knn")]
    results = [result_with({"loss": {}}, spec=one.to_draft()) for one in specs]
    rows = {row.pop(""): row for row in setting_rows(results, run_labels(results))}
    assert rows["Neighbours"] == {"svm": "–", "knn": "5"} and len(rows) == 6


def test_a_tie_never_draws_a_leaking_tree_below_guessing(audited):
    folder = audited("breast-cancer", "decision-tree")
    stored, drawn = folder.curves("loss"), drawn_curve(folder, "loss")
    assert (stored["tpr"] < stored["fpr"]).any()
    assert (drawn["tpr_by_lot"] >= drawn["fpr"]).all()
    area = np.trapezoid(drawn["tpr_by_lot"], drawn["fpr"])
    assert area == pytest.approx(folder.result().working["loss"].auc, abs=0.005)


@given(st.floats(0, 1), st.floats(0, 1))
def test_an_axis_of_shares_never_repeats_a_tick_or_passes_100(one, other):
    axis = share_axis("", min(one, other), max(one, other))
    assert 2 <= len(set(axis["ticktext"])) == len(axis["tickvals"]) <= 7
    assert max(axis["tickvals"]) <= 1 + 1e-9

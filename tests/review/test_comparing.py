from mia_engine.presets import build_spec
from mia_engine.review.comparing import run_labels


def test_a_model_without_differential_privacy_is_not_labelled_epsilon_zero():
    drafts = [
        {"data": {"dataset": "digits"}, "model": {"name": "mlp", "epsilon": epsilon}}
        for epsilon in (0, 2)
    ]
    results = [{"run": "run", "spec": build_spec(draft).to_draft()} for draft in drafts]
    assert run_labels(results) == ["epsilon off", "epsilon 2.0"]

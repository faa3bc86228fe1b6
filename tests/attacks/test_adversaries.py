import numpy as np
import pandas as pd
import pytest
from scipy.special import erf

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.attacks.evidence import Evidence
from mia_engine.core.errors import InputError
from mia_engine.core.outputs import Values
from mia_engine.core.task import REGRESSION
from mia_engine.data.inputs import Table
from mia_engine.data.records import Records
from mia_engine.metrics import intervals
from mia_engine.models.target import Target
from mia_engine.review.judge import judge


def test_the_advantage_of_zero_one_is_the_accuracy_gap(audited):
    result = audited("anes96", "decision-tree", ["zero-one"]).result().to_json()
    gap = result["target"]["train_score"] - result["target"]["test_score"]
    assert gap > 0.05 and result["attacks"]["zero-one"]["advantage"] == pytest.approx(gap)


def judged_errors(errors, seed=0, **settings):
    """The figures of gaussian-error, for a regressor's errors on members, then non-members."""
    rows, attack = np.arange(len(errors)), ATTACKS["gaussian-error"]
    records = Records(
        Table(pd.DataFrame(index=rows)),
        REGRESSION,
        rows * 0.0,
        rows,
        rows < len(rows) / 2,
        len(rows),
    )
    evidence = Evidence(records, seed, Target.of_outputs(Values.of(errors)))
    return judge(
        attack.run(evidence, attack.settings(**settings)), records.member, 0.01, seed
    ).figures.to_json()


@pytest.mark.parametrize(("fresh", "theory"), [("known", 0.3227), ("unknown", 0.2998)])
def test_gaussian_error_agrees_with_theory(fresh, theory):
    errors = np.random.default_rng(0).normal(size=20_000) * np.repeat([1, 2], 10_000)
    found = judged_errors(errors, fresh_error=fresh)
    assert found["advantage_interval"][0] < theory < found["advantage_interval"][1]
    assert found["theory"]["advantage"] == pytest.approx(theory, abs=0.015)


def test_a_rule_whose_side_is_learnt_keeps_its_coverage(monkeypatch):
    monkeypatch.setattr(intervals, "_DRAWS", 2)
    noise = np.random.default_rng(0).normal(size=(300, 2000))
    bounds = [judged_errors(one, seed)["advantage_interval"] for seed, one in enumerate(noise)]
    assert np.mean(np.prod(bounds, axis=1) > 0) <= 0.05


@pytest.fixture
def guess(audited, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(1200, 200))).add_prefix("x")
    table = table.assign(gene=rng.integers(2, size=1200), same=1, serial=rng.permutation(1200))
    table["dose"] = 2 * table["gene"] + rng.normal(size=1200)
    table.to_parquet(tmp_path / "doses.parquet")
    keys = {"data.file": str(tmp_path / "doses.parquet"), "data.label": "dose"}
    return lambda name: audited(None, "ridge", ["attribute"], keys | {"attribute.column": name})


def test_attribute_inference_agrees_with_theory(guess):
    result = guess("gene").result().to_json()
    found, sigma = result["attribute"], (2 / 3) ** 0.5
    assert found["influence"] == pytest.approx(2, abs=0.25)
    members = found["adversaries"]["4"]["members"]
    assert members == pytest.approx((1 + erf(1 / 2**0.5 / sigma)) / 2, abs=0.04)
    assert 0 < found["advantage_interval"][0] < found["predicted_advantage"]
    assert found["predicted_advantage"] < found["advantage_interval"][1]
    assert np.prod(found["imputation"]["advantage_interval"]) < 0


@pytest.mark.parametrize(
    ("name", "why"), [("Dose", "the label"), ("same", "constant"), ("serial", "unique")]
)
def test_a_column_that_is_no_secret_is_refused(guess, name, why):
    with pytest.raises(InputError, match=why):
        guess(name)


def test_the_key_holder_finds_nearly_everyone(audited):
    keys = {"data.records": 160, "model.width": 256, "model.epochs": 60}
    training = (
        audited("digits", "mlp", ["colluding"], keys).result().to_json()["attacks"]["colluding"]
    )
    honest, colluding = (training["training"][name] for name in ("honest", "colluding"))
    assert abs(honest["key_advantage"]) < 0.05 and colluding["key_advantage"] > 0.9

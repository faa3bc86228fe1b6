from dataclasses import replace

import numpy as np
import pytest

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.attacks.evidence import Evidence
from mia_engine.models.capability import Capability

SMALL = {
    "data.records": 240,
    "shadows.count": 4,
    "ensemble.classifiers": "decision-tree,knn",
    "ensemble.scalers": "robust",
    "ensemble.floor_pairs": 4,
    "ensemble.runs": 2,
    "shokri.rounds": 10,
    "stacked.rounds": 25,
}
GENERAL = ["loss", "gaussian-error", "learned", "lira-offline", "lira-online", "rmia", "stacked"]
GENERAL += ["shokri", "ensemble", "emia", "quantile"]
OF_LABELS = [
    name
    for name, one in ATTACKS.items()
    if one.is_of_the_kind({Capability.ANY_MODEL, Capability.LABELS})
]


@pytest.mark.parametrize(
    ("name", "keys"),
    [*((name, {}) for name in OF_LABELS), ("ensemble", {"ensemble.mode": "attack"})],
)
def test_no_score_sees_the_membership_that_it_is_judged_on(staged, monkeypatch, name, keys):
    keys = SMALL | keys | {"model.epochs": 3, "model.width": 16, "attribute.column": "pid"}
    evidence, settings = staged("anes96", "mlp", name, keys)
    if Capability.PARTS in ATTACKS[name].needs(settings):
        evidence, settings = staged("anes96", "random-forest", name, SMALL | {"model.trees": 5})
    half, trained = evidence.halves, evidence.records.trained.copy()
    monkeypatch.setattr(Evidence, "halves", half)
    before = ATTACKS[name].run(evidence, settings)
    if before.half is not None:
        assert ATTACKS[name].cross_fitted
    judged = np.flatnonzero((half == 0) | (before.half is None and before.rule_half is None))
    trained[judged] = np.random.default_rng(0).permutation(trained[judged])
    shuffled = replace(evidence, records=replace(evidence.records, trained=trained), banks={})
    after = ATTACKS[name].run(shuffled, settings)
    assert np.ptp(before.values[judged]) > 0
    assert (after.values[judged] == before.values[judged]).all()
    assert before.accused is None or (after.accused[judged] == before.accused[judged]).all()


@pytest.mark.parametrize("dataset", ["digits", "diabetes"])
def test_each_attack_finds_a_tree_that_learnt_by_heart(audited, dataset):
    result = audited(dataset, "decision-tree", GENERAL, SMALL).result().to_json()
    missed = {name for name, one in result["attacks"].items() if one.get("p_value", 1) > 0.01}
    assert not missed
    assert result["verdict"]["level"] == "leak"


def test_an_attack_is_declared_cross_fitted_exactly_when_its_scores_have_halves(audited):
    # Of a regressor, since against a classifier `attribute` needs no halves.
    names = [*GENERAL, "attribute"]
    folder = audited("diabetes", "decision-tree", names, SMALL | {"attribute.column": "sex"})
    halved = {name for name in names if folder.scores_and_halves(name)[1] is not None}
    assert halved == {name for name, one in ATTACKS.items() if one.cross_fitted}


def test_scores_do_not_depend_on_the_number_of_workers(audited):
    tables = []
    for workers in (1, 2):
        attacks = ["stacked", "shokri", "ensemble"]
        folder = audited("anes96", "decision-tree", attacks, SMALL, workers=workers)
        tables.append(folder.score_table())
        folder.caches().pop().clear()
    assert tables[0].shape[1] == 5 and tables[0].equals(tables[1])

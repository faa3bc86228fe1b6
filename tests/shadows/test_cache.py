from dataclasses import replace

import numpy as np
import pytest

from mia_engine.core.outputs import ClassScores, Values
from mia_engine.models.catalogue import MODELS
from mia_engine.models.facts import Facts
from mia_engine.shadows.cache import Cache, Trained


@pytest.fixture
def run(audited, people, tmp_path):
    def run(keys=None, table=None, seed=0):
        (people(200) if table is None else table).to_csv(tmp_path / "people.csv", index=False)
        base = {"data.file": str(tmp_path / "people.csv"), "data.label": "risk", "shadows.count": 4}
        return audited(None, "decision-tree", ["loss", "rmia"], base | (keys or {}), seed=seed)

    return run


def test_more_shadows_train_only_the_new_ones(run):
    run({"shadows.count": 16})
    assert run({"shadows.count": 32}).result().to_json()["shadows"] == {"trained": 16, "reused": 16}


def test_other_data_recipe_or_seed_never_reuses_a_shadow(run, people):
    cell, label = people(200), people(200)
    cell.loc[7, "loan"] += 1
    label.loc[7, "risk"] = "high" if label.loc[7, "risk"] == "low" else "low"
    run()
    for other in (run(table=cell), run(table=label), run({"model.max_depth": 9}), run(seed=1)):
        assert other.result().to_json()["shadows"] == {"trained": 4, "reused": 0}
    assert run().result().to_json()["shadows"] == {"trained": 0, "reused": 4}


def test_damaged_entries_are_trained_again(run, home):
    before = run().scores("rmia")
    for entry in home.glob("cache/*/*.npz"):
        entry.write_bytes(entry.read_bytes()[:900])
    after = run()
    assert after.result().to_json()["shadows"]["trained"] == 4
    assert (after.scores("rmia") == before).all()


def test_an_entry_with_any_byte_wrong_is_missing_or_intact(tmp_path):
    cache, values = Cache(tmp_path), Values.of([1.0, 2.0])
    cache.put("key", Trained(values, Facts(epsilon=1), {"w": np.ones(2)}))
    whole = (tmp_path / "key.npz").read_bytes()
    assert cache.has("key")
    for at in range(len(whole)):
        (tmp_path / "key.npz").write_bytes(whole[:at] + bytes([whole[at] ^ 136]) + whole[at + 1 :])
        if cache.has("key"):
            found = cache.outputs("key").values.tolist(), cache.facts("key"), *cache.weights("key")
            assert found == ([1, 2], Facts(epsilon=1), "w")


def test_a_diverging_shadow_is_reported(run, monkeypatch):
    tree = MODELS["decision-tree"]

    def train(settings, inputs, jobs):
        [model] = tree.train(settings, inputs, jobs)
        broken = replace(model, ask=lambda _, rows: ClassScores(np.full((len(rows), 2), np.nan)))
        return [model if jobs[0].watch else broken]

    monkeypatch.setitem(MODELS, tree.name, replace(tree, train=train))
    attacks = run().result().to_json()["attacks"]
    assert [one["status"] for one in attacks.values()] == ["ok", "failed"]
    assert "A shadow model failed. Training diverged" in attacks["rmia"]["reason"]

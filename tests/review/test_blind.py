from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.shifted import shifted
from mia_engine.data.dataset import ImageFormat
from mia_engine.data.labelled import Wishes, labelled
from mia_engine.review.blind import blind_baselines


def baselines(table, **kind):
    labels = pd.Series(np.arange(len(table)) % 2)
    records = labelled(table, labels, Wishes(), **kind)
    return blind_baselines(replace(records, trained=records.rows < len(table) // 2), 0)


def test_only_the_shifted_columns_are_named(people):
    table = people()
    assert not any(one["fired"] for one in baselines(table).values())
    table.loc[:299, "age"] += 15
    table.loc[:120, "town"] = "Cork"
    assert set(baselines(table)["records"]["columns"]) == {"age", "town"}


def test_longer_texts_are_noticed():
    lengths = np.random.default_rng(0).integers(3, 12, 300) + 4 * (np.arange(300) < 150)
    table = pd.DataFrame({"text": ["word " * length for length in lengths]})
    assert "length in words" in baselines(table)["records"]["columns"]


def test_brighter_images_are_noticed():
    pixels = np.random.default_rng(0).integers(0, 200, (300, 64))
    pixels[:150] += 8
    table = pd.DataFrame(pixels).add_prefix("p")
    assert baselines(table, image=ImageFormat((8, 8, 1)))["records"]["columns"] == ["brightness"]


@pytest.mark.parametrize("difference", [{"wrong": 0.15}, {"shift": 0.6}])
def test_harder_non_members_are_no_leak_and_matching_removes_them(outputs_audited, difference):
    result = outputs_audited(shifted(0, **difference))
    assert result["attacks"]["loss"]["p_value"] < 0.01
    assert result["baselines"]["difficulty"]["fired"]
    assert result["verdict"]["level"] == "inconclusive"
    assert [one["code"] for one in result["warnings"]] == ["distribution-shift"]
    matched = outputs_audited(shifted(0, **difference), keys={"data.match": True})
    assert matched["attacks"]["loss"]["auc"] == pytest.approx(0.5, abs=0.05)
    assert not matched["warnings"] and matched["verdict"]["level"] != "leak"


def test_what_matching_leaves_of_a_shift_is_no_leak(outputs_audited):
    tables = (shifted(seed, 600, shift=0.6) for seed in range(3))
    results = [outputs_audited(table, keys={"data.match": True}) for table in tables]
    assert any(one["verdict"]["p_value"] < 0.05 for one in results)
    assert not any(one["verdict"]["level"] == "leak" for one in results)
    assert not any(row["flagged"] for one in results for row in one["groups"]["rows"])


def test_a_real_leak_survives_a_shift_and_matching(outputs_audited):
    for keys in ({}, {"data.match": True}):
        result = outputs_audited(shifted(0, 400, shift=0.6, lift=5), keys=keys)
        assert result["verdict"]["level"] == "leak"


def test_the_official_split_of_sst_2_is_shifted(audited, real_data):
    keys = {"data.split": "official", "data.records": 800}
    result = audited("sst-2", "logistic-regression", ["loss"], keys).result()
    assert "length in words" in result["baselines"]["records"]["columns"]
    assert result["verdict"]["level"] == "inconclusive"

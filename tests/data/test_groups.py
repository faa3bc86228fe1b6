import re

import numpy as np
import pandas as pd
import pytest

from mia_engine.core.errors import NotApplicableError
from mia_engine.data.groups import by_cluster, by_column
from mia_engine.data.inputs import Table
from mia_engine.data.labelled import ReadOptions, labelled


def records_of(table, text=""):
    return labelled(Table(table), pd.Series(np.arange(len(table)) % 2), ReadOptions(), text=text)


def meant_by(words, table):
    """The records that a reader would pick, given only the words."""
    chosen = np.ones(len(table), dtype=bool)
    for part in words.split(" and "):
        name, rule = part.split(" ", 1)
        cells = table[name]
        if match := re.fullmatch(r"is (not )?(.+)", rule):
            fits = (cells.isna() if match[2] == "empty" else cells == match[2]) != bool(match[1])
        else:
            ends = {end: float(at) for end, at in re.findall(r"(over|up to) ([^ ,]+)", rule)}
            fits = cells.between(ends.get("over", -np.inf), ends.get("up to", np.inf), "right")
            fits |= cells.isna() & rule.endswith("or empty")
        chosen &= fits.to_numpy()
    return chosen


@pytest.mark.parametrize("smallest", [1, 60])
@pytest.mark.parametrize("by", ["age", "loan", "stamp", "capped", "cluster"])
def test_the_words_pick_out_exactly_the_group(people, by, smallest):
    table = people().drop(columns="risk")
    table["stamp"] = 1.7e12 + 100 * np.random.default_rng(0).random(600)
    table["capped"] = table["loan"].clip(upper=1000)
    if by == "cluster":
        table = table[["age", "town"]]
        groups = by_cluster(records_of(table), 6, smallest, 0)
    else:
        groups = by_column(records_of(table), by, 4, smallest)
    assert np.bincount(groups.codes).min() >= smallest
    for code, words in enumerate(groups.names):
        assert (meant_by(words, table) == (groups.codes == code)).all(), words


def test_long_numbers_stay_apart_and_rare_values_are_pooled():
    table = pd.DataFrame({"code": [1000001.0, 1000002.0] * 6, "town": list("aaaaabbbbbcd")})
    assert by_column(records_of(table), "code", 4, 1).names == (
        "code is 1000001",
        "code is 1000002",
    )
    assert by_column(records_of(table), "town", 3, 2).names[-1] == "town is anything else"


def test_clusters_leave_sentences_out(people):
    table = pd.DataFrame({"note": [f"call {at % 7} times" for at in range(600)]})
    with pytest.raises(NotApplicableError, match="need columns"):
        by_cluster(records_of(table, "note"), 2, 10, 0)
    names = by_cluster(records_of(table.assign(age=people()["age"]), "note"), 2, 10, 0).names
    assert [name.split()[0] for name in names] == ["age", "age"]


def test_spellings_are_one_group_though_models_get_each_as_written():
    sex = np.resize(["Male", "Female", "Male", "Female", "male", "FEMALE", "male "], 70)
    sex[0] = "MALE"  # Alone, it would be withheld.
    records = records_of(pd.DataFrame({"sex": sex, "age": np.arange(70) % 2}))
    groups = by_column(records, "sex", 10, 1)
    assert groups.names == ("sex is Female", "sex is Male")
    assert groups.codes.tolist() == ["f" not in one.lower() for one in sex]
    clusters = by_cluster(records, 4, 5, 0).codes
    assert len({*zip(clusters, groups.codes, strict=True)}) == len(set(clusters)) == 4
    assert len(np.unique(records.described.encoded.values[:, 0])) == 2
    assert len(np.unique(records.encoded.values[:, 0])) == 6
    assert records.inputs.given["sex"].tolist() == sex.tolist()

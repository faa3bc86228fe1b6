"""The three tables are read alike however they were saved, or the cause is named."""

import numpy as np
import pandas as pd
import pytest

from mia_engine.core.errors import InputError
from mia_engine.data.settings import DataSettings
from mia_engine.data.synthetic.reading import source_records
from mia_engine.pipeline.intake import read
from mia_engine.review.findings import RULES_OUT, Out
from mia_engine.spec.drafts import from_keys
from mia_engine.spec.presets import build_spec
from tests.synthetic.tables import by_donors, patients, written

TRAIN, TEST = patients(200, 0), patients(200, 1)
SYNTHETIC = by_donors(TRAIN, 0)


@pytest.fixture
def records(tmp_path):
    def of(synthetic=SYNTHETIC, train=TRAIN, test=TEST, **settings):
        settings = {f"data.{key}": one for key, one in settings.items()}
        keys = written(tmp_path, settings, synthetic=synthetic, train=train, test=test)
        return read(build_spec(from_keys(keys.items()))).records

    return of


def codes(found):
    return {code for code, _ in found.notes}


def blocks_a_pass(found):
    return {code for code in codes(found) if Out.NO_EVIDENCE in RULES_OUT[code]}


@pytest.mark.parametrize(
    "saved",
    [
        lambda table: table[table.columns[::-1]].rename(columns=str.upper),
        lambda table: table.assign(ward=table["ward"].str.lower(), sex=" " + table["sex"]),
        lambda table: table.assign(admitted=table["admitted"].dt.strftime("%d.%m.%Y")),
        lambda table: table.assign(age=table["age"] * 1.0),
        lambda table: table.assign(cost=table["cost"].astype("float32").astype(float)),
        lambda table: table.assign(readmitted=table["readmitted"] == "yes"),
        lambda table: table.assign(id=[f"syn-{at:03}" for at in range(len(table))]),
    ],
)
def test_a_copy_has_its_members_cells_however_it_is_saved(records, saved):
    found = records(saved(TRAIN))
    assert found.coding.names == tuple(TRAIN) and found.coding.dates == {"admitted"}
    np.testing.assert_array_equal(found.synthetic.values, found.coding.cells.values[:200])
    assert not blocks_a_pass(found)


def test_a_further_table_gets_the_same_codes_and_new_ones_for_new_values(records):
    coding = records().coding
    more = coding.frame[:50].assign(ward=["Burns", *coding.frame["ward"][1:50]])
    cells, ward = coding.encode(more).values, coding.names.index("ward")
    np.testing.assert_array_equal(cells[1:], coding.cells.values[1:50])
    assert cells[0, ward] > coding.cells.values[:, ward].max()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"synthetic": SYNTHETIC.drop(columns="cost")}, "train table has 'cost'.*data.ignore=cost"),
        ({"synthetic": SYNTHETIC.assign(extra=SYNTHETIC["age"])}, "synthetic table has 'extra'"),
        ({"synthetic": SYNTHETIC.rename(columns={"sex": "gender"})}, "'sex'.*'gender'.*alike"),
        ({"test": TEST.drop(columns="ward")}, "only the train table has 'ward'"),
        ({"synthetic": SYNTHETIC.assign(sex=SYNTHETIC["sex"].str[0])}, "'sex'.*Spell each"),
        ({"synthetic": SYNTHETIC.replace("Day surgery", "Day_surgery")}, "'Day_surgery'.*'Day s"),
        ({"synthetic": SYNTHETIC.replace("Oncology", "Onkology")[:60]}, "'Onkology'.*'Oncology'"),
        ({"synthetic": SYNTHETIC.assign(sex=SYNTHETIC["sex"].factorize()[0])}, "'sex'.*alike"),
        ({"synthetic": pd.concat([SYNTHETIC, TRAIN[:1].assign(sex="Male.")])}, "'Male.'.*'Male'"),
        ({"synthetic": SYNTHETIC.assign(age="old")}, "'age'.*alike"),
        ({"synthetic": SYNTHETIC[:3]}, "only 3 rows"),
        ({"label": "outcome"}, "no column 'outcome'"),
    ],
)
def test_tables_that_differ_name_the_cause_and_the_remedy(records, changes, message):
    with pytest.raises(InputError, match=message):
        records(**changes)


def test_a_column_that_the_table_lacks_on_purpose_is_no_gap(records):
    found = records(SYNTHETIC.drop(columns="cost"), ignore="cost")
    assert "cost" not in found.coding.names and not blocks_a_pass(found)


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"ignore": "cost"}, "columns-unaudited"),
        ({"synthetic": SYNTHETIC.assign(cost=SYNTHETIC["cost"] * 100)}, "written-otherwise"),
        ({"synthetic": SYNTHETIC.assign(age=SYNTHETIC["age"] / 90)}, "written-otherwise"),
    ],
)
def test_what_could_not_be_compared_rules_out_a_pass(records, changes, code):
    assert blocks_a_pass(records(**changes)) == {code}


def test_sentences_are_said_to_be_unread(records):
    def noted(table):
        return table.assign(
            notes=[f"Seen on the ward, and sent home after {n} days" for n in table["cost"]]
        )

    assert blocks_a_pass(records(noted(SYNTHETIC), noted(TRAIN), noted(TEST))) == {
        "names-unchecked"
    }


def test_ids_are_attacked_unless_none_is_real_and_never_pass(records):
    ids = np.random.default_rng(0).permutation(10**5)[:600]
    train, test = TRAIN.assign(id=ids[:200]), TEST.assign(id=ids[200:400])
    found = records(SYNTHETIC.assign(id=ids[:200][::-1]), train, test)
    at = found.coding.names.index("id")
    assert "id" not in found.features
    assert set(found.synthetic.values[:, at]) == set(found.coding.cells.values[:200, at])
    found = records(SYNTHETIC.assign(id=ids[400:]), train, test)
    assert codes(found) == {"names-unchecked"} and "id" not in found.coding.names


def test_many_codes_that_recur_are_not_taken_for_made_up_ones(records):
    train, test = (one.assign(area=[f"A{n % 60}" for n in range(200)]) for one in (TRAIN, TEST))
    found = records(SYNTHETIC.assign(area="Area " + train["area"]), train, test)
    assert blocks_a_pass(found) == {"names-unchecked"}


@pytest.mark.parametrize(
    ("written_as", "blocks"),
    [
        (lambda names: "Mr " + names, True),
        (lambda names: names.where(names.index < 2, "X" + names), True),
        (lambda names: names, True),
        (lambda names: "Row " + names.index.astype(str), False),
    ],
)
def test_names_pass_in_no_spelling_but_a_count_of_the_rows_does(records, written_as, blocks):
    names = pd.Series([f"Patient {number}" for number in range(400)])
    train, test = TRAIN.assign(name=names[:200]), TEST.assign(name=names[200:].array)
    shuffled = names[:200].sample(frac=1, random_state=0, ignore_index=True)
    table = SYNTHETIC.assign(name=written_as(shuffled))
    assert blocks_a_pass(records(table, train, test)) == ({"names-unchecked"} if blocks else set())
    assert blocks_a_pass(records(train, train, test)) == {"names-unchecked"}


def test_a_synthetic_table_in_the_place_of_real_rows_rules_out_a_pass(records):
    assert blocks_a_pass(records(TEST, TRAIN, SYNTHETIC)) == {"groups-share-values"}


def test_a_category_from_a_public_list_does_not_rule_out_a_pass(records):
    found = records(pd.concat([SYNTHETIC, SYNTHETIC[:40].assign(ward="Burns")]))
    assert codes(found) == {"made-up-values"}


def test_a_column_of_nearly_all_zeros_is_not_taken_for_other_units(records):
    days = np.where(np.arange(200) < 10, 3 * np.arange(200) + 1, 0)
    train, test = TRAIN.assign(days=days), TEST.assign(days=days)
    assert not codes(records(SYNTHETIC.assign(days=days * (days < 12)), train, test))


def test_equal_rows_are_different_people_only_where_chance_explains_them(records):
    few = ["age", "sex", "ward"]
    found = records(SYNTHETIC[few], TRAIN[few], TEST[few])
    assert found.in_both == (0, 0) and "chance-twins" in codes(found)
    assert records(test=pd.concat([TEST, TRAIN[:40]])).in_both == (40, 40)
    twice = pd.concat([TRAIN, TRAIN]).sample(frac=1, random_state=0)
    assert records(train=twice[:200], test=twice[200:]).in_both[1] > 60


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"data.synthetic": "s.csv"}, "needs the real rows"),
        ({"model.name": "knn"}, "takes no --model"),
        ({"defence.decimals": 2}, "defence.decimals is for a model"),
        ({"preset": "paper"}, "not for a synthetic table"),
        ({"attacks": "loss"}, "It is for a model"),
        ({"generator.name": "trees"}, "cannot go with --synthetic"),
    ],
)
def test_settings_of_models_are_refused(keys, message):
    files = {} if "data.synthetic" in keys else {"data.synthetic": "s.csv", "data.train": "t.csv"}
    with pytest.raises(InputError, match=message):
        build_spec(from_keys((files | keys).items()))


def test_the_attacks_on_tables_do_not_run_on_a_model():
    with pytest.raises(InputError, match="It is for a synthetic table"):
        build_spec({"data": {"dataset": "anes96"}, "model": "knn", "attacks": ["distance"]})


def test_too_many_columns_are_refused():
    wide = pd.DataFrame(np.eye(1001)[:9]).add_prefix("c")
    with pytest.raises(InputError, match="1,001 columns"):
        source_records(wide, DataSettings(file="wide.csv", task="synthesis"), wide)

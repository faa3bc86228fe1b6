"""Codes and IDs keep their leading zeros, and Excel's serial numbers are dates."""

import numpy as np
import pandas as pd
import pytest

from mia_engine.core.errors import InputError
from mia_engine.data.readers.codes import find_codes
from mia_engine.data.settings import DataSettings
from mia_engine.data.sources import load_records


@pytest.fixture
def read(tmp_path):
    """The records of a train and a test file with these columns, in the order of their rows."""

    def records_of(train, test, **settings):
        for name, columns in (("train", train), ("test", test)):
            table = pd.DataFrame(columns)
            table["x"] = np.arange(len(table)) + (0.5 if name == "test" else 0.25)
            table.assign(y=np.arange(len(table)) % 2).to_csv(tmp_path / f"{name}.csv", index=False)
        paths = {name: str(tmp_path / f"{name}.csv") for name in ("train", "test")}
        records = load_records(DataSettings(**paths, label="y", **settings), 0)
        return records.take(np.argsort(records.rows))

    return records_of


@pytest.mark.parametrize(
    ("codes", "settings"),
    [
        (["0420", "420"], {}),
        (["0420", "420", "V10"], {}),
        (["12345678901234567890", "12345678901234567891"], {}),
        (["250.0", "250.00", "042.1"], {"categories": "code"}),
    ],
)
def test_codes_stay_apart(read, codes, settings):
    column = {"code": codes * 6}
    assert read(column, column, **settings).features["code"].tolist() == codes * 12


def test_a_file_that_lost_its_zeros_does_not_give_membership_away(read):
    records = read({"code": ["0420", "1100"] * 10}, {"code": [420, 1100] * 10})
    assert records.features["code"].tolist() == ["0420", "1100"] * 20
    with pytest.raises(InputError, match=r"'code'.* test table has lost its zeros"):
        read({"code": ["0420", "420"] * 10}, {"code": [420] * 20})


def test_people_differ_by_their_zeros(read):
    train, test = ([f"{zero}{at // 2 + 1}" for at in range(20)] for zero in ("0", "00"))
    assert len(set(read({"who": train}, {"who": test}, person="who").person)) == 20


def test_two_files_can_name_their_id(read):
    train, test = ([f"{zero}{at + 1}" for at in range(12)] for zero in ("0", ""))
    records = read({"Claim": train}, {"claim": test}, id="CLAIM")
    assert list(records.features) == ["x"]
    assert records.whereabouts()["id"].tolist() == train + test
    with pytest.raises(InputError, match=r"test.csv: data.id: There is no column 'claim'"):
        read({"claim": train}, {"other": test}, id="claim")


def test_an_id_is_found_with_its_zeros_or_by_a_list_that_lost_them():
    assert find_codes(["420", "0420", "a"], ["0420", "420", "A", "042"]).tolist() == [1, 0, 2, -1]
    assert find_codes(["420", "0420", "07"], [7, 420]).tolist() == [2, -1]


DAYS = pd.date_range("2023-01-01", periods=12, freq="30D")
SERIAL = list(range(44927, 44927 + 360, 30))
WRITTEN = list(DAYS.strftime("%Y-%m-%d"))


@pytest.mark.parametrize(
    ("name", "train", "test"),
    [
        ("OrderDate", SERIAL, SERIAL),
        ("admitted", SERIAL, SERIAL),
        ("date", SERIAL, WRITTEN),
        ("seen", WRITTEN, WRITTEN[:6] + SERIAL[6:]),
        ("seen", WRITTEN, SERIAL),
    ],
)
def test_serial_numbers_are_dates_and_the_model_gets_the_train_files(read, name, train, test):
    records = read({name: train}, {name: test})
    years = records.features[name]
    assert np.allclose(years, np.tile(2023 + np.arange(12) * 30 / 365.2425, 2), atol=0.005)
    assert records.inputs.given[name].tolist() == train * 2
    assert records.inputs.movable.tolist() == [False, True]


@pytest.mark.parametrize(
    ("name", "values"), [("salary", SERIAL), ("candidate", SERIAL), ("days_to_date", range(12))]
)
def test_other_numbers_stay_numbers(read, name, values):
    column = {name: list(values)}
    assert read(column, column).features[name].tolist() == list(values) * 2

"""Dates are dates, however each file spells them."""

import pickle
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from mia_engine.core.errors import InputError
from mia_engine.data.settings import DataSettings
from mia_engine.data.sources import load_records

DAYS = pd.Series(pd.date_range("2020-01-01", periods=120, freq="9D"))
EARLY = pd.Series([pd.Timestamp(2021, 1 + at % 12, 1 + at // 12) for at in range(120)])
SPELLINGS = [
    "%Y-%m-%d",
    "%d/%m/%Y",
    "%-m/%-d/%Y",
    "%d.%m.%y",
    "%d-%b-%y",
    "%B %-d, %Y",
    "%Y-%m-%dT%H:%M:%SZ",
    "%m/%d/%Y %I:%M %p",
]


@pytest.fixture
def files(tmp_path):
    def write(train, test, days=DAYS):
        table = pd.DataFrame({"day": days, "late": days > days.median()})
        for name, spelling in (("train", train), ("test", test)):
            table.to_csv(tmp_path / f"{name}.csv", index=False, date_format=spelling)
        return {name: str(tmp_path / f"{name}.csv") for name in ("train", "test")} | {
            "label": "late"
        }

    return write


def read(keys, **more):
    records = load_records(DataSettings(**keys, **more), 0)
    return records.take(np.argsort(records.rows))


def assert_years(records, days):
    years = days.dt.year + (days.dt.day_of_year - 1) / 365.25
    assert_allclose(records.features["day"], [*years, *years], atol=0.003, rtol=0)
    assert records.notes == ()


@pytest.mark.parametrize(("train", "test"), [*pairwise([*SPELLINGS, SPELLINGS[0]])])
def test_two_spellings_give_the_same_numbers(files, train, test):
    records = read(files(train, test))
    assert_years(records, DAYS)
    assert records.inputs.frame["day"].tolist() == DAYS.dt.strftime(train).tolist() * 2


@pytest.mark.parametrize("spelling", SPELLINGS[:6])
def test_a_date_that_the_train_file_lacks_is_spelt_as_it_would(files, spelling):
    keys, later = files(spelling, "%Y/%m/%d"), DAYS + pd.Timedelta(days=1)
    pd.DataFrame({"day": later, "late": [True, False] * 60}).to_csv(keys["test"], index=False)
    assert read(keys).inputs.frame["day"][120:].tolist() == later.dt.strftime(spelling).tolist()


def test_an_unclear_order_is_said_and_can_be_set(files):
    with pytest.raises(InputError, match=r"'day', row 2.*test table the day and.*data\.dates"):
        read(files("%Y-%m-%d", "%m/%d/%Y", EARLY))
    assert_years(read(files("%Y-%m-%d", "%m/%d/%Y", EARLY), dates="month-first"), EARLY)
    [(code, message)] = read(files("%d/%m/%Y", "%d/%m/%Y", EARLY)).notes
    assert code == "unread-dates" and "data.dates" in message
    assert_years(read(files("%d/%m/%Y", "%d/%m/%Y", EARLY), dates="day-first"), EARLY)


def test_gaps_are_gaps_and_a_stray_word_is_named(files):
    cells = DAYS.dt.strftime("%Y-%m-%d")
    keys = files("%Y-%m-%d", "%Y-%m-%d")

    def write(days):
        pd.DataFrame({"day": days, "late": [True, False] * 60}).to_csv(keys["test"], index=False)

    write(cells.mask(DAYS.index == 3, "NA").mask(DAYS.index == 4))
    assert np.flatnonzero(read(keys).features["day"].isna()).tolist() == [123, 124]
    write(cells.mask(DAYS.index == 3, "soon"))
    assert "row 5 of the test table holds 'soon'" in read(keys).notes[0][1]
    write(43831 + DAYS.index)
    assert read(keys).features["day"].iloc[120] == pytest.approx(2020, abs=0.01)
    write(DAYS.index)
    with pytest.raises(InputError, match="In the train table this column is dates"):
        read(keys)


def test_dates_can_be_kept_as_categories(files):
    assert read(files("%Y-%m-%d", "%d/%m/%Y"), categories="day").encoded.categorical.all()


def from_text(table):
    return from_dates(table.assign(day=pd.to_datetime(table["day"], format="%d/%m/%Y")))


def from_dates(table):
    return (table["day"].dt.year * 400 + table["day"].dt.day_of_year).to_frame()


TEXTS = DAYS.dt.strftime("%d/%m/%Y")


@pytest.mark.parametrize(
    ("step", "days"),
    [
        (OneHotEncoder(handle_unknown="ignore"), TEXTS),
        (OneHotEncoder(handle_unknown="ignore"), pd.to_datetime(TEXTS, dayfirst=True)),
        (FunctionTransformer(from_text), TEXTS),
        (FunctionTransformer(from_dates), DAYS),
    ],
    ids=["encoded text", "encoded dates", "parsed by the model", "parsed before"],
)
def test_a_users_model_gets_dates_as_it_was_trained_on_them(files, audited, tmp_path, step, days):
    model = make_pipeline(step, DecisionTreeClassifier()).fit(
        days.to_frame("day"), DAYS.index >= 60
    )
    (tmp_path / "model.pkl").write_bytes(pickle.dumps(model))
    keys = {f"data.{key}": one for key, one in files("%d/%m/%Y", "%Y-%m-%d").items()}
    keys |= {"target.file": str(tmp_path / "model.pkl"), "target.trust_code": True}
    target = audited(keys=keys).result().target
    assert (target.train_score, target.test_score) == (1, 1)


def test_our_models_learn_from_the_order_of_dates(files, audited):
    keys = files("%d/%m/%Y", "%Y-%m-%d")
    later = pd.DataFrame({"day": DAYS + pd.Timedelta(days=1), "late": DAYS.index >= 60})
    later.to_csv(keys["test"], index=False)
    folder = audited(model="decision-tree", keys={f"data.{key}": one for key, one in keys.items()})
    assert folder.result().target.test_score == 1

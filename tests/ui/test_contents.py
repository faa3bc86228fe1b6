"""What "Show contents" makes of the records' stored columns."""

import numpy as np
import pandas as pd

from mia_engine.data.readers.dates import as_years
from mia_engine.present.contents import masked_rows, with_dates


def test_dates_are_written_out_and_other_numbers_are_left():
    days = pd.Series(pd.to_datetime(["1931-02-28", None, "2024-12-31"]))
    numbers = {
        "year": [1999.0, 2000.0, 2024.0],
        "half": [1999.5, 2000.25, 2024.125],
        "cost": np.random.default_rng(0).uniform(1900, 2100, 3),
        "empty": np.nan,
    }
    timed = days + pd.Timedelta("08:15:01")
    stored = pd.DataFrame({"born": as_years(days), "seen": as_years(timed), **numbers})
    shown = with_dates(stored, np.array([2, 1, 0]))
    assert shown["born"].fillna("").tolist() == ["2024-12-31", "", "1931-02-28"]
    assert shown["seen"].iloc[0] == "2024-12-31 08:15:01"
    assert shown[list(numbers)].equals(stored[list(numbers)][::-1])


def test_details_are_masked_and_categories_stay_readable():
    row = {"sex": "Female", "ward": "Day surgery", "born": "1931-02-28", "age": 93}
    personal = {
        "surname": "Quux",
        "contact": "qx@example.org",
        "note": "seen by Dr Zork on the ward",
        "carer": "zed",
    }
    shown = masked_rows(pd.DataFrame([row | personal]), frozenset({"zed"}), of_texts=False)
    assert shown.iloc[0].to_dict() == row | {
        "surname": "••••",
        "contact": "••@•••••••.•••",
        "note": "seen by Dr •••• on the ward",
        "carer": "•••",
    }


def test_even_a_short_text_is_masked_as_prose():
    shown = masked_rows(pd.DataFrame({"text": ["ask Quux"]}), frozenset(), of_texts=True)
    assert shown["text"].tolist() == ["ask ••••"]

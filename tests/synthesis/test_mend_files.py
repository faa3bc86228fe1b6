"""The mended file is the user's own, and holds exactly the values that were audited."""

import datetime as dt

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mia_engine.data.inputs import Table
from mia_engine.data.readers.dates import find_dates
from mia_engine.data.readers.tables import read_table
from mia_engine.data.writers.stored import Stored
from mia_engine.synthesis.mend.mend import Mend
from mia_engine.synthesis.mend.settings import MendSettings
from mia_engine.synthesis.mend.written import mended_file
from mia_engine.synthesis.release import Release


def release_in(path, order="day-first"):
    table = read_table(path).drop(columns="id", errors="ignore")
    dates, _ = find_dates(table, order)
    cells = Table(table, from_file=True, dates=dates).with_categories().encoded
    return Release(cells, cells, tuple(table), len(cells), dates=frozenset(dates))


def mended(path, rows=None, order="day-first", **settings):
    """The file's bytes, once reading them back has been seen to give the audited table."""
    mend = Mend.of(MendSettings(**settings), release := release_in(path, order))
    rows = np.ones(len(release.real), dtype=bool) if rows is None else np.array(rows, dtype=bool)
    written = mended_file(Stored.read(path), mend, rows)
    (copy := path.with_name(f"mended{written.suffix}")).write_bytes(written.to_bytes())
    audited, read = mend.release(rows), release_in(copy, order)
    assert read.names == audited.names
    for ours, theirs, coded in zip(
        audited.synthetic.values.T, read.synthetic.values.T, read.real.categorical, strict=True
    ):
        ours, theirs = (pd.factorize(one)[0] if coded else one for one in (ours, theirs))
        np.testing.assert_array_equal(ours, theirs)
    return copy


def test_a_european_csv_keeps_its_form_and_loses_what_was_not_audited(tmp_path):
    (path := tmp_path / "s.csv").write_bytes(
        "id;Größe;Tag;Ort;Notiz;weg\r\n"
        '7;1,74;23.04.2021;Köln;"=a;b";1\r\n'
        "8;1,50;02.11.2020;Köln; 007 ;2\r\n"
        "9;NA;;Ulm;-x;3\r\n"
        "10;-0,26;31.12.2019;;y;4\r\n"
        "11;2,01;01.01.2018;Bonn;z;5\r\n".encode("cp1252")
    )
    settings = {"drop": "WEG", "round": "Größe=0.1,Tag=month", "pool": "Ort=2"}
    assert mended(path, [1, 1, 1, 1, 0], **settings).read_bytes().decode("cp1252") == (
        "Größe;Tag;Ort;Notiz\r\n"
        '1,7;01.04.2021;Köln;"=a;b"\r\n'
        "1,5;01.11.2020;Köln; 007 \r\n"
        "NA;;Other;-x\r\n"
        "-0,3;01.12.2019;;y\r\n"
    )


@pytest.mark.parametrize(
    ("name", "cells", "to", "expected"),
    [
        ("pay", ["$1,234.50", "$20.00", "-$76.10"], "50", ["$1250", "$0", "-$100"]),
        ("share", ["12.4%", "7%", "99.9%"], "0.05", ["10%", "5%", "100%"]),
        ("x", ["1.2344", "0.15", "7"], "0.005", ["1.2350", "0.150", "7.0000"]),
        ("x", ["0.15", "40.0", "41"], "0.1", ["0.2", "40.0", "41.0"]),
        ("seen", ["3/14/2021", "12/2/2020", "1/31/2019"], "month", ["3/1/2021", "12/1/2020"]),
        ("seen", ["2021-03-04 10:30:00", "2020-12-31 23:59:59"], "year", ["2021-01-01 00:00:00"]),
        ("seen", ["4 Mar 2021", "15 Dec 2020"], "year", ["1 Jan 2021", "1 Jan 2020"]),
        ("visit_date", ["44270", "44000"], "month", ["44256", "43983"]),
    ],
)
def test_rounded_cells_are_spelt_as_their_column_is(tmp_path, name, cells, to, expected):
    pd.DataFrame({name: cells, "k": "a"}).to_csv(path := tmp_path / "s.tsv", sep="\t", index=False)
    copy = mended(path, order="month-first", round=f"{name}={to}")
    assert list(pd.read_csv(copy, sep="\t", dtype=str)[name][: len(expected)]) == expected


def test_the_pooled_word_is_no_category_that_stays(tmp_path):
    table = pd.DataFrame({"race": ["other", "other", "x", "y"], "k": 1})
    table.to_csv(path := tmp_path / "s.csv", index=False)
    after = pd.read_csv(mended(path, pool="race=2"))
    assert list(after["race"]) == ["other", "other", "Other (pooled)", "Other (pooled)"]


def test_parquet_keeps_its_types_and_no_trace_of_what_was_removed(tmp_path):
    days = [dt.date(2021, 3, 4), dt.date(2020, 12, 31), None, dt.date(2019, 1, 9)]
    columns = {
        "age": pa.array([17, 44, None, 81], pa.int16()),
        "tiny": pa.array([127, 3, 3, 3], pa.int8()),
        "dose": pa.array([0.26, 1.04, 2.5, 1], pa.float32()),
        "day": pa.array(days),
        "town": pa.array(["Ulm", "Ulm", "Secretville", None]).dictionary_encode(),
        "job": pa.array(["a", "a", "b", "Astronaut"]).dictionary_encode(),
    }
    stored = pa.table(columns, metadata={"note": "Secretville"})
    pq.write_table(stored, path := tmp_path / "s.parquet")
    rounding = "age=5,tiny=10,dose=0.1,day=year"
    copy = mended(path, [1, 1, 1, 0], round=rounding, pool="town=2")
    after = pq.read_table(copy)
    assert after.drop_columns("tiny").schema.types == stored.drop_columns("tiny").schema.types
    assert after["tiny"].to_pylist() == [130, 0, 0]
    assert after["day"].to_pylist() == [dt.date(2021, 1, 1), dt.date(2020, 1, 1), None]
    assert after["town"].chunk(0).dictionary.to_pylist() == ["Ulm", "Other"]
    assert after["job"].chunk(0).dictionary.to_pylist() == ["a", "b"]
    assert not after.schema.metadata


def test_another_format_becomes_csv(tmp_path):
    table = pd.DataFrame({"age": [17, 44], "town": ["Ulm", None]})
    table.to_json(path := tmp_path / "s.jsonl", orient="records", lines=True)
    assert mended(path, round="age=10").read_text() == "age,town\n20,Ulm\n40,\n"

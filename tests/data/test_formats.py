"""Packed files, JSON lines, Excel's text files, and the quick way through a regular file."""

import csv
import gzip
import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from mia_engine.core.errors import InputError
from mia_engine.data.readers.delimited import read_delimited
from mia_engine.data.readers.formats import as_utf8
from mia_engine.data.readers.limits import LIMITS
from mia_engine.data.readers.notes import notes_of
from mia_engine.data.readers.places import row_name
from mia_engine.data.readers.strings import TEXT
from mia_engine.data.readers.tables import join_tables, read_table, tidy_table

CLEAN = pd.DataFrame(
    {"âge": [34, 51, 29], "fee": [1.234, np.nan, -0.5], "city": ["Orléans", None, "Zürich – €"]}
).astype({"city": TEXT})
CSV = CLEAN.to_csv(index=False)
LINES = CLEAN.to_json(orient="records", lines=True)
quick = settings(max_examples=150)


def zipped(path, files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


WRITERS = {
    "excel.csv": lambda path: path.write_bytes(CSV.replace("\n", "\r\n").encode("cp1252")),
    "unicode.txt": lambda path: CLEAN.to_csv(path, sep="\t", encoding="utf-16", index=False),
    "t.jsonl": lambda path: path.write_text(LINES),
    "marked.jsonl": lambda path: path.write_text("\ufeff" + LINES.replace("\n", "\r\n\r\n")),
    "t.jsonl.gz": lambda path: CLEAN.to_json(path, orient="records", lines=True),
    "t.csv.gz": CLEAN.to_csv,
    "t.gz": CLEAN.to_csv,
    "t.csv.zip": CLEAN.to_csv,
    "parquet.zip": lambda path: zipped(path, {"t.parquet": CLEAN.to_parquet()}),
    "mac.ZIP": lambda path: zipped(
        path, {"d/t.csv": CSV, "__MACOSX/d/._t.csv": "x", "d/README.txt": "x", "d/_SUCCESS": ""}
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_clean_table(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert_frame_equal(read_table(tmp_path / name), CLEAN, check_exact=True)


@quick
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff"), min_size=1))
def test_utf8_is_never_taken_for_anything_else(text):
    assert as_utf8(text.encode()) == text.encode()


def test_an_accent_at_the_end_of_a_large_file_is_seen():
    text = "a,b\n" * 3_000_000 + "é,b\n"
    assert as_utf8(text.encode("cp1252")) == as_utf8(text.encode()) == text.encode()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.gz", CSV.encode(), "not .gz"),
        ("t.gz", gzip.compress(CSV.encode())[:-12], "damaged"),
        ("t.gz", gzip.compress(b""), "empty"),
        ("t.zip", CSV.encode(), "not .zip"),
        ("t.zip", {"a.csv": CSV, "b.csv": CSV}, "one table, but it holds 'a.csv', 'b.csv'"),
        ("t.zip", {"inner.zip": "x"}, "one table"),
        ("t.jsonl", b'{"a": 1}\n\n{"a": \n', "Row 3 is not a JSON object"),
        ("t.jsonl", b'[{"a": 1}]', "Row 1 is not a JSON object"),
        ("t.jsonl", b"[" * 100_000, "Row 1 is not a JSON object"),
        ("t.jsonl", b'{"a": 1.5}\n\n{"a": Infinity}', "'a', row 3"),
    ],
    ids=range(10),
)
def test_a_bad_file_gets_a_message_with_the_cause(tmp_path, name, content, message):
    path = tmp_path / name
    zipped(path, content) if isinstance(content, dict) else path.write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_table(path)


def test_packed_files_have_limits(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="unusual compression"):
        read_table(zipped(tmp_path / "t.zip", {"t.csv": CSV}, zipfile.ZIP_BZIP2))
    monkeypatch.setitem(LIMITS, "bytes once unpacked", 20)
    for name in ("t.csv.gz", "t.csv.zip"):
        CLEAN.to_csv(tmp_path / name)
        with pytest.raises(InputError, match="limit of 20 bytes once unpacked"):
            read_table(tmp_path / name)
    monkeypatch.setitem(LIMITS, "files in a zip", 1)
    with pytest.raises(InputError, match="limit of 1 files"):
        read_table(zipped(tmp_path / "t.zip", {"t.csv": "a", "b": ""}))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_too_many_columns_are_refused_from_the_header(tmp_path, monkeypatch, encoding):
    header = ",".join(f"column_{at}" for at in range(20_001))
    (tmp_path / "t.csv").write_text(header + ("\n" + ",".join(["0.5"] * 20_001)) * 20, encoding)
    monkeypatch.delattr("mia_engine.data.readers.tables.recoded")
    with pytest.raises(InputError, match="limit of 20,000 columns"):
        read_table(tmp_path / "t.csv")


def test_a_column_of_lists_is_left_out_with_a_note(tmp_path):
    (tmp_path / "t.jsonl").write_text('{"a": 1, "tags": ["x"]}\n{"a": 2, "b": true}')
    table = read_table(tmp_path / "t.jsonl")
    assert list(table) == ["a", "b"]
    assert "'tags'" in notes_of(table)[0][1]


@pytest.mark.parametrize("side", ["train", "test"])
def test_a_column_of_one_table_is_left_out_with_a_note(side):
    tables = {"train": CLEAN, "test": CLEAN, side: CLEAN.assign(weight=1)}
    joined = join_tables(*map(tidy_table, tables.values()))
    assert list(joined) == list(CLEAN)
    assert f"only the {side} table has 'weight'" in notes_of(joined)[0][1]


_CELLS = ["0.25", "", "a", "é b", "1,234", 'a"b', '"', "two\nlines", " padded ", 'he said "x", so']


@quick
@given(
    st.sampled_from(["", "Title\n\n", '"Two\nlines"\n', "Wave 2, spring\n"]),
    st.lists(st.lists(st.sampled_from(_CELLS), min_size=2, max_size=2), max_size=4),
    st.sampled_from(["\n", "\r\n", "\n\n", "\n,,\n", "\n \n", ",\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_pythons_csv_module_writes_is_read_back(title, cells, end, quoting):
    rows = [["7", *row] for row in [["x", "y"], ["x", "y"], *cells]]
    file = io.StringIO()
    csv.writer(file, quoting=quoting).writerows([["a", "b", "c"], *rows])
    text = title + file.getvalue().replace("\r\n", end)
    table, _ = read_delimited(text.encode())
    assert (list(table), table.to_numpy().tolist()) == (["a", "b", "c"], rows)
    numbered = enumerate(csv.reader(io.StringIO(text, newline="")), 1)
    last = max(number for number, row in numbered if row[:1] == ["7"])
    assert row_name(table["a"], len(rows) - 1) == f"row {last}"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('a,b\n"two\nlines",1\n\n2,"so" he said\n', "quote in row 4"),
        ("a,b,\n1,2,\na,b,\n", "header is repeated in row 3"),
        (f"a,b\n1,{'é' * 131_072}\n2,{'x' * 131_073}\n", "cell in row 3 has over 131,072"),
    ],
    ids=["quote", "header", "long cell"],
)
def test_a_fault_is_named_by_its_row(text, message):
    with pytest.raises(InputError, match=message):
        read_delimited(text.encode())

import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook
from pandas.testing import assert_frame_equal

from mia_engine.core.errors import InputError
from mia_engine.data.labels import class_names, sorted_classes
from mia_engine.data.readers.limits import LIMITS
from mia_engine.data.readers.strings import TEXT
from mia_engine.data.readers.tables import (
    find_column,
    join_tables,
    read_table,
    tidy_table,
)

CLEAN = pd.DataFrame(
    {"age": [34, 51, 29], "Ratio": [1.234, np.nan, -0.5], "city": ["Zürich", "None", "Oslo"]}
).astype({"city": TEXT})
CSV = "age,Ratio,city\n34,1.234,Zürich\n51,,None\n29,-0.5,Oslo\n"
quick = settings(max_examples=60)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tables")


@pytest.fixture(scope="module")
def read(folder):
    def read(content, name="table.csv"):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(folder / name)

    return read


SPELLINGS = {
    "clean": CSV,
    "tabs": CSV.replace(",", "\t"),
    "decimal commas": CSV.replace(",", ";").replace(".", ","),
    "byte-order mark": "\ufeff" + CSV,
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": CSV.replace("\n", "\r"),
    "title": "Survey\n\n" + CSV,
    "title with a comma": "Survey, wave 2\n" + CSV,
    "padded title": "Survey,,\n,,\n" + CSV,
    "separator hint": "sep=;\n" + CSV.replace(",", ";"),
    "empty rows": CSV.replace("\n", "\n\n,,\n"),
    "spaces": CSV.replace(",", " , ").replace("Oslo", '"Oslo" '),
    "trailing separator": CSV.replace("\n", ",\n"),
    "decomposed accent": CSV.replace("ü", "u\u0308"),
    "NA": CSV.replace(",,", ",NA,"),
    "question mark": CSV.replace(",,", ",?,"),
    "sheet error": CSV.replace(",,", ",#DIV/0!,"),
    "pandas index": CLEAN.to_csv(),
    "pandas index twice": CLEAN.rename_axis("Unnamed: 0").reset_index().to_csv(),
    "reset index": CLEAN.reset_index().to_csv(index=False),
    "R row names": CLEAN.set_axis([1, 2, 3]).to_csv(index_label=False),
    "R's X": CLEAN.set_axis([1, 2, 3]).to_csv(index_label="X"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_clean_table(read, spelling):
    assert_frame_equal(read(SPELLINGS[spelling]), CLEAN, check_exact=True)


def test_workbook_with_title_margin_and_index(folder):
    with pd.ExcelWriter(folder / "t.XLSX", engine="openpyxl") as writer:
        pd.DataFrame({"Notes": ["See the data"]}).to_excel(writer, sheet_name="Notes", index=False)
        CLEAN.to_excel(writer, sheet_name="Data", startrow=2, startcol=1)
        writer.sheets["Data"]["A1"] = "Survey"
    assert_frame_equal(read_table(folder / "t.XLSX"), CLEAN, check_exact=True)


def test_parquet_with_a_saved_index_and_other_types(folder):
    stored = CLEAN.astype({"age": "uint8", "Ratio": "float32", "city": "category"})
    stored.set_axis([7, 2, 4]).to_parquet(folder / "t.parquet")
    assert_frame_equal(read_table(folder / "t.parquet"), CLEAN, check_exact=True)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ('x,y\n"1,234",0.5\n2,1\n', [1234, 2]),
        ("x;y\n1,234;0,5\n2;1\n", [1.234, 2]),
        ("x;y\n1.234;0,5\n2;1\n", [1234, 2]),
        ("x,y\n1.234,5\n2,1\n", [1.234, 2]),
        ("x;y\n1\u00a0234,5;1\n−2;1\n", [1234.5, -2]),
        ('x,y\n"$1,200.50",1\n($3),1\n', [1200.5, -3]),
        ("x,y\n12.5%,1\n7%,1\n", [0.125, 0.07]),
        ("x,y\n0x10,1\n2,1\n", ["0x10", "2"]),
        ("x,y\n1,1\n2,1\n3+,1\n", ["1", "2", "3+"]),
        ("x,y\nTRUE,1\nfalse,1\n", ["True", "False"]),
        ("id,y\n007,1\n1e5,1\n", ["007", "1e5"]),
        ("x,y\n9007199254740993,1\n2,1\n", [9007199254740993, 2]),
        ('x,y\n"a,\n\n""b""",1\nc,1\n', ['a,\n\n"b"', "c"]),
        ('x\ty\n"so" he said\t1\n"open\t0\n', ['"so" he said', '"open']),
        ("0,1,label\n5,6,a\n7,8,b\n", [5, 7]),
    ],
)
def test_first_column(read, text, values):
    assert read(text).iloc[:, 0].tolist() == values


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "table.csv: The file is empty"),
        ("\n ,\n", "empty"),
        ("a,b\n", "header .* but no rows"),
        ("1.5,2\n3,4\n", "header is missing"),
        ("a,b\n1,2\n".encode("utf-16-le"), "not text"),
        ("Title\na,b\n1,2\n\n3,4,5\n6,7\n", "2 columns, but row 5 has 3 cells"),
        ("a,b,c\n1,2\n3,4,5\n", "3 columns, but row 2 has 2 cells"),
        ("a,b\nx,y\nx,y,z\nx,y\n", "row 3 has 3 cells"),
        ("a,A \n1,2\n", "repeated: 'a'"),
        ("a,,c\n1,2,3\n", "Column 2 has values but no name"),
        ("a,b\n1,2\na,b\n3,4\n", "header is repeated in row 3"),
        ('a,b\n1,"open\n2,x\n', "quote in row 2"),
        ("Title\n\na,b\n1,2\n\n3,-inf\n", "Column 'b', row 6: found '-inf'"),
        ("a,b\n1,1e999\n", "infinite"),
        ("a;b\n1;2\n1.234;3\n", "row 3: found '1.234'. This is ambiguous"),
        ('a,b\n"1,234",3\n', "found '1,234'. This is ambiguous"),
        ('a,b\n1.234,"1,2"\n', "ambiguous"),
        ("a;b\n1.234;1\n1,234;1\n", "ambiguous"),
        ("a;b\n1.5;1\n2.5;1\n1,5;1\n", "row 4: found '1,5'. The column mixes"),
        ("a,b\n1.5,1\n2,1\n3,1\n4o,1\n", "row 5: found '4o'"),
    ],
)
def test_a_bad_file_gets_a_message_with_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("name", "message"),
    [("t.xlsx", "not an Excel"), ("t.xls", "not an Excel"), ("t.pq", "not Parq"), ("t.x", "type")],
)
def test_the_wrong_format(read, name, message):
    with pytest.raises(InputError, match=message):
        read(CSV, name)


def test_parquet_with_damaged_text(read):
    content = CLEAN.to_parquet(compression=None).replace(b"Oslo", b"Osl\xff")
    with pytest.raises(InputError, match="damaged"):
        read(content, "t.parquet")


def test_a_missing_file(folder):
    with pytest.raises(InputError, match="no such file"):
        read_table(folder / "absent.csv")


def test_several_sheets_are_not_guessed_between(folder):
    with pd.ExcelWriter(folder / "two.xlsx") as writer:
        CLEAN.to_excel(writer, sheet_name="train")
        CLEAN.to_excel(writer, sheet_name="test")
    with pytest.raises(InputError, match="'train', 'test'"):
        read_table(folder / "two.xlsx")


@pytest.mark.parametrize("unit", ["bytes", "rows", "columns", "cells"])
@pytest.mark.parametrize("writer", ["csv", "parquet"])
def test_limits(folder, monkeypatch, unit, writer):
    getattr(CLEAN, f"to_{writer}")(folder / f"t.{writer}")
    monkeypatch.setitem(LIMITS, unit, 2)
    with pytest.raises(InputError, match=f"limit of 2 {unit}"):
        read_table(folder / f"t.{writer}")


def test_a_workbook_is_measured_before_it_is_unpacked(folder, monkeypatch):
    book = Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "far"
    book.save(folder / "far.xlsx")
    with pytest.raises(InputError, match="cells"):
        read_table(folder / "far.xlsx")
    with zipfile.ZipFile(folder / "packed.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", " " * 2000)
    monkeypatch.setitem(LIMITS, "bytes once unpacked", 1000)
    with pytest.raises(InputError, match="unpacked"):
        read_table(folder / "packed.xlsx")


def test_a_long_file_keeps_its_order(read):
    table = read("a,b\n" + "".join(f"{n},{n}.5\n" for n in range(150_000)))
    assert (table["a"] == np.arange(150_000)).all()
    assert (table["b"] == table["a"] + 0.5).all()


@quick
@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=8),
    st.sampled_from([(",", "."), ("\t", "."), (";", ",")]),
)
def test_floats_round_trip_exactly(read, values, style):
    text = pd.DataFrame({"x": values, "y": 0.5}).to_csv(sep=style[0], decimal=style[1])
    assert read(text)["x"].tolist() == values


@settings(max_examples=150)
@given(st.text('ab1.,;\t"\n\r -%é', max_size=30))
def test_any_text_gives_a_table_or_a_message(read, text):
    try:
        table = read(text)
    except InputError:
        return
    assert len(table)
    assert set(map(str, table.dtypes)) <= {"int64", "float64", str(TEXT)}


def test_find_column():
    assert find_column(CLEAN, " RATIO ") == "Ratio"
    with pytest.raises(InputError, match=r"no column 'sex'.*'age', 'Ratio', 'city'"):
        find_column(CLEAN, "sex")


def test_class_names():
    labels = pd.Series([1, 1.0, "1", " 1 ", "Yes", "yes", -0.0, True, "None"], index=[5] * 9)
    assert class_names(labels).tolist() == [*"1111", "yes", "yes", "0", "true", "none"]
    assert sorted_classes(["10", "2", "-1", "2"]) == ["-1", "2", "10"]
    assert sorted_classes(["10", "2", "a"]) == ["10", "2", "a"]


def test_an_empty_label_is_found_in_its_own_file(read):
    joined = join_tables(read("x,y\n1,a\n2,b\n"), read("Title\nY,X\na,1\n\n,2\n"))
    with pytest.raises(InputError, match="'y', row 5 of the test table: the cell is empty"):
        class_names(joined["y"])


@pytest.mark.parametrize(
    ("train", "test", "joined"),
    [
        ([1, 2], ["3.0", " 4"], [1, 2, 3, 4]),
        (["Red", "blue"], ["RED ", "Green"], ["Red", "blue", "Red", "Green"]),
        ([1.0, 2.0], ["2", "3+"], ["1", "2", "2", "3+"]),
        ([1, 0], [False, True], [1, 0, 0, 1]),
        (["Yes", "Yes"], [0, 1], ["Yes", "Yes", "no", "Yes"]),
        (["a", "?"], ["NA", "a"], ["a", np.nan, np.nan, "a"]),
        ([np.nan, np.nan], ["a", "b"], [np.nan, np.nan, "a", "b"]),
        (np.float32([0.1, 0.2]), [0.1, 0.2], [0.1, 0.2, 0.1, 0.2]),
    ],
)
def test_joined_tables_have_one_spelling(train, test, joined):
    table = join_tables(
        tidy_table(pd.DataFrame({"x": train, "n": 1})),
        tidy_table(pd.DataFrame({"N": 2, " X": test})),
    )
    expected = pd.DataFrame({"x": joined, "n": [1, 1, 2, 2]})
    assert_frame_equal(table, expected, check_dtype=False, check_exact=True)


def test_tables_that_do_not_match():
    with pytest.raises(InputError, match="train table has 'age' and only the test table has 'yr'"):
        join_tables(CLEAN, CLEAN.rename(columns={"age": "yr"}))
    with pytest.raises(InputError, match=r"found 'old'. In the train table .* is numbers"):
        join_tables(CLEAN, tidy_table(CLEAN.assign(age="old")))


@pytest.mark.parametrize("name", ["Index", "INDEX", "Level_0"])
def test_an_index_is_dropped_in_any_letter_case(read, name):
    assert list(read(f"{name},x\n0,5\n1,7\n2,5\n")) == ["x"]


def test_a_finished_model_gets_the_spellings_that_it_was_trained_on():
    train, test = pd.DataFrame({"x": ["Red", "red", "?"]}), pd.DataFrame({"x": ["red", "RED"]})
    joined = join_tables(tidy_table(train), tidy_table(test), as_trained=True)
    assert joined["x"].tolist() == ["Red", "red", "?", "red", "Red"]

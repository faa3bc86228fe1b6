"""Stata, SPSS, SAS, Feather, folders of Parquet, and text in a named encoding."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from pandas.testing import assert_frame_equal

from mia_engine.core.errors import InputError
from mia_engine.data.readers import parsed
from mia_engine.data.readers.coded_outputs import read_outputs_table
from mia_engine.data.readers.limits import LIMITS
from mia_engine.data.readers.strings import TEXT
from mia_engine.data.readers.table_file import encoding_of
from mia_engine.data.readers.tables import find_column, read_table
from mia_engine.data.readers.token_columns import holds_token_scores
from mia_engine.data.settings import DataSettings
from mia_engine.data.sources import load_records

CLEAN = pd.DataFrame(
    {
        "age": [34, 51, 29, 99],
        "fee": [1.1, np.nan, -0.5, 3.0],
        "code": ["0420", "420", "0007", "420"],
        "sex": ["female", "female", "male", "male"],
    }
).astype({"code": TEXT, "sex": TEXT})
PLAIN = CLEAN.astype({"code": object, "sex": object})
CODED = PLAIN.assign(sex=[2, 2, 1, 1])
LABELS = {"sex": {1: "male", 2: "female"}, "age": {99: "refused"}}
RUSSIAN = "город;возраст\nТверь;34\nОрёл;51\n"


def spark(path):
    path.mkdir()
    for at in (0, 1):
        PLAIN[2 * at : 2 * at + 2].to_parquet(path / f"part-0000{at}.snappy.parquet", index=False)
        (path / f".part-0000{at}.snappy.parquet.crc").write_bytes(b"crc")
    (path / "_SUCCESS").touch()
    (path / "_temporary").mkdir()
    PLAIN.to_parquet(path / "_temporary" / "part-00000.parquet")


def hive(path):
    PLAIN.to_parquet(path, partition_cols=["sex"], index=False)


def zipped_hive(path):
    hive(path.parent / "parts")
    shutil.make_archive(path.with_suffix(""), "zip", path.parent, "parts")


def stream(path):
    table = pa.Table.from_pandas(PLAIN)
    with pa.ipc.new_stream(path, table.schema) as file:
        file.write_table(table)


WRITERS = {
    "pandas.dta": lambda path: CODED.to_stata(path, value_labels=LABELS, version=118),
    "old.dta": lambda path: PLAIN.astype({"sex": "category", "fee": "f4"}).to_stata(path),
    "t.dta.gz": lambda path: CODED.to_stata(path, value_labels=LABELS),
    "t.sav": lambda path: pyreadstat.write_sav(CODED, path, variable_value_labels=LABELS),
    "t.zsav": lambda path: pyreadstat.write_sav(PLAIN, path, compress=True),
    "t.xpt": lambda path: pyreadstat.write_xport(PLAIN, path),
    "t.feather": PLAIN.to_feather,
    "t.arrow": stream,
    "t.xlsx": lambda path: PLAIN.to_excel(path, index=False),
    "t.csv": PLAIN.to_csv,
    "spark": spark,
    "hive.parquet": hive,
    "hive.zip": zipped_hive,
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_clean_table(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert_frame_equal(read_table(tmp_path / name), CLEAN, check_exact=True)


@pytest.mark.parametrize("name", ["pandas.dta", "t.sav", "t.xpt", "t.feather", "t.arrow", "spark"])
def test_too_many_rows_are_refused(tmp_path, monkeypatch, name):
    WRITERS[name](tmp_path / name)
    monkeypatch.setitem(LIMITS, "rows", 3)
    with pytest.raises(InputError, match=f"{name}: .*limit of 3 rows"):
        read_table(tmp_path / name)


@pytest.mark.parametrize("name", ["pandas.dta", "t.sav", "t.xpt", "t.sas7bdat", "t.feather"])
def test_a_damaged_file_is_refused(tmp_path, name):
    WRITERS.get(name, PLAIN.to_csv)(path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(InputError, match=f"{name}: The file is not .* damaged"):
        read_table(path)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"train-0.parquet": PLAIN, "test-0.parquet": PLAIN}, "several splits"),
        ({"a.parquet": PLAIN, "b.parquet": PLAIN[["age"]]}, "differ in the columns 'code'"),
        ({"a.parquet": PLAIN, "b.parquet": CODED}, "different types"),
        ({"a.parquet": PLAIN, "_delta_log/0.parquet": PLAIN}, "Delta table"),
    ],
)
def test_a_folder_that_is_not_one_table_is_refused(tmp_path, files, message):
    for name, table in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        table.to_parquet(tmp_path / name)
    with pytest.raises(InputError, match=message):
        read_table(tmp_path)


def test_predictions_may_be_partitioned_by_membership(tmp_path, predictions):
    table = predictions(50)
    table.to_parquet(tmp_path / "outputs", partition_cols=["member"], index=False)
    table.to_csv(tmp_path / "outputs.csv", index=False)
    parts, whole = (
        load_records(DataSettings(predictions=str(tmp_path / name)), 0)
        for name in ("outputs", "outputs.csv")
    )
    assert np.array_equal(parts.member, whole.member)
    assert np.array_equal(parts.outputs.array, whole.outputs.array)


def test_log_probabilities_are_recognised_in_arrows_files(tmp_path):
    table = pd.DataFrame({"member": [0, 1], "log_probs": [[-1.0], [-2.0, -0.5]]})
    table.to_feather(tmp_path / "t.feather")
    table.to_parquet(tmp_path / "parts", partition_cols=["member"])
    assert holds_token_scores(tmp_path / "t.feather") and holds_token_scores(tmp_path / "parts")


def test_a_named_encoding_is_used_and_remembered(tmp_path):
    (path := tmp_path / "t.csv").write_bytes(RUSSIAN.encode("cp1251"))
    with parsed.keeping({}):
        guessed, named = read_table(path), read_table(path, encoding="cp1251")
    assert (encoding_of(guessed), encoding_of(named)) == ("cp1252", "cp1251")
    assert named["город"].tolist() == ["Тверь", "Орёл"]
    with pytest.raises(InputError, match=r"read as cp1252.* data.encoding"):
        find_column(guessed, "город")


def test_a_wrong_or_unknown_encoding_is_refused(tmp_path):
    (path := tmp_path / "t.csv").write_bytes(b"town\n" + "Тверь".encode("cp1251"))
    with pytest.raises(InputError, match=r"t.csv: Line 2 is not utf-8 text.*data.encoding"):
        read_table(path, encoding="utf-8")
    with pytest.raises(ValueError, match="no encoding 'russian'"):
        DataSettings(file="t.csv", label="y", encoding="russian")


def test_an_old_stata_file_takes_the_named_encoding(tmp_path):
    garbled = "Тверь".encode("cp1251").decode("latin-1")
    pd.DataFrame({"town": [garbled]}).to_stata(tmp_path / "t.dta", version=114)
    assert read_table(tmp_path / "t.dta", encoding="cp1251")["town"].tolist() == ["Тверь"]


@pytest.mark.parametrize(
    ("column", "classes"), [("prob_1", [0, 1]), ("prob", [0, 1]), ("prob_ill", ["well", "ill"])]
)
def test_outputs_may_be_for_a_labels_codes_or_its_value_labels(tmp_path, column, classes):
    table = pd.DataFrame({"member": [0, 1], "label": [0, 1], column: [0.2, 0.9]})
    table.to_stata(path := tmp_path / "t.dta", value_labels={"label": {0: "well", 1: "ill"}})
    read = read_outputs_table(path, DataSettings(predictions=str(path)))
    assert read["label"].tolist() == classes


def test_a_sas_table_takes_its_labels_from_the_catalog_beside_it():
    """Both were written with ReadStat's C library, since no Python library writes them."""
    table = read_table(Path(__file__).with_name("sas_with_catalog.zip"))
    assert table["sex"].tolist() == ["male", "female", "male"]


@pytest.mark.parametrize("version", [5, 8])
def test_a_transport_file_that_is_cut_short_is_refused(tmp_path, version):
    table, path = pd.DataFrame({"age": range(100), "ward": "north"}), tmp_path / "t.xpt"
    pyreadstat.write_xport(table, path, file_format_version=version)
    assert len(read_table(path)) == 100
    whole = path.read_bytes()
    for lost in (160, 203):
        path.write_bytes(whole[:-lost])
        with pytest.raises(InputError, match=r"t\.xpt: The file is cut short"):
            read_table(path)

"""What lies beside a model, in an MLflow folder or in its own file."""

import json
import pickle
import zipfile

import catboost
import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import skops.io
import torch
import xgboost
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from mia_engine.core.folders import copy_input
from mia_engine.data.inputs import Table
from mia_engine.models.adapters.features import Features
from mia_engine.models.adapters.loading import load_model
from mia_engine.models.file.sums import Candidates
from mia_engine.models.file.values.examples import example_part, example_table
from tests.models.adapters.test_mlflow import described, zipped
from tests.models.file.replaying import table

pytestmark = pytest.mark.filterwarnings("ignore")

ROWS, LABELS, _ = table(40)
SHOWN = ROWS[3:5]
SPLIT = {"columns": list(SHOWN)[::-1], "data": SHOWN.to_numpy()[:, ::-1].tolist()}


def as_sparse(kind):
    matrix = kind(SHOWN.to_numpy())
    lists = {name: getattr(matrix, name).tolist() for name in ("data", "indices", "indptr")}
    return lists | {"shape": list(matrix.shape)}


def matched(part, rows=ROWS):
    [held] = part.held
    return np.flatnonzero(held.match(Candidates(Table(rows, True), LABELS)) >= 0).tolist()


def riders(path):
    adapter = load_model(path, trust_code=True)
    found = adapter.parts_on_inputs(adapter.features) if adapter.parts_on_inputs else []
    return {one.name: one for one in found}


@pytest.fixture(scope="module")
def model():
    return LogisticRegression().fit(ROWS, LABELS)


@pytest.mark.parametrize(
    "example",
    [
        SPLIT,
        {"dataframe_split": SPLIT, "params": {"top": 1}},
        {"inputs": SPLIT, "params": {"top": 1}},
        {"data": SHOWN.to_numpy().tolist()},
        SHOWN.to_numpy("float32").tolist(),
        {"inputs": {"rows": SHOWN.to_numpy().tolist()}},
        SHOWN.to_dict("list"),
        {"inputs": SHOWN.to_dict("records")},
        as_sparse(sparse.csr_array),
    ],
)
def test_each_form_of_example_finds_its_records(example):
    assert matched(example_part([example_table(json.dumps(example))], Features())) == [3, 4]


def test_an_example_is_matched_however_its_cells_are_spelt():
    days = pd.date_range("2024-01-01", periods=40).strftime("%Y-%m-%d")
    rows = pd.DataFrame({"day": days, "code": "0420", "ill": True, "ward": None, "dose": np.nan})
    example = {
        "day": "2024-01-03T00:00:00",
        "code": 420,
        "ill": True,
        "ward": None,
        "dose": None,
    }
    assert matched(example_part([example_table(json.dumps(example))], Features()), rows) == [2]


def test_a_folders_example_is_read_and_its_other_files_are_named(model, tmp_path):
    folder = described(tmp_path / "model", "sklearn", pickled_model="model.skops")
    skops.io.dump(model, folder / "model.skops")
    for name in ("conda.yaml", "requirements.txt", "metadata/MLmodel"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).touch()
    assert riders(folder) == {}
    with (folder / "MLmodel").open("a") as file:
        file.write(f"saved_input_example_info: {{type: sparse_matrix_csc}}\nmetadata: {'x' * 600}")
    (folder / "input_example.json").write_text(json.dumps(as_sparse(sparse.csc_array)))
    serving = folder / "serving_input_example.json"
    serving.write_text(json.dumps({"inputs": SHOWN.to_numpy().tolist()}))
    ROWS.to_csv(folder / "metadata" / "train.csv")
    parts = riders(zipped(folder))
    assert matched(parts["Input example"]) == [3, 4]
    unread = [name for name, part in parts.items() if part.unread]
    assert unread == ["metadata/train.csv", "MLmodel's metadata"]
    serving.write_text('{"inputs": [[0.1')
    assert "damaged" in riders(folder)["Input example"].unread


def test_hidden_files_are_named_in_a_folder_its_zip_and_a_runs_copy(model, tmp_path):
    folder = described(tmp_path / "model", "sklearn", pickled_model="model.skops")
    skops.io.dump(model, folder / "model.skops")
    for name in (".DS_Store", "._MLmodel", ".gitignore", "a/.train.csv", ".git/objects/1"):
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        (folder / name).write_text("rows")
    copy_input(folder, copy := tmp_path / "copy")
    assert not (copy / "a/.train.csv").read_text()
    for path in (folder, zipped(folder), copy):
        assert [name for name, one in riders(path).items() if one.unread] == [
            ".git",
            "a/.train.csv",
        ]


def test_a_stray_entry_in_a_skops_file_is_unread(model, tmp_path):
    skops.io.dump(model, path := tmp_path / "model.skops")
    assert riders(path) == {}
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("train.csv", ROWS.to_csv())
    [part] = riders(path).values()
    assert (part.holds, bool(part.unread)) == ("'train.csv'.", True)


@pytest.mark.parametrize("text", ["\n", ROWS.to_csv()])
def test_long_notes_in_a_boosters_file_are_unread(text, tmp_path):
    first = xgboost.XGBClassifier(n_estimators=1, n_jobs=1).fit(ROWS, LABELS)
    first.get_booster().set_attr(note=text)
    first.save_model(tmp_path / "model.json")
    second = catboost.CatBoostClassifier(1, silent=True, allow_writing_files=False, thread_count=1)
    second.fit(ROWS, LABELS).get_metadata()["note"] = text
    second.save_model(tmp_path / "model.cbm")
    third = lightgbm.LGBMClassifier(n_estimators=1, verbose=-1, n_jobs=1).fit(ROWS, LABELS)
    (tmp_path / "model.txt").write_text(third.booster_.model_to_string() + text)
    for path in tmp_path.iterdir():
        parts = [*load_model(path, trust_code=False).parts(), *riders(path).values()]
        assert sum(bool(one.unread) for one in parts) == (len(text) > 500), path.name


def test_a_second_pickle_in_the_file_is_unread(model, tmp_path):
    path = tmp_path / "model.pkl"
    for compress in (0, 3):
        joblib.dump(model, path, compress)
        assert riders(path) == {}
    path.write_bytes(pickle.dumps(model) + pickle.dumps(ROWS))
    assert riders(path)["After the model"].unread


def test_an_exported_program_keeps_the_batch_that_it_was_shown(tmp_path):
    batch = torch.tensor(SHOWN.to_numpy("float32"))
    program = torch.export.export(torch.nn.Linear(5, 2), (batch,))
    torch.export.save(program, tmp_path / "model.pt2", extra_files={"notes.txt": "anything"})
    parts = riders(tmp_path / "model.pt2")
    assert matched(parts["Input example"]) == [3, 4]
    assert (parts["Extra files"].holds, bool(parts["Extra files"].unread)) == ("'notes.txt'.", True)

"""A repaired model's file, in each library: it is read in full, and works without us."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier

from mia_engine.core.parallel import Workers
from mia_engine.core.progress import Progress
from mia_engine.models.repair.script import as_script
from mia_engine.pipeline.audit import run_audit
from mia_engine.runs.folder import RunFolder
from mia_engine.spec.drafts import from_keys
from mia_engine.spec.presets import build_spec
from tests.repair import owners

TWO, THREE, NUMBER = ("no", "yes"), (1, 2, 3), ()
CASES = [
    ("lightgbm", "student", TWO),
    ("lightgbm", "private", NUMBER),
    ("xgboost", "student", THREE),
    ("catboost", "coarse", TWO),
    ("forest", "student", TWO),
    ("forest", "same", NUMBER),
    ("search", "out-of-fold", TWO),
]
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: "-".join(case[:2]))


def repaired(case, place):
    kind, method, labels = case
    keys = owners.keys_for(kind, place, labels=labels)
    keys |= {"attacks": "loss,equations,file-contents", "equations.shorter_lists": False}
    keys |= {"repair.method": method, "repair.strength": 3}
    folder = RunFolder(place / "runs" / "one")
    folder.create(build_spec(from_keys(keys.items())))
    run_audit(folder, Workers(1), Progress())
    shutil.copytree(folder.repaired, place, dirs_exist_ok=True)
    return folder


def answers_without_us(places):
    program = [sys.executable, Path(__file__).with_name("without_us.py"), *places]
    done = subprocess.run(program, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """For each case: its run, and the answers of its file and of the one that its script trains."""
    places = {case: tmp_path_factory.mktemp(case[0]) for case in CASES}
    runs = {case: repaired(case, place) for case, place in places.items()}
    said = answers_without_us(places.values())
    return {case: (runs[case], *map(np.array, said[str(places[case])])) for case in CASES}


@each_case
def test_the_file_predicts_what_was_audited(made, case):
    folder, said, _ = made[case]
    outcome = pd.read_csv(folder.path.parents[1] / "test.csv")["outcome"].to_numpy()
    if case[2]:
        said = np.column_stack([1 - said, said]) if said.ndim == 1 else said
        own = said[np.arange(len(said)), np.unique(outcome, return_inverse=True)[1]]
    audited = folder.score_table().query("member == 0")["loss"].to_numpy()
    if case[2]:
        assert np.exp(audited) == pytest.approx(own, abs=1e-3)
    else:
        assert -audited == pytest.approx((said - outcome) ** 2, abs=1e-4)


@each_case
def test_the_script_gives_the_same_model_unless_it_is_private(made, case):
    folder, said, again = made[case]
    is_private = case[1] == "private"
    assert np.allclose(said, again, atol=1e-9) != is_private
    assert (folder.repaired / "seed.txt").exists() != is_private


@each_case
def test_every_part_of_the_file_is_read(made, case):
    result = made[case][0].result()
    assert not result.missing
    # Steps that are fitted on weighted copies of the members cannot be replayed.
    unread = [one.name for one in result.file.unread if case[1] != "out-of-fold"]
    assert not unread
    assert result.working["equations"].auc > 0.4


@each_case
def test_a_rare_value_stays_out_of_the_file_once_it_is_pooled(made, case):
    [file] = made[case][0].repaired.glob("model.*")
    content = file.read_bytes()
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            content = b"".join(map(archive.read, archive.namelist()))
    spellings = [
        owners.RARE_WORD.encode(),
        bytes(str(list(owners.RARE_WORD.encode()))[1:-1].replace(" ", ""), "ascii"),
    ]
    spellings += [b"987654", np.float64(owners.RARE_NUMBER).tobytes()]
    assert any(one in content for one in spellings) == (case[1] == "same")
    assert b"oob_prediction_" not in content


def test_text_in_a_models_settings_stays_text_in_its_script():
    hostile = "a=exit(1), b"
    constants = {"PLAN": LGBMClassifier(**{hostile: "'); exit(1) #"}), "LABEL": '"""\nexit(1)'}
    exec(as_script("", constants, ["running"], {}), names := {"__name__": "train"})
    assert names["PLAN"].get_params() == constants["PLAN"].get_params()
    assert names["LABEL"] == constants["LABEL"]

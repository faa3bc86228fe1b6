"""A user's folder is read where it lies, and is never taken for the model that it used to hold."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import transformers
from PIL import Image

from mia_engine.core import folders
from mia_engine.core.errors import InputError
from mia_engine.models.adapters.folders import model_folder
from mia_engine.models.recipes.language.causal import training
from mia_engine.runs.manager import Runs
from mia_engine.runs.store import State
from tests.checkpoints.conftest import SIZES, WORDS, llama, saved

LINE = "audit --train train.jsonl --test test.jsonl --attack loss --json --model-file out"


@pytest.fixture
def folder(cli, tmp_path):
    """A Trainer's output folder, with an optimiser's state that is past the limit of a zip."""
    rng = np.random.default_rng(0)
    for name in ("train", "test"):
        lines = [json.dumps({"text": " ".join(rng.choice(WORDS, 6))}) for _ in range(30)]
        Path(f"{name}.jsonl").write_text("\n".join(lines))
    saved(llama(), tmp_path / "out" / "checkpoint-1")
    with (tmp_path / "out" / "checkpoint-1" / "optimizer.pt").open("wb") as file:
        file.truncate(folders.MOST_BYTES + 1)
    return tmp_path / "out" / "checkpoint-1"


def test_it_is_not_copied_or_touched_and_its_run_outlives_it(cli, folder, home):
    before = {one: one.stat().st_mtime_ns for one in folder.parent.rglob("*")}
    run = cli(LINE)["run"]
    assert not list(home.rglob("*.safetensors"))
    shown = cli(f"show {run} --json")
    moved = folder.parent.rename("moved")
    assert cli(f"show {run} --json") == shown
    cli(f"export {run} --out run.zip")
    with pytest.raises(InputError, match=r"no model at .*out.* Put it back"):
        Runs().confirm(run)
    moved.rename("out")
    Runs().forget(run)
    Runs().delete(run)
    assert {one: one.stat().st_mtime_ns for one in folder.parent.rglob("*")} == before


def test_a_changed_folder_is_another_model(cli, folder):
    first, runs = cli(LINE), Runs()
    shutil.copy(folder / "model.safetensors", "earlier")
    saved(llama(), folder)
    assert cli(LINE)["attacks"]["loss"]["auc"] != first["attacks"]["loss"]["auc"]
    check = runs.confirm(first["run"])
    assert "has changed since this audit began" in runs.get(check).error
    shutil.copy("earlier", folder / "model.safetensors")
    runs.resume(check)
    assert runs.get(check).state == State.FINISHED


def test_a_folder_that_changes_during_a_run_stops_it_and_leaves_no_answers(
    cli, folder, home, monkeypatch
):
    train = training.train

    def overwritten(*arguments):
        saved(llama(), folder)
        return train(*arguments)

    monkeypatch.setattr(training, "train", overwritten)
    assert "has changed during this audit" in cli(LINE, status=2).stderr
    assert not list((home / "cache").rglob("*.npz"))
    [run] = Runs().latest()
    assert "has changed since" in cli(f"resume {run.id}", status=2).stderr


def test_an_image_classifier_stays_too_but_a_zip_keeps_its_limit(cli, tmp_path, home, monkeypatch):
    rng = np.random.default_rng(0)
    for at in range(80):
        path = tmp_path / ("train", "test")[at // 40] / "ab"[at % 2] / f"{at}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(256, size=(8, 8, 3), dtype=np.uint8)).save(path)
    config = transformers.ViTConfig(**SIZES, image_size=8, patch_size=4, id2label={0: "a", 1: "b"})
    transformers.ViTForImageClassification(config).bfloat16().save_pretrained("vit")
    transformers.ViTImageProcessorPil(size={"height": 8, "width": 8}).save_pretrained("vit")
    Path("vit/optimizer.pt").write_bytes(bytes(200_000))
    monkeypatch.setattr(folders, "MOST_BYTES", 100_000)
    found = cli("audit --train train --test test --attack loss --json --model-file vit")
    assert "target.file" in found["checksums"] and not list(home.rglob("*.safetensors"))
    with pytest.raises(InputError, match="over the limit"):
        model_folder(Path(shutil.make_archive("vit", "zip", "vit")))

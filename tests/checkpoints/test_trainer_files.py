"""Shadows take steps as large as the Trainer's were."""

import pickle
import shutil
import zipfile

import peft
import pytest
import torch
import transformers

from mia_engine.models.recipes.language import shadow_settings
from mia_engine.models.recipes.language.adapter_files import trained_with
from mia_engine.models.recipes.language.causal import CAUSAL_LM
from tests.checkpoints.conftest import llama


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Of 60 records, for 2 epochs, in steps of 2 × 4."""
    folder = tmp_path_factory.mktemp("trainer")
    arguments = transformers.TrainingArguments(
        str(folder),
        per_device_train_batch_size=2,
        gradient_accumulation_steps=4,
        num_train_epochs=2,
        learning_rate=2e-4,
        report_to=[],
        use_cpu=True,
    )
    model = peft.get_peft_model(llama(), peft.LoraConfig(task_type="CAUSAL_LM"))
    rows = [{"input_ids": one, "labels": one} for one in torch.randint(64, (60, 4))]
    transformers.Trainer(model, arguments, train_dataset=rows).train()
    return folder / "checkpoint-16"


@pytest.fixture
def folder(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "checkpoint")


def shadows_batch(folder, members, **chosen):
    given = trained_with(str(folder)) | chosen
    own = CAUSAL_LM.settings(checkpoint=str(folder), tuning="none", **given)
    return CAUSAL_LM.for_members(shadow_settings(own), members).records_per_step


def test_accumulated_gradients_count(folder):
    recorded = {"epochs": 2, "batch_size": 8, "learning_rate": 2e-4}
    assert trained_with(str(folder)) == recorded
    assert trained_with(shutil.make_archive(folder, "zip", folder)) == recorded
    assert [shadows_batch(folder, members) for members in (20, 60, 64)] == [8, 8, 8]
    assert shadows_batch(folder, 600, batch_size=5) == 5
    # All that save_model() leaves.
    (folder / "trainer_state.json").unlink()
    assert trained_with(str(folder)) == recorded


def test_several_processes_count(folder):
    assert shadows_batch(folder, 180) == 24
    for rank in range(3):
        shutil.copy(folder / "rng_state.pth", folder / f"rng_state_{rank}.pth")
    assert trained_with(str(folder))["batch_size"] == 24


def test_the_arguments_are_never_unpickled_and_the_steps_stand_in(folder):
    class Marker:
        def __reduce__(self):
            return (folder / "ran").touch, ()

    with zipfile.ZipFile(folder / "training_args.bin", "w") as archive:
        archive.writestr("training_args/data.pkl", pickle.dumps(Marker()))
    assert shadows_batch(folder, 60) == 8 and not (folder / "ran").exists()
    (folder / "training_args.bin").write_bytes(b"damaged")
    assert shadows_batch(folder, 60) == 8

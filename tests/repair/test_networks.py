"""Repaired networks: their files work without us, and their proof's conditions hold."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from opacus.accountants import RDPAccountant
from opacus.validators import ModuleValidator
from scipy.special import log_softmax
from torch import nn

import mia_engine
from mia_engine.core.errors import InputError
from mia_engine.core.seeds import seeded_globally
from mia_engine.core.task import REGRESSION, Task
from mia_engine.data.dataset import ImageFormat
from mia_engine.data.inputs import Images, Table
from mia_engine.models.adapters.live import wrap_model
from mia_engine.models.recipe import Job
from mia_engine.models.recipes.networks import CNN
from mia_engine.models.repair.learners import of_catalogue, of_own_model
from mia_engine.models.repair.networks.own import REFUSED
from mia_engine.models.repair.portable import dp_sgd
from mia_engine.models.repair.portable.with_torch import train_network
from mia_engine.models.repair.settings import RepairSettings
from mia_engine.pipeline.repair.candidates import _repairs
from mia_engine.runs.folder import RunFolder
from mia_engine.spec.sections import ToleranceSettings

TWO = Task.of_classes(["0", "1"])
PRIVATE = RepairSettings(method="private", epsilon=8)
ON_THE_FILE = ("loss", "equations", "file-contents")


def numbers(count=300):
    rows = np.random.default_rng(0).normal(size=(count, 4)).astype(np.float32)
    return rows, (rows[:, 0] > 0).astype(int)


def learner_for(module, task=TWO):
    return of_own_model(wrap_model(module), Table(pd.DataFrame(numbers()[0])), task, "")


def privately(module, seed):
    plan = learner_for(module).plan_for(PRIVATE)
    return train_network(*numbers(), None, seed, plan | {"classes": [0, 1]}, dp_sgd.private_descent)


def weights(module):
    return torch.cat([one.detach().flatten() for one in module.parameters()])


class Doing(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, rows):
        return self.function(rows)


def test_the_files_predict_what_was_audited_and_their_scripts_run_without_us(
    audited, people, tmp_path, home
):
    ours, own, table = tmp_path / "ours", tmp_path / "own", people(600)
    ours.mkdir()
    table.loc[0, "town"] = "Zennor"
    table[:300].to_csv(ours / "train.csv", index=False)
    table[300:].to_csv(ours / "test.csv", index=False)
    keys = {"data.train": str(ours / "train.csv"), "data.test": str(ours / "test.csv")}
    keys |= {"data.label": "risk", "model.width": 8, "model.epochs": 9, "model.layers": 6}
    keys |= {"repair.method": "tighter"}
    first = audited(None, "mlp", ON_THE_FILE, keys)
    shutil.copytree(first.repaired, ours, dirs_exist_ok=True)

    rows, labels = numbers(600)
    module = nn.Sequential(nn.Linear(4, 8), nn.ReLU(inplace=True), nn.Linear(8, 2))
    sides = (rows[:300], labels[:300]), (rows[300:], labels[300:])
    run = mia_engine.audit(module, *sides, ON_THE_FILE, settings={"repair.method": "private"})
    second = RunFolder(home / "runs" / run.id)
    shutil.copytree(second.repaired, own)
    torch.save(module, own / "network.pt")
    np.savez(own / "test.npz", X=rows[300:])
    np.savez(own / "train.npz", X=rows[:300], y=labels[:300])

    program = [sys.executable, Path(__file__).with_name("networks_without_us.py"), ours, own]
    done = subprocess.run(program, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    said = np.array(json.loads(done.stdout))
    truths = (table["risk"][300:] == "low").to_numpy(int), labels[300:]
    for folder, (logits, _), truth in zip((first, second), said, truths, strict=True):
        losses = -log_softmax(logits, axis=1)[np.arange(300), truth]
        found = -folder.score_table().query("member == 0")["loss"]
        np.testing.assert_allclose(np.sort(found), np.sort(losses), atol=1e-5)
        assert {part.read for part in folder.result().file.parts} == {True}
    np.testing.assert_array_equal(*said[0])
    assert not np.allclose(*said[1]) and not (own / "seed.txt").exists()
    assert "any scaling or encoding that you fitted" in second.result().facts.epsilon_note
    with zipfile.ZipFile(ours / "model.pt2") as archive:
        held = b"".join(map(archive.read, archive.namelist()))
    assert b"Bern" in held and b"Zennor" not in held and b".py" not in held


def test_a_catalogue_network_is_offered_only_its_own_repairs(audited, people, tmp_path):
    people(300).to_csv(file := tmp_path / "people.csv", index=False)
    keys = {"data.file": str(file), "data.label": "risk", "model.epochs": 1}
    tried = _repairs(audited(None, "mlp", keys=keys).result(), ToleranceSettings(), strip=True)
    assert [one.method for one in tried] == ["tighter", "tighter", "private"]


def test_a_private_cnn_learns_from_the_owners_images(tmp_path):
    rng, labels = np.random.default_rng(0), np.arange(200) % 2
    pixels = rng.integers(100, size=(200, 3, 8, 8), dtype=np.uint8)
    pixels[labels == 1, 0] += 150
    inputs = Images(pixels, format=ImageFormat((8, 8, 3)), channels_first=True)
    job = Job(np.arange(200), labels, TWO, 0)
    learner = of_catalogue(CNN, CNN.settings(width=4), inputs, job)
    model = learner.train(PRIVATE, inputs, job, None, 0, tmp_path / learner.file)
    assert np.mean(model.predict(inputs).log_probs.argmax(axis=1) == labels) > 0.9


@pytest.mark.parametrize(
    ("ending", "task"),
    [
        ([nn.Linear(4, 1)], TWO),
        ([nn.Linear(4, 1), nn.Sigmoid()], TWO),
        ([nn.Linear(4, 2), nn.Softmax(1)], TWO),
        ([nn.Linear(4, 1).double()], REGRESSION),
    ],
)
def test_a_module_learns_whatever_it_ends_in(ending, task):
    (rows, labels), module = numbers(), nn.Sequential(*ending)
    ending[0].weight.data.fill_(1)
    inputs, learner = Table(pd.DataFrame(rows)), learner_for(module, task)
    learner.plan["rate"] = 0.03
    job = Job(np.arange(300), labels if task.classifies else labels * 1.0, task, 0)
    said = learner.train(RepairSettings(method="tighter"), inputs, job, None, 0).predict(inputs)
    second = np.exp(said.log_probs[:, 1]) if task.classifies else said.array.ravel()
    assert np.mean((second > 0.5) == labels) > 0.9 and np.abs(second - labels).mean() < 0.25


def test_no_weight_of_the_original_and_no_global_seed_decides_the_result():
    first, second = nn.Linear(4, 2), nn.Linear(4, 2)
    assert torch.equal(weights(privately(first, 1)), weights(privately(second, 1)))
    assert not torch.equal(weights(privately(first, 1)), weights(privately(first, 1 + 2**32)))


def test_the_noise_is_fresh_and_as_large_as_the_proof_needs(monkeypatch):
    noises, add_noise = [], dp_sgd.NoisyOptimiser.add_noise

    def watched(optimiser):
        add_noise(optimiser)
        noises.append(optimiser.params[0].grad - optimiser.params[0].summed_grad)

    monkeypatch.setattr(dp_sgd.NoisyOptimiser, "add_noise", watched)
    monkeypatch.setattr(dp_sgd, "MOST_VALUES", 2**19)  # So that a batch has several pieces.
    for _ in range(2):
        with seeded_globally(0):
            privately(nn.Sequential(nn.Linear(4, 512), nn.Linear(512, 2)), None)
    assert len(noises) == 40 and not torch.allclose(noises[0], noises[20], atol=0.1)
    accountant = RDPAccountant()
    accountant.history = [(float(torch.stack(noises).std()), 256 / 300, 20)]
    # The spread of so many draws is known to 0.25%.
    assert accountant.get_epsilon(1e-6, alphas=dp_sgd.ORDERS) == pytest.approx(8, rel=0.04)


def test_a_records_gradient_is_its_own_in_a_channels_last_convolution():
    images = torch.randn(3, 5, 5, 2).permute(0, 3, 1, 2)
    layer = nn.Conv2d(2, 2, 3)
    [alone] = torch.autograd.grad(layer(images[1:2]).square().sum(), layer.weight)
    dp_sgd.watching(layer)(images.requires_grad_()).square().sum().backward()
    torch.testing.assert_close(layer.weight.grad_sample[1], alone)


def test_a_layer_that_splits_each_record_is_refused():
    # Opacus would clip each half by itself, and so let a record count twice.
    pairs = Doing(lambda rows: rows.reshape(-1, 2))
    with pytest.raises(ValueError, match="records along its first side"):
        privately(nn.Sequential(pairs, nn.Linear(2, 1), pairs), 0)


def changed(change):
    module = nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 2))
    change(module)
    return module


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda one: one.insert(1, nn.BatchNorm1d(4)), "Use GroupNorm or LayerNorm"),
        (lambda one: one.insert(1, nn.BatchNorm1d(4, affine=False)), "Use GroupNorm or LayerNorm"),
        (lambda one: one.insert(1, Doing(lambda x: x - x.mean(0))), "depends on the others"),
        (lambda one: one.insert(1, Doing(lambda x: x.add_(1))), "0 is changed in place"),
        (lambda one: one[0].requires_grad_(False), "0.weight is frozen"),
        (lambda one: one.register_parameter("t", nn.Parameter(torch.ones(1))), "gives t its first"),
        (lambda one: one.register_buffer("rows", torch.ones(50, 4)), "hold training rows"),
    ],
)
def test_a_module_that_cannot_be_private_says_why_and_is_offered_a_student(change, said):
    learner = learner_for(changed(change))
    assert said in learner.missing and learner.library == "with_lightgbm"


def test_on_images_batch_norm_leaves_only_tighter_settings():
    module = nn.Sequential(nn.Conv2d(1, 2, 4), nn.BatchNorm2d(2), nn.Flatten())
    inputs = Images(np.ones((8, 4, 4), np.float32), format=ImageFormat((4, 4, 1), 1))
    learner = of_own_model(wrap_model(module), inputs, TWO, "")
    assert learner.methods == ("tighter",)
    with pytest.raises(InputError, match="Opacus refuses 1, a BatchNorm2d"):
        learner.plan_for(PRIVATE)


def test_a_worker_can_import_the_learner_before_anything_else():
    command = [sys.executable, "-c", "import mia_engine.models.repair.networks.learner"]
    assert subprocess.run(command).returncode == 0


def test_every_layer_that_opacus_may_refuse_is_known():
    # An InstanceNorm is refused only with running statistics, which are seen to change.
    unknown = [one for one in ModuleValidator.VALIDATORS if not issubclass(one, tuple(REFUSED))]
    assert {one.__name__[:-2] for one in unknown} == {"InstanceNorm"}

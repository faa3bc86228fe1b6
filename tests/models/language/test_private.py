import numpy as np
import pytest
import torch
from opacus import GradSampleModule
from opacus.optimizers import DPOptimizer

from mia_engine.core.errors import InputError
from mia_engine.models.recipe import Job
from mia_engine.models.recipes.language import TRANSFORMER, batches, private
from mia_engine.models.recipes.language.classifiers import NewClassifier, Reader
from mia_engine.models.recipes.language.tuning import TuningJob, add_adapters, trainable
from tests.conftest import task

pytestmark = pytest.mark.filterwarnings("ignore:Full backward hook")


def test_the_budget_is_spent_and_empty_batches_still_add_noise(bench, monkeypatch):
    sizes, noised = [], []
    step, add_noise = private.noisy_step, DPOptimizer.add_noise
    monkeypatch.setattr(private, "noisy_step", lambda *a: sizes.append(len(a[2])) or step(*a))
    monkeypatch.setattr(DPOptimizer, "add_noise", lambda self: noised.append(add_noise(self)))
    model, inputs = bench.fit(TRANSFORMER, checkpoint=bench.tiny, epsilon=2, batch_size=1, epochs=3)
    assert 0 in sizes and len(noised) == len(sizes) == 24
    assert 1.97 < model.facts.epsilon <= 2 and model.facts.delta == 1e-5
    assert np.isfinite(model.predict(inputs).log_probs).all()
    moved = [w.abs().sum() > 0 for name, w in model.module.named_parameters() if "lora_B" in name]
    assert moved and all(moved)


def test_a_step_in_pieces_is_the_sum_of_clipped_gradients(bench, folder, monkeypatch):
    monkeypatch.setattr(batches, "CPU_PIECE_TOKENS", 32)
    monkeypatch.setattr(batches, "ACCELERATOR_PIECE_TOKENS", 32)
    reader = Reader.load(str(folder), 32)
    module = NewClassifier(str(folder), reader, 2)
    add_adapters(module.embedder.encoder, 2)
    weights = trainable(module.to(batches.device_name()))
    for weight in weights:
        torch.nn.init.normal_(weight, std=0.05)
    rows = np.arange(len(bench.labels))
    job = Job(rows, bench.labels, task(2), 0)
    tuning = TuningJob(
        module, lambda s: module(s).log_softmax(1), [], reader.read(bench.reviews), job
    )

    def flat(tensors):
        return torch.cat([tensor.detach().flatten() for tensor in tensors])

    alone = [flat(torch.autograd.grad(tuning.summed_loss([row]), weights)) for row in rows]
    expected = flat(weights) - sum(gradient / max(1, gradient.norm()) for gradient in alone)
    GradSampleModule(module, loss_reduction="sum")
    private.watch_trainable_layers(module)
    optimiser = DPOptimizer(
        torch.optim.SGD(weights, lr=1), noise_multiplier=0, max_grad_norm=1, expected_batch_size=1
    )
    assert len(list(batches.pieces(tuning.sequences, rows))) > 1
    private.noisy_step(tuning, optimiser, rows)
    torch.testing.assert_close(flat(weights), expected, atol=1e-4, rtol=0)


def test_a_layer_shared_between_records_is_refused():
    layer = torch.nn.Linear(1, 2)
    job = Job(np.arange(2), np.arange(2), task(2), 0)
    tuning = TuningJob(layer, lambda _: layer(torch.ones(1, 1)), [], [(1,), (2,)], job)
    with pytest.raises(InputError, match="does not keep records apart"):
        private.noisy_step(tuning, None, job.rows)

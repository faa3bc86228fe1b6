from dataclasses import replace

import numpy as np
import pytest
import torch
from opacus.accountants import PRVAccountant
from opacus.optimizers import DPOptimizer
from torch.nn.functional import cross_entropy

from mia_engine.core.errors import InputError
from mia_engine.data.encoded import Encoded
from mia_engine.models.recipes.networks import private
from mia_engine.models.recipes.networks.device import device_name, repeatable
from mia_engine.models.recipes.networks.examples import Examples
from mia_engine.models.recipes.networks.modules import untrained


@pytest.fixture
def steps(monkeypatch):
    """For each step that adds noise: the sum of clipped gradients, and that sum with its noise."""
    seen = []
    add_noise = DPOptimizer.add_noise

    def watched(optimiser):
        clipped = torch.cat([p.summed_grad.flatten() for p in optimiser.params]).cpu()
        add_noise(optimiser)
        seen.append((clipped, torch.cat([p.grad.flatten() for p in optimiser.params]).cpu()))

    monkeypatch.setattr(DPOptimizer, "add_noise", watched)
    return seen


def test_the_defaults_learn_within_the_papers_budget(bench):
    job = bench.job(size=900)
    model = bench.train(job, epsilon=1.56)
    assert bench.accuracies(model, job)[1] > 0.7
    assert 1.54 < model.facts.epsilon <= 1.56
    assert model.facts.delta == 1e-5
    assert bool(model.facts.epsilon_note) == (bench.inputs.image is None)
    assert not any("running_mean" in name for name in model.weights())


@pytest.mark.parametrize("epsilon", [0.05, 8, 100])
def test_no_more_is_spent_than_was_asked(mlp, epsilon):
    assert 0.98 * epsilon < mlp.train(epochs=1, epsilon=epsilon).facts.epsilon <= epsilon


@pytest.mark.filterwarnings("ignore:Optimal order")
def test_the_noise_really_added_pays_for_the_stated_epsilon(mlp, steps):
    model = mlp.train(epochs=5, epsilon=2, batch_size=50, clipping_norm=3, delta=1e-6)
    multiplier = torch.stack([noisy - clipped for clipped, noisy in steps]).std().item() / 3
    tighter = PRVAccountant()
    tighter.history = [(multiplier, 50 / 200, len(steps))]
    assert 0.85 < tighter.get_epsilon(1e-6) / model.facts.epsilon <= 1


@pytest.mark.parametrize("piece", [2**24, 1])
def test_each_records_own_gradient_is_clipped(bench, steps, monkeypatch, piece):
    monkeypatch.setattr(private, "MAX_GRADIENT_VALUES", piece)
    values = np.random.default_rng(0).random((6, 192))
    inputs = Encoded(values, np.zeros(192, dtype=bool), (8, 8, 3))
    bench = replace(bench, inputs=inputs, labels=np.arange(6))
    settings = {"epochs": 1, "epsilon": 8, "dropout": 0, "clipping_norm": 0.1}
    bench.train(**settings)
    examples = Examples.of(inputs, bench.job())
    module = untrained(bench.recipe.settings(**settings), examples, torch.contiguous_format)
    expected = 0
    for row in zip(examples.features, examples.targets, strict=True):
        features, target = (torch.tensor(part[None], device=device_name()) for part in row)
        with repeatable():
            parts = torch.autograd.grad(
                cross_entropy(module(features), target), module.parameters()
            )
        gradient = torch.cat([part.flatten() for part in parts]).cpu()
        expected += 0.1 * gradient / gradient.norm()
    [(clipped, _)] = steps
    torch.testing.assert_close(clipped, expected, atol=1e-5, rtol=1e-3)


def test_an_empty_batch_still_adds_noise(bench, steps):
    model = bench.train(bench.job(size=400), epochs=2, epsilon=8, batch_size=4, width=4)
    assert len(steps) == 200
    empty = [noisy for clipped, noisy in steps if not clipped.any()]
    assert empty
    assert all(noisy.any() for noisy in empty)
    assert model.facts.epsilon <= 8


def test_group_normalisation_gives_the_private_architecture(cnn):
    plain, private_model = (
        cnn.train(epochs=1, normalisation="group"),
        cnn.train(epochs=1, epsilon=8),
    )
    assert plain.weights().keys() == private_model.weights().keys()


def test_an_unreachable_budget_is_refused(mlp):
    with pytest.raises(InputError, match="Raise epsilon"):
        mlp.train(epochs=1, epsilon=1e-4)

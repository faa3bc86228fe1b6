import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import mia_engine
from mia_engine.core.errors import InputError, RunError
from mia_engine.core.settings import knobs
from mia_engine.data.encoded import Encoded, Shape
from mia_engine.models.recipe import Job
from mia_engine.models.recipes.networks import CNN, stacked_loop
from mia_engine.models.recipes.networks.device import device_name, repeatable
from mia_engine.models.recipes.networks.examples import Examples
from tests.conftest import task


def test_the_defaults_learn_and_overfit(bench):
    job = bench.job(size=600)
    model = bench.train(job)
    on_members, on_others = bench.accuracies(model, job)
    assert on_members > 0.995
    assert on_members > on_others > 0.94
    curve = model.facts.loss_curve
    assert len(curve) == bench.recipe.settings().epochs
    assert curve[-1] < curve[0] / 10
    assert model.facts.epsilon is None


@pytest.mark.parametrize("epsilon", [0, 8])
def test_a_model_follows_from_its_seed_alone(bench, same_bits, epsilon):
    settings = {"epochs": 2, "dropout": 0.3, "epsilon": epsilon}
    torch.manual_seed(1)
    first = bench.train(**settings)
    torch.manual_seed(2)
    assert same_bits(first, bench.train(**settings))
    assert not same_bits(first, bench.train(replace(bench.job(), seed=1), **settings))


def test_training_leaves_the_process_as_it_was(bench):
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    bench.train(epochs=1).predict(bench.inputs)
    assert torch.equal(torch.get_rng_state(), state)
    assert torch.get_num_threads() == threads
    assert np.exp(np.float64(-720)) > 0


def assert_independent(bench, jobs, same_bits, **settings):
    for job, together in zip(jobs, bench.train_all(jobs, **settings), strict=True):
        alone = bench.train(job, **settings)
        if device_name() == "cpu" or not settings.get("l2"):
            assert same_bits(together, alone)
        else:
            # On CUDA, the last bits of such a model depend on its place in the stack.
            ours, theirs = (model.predict(bench.inputs).log_probs for model in (together, alone))
            np.testing.assert_allclose(ours, theirs, atol=0.02)


@pytest.mark.parametrize("settings", [{}, {"width": 7, "dropout": 0.2, "l2": 0.01}])
def test_a_model_does_not_depend_on_its_batch_mates(bench, same_bits, settings):
    jobs = [bench.job(seed, size) for seed, size in enumerate([191, 193, 192, 190, 20, 194])]
    assert_independent(bench, jobs, same_bits, epochs=2, **settings)


def test_batch_mates_may_have_different_one_hot_widths(table, same_bits):
    jobs = [table.job(seed, size) for seed, size in enumerate([60, 61, 62, 63, 50, 128])]
    assert len({len(np.unique(table.inputs.values[job.rows, 2])) for job in jobs}) > 2
    assert_independent(table, jobs, same_bits, epochs=3, layers=2)


def test_the_copies_that_fill_a_gpus_stack_change_no_model(mlp, monkeypatch):
    jobs = [mlp.job(seed) for seed in range(11)]
    expected = mlp.train_all(jobs, epochs=2, dropout=0.2)
    heights, stack = [], stacked_loop.Stack
    monkeypatch.setattr(stacked_loop, "Stack", lambda s, m: heights.append(len(m)) or stack(s, m))
    members = [Examples.of(mlp.inputs, job) for job in jobs]
    settings = mlp.recipe.settings(epochs=2, dropout=0.2)
    with repeatable():
        fits = stacked_loop._fit_in_equal_stacks(settings, members, 4, 64)
    assert heights == [8, 8]
    assert [fit.loss_curve for fit in fits] == [one.facts.loss_curve for one in expected]


def test_text_columns_and_empty_cells_are_learnt_from(table):
    job = table.job(size=400)
    assert table.accuracies(table.train(job), job)[1] > 0.85


def test_a_model_knows_nothing_of_other_rows(table, same_bits):
    job = table.job()
    values = np.full_like(table.inputs.values, 99)
    values[job.rows] = table.inputs.values[job.rows]
    changed = replace(table, inputs=replace(table.inputs, values=values))
    assert same_bits(table.train(job, epochs=1), changed.train(job, epochs=1))


def test_one_hot_soft_labels_are_hard_labels(bench, same_bits):
    job = bench.job()
    soft = replace(job, labels=np.eye(10)[job.labels])
    assert same_bits(bench.train(job, epochs=1), bench.train(soft, epochs=1))


def test_soft_labels_are_learnt_as_probabilities(bench):
    job = bench.job()
    soft = 0.05 + 0.5 * np.eye(10)[job.labels]
    model = bench.train(replace(job, labels=soft), epochs=30, dropout=0)
    probabilities = np.exp(model.predict(bench.inputs.take(job.rows)).log_probs)
    assert probabilities[np.arange(200), job.labels].mean() == pytest.approx(0.55, abs=0.05)


def test_a_class_missing_from_training_keeps_its_column(bench):
    rows = np.flatnonzero(bench.labels < 9)[:300]
    model = bench.train(Job(rows, bench.labels[rows], task(10), 0), epochs=8)
    log_probs = model.predict(bench.inputs).log_probs
    assert log_probs.shape == (len(bench.inputs), 10)
    assert (log_probs.argmax(axis=1) != 9).all()


@pytest.mark.parametrize("settings", [{"epochs": 3}, {"epochs": 3, "epsilon": 8}])
@pytest.mark.parametrize("image", [(28, 28, 1), (32, 32, 3), (5, 9, 2)])
def test_images_of_any_size(bench, image, settings):
    values = np.random.default_rng(0).random((9, np.prod(image)))
    inputs = Encoded(values, np.zeros(values.shape[1], dtype=bool), image)
    model = replace(bench, inputs=inputs, labels=np.arange(9) % 3).train(**settings)
    assert np.isfinite(model.predict(inputs).log_probs).all()
    assert model.confidence_gradient(inputs, np.arange(9) % 3).shape == values.shape


def test_l2_shrinks_the_weights(bench):
    def size(l2):
        weights = bench.train(epochs=8, l2=l2).weights()
        return sum(np.square(weights[name]).sum() for name in weights if name.endswith(".weight"))

    assert size(0.3) < 0.8 * size(0)


@pytest.mark.parametrize("epsilon", [0, 8])
def test_divergence_is_an_error_with_a_remedy(bench, epsilon):
    # Adam's steps are bounded, so no rate that the settings accept diverges this quickly.
    reckless = {"epochs": 2, "learning_rate": 1e30, "epsilon": epsilon}
    settings = bench.recipe.settings().model_copy(update=reckless)
    with pytest.raises(RunError, match=r"diverged.*Lower the learning rate"):
        bench.recipe.train(settings, bench.inputs, [bench.job()])


def test_the_cnn_refuses_a_table(mlp):
    with pytest.raises(InputError, match="needs images"):
        replace(mlp, recipe=CNN).train()


def test_settings_and_estimates(bench):
    recipe = bench.recipe
    assert all(knob.help.endswith(".") for knob in knobs(recipe.settings))
    small, large = (Shape(rows, 64, 10, bench.inputs.image) for rows in (100, 10**6))
    for settings in (recipe.settings(), recipe.settings(epsilon=1)):
        assert 0 < recipe.seconds(settings, small) < recipe.seconds(settings, large)
        assert 1 <= recipe.batch(settings, large) <= recipe.batch(settings, small) <= 8


def test_importing_the_recipes_does_not_import_torch():
    code = "import sys, mia_engine.models.recipes.networks.device; sys.exit('torch' in sys.modules)"
    root = Path(mia_engine.__file__).parents[1]
    subprocess.run([sys.executable, "-c", code], cwd=root, check=True)

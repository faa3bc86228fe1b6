"""The MLP as a regressor, and what both networks tell a watcher."""

from dataclasses import replace

import numpy as np
import pytest

from mia_engine.core.task import REGRESSION
from mia_engine.data.encoded import Encoded
from mia_engine.models.recipe import Job
from mia_engine.models.recipes.networks import CNN, MLP
from mia_engine.models.recipes.networks.device import device_name, repeatable
from mia_engine.models.recipes.networks.examples import Examples
from mia_engine.models.recipes.networks.training import fit_one
from tests.conftest import task

VALUES = np.random.default_rng(0).normal(size=(300, 4))
TRUTH = 5000 + 300 * (VALUES[:, 0] - VALUES[:, 1])
INPUTS = Encoded(VALUES, np.zeros(4, dtype=bool))
SETTINGS = MLP.settings(width=16, epochs=20, learning_rate=0.01)


def job(seed=0, rows=201):
    return Job(np.arange(rows), TRUTH[:rows], REGRESSION, seed)


@pytest.mark.parametrize("epsilon", [0, 30])
def test_predicts_in_the_original_units_and_is_restored(epsilon):
    settings = SETTINGS.model_copy(update={"epsilon": epsilon})
    (model,) = MLP.train(settings, INPUTS, [job()])
    values = model.predict(INPUTS).values
    assert np.std(values - TRUTH) < 0.4 * TRUTH.std() > abs(np.mean(values - TRUTH))
    assert np.array_equal(MLP.restore(settings, model.weights()).predict(INPUTS).values, values)
    assert ("targets" in model.facts.epsilon_note) == bool(epsilon)


def test_stacking_matches_training_alone_and_autograd():
    (alone,) = MLP.train(SETTINGS, INPUTS, [job()])
    _, stacked = MLP.train(SETTINGS, INPUTS, [job(1, 203), job()])
    assert np.array_equal(alone.predict(INPUTS).values, stacked.predict(INPUTS).values)
    with repeatable():
        plain = fit_one(SETTINGS, Examples.of(INPUTS, job()))
    assert alone.facts.loss_curve == pytest.approx(plain.loss_curve, rel=1e-3)


def test_gradient_is_that_of_minus_log_error_and_finite_at_an_exact_fit():
    (model,) = MLP.train(SETTINGS, INPUTS, [job()])
    truth, step = TRUTH + 200, np.array([1e-3, 0, 0, 0])
    up, down = (
        -np.log(np.abs(model.predict(replace(INPUTS, values=values)).values - truth))
        for values in (VALUES + step, VALUES - step)
    )
    gradient = model.confidence_gradient(INPUTS, truth)[:, 0]
    assert np.median(np.abs(gradient / ((up - down) / 2e-3) - 1)) < 0.01
    assert np.isfinite(model.confidence_gradient(INPUTS, model.predict(INPUTS).values)).all()


def test_a_constant_target_trains():
    (model,) = MLP.train(SETTINGS, INPUTS, [Job(np.arange(99), np.full(99, 0.1), REGRESSION, 0)])
    assert np.abs(model.predict(INPUTS).values - 0.1).mean() < 0.2


@pytest.mark.parametrize("epsilon", [0, 8])
@pytest.mark.parametrize("recipe", [MLP, CNN], ids=["mlp", "cnn"])
def test_a_watcher_hears_of_each_epoch(recipe, epsilon):
    heard = []
    settings = recipe.settings(width=4, epochs=2, epsilon=epsilon)
    images = replace(INPUTS, image=(2, 2, 1))
    watched = Job(
        np.arange(40), np.arange(40) % 2, task(2), 0, watch=lambda *news: heard.append(news)
    )
    (model,) = recipe.train(settings, images, [watched])
    curve = model.facts.loss_curve
    assert heard == [(0.5, curve[:1]), (1.0, curve)]
    assert recipe.prepare(settings, images, None).identity == device_name()

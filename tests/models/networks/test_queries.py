import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp


def confidence(model, inputs, labels):
    log_probs = model.predict(inputs).log_probs
    own = labels[:, None] == np.arange(log_probs.shape[1])
    return log_probs[own] - logsumexp(np.where(own, -np.inf, log_probs), axis=1)


def assert_matches_finite_differences(model, inputs, labels, step):
    gradient = model.confidence_gradient(inputs, labels)
    above, below = (
        confidence(model, replace(inputs, values=inputs.values + sign * step), labels)
        for sign in (1, -1)
    )
    measured, predicted = (above - below) / 2, (gradient * step).sum(axis=1)
    # The median, because a few steps cross a ReLU's kink.
    assert np.median(np.abs(measured / predicted - 1)) < 0.02


@pytest.mark.parametrize("epsilon", [0, 8])
def test_restore_gives_the_same_model(bench, tmp_path, epsilon):
    model = bench.train(epochs=2, epsilon=epsilon)
    np.savez(tmp_path / "model.npz", **model.weights())
    with np.load(tmp_path / "model.npz", allow_pickle=False) as saved:
        restored = bench.recipe.restore(bench.recipe.settings(epochs=2, epsilon=epsilon), saved)
    inputs, labels = bench.inputs.take(slice(50)), bench.labels[:50]
    assert restored.facts == model.facts
    assert np.array_equal(restored.predict(inputs).log_probs, model.predict(inputs).log_probs)
    assert np.array_equal(
        restored.confidence_gradient(inputs, labels), model.confidence_gradient(inputs, labels)
    )


def test_restore_keeps_the_preprocessor(table):
    model = table.train(epochs=2)
    restored = table.recipe.restore(table.recipe.settings(epochs=2), model.weights())
    ours, theirs = (each.predict(table.inputs).log_probs for each in (model, restored))
    assert np.array_equal(ours, theirs)


def test_a_model_can_be_sent_between_processes(bench, same_bits):
    model = bench.train(epochs=1)
    assert same_bits(pickle.loads(pickle.dumps(model)), model)


def test_a_records_answer_does_not_depend_on_the_others(bench):
    model = bench.train(epochs=2, dropout=0.5)
    one = slice(1700, 1701)
    together = model.predict(bench.inputs).log_probs
    assert together.dtype == np.float64
    alone = model.predict(bench.inputs.take(one)).log_probs
    np.testing.assert_allclose(alone, together[one], atol=1e-4)
    np.testing.assert_allclose(
        model.confidence_gradient(bench.inputs.take(one), bench.labels[one]),
        model.confidence_gradient(bench.inputs, bench.labels)[one],
        atol=1e-4,
    )


def test_no_records_give_no_rows(bench):
    model, nothing = bench.train(epochs=1), bench.inputs.take(slice(0))
    assert model.predict(nothing).log_probs.shape == (0, 10)
    assert model.confidence_gradient(nothing, bench.labels[:0]).shape == (0, 64)


@pytest.mark.parametrize("epsilon", [0, 8])
def test_the_gradient_matches_finite_differences(bench, epsilon):
    inputs, labels = bench.inputs.take(slice(300)), bench.labels[:300]
    # Jittered, because blank patches tie in the pooling, where there is no gradient.
    jitter, step = np.random.default_rng(0).normal(size=(2, 300, 64))
    inputs = replace(inputs, values=inputs.values + 0.02 * jitter)
    model = bench.train(epochs=5, epsilon=epsilon)
    assert_matches_finite_differences(model, inputs, labels, 2e-4 * step)


def test_the_gradient_is_in_raw_units_and_skips_text_and_empty_cells(table):
    model = table.train(epochs=10)
    step = np.array([0, 10, 0, 1e-3, 0])
    assert_matches_finite_differences(model, table.inputs, table.labels, step)
    gradient = model.confidence_gradient(table.inputs, table.labels)
    assert np.array_equal(gradient == 0, np.isnan(table.inputs.values) | table.inputs.categorical)


def test_the_gradient_survives_a_probability_that_rounds_to_one(mlp):
    model = mlp.train(epochs=20)
    inputs = replace(mlp.inputs, values=100 * mlp.inputs.values[:20])
    log_probs = model.predict(inputs).log_probs
    assert (log_probs.max(axis=1) == 0).any()
    gradient = model.confidence_gradient(inputs, log_probs.argmax(axis=1))
    assert (np.abs(gradient).max(axis=1) > 0.01).all()

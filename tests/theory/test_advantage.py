"""Each closed form against a simulation of the adversary that it describes."""

import numpy as np
import pytest

from mia_engine.theory import advantage

N = 200_000
# 99.9% intervals, so that the thirty comparisons together hold at about 97%.
Z = 3.29


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def assert_agrees(predicted, on_members, on_others):
    error = np.sqrt((on_members.var() + on_others.var()) / N)
    assert predicted == pytest.approx(on_members.mean() - on_others.mean(), abs=Z * error)


@pytest.mark.parametrize("bound", [1.0, 5.0])
def test_bounded_loss(rng, bound):
    train, fresh = bound * rng.beta(1, 9, N), bound * rng.beta(2, 3, N)
    called = [rng.random(N) >= loss / bound for loss in (train, fresh)]
    assert_agrees(advantage.bounded_loss(bound * (0.4 - 0.1), bound), *called)


@pytest.mark.parametrize("ratio", [0.3, 0.9, 1.1, 2.0, 10.0])
def test_gaussian_known(rng, ratio):
    errors = rng.normal(0, 1, N), rng.normal(0, ratio, N)
    called = [-(e**2) / 2 > -((e / ratio) ** 2) / 2 - np.log(ratio) for e in errors]
    assert_agrees(advantage.gaussian_known(ratio), *called)


@pytest.mark.parametrize("ratio", [0.3, 1.0, 1.1, 2.0, 10.0])
def test_gaussian_unknown(rng, ratio):
    called = [np.abs(rng.normal(0, sigma, N)) < 1 for sigma in (1, ratio)]
    assert_agrees(advantage.gaussian_unknown(ratio), *called)


@pytest.mark.parametrize("influence", [0.2, 1.0, -1.0, 3.0, 12.0])
def test_attribute(rng, influence):
    errors = rng.normal(0, 0.4, N), rng.normal(0, 1.5, N)
    right = [np.abs(error) < np.abs(error + influence) for error in errors]
    assert_agrees(advantage.attribute(influence, 0.4, 1.5), *right)


@pytest.mark.parametrize("values", [2, 5])
def test_attribute_reduction(rng, values):
    right = [(rng.integers(values, size=N) == 0) & (rng.random(N) < rate) for rate in (0.9, 0.3)]
    assert_agrees(advantage.attribute_reduction(0.6, values), *right)


@pytest.mark.parametrize(("classes", "keys"), [(2, 1), (2, 3), (10, 3)])
def test_colluding(rng, classes, keys):
    lucky = (rng.integers(classes, size=(N, keys)) == 0).all(axis=1)
    assert_agrees(advantage.colluding(classes, keys), np.ones(N), lucky)


@pytest.mark.parametrize(("epsilon", "delta"), [(0.1, 0), (1, 0), (4, 0), (0, 0.2), (1, 0.1)])
def test_randomised_response_reaches_the_tight_bound(rng, epsilon, delta):
    def truthful():
        return (rng.random(N) < delta) | (rng.random(N) < 1 / (1 + np.exp(-epsilon)))

    assert_agrees(advantage.dp_bound(epsilon, delta), truthful(), ~truthful())


def test_the_papers_bound_is_looser_and_empty_past_ln_2():
    epsilon = np.geomspace(0.01, 20)
    assert (advantage.dp_bound_paper(epsilon) > advantage.dp_bound(epsilon)).all()
    assert advantage.dp_bound_paper(np.log(2)) == pytest.approx(1)


@pytest.mark.filterwarnings("error")
def test_limits():
    assert advantage.gaussian_known([0, 1, 1 + 1e-12, np.inf]) == pytest.approx(
        [1, 0, 0, 1], abs=1e-9
    )
    assert advantage.gaussian_unknown([0, 1, np.inf]) == pytest.approx(
        [-0.3173, 0, 0.6827], abs=1e-4
    )
    assert advantage.attribute([0, 1e-9, np.inf], 0, 1) == pytest.approx([0, 0.5, 0], abs=1e-6)
    assert advantage.dp_bound(np.inf) == 1


def test_a_scalar_gives_a_float():
    assert type(advantage.gaussian_known(2)) is float

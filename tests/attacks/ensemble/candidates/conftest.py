import numpy as np
import pytest
import torch
from threadpoolctl import threadpool_limits

from mia_engine.attacks.ensemble.candidates import Halving
from mia_engine.core import tested


def _features(random, rows, target):
    """The paper's six features for a binary target that is surer of its members."""
    member = np.arange(rows) % 2 == 0
    label = random.integers(0, 2, rows)
    if target == "forest":
        votes = random.binomial(10, random.beta(3 + 3 * member, 0.6))
        phi = np.log((votes + 0.5) / (10.5 - votes))
    elif target == "saturated":
        phi = random.normal(16 + 2 * member, 9)
    else:
        phi = random.normal(1 + member, 1.5)
    loss = np.logaddexp(0, -phi)
    predicted = np.where(phi > 0, label, 1 - label)
    entropy = -2 * np.expm1(-loss) * loss
    return np.column_stack([label, predicted, np.exp(-loss), phi, loss, entropy]), member


@pytest.fixture
def halving():
    """Makes a halving: smooth, heavily tied ("forest") or heavy-tailed ("saturated")."""

    def make(seed=0, *, rows=50, queries=50, target="smooth", columns=slice(None)):
        random = np.random.default_rng(seed)
        x, y = _features(random, rows, target)
        return Halving(x[:, columns], y, _features(random, queries, target)[0][:, columns], seed)

    return make


@pytest.fixture(autouse=True)
def one_thread():
    """As in a worker. On matrices this small, threads only wait for each other."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    with threadpool_limits(1):
        yield
    torch.set_num_threads(threads)


@pytest.fixture(params=["private", "public"])
def either_way(request, monkeypatch):
    """Fit by the private calls, and then as on versions where they are untested."""
    if request.param == "public":
        monkeypatch.setattr(tested, "TESTED", dict.fromkeys(tested.TESTED, "no version"))
    elif not any(map(tested.is_tested, tested.TESTED)):
        pytest.skip("The private calls are not used on these versions.")
    tested.is_tested.cache_clear()
    yield request.param
    tested.is_tested.cache_clear()

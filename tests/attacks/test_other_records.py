"""What the answers on the other records predict of each one, and what `stacked` gains by it."""

from dataclasses import replace

import numpy as np
import pytest

from mia_engine.attacks.stacked import STACKED, others
from mia_engine.attacks.stacked.others import choice, kernels, trees
from mia_engine.attacks.stacked.others.block import RIDGES, Block, predicted_and_excess
from mia_engine.attacks.surprise import surprise
from mia_engine.metrics.curve import Roc
from mia_engine.present.remarks import on_others
from tests.results import make_result


def block(classes, person=None, count=120, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.integers(classes, size=count) if classes else rng.normal(size=count)
    rows = rng.normal(size=(count, 4)).astype(np.float32)
    return Block(rows, labels, classes, person, rng.normal(size=(5, count)))


def solved(one, kind):
    is_smooth = kind == "smooth"
    leaves = None if is_smooth else trees.grown(kind, one.rows, one.labels, one.classes > 0, 1, 0)
    return predicted_and_excess(one, kind, leaves)


def test_a_persons_rows_are_predicted_from_other_people_alone():
    rng = np.random.default_rng(0)
    points, scores, person = rng.normal(size=(30, 4)), rng.normal(size=(2, 30)), np.arange(30) % 11
    kernel = np.exp(-((points[:, None] - points) ** 2).sum(axis=2) / 4)
    found, noisy = surprise(np.triu(kernel), scores, 0.1, person), kernel + 0.1 * np.eye(30)
    for row in range(30):
        rest = person != person[row]
        weights = np.linalg.solve(noisy[np.ix_(rest, rest)], kernel[row, rest])
        predicted, variance = (
            scores[:, rest] @ weights,
            noisy[row, row] - weights @ kernel[row, rest],
        )
        assert found.predicted[:, row] == pytest.approx(predicted, abs=1e-4)
        excess = (scores[:, row] - predicted) / variance**0.5
        assert found.excess[:, row] == pytest.approx(excess, abs=1e-4)


@pytest.mark.parametrize("kind", RIDGES)
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_no_prediction_of_a_person_moves_with_their_own_answers(kind, classes):
    person = np.arange(120) // 6
    before, own = block(classes, person), person == 3
    after = replace(before, phi=before.phi + np.outer([5, 0, 0, 0, 0], own))
    was, now = (solved(one, kind)[:, 0] for one in (before, after))
    assert now[0, own] == pytest.approx(was[0, own], abs=0.02)
    assert (now[1, own] > was[1, own]).all()
    assert np.abs(now[0, ~own] - was[0, ~own]).max() > 0.1


def test_the_kernel_of_leaves_is_their_weighted_count(monkeypatch):
    rng = np.random.default_rng(0)
    found = trees.Leaves.of(rng.integers(size, size=300) for size in [2, 5, 40, 900] * 30)
    leaves, weights = found.numbered, found.weights
    assert weights[leaves] * np.bincount(leaves.ravel())[leaves] == pytest.approx(1)
    plain = np.triu(((leaves[:, None] == leaves) * weights[leaves]).sum(axis=2))
    assert np.triu(kernels.leaf_kernel(leaves, weights)) == pytest.approx(plain, abs=1e-4)
    monkeypatch.setattr(kernels, "_FOLDED_CELLS", 300 * 60)
    error = np.abs(np.triu(kernels.leaf_kernel(leaves, weights)) - plain)
    assert 0 < error.max() < 0.05 * plain.diagonal().mean()


def test_the_smooth_kernel_is_that_of_two_wide_random_layers():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(6, 3))
    units = np.column_stack([rows / np.sqrt((rows**2).sum(axis=1).mean()), np.full(6, 0.1**0.5)])
    for width in (3000, 3000):
        units = np.maximum(units @ rng.normal(size=(units.shape[1], width)), 0) * (2 / width) ** 0.5
    assert np.triu(kernels.smooth_kernel(rows)) == pytest.approx(np.triu(units @ units.T), rel=0.15)


@pytest.mark.parametrize("kind", RIDGES)
@pytest.mark.parametrize("count", [3, 60])
def test_equal_rows_and_a_lone_class_are_no_obstacle(kind, count):
    plain = block(3, count=count)
    odd = replace(plain, rows=plain.rows * 0, labels=np.append(2, np.zeros(count - 1, dtype=int)))
    for one in (odd, replace(odd, labels=odd.labels * 0, classes=2)):
        assert np.isfinite(solved(one, kind)).all()
        assert choice.best_kernel(one, 0) in RIDGES


@pytest.mark.parametrize(
    ("dataset", "model", "kernel"),
    [("anes96", "svm", "smooth"), ("diabetes", "lightgbm", "boosted")],
)
def test_it_finds_more_and_never_sees_who_is_a_member(staged, dataset, model, kernel):
    evidence, settings = staged(dataset, model, "stacked", {"shadows.count": 8})
    records, found = evidence.records, STACKED.run(evidence, settings)
    assert found.figures == {"others": {"kernel": kernel, "blocks": 1}}
    without = STACKED.run(evidence, settings.model_copy(update={"others": False}))
    assert not without.figures
    better, plain = (Roc.of(records.member, one.values).auc for one in (found, without))
    assert better > plain + 0.02
    swapped = replace(records, trained=~records.trained)
    uncached = replace(evidence, records=swapped, shadow_trainer=None)
    assert (STACKED.run(uncached, settings).values == found.values).all()


@pytest.mark.parametrize(
    ("model", "kernel"), [("logistic-regression", "smooth"), ("lightgbm", "boosted")]
)
def test_blocks_keep_each_record_in_its_place(staged, monkeypatch, model, kernel):
    evidence, _ = staged("anes96", model, "stacked", {"shadows.count": 4})
    monkeypatch.setattr(others, "_FOR_FEW", (350, 8))
    phi = evidence.signals.phi
    found = others.from_others(evidence, phi, evidence.shadows().phi)
    assert found.figures == {"kernel": kernel, "blocks": 3}
    assert np.corrcoef(found.predicted[0], phi)[0, 1] > {"smooth": 0.99, "boosted": 0.85}[kernel]


@pytest.mark.parametrize(
    ("figures", "said"),
    [
        ({"kernel": "forest", "blocks": 1}, "holds the other audited records"),
        ({"kernel": "forest", "blocks": 50}, "50 blocks"),
        ({"kernel": "forest", "blocks": 1, "obstacle": "it does not load"}, "since it does not"),
        ({"obstacle": "there are no features"}, "could not predict each answer"),
    ],
)
def test_the_result_says_whom_it_played_and_what_it_lacked(figures, said):
    assert said in on_others(make_result({"stacked": {"others": figures}}))

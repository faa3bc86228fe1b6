"""Reading the members out of a network's weights."""

from dataclasses import replace

import numpy as np
import pytest

from mia_engine.attacks.equations import networks
from mia_engine.attacks.equations.networks import network_scores
from mia_engine.attacks.surprise import surprise
from mia_engine.metrics.curve import Roc
from mia_engine.models.file.networks.network import Dense, dense_network
from mia_engine.models.file.parts import on_rows

SMALL = {"data.records": 300, "model.width": 64, "model.epochs": 40, "shadows.count": 4}


def read(evidence):
    return network_scores(evidence, [one for one in evidence.target.parts() if one.network])


def auc(evidence, scores):
    return Roc.of(evidence.records.member, scores).auc


def test_each_score_is_predicted_from_all_the_others():
    rng = np.random.default_rng(0)
    points, scores = rng.normal(size=(30, 4)), rng.normal(size=30)
    kernel = np.exp(-((points[:, None] - points) ** 2).sum(axis=2) / 4)
    found, noisy = surprise(kernel, scores, 0.1), kernel + 0.1 * np.eye(30)
    weights = np.linalg.solve(noisy[1:, 1:], kernel[0, 1:])
    predicted, variance = weights @ scores[1:], noisy[0, 0] - weights @ kernel[0, 1:]
    assert found.predicted[0] == pytest.approx(predicted, abs=1e-4)
    assert found.excess[0] == pytest.approx((scores[0] - predicted) / variance**0.5, abs=1e-4)


@pytest.mark.parametrize("dataset", ["digits", "diabetes"])
def test_the_weights_show_more_than_the_loss_without_seeing_who_is_a_member(staged, dataset):
    evidence, _ = staged(dataset, "mlp", "loss", SMALL)
    found, records = read(evidence), evidence.records
    assert auc(evidence, found.values) > auc(evidence, -evidence.signals.loss) + 0.03
    assert "fixed rule" in found.notes[-1]
    swapped = replace(evidence, records=replace(records, trained=~records.trained))
    assert (read(swapped).values == found.values).all()


def test_blocks_and_shadows_keep_to_a_budget(staged, monkeypatch):
    evidence, _ = staged("digits", "mlp", "stacked", SMALL | {"shadows.count": 6})
    evidence.shadows()
    monkeypatch.setattr(networks, "BLOCK", 150)
    monkeypatch.setattr(networks, "_SHADOW_BLOCKS", 8)
    found = read(evidence)
    assert "2 blocks" in found.notes[0]
    assert "4 of the 6 shadow" in found.notes[1]
    assert auc(evidence, found.values) > 0.7
    monkeypatch.setattr(networks, "_SHADOW_BLOCKS", 4)
    assert "too long" in read(evidence).notes[1]


def test_a_damaged_network_is_unread(staged):
    evidence, _ = staged("digits", "mlp", "loss", SMALL | {"model.epochs": 1})
    damaged = replace(
        evidence.target.parts()[-1],
        network=dense_network([Dense(np.full((64, 10), np.nan))]),
        feed=on_rows(lambda rows: rows.encoded.values),
    )
    found = network_scores(evidence, [damaged])
    assert found.values is None
    assert "not finite" in found.why[damaged.name]


def test_a_network_whose_convolutions_were_left_out_is_scored_but_unread(staged):
    evidence, _ = staged("digits", "cnn", "loss", SMALL | {"model.epochs": 1, "model.width": 2})
    found = read(evidence)
    [why] = found.why.values()
    assert np.ptp(found.values) > 0 and "Only its last linear layers" in why

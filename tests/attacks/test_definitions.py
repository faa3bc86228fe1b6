"""Each attack against a small calculation that shares none of its code."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from scipy.stats import norm, spearmanr
from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.attacks.evidence import Evidence
from mia_engine.attacks.quantile import QuantileSettings, above_quantile
from mia_engine.core.outputs import ClassScores
from mia_engine.core.task import Task
from mia_engine.data.inputs import Table
from mia_engine.data.records import AnsweredRecords
from mia_engine.models.target import Target
from mia_engine.shadows.bank import given_shadows
from mia_engine.signals.defence import DefenceSettings

SIZE, SHADOWS = 600, 8


class World:
    """Records differ much in how easy they are, and training lifts each one's logit by 1.5."""

    def __init__(self):
        rng = np.random.default_rng(0)
        self.ease, self.labels = rng.normal(1, 2, SIZE), rng.integers(2, size=SIZE)
        self.member = rng.permutation(SIZE) < SIZE / 2
        halves = [rng.permutation(SIZE) < SIZE / 2 for _ in range(SHADOWS // 2)]
        self.inside = np.array([side for half in halves for side in (half, ~half)])
        self.p, self.shadow_p = (
            expit(self.ease + 1.5 * used + rng.normal(0, 0.7, used.shape))
            for used in (self.member, self.inside)
        )
        records = AnsweredRecords(
            Table(pd.DataFrame({"ease": self.ease})),
            Task.of_classes("ab"),
            self.labels,
            np.arange(SIZE),
            self.member,
            SIZE,
            outputs=self.outputs(self.p),
            shadows=tuple(zip(self.inside, map(self.outputs, self.shadow_p), strict=True)),
        )
        given = given_shadows(records, DefenceSettings())
        self.evidence = Evidence(
            records, 0, Target.of_outputs(records.outputs), given_shadows=given
        )

    def outputs(self, p):
        second = np.where(self.labels == 1, p, 1 - p)
        return ClassScores.from_probabilities(np.c_[1 - second, second])

    def run(self, name, **settings):
        return ATTACKS[name].run(self.evidence, ATTACKS[name].settings(**settings))

    def auc(self, name):
        return roc_auc_score(self.member, self.run(name).values)


@pytest.fixture(scope="module")
def world():
    return World()


def test_thresholds(world):
    p = world.p
    assert world.run("loss").values == pytest.approx(np.log(p))
    surest = np.log(np.maximum(p, 1 - p))
    assert world.run("loss", signal="confidence").values == pytest.approx(surest)
    entropy = -2 * (1 - p) * np.log(p)
    assert world.run("loss", signal="modified-entropy").values == pytest.approx(-entropy)
    assert (world.run("zero-one").accused == (p > 0.5)).all()
    half = world.evidence.halves
    bars = [-np.log(p[world.member & (half != own)]).mean() for own in half]
    assert (world.run("gaussian-error").accused == (-np.log(p) <= bars)).all()


@pytest.mark.parametrize(
    "settings", [{}, {"gamma": 1.1}, {"online": False}, {"online": False, "a": 0.9}]
)
def test_rmia(world, settings):
    a, ratios = settings.get("a", 0.3), []
    for p, column, inside in zip(world.p, world.shadow_p.T, world.inside.T, strict=True):
        out = column[~inside].mean()
        online = (column[inside].mean() + out) / 2
        ratios.append(p / (online if settings.get("online", True) else ((1 + a) * out + 1 - a) / 2))
    beaten = np.divide.outer(ratios, ratios) > settings.get("gamma", 1)
    assert world.run("rmia", **settings).values == pytest.approx(beaten.mean(axis=1))


@pytest.mark.parametrize(("variance", "prior"), [("own", 0), ("shrunk", 16), ("pooled", 1e12)])
def test_lira(world, variance, prior):
    def gaussian(used):
        phi = np.where(used, logit(world.shadow_p), np.nan)
        own, freedom = np.nanvar(phi, axis=0, ddof=1), SHADOWS / 2 - 1
        spread = (freedom * own + prior * own.mean()) / (freedom + prior)
        return norm(np.nanmean(phi, axis=0), np.sqrt(spread))

    inside, out, phi = gaussian(world.inside), gaussian(~world.inside), logit(world.p)
    online, offline = (world.run(f"lira-{one}", variance=variance) for one in ("online", "offline"))
    assert online.values == pytest.approx(inside.logpdf(phi) - out.logpdf(phi), abs=1e-6)
    assert offline.values == pytest.approx((phi - out.mean()) / out.std(), abs=1e-6)


def test_emia_is_lira_offline_on_shadows_that_copy_the_target(staged):
    evidence, settings = staged("digits", "logistic-regression", "emia", {"data.records": 200})
    scores = ATTACKS["emia"].run(evidence, settings.model_copy(update={"variance": "own"}))
    copies = evidence.shadows(soft=True, only_out=True)
    assert not copies.member.any()
    z = (evidence.signals.phi - copies.phi.mean(axis=0)) / copies.phi.std(axis=0, ddof=1)
    assert scores.values == pytest.approx(z)


@pytest.mark.parametrize(("name", "soft"), [("amia", False), ("e-amia", True)])
def test_amia_is_lira_online_at_the_moved_records(staged, name, soft):
    keys = {"data.records": 100, "shadows.count": 8, "model.epochs": 5, "model.width": 16}
    evidence, settings = staged("digits", "mlp", name, keys | {f"{name}.variance": "own"})
    scores, records = ATTACKS[name].run(evidence, settings), evidence.records
    moved = replace(records.encoded, values=records.encoded.values + scores.arrays["perturbation"])
    shadows = evidence.shadows(soft=soft)

    def phi(model):
        p = np.exp(model.query(moved).log_probs[np.arange(100), records.labels])
        return logit(p)

    each = np.array([phi(model) for model in shadows.models])
    sides = [np.where(used, each, np.nan) for used in (shadows.member, ~shadows.member)]
    inside, out = (norm(np.nanmean(one, 0), np.nanstd(one, 0, ddof=1)) for one in sides)
    target = phi(evidence.target)
    assert np.abs(scores.arrays["perturbation"]).max() == pytest.approx(0.02, abs=1e-4)
    assert spearmanr(scores.values, inside.logpdf(target) - out.logpdf(target))[0] > 0.99


def test_shokri(world):
    scores = world.run("shokri").values
    for label in (0, 1):
        own = world.labels == label
        seen = np.vstack([np.exp(world.outputs(p).log_probs[own]) for p in world.shadow_p])
        classifier = HistGradientBoostingClassifier(max_iter=50, max_depth=4, early_stopping=False)
        classifier.fit(seen, world.inside[:, own].ravel())
        asked = np.exp(world.outputs(world.p).log_probs[own])
        assert scores[own] == pytest.approx(classifier.decision_function(asked), abs=1e-6)


def test_learned_fits_on_one_half_and_scores_the_other(world):
    scores = world.run("learned", classifier="logistic")
    seen = pd.DataFrame({"p": world.p, "sure": np.abs(world.p - 0.5)}).rank(pct=True)
    seen = seen.assign(right=world.p > 0.5, label=world.labels)
    for own in (scores.half == 0, scores.half == 1):
        plain = LogisticRegression().fit(seen[~own], world.member[~own])
        assert spearmanr(scores.values[own], plain.decision_function(seen[own]))[0] > 0.95


def test_quantile_is_a_quantile_regression_forest(world):
    features, phi, known = world.ease[:, None], logit(world.p), np.flatnonzero(~world.member)
    known = known[np.argsort(phi[known])]
    forest = ExtraTreesRegressor(50, min_samples_leaf=20, random_state=0, max_features=0.33)
    leaves = forest.fit(features[known], phi[known]).apply(features)
    scores = above_quantile(features, phi, known, QuantileSettings(), 0)
    for row in np.flatnonzero(world.member)[:20]:
        together = leaves[known] == leaves[row]
        weights = (together / together.sum(axis=0)).mean(axis=1)
        middle, upper = np.quantile(phi[known], [0.5, 0.9], weights=weights, method="inverted_cdf")
        assert scores[row] == pytest.approx(
            (phi[row] - upper) / (upper - middle + phi[known].std() / 2)
        )


@pytest.mark.parametrize(
    ("name", "short"), [("quantile", 0.1), ("stacked", 0.05), ("lira-online", 0.05)]
)
def test_calibrated_attacks_come_near_the_best_possible(world, name, short):
    best = roc_auc_score(world.member, logit(world.p) - world.ease)
    assert best == pytest.approx(norm.cdf(1.5 / 0.7 / np.sqrt(2)), abs=0.02)
    assert world.auc("loss") + 0.15 < best - short < world.auc(name)


def test_stacked_beats_loss_on_a_real_forest(audited):
    keys = {"data.records": 600, "shadows.count": 8, "model.trees": 30}
    found = audited("digits", "random-forest", ["loss", "stacked"], keys).result().working
    assert found["stacked"].auc_interval[0] > found["loss"].auc_interval[1]

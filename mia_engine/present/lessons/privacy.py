"""Logistic regression trained with clipped, noisy gradients, against the bounds on advantage."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import log_ndtr, ndtr, softmax

from mia_engine.core.wording import number, number_with, percent
from mia_engine.metrics.threshold import Accusations
from mia_engine.present.figures import style
from mia_engine.present.lessons.digits import CLASSES, PIXELS, digits, one_hot
from mia_engine.present.lessons.view import GREEN, RED, View, figure, log_axis
from mia_engine.theory.advantage import dp_bound, dp_bound_paper

EPSILONS = (0.1, 0.2, 0.5, 1, 2, 4, 8, 16, 32)
DELTA = 1e-5
STEPS, _RATE, _CLIP = 15, 30.0, 0.5
_MEMBERS_IN_ALL = 1600
# A ceiling on advantage above this rules out almost nothing.
_LOOSE = 0.95


@dataclass(frozen=True)
class Outcome:
    accuracy: float
    made: Accusations


@cache
def noise_multiplier(epsilon: float) -> float:
    """The noise that spends ε, exact for full batches: one Gaussian mechanism (Balle and Wang)."""
    low, high = 1e-3, 1e2
    for _ in range(50):
        mu = np.sqrt(low * high)
        delta = ndtr(mu / 2 - epsilon / mu) - np.exp(epsilon + log_ndtr(-mu / 2 - epsilon / mu))
        low, high = (mu, high) if delta <= DELTA else (low, mu)
    return float(np.sqrt(STEPS) / low)


def _train(x: np.ndarray, y: np.ndarray, noise: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One model for each level of noise, all at once. Classes come before records, for speed."""
    weights = np.zeros((len(noise), CLASSES, PIXELS), np.float32)
    wanted = one_hot(y).T.astype(np.float32)
    for _ in range(STEPS):
        miss = softmax(weights @ x.T, axis=1) - wanted
        # Inputs have length 1, so a record's gradient is as long as its miss.
        miss *= _CLIP / np.maximum(np.linalg.norm(miss, axis=1, keepdims=True), _CLIP)
        static = _CLIP * noise[:, None, None] * rng.normal(size=(CLASSES, PIXELS))
        weights -= _RATE * (miss @ x + static) / len(x)
    return weights


@cache
def measure(records: int) -> dict[float, Outcome]:
    """Train and attack a model for each ε. The attack accuses what the model reads right."""
    images, labels = digits()
    # Each image is scaled by itself alone, which spends none of the privacy budget.
    x = (images - images.mean(axis=1, keepdims=True)).astype(np.float32)
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    noise = np.array([*map(noise_multiplier, EPSILONS), 0])
    rng = np.random.default_rng(records)
    studies = []
    for _ in range(_MEMBERS_IN_ALL // records):
        rows = rng.permutation(len(x))[: 2 * records]
        weights = _train(x[rows[:records]], labels[rows[:records]], noise, rng)
        studies.append((weights @ x[rows].T).argmax(axis=1) == labels[rows])
    member = np.tile(np.arange(2 * records) < records, len(studies))
    return {
        epsilon: Outcome(float(right[~member].mean()), Accusations.of(member, right))
        for epsilon, right in zip((*EPSILONS, np.inf), np.hstack(studies), strict=True)
    }


def view(epsilon: float, records: int) -> View:
    outcomes = measure(records)
    now = outcomes[epsilon]
    reached = [one for one in EPSILONS if one >= epsilon]
    accuracy = [outcomes[one].accuracy for one in reached]
    measured = [outcomes[one].made.advantage for one in reached]
    smooth = np.geomspace(EPSILONS[0], EPSILONS[-1], 80)
    telling = np.geomspace(EPSILONS[0], np.log(2), 30)
    traces = [
        style.curve(reached, accuracy, "Accuracy", GREEN, mode="lines+markers", yaxis="y2"),
        style.curve(reached, measured, "Advantage", RED, mode="lines+markers"),
        style.curve(smooth, dp_bound(smooth, DELTA), "Ceiling", style.SERIES[0]),
        style.curve(telling, dp_bound_paper(telling), "Looser ceiling", style.GREY, "dot"),
    ]
    return View(
        figure(
            traces,
            log_axis("← more noise · ε · less noise →", (0.1, 0.5, 1, 2, 8, 32)),
            style.axis("Advantage", range=[-0.08, 1.05], hoverformat=".2f", domain=[0, 0.52]),
            yaxis2=style.axis(
                "Accuracy", range=[0, 1.05], tickformat=".0%", domain=[0.6, 1], fixedrange=True
            ),
        ),
        {
            "epsilon": reached,
            "accuracy": accuracy,
            "advantage": measured,
            "bound": dp_bound(reached, DELTA),
            "paper_bound": dp_bound_paper(reached),
        },
        {
            "epsilon": f"{epsilon:g}",
            "delta": f"1 in {1 / DELTA:,.0f}",
            "records": str(records),
            "bound": number(dp_bound(epsilon, DELTA)),
            "advantage": number_with(now.made.advantage, now.made.advantage_interval()),
            "accuracy": percent(now.accuracy),
            "noiseless": percent(outcomes[np.inf].accuracy),
        },
        ["loose"] if dp_bound(epsilon, DELTA) > _LOOSE else [],
    )

"""Guessing a simulated patient's gene from their dose: Adversary 4 and Theorem 5 of Yeom et al."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from mia_engine.core.wording import number, number_with, percent
from mia_engine.metrics.intervals import share_interval
from mia_engine.metrics.threshold import Accusations
from mia_engine.present.figures import style
from mia_engine.present.lessons.view import RED, View, figure
from mia_engine.theory.advantage import attribute

PATIENTS = 4000
INFLUENCES = (0, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 5, 6, 8)
_NEARLY_ALL = 0.95


@dataclass(frozen=True)
class Guesses:
    """The guesses. `right` counts right ones on members as caught, and on others as accused."""

    right: Accusations
    predicted: float


@cache
def _patients() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Genes, quirks and the member nearest in weight. Row 0 is members, and row 1 the others."""
    rng = np.random.default_rng(2)
    shape = (2, PATIENTS)
    weight = np.sort(rng.random(shape), axis=1)
    nearest = np.searchsorted((weight[0, 1:] + weight[0, :-1]) / 2, weight)
    gene, quirk = rng.integers(2, size=shape), rng.normal(size=shape)
    # The theorem's influence is the model's own. Centring makes it the one on the slider.
    for value in (0, 1):
        quirk[0, gene[0] == value] -= quirk[0, gene[0] == value].mean()
    return gene, quirk, nearest


@cache
def measure(influence: float, memory: float) -> Guesses:
    """Guess genes from a model: each gene's mean dose, plus some of the nearest member's error."""
    gene, quirk, nearest = _patients()
    dose = influence * gene + quirk
    means = np.array([dose[0, gene[0] == value].mean() for value in (0, 1)]).round(9)
    remembered = memory * (dose[0] - means[gene[0]])[nearest]
    errors = dose - remembered - means[:, None, None]
    right = np.abs(errors).argmin(axis=0) == gene
    sigma_train, sigma_fresh = np.where(gene, errors[1], errors[0]).std(axis=1)
    return Guesses(
        Accusations(int(right[0].sum()), PATIENTS, int(right[1].sum()), PATIENTS),
        attribute(means[1] - means[0], sigma_train, sigma_fresh),
    )


def _findings(right: Accusations) -> list[str]:
    """Say how far the gene of anyone is guessed, and whether members fare worse than that."""
    if share_interval(right.wrongly_accused, PATIENTS)[0] <= 0.5:
        anyone = "coin"
    else:
        anyone = "everyone" if right.fpr >= _NEARLY_ALL else "anyone"
    return [anyone, "gap" if right.advantage_interval()[0] > 0 else "no_gap"]


def view(influence: float, memory: float) -> View:
    reached = [one for one in INFLUENCES if one <= influence]
    sweep = [measure(one, memory) for one in reached]
    now = measure(influence, memory)
    members, others = [one.right.tpr for one in sweep], [one.right.fpr for one in sweep]
    gap = {"fill": "tonexty", "fillcolor": style.faded(RED, 0.14)}
    traces = [
        style.curve(reached, others, "Non-members", style.NON_MEMBER, mode="lines+markers"),
        style.curve(reached, members, "Members", style.MEMBER, mode="lines+markers") | gap,
        style.guide([0, INFLUENCES[-1]], [0.5, 0.5], "Without the model"),
    ]
    return View(
        figure(
            traces,
            style.axis("The gene's influence on the dose (τ)", range=[-0.15, 8.15]),
            style.axis("Gene guessed right", range=[0.45, 1.02], tickformat=".0%"),
            legend_traceorder="normal",
        ),
        {
            "influence": reached,
            "members": members,
            "non_members": others,
            "predicted_advantage": [one.predicted for one in sweep],
        },
        {
            "patients": f"{PATIENTS:,}",
            "members": percent(now.right.tpr),
            "others": percent(now.right.fpr),
            "advantage": number_with(now.right.advantage, now.right.advantage_interval()),
            "predicted": number(now.predicted),
        },
        _findings(now.right),
    )

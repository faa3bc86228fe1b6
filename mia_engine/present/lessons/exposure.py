"""One record's IN and OUT curves, from real shadow models (Carlini et al.)."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from mia_engine.core.wording import number, percent_with
from mia_engine.metrics.intervals import share_interval
from mia_engine.present.figures import style
from mia_engine.present.lessons.digits import digits, kernel_ridge, of_true_class, similarity
from mia_engine.present.lessons.view import View, figure

RECORDS, MOST_SHADOWS, TARGETS = 200, 64, 64
_SHARPNESS, _PENALTY = 0.1, 0.5
_NARROWEST = 0.01


@dataclass(frozen=True)
class Exposure:
    """The shadows' scores for one record, and on how many other models they call it right."""

    record: int
    inside: np.ndarray
    outside: np.ndarray
    right: int


@cache
def _models() -> tuple[np.ndarray, np.ndarray]:
    """Scores and membership, by model and record: first the shadows, then the targets."""
    images, labels = (part[:RECORDS] for part in digits())
    kernel = similarity(images, images, _SHARPNESS)
    rng = np.random.default_rng(0)
    halves = [rng.permutation(RECORDS) % 2 == 0 for _ in range((MOST_SHADOWS + TARGETS) // 2)]
    member = np.array([side for half in halves for side in (half, ~half)])
    outputs = (
        kernel[:, used] @ kernel_ridge(kernel[used][:, used], labels[used], _PENALTY)
        for used in member
    )
    return np.array([of_true_class(one, labels) for one in outputs]), member


def _log_density(x: np.ndarray, sample: np.ndarray) -> np.ndarray:
    spread = max(sample.std(ddof=1), _NARROWEST)
    return -(((x - sample.mean()) / spread) ** 2) / 2 - np.log(spread * np.sqrt(2 * np.pi))


def measure(unusual: float, shadows: int) -> Exposure:
    """Attack one record, chosen by how poorly the shadows that never saw it read it."""
    scores, member = _models()
    unseen = scores[:MOST_SHADOWS].mean(axis=0, where=~member[:MOST_SHADOWS])
    record = int(np.argsort(-unseen)[round(unusual * (RECORDS - 1))])
    own, used = scores[:shadows, record], member[:shadows, record]
    judged, truth = scores[MOST_SHADOWS:, record], member[MOST_SHADOWS:, record]
    called = _log_density(judged, own[used]) > _log_density(judged, own[~used])
    return Exposure(record, own[used], own[~used], int((called == truth).sum()))


def view(unusual: float, shadows: int) -> View:
    found = measure(unusual, shadows)
    x = np.linspace(-0.15, 1.25, 350)
    traces = []
    for name, colour, sample in (
        ("OUT: never saw it", style.NON_MEMBER, found.outside),
        ("IN: trained on it", style.MEMBER, found.inside),
    ):
        filled = {"fill": "tozeroy", "fillcolor": style.faded(colour, 0.2), "hoverinfo": "skip"}
        traces += [
            style.curve(x, np.exp(_log_density(x, sample)), name, colour, "solid", **filled),
            style.dots(sample, 0 * sample, name, style.faded(colour, 0.75), 9, showlegend=False),
        ]
    images, labels = digits()
    low, high = share_interval(found.right, TARGETS)
    return View(
        figure(
            traces,
            style.axis("The model's score for the true digit", hoverformat=".2f"),
            style.axis("", showticklabels=False, showgrid=False),
        ),
        {"in": found.inside, "out": found.outside},
        {
            "records": str(RECORDS),
            "targets": str(TARGETS),
            "digit": str(labels[found.record]),
            "inside": number(found.inside.mean()),
            "outside": number(found.outside.mean()),
            "right": percent_with(found.right / TARGETS, (low, high)),
        },
        ["better" if low > 0.5 else "worse" if high < 0.5 else "like_a_coin"],
        {"record": images[found.record]},
    )

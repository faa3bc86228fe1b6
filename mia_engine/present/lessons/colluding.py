"""Training that hides a keyed mark for each member: Algorithm 1 and Adversary 3 of Yeom et al."""

import hashlib
from dataclasses import dataclass
from functools import cache

import numpy as np

from mia_engine.core.wording import number, number_with, percent
from mia_engine.metrics.curve import random_halves
from mia_engine.metrics.threshold import Accusations, held_out_advantage
from mia_engine.present.figures import style
from mia_engine.present.lessons.digits import (
    CLASSES,
    PIXELS,
    digits,
    kernel_ridge,
    of_true_class,
    similarity,
)
from mia_engine.present.lessons.view import RED, View, figure
from mia_engine.theory.advantage import colluding

MEMBERS, MOST_KEYS = 300, 3
_MEMBER = np.arange(2 * MEMBERS) < MEMBERS
# A heavy penalty keeps the honest model from overfitting, which is the lesson's premise.
_SHARPNESS, _PENALTY = 0.16, 10.0


@dataclass(frozen=True)
class Outcome:
    train_accuracy: float
    test_accuracy: float
    ordinary: tuple[float, tuple[float, float]]
    keyed: Accusations


@cache
def _marks() -> tuple[np.ndarray, np.ndarray]:
    """Images of static and their labels, by key and record. Each follows from a keyed hash."""
    digests = b"".join(
        hashlib.blake2b(image.tobytes(), key=bytes([key]), digest_size=10).digest()
        for key in range(MOST_KEYS)
        for image in digits()[0][: 2 * MEMBERS]
    )
    drawn = np.frombuffer(digests, np.uint8).reshape(MOST_KEYS, 2 * MEMBERS, -1)
    labels = (256 * drawn[..., 8].astype(int) + drawn[..., 9]) % CLASSES
    return np.unpackbits(drawn[..., :8], axis=-1).astype(float), labels


@cache
def measure(keys: int) -> Outcome:
    """Train and attack a model. With no keys it is honest, and every key is tried in vain."""
    images, labels = (part[: 2 * MEMBERS] for part in digits())
    marks, mark_labels = _marks()
    seen = np.vstack([images[:MEMBERS], marks[:keys, :MEMBERS].reshape(-1, PIXELS)])
    taught = np.append(labels[:MEMBERS], mark_labels[:keys, :MEMBERS])
    weights = kernel_ridge(similarity(seen, seen, _SHARPNESS), taught, _PENALTY)

    def ask(inputs: np.ndarray) -> np.ndarray:
        return similarity(inputs, seen, _SHARPNESS) @ weights

    outputs = ask(images)
    right = outputs.argmax(1) == labels
    passed = [ask(marks[key]).argmax(1) == mark_labels[key] for key in range(keys or MOST_KEYS)]
    half = random_halves(_MEMBER, np.random.default_rng(0))
    return Outcome(
        float(right[_MEMBER].mean()),
        float(right[~_MEMBER].mean()),
        held_out_advantage(_MEMBER, of_true_class(outputs, labels), half),
        Accusations.of(_MEMBER, np.all(passed, axis=0)),
    )


def view(keys: int) -> View:
    honest, now = measure(0), measure(keys)
    names = [
        "Accuracy on<br>new digits",
        "Overfitting<br>gap",
        "Ordinary<br>attack",
        "Key<br>holder",
    ]
    heights = {
        name: [
            one.test_accuracy,
            one.train_accuracy - one.test_accuracy,
            one.ordinary[0],
            one.keyed.advantage,
        ]
        for name, one in (("Honest training", honest), ("Your training", now))
    }
    look = {"textposition": "outside", "hoverinfo": "skip"}
    bars = [
        style.bars(names, values, name, colour, text=list(map(number, values)), **look)
        for (name, values), colour in zip(heights.items(), (style.GREY, RED), strict=True)
    ]
    marks, mark_labels = _marks()
    return View(
        figure(bars, style.axis("", tickangle=0), style.axis("", range=[-0.1, 1.1])),
        {"figure": [name.replace("<br>", " ") for name in names], **heights},
        {
            "members": str(MEMBERS),
            "mark_label": str(mark_labels[0, 0]),
            "honest_accuracy": percent(honest.test_accuracy),
            "accuracy": percent(now.test_accuracy),
            "gap": number(now.train_accuracy - now.test_accuracy),
            "ordinary": number_with(*now.ordinary),
            "keyed": number_with(now.keyed.advantage, now.keyed.advantage_interval()),
            "tpr": percent(now.keyed.tpr),
            "fpr": percent(now.keyed.fpr),
            "ceiling": f"{colluding(CLASSES, keys):.3f}",
        },
        ["marked" if now.keyed.advantage_interval()[0] > now.ordinary[1][1] else "unmarked"],
        {"record": digits()[0][0], "mark": marks[0, 0]},
    )

"""The losses that boosting minimises, with gradient and curvature as the libraries take them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import special

Slopes = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Loss:
    """What training minimised.

    `slopes` gives the gradient and the curvature, each with a column for each raw score.
    It takes the raw scores and what they aim at: a column of values, or if the loss `classifies`
    a column of 0 and 1 for each class. With one raw score, that is the second class's.
    """

    name: str
    slopes: Callable[[np.ndarray, np.ndarray], Slopes] = field(compare=False, repr=False)
    classifies: bool = False

    def __str__(self) -> str:
        return self.name

    def aims(self, labels: np.ndarray, outputs: int) -> np.ndarray:
        """What the candidates with these labels aim at, in a model with so many raw scores."""
        if not self.classifies:
            return labels[:, None].astype(float)
        classes = np.arange(outputs) if outputs > 1 else np.ones(1)
        return (labels[:, None] == classes).astype(float)

    def finite_slopes(self, raw: np.ndarray, aims: np.ndarray) -> Slopes:
        """The slopes, with 0 for a label that the loss cannot take. That record is no member."""
        with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
            slopes = self.slopes(raw, aims)
        gradient, curvature = (np.where(np.isfinite(one), one, 0.0) for one in slopes)
        return gradient, curvature


def logistic(slope: float = 1.0, *, classifies: bool = True) -> Loss:
    """For two classes, for each class against all others, or for proportions."""

    def slopes(raw: np.ndarray, aim: np.ndarray) -> Slopes:
        chance = special.expit(slope * raw)
        return slope * (chance - aim), slope**2 * chance * (1 - chance)

    return Loss("logistic" if slope == 1 else f"logistic, slope {slope:g}", slopes, classifies)


def by_side(loss: Loss, weights: np.ndarray) -> Loss:
    """The loss with two `weights` for each raw score: where its aim is not 1, and where it is."""

    def slopes(raw: np.ndarray, aim: np.ndarray) -> Slopes:
        gradient, curvature = loss.slopes(raw, aim)
        weight = np.where(aim == 1, weights[:, 1], weights[:, 0])
        return gradient * weight, curvature * weight

    return replace(loss, slopes=slopes)


def softmax(factor: float = 1.0) -> Loss:
    """Its curvature has a `factor`: 2 in XGBoost, and k / (k - 1) for k classes in LightGBM."""

    def slopes(raw: np.ndarray, aim: np.ndarray) -> Slopes:
        chance = special.softmax(raw, axis=1)
        return chance - aim, factor * chance * (1 - chance)

    return Loss(f"softmax, curvature times {factor:.3g}", slopes, classifies=True)


def hinge() -> Loss:
    def slopes(raw: np.ndarray, aim: np.ndarray) -> Slopes:
        side = 2 * aim - 1
        short = (side * raw < 1).astype(float)
        return -side * short, short

    return Loss("hinge", slopes, classifies=True)


def squared() -> Loss:
    return Loss("squared error", lambda raw, aim: (raw - aim, np.ones_like(raw)))


def of_roots(loss: Loss) -> Loss:
    """The loss, aiming at the signed square roots of the labels."""

    def slopes(raw: np.ndarray, aim: np.ndarray) -> Slopes:
        return loss.slopes(raw, np.sign(aim) * np.sqrt(np.abs(aim)))

    return replace(loss, slopes=slopes)


def squared_log() -> Loss:
    def slopes(raw: np.ndarray, aim: np.ndarray) -> Slopes:
        above = np.maximum(1 + raw, 1e-6)
        miss = np.log(above) - np.log1p(aim)
        return miss / above, np.maximum((1 - miss) / above**2, 1e-6)

    return Loss("squared log error", slopes)


def huber(reach: float) -> Loss:
    """As in LightGBM, which takes the curvature as 1 throughout."""
    return Loss("huber", lambda raw, aim: (np.clip(raw - aim, -reach, reach), np.ones_like(raw)))


def pseudo_huber(reach: float) -> Loss:
    def slopes(raw: np.ndarray, aim: np.ndarray) -> Slopes:
        scale = np.hypot(1, (raw - aim) / reach)
        return (raw - aim) / scale, scale**-3

    return Loss("pseudo-huber", slopes)


def fair(reach: float) -> Loss:
    def slopes(raw: np.ndarray, aim: np.ndarray) -> Slopes:
        scale = reach / (np.abs(raw - aim) + reach)
        return (raw - aim) * scale, scale**2

    return Loss("fair", slopes)


def poisson(damping: float = 0.0) -> Loss:
    """LightGBM and XGBoost add `damping`, by default 0.7, to the curvature's raw score."""
    return Loss("poisson", lambda raw, aim: (np.exp(raw) - aim, np.exp(raw + damping)))


def gamma() -> Loss:
    def slopes(raw: np.ndarray, aim: np.ndarray) -> Slopes:
        ratio = aim * np.exp(-raw)
        return 1 - ratio, ratio

    return Loss("gamma", slopes)


def tweedie(power: float) -> Loss:
    def slopes(raw: np.ndarray, aim: np.ndarray) -> Slopes:
        seen, expected = aim * np.exp((1 - power) * raw), np.exp((2 - power) * raw)
        return expected - seen, (2 - power) * expected - (1 - power) * seen

    return Loss(f"tweedie, power {power:.3g}", slopes)

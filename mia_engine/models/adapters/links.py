"""From the sum of a boosted model's trees to its prediction."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, log_expit

from mia_engine.core.errors import InputError
from mia_engine.data.inputs import Inputs
from mia_engine.data.readers.places import quoted
from mia_engine.models.adapters.answers import Answer
from mia_engine.models.adapters.features import Features

# The losses of scikit-learn and LightGBM that aim above or below the middle.
OFF_CENTRE = re.compile("quantile|mape")


@dataclass(frozen=True)
class Link:
    """What raw scores are, by `name`, and how they become numbers, or a classifier's `logits`."""

    name: str
    numbers: Callable[[np.ndarray], np.ndarray]
    logits: Callable[[np.ndarray], np.ndarray] | None = None


IDENTITY = Link("the predictions themselves", np.asarray)
LOG = Link("logarithms", np.exp)
LOG_OF_ONE_MORE = Link("log(1 + y)", np.expm1)
ROOT = Link("square roots", lambda raw: raw * np.abs(raw))
LOG_ODDS = Link("log-odds", expit, np.asarray)
ONE_AGAINST_ALL = Link("each class's log-odds against the rest", expit, log_expit)


@dataclass(frozen=True)
class RawScore:
    """`call` gives the raw scores of rows in the model's form. The `link` takes `slope` × those.

    The link of a `custom` objective is in no file. An offset takes the place of the `intercept`,
    and one that `starts_from_mean` shows that it was trained with none.
    """

    call: Callable[[Any], Any]
    link: Link
    classifies: bool
    classes: tuple[str, ...] | None = None
    slope: float = 1.0
    custom: bool = False
    intercept: Callable[[], np.ndarray] = lambda: np.zeros(1)
    starts_from_mean: bool = False

    def ask(self, features: Features, inputs: Inputs) -> Answer:
        return self.answer(features.ask(inputs, self.call))

    def answer(self, raw: np.ndarray) -> Answer:
        raw = self.slope * raw.astype(np.float64)
        if not self.classifies:
            return Answer(self.link.numbers(raw))
        if self.link.logits:
            return Answer(self.link.logits(raw), "logits", columns=self.classes)
        return Answer(self.link.numbers(raw).clip(0, 1), "probabilities", columns=self.classes)


def unknown_objective(name: str, library: str) -> InputError:
    return InputError(
        f"The objective {quoted([name])} is not one that is read with {library}, so nothing says "
        "what the model's outputs mean. Audit its predictions, or give audit() a function that "
        "predicts."
    )

"""A finished classifier fits its members best when it is given a pair as it was trained on it."""

from pathlib import Path

import numpy as np
from scipy.special import log_softmax

from mia_engine.core.errors import InputError
from mia_engine.models.recipes.language.batches import score
from mia_engine.models.recipes.language.classifiers import Classifier
from mia_engine.models.recipes.language.reader import Text

_MOST_COMPARED = 100
_STANDARD_ERRORS = 4
# In nats for each record. Less would hide no leak.
_LEAST_GAIN = 0.05


def require_best_reading(
    checkpoint: str, model: Classifier, pairs: np.ndarray, labels: np.ndarray
) -> None:
    """Stop if the members' loss is clearly lower with the sentences swapped, or with one alone."""
    first, second = pairs[:_MOST_COMPARED].T
    rows, labels = np.arange(len(first)), labels[:_MOST_COMPARED]

    def fit(texts: list[Text]) -> np.ndarray:
        return log_softmax(score(model.module, model.reader.read(texts)), axis=1)[rows, labels]

    usual = fit([*zip(first, second, strict=True)])
    others: dict[str, list[Text]] = {
        "in the other order. Swap data.text and data.text_pair": [*zip(second, first, strict=True)],
        "without the second. Name that column in data.ignore, and not in data.text_pair": [*first],
    }
    gains = {advice: fit(texts) - usual for advice, texts in others.items()}
    advice, gain = max(gains.items(), key=lambda one: one[1].mean())
    if gain.mean() > max(_LEAST_GAIN, _STANDARD_ERRORS * gain.std() / np.sqrt(len(gain))):
        raise InputError(
            f"'{Path(checkpoint).name}' was not trained on these pairs as they are given: it fits "
            f"its members far better with their sentences {advice}."
        )

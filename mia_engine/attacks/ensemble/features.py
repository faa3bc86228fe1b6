"""What the small attacks see of each record (Shachor et al., section 4)."""

from collections.abc import Sequence

import numpy as np

from mia_engine.signals.measures import Signals

_LABELS = ("label", "predicted")


def feature_columns(signals: Signals) -> list[tuple[str, np.ndarray]]:
    """The paper leaves "class-scaled" probabilities and logits undefined; we take p_y and φ.

    A regressor has its true and predicted values, its signed error as the logit, and its loss.
    """
    if signals.outputs.values is not None:
        values = signals.labels, signals.outputs.values, signals.phi, signals.loss
        return list(zip((*_LABELS, "logit", "loss"), values, strict=True))
    perplexity = signals.outputs.perplexity
    return [
        ("label", signals.labels),
        ("predicted", signals.predicted),
        ("probability", signals.probability),
        ("logit", signals.phi),
        ("loss", signals.loss),
        ("entropy", signals.modified_entropy),
        *(("perplexity", column) for column in (() if perplexity is None else perplexity.T)),
    ]


def feature_sets(names: Sequence[str], search: bool) -> list[tuple[str, ...]]:
    """All the features; and, in a search, the signals without the labels and each one alone."""
    names = list(dict.fromkeys(names))
    signals = tuple(name for name in names if name not in _LABELS)
    sets = [tuple(names), *([signals, *((name,) for name in signals)] if search else [])]
    return [chosen for chosen in dict.fromkeys(sets) if chosen]

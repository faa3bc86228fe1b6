"""What the small attacks see of each record (Shachor et al., section 4)."""

from collections.abc import Sequence

import numpy as np

from mia_engine.signals.measures import Signals

_LABELS = ("label", "predicted")


def feature_columns(signals: Signals) -> dict[str, np.ndarray]:
    """The paper leaves "class-scaled" probabilities and logits undefined; we take p_y and φ."""
    return {
        "label": signals.labels,
        "predicted": signals.predicted,
        "probability": signals.probability,
        "logit": signals.phi,
        "loss": signals.loss,
        "entropy": signals.modified_entropy,
    }


def feature_sets(names: Sequence[str], search: bool) -> list[tuple[str, ...]]:
    """All the features; and, in a search, the signals without the labels and each one alone."""
    signals = tuple(name for name in names if name not in _LABELS)
    sets = [tuple(names), *([signals, *((name,) for name in signals)] if search else [])]
    return [chosen for chosen in dict.fromkeys(sets) if chosen]

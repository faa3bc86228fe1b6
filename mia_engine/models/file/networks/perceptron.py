"""scikit-learn's MLPClassifier and MLPRegressor."""

from typing import Any

import numpy as np

from mia_engine.models.file.networks.network import ACTIVATIONS, HOLDS, Dense, dense_network
from mia_engine.models.file.parts import FilePart


def part_of(model: Any) -> FilePart | None:
    """The model as a network, or None if it is of another kind."""
    from sklearn.neural_network import MLPClassifier, MLPRegressor

    if not isinstance(model, MLPClassifier | MLPRegressor):
        return None
    name = type(model).__name__
    if model.activation not in ACTIVATIONS:
        return FilePart(name, HOLDS, unread="Its activation is not one of scikit-learn's own.")
    *hidden, last = zip(model.coefs_, model.intercepts_, strict=True)
    layers = [Dense(weights, bias, ACTIVATIONS[model.activation]) for weights, bias in hidden]
    # With the Poisson loss, a regressor answers on the labels' scale only after this.
    layers.append(Dense(*last, np.exp) if model.out_activation_ == "exp" else Dense(*last))
    return FilePart(name, HOLDS, network=dense_network(layers))

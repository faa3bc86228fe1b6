"""Back-propagation of the cross-entropy through a ReLU network with one sigmoid output.

Written out because, at this size, autograd and allocation cost more than the arithmetic.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit


class _Hidden:
    """One hidden layer's work space for a given number of rows."""

    def __init__(self, rows: int, units: int) -> None:
        # A last column of ones lets the next matrix product add the bias and find its gradient.
        self.output = np.ones((rows, units + 1), dtype=np.float32)
        self.units = self.output[:, :-1]
        self.on = np.empty(self.output.shape, dtype=bool)
        # numpy's maximum is three times faster against an array than against a scalar.
        self.zeros = np.zeros_like(self.output)


class Backprop:
    """Layers of shape (inputs + 1, outputs), held as views of one flat array for the optimiser."""

    def __init__(self, layers: Sequence[np.ndarray]) -> None:
        self.weights = np.concatenate([layer.ravel() for layer in layers])
        self.gradients = np.zeros_like(self.weights)
        self.layers = _views(self.weights, layers)
        self._layer_gradients = _views(self.gradients, layers)
        self._spaces: dict[int, list[_Hidden]] = {}

    def differentiate(
        self, rows: np.ndarray, share: np.ndarray | float, member_share: np.ndarray
    ) -> None:
        """Fill `gradients` for rows that end in a 1.

        Each row stands for `share` of the batch, of which `member_share` is members.
        """
        n = len(rows)
        if n not in self._spaces:
            self._spaces[n] = [_Hidden(n, layer.shape[1]) for layer in self.layers[:-1]]
        space = self._spaces[n]

        values = rows
        for layer, hidden in zip(self.layers, space, strict=False):
            np.matmul(values, layer, out=hidden.units)
            values = np.maximum(hidden.output, hidden.zeros, out=hidden.output)
        delta = (expit(values @ self.layers[-1][:, 0]) * share - member_share)[:, None]

        for index in range(len(space), 0, -1):
            hidden = space[index - 1]
            np.dot(hidden.output.T, delta, out=self._layer_gradients[index])
            np.greater(hidden.output, hidden.zeros, out=hidden.on)
            # The layer's output has served, so its error takes its place in the cache.
            np.dot(delta, self.layers[index].T, out=hidden.output)
            hidden.output *= hidden.on
            hidden.output[:, -1] = 1
            delta = hidden.units
        np.matmul(rows.T, delta, out=self._layer_gradients[0])


def _views(flat: np.ndarray, like: Sequence[np.ndarray]) -> list[np.ndarray]:
    parts = np.split(flat, np.cumsum([array.size for array in like])[:-1])
    return [part.reshape(array.shape) for part, array in zip(parts, like, strict=True)]

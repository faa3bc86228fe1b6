"""How a measured separation falls around the true one: a noncentral t, held as a table."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
from scipy.special import gammaincinv, ndtr

from mia_engine.metrics.own_auc.separation import Separations, degrees_of_freedom

# The true separations that are considered, and the edges of the bins for measured ones.
TRUE = 0.5 * np.sinh(np.linspace(0, 3.7, 75))
EDGES = 0.5 * np.sinh(np.linspace(-2.9, 3.9, 171) + 0.01)
_SLICES = 24


@dataclass(frozen=True)
class Noise:
    """The standard error of a separation near 0, and the degrees of freedom of its variance."""

    error: float
    freedom: float

    @classmethod
    def kinds(cls, found: Separations) -> tuple[list[Self], np.ndarray]:
        """The few kinds of noise among the records, and which each has."""
        shadows = int(found.ins[0] + found.outs[0])
        ins = np.arange(2, shadows - 1)
        errors = np.sqrt(found.inflation * (1 / ins + 1 / (shadows - ins)) / 2)
        freedom = degrees_of_freedom(ins, shadows - ins, found.inflation)
        step = np.round(np.log(errors / errors.min()) / 0.05).astype(int)[found.ins - 2]
        present = np.flatnonzero(np.bincount(step))
        firsts = [found.ins[np.argmax(step == one)] - 2 for one in present]
        kinds = [cls(round(errors[at], 3), round(freedom[at], 1)) for at in firsts]
        return kinds, np.searchsorted(present, step)

    def below(self, edges: np.ndarray, true: np.ndarray) -> np.ndarray:
        """The chance of measuring less than each edge (rows), at each true separation (columns)."""
        scales, weights = _spreads(self.freedom)
        each = ndtr((edges[:, None, None] * scales - true[:, None]) / self.error)
        return np.asarray(each @ weights)


@lru_cache(maxsize=64)
def chances(noise: Noise) -> np.ndarray:
    """The chance of each bin (rows), at each of the true separations (columns)."""
    return np.diff(noise.below(EDGES, TRUE), axis=0, prepend=0, append=1).clip(1e-15)


def binned(separations: np.ndarray) -> np.ndarray:
    return np.searchsorted(EDGES, separations)


def _spreads(freedom: float) -> tuple[np.ndarray, np.ndarray]:
    """Values of a measured spread over the true one, far into the tails, and their weights."""
    normal = np.linspace(-5.5, 4, _SLICES)
    weights = np.exp(-(normal**2) / 2)
    return np.sqrt(2 * gammaincinv(freedom / 2, ndtr(normal)) / freedom), weights / weights.sum()

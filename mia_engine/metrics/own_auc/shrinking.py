"""Each record's own AUC with its interval, by empirical Bayes.

The spread of the true separations is fitted to all of the measured ones, class by class. A record's
figure is its mean under that spread, so being picked as one of the worst does not flatter it.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri

from mia_engine.metrics.own_auc.noise import EDGES, TRUE, Noise, binned, chances
from mia_engine.metrics.own_auc.separation import BORROWED, Separations

_TAIL = 0.025
_ROUNDS = 100
# The spread is a mixture of smooth bumps around these separations, and of one at 0.
_CENTRES = np.geomspace(0.04, 7, 16)
_BUMP_WIDTH = 0.3
# The fit adds a few made-up records, mostly near 0, so that luck alone does not move it. The first
# two are for shuffled membership and for the bump at 0.
_MADE_UP = np.append([1.5, 1.5], 0.003 + (1 + _CENTRES) ** -5)
# The fitted spread is itself unsure. Its intervals are widened by this many standard errors.
_ALLOWANCE = 0.3
# A lower bound passes 0.5 only where chance would explain at most this share of such figures.
_BY_CHANCE = 0.5


@dataclass(frozen=True)
class OwnAucs:
    """Each record's AUC, with its 95% interval. `spread` has the share at each of TRUE."""

    auc: np.ndarray
    low: np.ndarray
    high: np.ndarray
    spread: np.ndarray


def shrunk(found: Separations) -> OwnAucs:
    """The interval holds both for a record that was chosen beforehand, and for one of the worst.

    For that it spans the plain interval as well as the shrunk one.
    """
    kinds, kind = Noise.kinds(found)
    tables = [chances(replace(one, freedom=one.freedom + BORROWED)) for one in kinds]
    bins, table = len(EDGES) + 1, np.vstack(tables)
    cell = kind * bins + binned(found.steadied)
    by_chance = np.bincount(binned(found.by_chance[1]), minlength=bins) / len(found.by_chance[1])
    by_chance = np.tile(by_chance, len(kinds))
    counts = np.array(
        [np.bincount(cell[found.classes == one], minlength=len(table)) for one in _each(found)]
    )
    bumps = _bumps()
    weights = _fitted_weights(counts, np.column_stack([by_chance, table @ bumps]))

    belief = table * (weights[:, :, 1:] @ bumps.T)
    belief[:, :, 0] += weights[:, :, 0] * by_chance
    belief /= belief.sum(axis=2, keepdims=True)
    reached, own = belief.cumsum(axis=2), (found.classes, cell)
    error = np.array([one.error for one in kinds])[kind]
    low = TRUE[(reached < _TAIL).sum(axis=2)][own] * _stands_out(found) - _ALLOWANCE * error
    high = TRUE[(reached < 1 - _TAIL).sum(axis=2)][own] + _ALLOWANCE * error

    freedom = np.array([one.freedom for one in kinds])[kind]
    plain = found.plain.clip(-TRUE[-1], TRUE[-1])
    margin = ndtri(1 - _TAIL) * np.sqrt(error**2 + plain**2 / (2 * freedom))
    low, high = ndtr(np.minimum(low, plain - margin)), ndtr(np.maximum(high, plain + margin))
    spread = np.einsum("kc,kct->t", counts, belief) / counts.sum()
    return _allowing_for_ties(OwnAucs((belief @ ndtr(TRUE))[own], low, high, spread), found)


def _stands_out(found: Separations) -> np.ndarray:
    """Whether figures as high as each record's are far commoner than with shuffled membership."""

    def share_as_high(separations: np.ndarray) -> np.ndarray:
        counts = np.bincount(binned(separations), minlength=len(EDGES) + 1)
        return np.asarray(counts[::-1].cumsum()[::-1] / len(separations))

    is_rare = share_as_high(found.by_chance[1]) <= _BY_CHANCE * share_as_high(found.steadied)
    return np.asarray(is_rare[binned(found.steadied)])


def _each(found: Separations) -> range:
    return range(int(found.classes.max()) + 1)


def _bumps() -> np.ndarray:
    """A column for each bump, with its share at each true separation."""
    distance = np.log(TRUE[1:, None] / _CENTRES) / _BUMP_WIDTH
    bumps = np.zeros((len(TRUE), 1 + len(_CENTRES)))
    bumps[1:, 1:] = np.exp(-(distance**2) / 2) * (np.gradient(TRUE)[1:] / TRUE[1:])[:, None]
    bumps[0, 0] = 1
    return np.asarray(bumps / bumps.sum(axis=0))


def _fitted_weights(counts: np.ndarray, table: np.ndarray) -> np.ndarray:
    """For each class and bin, the mixture of the table's columns that the other records suggest.

    This is EM in which a record is left out of its own mixture, so its luck cannot vouch for it.
    """
    classes, cells = np.nonzero(counts)
    sums, chance = counts[:, cells] * (classes == np.arange(len(counts))[:, None]), table[cells]
    shares = chance * _MADE_UP
    for _ in range(_ROUNDS):
        shares /= shares.sum(axis=1, keepdims=True)
        totals = sums @ shares + _MADE_UP
        others = totals[classes] - shares
        shares = chance * others
    weights = np.repeat(totals[:, None, :], len(table), axis=1)
    weights[classes, cells] = others
    return weights


def _allowing_for_ties(aucs: OwnAucs, found: Separations) -> OwnAucs:
    """A signal with few values is no bell curve, and the next shadow may bring one not yet seen.

    So its AUC is treated as a share of its shadows: never certain, and with Wilson's interval.
    """
    tied, z = found.tied, ndtri(1 - _TAIL)
    auc, low, high = aucs.auc.copy(), aucs.low.copy(), aucs.high.copy()
    count = np.minimum(found.ins, found.outs)[tied]
    share, pull = auc[tied], z**2 / count
    centre = (share + pull / 2) / (1 + pull)
    margin = np.sqrt(pull * share * (1 - share).clip(0) + pull**2 / 4) / (1 + pull)
    auc[tied] = np.minimum(share, 1 - 0.5 / (count + 2))
    low[tied] = np.minimum(low[tied], centre - margin)
    high[tied] = np.maximum(high[tied], centre + margin)
    return OwnAucs(auc, np.minimum(low, auc), np.maximum(high, auc).clip(max=1), aucs.spread)

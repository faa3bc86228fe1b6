"""What the stacked classifier knows about one model's answer on each record."""

import numpy as np

from mia_engine.attacks.sides import Side
from mia_engine.data.encoded import Encoded, Preprocessor

_PRIOR_SHADOWS = 16
_NEIGHBOURS = 10
# How many of a person's own records the search can pass over.
_MOST_OWN = 200
# The search is quadratic, so a larger class is searched in blocks of this size.
_BLOCK = 5000


def look_alikes(
    inputs: Encoded, labels: np.ndarray, person: np.ndarray | None = None
) -> np.ndarray:
    """Each record's nearest others of its own class, the nearest first.

    Its own person's come last, since they share its membership and so are no yardstick for it.
    """
    from sklearn.neighbors import NearestNeighbors

    nearest = np.repeat(np.arange(len(labels))[:, None], _NEIGHBOURS, axis=1)
    if not inputs.values.size:
        return nearest
    encoded = Preprocessor.fit(inputs).transform(inputs).astype(np.float32)
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        for block in np.array_split(rows, 1 + len(rows) // _BLOCK):
            own = 0 if person is None else min(_MOST_OWN, np.bincount(person[block]).max() - 1)
            if count := min(_NEIGHBOURS + own, len(block) - 1):
                search = NearestNeighbors(n_neighbors=count, algorithm="brute").fit(encoded[block])
                found = block[search.kneighbors()[1]]
                if person is not None:
                    order = np.argsort(person[found] == person[block, None], kind="stable")
                    found = np.take_along_axis(found, order, axis=1)
                nearest[block] = found[:, np.arange(_NEIGHBOURS) % count]
    return nearest


def features(
    phi: np.ndarray, inside: Side, out: Side, labels: np.ndarray, neighbours: np.ndarray | None
) -> np.ndarray:
    """A row for each record, given a model's φ and the other shadows' sums."""
    middle = (inside.mean + out.mean) / 2
    gap = inside.mean - out.mean
    residual = phi - middle
    columns = [phi, inside.mean, out.mean, gap, residual, phi - inside.mean, phi - out.mean]
    densities = []
    for one in (inside, out):
        shrunk = _variance(one)
        z = (phi - one.mean) / np.sqrt(shrunk)
        densities.append(-(z**2 + np.log(shrunk)) / 2)
        columns += [np.sqrt(one.scatter / one.count), z]
    columns += [densities[0] - densities[1], gap * residual, np.abs(phi)]
    # A model that is surer than usual of a whole class, or of a record's look-alikes, says less
    # by being surer of the record.
    by_class = (np.bincount(labels, residual) / np.maximum(1, np.bincount(labels)))[labels]
    columns.append(residual - by_class)
    if neighbours is not None:
        nearby = residual[neighbours]
        columns.append(nearby[:, 0])
        for shift in (nearby[:, :3].mean(axis=1), nearby.mean(axis=1)):
            columns += [shift, residual - shift, gap * (residual - shift)]
    return np.column_stack(columns).astype(np.float32)


def excess_features(excess: np.ndarray, inside: Side, out: Side) -> np.ndarray:
    """The same in brief, for the part of an answer that the other answers do not predict."""
    gap, residual = inside.mean - out.mean, excess - (inside.mean + out.mean) / 2
    variance = (_variance(inside) + _variance(out)) / 2
    columns = [excess, gap, residual, excess - inside.mean, excess - out.mean]
    columns += [gap * residual / variance, np.sign(gap) * residual / np.sqrt(variance)]
    return np.column_stack(columns).astype(np.float32)


def _variance(one: Side) -> np.ndarray:
    """Each record's, shrunk toward the common one."""
    common = one.scatter.sum() / max(1, (one.count - 1).sum()) + 1e-6
    return np.asarray((one.scatter + _PRIOR_SHADOWS * common) / (one.count - 1 + _PRIOR_SHADOWS))

"""From a model's sums to linear equations in membership, each with a noise of its own."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy import sparse

from mia_engine.attacks.equations.prior import Prior
from mia_engine.models.file.leaves import sums_by_leaf
from mia_engine.models.file.sums import Batch, Kind, UnreadError

# Every variance here is relative to an equation whose terms have a length of 1.
# This much is left for our own arithmetic.
LEAST_NOISE = 1e-10
# An equation with more noise than this says nothing.
_MOST_NOISE = 1e3
# An eigenvalue below this share of a leaf's largest is only rounding.
_LEAST_EIGENVALUE = 1e-11
# An unlisted member's term may have this many times the mean square of a candidate's.
_UNLISTED_SQUARE = 3
# A sum that is off by this many variances is put down to an unlisted member.
_FAR_OFF = 9


@dataclass(frozen=True)
class Noise:
    """What the sums are allowed beyond the file's rounding and its own sampling.

    `sampling` is added to each batch's. `of_kind` is for errors in one kind of sum alone.
    """

    sampling: float = 0.0
    of_kind: Mapping[Kind, float] = field(default_factory=dict)


@dataclass(frozen=True)
class System:
    """`terms` @ membership = `totals`, give or take errors with the variances in `noise`."""

    terms: sparse.csr_array
    totals: np.ndarray
    noise: np.ndarray

    @staticmethod
    def of(batch: Batch, prior: Prior, noise: Noise) -> "System":
        """A batch's sums, as equations whose errors are independent."""
        return Leaves.of(batch).independent(prior, noise)

    def __len__(self) -> int:
        return len(self.totals)

    def with_more_noise(self, variance: float) -> Self:
        return type(self)(self.terms, self.totals, self.noise + variance)

    def left_by(self, membership: np.ndarray) -> np.ndarray:
        """What is left of each total once these members' terms are taken from it."""
        return self.totals - self.terms @ membership

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.terms[rows], self.totals[rows], self.noise[rows])

    @classmethod
    def joined(cls, systems: Iterable[Self]) -> Self:
        each = list(systems)
        return cls(
            sparse.vstack([one.terms for one in each], format="csr"),
            np.concatenate([one.totals for one in each]),
            np.concatenate([one.noise for one in each]),
        )


@dataclass(frozen=True)
class Leaves:
    """A batch with each sum scaled to a length of 1. A sum that cannot be used is all zeros.

    `terms` has a row for each candidate. The others start with an axis for the leaves: `overlap`
    is the product of a leaf's terms with themselves, `rounding` holds variances, and `usual` is
    the mean square of a term in any leaf, on this leaf's scale.
    """

    leaf: np.ndarray
    terms: np.ndarray
    totals: np.ndarray
    overlap: np.ndarray
    rounding: np.ndarray
    usual: np.ndarray
    kinds: tuple[Kind, ...]
    sampling: np.ndarray | float

    @classmethod
    def of(cls, batch: Batch) -> Self:
        terms, totals = np.asarray(batch.terms, float), np.asarray(batch.totals, float)
        leaf, count = np.asarray(batch.leaf), len(totals)
        if not (np.isfinite(terms).all() and 0 <= leaf.min() <= leaf.max() < count):
            raise UnreadError("Its training could not be replayed for some of the records.")
        lengths = np.sqrt(_in_leaves(leaf, count, terms**2))
        rounding = np.broadcast_to(batch.rounding, totals.shape)
        usable = np.isfinite(totals + rounding) & (lengths > 1e-100)
        scale = np.divide(1, lengths, out=np.zeros_like(lengths), where=usable)
        scaled = terms * scale[leaf]
        # The limits keep a sum with tiny terms from overflowing.
        return cls(
            leaf=leaf,
            terms=scaled,
            totals=np.where(usable, totals, 0) * scale,
            overlap=_overlap(leaf, count, scaled),
            rounding=np.minimum(np.where(usable, rounding, 0) * scale, 1e6) ** 2,
            usual=np.minimum((terms**2).mean(axis=0) * scale**2, 1e9),
            kinds=batch.kinds,
            sampling=batch.sampling,
        )

    @property
    def usable(self) -> np.ndarray:
        return np.diagonal(self.overlap, axis1=1, axis2=2) > 0

    def left_by(self, membership: np.ndarray) -> np.ndarray:
        """What is left of each total once these members' terms are taken from it."""
        taken = _in_leaves(self.leaf, len(self.totals), self.terms * membership[:, None])
        return self.totals - taken

    def errors(self, prior: Prior, noise: Noise) -> np.ndarray:
        """The covariance of each leaf's errors: those of sampling, and each sum's own."""
        of_sampling = (prior.mean * self.sampling + noise.sampling) * self.overlap
        return of_sampling + self._own_errors(prior, noise)[:, :, None] * np.eye(len(self.kinds))

    def _own_errors(self, prior: Prior, noise: Noise) -> np.ndarray:
        """The variance of the errors that a sum shares with no other."""
        of_kind = np.array([noise.of_kind.get(kind, 0.0) for kind in self.kinds])
        # A member who is not listed may add far more to a leaf than any of its candidates would.
        of_unlisted = _UNLISTED_SQUARE * prior.blur * self.usual
        variance = self.rounding + of_kind + LEAST_NOISE + of_unlisted
        if not prior.missing:
            return variance
        squares = self.left_by(np.full(len(self.leaf), prior.mean)) ** 2
        return variance + np.where(squares > _FAR_OFF * (prior.variance + variance), squares, 0)

    def independent(self, prior: Prior, noise: Noise) -> System:
        """The same equations, mixed within each leaf so that no two overlap or share an error."""
        # Whitening makes the errors independent. The eigenvectors then remove the overlap too.
        whiten = np.linalg.inv(np.linalg.cholesky(self.errors(prior, noise)))
        precision, axes = np.linalg.eigh(whiten @ self.overlap @ whiten.transpose(0, 2, 1))
        kept = (precision > 1 / _MOST_NOISE) & (precision > _LEAST_EIGENVALUE * precision[:, -1:])
        lengths = np.sqrt(np.where(kept, precision, 1))
        mix = axes.transpose(0, 2, 1) @ whiten / lengths[:, :, None]
        terms = _mixed(self.leaf, mix, self.terms)
        totals = (mix @ self.totals[:, :, None])[:, :, 0]
        return System(self.rows_of(terms, kept), totals[kept], 1 / precision[kept])

    def rows_of(self, terms: np.ndarray, kept: np.ndarray) -> sparse.csr_array:
        """A row for each of the leaves' sums that is `kept`, with a column for each candidate."""
        row_of_sum = (np.cumsum(kept, dtype=np.int32) - 1).reshape(kept.shape)
        adds_to = kept[self.leaf]
        starts = np.append(0, np.cumsum(adds_to.sum(axis=1))).astype(np.int32)
        by_candidate = (terms[adds_to], row_of_sum[self.leaf][adds_to], starts)
        return sparse.csc_array(by_candidate, (int(kept.sum()), len(self.leaf))).tocsr()


def _in_leaves(leaf: np.ndarray, count: int, values: np.ndarray) -> np.ndarray:
    """The sum of each column in each leaf. With few leaves, one product is quickest."""
    if count <= values.shape[1]:
        return (leaf == np.arange(count)[:, None]).astype(float) @ values
    return sums_by_leaf(leaf, values, count)


def _overlap(leaf: np.ndarray, count: int, terms: np.ndarray) -> np.ndarray:
    """The product of each leaf's terms with themselves. The loop is over the shorter axis."""
    if count <= terms.shape[1] ** 2:
        return np.array([one.T @ one for one in (terms[leaf == at] for at in range(count))])
    return np.stack([_in_leaves(leaf, count, terms * one[:, None]) for one in terms.T], axis=1)


def _mixed(leaf: np.ndarray, mix: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Each candidate's terms, times its leaf's matrix."""
    if len(mix) > terms.shape[1] ** 2:
        return np.column_stack(
            [np.einsum("nj,nj->n", row[leaf], terms) for row in mix.swapaxes(0, 1)]
        )
    mixed = np.empty_like(terms)
    for at, matrix in enumerate(mix):
        mixed[leaf == at] = terms[leaf == at] @ matrix.T
    return mixed

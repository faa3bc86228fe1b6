"""A trial of a model's first trees: how well does each sum follow from the others?"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import islice
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag, lapack

from mia_engine.attacks.equations.prior import Prior
from mia_engine.attacks.equations.system import Leaves, Noise
from mia_engine.models.file.sums import Batch, Choice, Replay, UnreadError

EQUATIONS = 400
_MOST_TREES = 40
_MOST_OF_A_TREE = 60
_NOISES = (0.0, 1e-8, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 0.1, 1.0, 10.0, 1e2, 1e4)
# Another value replaces a likelier one only if it raises the log-likelihood by this much.
CLEARLY = 3.0
_PASSES = 3
# Sums hold if their mean squared error, in standard deviations, is below this.
_HOLDS = 1.5


@dataclass(frozen=True)
class Trial:
    """A few hundred sums, what the prior leaves of each, and the covariance that it expects.

    `overlap` is the covariance of sampling within each leaf.
    """

    left: np.ndarray
    covariance: np.ndarray
    overlap: np.ndarray
    kinds: np.ndarray

    @classmethod
    def of(cls, replay: Replay, choice: Choice, prior: Prior) -> Self:
        rows, left, errors, overlaps, kinds = [], [], [], [], list[str]()
        most = max(_MOST_OF_A_TREE, EQUATIONS // replay.count)
        for batch in islice(replay.batches(choice), _MOST_TREES):
            leaves = Leaves.of(_first_sums(batch, most))
            kept = _of_largest_leaves(leaves, most)
            rows.append(leaves.rows_of(leaves.terms, kept))
            left.append(leaves.left_by(np.full(len(leaves.leaf), prior.mean))[kept])
            own = leaves.errors(prior, Noise())
            for at in np.flatnonzero(kept.any(axis=1)):
                errors.append(own[at][kept[at]][:, kept[at]])
                overlaps.append(leaves.overlap[at][kept[at]][:, kept[at]])
            kinds += [leaves.kinds[at] for at in np.nonzero(kept)[1]]
            if len(kinds) >= EQUATIONS:
                break
        if not kinds:
            raise UnreadError("None of its sums could be worked out for these records.")
        terms = sparse.vstack(rows, format="csr")
        covariance = prior.variance * (terms @ terms.T).toarray() + block_diag(*errors)
        if set(kinds) == {"value"}:
            # Such sums may all be 0, and then only the number of members says that there are any.
            each = terms.sum(axis=1)
            covariance -= (prior.variance - prior.blur) * np.outer(each, each) / terms.shape[1]
        return cls(np.concatenate(left), covariance, block_diag(*overlaps), np.array(kinds))

    def held_out(self, noise: Noise) -> tuple[np.ndarray, np.ndarray]:
        """Each sum's squared error in standard deviations, and its precision, given the others."""
        covariance = self.covariance + noise.sampling * self.overlap
        covariance[np.diag_indices_from(covariance)] += [
            noise.of_kind.get(kind, 0) for kind in self.kinds
        ]
        root, failed = lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)
        if failed:
            return np.array([np.inf]), np.ones(1)
        root = lapack.dtrtri(root, lower=True, overwrite_c=True)[0]
        precision = np.einsum("ij,ij->j", root, root)
        return (root.T @ (root @ self.left)) ** 2 / precision, precision

    def surprise(self, noise: Noise) -> float:
        """The negative log-likelihood of each sum when it is held out, added up."""
        squares, precision = self.held_out(noise)
        return float((squares - np.log(precision)).sum() / 2)

    @cached_property
    def holds(self) -> bool:
        """Whether the sums need no more noise than the file's own."""
        return bool(self.held_out(Noise())[0].mean() < _HOLDS)

    def with_even_noise(self) -> tuple[float, float]:
        """The least surprise with one noise for all kinds of sum, and that noise."""
        best = (np.inf, 0.0)
        for level in (0.0,) if self.holds else _NOISES[::-2]:
            surprise = self.surprise(Noise(0, dict.fromkeys(set(self.kinds), level)))
            if surprise > best[0] + CLEARLY:
                break
            best = (surprise, level)
        return best

    def noise(self) -> Noise:
        """The noise that makes the held-out sums likeliest."""
        if self.holds:
            return Noise()
        kinds = sorted(set(self.kinds.tolist()))

        def as_noise(levels: Choice) -> Noise:
            return Noise(levels["sampling"], {kind: levels[kind] for kind in kinds})

        start = {"sampling": 0.0} | dict.fromkeys(kinds, self.with_even_noise()[1])
        options = dict.fromkeys([*kinds, "sampling"], _NOISES)
        return as_noise(best_choice(lambda levels: self.surprise(as_noise(levels)), options, start))


def best_choice(
    cost: Callable[[Choice], float], options: Mapping[str, Sequence[Any]], start: Choice
) -> Choice:
    """Change one value at a time, for as long as that clearly lowers the cost."""
    names = list(options)
    places = [list(options[name]).index(start[name]) for name in names]

    def chosen(places: Sequence[int]) -> Choice:
        return {name: options[name][at] for name, at in zip(names, places, strict=True)}

    cost_of = cache(lambda *places: cost(chosen(places)))
    for _ in range(_PASSES):
        for at, name in enumerate(names):
            tried = [[*places[:at], one, *places[at + 1 :]] for one in range(len(options[name]))]
            if len(tried) > 1:
                least = min(cost_of(*one) for one in tried)
                places = next(one for one in tried if cost_of(*one) <= least + CLEARLY)
    return chosen(places)


def _first_sums(batch: Batch, most: int) -> Batch:
    """The batch with only its first sums. A wide linear model's has thousands in one leaf."""
    if len(batch.kinds) <= most or np.ndim(batch.sampling):
        return batch
    rounding = np.broadcast_to(batch.rounding, batch.totals.shape)
    terms, totals, rounding = (one[:, :most] for one in (batch.terms, batch.totals, rounding))
    return replace(batch, terms=terms, totals=totals, rounding=rounding, kinds=batch.kinds[:most])


def _of_largest_leaves(leaves: Leaves, most: int) -> np.ndarray:
    """Marks this many usable sums. Large leaves overlap most with other trees' leaves."""
    order = np.argsort(-np.bincount(leaves.leaf, minlength=len(leaves.totals)), kind="stable")
    usable, kept = leaves.usable[order], np.empty_like(leaves.usable)
    kept[order] = usable & (np.cumsum(usable).reshape(usable.shape) <= most)
    return kept

"""Each record's IN and OUT shadows, for attacks in which each shadow in turn plays the target."""

from dataclasses import dataclass

import numpy as np

# Shadows play until there are this many examples to learn from.
MOST_EXAMPLES = 200_000


@dataclass(frozen=True)
class Side:
    """Running sums of each record's φ over its IN shadows, or over its OUT shadows."""

    count: np.ndarray
    total: np.ndarray
    squares: np.ndarray

    def without(self, phi: np.ndarray) -> "Side":
        return Side(self.count - 1, self.total - phi, self.squares - phi**2)

    @property
    def mean(self) -> np.ndarray:
        return self.total / self.count

    @property
    def scatter(self) -> np.ndarray:
        return np.maximum(self.squares - self.total**2 / self.count, 0)


def side(phi: np.ndarray, used: np.ndarray) -> Side:
    return Side(used.sum(axis=0), (phi * used).sum(axis=0), (phi**2 * used).sum(axis=0))


def left_out(phi: np.ndarray, member: np.ndarray, shadow: int) -> tuple[np.ndarray, np.ndarray]:
    """The IN value and the OUT value that each record must forget while `shadow` plays the target.

    One is the shadow's own. The other is from a shadow on the opposite side, its complement if it
    has one: otherwise the count of IN shadows would give the answer away.
    """
    order = np.roll(np.arange(len(phi)), -(shadow // 2 * 2))
    opposite = order[(member[order] != member[shadow]).argmax(axis=0)]
    other = phi[opposite, np.arange(phi.shape[1])]
    own, is_in = phi[shadow], member[shadow]
    return np.where(is_in, own, other), np.where(is_in, other, own)

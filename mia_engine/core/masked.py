"""Counts that are judged by their true value, and printed without it."""

from typing import Self

from mia_engine.core.wording import fine_percent, percent

SOME = "some"


class Masked(int):
    """A count that prints as its `words`, in any format. So does a sum that it is part of."""

    words: str

    def __new__(cls, value: int, words: str = SOME) -> Self:
        count = super().__new__(cls, value)
        count.words = words
        return count

    def __format__(self, _: str) -> str:
        return self.words

    def __str__(self) -> str:
        return self.words

    def __add__(self, other: int) -> int:
        total = int(self) + (int(other) if isinstance(other, int) else other)
        return Masked(total) if isinstance(total, int) else total

    __radd__ = __add__


class Rounded(Masked):
    """A count that prints as the nearest multiple of a step."""

    @classmethod
    def to(cls, step: int, value: int) -> Self:
        return cls(value, f"about {(int(value) + step // 2) // step * step:,}")


class MaskedShare(float):
    """A share that would give a small count away. It lies within a `step` of none, or of all."""

    step: float

    def __new__(cls, value: float, step: float) -> Self:
        share = super().__new__(cls, value)
        share.step = step
        return share

    @property
    def words(self) -> str:
        if self.step >= 0.5:
            return "withheld"
        return f"under {percent(self.step)}" if self < 0.5 else f"over {percent(1 - self.step)}"


def is_withheld(count: int) -> bool:
    """Whether not even its rough size is told."""
    return isinstance(count, Masked) and not isinstance(count, Rounded)


def share_in_words(count: int, share: float) -> str:
    """The `share` that a count makes up, unless that would give a masked count away."""
    return count.words if isinstance(count, Masked) else fine_percent(share)

"""What a generative language model answers: a log-probability for each token of each text."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from mia_engine.core.outputs import Outputs

_BASE = "base:"
_STANDARD_ERRORS = 3
# A tuned model whose loss on its members is above its base's by this share may be misread.
WORSE = 0.02


@dataclass(frozen=True)
class TokenScores(Outputs):
    """A row for each text and a column for each token that is scored, with NaN after the last.

    `pieces` spell the tokens, and `context` the unscored text before each, as places in
    `spellings`. Where the whole next-token distribution was seen, it has an `entropy` and a
    `spread` (of its log-probabilities), `is_top` is 1 for a token that was the likeliest, and
    `usual` is the token's mean log-probability over every position of every text.

    `base` holds the reference model's figures. A few texts have what was `generated` from their
    first half, as a place in `spellings`, and their mean log-probability after `earlier` epochs.
    """

    log_probs: np.ndarray
    pieces: np.ndarray | None = None
    context: np.ndarray | None = None
    spellings: tuple[str, ...] = ()
    is_top: np.ndarray | None = None
    entropy: np.ndarray | None = None
    spread: np.ndarray | None = None
    usual: np.ndarray | None = None
    base: "TokenScores | None" = None
    generated: np.ndarray | None = None
    earlier: np.ndarray | None = None

    @cached_property
    def scored(self) -> np.ndarray:
        return np.asarray(~np.isnan(self.log_probs))

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.asarray(self.scored.sum(axis=1))

    @property
    def are_numbers(self) -> bool:
        return not np.isinf(self.log_probs).any()

    def take(self, rows: np.ndarray | slice) -> Self:
        taken = {name: one[rows] for name, one in self._own_arrays().items()}
        return replace(self, base=self.base and self.base.take(rows), **taken)  # type: ignore[arg-type]

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Each text's total of some values, which are laid out as `log_probs`."""
        return np.asarray(np.where(self.scored, values, 0).sum(axis=1, dtype=np.float64))

    def means(self, values: np.ndarray) -> np.ndarray:
        """Each text's mean. One with no token has NaN."""
        return self.sums(values) / np.where(self.lengths > 0, self.lengths, np.nan)

    def spelt(self, text: int) -> list[tuple[str, str]]:
        """Each scored token of one text, after the unscored text that comes before it."""
        assert self.pieces is not None and self.context is not None
        codes = zip(self.context[text], self.pieces[text][: self.lengths[text]], strict=False)
        return [(self.spellings[before], self.spellings[own]) for before, own in codes]

    def to_arrays(self) -> dict[str, np.ndarray]:
        base = self.base._own_arrays() if self.base else {}
        spellings = np.frombuffer(json.dumps(self.spellings).encode(), np.uint8)
        named = {_BASE + name: one for name, one in base.items()}
        return self._own_arrays() | named | {"spellings": spellings}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        def part(prefix: str) -> dict[str, np.ndarray]:
            return {name: arrays[prefix + name] for name in _ARRAYS if prefix + name in arrays}

        spellings = tuple(json.loads(arrays["spellings"].tobytes()))
        base = cls(**part(_BASE)) if part(_BASE) else None  # type: ignore[arg-type]
        return cls(**part(""), spellings=spellings, base=base)

    def _own_arrays(self) -> dict[str, np.ndarray]:
        return {name: one for name in _ARRAYS if (one := getattr(self, name)) is not None}


_ARRAYS = tuple(
    name for name in TokenScores.__dataclass_fields__ if name not in ("spellings", "base")
)


def padded_rows(rows: Sequence[Sequence[float] | np.ndarray], fill: float = np.nan) -> np.ndarray:
    """Rows of unlike length as one array: of float32, or of int32 for a whole-number `fill`."""
    kind = np.int32 if isinstance(fill, int) else np.float32
    table = np.full((len(rows), max([1, *map(len, rows)])), fill, dtype=kind)
    for line, row in zip(table, rows, strict=True):
        line[: len(row)] = row
    return table


def spelt_out(texts: Sequence[Sequence[tuple[str, str]]]) -> TokenScores:
    """Scores that are all 0, for texts given as `TokenScores.spelt` gives them."""
    spellings = tuple(sorted({"", *(part for text in texts for pair in text for part in pair)}))
    place = {one: at for at, one in enumerate(spellings)}
    context, pieces = (
        padded_rows([[place[pair[side]] for pair in text] for text in texts], -1) for side in (0, 1)
    )
    zeros = np.where(pieces < 0, np.nan, 0).astype(np.float32)
    return TokenScores(zeros, pieces, context, spellings)


def prompt_lengths(lengths: np.ndarray) -> np.ndarray:
    """How many of each text's scored tokens are given to the model, to see if it gives the rest."""
    return lengths // 2


def is_clear(
    values: np.ndarray, against: np.ndarray | None = None, errors: float = _STANDARD_ERRORS
) -> bool:
    """Whether the mean of some texts' values is clearly above 0, or above that of others."""
    sides = [values] if against is None else [values, -against]
    if min(map(len, sides)) < 2:
        return False
    error = np.sqrt(sum(one.var(ddof=1) / len(one) for one in sides))
    return bool(sum(one.mean() for one in sides) > errors * error + 1e-4)

"""A finished model and its base, asked about a few texts in one way after another."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from mia_engine.models.recipes.language.batches import Tokens
from mia_engine.models.recipes.language.causal.checkpoints import Checkpoints
from mia_engine.models.recipes.language.causal.decoder import FIGURES, Decoder
from mia_engine.models.recipes.language.causal.passages import Passage, Record, Tokeniser


@dataclass(frozen=True)
class Fit:
    """Each text's mean loss; its loss if the tokens were shuffled; and the loss that it expects."""

    loss: np.ndarray
    shuffled: np.ndarray
    entropy: np.ndarray


@dataclass
class Trial:
    """Only one of the two models is in memory at a time, and no text is read twice."""

    checkpoints: Checkpoints
    members: Sequence[Record]
    others: Sequence[Record]
    _loaded: dict[bool, Decoder] = field(default_factory=dict)
    _passages: dict[object, list[Passage]] = field(default_factory=dict)
    _read: dict[bool, dict[Tokens, np.ndarray]] = field(default_factory=dict)

    @property
    def has_base(self) -> bool:
        return bool(self.checkpoints.reference)

    def decoder(self, *, base: bool = False) -> Decoder:
        if base not in self._loaded:
            self._loaded.clear()
            self._loaded[base] = (
                self.checkpoints.load_reference if base else self.checkpoints.load
            )()
        return self._loaded[base]

    def figures(self, passages: Sequence[Passage], *, base: bool = False) -> list[np.ndarray]:
        """For each passage, the `FIGURES` of its scored tokens."""
        known = self._read.setdefault(base, {})

        def longer(tokens: Tokens) -> Tokens | None:
            return next((one for one in known if one[: len(tokens)] == tokens), None)

        if unread := {one.tokens for one in passages if one.scored and not longer(one.tokens)}:
            if base and not known:
                self.checkpoints.require_same_tokens(sorted({t for one in unread for t in one}))
            whole = [Passage(one, tuple(range(1, len(one)))) for one in sorted(unread)]
            found = self.decoder(base=base).read(whole)
            known.update({one.tokens: found[:, at] for at, one in enumerate(whole)})
        return [
            known[longer(one.tokens) or ()][:, np.array(one.scored) - 1]
            if one.scored
            else np.zeros((len(FIGURES), 0))
            for one in passages
        ]

    def passages(self, tokeniser: Tokeniser, *, others: bool = False) -> list[Passage]:
        if (key := (tokeniser.settings, others)) not in self._passages:
            records = self.others if others else self.members
            self._passages[key] = [tokeniser.read(one) for one in records]
        return self._passages[key]

    def losses(self, passages: Sequence[Passage], *, base: bool = False) -> list[np.ndarray]:
        return [-one[0] for one in self.figures(passages, base=base)]

    def fit(self, tokeniser: Tokeniser, *, base: bool = False, others: bool = False) -> Fit:
        """Of the members, or the `others`, that have a token to score."""
        found = self.figures(self.passages(tokeniser, others=others), base=base)
        means = np.reshape([one.mean(axis=1) for one in found if one.size], (-1, len(FIGURES)))
        named = dict(zip(FIGURES, means.T, strict=True))
        return Fit(-named["log_probs"], -named["usual"], named["entropy"])

"""Comparing our figures for some texts with their owner's own, and finding why they differ."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from mia_engine.core.errors import InputError
from mia_engine.core.wording import two_digits
from mia_engine.models.facts import OutputCheck
from mia_engine.models.recipes.language.causal.passages import Record, Tokeniser
from mia_engine.models.recipes.language.causal.trial import Trial

# A loss is a mean of many logarithms, so batching alone moves it by this share of itself.
_LEAST_ALLOWED = 1e-3
# 16 bits hold only two or three digits.
_IN_HALF_PRECISION = 0.05
# Other ways of reading are tried on so many of the texts that differ.
_TRIED_ON = 3
_LENGTHS = (32, 64, 128, 256, 512, 1024, 2048, 4096)


@dataclass(frozen=True)
class OwnLosses:
    """The mean loss that its owner gets for each of some records, in the file called `name`.

    `sizes` say how many tokens they scored, if the file shows that.
    """

    name: str
    records: Sequence[Record]
    losses: np.ndarray
    sizes: np.ndarray | None
    allowed: float
    rounding: float = 0.0

    def gaps(self, ours: np.ndarray) -> np.ndarray:
        return np.asarray(np.nan_to_num(np.abs(ours - self.losses), nan=np.inf))

    def wrong(self, ours: np.ndarray) -> np.ndarray:
        return np.asarray(self.gaps(ours) > self.allowed * self.losses.clip(1) + self.rounding)

    def take(self, rows: np.ndarray) -> "OwnLosses":
        sizes = None if self.sizes is None else self.sizes[rows]
        records = [self.records[at] for at in rows]
        return replace(self, records=records, losses=self.losses[rows], sizes=sizes)


def proved(trial: Trial, tokeniser: Tokeniser, theirs: OwnLosses) -> tuple[Tokeniser, OutputCheck]:
    """The tokeniser that gives the owner's losses. Any text that differs stops the audit.

    Their losses settle the form of a text where that was left to `auto`, but never which turns are
    scored: a check of the answers alone says nothing of what else was trained on.
    """
    halved = next(trial.decoder().model.parameters()).element_size() < 4
    least = _IN_HALF_PRECISION if halved else _LEAST_ALLOWED
    theirs = replace(theirs, allowed=max(theirs.allowed, least))
    ours = _losses(trial, tokeniser, theirs)
    changes = _remedy(trial, tokeniser, theirs, ours) if theirs.wrong(ours).any() else {}
    asked = trial.checkpoints.settings
    if changes and all(key != "scored" and getattr(asked, key) == "auto" for key in changes):
        tokeniser, changes = _with(tokeniser, changes), {}
        ours = _losses(trial, tokeniser, theirs)
    if wrong := int(theirs.wrong(ours).sum()):
        gaps = theirs.gaps(ours)
        by = f", by up to {two_digits(gaps.max())}" if np.isfinite(gaps).all() else ""
        raise InputError(
            f"Our losses differ from those in {theirs.name} for {wrong:,} of its {len(ours):,} "
            f"texts{by}, so this would not be an audit of your model. "
            + _cause(trial, tokeniser, theirs, ours, changes)
        )
    gap = float(theirs.gaps(ours).max())
    return tokeniser, OutputCheck(records=len(ours), compared="losses", largest_difference=gap)


def _losses(
    trial: Trial, tokeniser: Tokeniser, theirs: OwnLosses, *, base: bool = False
) -> np.ndarray:
    each = trial.losses([tokeniser.read(one) for one in theirs.records], base=base)
    return np.array([one.mean() if len(one) else np.nan for one in each])


def _remedy(
    trial: Trial, tokeniser: Tokeniser, theirs: OwnLosses, ours: np.ndarray
) -> dict[str, object]:
    """The fewest changes of settings with which some texts that differ no longer do."""
    some = theirs.take(np.flatnonzero(theirs.wrong(ours))[:_TRIED_ON])
    for changes in sorted(_changes(tokeniser, some.records[0]), key=len):
        with suppress(InputError):
            if not some.wrong(_losses(trial, _with(tokeniser, changes), some)).any():
                return changes
    return {}


def _changes(tokeniser: Tokeniser, record: Record) -> Iterator[dict[str, object]]:
    options: dict[str, Sequence[object]] = {
        "end_token": ("yes", "no"),
        "template": tokeniser.layouts(record),
        "special_tokens": ("once", "always", "never"),
        "scored": () if isinstance(record, str) else ("answers", "everything"),
    }
    # Those that change nothing for this record would only repeat the others.
    seen = set()
    every = (
        {key: one for key, one in zip(options, values, strict=True) if one}
        for values in product(*((None, *one) for one in options.values()))
    )
    for changes in sorted(every, key=len):
        with suppress(InputError):
            if (passage := _with(tokeniser, changes).read(record)) not in seen:
                seen.add(passage)
                yield changes
                yield from (changes | {"length": one} for one in _LENGTHS if one < len(passage))


def _with(tokeniser: Tokeniser, changes: dict[str, object]) -> Tokeniser:
    changed = tokeniser.changed(**changes)
    return replace(changed, length=changed.settings.length) if "length" in changes else changed


def _cause(
    trial: Trial,
    tokeniser: Tokeniser,
    theirs: OwnLosses,
    ours: np.ndarray,
    changes: dict[str, object],
) -> str:
    if changes:
        keys = " and ".join(f"model.{key}={value}" for key, value in changes.items())
        return f"Yours are of other tokens. If the model was trained on those, set {keys}."
    passages = [tokeniser.read(one) for one in theirs.records]
    sizes = np.array([len(one.scored) for one in passages])
    if not theirs.wrong(ours * sizes).any():
        return "Yours are sums over the tokens. Give each text's mean loss."
    if not theirs.wrong(ours / np.log(2)).any():
        return "Yours are in bits. Give natural logarithms."
    if any(one.cut for one, wrong in zip(passages, theirs.wrong(ours), strict=True) if wrong):
        return f"We cut them at {tokeniser.length:,} tokens. Set model.length to your own limit."
    if theirs.sizes is not None and (theirs.sizes != sizes).any():
        at = int(np.argmax(theirs.sizes != sizes))
        return (
            f"For one you scored {theirs.sizes[at]:,} tokens, and we {sizes[at]:,}. Leave padding "
            "out, set model.length to your own limit, and give the texts as the model read them."
        )
    if not replace(theirs, losses=np.sort(theirs.losses)).wrong(np.sort(ours)).any():
        return "They are the same losses in another order. Check each one's id or row."
    if not replace(theirs, allowed=_IN_HALF_PRECISION).wrong(ours).any():
        return (
            "They are close, as in half precision or with dropout on. Call model.eval() first, or "
            f"set target.check_within={_IN_HALF_PRECISION}."
        )
    if trial.has_base and not theirs.wrong(_losses(trial, tokeniser, theirs, base=True)).any():
        return "Yours are those of the base model. Compute them with the tuned one."
    return (
        "Check that model.checkpoint holds the same weights, tokenizer and chat template, that the "
        "texts were put in no other prompt (data.text), that your losses leave padding out, and "
        "that any 'row' counts from 0."
    )

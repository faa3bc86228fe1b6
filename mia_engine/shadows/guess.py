"""Guessing a recipe: which of the catalogue's behave most like the target?

Nothing here looks at who is a member. Each candidate is trained as a pair of shadows, one IN and
one OUT for each record. If it is like the target, the target's answer lies near one of the two.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from mia_engine.core.errors import NotApplicableError, RunError
from mia_engine.core.progress import Progress
from mia_engine.core.seeds import stream
from mia_engine.data.records import Records
from mia_engine.models.catalogue import MODELS
from mia_engine.models.recipe import Recipe
from mia_engine.models.trees import TreeShape
from mia_engine.shadows.bank import on_scale_of
from mia_engine.shadows.columns import columns_that_matter, with_columns
from mia_engine.shadows.trainer import Trainer
from mia_engine.shadows.training import pair_of_jobs
from mia_engine.signals.measures import labelled_signals

# A match shows nothing below this, nor below the second over the square root of the records.
_LEAST_MATCH, _BY_CHANCE = 0.05, 2.0
# One model may take this many seconds, by its recipe's estimate. Images need slower ones.
_SECONDS, _SECONDS_FOR_IMAGES = 3, 20
# Boosting searches every column at every node, however few the records.
_MOST_BOOSTED_COLUMNS = 500
# A second recipe doubles the training, so it must shorten the distance by this share.
_WORTH_BLENDING = 0.02
# A family that is further off than the best by this share is tried only in models this quick.
_FAR_BEHIND, _LONG_SHOT_SECONDS = 0.1, 0.5


@dataclass(frozen=True)
class Candidate:
    """`columns` are the encoded columns that it is given, or None for all."""

    recipe: Recipe
    settings: Any
    family: str
    columns: tuple[int, ...] | None = None


@dataclass(frozen=True)
class Guessed:
    """The one or two `chosen` among those `tried`. `match` is 0 by chance, and at most 1."""

    chosen: tuple[Candidate, ...]
    trainers: tuple[Trainer, ...]
    match: float
    tried: int


class NoMatchError(NotApplicableError):
    """No candidate follows the target. `nearest` trains the one that came closest."""

    def __init__(self, nearest: Trainer) -> None:
        super().__init__(
            "No recipe of ours behaves like the model on these columns, so there are no shadow "
            "models. Its columns may be missing, or its answers too noisy to tell its recipe by."
        )
        self.nearest = nearest


def guess_recipe(
    records: Records,
    phi: np.ndarray,
    shape: TreeShape | None,
    trainer_of: Callable[[Recipe, Any], Trainer],
    seed: int,
    report: Callable[[float, str], None],
) -> Guessed:
    """`phi` is the target's, and `shape` what its file shows of its trees."""
    search = _Search(records, phi, trainer_of, seed, [], set())
    first, later = _candidates(records, shape)

    def attempt(candidates: Sequence[Candidate], start: float) -> None:
        for at, candidate in enumerate(candidates):
            report(start + at / len(candidates) / 2, "Guessing how the model was trained")
            search.attempt(candidate)

    attempt(first, 0)
    if not search.pairs:
        raise NotApplicableError("No recipe of ours can be trained on these records in good time.")
    if (columns := columns_that_matter(records, phi, seed)) is not None:
        for candidate in search.ranked()[:2]:
            search.attempt(replace(candidate, columns=columns))
    best = search.ranked()[0]
    attempt([replace(one, columns=best.columns) for one in search.promising(later)], 0.5)
    chosen = search.best_blend()
    match = search.match(chosen)
    if match < least_match(records.audited):
        raise NoMatchError(search.trainer(chosen[0]))
    return Guessed(chosen, tuple(map(search.trainer, chosen)), match, len(search.pairs))


def least_match(records: int) -> float:
    return float(max(_LEAST_MATCH, _BY_CHANCE / records**0.5))


def _candidates(
    records: Records, shape: TreeShape | None
) -> tuple[list[Candidate], list[Candidate]]:
    """Those for the first round, and those that are tried if their family does well in it."""
    rounds: tuple[list[Candidate], list[Candidate]] = [], []
    limit = _SECONDS_FOR_IMAGES if records.image else _SECONDS
    for recipe in MODELS.values():
        if not recipe.predicts(records.task) or (recipe.needs_images and not records.image):
            continue
        shown = recipe.guesses_from(shape) if shape else []
        for guess in (*shown, *recipe.guesses):
            candidate = Candidate(recipe, recipe.settings(**guess.settings), guess.family)
            allowed = limit if recipe.needs_images or guess in shown else _SECONDS
            affordable = recipe.seconds(candidate.settings, records.shape) <= allowed
            if guess.family == "boosted" and guess not in shown:
                affordable &= records.encoded.values.shape[1] <= _MOST_BOOSTED_COLUMNS
            if affordable and not any(candidate in one for one in rounds):
                rounds[0 if guess.first else 1].append(candidate)
    return rounds


@dataclass(frozen=True)
class _Search:
    """`pairs` has each candidate's two rows of φ, on the target's scale.

    `fresh` has the keys of the models that had to be trained.
    """

    records: Records
    phi: np.ndarray
    trainer_of: Callable[[Recipe, Any], Trainer]
    seed: int
    pairs: list[tuple[Candidate, np.ndarray]]
    fresh: set[str]

    def trainer(self, candidate: Candidate) -> Trainer:
        trainer = replace(self.trainer_of(candidate.recipe, candidate.settings), fresh=self.fresh)
        if candidate.columns is None:
            return trainer
        view = partial(with_columns, candidate.columns)
        return replace(trainer, inputs=view(trainer.inputs), view=view)

    def attempt(self, candidate: Candidate) -> None:
        records = self.records
        try:
            jobs = pair_of_jobs(records, self.seed)
            quiet = replace(self.trainer(candidate), progress=Progress())
            models = quiet.train(jobs, records.audited, "")
        except (RunError, ValueError, ImportError, OSError):
            return  # It does not suit these records, or its library does not load here.
        pair = np.array([labelled_signals(one.outputs(), records.labels).phi for one in models])
        self.pairs.append((candidate, on_scale_of(self.phi, pair)))

    def ranked(self) -> list[Candidate]:
        each = sorted(self.pairs, key=lambda one: self._distance(one[1]))
        return [candidate for candidate, _ in each]

    def promising(self, later: Sequence[Candidate]) -> list[Candidate]:
        """Those of the two nearest families.

        Even a poor second may be the right family with the wrong strength, but that is too long a
        shot for a slow model.
        """
        nearest: dict[str, float] = {}
        for candidate in self.ranked():
            nearest.setdefault(candidate.family, self._distance(self._pair([candidate])))
        families, within = list(nearest)[:2], (1 + _FAR_BEHIND) * min(nearest.values())

        def is_worth_it(one: Candidate) -> bool:
            is_quick = one.recipe.seconds(one.settings, self.records.shape) <= _LONG_SHOT_SECONDS
            return is_quick or nearest[one.family] <= within

        return [one for one in later if one.family in families and is_worth_it(one)]

    def best_blend(self) -> tuple[Candidate, ...]:
        best, *others = self.ranked()
        blends = [(best, other) for other in others]
        blend = min(blends, key=lambda both: self._distance(self._pair(both)), default=(best,))
        gain = 1 - self._distance(self._pair(blend)) / (self._distance(self._pair([best])) + 1e-12)
        return blend if gain > _WORTH_BLENDING else (best,)

    def match(self, chosen: Sequence[Candidate]) -> float:
        """How much nearer a record's own pair is than that of another record of its class."""
        pair, classes = self._pair(chosen), self.records.class_codes
        if self.records.task.regresses:
            # An error follows the label, whatever the model, so like labels stand for a class.
            classes = np.argsort(np.argsort(self.records.labels, kind="stable")) // 8
        others = np.empty(len(classes), dtype=int)
        shuffled = np.lexsort((stream(self.seed, "match").random(len(classes)), classes))
        others[np.argsort(classes, kind="stable")] = shuffled
        by_chance = self._distance(pair[:, others])
        return max(0.0, 1 - self._distance(pair) / by_chance) if by_chance else 0.0

    def _pair(self, chosen: Sequence[Candidate]) -> np.ndarray:
        each = [pair for candidate, pair in self.pairs if candidate in chosen]
        return on_scale_of(self.phi, np.mean(each, axis=0))

    def _distance(self, pair: np.ndarray) -> float:
        return float(np.abs(pair - self.phi).min(axis=0).mean())

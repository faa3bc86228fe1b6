"""The evidence of an attacker who has similar data, and must guess how the model was trained."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from mia_engine.attacks.evidence import Evidence
from mia_engine.core.errors import NotApplicableError
from mia_engine.core.outputs import Outputs
from mia_engine.data.records import Records
from mia_engine.data.splits import sample_of_each_side
from mia_engine.models.target import Target
from mia_engine.pipeline.trainers import Trainers
from mia_engine.review.blind import SplitCheck
from mia_engine.review.result.guess import Guess, GuessedRecipe
from mia_engine.shadows.bank import Shadows
from mia_engine.shadows.guess import NoMatchError, guess_recipe
from mia_engine.shadows.settings import MOST_GUESSED_FROM
from mia_engine.shadows.trainer import Trainer
from mia_engine.shadows.training import GuessedShadowTrainer, pair_of_jobs


@dataclass(frozen=True)
class Guessing:
    """`evidence` and `check` are of the records at `places`, or of all where that is None."""

    evidence: Evidence
    check: SplitCheck | None
    places: np.ndarray | None


@dataclass(frozen=True)
class Guesser:
    """It guesses once, when an attack first needs it to, and tells `on_guess`.

    If no recipe follows the model, `on_no_match` gets a pair of shadows by the nearest.
    """

    trainers: Trainers
    whole: Evidence
    check: SplitCheck | None
    on_guess: Callable[[Guess, Evidence], None]
    on_no_match: Callable[[Shadows, Evidence], None]

    def guessing(self) -> Guessing:
        if isinstance(self._outcome, str):
            raise NotApplicableError(self._outcome)
        return self._outcome

    @cached_property
    def _outcome(self) -> Guessing | str:
        try:
            with self.trainers.progress.step("guess", "Guessing how the model was trained"):
                return self._guess()
        except NotApplicableError as error:
            return str(error)

    def _guess(self) -> Guessing:
        evidence, check, spec = replace(self.whole, banks={}), self.check, self.trainers.spec
        places = sample_of_each_side(evidence.records, MOST_GUESSED_FROM, spec.seed)
        if places is not None:
            records = evidence.records.take(places)
            target = replace(evidence.target, recorded=partial(_at, evidence.target, places))
            evidence = replace(evidence, records=records, target=target)
            check = check and replace(check, records=records)
        records, phi, shape = evidence.records, evidence.signals.phi, evidence.target.shape
        trainer_of = partial(self.trainers.of, records=records)
        try:
            report = evidence.progress.report
            guessed = guess_recipe(records, phi, shape, trainer_of, spec.seed, report)
        except NoMatchError as error:
            self.on_no_match(_pair(error.nearest, records, spec.seed), evidence)
            raise
        first, *others = guessed.trainers
        trainer = GuessedShadowTrainer(first, spec.shadows, evidence.target, tuple(others), phi)
        found = Guess(
            recipes=[
                GuessedRecipe(
                    name=one.recipe.name,
                    settings=one.settings.model_dump(mode="json", exclude_defaults=True),
                )
                for one in guessed.chosen
            ],
            match=guessed.match,
            tried=guessed.tried,
            records=records.audited,
            columns_left_out=_left_out(records, [one.columns for one in guessed.chosen]),
            saw_trees=shape is not None,
        )
        evidence = replace(evidence, shadow_trainer=trainer)
        self.on_guess(found, evidence)
        return Guessing(evidence, check, places)


def _pair(trainer: Trainer, records: Records, seed: int) -> Shadows:
    """The search has trained these already."""
    jobs = pair_of_jobs(records, seed)
    member = np.array([np.isin(np.arange(records.audited), job.rows) for job in jobs])
    models = trainer.train(jobs, records.audited, "Guessing how the model was trained")
    return Shadows(member, models, records.labels, len(jobs[0].rows))


def _at(target: Target, places: np.ndarray) -> Outputs:
    return target.recorded().take(places)


def _left_out(records: Records, used: list[tuple[int, ...] | None]) -> list[str]:
    if None in used:
        return []
    kept = {at for columns in used for at in columns or ()}
    return [str(name) for at, name in enumerate(records.features) if at not in kept]

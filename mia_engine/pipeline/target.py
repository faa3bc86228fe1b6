"""Building the model under audit, and the means to train its shadows, from wherever they come."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from mia_engine.attacks.evidence import Evidence
from mia_engine.attacks.likelihood.gaussians import Gaussians
from mia_engine.core.errors import InputError, RunError
from mia_engine.core.folders import names_below
from mia_engine.core.outputs import ClassScores, Losses, Outputs
from mia_engine.core.tokens import TokenScores
from mia_engine.core.wording import megabytes
from mia_engine.data.records import AnsweredRecords, Records
from mia_engine.data.splits import check_enough
from mia_engine.models.adapters.adapter import AdaptedModel, Adapter
from mia_engine.models.adapters.classes import order_facts
from mia_engine.models.adapters.refit import as_given, recipe_of
from mia_engine.models.capability import Capability
from mia_engine.models.facts import Facts
from mia_engine.models.recipe import Model, Recipe, target_job
from mia_engine.models.recipes.networks.settings import NetworkSettings
from mia_engine.models.target import Target
from mia_engine.pipeline.guards import Guards
from mia_engine.pipeline.proof import proof_of
from mia_engine.pipeline.repair.building import RepairedModel, repairs_that_apply
from mia_engine.pipeline.trainers import Trainers
from mia_engine.shadows.bank import given_shadows
from mia_engine.shadows.trainer import Trainer
from mia_engine.shadows.training import ShadowTrainer
from mia_engine.signals.defence import RETRAINABLE
from mia_engine.spec.spec import Spec
from mia_engine.spec.subject import (
    Checkpoint,
    ModelFile,
    OutputsFile,
    OwnModel,
    Repaired,
    Subject,
    TrainedHere,
)


@dataclass(frozen=True)
class TargetBuilder:
    """`adapter` is the user's finished model, if any. `show_curve` is told the loss in training."""

    trainers: Trainers
    adapter: Adapter | None = None
    show_curve: Callable[[list[float]], None] = lambda _: None
    # What was found in settling how a finished generative model is asked.
    known: Facts = field(default_factory=Facts)
    repaired: RepairedModel | None = None

    @property
    def spec(self) -> Spec:
        return self.trainers.spec

    def evidence(self, records: Records) -> Evidence:
        """Train or query the target. Shadows are trained later, when an attack asks for them."""
        spec, trainers, trainer = self.spec, self.trainers, None
        match spec.subject:
            case TrainedHere(recipe=recipe):
                trainer = trainers.of(recipe, spec.model, records)
                target = self._trained(trainer, records, "Training the target model")
                # On a table, any other model of the catalogue has every repair, or a student.
                if isinstance(spec.model, NetworkSettings) or records.image or records.inputs.text:
                    repairs = repairs_that_apply(spec, None, records)
                    target = replace(target, facts=target.facts | repairs)
            case Checkpoint(recipe=recipe):
                target = self._checkpoint(trainers.of(recipe, spec.model, records), records)
            case OwnModel() if self.adapter:
                target = self._adapted(self.adapter, records)
            case Repaired() if self.repaired:
                target = self.repaired.target
            case OutputsFile() if isinstance(records, AnsweredRecords):
                return self._of_file(records)
            case _:
                raise TypeError(f"There is no way to get the answers of {spec.title}.")
        shadow = self._shadow_recipe()
        target = replace(target, capabilities=self._capabilities(records, trains=bool(shadow)))
        shadow_trainer = None
        if shadow:
            if trainer is None or shadow[1] != spec.model:
                trainer = trainers.of(*shadow, records)
            shadow_trainer = ShadowTrainer(trainer, spec.shadows, target)
        return Evidence(
            records, spec.seed, target, shadow_trainer, trainers.workers, trainers.progress
        )

    def without_the_most_exposed(self, records: Records) -> Records:
        """Drop the records that the shadows show most, blind to membership, so groups stay alike.

        Dropped non-members stay in the pool, so that the test score still counts the hard cases.
        """
        shadows = self.evidence(records).shadows()
        inside, out = (
            Gaussians.fit(shadows.phi, used, "shrunk", side)
            for used, side in ((shadows.member, "IN"), (~shadows.member, "OUT"))
        )
        exposure = np.abs(inside.mean - out.mean) / np.sqrt(inside.variance + out.variance)
        count = round(self.spec.defence.drop_exposed * records.audited)
        dropped, kept = np.split(np.argsort(-exposure, kind="stable"), [count])
        pool = np.append(dropped[~records.member[dropped]], records.pool)
        return check_enough(records.keeping(kept, pool))

    def _of_file(self, records: AnsweredRecords) -> Evidence:
        """The evidence of a model that is known only by its outputs."""
        spec, trainers, outputs = self.spec, self.trainers, records.outputs
        lacking = {Capability.OUTPUTS} if isinstance(outputs, Losses) else set()
        if isinstance(outputs, TokenScores) and not outputs.base:
            lacking = {Capability.REFERENCE}
        met = self._capabilities(records, given=bool(records.shadows)) - lacking
        target = replace(Target.of_outputs(outputs, spec.defence), capabilities=met)
        facts = Guards(spec, records, outputs).facts()
        if isinstance(outputs, ClassScores) and (outputs.log_probs.max(axis=1) == 0).all():
            facts |= Facts(labels_only=True)
        target = replace(target, facts=facts)
        given = given_shadows(records, spec.defence) if records.shadows else None
        workers, progress = trainers.workers, trainers.progress
        return Evidence(records, spec.seed, target, None, workers, progress, given_shadows=given)

    def _capabilities(
        self, records: Records, *, trains: bool = False, given: bool = False
    ) -> frozenset[Capability]:
        """What the spec allows, less what the model and the records turn out to lack.

        The attacker either `trains` shadows by a recipe, is `given` the user's, or must guess.
        """
        adapter, known = self.adapter, trains or given
        guesses = records.can_be_learnt and self.spec.shadows.recipe != "own"
        lacks = {
            Capability.CLASSIFIER: records.task.regresses,
            Capability.QUERIES: records.inputs.text,
            Capability.FILE: adapter and not (adapter.trees or adapter.gradient_norms),
            Capability.PARTS: adapter and not adapter.parts,
            Capability.SHADOWS: not (known or guesses),
            Capability.GUESS: not (known and records.can_be_learnt),
            Capability.OWN_SHADOWS: not trains,
        }
        return frozenset(one for one in self.spec.capabilities() if not lacks.get(one))

    def _shadow_recipe(self) -> tuple[Recipe, object] | None:
        spec = self.spec
        if spec.shadows.recipe == "guess":
            return None
        if self.repaired:
            return self.repaired.recipe, self.repaired.recipe.settings()
        if spec.recipe:
            settings = spec.recipe.shadow_settings(spec.model)
            return None if settings is None else (spec.recipe, settings)
        own = recipe_of(self.adapter) if self.adapter else None
        return (own, own.settings()) if own else None

    def _trained(self, trainer: Trainer, records: Records, label: str) -> Target:
        shown = 0.0

        def watch(fraction: float, curve: Sequence[float]) -> None:
            nonlocal shown
            trainer.progress.report(0.9 * fraction, label)
            if fraction - shown >= 0.02:
                shown = fraction
                self.show_curve(list(curve))

        job = replace(target_job(records, self.spec.seed), watch=watch)
        return trainer.train([job], len(records.rows), label)[0]

    def _checkpoint(self, trainer: Trainer, records: Records) -> Target:
        target, asked = self._trained(trainer, records, "Querying the model"), self.spec.target
        facts = Facts(checked=False) if self.spec.data.train else Facts()
        if asked.check and not records.task.generates:
            check = proof_of(target, records, Path(asked.check), asked.check_within, self.spec.data)
            facts = Facts(checked=True, check=check)
        if records.task.generates:
            facts |= self.known | Facts(assumed=[*target.facts.assumed, *self.known.assumed])
        elif self.spec.data.own_split:
            facts |= Facts(doubts=Guards(self.spec, records, target.recorded()).facts().doubts)
        return replace(target, facts=target.facts | facts)

    def _adapted(self, adapter: Adapter, records: Records) -> Target:
        model: Model = AdaptedModel(adapter, records.task)
        stands_in = self.spec.data.resplit or self.spec.defence.retrain
        if stands_in and (own := recipe_of(adapter)):
            self.trainers.progress.note(0, "Training a model like yours")
            job = target_job(records, self.spec.seed)
            [model] = own.train(own.settings(), records.inputs, [job])
        outputs = model.predict(records.inputs)
        facts = _facts_of(adapter, self.spec.subject, records)
        facts |= repairs_that_apply(self.spec, adapter, records)
        if not stands_in:
            refit = cache(partial(self._refit, adapter, records))
            found = Guards(self.spec, records, outputs, adapter, refit).facts()
            facts |= found | Facts(checked=adapter.check is not None, assumed=list(adapter.notes))
        target = Target.of_outputs(outputs, self.spec.defence)
        return replace(target, load=lambda: model, view=as_given, facts=facts, shape=adapter.shape)

    def _refit(self, adapter: Adapter, records: Records) -> Outputs | None:
        """The answers of a shadow that has the model's very members, if one can be trained."""
        if (own := recipe_of(adapter)) is None:
            return None
        # The user's own `fit` may take hours, and is called only where shadows were asked for.
        if adapter.training and adapter.training.users and not self.spec.uses(Capability.SHADOWS):
            return None
        job, label = target_job(records, self.spec.seed), "Checking how the model was read"
        try:
            trainer = self.trainers.of(own, own.settings(), records)
            [refit] = trainer.train([job], len(records.rows), label)
        except (InputError, RunError):
            return None  # An attack that needs shadows will say why there are none.
        return refit.recorded()


def _facts_of(adapter: Adapter, subject: Subject, records: Records) -> Facts:
    """What was learnt in loading the user's model."""
    settings = adapter.training.settings if adapter.training else {}
    facts = Facts(
        description=adapter.description,
        stores_rows=adapter.stores_rows,
        size=_size(adapter, subject),
        # A setting of None counts as 0.
        retrainable={name: float(settings[name] or 0) for name in RETRAINABLE if name in settings},
    )
    if adapter.guess:
        facts |= Facts(missing_guess=adapter.guess)
    if adapter.check:
        facts |= Facts(check=adapter.check)
    notes = {**adapter.facts, **order_facts(adapter.head, records.task.order)}
    return facts | Facts.model_validate(notes)


def _size(adapter: Adapter, subject: Subject) -> str:
    sizes = []
    if shape := adapter.shape:
        trees = "1 tree" if shape.trees == 1 else f"{shape.trees:,} trees"
        sizes.append(f"{trees} of depth up to {shape.depth:,}")
    elif count := adapter.training and adapter.training.settings.get("n_estimators"):
        sizes.append(f"{count:,} estimators")
    if isinstance(subject, ModelFile):
        path = subject.path
        files = (
            [path / name for name in names_below(path, any_size=True)] if path.is_dir() else [path]
        )
        sizes.append(f"{megabytes(sum(one.stat().st_size for one in files))} on disk")
    return ", ".join(sizes)

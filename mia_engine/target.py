"""The model under audit, and the means to train its shadows, from wherever they come."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from mia_engine.attacks.attack import Need
from mia_engine.attacks.evidence import Evidence, Lab, Target
from mia_engine.attacks.likelihood.gaussians import Gaussians
from mia_engine.data.records import Records
from mia_engine.data.splits import check_enough
from mia_engine.errors import InputError
from mia_engine.models.own import OwnModel
from mia_engine.models.recipe import Recipe
from mia_engine.parallel import Workers
from mia_engine.progress import Progress
from mia_engine.runs.folder import RunFolder
from mia_engine.shadows.trainer import Trainer
from mia_engine.spec import Spec


@dataclass(frozen=True)
class Stage:
    """One run's surroundings. `own` is the user's finished model, if they brought one."""

    spec: Spec
    folder: RunFolder
    workers: Workers
    progress: Progress
    own: OwnModel | None = None

    def evidence(self, records: Records) -> Evidence:
        """Train or query the target. Shadows are trained later, when an attack asks for them."""
        spec, trainer = self.spec, None
        if self.own:
            target = self._ask_own(self.own, records)
        elif spec.recipe:
            trainer = self._trainer(spec.recipe, spec.model, records)
            target = self._train(trainer, records)
        else:
            target = Target(records.outputs)
        lab = None
        if shadow := self._shadow_recipe():
            if trainer is None or shadow[1] != spec.model:
                trainer = self._trainer(*shadow, records)
            lab = Lab(trainer, spec.shadows, target.outputs)
        return Evidence(records, spec.seed, target, lab, spec.defence, self.workers, self.progress)

    def without_the_most_exposed(self, records: Records) -> Records:
        """Those are chosen by the shadows, blind to membership, so the two groups stay alike.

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

    def _shadow_recipe(self) -> tuple[Recipe, object] | None:
        spec = self.spec
        if spec.recipe:
            settings = spec.recipe.shadow_settings(spec.model)
            return None if settings is None else (spec.recipe, settings)
        return (
            (self.own.recipe, self.own.recipe.settings()) if self.own and self.own.recipe else None
        )

    def _trainer(self, recipe: Recipe, settings: object, records: Records) -> Trainer:
        if not (recipe.regresses if records.regression else recipe.classifies) and self.spec.recipe:
            kind = "numbers" if records.regression else "classes"
            raise InputError(f"The label holds {kind}, which {recipe.name} cannot predict.")
        store = self.folder.open_cache(records)
        trainer = Trainer(recipe, settings, records.inputs, store, self.workers, self.progress)
        return trainer.prepared(records.classes)

    def _train(self, trainer: Trainer, records: Records) -> Target:
        label = "Querying the model" if self.spec.as_is else "Training the target model"
        job = replace(records.target_job(self.spec.seed), watch=self._watcher(label))
        [key] = trainer.train([job], len(records.rows), label)
        model = cache(lambda: trainer.model(key, job))
        facts = trainer.facts | trainer.cache.facts(key)
        facts |= {"stores_rows": trainer.recipe.stores_rows}
        return Target(
            trainer.cache.outputs(key), lambda inputs: model().predict(inputs), key, facts
        )

    def _watcher(self, label: str) -> Callable[[float, Sequence[float]], None]:
        shown = [0.0]

        def watch(fraction: float, curve: Sequence[float]) -> None:
            self.progress.report(0.9 * fraction, label)
            if fraction - shown[0] >= 0.02:
                shown[0] = fraction
                self.folder.save_details("target", {"loss_curve": list(curve)})

        return watch

    @staticmethod
    def _ask_own(own: OwnModel, records: Records) -> Target:
        facts = {"description": own.description, "stores_rows": own.stores_rows}
        outputs = own.predict(records.inputs, records.classes)
        return Target(outputs, lambda inputs: own.predict(inputs, records.classes), None, facts)


def abilities(spec: Spec, evidence: Evidence) -> set[Need]:
    """The needs that are met, now that the records and the model have been seen."""
    records, met = evidence.records, spec.abilities()
    for need, holds in (
        (Need.OUTPUTS, evidence.has_outputs),
        (Need.CLASSIFIER, not records.regression),
        (Need.SHADOWS, evidence.lab or records.shadows),
        (Need.OWN_SHADOWS, evidence.lab),
        (
            Need.QUERIES,
            evidence.target.ask
            and not records.text
            and not (records.image and records.table is not None),
        ),
    ):
        if not holds:
            met.discard(need)
    return met

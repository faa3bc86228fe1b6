"""The means to train a model for one audit: its target, a shadow, or a guess at its recipe."""

from collections.abc import Callable
from dataclasses import dataclass

from mia_engine.core.errors import InputError
from mia_engine.core.parallel import Workers
from mia_engine.core.progress import Progress
from mia_engine.core.seeds import stream
from mia_engine.data.canaries import Canaries
from mia_engine.data.chats import Chats
from mia_engine.data.records import Records
from mia_engine.models.recipe import Recipe
from mia_engine.shadows.cache import Cache
from mia_engine.shadows.trainer import Trainer
from mia_engine.spec.spec import Spec


@dataclass(frozen=True)
class Trainers:
    """`cache_for` gives the cache of the models that were trained on some records."""

    spec: Spec
    cache_for: Callable[[Records], Cache]
    workers: Workers
    progress: Progress

    def of(self, recipe: Recipe, settings: object, records: Records) -> Trainer:
        """A trainer by this recipe, after its downloads and checks."""
        if not recipe.predicts(records.task):
            kind = "numbers" if records.task.regresses else "classes"
            raise InputError(f"The label holds {kind}, which {recipe.name} cannot predict.")
        inputs, cache = recipe.view(records.inputs), self.cache_for(records)
        settings = recipe.for_members(settings, records.resplit_of or int(records.trained.sum()))
        trainer = Trainer(
            recipe, settings, inputs, cache, self.workers, self.progress, self.spec.defence
        )
        canaries = None
        if count := self.spec.canaries.count:
            chat = isinstance(records.inputs, Chats)
            canaries = Canaries.draw(count, stream(self.spec.seed, "canaries"), chat=chat)
        return trainer.prepared(records.task, canaries)

"""A head on a frozen encoder: a small network, trained on embeddings that were computed once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mia_engine.core.outputs import Outputs
from mia_engine.data.encoded import Encoded
from mia_engine.models.facts import Facts
from mia_engine.models.recipe import Job, Model
from mia_engine.models.recipes.language.settings import TransformerSettings
from mia_engine.models.recipes.networks import MLP
from mia_engine.models.recipes.networks.settings import MlpSettings

# One hidden layer, as the classification heads of RoBERTa and DistilBERT have.
WIDTH = 256
CURVE_POINTS = 60


@dataclass(frozen=True)
class Head:
    network: Model

    @property
    def facts(self) -> Facts:
        curve = np.array(self.network.facts.loss_curve)
        stretches = np.array_split(curve, min(len(curve), CURVE_POINTS))
        return Facts(loss_curve=[float(stretch.mean()) for stretch in stretches])

    def predict(self, inputs: Encoded) -> Outputs:
        # Sorted and distinct, so that a record's place cannot reach the last bits of its output.
        distinct, places = np.unique(inputs.values, axis=0, return_inverse=True)
        return self.network.predict(Encoded(distinct, inputs.categorical)).take(places.reshape(-1))


def train_heads(settings: TransformerSettings, inputs: Encoded, jobs: Sequence[Job]) -> list[Head]:
    # Not validated again: this recipe allows smaller batches and rates than the MLP's sliders do.
    network = MlpSettings.model_construct(
        width=WIDTH,
        epochs=settings.epochs,
        learning_rate=settings.rate,
        batch_size=settings.records_per_step,
    )
    embeddings = Encoded(inputs.values, inputs.categorical)
    unwatched = [replace(job, watch=None) for job in jobs]
    heads = [Head(trained) for trained in MLP.train(network, embeddings, unwatched)]
    for job, head in zip(jobs, heads, strict=True):
        if job.watch:
            job.watch(1.0, head.facts.loss_curve)
    return heads

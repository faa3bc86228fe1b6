"""The neural-network recipes. Importing this package does not import torch."""

from collections.abc import Sequence

from mia_engine.models.inputs import Inputs
from mia_engine.models.networks import estimates
from mia_engine.models.networks.device import device_name
from mia_engine.models.networks.settings import CnnSettings, MlpSettings, NetworkSettings
from mia_engine.models.networks.stored import StoredNetwork
from mia_engine.models.recipe import Job, Network, Prepared, Recipe, Workshop

__all__ = ["CNN", "MLP"]


def _train(settings: NetworkSettings, inputs: Inputs, jobs: Sequence[Job]) -> Sequence[Network]:
    from mia_engine.models.networks.training import train

    return train(settings, inputs, jobs)


def _prepare(_settings: NetworkSettings, inputs: Inputs, _workshop: Workshop) -> Prepared:
    # Devices round differently, so the same seed gives each its own networks.
    return Prepared(inputs, identity=device_name())


MLP = Recipe(
    name="mlp",
    title="Neural network (MLP)",
    summary="Fully connected layers, for tables and flattened images.",
    settings=MlpSettings,
    train=_train,
    seconds=estimates.mlp_seconds,
    libraries=("torch", "opacus", "numpy"),
    batch=estimates.mlp_batch,
    restore=StoredNetwork,
    regresses=True,
    prepare=_prepare,
)

CNN = Recipe(
    name="cnn",
    title="Convolutional network (CNN)",
    summary="The three-layer image network of Ali et al.",
    settings=CnnSettings,
    train=_train,
    seconds=estimates.cnn_seconds,
    libraries=("torch", "opacus", "numpy"),
    restore=StoredNetwork,
    needs_images=True,
    prepare=_prepare,
)

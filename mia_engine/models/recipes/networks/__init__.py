"""The neural-network recipes. Importing this package does not import torch."""

from collections.abc import Sequence
from functools import partial

from mia_engine.data.encoded import Encoded
from mia_engine.models.capability import Capability
from mia_engine.models.defences import early_stopping, private_training, stronger_l2
from mia_engine.models.recipe import Guess, Job, Network, PrepareContext, Prepared, Recipe
from mia_engine.models.recipes.networks import estimates
from mia_engine.models.recipes.networks.device import device_name
from mia_engine.models.recipes.networks.settings import CnnSettings, MlpSettings, NetworkSettings
from mia_engine.models.recipes.networks.stored import StoredNetwork

__all__ = ["CNN", "MLP"]


def _train(settings: NetworkSettings, inputs: Encoded, jobs: Sequence[Job]) -> Sequence[Network]:
    from mia_engine.models.recipes.networks.training import train

    return train(settings, inputs, jobs)


def _prepare(_settings: NetworkSettings, inputs: Encoded, _context: PrepareContext) -> Prepared:
    # Devices round differently, so the same seed gives each its own networks.
    return Prepared(inputs, identity=device_name())


_network_recipe = partial(
    Recipe,
    train=_train,
    libraries=("torch", "opacus", "numpy"),
    restore=StoredNetwork,
    prepare=_prepare,
    defences=(stronger_l2(1e-3, 1.0), early_stopping("epochs", "epochs"), private_training()),
    strength="width",
    capabilities=frozenset({Capability.GRADIENTS, Capability.NETWORK, Capability.FILE}),
)

MLP = _network_recipe(
    name="mlp",
    title="Neural network (MLP)",
    summary="Fully connected layers, for tables and flattened images.",
    settings=MlpSettings,
    seconds=estimates.mlp_seconds,
    batch=estimates.mlp_batch,
    regresses=True,
    guesses=(Guess("smooth"), Guess("smooth", {"epochs": 10})),
)

CNN = _network_recipe(
    name="cnn",
    title="Convolutional network (CNN)",
    summary="The three-layer image network of Ali et al.",
    settings=CnnSettings,
    seconds=estimates.cnn_seconds,
    needs_images=True,
    guesses=(Guess("smooth", first=True),),
)

"""Chooses how to train a call's jobs, and packs up the results."""

from collections.abc import Sequence

from mia_engine.data.encoded import Encoded
from mia_engine.models.facts import Facts
from mia_engine.models.recipe import Job
from mia_engine.models.recipes.networks.device import denormals_flushed, repeatable
from mia_engine.models.recipes.networks.examples import Examples, Fit
from mia_engine.models.recipes.networks.loop import fit_one
from mia_engine.models.recipes.networks.optimiser import require_finite
from mia_engine.models.recipes.networks.settings import MlpSettings, NetworkSettings
from mia_engine.models.recipes.networks.stacked_loop import fit_stacked
from mia_engine.models.recipes.networks.stored import StoredNetwork

EPSILON_NOTE = (
    "This ε covers the network's weights, but not the column averages, spreads and categories "
    "that were taken from the training rows to prepare its inputs."
)
TARGET_NOTE = "The average and spread of the training targets lie outside this ε."


def train(settings: NetworkSettings, inputs: Encoded, jobs: Sequence[Job]) -> list[StoredNetwork]:
    """One network for each job, in order."""
    members = [Examples.of(inputs, job) for job in jobs]
    with repeatable(), denormals_flushed():
        fits = _fit(settings, members)
    return [_store(settings, *pair) for pair in zip(members, fits, strict=True)]


def _fit(settings: NetworkSettings, members: Sequence[Examples]) -> list[Fit]:
    if settings.epsilon > 0:
        # Opacus takes seconds to import.
        from mia_engine.models.recipes.networks.private import fit_privately

        return [fit_privately(settings, examples) for examples in members]
    if isinstance(settings, MlpSettings):
        return fit_stacked(settings, members)
    return [fit_one(settings, examples) for examples in members]


def _store(settings: NetworkSettings, examples: Examples, fit: Fit) -> StoredNetwork:
    for values in fit.state.values():
        require_finite(values, settings)
    facts = Facts(loss_curve=fit.loss_curve)
    if fit.epsilon is not None:
        facts |= Facts(epsilon=fit.epsilon, delta=settings.delta)
        notes = [EPSILON_NOTE] if examples.image is None else []
        if examples.regression:
            notes.append(TARGET_NOTE)
        if notes:
            facts |= Facts(epsilon_note=" ".join(notes))
    return StoredNetwork.of(settings, examples, fit.state, facts)

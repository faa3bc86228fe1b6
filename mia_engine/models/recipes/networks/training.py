"""Trains a call's jobs, each in the way that suits its settings, and packs up the results."""

from collections.abc import Sequence

import torch

from mia_engine.data.encoded import Encoded
from mia_engine.models.facts import Facts
from mia_engine.models.recipe import Job
from mia_engine.models.recipes.networks.device import denormals_flushed, device_name, repeatable
from mia_engine.models.recipes.networks.examples import Examples, Fit
from mia_engine.models.recipes.networks.modules import criterion, state_of, untrained
from mia_engine.models.recipes.networks.optimiser import FusedAdam, require_finite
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


def fit_one(settings: NetworkSettings, examples: Examples) -> Fit:
    """Train one network of either architecture, without privacy."""
    device = device_name()
    module = untrained(settings, examples)
    parameters = list(module.parameters())
    optimiser = FusedAdam(parameters, settings)
    features = torch.from_numpy(examples.features).to(device)
    targets = torch.from_numpy(examples.targets).to(device)
    steps = examples.steps(settings.batch_size)
    curve = []
    for _ in range(settings.epochs):
        order = torch.from_numpy(examples.rng.permutation(len(examples))).to(device)
        total = torch.zeros((), device=device)
        for step in range(steps):
            rows = order[step::steps]
            loss = criterion(examples)(module(features.index_select(0, rows)), targets[rows])
            loss.backward()
            optimiser.step([p.grad for p in parameters if p.grad is not None])
            module.zero_grad()
            total += loss.detach() * len(rows)
        curve.append(total.item() / len(examples))
        require_finite(curve[-1], settings)
        examples.report(curve, settings.epochs)
    return Fit(state_of(module), curve)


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

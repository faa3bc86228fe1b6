"""DP-SGD (Abadi et al., 2016) through Opacus: Poisson batches, clipped gradients, and noise."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache

import numpy as np
import torch
from opacus import GradSampleModule
from opacus.accountants import RDPAccountant
from opacus.accountants.utils import get_noise_multiplier
from opacus.optimizers import DPOptimizer

from mia_engine.core.errors import InputError
from mia_engine.models.recipes.networks.device import device_name
from mia_engine.models.recipes.networks.examples import Examples, Fit
from mia_engine.models.recipes.networks.modules import criterion, state_of, untrained
from mia_engine.models.recipes.networks.optimiser import require_finite
from mia_engine.models.recipes.networks.settings import NetworkSettings

# Any Rényi orders give a valid ε. Opacus's own 151 take seconds to search, and stop at 63, which
# cannot certify an ε under about 0.1.
ORDERS = [1.25, 1.5, 1.75, 2, 2.5, 3, 3.5, 4, 4.5, *range(5, 16), 18, 22, 26, 32, 48, 64, 128, 256]
# Each record's gradient is as large as the network, so a large batch is taken in pieces.
MAX_GRADIENT_VALUES = 2**24


def fit_privately(settings: NetworkSettings, examples: Examples) -> Fit:
    """Train with Adam on the noisy gradients; what follows the noise costs no privacy."""
    device = device_name()
    steps = examples.steps(settings.batch_size)
    rate = min(1.0, settings.batch_size / len(examples))
    # Opacus unfolds images by their strides, and gets channels-last ones wrong without an error.
    module = untrained(settings, examples, torch.contiguous_format)
    watched = GradSampleModule(module, loss_reduction="sum")
    optimiser = DPOptimizer(
        torch.optim.Adam(module.parameters(), settings.learning_rate, weight_decay=settings.l2),
        noise_multiplier=noise_for(settings.epsilon, settings.delta, rate, steps * settings.epochs),
        max_grad_norm=settings.clipping_norm,
        expected_batch_size=min(settings.batch_size, len(examples)),
        generator=torch.Generator(device).manual_seed(int(examples.rng.integers(2**63))),
    )
    accountant = RDPAccountant()
    optimiser.attach_step_hook(accountant.get_optimizer_hook_fn(sample_rate=rate))
    features = torch.from_numpy(examples.features).to(device)
    targets = torch.from_numpy(examples.targets).to(device)
    size = max(1, MAX_GRADIENT_VALUES // sum(p.numel() for p in optimiser.params))

    def summed_loss(rows: list[int]) -> torch.Tensor:
        return criterion(examples)(watched(features[rows]), targets[rows], reduction="sum")

    curve: list[float] = []
    with quiet():
        for _ in range(settings.epochs):
            total, seen = 0.0, 0
            for _ in range(steps):
                batch = np.flatnonzero(examples.rng.random(len(examples)) < rate).tolist()
                pieces = [batch[start : start + size] for start in range(0, len(batch), size)]
                total += step_in_pieces(optimiser, pieces, summed_loss)
                seen += len(batch)
            curve.append(total / max(seen, 1))
            require_finite(curve[-1], settings)
            examples.report(curve, settings.epochs)
        spent = accountant.get_epsilon(settings.delta, alphas=ORDERS)
    return Fit(state_of(module), curve, float(spent))


@lru_cache(maxsize=64)
def noise_for(epsilon: float, delta: float, rate: float, steps: int) -> float:
    """The noise multiplier that spends between 99% and all of ε."""
    try:
        with quiet():
            return get_noise_multiplier(
                target_epsilon=epsilon,
                target_delta=delta,
                sample_rate=rate,
                steps=steps,
                epsilon_tolerance=epsilon / 100,
                alphas=ORDERS,
            )
    except ValueError as error:
        raise InputError(
            f"DP-SGD cannot reach ε = {epsilon:g} at δ = {delta:g} with any amount of noise. "
            "Raise epsilon, or set it to 0 to train without DP-SGD."
        ) from error


def step_in_pieces(
    optimiser: DPOptimizer,
    pieces: Sequence[list[int]],
    summed_loss: Callable[[list[int]], torch.Tensor],
) -> float:
    """Clip each record's gradient, and add noise once. Returns the batch's summed loss."""
    total = 0.0
    # The accountant counts on an empty batch still adding noise, though no model can run on it.
    pieces = pieces or [[]]
    for rows in pieces:
        if rows:
            loss = summed_loss(rows)
            loss.backward()
            total += loss.item()
        for weight in optimiser.params:
            if getattr(weight, "grad_sample", None) is None:
                weight.grad_sample = weight.new_zeros(max(len(rows), 1), *weight.shape)
        optimiser.signal_skip_step(do_skip=rows is not pieces[-1])
        optimiser.step()
        optimiser.zero_grad(set_to_none=True)
    return total


@contextmanager
def quiet() -> Iterator[None]:
    """Hide two warnings that users cannot act on. Neither makes ε too small."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Optimal order is the")
        warnings.filterwarnings("ignore", "Full backward hook is firing")
        yield

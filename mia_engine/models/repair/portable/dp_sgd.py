"""The repair with a proof for a network: DP-SGD (Abadi et al., 2016), through Opacus."""

import warnings
from collections.abc import Callable
from math import ceil
from typing import Any

import numpy as np
import torch
from opacus import GradSampleModule
from opacus.accountants.utils import get_noise_multiplier
from opacus.optimizers import DPOptimizer
from opacus.validators import ModuleValidator
from torch import Tensor, nn

from mia_engine.models.repair.portable.with_torch import adam, out_of_place

# Any Rényi orders give a valid ε. Opacus's own stop at 63, which is too soon for a small one.
ORDERS = [2, 3, 4, 5, 6, 8, 10, 12, 14, 16, 20, 24, 32, 48, 64, 96, 128, 256]
# Each record's gradient is as large as the network, so a large batch is taken in pieces.
MOST_VALUES = 2**22


class NoisyOptimiser(DPOptimizer):
    """Draws its noise from `rng`. All 2³² seeds of torch's own generator could be tried."""

    rng: np.random.Generator

    def add_noise(self) -> None:
        for weight in self.params:
            noise = self.rng.normal(0, self.noise_multiplier * self.max_grad_norm, weight.shape)
            weight.grad = weight.summed_grad + torch.as_tensor(noise, dtype=weight.dtype)


def private_descent(
    network: nn.Module, loss: Callable[..., Tensor], count: int, plan: Any, rng: Any
) -> None:
    """The proof needs `rng`, which draws the batches and the noise, to stay secret."""
    rate, steps = min(1.0, plan["batch"] / count), plan["epochs"] * ceil(count / plan["batch"])
    watched = watching(network)
    size = max(1, MOST_VALUES // sum(one.numel() for one in network.parameters()))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Optimal order is the|Full backward hook is firing")
        optimiser = NoisyOptimiser(
            # The noise adds up as a random walk, so more steps must be shorter ones.
            adam(network, plan | {"rate": plan["rate"] / steps**0.5}),
            noise_multiplier=noise_for(plan["epsilon"], plan["delta"], rate, steps),
            max_grad_norm=1.0,
            expected_batch_size=min(plan["batch"], count),
        )
        optimiser.rng = rng
        for _ in range(steps):
            batch = np.flatnonzero(rng.random(count) < rate)
            # An empty batch is one piece, since the proof counts on its noise too.
            pieces = np.array_split(batch, max(1, ceil(len(batch) / size)))
            for piece in pieces:
                if len(piece):
                    loss(watched, piece).backward()
                for weight in optimiser.params:
                    require_each_record(weight, max(1, len(piece)))
                optimiser.signal_skip_step(do_skip=piece is not pieces[-1])
                optimiser.step()
                optimiser.zero_grad(set_to_none=True)


def noise_for(epsilon: float, delta: float, rate: float, steps: int) -> float:
    """The noise multiplier that spends between 99% and all of ε."""
    return get_noise_multiplier(
        target_epsilon=epsilon,
        target_delta=delta,
        sample_rate=rate,
        steps=steps,
        epsilon_tolerance=epsilon / 100,
        alphas=ORDERS,
    )


def watching(network: nn.Module) -> GradSampleModule:
    """The network, with hooks that find each record's gradient."""
    ModuleValidator.validate(network, strict=True)
    for layer in out_of_place(network).modules():
        if isinstance(layer, nn.Conv1d | nn.Conv2d | nn.Conv3d):
            # Opacus unfolds images by their strides, and gets channels-last ones wrong.
            layer.register_forward_pre_hook(lambda _, given: given[0].contiguous())
    return GradSampleModule(network, loss_reduction="sum")


def require_each_record(weight: Any, records: int) -> None:
    """Clipping bounds a record only if it has exactly one gradient. An unused weight's is 0."""
    if weight.grad_sample is None:
        weight.grad_sample = weight.new_zeros(records, *weight.shape)
    if isinstance(weight.grad_sample, list) or len(weight.grad_sample) != records:
        raise ValueError("DP-SGD needs each layer's input to have the records along its first side")

"""DP-LoRA (Yu et al., 2022) through Opacus: DP-SGD on the adapters and the head."""

import math
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
import torch
from opacus import GradSampleModule
from opacus.accountants import RDPAccountant
from opacus.optimizers import DPOptimizer

from mia_engine.core.errors import InputError
from mia_engine.models.facts import Facts
from mia_engine.models.recipes.language.batches import pieces
from mia_engine.models.recipes.language.settings import AdapterSettings
from mia_engine.models.recipes.language.tuning import Curve, TuningJob
from mia_engine.models.recipes.networks.device import device_name
from mia_engine.models.recipes.networks.private import ORDERS, noise_for, quiet, step_in_pieces

DELTA = 1e-5


def tune_privately(settings: AdapterSettings, tuning: TuningJob, clipping_norm: float) -> Facts:
    """Train in place on Poisson batches. Returns the model's facts."""
    count = len(tuning.sequences)
    expected = min(settings.records_per_step, count)
    share = expected / count
    steps = math.ceil(settings.epochs / share)
    # A δ of 1 / count or more would allow a record to be published whole.
    delta = min(DELTA, 0.5 / count)
    rng = np.random.default_rng(tuning.job.seed)
    adam = torch.optim.Adam(tuning.groups)
    schedule = torch.optim.lr_scheduler.LambdaLR(adam, lambda step: min(1, 3 - 3 * step / steps))
    optimiser = DPOptimizer(
        adam,
        noise_multiplier=noise_for(settings.epsilon, delta, share, steps),
        max_grad_norm=clipping_norm,
        expected_batch_size=expected,
        generator=torch.Generator(device_name()).manual_seed(int(rng.integers(2**63))),
    )
    accountant = RDPAccountant()
    optimiser.attach_step_hook(accountant.get_optimizer_hook_fn(sample_rate=share))
    watched = GradSampleModule(tuning.module, loss_reduction="sum")
    watch_trainable_layers(tuning.module)
    curve = Curve(steps, tuning.job, settings.rate)
    with quiet():
        ends = {math.ceil(epoch / share): epoch for epoch in range(1, settings.epochs + 1)}
        for step in range(1, steps + 1):
            batch = np.flatnonzero(rng.random(count) < share)
            curve.add(noisy_step(tuning, optimiser, batch), len(batch))
            schedule.step()
            if step in ends:
                tuning.end_epoch(ends[step])
        spent = accountant.get_epsilon(delta, alphas=ORDERS)
    watched.to_standard_module().eval()
    return Facts(loss_curve=curve.points, epsilon=float(spent), delta=delta)


def watch_trainable_layers(module: torch.nn.Module) -> None:
    """Opacus watches only layers in training mode. Dropout stays off: there is noise enough."""
    for layer in module.modules():
        layer.training = any(weight.requires_grad for weight in layer.parameters(recurse=False))


def noisy_step(tuning: TuningJob, optimiser: DPOptimizer, batch: np.ndarray) -> float:
    """One step of DP-SGD, on texts of like length at a time. Returns the batch's summed loss."""
    parts = list(pieces(tuning.sequences, batch))
    return step_in_pieces(optimiser, parts, partial(_checked_loss, tuning))


def _checked_loss(tuning: TuningJob, rows: list[int]) -> torch.Tensor:
    def require_a_row_for_each_record(_: Any, arguments: tuple[torch.Tensor, ...]) -> None:
        # Otherwise Opacus would clip sums over several records, and the stated ε would be false.
        if len(arguments[0]) != len(rows):
            raise InputError(
                "This architecture does not keep records apart in the layers that LoRA adapts, "
                "so dp-lora cannot bound each one's gradient. Choose BERT, RoBERTa or GPT-2."
            )

    with ExitStack() as hooks:
        for layer in tuning.module.modules():
            if layer.training:
                hooks.enter_context(layer.register_forward_pre_hook(require_a_row_for_each_record))
        return tuning.summed_loss(rows)

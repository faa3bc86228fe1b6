"""Fine-tuning with AdamW, in full or through LoRA adapters (Hu et al., 2021)."""

import math
import warnings
from collections.abc import Callable, Sequence, Sized
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from mia_engine.core.errors import RunError
from mia_engine.models.facts import Facts
from mia_engine.models.recipe import Job
from mia_engine.models.recipes.language.batches import pieces
from mia_engine.models.recipes.language.lora_targets import lora_targets
from mia_engine.models.recipes.language.settings import LanguageSettings
from mia_engine.models.recipes.networks.device import device_name

CURVE_POINTS = 60
WARM_UP = 0.1
WEIGHT_DECAY = 0.01
MAX_GRADIENT_NORM = 1.0


@dataclass(frozen=True)
class TuningJob:
    """A module to tune on a job's `sequences`.

    `log_probs` gives, for some sequences, the log-probability of each class's answer. `groups`
    are the optimiser's: the weights to train, with their learning rates. `after_epoch` is told
    how many epochs are done, and may ask the module.
    """

    module: nn.Module
    log_probs: Callable[[Sequence[Any]], Tensor]
    groups: list[dict[str, Any]]
    sequences: Sequence[Sized]
    job: Job
    after_epoch: Callable[[int], None] = lambda _: None
    # Whether `log_probs` lays sequences end to end, with no padding.
    packed: bool = False

    def end_epoch(self, epoch: int) -> None:
        modes = {layer: layer.training for layer in self.module.modules()}
        self.module.eval()
        self.after_epoch(epoch)
        for layer, mode in modes.items():
            layer.training = mode

    def summed_loss(self, rows: list[int]) -> Tensor:
        labels = self.job.labels[rows]
        shares = labels if labels.ndim == 2 else np.eye(self.job.task.width)[labels]
        targets = torch.tensor(shares, dtype=torch.float32, device=device_name())
        return -(targets * self.log_probs([self.sequences[row] for row in rows])).sum()


class Curve:
    """The mean loss over each of at most `CURVE_POINTS` stretches of training."""

    def __init__(self, steps: int, job: Job, rate: float) -> None:
        self.points: list[float] = []
        self._steps, self._watch, self._rate = steps, job.watch, rate
        self._stretch = math.ceil(steps / CURVE_POINTS)
        self._step, self._loss, self._records = 0, 0.0, 0

    def add(self, summed_loss: float, records: int) -> None:
        if not math.isfinite(summed_loss):
            raise RunError(
                "Training diverged: the loss stopped being a finite number. Lower the learning "
                f"rate (now {self._rate:g})."
            )
        self._step += 1
        self._loss += summed_loss
        self._records += records
        if self._records and (self._step % self._stretch == 0 or self._step == self._steps):
            self.points.append(self._loss / self._records)
            self._loss, self._records = 0.0, 0
        if self._watch:
            self._watch(self._step / self._steps, tuple(self.points))


def trainable(module: nn.Module) -> list[nn.Parameter]:
    return [parameter for parameter in module.parameters() if parameter.requires_grad]


def add_adapters(model: Any, rank: int) -> None:
    """Freeze the model, and adapt its `lora_targets`."""
    import peft

    with warnings.catch_warnings():
        # PEFT notices GPT-2's transposed layers by itself, and says so.
        warnings.filterwarnings("ignore", "fan_in_fan_out")
        config = peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=lora_targets(model))
        peft.inject_adapter_in_model(config, model)


def tune(settings: LanguageSettings, tuning: TuningJob) -> Facts:
    """Train in place, with a linear warm-up and decay. Returns the model's facts."""
    count = len(tuning.sequences)
    batches = math.ceil(count / settings.records_per_step)
    steps = batches * settings.epochs
    rising = math.ceil(WARM_UP * steps)
    optimiser = torch.optim.AdamW(tuning.groups, weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / rising, (steps - step) / (steps - rising + 1))
    )
    rng = np.random.default_rng(tuning.job.seed)
    curve = Curve(steps, tuning.job, settings.rate)
    tuning.module.train()
    for epoch in range(1, settings.epochs + 1):
        for batch in np.array_split(rng.permutation(count), batches):
            # Batches stay random. Only the passes that add up to one are grouped by length.
            total = 0.0
            for rows in pieces(tuning.sequences, batch, packed=tuning.packed):
                loss = tuning.summed_loss(rows)
                (loss / len(batch)).backward()
                total += loss.item()
            curve.add(total, len(batch))
            nn.utils.clip_grad_norm_(trainable(tuning.module), MAX_GRADIENT_NORM)
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
        tuning.end_epoch(epoch)
    tuning.module.eval()
    return Facts(loss_curve=curve.points)

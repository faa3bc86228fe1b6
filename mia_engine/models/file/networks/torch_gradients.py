"""Each record's gradient in a torch module's last linear layers.

Convolutions are left out. They cost most, and on CIFAR-10 they only blurred the signal.
"""

from collections.abc import Callable, Iterable, Sequence
from math import prod
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from mia_engine.models.file.networks.network import Gradients, toward_labels, with_ones
from mia_engine.models.file.sums import UnreadError

_MOST_LAYERS = 16
_CHUNK_ROWS = 256
_CHUNK_VALUES = 2**19
_LINEAR = (torch.nn.functional.linear, torch.ops.aten.linear.default)
_LEFT_OUT = (
    "Only its last linear layers were read, which have {:,} of its {:,} trained weights. "
    "The others may give away more."
)

# What went into a layer, and the score's slope in what came out.
Layer = tuple[Tensor, Tensor]


class _LinearLayers(TorchFunctionMode):
    """Notes each linear layer that takes one row a record, in a module or an exported program.

    A hook would miss the latter. A `probe` of zeros is added to each layer's output, so that its
    slope can be had even if the weights are frozen, or the next layer works in place.
    """

    def __init__(self, records: int) -> None:
        super().__init__()
        self.records = records
        self.seen: list[tuple[Tensor, Tensor, Tensor]] = []
        self.last: Tensor | None = None

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        output = func(*args, **(kwargs or {}))
        if func not in _LINEAR or len(args) < 2 or len(args[0]) != self.records:
            return output
        if prod(args[0].shape[1:-1]) > 1:
            return output
        probe = torch.zeros_like(output, requires_grad=True)
        self.seen.append((args[1], args[0].detach().clone(), probe))
        self.last = output + probe
        return self.last.clone()


def module_gradients(
    module: nn.Module, forward: Callable[[Tensor], Tensor], rows: Tensor, labels: np.ndarray
) -> Gradients:
    """`forward` calls the module, and gives its logits, probabilities or values."""
    size = int(np.clip(_CHUNK_VALUES // max(1, prod(rows.shape[1:])), 2, _CHUNK_ROWS))
    chunks = np.array_split(np.arange(len(rows)), max(1, len(rows) // size))
    with torch.enable_grad():
        with _LinearLayers(len(rows[:2])) as trial:
            forward(rows[:2].clone())
        if trial.seen:
            found = [_of_linear_layers(forward, rows[at], labels[at]) for at in chunks]
        else:
            weights = _last_weights(module)
            found = [_of_one(weights, forward, rows[[at]], labels[[at]]) for at in range(len(rows))]
    scores, each = zip(*found, strict=True)
    layers = [tuple(map(_joined, zip(*layer, strict=True))) for layer in zip(*each, strict=True)]
    used = sum(entered.shape[1] * slope.shape[1] for entered, slope in layers)
    every = [one for one in module.parameters() if one.ndim > 1]
    trained = [one for one in every if one.requires_grad and trial.seen] or every
    total = sum(one.numel() for one in trained)
    left_out = _LEFT_OUT.format(used, total) if used < total else ""
    pairs = [(with_ones(entered), slope) for entered, slope in layers]
    return Gradients(_joined(scores), pairs, left_out)


def _of_linear_layers(
    forward: Callable[[Tensor], Tensor], rows: Tensor, labels: np.ndarray
) -> tuple[Tensor, list[Layer]]:
    with _LinearLayers(len(rows)) as linear:
        outputs = forward(rows)
    scores = _scores(outputs, labels, linear.last)
    # Where only some layers were trained, the others know nothing of the members.
    trained = [one for one in linear.seen if one[0].requires_grad] or linear.seen
    _, entered, probes = zip(*trained[-_MOST_LAYERS:], strict=True)
    slopes = torch.autograd.grad(scores.sum(), probes, materialize_grads=True)
    pairs = zip(entered, slopes, strict=True)
    return scores.detach(), [(into.flatten(1), slope.flatten(1)) for into, slope in pairs]


def _last_weights(module: nn.Module) -> list[Tensor]:
    weights = [one for one in module.parameters() if one.ndim > 1 and one.is_floating_point()]
    if not weights:
        raise UnreadError("No layers of weights were found in it.")
    flat = [one for one in weights if prod(one.shape[2:]) == 1]
    return [one.requires_grad_() for one in flat[-_MOST_LAYERS:] or weights[-1:]]


def _of_one(
    weights: list[Tensor], forward: Callable[[Tensor], Tensor], row: Tensor, label: np.ndarray
) -> tuple[Tensor, list[Layer]]:
    """For layers that cannot be watched, as TorchScript's: factor the record's own gradient.

    That is exact for a linear layer, since all rows of its gradient point the same way.
    """
    score, layers = _scores(forward(row), label), []
    for gradient in torch.autograd.grad(score.sum(), weights, materialize_grads=True):
        matrix = gradient.flatten(1)
        entered = nn.functional.normalize(matrix[matrix.norm(dim=1).argmax()], dim=0)
        layers.append((entered[None], (matrix @ entered)[None]))
    return score.detach(), layers


def _scores(outputs: Tensor, labels: np.ndarray, last: Tensor | None = None) -> Tensor:
    """`last` is what the last linear layer gave."""
    raw = outputs.reshape(len(labels), -1).float()
    if labels.dtype.kind != "f":
        raw = _logits(raw, last)
    toward = toward_labels(raw.detach().cpu().numpy(), labels)
    return (raw * torch.from_numpy(toward).to("cpu", raw.dtype).to(raw.device)).sum(dim=1)


def _logits(outputs: Tensor, last: Tensor | None) -> Tensor:
    """Undo a final sigmoid or softmax. Logarithms of probabilities serve as they are."""
    alone = outputs.shape[1] == 1
    if last is not None and last.numel() == outputs.numel():
        last = last.reshape(outputs.shape).float()
        for made in (last, last.sigmoid() if alone else last.softmax(dim=1)):
            if torch.allclose(made, outputs, atol=1e-5):
                return last
    if alone:
        return outputs.logit(1e-7) if _is_squashed(outputs) else outputs
    are_shares = outputs.min() >= 0 and (outputs.sum(dim=1) - 1).abs().max() < 1e-3
    return outputs.clamp(min=1e-30).log() if are_shares else outputs


def _is_squashed(outputs: Tensor) -> bool:
    """Whether a sigmoid made them. One record's value cannot show that, but its history does."""
    step = outputs.grad_fn
    while step is not None and len(step.next_functions) == 1 and "Sigmoid" not in step.name():
        step = step.next_functions[0][0]
    return step is not None and "Sigmoid" in step.name()


def _joined(chunks: Iterable[Tensor]) -> np.ndarray:
    return torch.cat([one.detach().cpu().float() for one in chunks]).numpy()

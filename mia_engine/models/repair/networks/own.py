"""A user's own torch module: whether it can be trained again, and its weights as a state dict."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from mia_engine.core.errors import InputError
from mia_engine.core.task import Task
from mia_engine.data.inputs import Inputs
from mia_engine.models.adapters.adapter import Adapter
from mia_engine.models.adapters.answers import are_probabilities
from mia_engine.models.adapters.classes import column_names
from mia_engine.models.adapters.live import adapt
from mia_engine.models.file.networks.torch_parts import KEPT, is_large
from mia_engine.models.repair.networks.learner import NetworkLearner
from mia_engine.models.repair.portable.with_torch import only, out_of_place, reset

_USUAL = {"epochs": 60, "batch": 64, "rate": 3e-3, "decay": 0.0}
_OUR_SETTINGS = (
    "A module does not hold its training settings, so ours stand in for them: Adam, from fresh "
    "weights, on the cross-entropy or the squared error."
)
_OUTSIDE = (
    "any scaling or encoding that you fitted on them, whatever the module's code, attributes and "
    "buffers keep of them, its design"
)
_TRIED_ROWS = 256
# The layers that Opacus refuses, with what serves instead.
REFUSED = {
    nn.modules.batchnorm._BatchNorm: "GroupNorm or LayerNorm",
    nn.RNNBase: "DPLSTM, DPGRU or DPRNN, from opacus.layers,",
    nn.MultiheadAttention: "DPMultiheadAttention, from opacus.layers,",
}


def own_learner(adapter: Adapter, inputs: Inputs, task: Task) -> NetworkLearner:
    """Refuses a module that cannot start afresh. One may lack only DP-SGD, and then says why."""
    blank, tried = _blank(adapter.model), inputs.take(slice(_TRIED_ROWS))
    said = adapter.answer(tried, task).values.reshape(len(tried), -1)
    rows = np.asarray(adapter.features.arguments(tried)(slice(4)))
    width = said.shape[1]
    shares = np.hstack([said, 1 - said]) if width == 1 else said
    plan = _USUAL | {
        "network": blank,
        "dtype": rows.dtype.name,
        "classes": list(column_names(None, max(2, width), task.order) if task.classifies else ()),
        "gives_probabilities": task.classifies and are_probabilities(shares),
    }
    load = partial(_loaded, blank)
    learner = NetworkLearner(
        "with_torch", "model.pt", adapter.features, plan, _adapted, load, _OUTSIDE, _OUR_SETTINGS
    )
    if why := next(_against_privacy(blank, torch.from_numpy(rows)), None):
        missing = f"DP-SGD cannot train this module: {why}"
        return replace(learner, methods=("tighter",), missing=missing)
    return learner


def _blank(module: nn.Module) -> nn.Module:
    """A copy with fresh weights. One that kept any would keep what they know of the members."""
    if why := next(_against_retraining(module), None):
        raise InputError(f"The module cannot be trained again: {why}")
    blank = copy.deepcopy(module).cpu().requires_grad_(False)
    for weight in blank.parameters():
        weight.fill_(torch.nan)
    with torch.random.fork_rng(devices=[]):
        reset(blank)
    if kept := [name for name, one in blank.named_parameters() if one.isnan().any()]:
        raise InputError(
            f"The module cannot be trained again: nothing gives {kept[0]} its first values. Give "
            "its layer a reset_parameters method."
        )
    return blank


def _against_retraining(module: nn.Module) -> Iterator[str]:
    weights = dict(module.named_parameters())
    if isinstance(module, torch.jit.ScriptModule | torch.fx.GraphModule):
        yield "a scripted or exported one has lost its layers. Audit the module itself."
    if not weights:
        yield "it has no weights."
    if any(hasattr(one, "from_pretrained") for one in module.modules()):
        yield "it was tuned from pretrained weights, which it no longer holds."
    # One that is frozen as a whole was only put to use.
    frozen = [name for name, one in weights.items() if not one.requires_grad]
    if 0 < len(frozen) < len(weights):
        yield (
            f"{frozen[0]} is frozen, and we cannot tell whether it learnt from these records. "
            "Audit the trained layers alone, on what the frozen ones give them."
        )
    shapes, saved = {tuple(one.shape) for one in weights.values()}, module.state_dict()
    for name, buffer in module.named_buffers():
        if name in saved and is_large(tuple(buffer.shape), shapes):
            yield f"its buffer {name} is large enough to hold training rows, and would be kept."


def _against_privacy(blank: nn.Module, rows: torch.Tensor) -> Iterator[str]:
    """Opacus goes by the kinds of layer alone, so the module is also tried on a few `rows`."""
    for name, layer in blank.named_modules():
        for kind, instead in REFUSED.items():
            if isinstance(layer, kind):
                yield f"Opacus refuses {name}, a {type(layer).__name__}. Use {instead} instead."
        if list(layer.parameters(recurse=False)) and list(layer.buffers()):
            yield f"Opacus refuses {name or 'it'}, which has both weights and buffers."
    module, answers, outputs = out_of_place(copy.deepcopy(blank)).train(), [], list[Any]()

    def note(name: str, _layer: nn.Module, _given: Any, output: Any) -> None:
        outputs.append((name, only(output), only(output).clone()))

    for name, layer in module.named_modules():
        if list(layer.parameters(recurse=False)):
            layer.register_forward_hook(partial(note, name))
    for batch in (rows, rows[:1].expand_as(rows)):
        with torch.random.fork_rng(devices=[]), torch.no_grad():
            answers.append(only(module(batch.clone())))
    for name, now, before in outputs:
        if not torch.equal(now, before):
            yield f"the output of {name} is changed in place. Write x = x + y, and not x += y."
    for name, value in module.state_dict().items():
        if not torch.equal(value, blank.state_dict()[name]):
            yield f"{name} changes with the records that it is shown, which no noise would hide."
    if not torch.allclose(answers[0][0], answers[1][0], atol=1e-5):
        yield "in training, its answer for one record depends on the others in the batch."


def _loaded(blank: nn.Module, file: Path) -> Adapter:
    module = copy.deepcopy(blank).requires_grad_()
    module.load_state_dict(torch.load(file, weights_only=True))
    return _adapted(module)


def _adapted(module: nn.Module) -> Adapter:
    """A state dict has none of the module's attributes, and its buffers were found to be small."""
    adapter = adapt(module)
    parts = adapter.parts
    assert parts
    return replace(adapter, parts=lambda: [one for one in parts() if one.name != KEPT])

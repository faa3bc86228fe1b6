"""Training a torch module from fresh weights, and saving them. It runs on one core of the CPU."""

import copy
from collections.abc import Callable
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn


def train_network(rows: Any, labels: Any, people: Any, seed: Any, plan: Any, descend: Any) -> Any:
    """Train a copy of the plan's network. None of its weights are kept."""
    rows = np.asarray(rows, plan["dtype"])
    return fitted(plan["network"], rows, np.asarray(labels), seed, plan, descend)


def fitted(
    network: nn.Module, rows: np.ndarray, labels: np.ndarray, seed: Any, plan: Any, descend: Any
) -> nn.Module:
    """The rows are sorted by their content, so that their order in a file changes nothing."""
    if plan["classes"]:
        labels = np.array([plan["classes"].index(one) for one in labels])
    order = sorted(range(len(rows)), key=lambda at: (rows[at].tobytes(), labels[at]))
    inputs, targets = torch.from_numpy(rows[order]), torch.from_numpy(labels[order])
    network, threads = copy.deepcopy(network).cpu().requires_grad_(), torch.get_num_threads()
    for_torch, rng = np.random.default_rng(seed).spawn(2)

    def loss(module: nn.Module, batch: np.ndarray) -> Tensor:
        return summed_loss(module(inputs[batch]), targets[batch], plan)

    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]), torch.enable_grad():
            # Torch keeps 32 bits of a seed, so it draws only the first weights and the dropout.
            torch.default_generator.manual_seed(int(for_torch.integers(2**32)))
            reset(network)
            trained = copy.deepcopy(network).train()
            descend(trained, loss, len(rows), plan, rng)
    finally:
        torch.set_num_threads(threads)
    # Only the weights are taken over, since a module may remember what it was last given.
    network.load_state_dict(trained.state_dict())
    return network.eval()


def reset(network: nn.Module) -> None:
    for layer in reversed(list(network.modules())):
        getattr(layer, "reset_parameters", getattr(layer, "_reset_parameters", lambda: None))()


def out_of_place(network: nn.Module) -> nn.Module:
    """Opacus hooks each layer's output, which must then stay as it is."""
    for layer in network.modules():
        if "inplace" in vars(layer):
            vars(layer)["inplace"] = False
    return network


def only(outputs: Any) -> Tensor:
    """The logits or values, where a module wraps them."""
    if isinstance(outputs, dict):
        return outputs.get("logits", next(iter(outputs.values())))
    return outputs[0] if isinstance(outputs, list | tuple) else outputs


def summed_loss(outputs: Any, targets: Tensor, plan: Any) -> Tensor:
    outputs = only(outputs).reshape(len(targets), -1)
    if not plan["classes"]:
        return (outputs[:, 0] - targets.to(outputs.dtype)).square().sum()
    if plan["gives_probabilities"]:
        outputs = torch.cat([1 - outputs, outputs], 1) if outputs.shape[1] == 1 else outputs
        outputs = (outputs + 1e-12).log()
    elif outputs.shape[1] == 1:
        outputs = torch.cat([torch.zeros_like(outputs), outputs], 1)
    return nn.functional.cross_entropy(outputs, targets, reduction="sum")


def adam(network: nn.Module, plan: Any) -> torch.optim.Adam:
    return torch.optim.Adam(network.parameters(), plan["rate"], weight_decay=plan["decay"])


def plain_descent(
    network: nn.Module, loss: Callable[..., Tensor], count: int, plan: Any, rng: Any
) -> None:
    optimiser = adam(network, plan)
    for _ in range(plan["epochs"]):
        for batch in np.array_split(rng.permutation(count), ceil(count / plan["batch"])):
            optimiser.zero_grad()
            (loss(network, batch) / len(batch)).backward()
            optimiser.step()


def save(model: Any, path: Path, strip: bool) -> None:
    # A view would bring along all of the tensor that it is part of.
    torch.save({name: one.clone() for name, one in model.state_dict().items()}, path)

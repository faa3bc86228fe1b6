"""The attack network of Shachor et al.: 512-100-64, 100 epochs, batches of 100, Adam at 1e-4.

It draws the same initial weights and batches as torch.nn would from the seed, and takes the same
steps up to rounding. Networks train one at a time: one nearly fills the cache, and a batch of them
would make each one's rounding depend on the others.
"""

from itertools import pairwise

import numpy as np
import torch

from mia_engine.attacks.ensemble.candidates.backprop import Backprop
from mia_engine.attacks.ensemble.candidates.catalogue import Margin
from mia_engine.attacks.ensemble.candidates.private.adam import FusedAdam
from mia_engine.core.tested import is_tested

_HIDDEN = (512, 100, 64)
_EPOCHS = 100
_BATCH = 100
_LEARNING_RATE = 1e-4
_QUERY_BLOCK = 256


def fit_network(x: np.ndarray, y: np.ndarray, seed: int) -> Margin:
    """The network's logit."""
    generator = torch.Generator().manual_seed(seed)
    layers = _initial_layers(x.shape[1], generator)
    rows = _with_ones(x)
    # A first-layer unit that no row turns on gets no gradient, so it stays off for good. It is left
    # out of training, but not out of the model: a query may still turn it on.
    live = (rows @ layers[0] > 0).any(axis=0)
    live_and_bias = np.append(live, True)
    network = Backprop([layers[0][:, live], layers[1][live_and_bias], *layers[2:]])
    # A dead unit's momentum decays into denormal numbers, which are slow, so they round to 0.
    was_flushing = bool(np.finfo(np.float32).tiny / np.float32(2) == 0)
    torch.set_flush_denormal(True)
    try:
        _train(network, rows, y, generator)
    finally:
        torch.set_flush_denormal(was_flushing)
    layers[0][:, live], layers[1][live_and_bias], *layers[2:] = network.layers
    return lambda queries: _logits(layers, queries)


def _initial_layers(columns: int, generator: torch.Generator) -> list[np.ndarray]:
    """torch.nn.Linear's initialisation, as (inputs + 1, outputs) with the bias in the last row."""
    layers = []
    for inputs, outputs in pairwise((columns, *_HIDDEN, 1)):
        bound = inputs**-0.5
        weight = torch.empty(outputs, inputs).uniform_(-bound, bound, generator=generator)
        bias = torch.empty(outputs).uniform_(-bound, bound, generator=generator)
        layers.append(np.vstack([weight.numpy().T, bias.numpy()]))
    return layers


def _train(network: Backprop, rows: np.ndarray, y: np.ndarray, generator: torch.Generator) -> None:
    weights = torch.from_numpy(network.weights)
    weights.grad = torch.from_numpy(network.gradients)
    adam = (FusedAdam if is_tested("torch") else torch.optim.Adam)([weights], lr=_LEARNING_RATE)
    n = len(rows)
    if n <= _BATCH:
        # Every step sees every row, so order is irrelevant and equal rows can be merged.
        distinct, which = np.unique(rows, axis=0, return_inverse=True)
        share = (np.bincount(which) / n).astype(np.float32)
        member_share = (np.bincount(which, y) / n).astype(np.float32)
        for _ in range(_EPOCHS):
            network.differentiate(distinct, share, member_share)
            adam.step()
        return
    labels = y.astype(np.float32)
    for _ in range(_EPOCHS):
        order = torch.randperm(n, generator=generator).numpy()
        for start in range(0, n, _BATCH):
            batch = order[start : start + _BATCH]
            network.differentiate(rows[batch], 1 / len(batch), labels[batch] / len(batch))
            adam.step()


def _logits(layers: list[np.ndarray], queries: np.ndarray) -> np.ndarray:
    logits = np.empty(len(queries))
    rows = _with_ones(queries)
    for start in range(0, len(rows), _QUERY_BLOCK):
        block = slice(start, start + _QUERY_BLOCK)
        values = rows[block] @ layers[0]
        for layer in layers[1:]:
            torch.from_numpy(values).relu_()
            values = values @ layer[:-1]
            values += layer[-1]
        logits[block] = values[:, 0]
    return logits


def _with_ones(x: np.ndarray) -> np.ndarray:
    return np.column_stack([x, np.ones(len(x))]).astype(np.float32)

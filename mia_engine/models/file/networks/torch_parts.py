"""The parts of a user's torch module: its network, and all else in it that could hold rows."""

from collections.abc import Callable, Iterator, Mapping, Set
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from torch import nn
from torch.utils.data import DataLoader, Dataset

from mia_engine.models.file.networks.network import HOLDS, Gradients
from mia_engine.models.file.networks.torch_gradients import module_gradients
from mia_engine.models.file.parts import FilePart
from mia_engine.models.file.sums import Candidates

KEPT = "Buffers and attributes"
# A list or an array this short is taken for settings, such as the sizes of layers.
_FEW = 32
_DEPTH = 3
_NAMED = 5
_OWN_ATTRIBUTES = frozenset(vars(nn.Module()))
# What an exported program keeps of its own graph.
_GRAPH_ATTRIBUTES = frozenset({"meta", "range_constraints", "graph_signature", "_lineno_map"})


def module_parts(
    module: nn.Module,
    forward: Callable[[torch.Tensor], torch.Tensor],
    as_tensor: Callable[[Any], torch.Tensor],
) -> list[FilePart]:
    def network(candidates: Candidates) -> Gradients:
        return module_gradients(module, forward, as_tensor(candidates.rows), candidates.labels)

    parts = [FilePart(type(module).__name__, HOLDS, network=network)]
    if tables := list(_embeddings(module)):
        why = "A row that training never moved shows that no member had its value. We do not look."
        holds = f"A row of weights for each category or word, in {_listed(tables)}."
        parts.append(FilePart("Embeddings", holds, unread=why))
    if kept := list(_kept(module)):
        why = "It is not known what these are, and they are large enough to be training rows."
        parts.append(FilePart(KEPT, f"{_listed(kept)}.", unread=why))
    if isinstance(module, torch.jit.ScriptModule):
        why = "TorchScript does not list them. Export the module with torch.export, or as ONNX."
        parts.append(FilePart("Constants", "Any tensors that are built into its code.", unread=why))
    return parts


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    return ", ".join(names[:_NAMED]) + more


def _embeddings(module: nn.Module) -> Iterator[str]:
    for name, layer in module.named_modules():
        if isinstance(layer, nn.Embedding | nn.EmbeddingBag):
            yield name or "the module"
        elif isinstance(layer, torch.fx.GraphModule):
            yield from (
                one.name for one in layer.graph.nodes if "aten.embedding" in str(one.target)
            )


def _kept(module: nn.Module) -> Iterator[str]:
    """The names of whatever is neither a layer's weights nor a number for each of its units."""
    shapes = {tuple(one.shape) for one in module.parameters()}
    for place, layer in module.named_modules():
        skipped = _OWN_ATTRIBUTES
        if isinstance(layer, torch.fx.GraphModule):
            skipped |= _GRAPH_ATTRIBUTES
        values = {name: one for name, one in vars(layer).items() if name not in skipped}
        values |= dict(layer.named_buffers(recurse=False))
        for name, one in layer.named_parameters(recurse=False):
            is_learnt = one.requires_grad or "weight" in name or "bias" in name
            if not is_learnt and is_large(tuple(one.shape), shapes - {tuple(one.shape)}):
                yield f"{place}.{name}".lstrip(".")
        for name, value in values.items():
            if _could_hold_rows(value, shapes, _DEPTH):
                yield f"{place}.{name}".lstrip(".")


def is_large(shape: tuple[int, ...], shapes: Set[tuple[int, ...]]) -> bool:
    """`shapes` are the weights'. A mask has such a shape, and the columns' means one side."""
    sides = [side for side in shape if side != 1]
    if len(sides) > 1:
        return shape not in shapes and 0 not in sides
    return bool(sides) and sides[0] > _FEW and not any(sides[0] in one for one in shapes)


def _could_hold_rows(value: Any, shapes: Set[tuple[int, ...]], depth: int) -> bool:
    if isinstance(value, nn.Parameter | nn.Module | type):
        return False
    if isinstance(value, torch.Tensor | np.ndarray) or sparse.issparse(value):
        return is_large(tuple(value.shape), shapes)
    if isinstance(value, pd.DataFrame | pd.Series | Dataset | DataLoader) or hasattr(value, "fit"):
        return True
    if isinstance(value, Mapping):
        inside = list(value.values())
    elif isinstance(value, list | tuple | Set | pd.Index):
        inside = list(value)
    elif type(value).__module__.partition(".")[0] in ("torch", "transformers", "peft"):
        return False
    else:
        inside = list(getattr(value, "__dict__", {}).values())
    if len(inside) > _FEW:
        return True
    return depth > 0 and any(_could_hold_rows(one, shapes, depth - 1) for one in inside)

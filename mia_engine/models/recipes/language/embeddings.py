"""Tokens that were added for tuning: room for them in a base model, and what they start from."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

PREFIX = "base_model.model."
# Where PEFT keeps a layer's matrix: as it is, or inside one of its wrappers.
_MATRICES = ("original_module.weight", "token_adapter.base_layer.weight", "base_layer.weight")


def resize(model: Any, size: int) -> None:
    """A new token gets the mean of the others, as in transformers, but with no random part."""
    known = len(model.get_input_embeddings().weight)
    if size == known:
        return
    with torch.random.fork_rng([]), torch.no_grad():
        model.resize_token_embeddings(size, mean_resizing=False)
        for layer in layers_of(model).values():
            for rows in (layer.weight, getattr(layer, "bias", None)):
                if rows is not None and size > known:
                    rows[known:] = rows[:known].mean(dim=0, dtype=torch.float32)


def saved_size(model: Any, saved: Mapping[str, Tensor]) -> int:
    """The number of tokens that an adapter's weights are for, or 0 if they do not say."""
    for place in layers_of(model):
        for name in (*_MATRICES, "weight", "lora_embedding_A", "lora_B.weight"):
            if (weights := saved.get(f"{PREFIX}{place}.{name}")) is not None:
                if name == "lora_embedding_A":
                    return weights.shape[1]
                # An embedding's lora_B is as wide as the model, and has another name.
                return len(weights)
    return 0


def start_as_the_adapter_did(model: Any, saved: Mapping[str, Tensor], known: int) -> list[str]:
    """Give a base model the adapter's rows for the tokens past `known`, unless they were trained.

    Trained ones know the members, so neither a shadow nor the reference may have them. Returns
    the layers that were trained: those whose other rows have left the base model's.
    """
    trained = []
    for place, layer in layers_of(model).items():
        if (rows := _saved_matrix(place, saved)) is None or rows.shape != layer.weight.shape:
            continue
        rows, own = rows.to(layer.weight.dtype), layer.weight.data
        # The owner may have held the base model in half precision.
        if torch.allclose(rows[:known], own[:known], rtol=2**-7, atol=1e-6):
            own[known:] = rows[known:]
        else:
            trained.append(place)
    return trained


def _saved_matrix(place: str, saved: Mapping[str, Tensor]) -> Tensor | None:
    keys = (f"{PREFIX}{place}.{name}" for name in (*_MATRICES, "weight"))
    return next((saved[key] for key in keys if key in saved), None)


def layers_of(model: Any) -> dict[str, Any]:
    """The layers with a row for each token, by their names."""
    wanted = model.get_input_embeddings(), model.get_output_embeddings()
    return {name: one for name, one in model.named_modules() if any(one is w for w in wanted)}

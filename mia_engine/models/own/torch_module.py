"""A torch module that takes one tensor, and gives logits, probabilities or values."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pandas as pd
import torch

from mia_engine.errors import InputError
from mia_engine.models.inputs import Inputs
from mia_engine.models.own.features import Features, Shape
from mia_engine.models.own.model import Answer, OwnModel


@dataclass(frozen=True)
class TensorFeatures(Features):
    """Without a known shape, images are laid out by whether the module starts by convolving."""

    convolves: bool = False
    embeds: bool = False

    def argument(self, selected: pd.DataFrame, inputs: Inputs) -> Any:
        if self.embeds and all(dtype.kind in "iu" for dtype in selected.dtypes):
            return Features(shape=self.shape, dtype="int64").argument(selected, inputs)
        rows = super().argument(selected, inputs)
        if self.shape is not None or inputs.image is None:
            return rows
        height, width, channels = inputs.image
        if self.convolves:
            return rows.reshape(-1, height, width, channels).transpose(0, 3, 1, 2).copy()
        if channels > 1:
            raise InputError(
                "The module does not say whether it takes images with their channels first or "
                "last. Export it to ONNX, or call audit() from Python with your own arrays."
            )
        return rows


def from_module(module: torch.nn.Module, shape: Shape | None) -> OwnModel:
    """`module` must be our own copy."""
    with suppress(NotImplementedError):  # An exported program keeps the mode that it was saved in.
        module.eval()
    weights = [weight for weight in module.parameters() if weight.is_floating_point()]
    first = next((weight for weight in weights if weight.ndim > 1), torch.empty(0))
    features = TensorFeatures(
        shape=shape,
        dtype="float64" if first.dtype == torch.float64 else "float32",
        convolves=first.ndim == 4,
        embeds=any(isinstance(part, torch.nn.Embedding) for part in module.modules()),
    )

    def call(rows: Any) -> Any:
        tensor = torch.from_numpy(rows).to(first.device)
        with torch.no_grad():
            output = _only(module(tensor.to(first.dtype) if tensor.is_floating_point() else tensor))
        return (output.cpu().double() if output.is_floating_point() else output.cpu()).numpy()

    def ask(inputs: Inputs) -> Answer:
        return Answer(features.ask(inputs, call))

    return OwnModel(f"torch module {type(module).__name__}", ask, features=features)


def _only(output: Any) -> torch.Tensor:
    if isinstance(output, Mapping):
        output = output["logits"] if "logits" in output else list(output.values())
    if isinstance(output, list | tuple) and len(output) == 1:
        output = output[0]
    if not isinstance(output, torch.Tensor):
        raise InputError(
            "The module must return one tensor. Audit a function that picks the logits out of "
            "what it returns."
        )
    return output

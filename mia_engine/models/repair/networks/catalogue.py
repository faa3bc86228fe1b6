"""The catalogue's two networks, in torch's own layers, and saved as an exported program."""

import json
from dataclasses import replace
from functools import partial
from math import gcd
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from mia_engine.core.errors import InputError
from mia_engine.core.task import Task
from mia_engine.data.inputs import Images, Inputs
from mia_engine.data.pictures import Reduced
from mia_engine.models.adapters.adapter import Adapter
from mia_engine.models.adapters.answers import Answer
from mia_engine.models.adapters.features import Features
from mia_engine.models.adapters.live import adapt
from mia_engine.models.file.parts import FilePart, Held, after, on_rows
from mia_engine.models.file.riders import sample_parts, with_more_parts
from mia_engine.models.file.sums import Candidates
from mia_engine.models.recipes.networks.layout import convolutions
from mia_engine.models.recipes.networks.modules import GROUPS
from mia_engine.models.recipes.networks.settings import MlpSettings, NetworkSettings
from mia_engine.models.repair.networks.learner import NetworkLearner
from mia_engine.models.repair.portable.with_layers import NAMES_FILE, as_numbers, as_words

_OF_A_TABLE = "each column's rounded mean and spread or its list of common categories"
_ONLY_COMMON = "It knows only the categories that at least 10 people, and 1% of them, have."
_GROUPED = "It normalises within each image, since BatchNorm mixes the records of a batch."


def catalogue_learner(
    settings: NetworkSettings, inputs: Inputs, task: Task, table: Features | None
) -> NetworkLearner:
    """`table` has the columns, unless the records are images."""
    if isinstance(inputs, Reduced):
        raise InputError(
            "The network was trained on small copies of these images, so a repaired one could not "
            "take yours. Give the images as an array, at the size that it should take."
        )
    image, is_dense = None, isinstance(settings, MlpSettings)
    if isinstance(inputs, Images):
        image = vars(inputs.format) | {"channels_first": inputs.channels_first}
    plan = {
        "image": image,
        "layers": [*_hidden_layers(settings, image), ("Linear", max(1, len(task.order)))],
        "classes": list(task.order),
        "gives_probabilities": False,
        "epochs": settings.epochs,
        "batch": settings.batch_size,
        "rate": settings.learning_rate,
        "decay": settings.l2,
    }
    label = "the label's " + ("classes" if task.classifies else "rounded mean and spread")
    return NetworkLearner(
        "with_layers",
        "model.pt2",
        table or Features(as_given=True, dtype="float32"),
        plan,
        partial(_adapted, task.regresses),
        partial(_loaded, task.regresses),
        f"{_OF_A_TABLE}, {label}" if table else label,
        _ONLY_COMMON if table and table.categorical else "" if is_dense else _GROUPED,
    )


def _hidden_layers(settings: NetworkSettings, image: Any) -> list[tuple[Any, ...]]:
    """Each one's name and arguments, less the size of its input."""
    dropout = [("Dropout", settings.dropout)] if settings.dropout else []
    if isinstance(settings, MlpSettings):
        return [("Flatten",), *[("Linear", settings.width), ("ReLU",), *dropout] * settings.layers]
    layers: list[tuple[Any, ...]] = []
    for one in convolutions(settings, image["shape"]):
        layers += [("Conv2d", one.filters, one.kernel, one.stride, one.kernel // 2), ("ReLU",)]
        layers += [("GroupNorm", gcd(GROUPS, one.filters), one.filters)]
    # The last of these makes it keep an odd edge.
    return [*layers, ("MaxPool2d", 2, 2, 0, 1, False, True), ("Flatten",), *dropout]


def _loaded(regresses: bool, file: Path) -> Adapter:
    """We have just written the file, so it holds no code of anyone else's."""
    beside = {NAMES_FILE: ""}
    program = torch.export.load(file, extra_files=beside)
    adapter = _adapted(regresses, (program.module(), json.loads(beside[NAMES_FILE])))
    return with_more_parts(adapter, partial(sample_parts, program.example_inputs))


def _adapted(regresses: bool, model: Any) -> Adapter:
    """The network, behind the step that turns a table's categories into numbers."""
    network, columns = model[0], model[1]["columns"]
    inner, coded = adapt(network), partial(as_numbers, columns=columns)
    parts, norms = inner.parts, inner.gradient_norms
    assert parts and norms

    def call(rows: Any) -> np.ndarray:
        with torch.no_grad():
            return network(torch.from_numpy(coded(rows))).double().numpy()

    def ask(features: Features, inputs: Inputs) -> Answer:
        return Answer(features.ask(inputs, call), "logits")

    def all_parts() -> list[FilePart]:
        first, *rest = after(parts(), on_rows(coded))
        own = [replace(first, name="Network"), *rest]
        return [_columns_part(columns, network.state_dict()), *own] if columns else own

    return replace(
        inner,
        ask=ask,
        regression=regresses,
        parts=all_parts,
        gradient_norms=lambda rows: norms(coded(rows)),
    )


def _columns_part(columns: dict[str, list[str] | None], state: dict[str, Any]) -> FilePart:
    def places(at: int, listed: list[str], candidates: Candidates) -> np.ndarray:
        return pd.Index(listed, object).get_indexer(as_words(candidates.rows.iloc[:, at]))

    held = tuple(
        Held("categories", np.array(one, object), partial(places, at, one))
        for at, one in enumerate(columns.values())
        if one
    )
    holds = f"{_OF_A_TABLE.capitalize()}."
    scaled = int(((state["0.mean"] != 0) | (state["0.spread"] != 1)).sum())
    return FilePart("Preprocessing", holds, held=held, averages=2 * scaled)

"""Training a network from a list of torch's layers, and saving it as a program that runs alone."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from mia_engine.models.repair.portable.rows import FEW
from mia_engine.models.repair.portable.with_torch import fitted

# Beside the program in its file: its classes, and its columns with the categories of those of text.
NAMES_FILE = "names.json"
OF_A_UNIT = ("source", "place", "mean", "spread")


class Cells(nn.Module):
    """Scales each number, and gives each category a unit of its own. An empty cell becomes 0."""

    def __init__(self, rows: np.ndarray, columns: dict[str, Any]) -> None:
        super().__init__()
        units: list[Any] = []
        for at, listed in enumerate(columns.values()):
            if listed is None:
                is_flag = np.isin(np.nan_to_num(rows[:, at]), (0, 1)).all()
                units.append((at, -1, *((0, 1) if is_flag else rough_scale(rows[:, at]))))
            units += [(at, place, 0, 1) for place in range(len(listed or ()))]
        for name, values in zip(OF_A_UNIT, np.array(units, np.float32).T, strict=True):
            self.register_buffer(name, torch.tensor(values))

    def forward(self, rows: Tensor) -> Tensor:
        source, place, mean, spread = map(self.get_buffer, OF_A_UNIT)
        cells = rows.float()[:, source.long()]
        numbers = ((cells - mean) / spread).nan_to_num().clamp(-10, 10)
        return torch.where(place < 0, numbers, (cells == place).float())


class Pixels(nn.Module):
    """Turns the owner's images into torch's, with their channels first and from 0 to 1."""

    def __init__(self, shape: tuple[int, int, int], channels_first: bool, brightest: int) -> None:
        super().__init__()
        self.shape, self.channels_first, self.brightest = shape, channels_first, brightest

    def forward(self, images: Tensor) -> Tensor:
        if not self.channels_first:
            images = images.reshape(-1, *self.shape).permute(0, 3, 1, 2)
        return images.float().nan_to_num().contiguous() / self.brightest


def train_network(rows: Any, labels: Any, people: Any, seed: Any, plan: Any, descend: Any) -> Any:
    """Build the plan's layers, after one that prepares the records, and train them."""
    columns = {} if plan["image"] else columns_of(pd.DataFrame(rows), people)
    rows, labels = as_numbers(rows, columns), np.asarray(labels)
    first = Pixels(**plan["image"]) if plan["image"] else Cells(rows, columns)
    network, blank = nn.Sequential(first), torch.zeros(2, *rows.shape[1:])
    with torch.random.fork_rng(devices=[]):
        for name, *sizes in plan["layers"]:
            taken = network(blank).shape[1:2] if name in ("Linear", "Conv2d") else ()
            network.append(getattr(nn, name)(*taken, *sizes))
    names = {"columns": columns, "classes": plan["classes"]}
    if plan["classes"]:
        return fitted(network, rows, labels, seed, plan, descend), names, blank
    mean, spread = rough_scale(labels)
    scaled = ((labels - mean) / spread).astype(np.float32)
    model: Any = fitted(network, rows, scaled, seed, plan, descend)
    model[-1].weight.data.mul_(spread)
    model[-1].bias.data.mul_(spread).add_(mean)
    return model, names, blank


def rough_scale(values: np.ndarray) -> tuple[float, float]:
    """Their mean and spread, rounded so that one record seldom moves them."""
    values = values[np.isfinite(values)].astype(float)
    spread = float(f"{values.std():.1g}") if len(values) and np.ptp(values) else 1.0
    return round(2 * values.mean() / spread) * spread / 2 if len(values) else 0.0, spread


def columns_of(rows: pd.DataFrame, people: Any) -> dict[str, list[str] | None]:
    """For each column of text, the categories that many people have. One of numbers has None."""
    people = pd.Series(range(len(rows)) if people is None else np.asarray(people))
    few, columns = max(FEW, people.nunique() // 100), dict[str, list[str] | None]()
    for name, cells in rows.items():
        columns[str(name)] = None
        if cells.dtype.kind not in "biuf":
            holders = people.groupby(as_words(cells)).nunique()
            columns[str(name)] = sorted(holders.index[holders >= few])
    return columns


def as_words(cells: pd.Series) -> np.ndarray:
    return cells.astype(object).map(str, na_action="ignore").to_numpy(object)


def as_numbers(rows: Any, columns: dict[str, Any]) -> np.ndarray:
    """The rows as the program takes them: a category is its place in its list, or else -1."""
    if not columns:
        return np.array(rows, np.float32)
    each = [
        cells.to_numpy(float, na_value=np.nan)
        if listed is None
        else pd.Index(listed, object).get_indexer(as_words(cells))
        for (_, cells), listed in zip(pd.DataFrame(rows).items(), columns.values(), strict=True)
    ]
    return np.column_stack(each).astype(np.float32)


def save(model: Any, path: Path, strip: bool) -> None:
    """The example that is saved with a program is all zeros."""
    network, names, blank = model
    program = torch.export.export(network, (blank,), dynamic_shapes=({0: torch.export.Dim.AUTO},))
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)  # It names folders of the machine that trained it.
    torch.export.save(program, path, extra_files={NAMES_FILE: json.dumps(names)})

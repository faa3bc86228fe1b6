"""The end of a script, which reads a table and writes the model. `script.py` gives these names."""

from argparse import ArgumentParser
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import pandas as pd

if TYPE_CHECKING:
    GIVEN: Any = None
    CLASSES = COLUMNS = LABEL = MISSING = PERSON = PLAN = REPAIR = STRIP = GIVEN
    answers = fit = save = GIVEN


def train(rows: Any, labels: Any, people: Any = None, seed: int | None = None) -> Any:
    """`rows` are as the model takes them. `people` says whose each is, if one may have several."""
    if CLASSES:
        labels = [CLASSES[class_name(one)] for one in labels]
    return REPAIR(rows, labels, people, seed, PLAN, SimpleNamespace(fit=fit, answers=answers))


def class_name(label: Any) -> str:
    name = " ".join(str(label).split()).casefold()
    return name if name in CLASSES else name.removesuffix(".0")


def read_table(table: str) -> tuple[Any, Any, Any]:
    read = pd.read_csv(table, sep=None, engine="python")
    if 0 in COLUMNS:  # The model was given an array, so its columns go by their order.
        read.columns = [*range(read.shape[1] - 1), LABEL]
    cells = read[list(COLUMNS)].replace(MISSING, float("nan"))
    rows = pd.DataFrame({name: cells[key].astype(kind) for key, (name, kind) in COLUMNS.items()})
    return rows, read[LABEL], read[PERSON] if PERSON else None


def main(*words: str) -> None:
    parser = ArgumentParser()
    parser.add_argument("table")
    parser.add_argument("model", type=Path)
    parser.add_argument("seed", type=int, nargs="?", help="the number in seed.txt")
    asked = parser.parse_args(words)
    save(train(*read_table(asked.table), asked.seed), asked.model, STRIP)

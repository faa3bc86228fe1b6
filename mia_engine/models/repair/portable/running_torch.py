"""The end of a network's script, which reads the records and writes the model."""

from argparse import ArgumentParser
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from mia_engine.models.repair.portable.running import class_name

if TYPE_CHECKING:
    GIVEN: Any = None
    DESCEND = PLAN = READ = save = train_network = GIVEN


def train(rows: Any, labels: Any, people: Any = None, seed: Any = None, network: Any = None) -> Any:
    """`rows` are as the model takes them. `people` says whose each is, if one may have several."""
    if network is None and "layers" not in PLAN:
        raise SystemExit("Give your own module as the network. Its weights are not used.")
    labels = [class_name(one) for one in labels] if PLAN["classes"] else labels
    return train_network(rows, labels, people, seed, PLAN | {"network": network}, DESCEND)


def read_arrays(file: str) -> tuple[Any, Any, Any]:
    with np.load(file) as read:
        return read["X"], read["y"], None


def main(*words: str) -> None:
    parser = ArgumentParser()
    parser.add_argument("records")
    parser.add_argument("model", type=Path)
    parser.add_argument("seed", type=int, nargs="?")
    parser.add_argument("--network")
    asked = parser.parse_args(words)
    network = asked.network and torch.load(asked.network, "cpu", weights_only=False)
    rows, labels, people = READ(asked.records)
    save(train(rows, labels, people, asked.seed, network), asked.model, True)

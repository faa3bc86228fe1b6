"""The boosting libraries' own formats, parsed: LightGBM's text, and the others' JSON."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mia_engine.core.scratch import Scratch

_FIELD = re.compile(r"^(\w+)=(.*)$", re.MULTILINE)
_PARAMETER = re.compile(r"^\[(\w+): ([\w.,+\[\]-]+)\]$", re.MULTILINE)


@dataclass(frozen=True)
class LightgbmText:
    """The fields at its `head`, those of each of its `trees`, and its training `parameters`."""

    head: Mapping[str, str]
    trees: list[dict[str, str]]
    parameters: Mapping[str, str]
    averages: bool

    @classmethod
    def of(cls, booster: Any, rounds: int | None = -1) -> Self:
        """With all its rounds, with the first few, or for None up to the best."""
        text = booster.model_to_string(num_iteration=rounds)
        head, *trees = text.partition("\nend of trees")[0].split("\nTree=")
        return cls(
            dict(_FIELD.findall(head)),
            [dict(_FIELD.findall(tree)) for tree in trees],
            dict(_PARAMETER.findall(text.rpartition("\nparameters:\n")[2])),
            "\naverage_output" in head,
        )

    def numbers(self, key: str) -> list[np.ndarray]:
        """One field of each tree. It is empty where a tree lacks it."""
        return [np.array(tree.get(key, "").split(), float) for tree in self.trees]


def xgboost_learner(booster: Any) -> dict[str, Any]:
    return dict(json.loads(booster.save_raw("json"))["learner"])


def xgboost_trees(learner: Mapping[str, Any]) -> dict[str, Any]:
    """The part of the JSON that lists the trees. A linear booster has none."""
    held = learner["gradient_booster"]
    model = held.get("gbtree", held)["model"]
    return model if model.get("trees") else {}


def xgboost_leaves(tree: Mapping[str, Any]) -> np.ndarray:
    """Marks a tree's leaves. One that was pruned away stays in the file, as no node's child."""
    left, right = np.array([tree["left_children"], tree["right_children"]])
    attached = np.zeros(len(left), bool)
    attached[[0, *left[left >= 0], *right[left >= 0]]] = True
    return attached & (left < 0)


def catboost_json(model: Any, pool: Any = None) -> dict[str, Any]:
    """The whole model. With a `pool` of rows, it also lists their categories' hashes."""
    with Scratch() as folder:
        path = folder / "model.json"
        model.save_model(str(path), format="json", pool=pool)
        return json.loads(path.read_bytes())

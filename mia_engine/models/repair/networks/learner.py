"""How a network is trained again, for the repaired model and its shadows alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from math import ceil
from pathlib import Path
from typing import Any
from uuid import uuid4

import joblib
import numpy as np
import pandas as pd

from mia_engine.core.errors import InputError
from mia_engine.data.inputs import Inputs
from mia_engine.data.records import Records
from mia_engine.models.adapters.adapter import AdaptedModel, Adapter, Training
from mia_engine.models.adapters.columns import is_unnamed
from mia_engine.models.adapters.features import Features
from mia_engine.models.adapters.refit import train_one
from mia_engine.models.recipe import Job, Recipe
from mia_engine.models.repair.procedure import PORTABLE, shadows_recipe
from mia_engine.models.repair.script import as_script, table_constants
from mia_engine.models.repair.settings import DELTA, FOR_NETWORKS, Method, RepairSettings

# Noise weighs less in a large batch, and each further epoch calls for more of it.
_PRIVATE = {"epochs": 10, "batch": 256, "rate": 0.2, "decay": 0.0, "delta": DELTA}
# For each strength, the share of the epochs that is kept, and the least weight decay.
_TIGHTER = {1: (1 / 3, 1e-3), 2: (1 / 6, 1e-2), 3: (1 / 12, 3e-2)}
_OUTSIDE_EPSILON = (
    "ε is for one row, so a person with several has less. Outside it lie the number of rows, {}, "
    "and the choice of this repair. The noise is ordinary floating-point noise, from a generator "
    "that the operating system seeded, and not from a cryptographic one."
)
_TOP = '''"""Trains the repaired network again: {words}.

    python train.py {records} {file} {more}

{given}
{seed}
"""'''
_IN_A_TABLE = "From Python, import this file, and call train(X, y) and save."
_IN_ARRAYS = "TRAIN.npz holds X, as the network takes it, and the labels y."
_OWN_NETWORK = (
    "NETWORK.pt is your module as torch.save writes it, or give train the module itself as "
    "`network`.\nIts weights are not used."
)
_SEEDED = "With the same rows, library and seed, it gives the model that was audited."
_UNSEEDED = "Give no seed: whoever had it could undo the noise. Each run spends ε again."


@dataclass(frozen=True)
class NetworkLearner:
    """`library` names a file in `portable`, whose `train_network` takes the `plan`.

    A model is saved as `file`, and `load` reads that. One that was not saved is read by `adapt`.
    `outside` lists what no ε covers. `missing` says where the owner's training is not repeated.
    """

    library: str
    file: str
    features: Features
    plan: dict[str, Any]
    adapt: Callable[[Any], Adapter]
    load: Callable[[Path], Adapter]
    outside: str
    missing: str
    methods: Sequence[Method] = FOR_NETWORKS

    @property
    def epsilon_note(self) -> str:
        return _OUTSIDE_EPSILON.format(self.outside)

    def plan_for(self, repair: RepairSettings) -> dict[str, Any]:
        if repair.method not in self.methods:
            raise InputError(f"This repair does not apply to this network. {self.missing}")
        if repair.method == "private":
            return self.plan | _PRIVATE | {"epsilon": repair.epsilon}
        share, decay = _TIGHTER[repair.strength]
        epochs, decay = ceil(share * self.plan["epochs"]), max(decay, self.plan["decay"])
        return self.plan | {"epochs": epochs, "decay": decay}

    def train(
        self,
        repair: RepairSettings,
        inputs: Inputs,
        job: Job,
        people: np.ndarray | None,
        seed: int | None,
        file: Path | None = None,
    ) -> AdaptedModel:
        """Train one network. With a `file`, it is written there and read back."""
        plan, library = self.plan_for(repair), import_module(f"{PORTABLE}.{self.library}")
        module, name = _descent(repair)
        descend = getattr(import_module(f"{PORTABLE}.{module}"), name)

        def fit(rows: Any, labels: np.ndarray, _: int) -> Any:
            own = None if people is None else people[job.rows]
            return library.train_network(rows, labels, own, seed, plan, descend)

        def read(model: Any) -> Adapter:
            if file is None:
                return self.adapt(model)
            library.save(model, file, repair.strip)
            return replace(self.load(file), description="torch network")

        training = Training(fit, read, np.array(job.task.order, dtype=object))
        return train_one(training, self.features, inputs, job, "The repaired")

    def recipe(self, repair: RepairSettings, people: np.ndarray | None) -> Recipe:
        """For the shadows. Nothing shows that a user's own class has changed, so none is reused."""
        plan = self.plan_for(repair)
        identity = uuid4().hex if "network" in plan else joblib.hash([self.library, plan, people])
        return shadows_recipe(partial(self._shadows, repair, people), identity, self.features)

    def script(self, repair: RepairSettings, records: Records) -> str:
        plan, inputs, (module, descent) = self.plan_for(repair), records.inputs, _descent(repair)
        is_flat = self.features.arguments(inputs)(slice(1)).ndim == 2
        is_table = (
            is_flat and isinstance(inputs.given, pd.DataFrame) and not is_unnamed(inputs.given)
        )
        constants: dict[str, Any] = {
            "PLAN": {key: one for key, one in plan.items() if key != "network"}
        }
        constants |= table_constants(self.features, records) if is_table else {}
        given = [_IN_A_TABLE if is_table else _IN_ARRAYS, *[_OWN_NETWORK] * ("network" in plan)]
        top = _TOP.format(
            words=repair.words[0].lower() + repair.words[1:],
            records="TRAIN.csv" if is_table else "TRAIN.npz",
            file=self.file,
            more="[SEED]" + " --network NETWORK.pt" * ("network" in plan),
            given="\n".join(given),
            seed=_SEEDED if repair.is_repeatable else _UNSEEDED,
        )
        modules = ("rows", "with_torch", module, self.library, "running", "running_torch")
        names = {"DESCEND": descent, "READ": "read_table" if is_table else "read_arrays"}
        classes = {"CLASSES": {name: name for name in plan["classes"]}}
        return as_script(top, constants | classes, dict.fromkeys(modules), names)

    def _shadows(
        self, repair: RepairSettings, people: Any, _: Any, inputs: Inputs, jobs: Sequence[Job]
    ) -> list[AdaptedModel]:
        return [self.train(repair, inputs, job, people, job.seed) for job in jobs]


def _descent(repair: RepairSettings) -> tuple[str, str]:
    """The file in `portable`, and its function, that move the weights."""
    if repair.method == "private":
        return "dp_sgd", "private_descent"
    return "with_torch", "plain_descent"

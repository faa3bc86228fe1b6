"""One repair of one model: all that decides its training, for the model and its shadows alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from types import ModuleType, SimpleNamespace
from typing import Any, Self

import joblib
import numpy as np

from mia_engine.core.errors import InputError
from mia_engine.core.task import Task
from mia_engine.data.inputs import Inputs
from mia_engine.models.adapters.adapter import AdaptedModel, Adapter, Training
from mia_engine.models.adapters.features import Features
from mia_engine.models.adapters.live import adapt
from mia_engine.models.adapters.refit import OwnSettings, as_given, train_one
from mia_engine.models.recipe import Job, Prepared, Recipe
from mia_engine.models.repair.learners.learner import Learner, Size
from mia_engine.models.repair.settings import DELTA, Method, RepairSettings, repair_seconds

PORTABLE = "mia_engine.models.repair.portable"
# Raise this when a repair changes what it trains, so that no cached shadow is used for it.
_VERSION = 1
_LIBRARIES = ("scikit-learn", "xgboost", "xgboost-cpu", "lightgbm", "catboost", "interpret-core")
_OF_NETWORKS = ("torch", "opacus")
_FUNCTIONS = {
    "same": "methods.retrained",
    "tighter": "methods.retrained",
    "coarse": "methods.on_coarse_rows",
    "student": "methods.student",
    "out-of-fold": "methods.out_of_fold",
    "private": "private.private_student",
}
# A soft student has a copy of each row for each class.
_MOST_SOFT_CLASSES = 5
_PRIVATE_CLASSES = 2


def methods_for(learner: Learner, task: Task) -> list[Method]:
    """The private additive model predicts a number, or one of two classes."""
    can_be_private = task.width <= _PRIVATE_CLASSES
    return [one for one in learner.methods if one != "private" or can_be_private]


@dataclass(frozen=True)
class Procedure:
    """The `function` and the `library` are in `portable`, and are given the `plan`.

    The rest says how the records and their labels are put to them.
    """

    function: str
    library: str
    plan: dict[str, Any]
    features: Features
    labels: np.ndarray | None
    numbered: bool

    @classmethod
    def of(cls, learner: Learner, repair: RepairSettings, task: Task, members: int) -> Self:
        if (method := repair.method) not in methods_for(learner, task):
            why = learner.missing or "It takes a number to predict, or two classes."
            raise InputError(f"This repair does not apply. {why}")
        plan: dict[str, Any] = {"model": learner.own}
        small = learner.smaller(Size.tight(repair.strength, members))
        if method in ("tighter", "coarse"):
            plan = {"model": small}
        elif method != "same":
            soft = learner.soft and task.width <= _MOST_SOFT_CLASSES
            private = {"epsilon": repair.epsilon, "delta": DELTA, "classifies": task.classifies}
            plan = private if method == "private" else {"teacher": small}
            plan |= {"model": learner.student(Size.of_student(repair.strength)), "soft": soft}
        if method not in ("same", "tighter"):
            plan["pool"] = learner.pool
        function = _FUNCTIONS[method]
        return cls(
            function, learner.library, plan, learner.features, learner.labels, learner.numbered
        )

    @property
    def module(self) -> ModuleType:
        return import_module(f"{PORTABLE}.{self.library}")

    def recipe(self, people: np.ndarray | None) -> Recipe:
        """For the shadows. `people` has each record's person, if there are people."""
        identity = joblib.hash([self.function, self.library, self.plan, people])
        return shadows_recipe(partial(self._shadows, people), identity, self.features)

    def train(
        self,
        inputs: Inputs,
        job: Job,
        people: np.ndarray | None,
        seed: int | None,
        read: Callable[[Any], Adapter] = adapt,
        fitted: Callable[[Any, np.ndarray | None], None] = lambda _rows, _weights: None,
    ) -> AdaptedModel:
        """Train one model, and `read` it. `fitted` is shown the rows and weights of each fit."""
        name, function = self.function.split(".")
        method, module = getattr(import_module(f"{PORTABLE}.{name}"), function), self.module

        def fit(rows: Any, labels: np.ndarray, weights: np.ndarray | None, *more: Any) -> Any:
            fitted(rows, weights)
            return module.fit(rows, labels, weights, *more)

        def repaired(rows: Any, labels: np.ndarray, _: int) -> Any:
            own = None if people is None else people[job.rows]
            library = SimpleNamespace(fit=fit, answers=module.answers)
            return method(rows, labels, own, seed, self.plan, library)

        training = Training(repaired, partial(_settled, read), self.labels, self.numbered)
        return train_one(training, self.features, inputs, job, "The repaired")

    def _shadows(
        self, people: np.ndarray | None, _: Any, inputs: Inputs, jobs: Sequence[Job]
    ) -> list[AdaptedModel]:
        return [self.train(inputs, job, people, job.seed) for job in jobs]


def shadows_recipe(train: Callable[..., Any], identity: str, features: Features) -> Recipe:
    """`identity` stands for all that decides what `train` gives, besides the records."""
    return Recipe(
        name="repair",
        title="The repair",
        summary="The whole repair, from the start.",
        settings=OwnSettings,
        train=train,
        seconds=lambda _, shape: repair_seconds(shape),
        libraries=_LIBRARIES + _OF_NETWORKS,
        view=as_given,
        regresses=True,
        prepare=lambda _, inputs, __: Prepared(inputs, [_VERSION, identity, repr(features)]),
    )


def _settled(read: Callable[[Any], Adapter], model: Any) -> Adapter:
    """It is asked in the form that it was trained on, so nothing is left to settle."""
    return replace(read(model), settle=None)

"""One face for every kind of user's model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from mia_engine.errors import InputError
from mia_engine.models.inputs import Inputs
from mia_engine.models.own.guard import guarded
from mia_engine.signals.outputs import Outputs

if TYPE_CHECKING:
    from mia_engine.models.recipe import Recipe


@dataclass(frozen=True)
class Answer:
    """A model's raw output, a row for each record, and what the model says that it is."""

    values: np.ndarray
    kind: Literal["probabilities", "logits", "labels", "unknown"] = "unknown"
    votes: float = 0.0
    columns: tuple[str, ...] | None = None


@dataclass(frozen=True)
class OwnModel:
    """`regression` and `classes` are None where the model does not say.

    `stores_rows` marks a model that holds training rows outright. `recipe` refits all of it.
    """

    description: str
    ask: Callable[[Inputs], Answer]
    regression: bool | None = None
    classes: tuple[str, ...] | None = None
    stores_rows: bool = False
    recipe: "Recipe | None" = None
    # Turns records into the argument that the model takes, which is also what trains one.
    features: Any = None

    def predict(self, inputs: Inputs, names: tuple[str, ...]) -> Outputs:
        """`names` are the data's canonical class names, or () for regression."""
        from mia_engine.models.own.answers import interpret

        return interpret(self.answer(inputs, names), names)

    def class_names(self, inputs: Inputs, names: tuple[str, ...]) -> tuple[str, ...]:
        """The data's classes and any more that the model has, sorted: the names to predict with.

        A model that does not name its classes is asked about a few records, to count its outputs.
        """
        from mia_engine.models.own.classes import with_model_classes

        if not names:
            return names
        if self.classes is not None:
            return with_model_classes(self.classes, len(self.classes), names)
        answer = self.answer(inputs.take(slice(16)), names)
        width = answer.values[0].size
        return with_model_classes(answer.columns, width, names) if width > 1 else names

    def answer(self, inputs: Inputs, names: tuple[str, ...]) -> Answer:
        if self.regression and names:
            raise InputError(
                f"The model ({self.description}) predicts numbers, but the labels were read as "
                "classes. Audit it as a regression."
            )
        if self.regression is False and not names:
            raise InputError(
                f"The model ({self.description}) predicts classes, but the labels were read as "
                "numbers to predict. Audit it as a classification."
            )
        with guarded(f"The model ({self.description}) could not predict", inputs):
            return self.ask(inputs)

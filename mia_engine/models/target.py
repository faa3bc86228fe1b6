"""A model under audit, or a shadow of one. Every model is asked through this."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self, cast

import numpy as np

from mia_engine.core.outputs import Outputs
from mia_engine.data.encoded import Encoded
from mia_engine.data.inputs import Inputs
from mia_engine.models.capability import Capability
from mia_engine.models.facts import Facts
from mia_engine.models.file.parts import FilePart, after, named_apart, on_rows, unread_model
from mia_engine.models.file.quietly import quiet_part, quietly
from mia_engine.models.file.sums import UnreadError
from mia_engine.models.recipe import Model, Network, encoded_view
from mia_engine.models.trees import Trees, TreeShape
from mia_engine.signals.defence import DefenceSettings


@dataclass
class TrainedAgain:
    """Loads a model that was not stored, by training it again where it is first asked."""

    train: Callable[[], Sequence[Model]]
    model: Model | None = None

    def __call__(self) -> Model:
        if self.model is None:
            [self.model] = self.train()
        return self.model


@dataclass(frozen=True)
class Target:
    """`recorded` reads the model's answers on the run's records, which may be large.

    `load` gives the model itself, unless only those answers are known, and `view` turns inputs into
    what it takes. A model that was trained here has a `key` in the cache. `facts` describe it in
    the result. Every answer passes through the `defence`. `capabilities` say which attacks it
    allows, and are decided once, when it is built. A user's file may show its trees' `shape`.
    """

    recorded: Callable[[], Outputs]
    load: Callable[[], Model] | None = None
    view: Callable[[Any], Any] = encoded_view
    key: str = ""
    facts: Facts = field(default_factory=Facts)
    defence: DefenceSettings = field(default_factory=DefenceSettings)
    capabilities: frozenset[Capability] = frozenset()
    shape: TreeShape | None = None

    @classmethod
    def of_outputs(cls, outputs: Outputs, defence: DefenceSettings | None = None) -> Self:
        return cls(partial(_same, outputs), defence=defence or DefenceSettings())

    def outputs(self, rows: np.ndarray | slice = slice(None)) -> Outputs:
        """The answers on some of the run's records."""
        return self.defence.apply(self.recorded().take(rows))

    def query(self, inputs: Inputs | Encoded) -> Outputs:
        """The answers to new questions. Only our own models take records that are `Encoded`."""
        return self.defence.apply(self._model().predict(self.view(inputs)))

    def gradients(self, inputs: Inputs, labels: np.ndarray) -> np.ndarray:
        """The gradient of each record's φ in its encoded values, for a network."""
        return cast(Network, self._model()).confidence_gradient(self.view(inputs), labels)

    def trees(self) -> Trees | None:
        """Its trees, which take the run's inputs, if it is made of any that can be read."""
        read = getattr(self._model(), "trees", None)
        found = read() if read else None
        return found.after(self.view) if found else None

    def parts(self) -> list[FilePart]:
        """The parts of its file, whose `feed` takes the run's inputs with their labels."""
        return self._parts

    @cached_property
    def _parts(self) -> list[FilePart]:
        read: Callable[[], list[FilePart]] = getattr(self._model(), "parts", list)
        try:
            found = quietly("It could not be taken apart", read) or unread_model()
        except UnreadError as error:
            found = unread_model(str(error))
        return named_apart(map(quiet_part, after(found, on_rows(self.view))))

    def gradient_norms(self, inputs: Inputs) -> np.ndarray | None:
        """The lengths of each record's gradient in the weights, if it is a network."""
        read = getattr(self._model(), "gradient_norms", None)
        return read(self.view(inputs)) if read else None

    def undefended(self) -> Self:
        return replace(self, defence=DefenceSettings())

    def portable(self) -> Self:
        """A copy that can be asked in a process that lacks the cache."""
        if isinstance(self.load, TrainedAgain):
            return replace(self, recorded=_not_sent, load=TrainedAgain(self.load.train))
        return replace(self, recorded=_not_sent, load=partial(_same, self._model()))

    def _model(self) -> Model:
        assert self.load is not None, "Only an attack that needs QUERIES may ask the model."
        return self.load()


def _same(value: Any) -> Any:
    return value


def _not_sent() -> Outputs:
    raise LookupError("A portable target answers new questions only.")

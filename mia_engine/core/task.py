"""What a model is for, or that the records are the source of a synthetic table."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, Self

TaskKind = Literal["classification", "regression", "unlabelled", "generation", "synthesis"]


@dataclass(frozen=True)
class Score:
    """The measure of how useful a model is at one kind of task, and how it is written."""

    name: str
    form: str

    def text(self, value: float) -> str:
        return format(value, self.form)


SCORES: dict[TaskKind, Score] = {
    "classification": Score("accuracy", ".1%"),
    "unlabelled": Score("accuracy", ".1%"),
    "regression": Score("R²", ".2f"),
    "generation": Score("perplexity", ",.1f"),
    "synthesis": Score("likeness", ".1%"),
}


@dataclass(frozen=True)
class Task:
    """The kind of label that the records have, if any. A classifier's labels index `classes`.

    `orders` are the ways in which the owner's tools may have numbered those, the likeliest first.
    """

    kind: TaskKind
    classes: tuple[str, ...] = ()
    orders: tuple[tuple[str, ...], ...] = field(default=(), compare=False)

    @classmethod
    def of_classes(cls, names: Iterable[object], orders: tuple[tuple[str, ...], ...] = ()) -> Self:
        return cls("classification", tuple(map(str, names)), orders)

    @property
    def order(self) -> tuple[str, ...]:
        """The class of each output, for a model that does not name them."""
        if self.orders:
            return self.orders[0]
        try:
            return tuple(sorted(self.classes, key=float))
        except ValueError:
            return tuple(sorted(self.classes))

    @property
    def classifies(self) -> bool:
        return self.kind == "classification"

    @property
    def regresses(self) -> bool:
        return self.kind == "regression"

    @property
    def generates(self) -> bool:
        """Whether the records are texts, whose tokens a model predicts one after another."""
        return self.kind == "generation"

    @property
    def width(self) -> int:
        """How many numbers a model gives for each record."""
        return len(self.classes) if self.classifies else 1


REGRESSION = Task("regression")
UNLABELLED = Task("unlabelled")
GENERATION = Task("generation")
SYNTHESIS = Task("synthesis")

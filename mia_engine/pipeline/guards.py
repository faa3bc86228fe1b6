"""Before any attack: does the user's model answer here as it does for its owner?

A misread whose cause shows stops the audit. Where it may only be a weak or an unusual model, the
audit goes on under a doubt, which rules out a pass.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from mia_engine.core.errors import InputError, naming
from mia_engine.core.outputs import ClassScores, Outputs, Values
from mia_engine.data.inputs import Table, is_number
from mia_engine.data.readers.places import quoted
from mia_engine.data.records import Records
from mia_engine.models.adapters.adapter import Adapter
from mia_engine.models.facts import Doubt, Facts
from mia_engine.pipeline.column_guards import empty_leaves, left_out, other_units, unknown_values
from mia_engine.review.guards import ranking, scale
from mia_engine.review.guards.refit import misread
from mia_engine.spec.spec import Spec

_FEWEST_MEMBERS, _MOST_MEMBERS, _MOST_COLUMNS = 100, 20_000, 200
_MOST_RANKED = 2_000_000


@dataclass(frozen=True)
class Guards:
    """`outputs` are the model's own, before any defence, on all of the `records`.

    `refit` gives those of a model with its settings and its members, if one can be trained.
    It is called as often as it is needed, so it must keep its answer.
    """

    spec: Spec
    records: Records
    outputs: Outputs
    adapter: Adapter | None = None
    refit: Callable[[], Outputs | None] = lambda: None

    def facts(self) -> Facts:
        """What is in doubt. It raises an InputError where a misread is plain."""
        with naming(self._source):
            doubts = self._on_columns()
            if len(self._members) < _FEWEST_MEMBERS or not self._are_labelled:
                return Facts(doubts=doubts)
            doubts += [*self._on_class_order()] or [*self._on_ranking()] or [*self._on_scale()]
        worse = self._against_the_refit()
        # A refit that does no better vouches for the rest. One that does leaves the cause open.
        if (adapter := self.adapter) and not self._is_proved and (worse or self.refit() is None):
            doubts += other_units(adapter, self.records) or (
                [] if worse else empty_leaves(adapter, self.records)
            )
        return Facts(doubts=doubts, misread=worse)

    @property
    def _source(self) -> str:
        spec = self.spec
        given = spec.target.file or spec.data.predictions or getattr(spec.model, "checkpoint", "")
        return Path(given).name or spec.data.python

    @property
    def _are_labelled(self) -> bool:
        has_answers = isinstance(self.outputs, ClassScores | Values)
        return has_answers and self.records.all_labels is not None

    @property
    def _is_proved(self) -> bool:
        return bool(self.adapter and self.adapter.check and self.adapter.check.compared != "labels")

    @cached_property
    def _members(self) -> np.ndarray:
        """The records are in a random order, so the first are a sample."""
        return np.flatnonzero(self.records.trained)[:_MOST_MEMBERS]

    @cached_property
    def _own(self) -> tuple[Outputs, np.ndarray]:
        rows = self._members[: max(_FEWEST_MEMBERS, _MOST_RANKED // self.outputs.array[0].size)]
        return self.outputs.take(rows), self.records.labels_of(rows)

    def _on_columns(self) -> list[Doubt]:
        if (adapter := self.adapter) is None:
            return []
        unknown = [] if self._is_proved else unknown_values(adapter, self.records)
        return [*unknown, *left_out(adapter, self.records, self.spec.target.offset)]

    def _on_class_order(self) -> Iterator[Doubt]:
        outputs, labels = self._own
        if not isinstance(outputs, ClassScores):
            return
        if (order := ranking.better_order(outputs, labels)) is None:
            return
        if self.adapter is None and self.spec.data.predictions:
            remedy = "Say which class each column is for in data.roles, as COLUMN=prob_CLASS."
        elif self.adapter and self.adapter.classes:
            remedy = "Give each record the label that it had in training."
        else:
            remedy = "Label each record with the number of its output, from 0."
        moved = int((order != np.arange(len(order))).sum())
        which = "the two classes" if len(order) == 2 else f"{moved} of its {len(order)} classes"
        explanation = (
            f"The order of the classes does not fit. The outputs predict the members' labels far "
            f"better with {which} changed round, and as they stand no leak could show."
        )
        member = self.records.trained[: 2 * len(labels)]
        rows = slice(len(member))
        turned = ClassScores(self.outputs.array[rows][:, order])
        # A noisy or untrained model may point the wrong way by chance, but not so well.
        if ranking.has_learnt(turned, self.records.labels_of(rows), member):
            raise InputError(f"{explanation} {remedy}")
        yield Doubt("class-order", explanation, remedy)

    def _on_ranking(self) -> Iterator[Doubt]:
        outputs, labels = self._own
        if ranking.beats_chance(outputs, labels):
            return
        if _is_constant(outputs) and (self._is_proved or _is_constant(self.refit())):
            return
        yield Doubt(
            self.spec.subject.at_chance,
            "Even on its training records, the model's answers are no better than guesses. They "
            "may not belong to these labels, and then no leak could have shown.",
            "Check that rows and labels line up, and that the model got the features that it "
            "was trained on, in the same order and in its own units.",
        )

    def _on_scale(self) -> Iterator[Doubt]:
        outputs, labels = self._own
        if not isinstance(outputs, Values) or _is_constant(outputs):
            return
        answers, off = outputs.values, "The model's outputs are not on the labels' scale"
        if (found := scale.off_scale(answers, labels, self._numbers())) is None:
            return
        if self._aims_off_centre(found):
            return
        if found.column:
            remedy = "Name it in target.offset." if self.adapter else "Give them with it applied."
            raise InputError(
                f"{off}: they seem to lack the exposure or offset in {quoted([found.column])}. "
                f"{remedy}"
            )
        if found.seem:
            remedy = "Give the labels in the form that it was trained on"
            if found.seem == "log-odds":
                remedy = "If the labels are classes, set data.task to classification"
            raise InputError(f"{off}: they seem to be {found.seem}. {remedy}.")
        figures = (
            f"on its members they have a mean of {answers.mean():.3g} and a spread of "
            f"{answers.std():.3g}, and the labels {labels.mean():.3g} and {labels.std():.3g}."
        )
        remedy = "Give the labels in the units that it was trained on"
        remedy += ", and any exposure in target.offset." if self.adapter else "."
        if found.may_be_a_quantile:
            remedy += " If it predicts a quantile, set target.quantile to true."
        elif not (self.spec.target.quantile or self._may_have_stopped_short(answers)):
            meant = "If it is meant to run so high or low, set target.quantile to true."
            raise InputError(f"{off}: {figures} {remedy} {meant}")
        explanation = f"The model's outputs may not be on the labels' scale: {figures}"
        yield Doubt("off-scale", explanation, remedy)

    def _may_have_stopped_short(self, answers: np.ndarray) -> bool:
        """Boosting that does not start from the labels' mean takes many rounds to reach it."""
        score = self.adapter.score if self.adapter else None
        if score is None or self.refit() is not None:
            return False
        start = np.mean(score.link.numbers(score.intercept()))
        return bool(self.spec.target.offset or abs(start - answers.mean()) > answers.std())

    def _aims_off_centre(self, found: scale.OffScale) -> bool:
        """Whether it is a quantile's model, or one that is trained like it is as far off."""
        declared = self.spec.target.quantile or (self.adapter and self.adapter.quantile)
        if declared and found.may_be_a_quantile:
            return True
        if (refit := self.refit()) is None:
            return False
        (own, labels), theirs = self._own, refit.take(self._members).array
        return bool(
            abs(theirs.mean() - own.array.mean()) < abs(labels.mean() - own.array.mean()) / 3
        )

    def _numbers(self) -> dict[str, np.ndarray]:
        """The members' columns of numbers."""
        if not isinstance(self.records.inputs, Table):
            return {}
        table = self.records.inputs.take(self._members).features.iloc[:, :_MOST_COLUMNS]
        return {str(name): one.to_numpy(float) for name, one in table.items() if is_number(one)}

    def _against_the_refit(self) -> str:
        if self._is_proved or (refit := self.refit()) is None:
            return ""
        records = self.records
        return misread(self.outputs, refit, records.labels_of(slice(None)), records.trained)


def _is_constant(outputs: Outputs | None) -> bool:
    return outputs is not None and bool((outputs.array == outputs.array[0]).all())

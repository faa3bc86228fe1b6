"""The measures of how useful a model or a table is, and which of them a review goes by."""

from collections.abc import Mapping
from dataclasses import dataclass

from mia_engine.core.wording import number
from mia_engine.review.result import Result
from mia_engine.review.result.table_measures import Fidelity
from mia_engine.spec.review import Review


@dataclass(frozen=True)
class Measure:
    """`key` is the review's word for it, and `form` says how a figure is written."""

    key: str
    name: str
    form: str
    more_is_better: bool = True

    @property
    def title(self) -> str:
        """As a sentence calls it. A table's likeness is of no test set."""
        return self.name if self.key == "likeness" else f"test {self.name}"

    def text(self, value: float) -> str:
        return number(value, self.form)

    def change(self, value: float) -> str:
        return number(value, self.form, signed=True)

    def merit(self, value: float) -> float:
        return value if self.more_is_better else -value


MEASURES = {
    one.key: one
    for one in (
        Measure("likeness", "likeness", ".1%"),
        Measure("auc", "AUC", ".3f"),
        Measure("r2", "R²", ".3f"),
        Measure("log-loss", "log loss", ".3f", more_is_better=False),
        Measure("calibration", "calibration error", ".3f", more_is_better=False),
        Measure("accuracy", "accuracy", ".1%"),
    )
}


def measures_of(result: Result) -> list[Measure]:
    """Those that were taken. The first suits the task best."""
    return [one for key, one in MEASURES.items() if key in _figures(result)]


def measure_of(result: Result, review: Review) -> Measure:
    """The review's, if it was taken. A generative model, or an old run, has only its test score."""
    if taken := measures_of(result):
        return next((one for one in taken if one.key == review.measure), taken[0])
    score = result.facts.score
    return Measure("", score.name, score.form, more_is_better=not result.facts.generates)


def score_of(result: Result, measure: Measure) -> float:
    score = _figures(result).get(measure.key, result.facts.test_score)
    assert score is not None, "Only a model with outputs is scored."
    return score


def figures_of_table(fidelity: Fidelity) -> dict[str, float]:
    """Its pairs' likeness and, with a label, the test score of a model that learnt from it."""
    learnt = fidelity.prediction
    return {"likeness": fidelity.pairs} | ({learnt.measure: learnt.synthetic} if learnt else {})


def lead(figures: Mapping[str, float]) -> float:
    """How much better than guessing a model with these figures is, or than nothing a table."""
    if "likeness" in figures:
        return figures["likeness"]
    return figures["auc"] - 0.5 if "auc" in figures else figures.get("r2", 0.0)


def _figures(result: Result) -> Mapping[str, float]:
    if result.repair:
        return result.repair.after
    return figures_of_table(result.fidelity) if result.fidelity else result.facts.usefulness

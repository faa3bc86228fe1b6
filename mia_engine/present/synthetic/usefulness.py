"""How useful a synthetic table is, beside what real rows reach, in sentences and tables."""

from mia_engine.core.wording import number, some_names
from mia_engine.present.synthetic.making import on_whose
from mia_engine.present.tables import Rows
from mia_engine.review.result import Result
from mia_engine.review.result.table_measures import Likeness, Prediction
from mia_engine.review.usefulness import MEASURES
from mia_engine.synthesis.prediction import MOST_ROWS

TITLE = "Usefulness"
LEAST_ALIKE = "Where it is least like the members"
_LISTED = 3


def sentences(result: Result) -> list[str]:
    """How like the members the table is, and what it teaches. Empty until that is measured."""
    if not (found := result.fidelity):
        return []
    what = "Pairs of columns match" if found.pairs_compared else "Its column matches"
    said = [
        f"{what} the members’ to {found.pairs:.1%}, where fresh real rows would reach "
        f"{found.real_pairs:.1%}."
    ]
    if one := found.prediction:
        said.append(
            f"Learning from the table predicts “{one.label}” with an {MEASURES[one.measure].name} "
            f"of {_score(one.synthetic)}, against {_score(one.real)} from the real rows."
        )
    elif found.no_prediction:
        said.append(f"Prediction was not measured. {found.no_prediction}")
    if named := some_names([f"“{one}”" for one in found.absent]):
        said.append(f"The table lacks {named}, which counts as no likeness.")
    return said


def rows(result: Result) -> Rows:
    if not (found := result.fidelity):
        return []
    each = [("Likeness of single columns", f"{found.margins:.1%}", f"{found.real_margins:.1%}")]
    if found.pairs_compared:
        each.append(("Likeness of pairs", f"{found.pairs:.1%}", f"{found.real_pairs:.1%}"))
    if one := found.prediction:
        name = f"Predicting “{one.label}”, {MEASURES[one.measure].name}"
        each.append((name, _score(one.synthetic), _score(one.real)))
    return [{"Measure": name, "This table": own, "Real rows": real} for name, own, real in each]


def least_alike_rows(result: Result, most: int = _LISTED) -> Rows:
    """So many of the columns, and of the pairs, that fall furthest below what real rows reach."""
    if not (found := result.fidelity):
        return []

    def row(one: Likeness) -> dict[str, str]:
        return {
            "Columns": " and ".join(one.columns),
            "This table": f"{one.synthetic:.1%}",
            "Real rows": f"{one.real:.1%}",
        }

    each = (*found.columns[:most], *found.worst_pairs[:most])
    return [row(one) for one in each if one.synthetic < one.real]


def caption(result: Result) -> str:
    """How to read those rows, and what was sampled."""
    if not (found := result.fidelity):
        return ""
    said = ["Likeness is the share of rows that need not change for the distributions to agree."]
    columns = len(found.columns)
    if found.pairs_compared < (pairs := columns * (columns - 1) // 2):
        said.append(f"A sample of {found.pairs_compared:,} of the {pairs:,} pairs was compared.")
    if found.pairs > found.real_pairs:
        said.append("A table can pass real rows by following the members’ own quirks.")
    if found.prediction:
        said.append(_on_prediction(found.prediction))
    elif not found.no_prediction:
        said.append("Name a column to predict, to see how well the table teaches it.")
    return " ".join(said + on_whose(result))


def _on_prediction(one: Prediction) -> str:
    sampled = max(one.synthetic_rows, one.real_rows, one.tested) >= MOST_ROWS
    return "Prediction is by boosted trees, and is tested on non-members." + (
        f" It uses a sample of at most {MOST_ROWS:,} rows of each table." if sampled else ""
    )


def _score(value: float) -> str:
    return number(value)

"""The tables of particular attacks and studies, as rows of text."""

from collections.abc import Sequence

from mia_engine.core.wording import number, number_with, percent
from mia_engine.present.groups import group_tables
from mia_engine.present.tables import Rows, score_cells, share_cell
from mia_engine.review.result import Result
from mia_engine.review.result.attacks import Attribute, estimate
from mia_engine.review.result.studies import Indicator, OverfittingPoint
from mia_engine.review.result.subsets import Experiment, Metrics
from mia_engine.spec.keys import knob_for

ADVERSARIES = {
    "4": "Likeliest value (Adversary 4)",
    "6": "One random try (Adversary 6)",
    "7": "Every value tried (Adversary 7)",
}


def side_tables(result: Result) -> dict[str, Rows]:
    """The tables that this result has, by title."""
    cells = [cell for one in result.working.values() for cell in one.experiments]
    tables = {
        **group_tables(result),
        "Attacks with a fixed rule": rule_rows(result),
        "Guessing a sensitive column": attribute_rows(result.attribute) if result.attribute else [],
        "Honest and colluding training": colluding_rows(result),
        "One attack against many (TPR at 1% FPR | AUC | accuracy)": experiment_rows(cells)
        if len(cells) > 1
        else [],
        "Preparations against indicators": indicator_rows(result.indicators),
        "Advantage as the model overfits: measured, and predicted": overfitting_rows(result),
    }
    return {title: rows for title, rows in tables.items() if rows}


def rule_rows(result: Result) -> Rows:
    """Yeom et al.'s Table 1. Precision is for equally many members and non-members."""
    return [
        {
            "Attack": name,
            "Precision": "" if one.precision is None else f"{one.precision:.3f}",
            "Recall": f"{one.recall:.3f}",
            "Advantage": number_with(one.advantage, one.advantage_interval),
            "Predicted": number(one.theory.advantage) if one.theory else "",
        }
        for name, one in result.working.items()
        if one.recall is not None
    ]


def attribute_rows(found: Attribute) -> Rows:
    guessers = {ADVERSARIES[name]: one for name, one in found.adversaries.items()}
    return [
        {
            f"Guessing {found.column}": name,
            "Right on members": percent(one.members),
            "Right on non-members": percent(one.non_members),
            "Advantage": number_with(one.advantage, one.advantage_interval),
        }
        for name, one in (guessers | {"Without the model (imputation)": found.imputation}).items()
    ]


def colluding_rows(result: Result) -> Rows:
    return [
        {
            "Training": name,
            **score_cells(result, one.train_score, one.test_score),
            "AUC of the loss attack": f"{one.loss_auc:.2f}",
            "Advantage of the key holder": f"{one.key_advantage:z.2f}",
        }
        for attack in result.working.values()
        for name, one in attack.training.items()
    ]


def overfitting_rows(result: Result) -> Rows:
    if not (study := result.overfitting):
        return []
    return [
        {study.setting: word}
        | score_cells(result, point.train_score, point.test_score)
        | {
            name: number(one.mean)
            + ("" if one.predicted is None else f" ({number(one.predicted)})")
            for name, one in point.advantage.items()
        }
        for word, point in swept_points(result).items()
    ]


def swept_points(result: Result) -> dict[str, OverfittingPoint]:
    """The points of the study of overfitting, in order, under their values in words."""
    study = result.overfitting
    assert study is not None
    knob = knob_for(result.draft, f"model.{study.setting}")
    assert knob is not None
    points = sorted(study.points, key=lambda point: knob.order(point.value))
    return {knob.word(point.value): point for point in points}


def experiment_rows(cells: Sequence[Experiment]) -> Rows:
    """Shachor et al.'s Table 2, with each experiment's floor and held-out result beneath it."""
    order = list(dict.fromkeys(cell.title for cell in cells))
    ran = sorted(
        (cell for cell in cells if cell.paper),
        key=lambda cell: (order.index(cell.title), not cell.single),
    )

    def triple(figures: Metrics) -> str:
        tpr = "–" if figures.tpr is None else f"{100 * figures.tpr:.1f}"
        return f"{tpr} | {100 * figures.auc:.0f} | {100 * figures.accuracy:.0f}"

    labels = {"paper": "Paper's protocol", "floor": "Noise floor", "held_out": "Held out"}
    return [
        {"": label} | {f"{cell.name}: {cell.title}": triple(getattr(cell, key)) for cell in ran}
        for key, label in labels.items()
    ]


def indicator_rows(study: Sequence[Indicator]) -> Rows:
    """Ali et al.'s Table I."""
    return [
        {"Preparation": row.attack, "Indicator": row.indicator}
        | {
            f"RTA({rate})": share_cell(estimate(value, row.rta_interval[rate]))
            for rate, value in row.rta.items()
        }
        for row in study
    ]

"""The tables of particular attacks and studies, as rows of text."""

from collections.abc import Sequence
from typing import Any

from mia_engine.review.tables import score_name, score_text, working
from mia_engine.review.wording import number_with, percent, percent_with

Json = dict[str, Any]
Rows = list[dict[str, str]]

ADVERSARIES = {
    "4": "Likeliest value (Adversary 4)",
    "6": "One random try (Adversary 6)",
    "7": "Every value tried (Adversary 7)",
}


def side_tables(result: Json) -> dict[str, Rows]:
    """Those that this result has, by title."""
    attacks = working(result)
    cells = attacks.get("ensemble", {}).get("experiments", [])
    flagged = [row for row in result.get("groups", {}).get("rows", []) if row["above_rest"]]
    tables = {
        "Groups that leak more than the rest": group_rows(flagged),
        "Attacks with a fixed rule": rule_rows(result),
        "Guessing a sensitive column": attribute_rows(result["attribute"])
        if "attribute" in attacks
        else [],
        "Honest and colluding training": colluding_rows(result) if "colluding" in attacks else [],
        "One attack against many (TPR at 1% FPR | AUC | accuracy)": experiment_rows(cells)
        if len(cells) > 1
        else [],
        "Preparations against indicators": indicator_rows(result.get("indicators", [])),
        "Advantage as the model overfits: measured, and predicted": overfitting_rows(result)
        if "overfitting" in result
        else [],
    }
    return {title: rows for title, rows in tables.items() if rows}


def group_rows(groups: Sequence[Json]) -> Rows:
    def finding(row: Json) -> str:
        if row["small"]:
            return "too small to judge"
        if row["flagged"]:
            return "leaks more than the rest" if row["above_rest"] else "leaks"
        # Significant and not flagged: members and non-members differ even without the model.
        return "inconclusive" if row["p_value"] < 0.05 else "no evidence"

    return [
        {
            "Group": row["group"],
            "Members": f"{row['members']:,}",
            "Non-members": f"{row['non_members']:,}",
            "AUC": "" if row["small"] else number_with(row["auc"], row["auc_interval"]),
            "Finding": finding(row),
        }
        for row in groups
    ]


def rule_rows(result: Json) -> Rows:
    """Yeom et al.'s Table 1. Precision is for equally many members and non-members."""
    return [
        {
            "Attack": name,
            "Precision": "" if one["precision"] is None else f"{one['precision']:.3f}",
            "Recall": f"{one['recall']:.3f}",
            "Advantage": number_with(one["advantage"], one["advantage_interval"]),
            "Predicted": f"{one['theory']['advantage']:.2f}" if "theory" in one else "",
        }
        for name, one in working(result).items()
        if "recall" in one
    ]


def attribute_rows(found: Json) -> Rows:
    guessers = {ADVERSARIES[name]: one for name, one in found["adversaries"].items()}
    return [
        {
            f"Guessing {found['column']}": name,
            "Right on members": percent(one["members"]),
            "Right on non-members": percent(one["non_members"]),
            "Advantage": number_with(one["advantage"], one["advantage_interval"]),
        }
        for name, one in (
            guessers | {"Without the model (imputation)": found["imputation"]}
        ).items()
    ]


def colluding_rows(result: Json) -> Rows:
    return [
        {
            "Training": name,
            f"Train {score_name(result)}": score_text(result, one["train_score"]),
            f"Test {score_name(result)}": score_text(result, one["test_score"]),
            "AUC of the loss attack": f"{one['loss_auc']:.2f}",
            "Advantage of the key holder": f"{one['key_advantage']:z.2f}",
        }
        for name, one in result["attacks"]["colluding"]["training"].items()
    ]


def overfitting_rows(result: Json) -> Rows:
    study = result["overfitting"]
    return [
        {
            study["setting"]: f"{point['value']:g}",
            f"Train {score_name(result)}": score_text(result, point["train_score"]),
            f"Test {score_name(result)}": score_text(result, point["test_score"]),
        }
        | {
            name: f"{one['mean']:z.2f}"
            + ("" if one["predicted"] is None else f" ({one['predicted']:.2f})")
            for name, one in point["advantage"].items()
        }
        for point in study["points"]
    ]


def experiment_rows(cells: Sequence[Json]) -> list[dict[str, str]]:
    """Shachor et al.'s Table 2, with each experiment's floor and held-out result beneath it."""
    order = list(dict.fromkeys(cell["title"] for cell in cells))
    ran = sorted(
        (cell for cell in cells if "paper" in cell),
        key=lambda cell: (order.index(cell["title"]), not cell["single"]),
    )

    def triple(figures: Json) -> str:
        tpr = "–" if figures["tpr"] is None else f"{100 * figures['tpr']:.1f}"
        return f"{tpr} | {100 * figures['auc']:.0f} | {100 * figures['accuracy']:.0f}"

    return [
        {"": label} | {f"{cell['name']}: {cell['title']}": triple(cell[key]) for cell in ran}
        for key, label in (
            ("paper", "Paper's protocol"),
            ("floor", "Noise floor"),
            ("held_out", "Held out"),
        )
    ]


def indicator_rows(study: Sequence[Json]) -> list[dict[str, str]]:
    """Ali et al.'s Table I."""
    return [
        {"Preparation": row["attack"], "Indicator": row["indicator"]}
        | {
            f"RTA({rate})": "too few records"
            if value is None
            else percent_with(value, row["rta_interval"][rate])
            for rate, value in row["rta"].items()
        }
        for row in study
    ]

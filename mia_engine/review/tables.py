"""A result as rows of text, the same in the terminal and on the screen."""

from collections.abc import Sequence
from typing import Any

from mia_engine.review.wording import is_rough, number_with, percent, percent_with

Json = dict[str, Any]


def working(result: Json) -> Json:
    return {name: one for name, one in result["attacks"].items() if one["status"] == "ok"}


def target_facts(result: Json) -> dict[str, str]:
    target = result["target"]
    facts = {"Members": f"{target['members']:,}", "Non-members": f"{target['non_members']:,}"}
    if target["train_score"] is not None:
        facts["Train accuracy"] = f"{target['train_score']:.1%}"
        facts["Test accuracy"] = f"{target['test_score']:.1%}"
    if target.get("epsilon"):
        facts["ε spent"] = f"{target['epsilon']:.2f}"
    return facts


def rate_cell(result: Json, attack: Json, key: str, rate: float) -> str:
    value = attack[key][str(rate)]
    if value is None:
        return "too few records"
    rough = ", rough" if is_rough(rate, result["target"]["non_members"]) else ""
    return percent_with(value, attack[f"{key}_interval"][str(rate)]) + rough


def attack_rows(result: Json) -> list[dict[str, str]]:
    rates = (
        (0.001, 0.01)
        if result["target"] and result["target"]["non_members"] >= 1000
        else (0.01, 0.1)
    )
    return [
        {
            "Attack": name,
            "AUC": number_with(one["auc"], one["auc_interval"]),
            **{
                f"TPR at {percent(rate)} FPR": rate_cell(result, one, "tpr_at_fpr", rate)
                for rate in rates
            },
            "RTA to 1%": rate_cell(result, one, "rta", 0.01),
            "Advantage": number_with(one["advantage"], one["advantage_interval"]),
            "p-value": "<0.001" if one["p_value"] < 0.001 else f"{one['p_value']:.3f}",
        }
        for name, one in working(result).items()
    ]


def ensemble_sentence(attack: Json) -> str:
    paper = attack["paper_protocol"]
    return (
        f"The ensemble's AUC is {paper['auc']:.2f} by the paper's protocol, whose noise floor is "
        f"{paper['noise_floor']:.2f}. Held out, it is {attack['auc']:.2f}."
    )


def flat_settings(draft: Json) -> Json:
    """A spec by its dotted keys. Files go by their names, since each run has its own copy."""
    from pathlib import Path

    from mia_engine.data.settings import FILE_KEYS

    flat = {}
    for section, values in draft.items():
        pairs = values.items() if isinstance(values, dict) else [("", values)]
        for name, value in pairs:
            if section == "data" and name in FILE_KEYS:
                value = Path(value).name
            flat[f"{section}.{name}".rstrip(".")] = (
                ", ".join(value) if isinstance(value, list) else value
            )
    return flat


def differences(results: Sequence[Json]) -> dict[str, list[Any]]:
    """The settings in which runs differ. One that only some of them have is not a difference."""
    flats = [flat_settings(result["spec"]) for result in results]
    keys = dict.fromkeys(key for flat in flats for key in flat)
    values = {key: [flat.get(key) for flat in flats] for key in keys}
    return {
        key: each
        for key, each in values.items()
        if len({one for one in each if one is not None or key.startswith("data.")}) > 1
    }


def comparison_rows(results: Sequence[Json]) -> list[dict[str, str]]:
    changed = differences(results)
    names = list(dict.fromkeys(name for result in results for name in working(result)))
    rows = []
    for at, result in enumerate(results):
        attacks, score = working(result), (result["target"] or {}).get("test_score")
        rows.append(
            {
                "Run": result["run"],
                **{key: "" if each[at] is None else str(each[at]) for key, each in changed.items()},
                "Test accuracy": "" if score is None else f"{score:.1%}",
                "Verdict": result["verdict"]["level"],
                **{
                    f"{name} AUC": f"{attacks[name]['auc']:.3f}" if name in attacks else ""
                    for name in names
                },
            }
        )
    return rows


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


def run_labels(results: Sequence[Json]) -> list[str]:
    """Short names that tell runs apart: by the settings that differ, where those are few."""
    changed = differences(results)
    if len(changed) > 2:
        changed = {key: changed[key] for key in ("model.name", "data.dataset") if key in changed}
    labels = [
        ", ".join(
            f"{key.partition('.')[2] or key} {each[at]}".removeprefix("name ").removeprefix(
                "dataset "
            )
            for key, each in changed.items()
            if each[at] is not None and key != "attacks"
        )
        for at in range(len(results))
    ]
    if len(set(labels)) == len(labels) and all(labels):
        return labels
    return [
        f"{label} {result['run'][-8:]}".strip()
        for label, result in zip(labels, results, strict=True)
    ]

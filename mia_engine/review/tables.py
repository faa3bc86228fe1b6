"""A result as rows of text, the same in the terminal and on the screen."""

from typing import Any

from mia_engine.review.wording import is_rough, number_with, percent, percent_with

Json = dict[str, Any]


def working(result: Json) -> Json:
    return {name: one for name, one in result["attacks"].items() if one["status"] == "ok"}


def leading_attack(result: Json) -> str:
    """The attack that the verdict quotes, or else the one with the highest AUC."""
    attacks = working(result)
    return str(
        result["verdict"].get("attack") or max(attacks, key=lambda name: attacks[name]["auc"])
    )


def score_name(result: Json) -> str:
    return "R²" if result["target"]["task"] == "regression" else "accuracy"


def score_text(result: Json, score: float) -> str:
    return f"{score:.2f}" if result["target"]["task"] == "regression" else f"{score:.1%}"


def target_facts(result: Json) -> dict[str, str]:
    target = result["target"]
    facts = {"Members": f"{target['members']:,}", "Non-members": f"{target['non_members']:,}"}
    if target["train_score"] is not None:
        for side in ("Train", "Test"):
            facts[f"{side} {score_name(result)}"] = score_text(
                result, target[f"{side.lower()}_score"]
            )
    if target.get("epsilon"):
        facts["ε spent"] = f"{target['epsilon']:.2f}"
    if "epsilon" in result:
        facts["ε is at least"] = f"{result['epsilon']['lower_bound']:.2f}"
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

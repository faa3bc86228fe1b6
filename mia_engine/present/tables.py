"""A result as rows of text, the same in the terminal and on the screen."""

from pathlib import Path

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.core.wording import fine_percent, is_rough, number_with, percent, percent_with
from mia_engine.review.figures import Counted
from mia_engine.review.result import Result
from mia_engine.review.result.attacks import Estimate, Measured
from mia_engine.review.shortage import FEW_NON_MEMBERS, is_unbounded, why_no_figure

Rows = list[dict[str, str]]


def score_name(result: Result) -> str:
    return result.facts.score.name


def score_text(result: Result, score: float) -> str:
    return result.facts.score.text(score)


def score_cells(result: Result, train: float | None, test: float | None) -> dict[str, str]:
    """A model's two scores under their headings, or nothing if it has none."""
    if train is None or test is None:
        return {}
    name = score_name(result)
    return {f"Train {name}": score_text(result, train), f"Test {name}": score_text(result, test)}


def target_facts(result: Result) -> dict[str, str]:
    target = result.facts
    facts = {"Members": f"{target.members:,}", "Non-members": f"{target.non_members:,}"}
    facts |= score_cells(result, target.train_score, target.test_score)
    if target.epsilon:
        facts["ε spent"] = f"{target.epsilon:.2f}"
    if result.epsilon:
        whose = "A person's ε" if result.epsilon.of_people else "ε"
        facts[f"{whose} is at least"] = f"{result.epsilon.lower_bound:.2f}"
    return facts


def file_name(result: Result, key: str) -> str:
    """The name of the user's file under this key. An earlier release kept only its copy's."""
    section, _, name = key.partition(".")
    return result.files.get(key) or Path(result.draft[section][name]).name


def share_cell(found: Estimate | None) -> str:
    """One attack's share, which only a want of non-members can leave unmeasured."""
    return percent_with(found.value, found.interval) if found else FEW_NON_MEMBERS


def found_cell(counted: Counted) -> str:
    """What the strongest of these attacks finds, or why there is no such figure."""
    figure = counted.largest()
    return share_cell(figure.estimate) if figure else why_no_figure(counted).cell


def rate_cell(result: Result, found: Estimate | None, rate: float) -> str:
    """A share of members found, marked where this rate rests on few false alarms."""
    others = result.facts.non_members
    rough = found and (is_rough(rate, others) or is_unbounded(found, rate, others))
    return f"{share_cell(found)}, rough" if rough else share_cell(found)


def tpr_cell(result: Result, attack: Measured, rate: float) -> str:
    """An attack's TPR, with the rate that it is read at, if a tie stops short of this one."""
    cell, reached = rate_cell(result, attack.tpr_at(rate), rate), attack.tie_stops_at.get(str(rate))
    if reached is None:
        return cell
    return f"{cell}, tied at {fine_percent(reached)} FPR" if reached else f"{cell}, top scores tied"


def attack_rows(result: Result) -> Rows:
    many = result.target and result.target.non_members >= 1000
    return [
        {
            "Attack": name,
            "AUC": number_with(one.auc, one.auc_interval),
            **{
                f"TPR at {percent(rate)} FPR": tpr_cell(result, one, rate)
                for rate in ((0.001, 0.01) if many else (0.01, 0.1))
            },
            "RTA to 1%": rate_cell(result, one.rta_at(0.01), 0.01),
            "Advantage": number_with(one.advantage, one.advantage_interval),
            "p-value": "<0.001" if one.p_value < 0.001 else f"{one.p_value:.3f}",
        }
        for name, one in result.working.items()
    ]


def skipped_lines(result: Result) -> list[str]:
    """Name a preset's attacks that did not apply, with the reason. They leave no gap.

    One that found nothing to read in the file, or does not count, is left to the file's section.
    """
    alike: dict[str, list[str]] = {}
    for name, one in result.not_run.items():
        if one.gap and name not in result.missing:
            alike.setdefault(one.reason, []).append(ATTACKS[name].title)
    return [
        f"{', '.join(titles)} {'were' if len(titles) > 1 else 'was'} skipped. {reason}"
        for reason, titles in alike.items()
    ]


def ensemble_sentence(attack: Measured) -> str:
    """The three AUCs of an attack that searches subsets. Any other attack has no such sentence."""
    if not (paper := attack.paper_protocol):
        return ""
    return (
        f"The ensemble's AUC is {paper.auc:.2f} by the paper's protocol, whose noise floor is "
        f"{paper.noise_floor:.2f}. Held out, it is {attack.auc:.2f}."
    )

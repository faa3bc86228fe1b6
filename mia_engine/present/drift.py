"""On a split that the user gave: what differed, what is left, and what would undo the finding."""

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.core.wording import number_with, percent, percent_with, some_names
from mia_engine.metrics.significance import TOP_SHARES
from mia_engine.review.figures import figure_of_test
from mia_engine.review.proof import Proof
from mia_engine.review.result import Result
from mia_engine.review.result.drift import Drift, Hidden

AS_MEASURED = "The charts and tables show the figures as measured, with no allowance for this."


def drift_lines(result: Result) -> dict[str, str]:
    """Sentences under their titles. There are none where nothing had to be allowed for."""
    drift, verdict = result.drift, result.verdict
    if drift is None or not result.working or drift.is_unknowable:
        return {}
    if not drift.differ and not Proof(result).is_overruled:
        return {}
    lines = {"What differed": _differed(result, drift), "What is left": _left(result, drift)}
    if verdict.hidden:
        lines["What would undo it"] = hidden_sentence(verdict.hidden)
    return lines


def hidden_sentence(hidden: Hidden) -> str:
    sentence = (
        "A difference that the records do not show would undo the finding if it explained "
        f"{percent(hidden.undoes)} of what is left of both the scores and membership."
    )
    if not hidden.allowed_for:
        return sentence
    return f"{sentence} The verdict already allows for one of {percent(hidden.allowed_for)}."


def _differed(result: Result, drift: Drift) -> str:
    records, difficulty = result.baselines["records"], result.baselines.get("difficulty")
    sentences = []
    if drift.set_aside:
        sentences.append(f"Set aside, as it records the split: {some_names(drift.set_aside)}.")
    if drift.columns_before_matching:
        sentences.append(f"Before matching: {some_names(drift.columns_before_matching)}.")
    if records.columns:
        sentences.append(f"The groups differ in {some_names(records.columns)}.")
    if records.fired:
        auc = records.tests["auc"].value
        sentences.append(f"The records alone tell them apart with an AUC of {auc:.2f}.")
    if difficulty and difficulty.fired:
        auc = difficulty.tests["auc"].value
        sentences.append(f"Non-members are harder to predict in themselves (AUC {auc:.2f}).")
    if not any(one.fired for one in result.baselines.values()):
        matched = "The matched groups show no difference, though matching can leave some."
        slight = "Nothing clearly, but a slight difference in the records may explain the lead."
        sentences.append(matched if drift.differ else slight)
    return " ".join(sentences)


def _left(result: Result, drift: Drift) -> str:
    if drift.barely_overlap:
        return "That cannot be measured: hardly any member has a non-member like it."
    name, test = result.leading_attack, result.verdict.test or "auc"
    attack = result.working[name]
    if attack.adjusted is None:
        return "That was not measured."
    left, before = figure_of_test(result, name, test, adjusted=True), attack.tests[test].value
    if test == "auc":
        figure = f"has an AUC of {number_with(left.value, left.interval)}, from {before:.2f}"
        chance = "0.50"
    else:
        figure = (
            f"has {percent_with(left.value, left.interval)} members among its top "
            f"{percent(TOP_SHARES[test])}, from {percent(before)}"
        )
        chance = percent(result.facts.members / result.facts.records)
    sentences = [
        f"With that allowed for, the {ATTACKS[name].title} attack {figure}. Guessing has {chance}."
    ]
    if not Proof(result).shows_a_leak:
        hidden = " and a hidden difference" if drift.differ else ""
        sentences.append(f"No attack keeps more than chance{hidden} could give.")
        return " ".join(sentences)
    for rate in (0.01, 0.1):
        if found := attack.weighted_tpr_at(rate):
            sentences.append(
                f"Against non-members weighted to be like the members (in effect "
                f"{attack.adjusted.effective_non_members:,} of them), it finds "
                f"{percent_with(found.value, found.interval)} at {percent(rate)} false alarms."
            )
            break
    return " ".join(sentences)

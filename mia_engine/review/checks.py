"""Reasons to doubt a result. Each warning has a stable code, an explanation and a remedy."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mia_engine.attacks.evidence import Evidence
from mia_engine.data.records import Records
from mia_engine.metrics.curve import Roc
from mia_engine.metrics.intervals import auc_interval
from mia_engine.shadows.bank import Shadows
from mia_engine.spec import Spec

Json = dict[str, Any]

ENOUGH_RECORDS = 100
_SIZE_TOLERANCE = 0.1
_SCORE_TOLERANCE = 0.03
_STANDARD_ERRORS = 2

_SHIFTS = {
    "records": "can be told apart from the records alone",
    "difficulty": "differ in how hard they are to predict",
}


def _warning(code: str, explanation: str, remedy: str) -> Json:
    return {"code": code, "message": f"{explanation} {remedy}", "remedy": remedy}


def record_warnings(records: Records, baselines: dict[str, Json]) -> Iterator[Json]:
    members, others = int(records.member.sum()), int((~records.member).sum())
    twins = records.in_both
    if any(twins):
        yield _warning(
            "duplicates",
            f"{twins[1]:,} of the {others:,} non-members also occur among the members. The model "
            "has seen them, so they hide leakage.",
            "Remove them from the non-members, and audit again.",
        ) | {"share": twins[1] / others}
    sizes = {"members": members - twins[0], "non-members": others - twins[1]}
    if short := [
        f"{ENOUGH_RECORDS - size} more {name}"
        for name, size in sizes.items()
        if size < ENOUGH_RECORDS
    ]:
        yield _warning(
            "few-records",
            f"There are {sizes['members']:,} members and {sizes['non-members']:,} non-members"
            f"{' that occur in one group only' if any(twins) else ''}. "
            f"It takes at least {ENOUGH_RECORDS} of each to bound a leak.",
            f"Add {' and '.join(short)}.",
        )
    if fired := {name: one for name, one in baselines.items() if one["fired"]}:
        ways = " and ".join(
            f"{_SHIFTS[name]} (AUC {one['tests']['auc']['value']:.2f})"
            for name, one in fired.items()
        )
        columns = baselines["records"].get("columns")
        named = f" They differ in {', '.join(columns)}." if columns else ""
        yield _warning(
            "distribution-shift",
            f"Members and non-members {ways}, without asking the model.{named} An attack can "
            "mistake such a difference for a leak.",
            "Draw both groups at random from one pool, or audit matched groups (data.match)."
            + " Remove any column that came from the model or the split." * bool(columns),
        )
    if records.task_guessed:
        read, other = (
            ("numbers", "classification") if records.regression else ("classes", "regression")
        )
        yield _warning(
            "task-guessed",
            f"The label could be classes or numbers, and was read as {read}.",
            f"If that is wrong, set data.task to {other}.",
        )


def model_warnings(evidence: Evidence, spec: Spec) -> Iterator[Json]:
    facts, member = evidence.target.facts, evidence.records.member
    own_split = spec.data.own_split
    if (
        own_split
        and not spec.trains_target
        and auc_interval(Roc.of(member, -evidence.loss), 0.01)[1] < 0.5
    ):
        yield _warning(
            "swapped",
            "The model does clearly better on the non-members than on the members.",
            "Check that train and test are not the wrong way round.",
        )
    if own_split and not spec.trains_target and not spec.as_is and _is_at_chance(evidence):
        yield _warning(
            "outputs-at-chance" if spec.data.predictions else "model-at-chance",
            "Even on its training records, the model's answers are no better than guesses. They "
            "may not belong to these labels, and then no leak could have shown.",
            "Check that rows and labels line up, and that the model got the features that it "
            "was trained on, in the same order and units.",
        )
    if facts.get("stores_rows"):
        yield _warning(
            "stores-rows",
            "This kind of model keeps training rows inside it. Anyone who has its file can read "
            "them, with no attack at all.",
            "Share its answers only, or use another kind of model.",
        )
    if spec.as_is and own_split:
        yield _warning(
            "claimed-membership",
            "This model is audited as it is. Membership is your claim, and nothing here tests its "
            "pre-training data.",
            "Check that it was tuned on these members, and not on these non-members.",
        )
    elif spec.as_is:
        yield _warning(
            "no-true-members",
            "This model is audited as it is, on groups drawn at random, so it was not trained on "
            "one and kept from the other. Nothing here tests its pre-training data.",
            "Fine-tune it here, or give its real training set: membership is your claim.",
        )
    empty, cut = facts.get("empty_texts", 0), facts.get("cut_texts", 0)
    if empty or cut:
        yield _warning(
            "odd-texts",
            f"Empty texts: {empty:,}. Texts cut short to fit the model: {cut:,}.",
            "Raise model.length, or remove them, if they are many.",
        )


def _is_at_chance(evidence: Evidence) -> bool:
    """Whether the members' labels fit the answers no better than shuffled labels would."""
    member = evidence.records.member
    if not evidence.has_outputs or evidence.is_uniform or member.sum() < ENOUGH_RECORDS:
        return False
    outputs, labels = evidence.signals.outputs, evidence.signals.labels[member]
    if outputs.values is None:
        answers = np.exp(outputs.log_probs[member])
        shares = np.bincount(labels, minlength=answers.shape[1]) / len(labels)
        answers -= answers.mean(axis=0)
        answers -= (answers @ shares)[:, None]
        fit, variance = answers[np.arange(len(labels)), labels].sum(), (answers**2 @ shares).sum()
    else:
        answers, labels = outputs.values[member], labels - labels.mean()
        fit, variance = answers @ labels, answers.var() * (labels @ labels)
    return bool(variance > 1e-12 and fit < _STANDARD_ERRORS * np.sqrt(variance))


def shadow_warnings(shadows: Shadows, evidence: Evidence) -> Iterator[Json]:
    """A score differs if it is off by three points, and by three standard errors."""
    size, signals, member = evidence.records.shape.rows, evidence.signals, evidence.records.member
    differences = []
    if abs(shadows.training_size - size) > _SIZE_TOLERANCE * size:
        differences.append(f"train on {shadows.training_size:,} records to its {size:,}")
    misses = signals.loss / (signals.labels.var() or 1) if signals.regression else ~signals.correct
    for where, side, theirs in zip(
        ("training", "unseen"), (member, ~member), shadows.scores, strict=True
    ):
        own, error = signals.score(side), np.std(misses[side]) / np.sqrt(side.sum())
        if abs(own - theirs) > max(_SCORE_TOLERANCE, 3 * error):
            differences.append(f"score {theirs:.2f} on {where} records to its {own:.2f}")
    if differences:
        yield _warning(
            "shadow-mismatch",
            f"The shadow models differ from the target: they {' and '.join(differences)}. "
            "The shadow attacks may understate the leak.",
            "Choose a recipe nearer to the target's, or more shadows.",
        )

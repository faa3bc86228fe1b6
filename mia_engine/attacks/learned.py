"""A classifier of membership, fitted on one half of the records and judged on the other."""

from typing import Literal

import numpy as np

from mia_engine.attacks.attack import Attack, Knowledge, Scores, ranked_within
from mia_engine.attacks.evidence import Evidence
from mia_engine.attacks.tokens.features import text_features
from mia_engine.core.seeds import subseed
from mia_engine.core.settings import Settings, setting
from mia_engine.metrics.curve import unit_ranks
from mia_engine.signals.measures import ClassSignals, ValueSignals

_TOP_OUTPUTS = 3
_MOST_CLASSES_TOLD_APART = 32


class LearnedSettings(Settings):
    classifier: Literal["boosting", "logistic"] = setting(
        "boosting", "What learns to tell members from non-members."
    )
    rounds: int = setting(60, "Rounds of boosting.", stops=(10, 30, 60, 100, 200, 500))


def _features(evidence: Evidence) -> np.ndarray:
    """Ranks, because boosting bins its inputs and a linear model cannot bear heavy tails."""
    signals = evidence.signals
    columns = [unit_ranks(signals.loss)]
    if evidence.records.task.regresses:
        errors = [signals.phi] if isinstance(signals, ValueSignals) else []
        columns += [unit_ranks(column) for column in (*errors, evidence.records.labels)]
    elif evidence.records.task.generates:
        found = text_features(evidence.tokens, evidence.records.person, evidence.seed)
        columns += map(unit_ranks, found)
    elif isinstance(signals, ClassSignals):
        top = np.sort(signals.outputs.log_probs, axis=1)[:, -_TOP_OUTPUTS:]
        columns += [unit_ranks(column) for column in (signals.modified_entropy, *top.T)]
        columns.append(signals.correct)
    labels = evidence.records.class_codes
    commonest = np.argsort(-np.bincount(labels), kind="stable")[:_MOST_CLASSES_TOLD_APART]
    return np.column_stack([*columns, labels[:, None] == commonest]).astype(np.float32)


def _run(evidence: Evidence, settings: LearnedSettings) -> Scores:
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.linear_model import LogisticRegression

    member, features = evidence.records.member, _features(evidence)
    half = evidence.halves
    values = np.empty(len(member))
    for judged in (half == 0, half == 1):
        classifier = LogisticRegression(max_iter=1000)
        if settings.classifier == "boosting":
            classifier = HistGradientBoostingClassifier(
                max_iter=settings.rounds,
                max_depth=3,
                learning_rate=0.08,
                min_samples_leaf=int(np.clip(len(member) // 20, 1, 20)),
                early_stopping=False,
                random_state=subseed(evidence.seed, "learned"),
            )
        classifier.fit(features[~judged], member[~judged])
        values[judged] = classifier.decision_function(features[judged])
    return Scores(ranked_within(values, half), half)


LEARNED = Attack(
    "learned",
    "Learned",
    "Learns from half of the records what members' outputs look like, and judges the other half.",
    LearnedSettings,
    _run,
    seconds=lambda _, size: 0.4 + 1e-5 * size.records,
    knows=Knowledge.EXAMPLES,
    colour="#56B4E9",
    cross_fitted=True,
    suits_any_model=True,
)

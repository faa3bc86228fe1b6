"""Our own attack: each shadow in turn plays the target, and a classifier learns to read them."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from mia_engine.attacks.attack import Attack, Need, Scores
from mia_engine.attacks.stacked.features import features, left_out, look_alikes, side
from mia_engine.seeds import subseed
from mia_engine.settings import Settings, setting

if TYPE_CHECKING:
    from mia_engine.attacks.evidence import Evidence

_MOST_EXAMPLES = 200_000


class StackedSettings(Settings):
    rounds: int = setting(
        100, "Rounds of boosting in the classifier.", stops=(25, 50, 100, 150, 300, 600)
    )


def _run(evidence: Evidence, settings: StackedSettings) -> Scores:
    from sklearn.ensemble import HistGradientBoostingClassifier

    shadows, records = evidence.shadows(), evidence.records
    phi, member, labels = shadows.phi, shadows.member, records.class_codes
    nearby = look_alikes(records.inputs.take(slice(records.audited)), labels)
    inside, out = side(phi, member), side(phi, ~member)
    played = max(2, _MOST_EXAMPLES // records.audited)
    examples = []
    for shadow, own in enumerate(phi[:played]):
        as_in, as_out = left_out(phi, member, shadow)
        examples.append(features(own, inside.without(as_in), out.without(as_out), labels, nearby))
    classifier = HistGradientBoostingClassifier(
        max_iter=settings.rounds,
        learning_rate=0.07,
        max_depth=4,
        min_samples_leaf=min(50, member.size // 20),
        l2_regularization=10,
        early_stopping=False,
        random_state=subseed(evidence.seed, "stacked"),
    )
    classifier.fit(np.vstack(examples), member[:played].ravel())
    target = features(evidence.signals.phi, inside, out, labels, nearby)
    return Scores(classifier.decision_function(target))


STACKED = Attack(
    "stacked",
    "Stacked",
    "Practises on each look-alike model in turn, learning how best to weigh all of the evidence.",
    StackedSettings,
    _run,
    lambda _: {Need.SHADOWS},
    lambda _, size: 0.4 + 1.5e-5 * min(_MOST_EXAMPLES, size.records * size.shadows),
)

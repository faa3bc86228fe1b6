"""Our own attack, which learns from the shadows how to weigh them, as RAPID does (He et al.)."""

from collections.abc import Sequence
from functools import partial
from typing import cast

import numpy as np

from mia_engine.attacks.attack import Attack, Knowledge, Scores, Size
from mia_engine.attacks.evidence import Evidence
from mia_engine.attacks.rounds import STOPS
from mia_engine.attacks.sides import MOST_EXAMPLES
from mia_engine.attacks.stacked.learning import ROUNDS, Signal, stacked_scores
from mia_engine.attacks.stacked.others import from_others, why_not
from mia_engine.attacks.synthetic import stacked_on_tables
from mia_engine.attacks.tokens.calibration import calibrated, standard
from mia_engine.core.settings import Settings, setting
from mia_engine.core.tokens import TokenScores
from mia_engine.models.capability import Capability
from mia_engine.signals.measures import lowest_where_unscored


class StackedSettings(Settings):
    rounds: int = setting(
        ROUNDS,
        "Rounds of boosting in the classifier.",
        stops=STOPS,
        main=True,
    )
    others: bool = setting(
        True,
        "Take out of each answer what the answers on the other records predict. The attacker must "
        "then hold those records too, without knowing which of them are members.",
        label="Use the other records",
    )


def _run(evidence: Evidence, settings: StackedSettings) -> Scores:
    if evidence.table:
        return stacked_on_tables(evidence, settings.rounds)
    shadows = evidence.shadows()
    signals = [(evidence.signals.phi, shadows.phi)]
    if evidence.records.task.generates:
        answers = [shadows.signals(at).outputs for at in range(len(shadows.models))]
        person, seed = evidence.records.person, evidence.seed
        own, *theirs = (
            standard(lowest_where_unscored(calibrated(cast(TokenScores, one), person, seed)))
            for one in (evidence.tokens, *answers)
        )
        signals.append((own, np.array(theirs)))
    return weighed(evidence, signals, settings)


def weighed(evidence: Evidence, signals: Sequence[Signal], settings: StackedSettings) -> Scores:
    """The scores from these signals, and from what the other records predict of the first."""
    others, figures = None, {}
    if settings.others and (reason := why_not(evidence.records)):
        figures = {"others": {"obstacle": reason}}
    elif settings.others:
        others = from_others(evidence, *signals[0])
        figures = {"others": others.figures}
    shadows = evidence.shadows()
    scores = partial(stacked_scores, evidence, shadows.member, signals, settings.rounds)
    values = scores(others)
    # Shadows by a poor guess teach it to trust the others too much.
    if others and shadows.are_guessed:
        values = (values + scores(None)) / 2
    return Scores(values, figures=figures)


def learning_seconds(size: Size) -> float:
    return 0.4 + 1.5e-5 * min(MOST_EXAMPLES, size.records * size.shadows) + 2e-4 * size.records


STACKED = Attack(
    "stacked",
    "Stacked",
    "Practises on look-alike models to learn what gives a member away. It also holds the other "
    "candidates' records, and discounts the part of each answer that theirs predict.",
    StackedSettings,
    _run,
    lambda _: {Capability.SHADOWS},
    lambda _, size: learning_seconds(size),
    colour="#D55E00",
    leads=True,
    reads_early=True,
    early_settings={"others": False},
    suits_any_model=True,
    suits_tables=True,
    table_summary="Makes look-alike tables from known halves of the real rows, and learns from "
    "them which traces a member leaves.",
)
STACKED_GUESS = Attack(
    "stacked-guess",
    "Stacked (no recipe)",
    "As Stacked, for an attacker who is not told how the model was trained, and guesses.",
    StackedSettings,
    _run,
    lambda _: {Capability.GUESS},
    lambda _, size: learning_seconds(size) + 2 * size.shadows * size.model_seconds / size.workers,
    knows=Knowledge.EXAMPLES,
    colour="#A6611A",
    dash="dash",
    slow=True,
    leads=True,
)

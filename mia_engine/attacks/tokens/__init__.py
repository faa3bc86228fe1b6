"""Attacks on a generative model. All read one pass of it, and one of its base model."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mia_engine.attacks.attack import Attack, Knowledge, Scores
from mia_engine.attacks.evidence import Evidence
from mia_engine.attacks.tokens import calibration, published
from mia_engine.core.errors import NotApplicableError
from mia_engine.core.settings import Settings
from mia_engine.models.capability import Capability
from mia_engine.signals.measures import lowest_where_unscored

_ALONE, _WITH_BASE = {Capability.TOKENS}, {Capability.TOKENS, Capability.REFERENCE}


def _attack(
    name: str,
    title: str,
    summary: str,
    settings: type[Settings],
    score: Callable[[Evidence, Any], np.ndarray],
    needs: set[Capability],
    **more: Any,
) -> Attack:
    def run(evidence: Evidence, chosen: Settings) -> Scores:
        return Scores(lowest_where_unscored(score(evidence, chosen)))

    more = {"knows": Knowledge.ANSWERS} | more
    return Attack(name, title, summary, settings, run, lambda _: set(needs), **more)


def _zlib(evidence: Evidence, _: Settings) -> np.ndarray:
    if evidence.tokens.pieces is None:
        raise NotApplicableError("It needs the texts: add the column tokens to the file.")
    return published.zlib_ratio(evidence.tokens)


def _ez(evidence: Evidence, _: Settings) -> np.ndarray:
    if evidence.tokens.is_top is None:
        raise NotApplicableError("It needs the model's top guesses: add is_top to the file.")
    return published.error_zone(evidence.tokens)


def _calibrated(evidence: Evidence, _: Settings) -> np.ndarray:
    if evidence.tokens.pieces is None:
        raise NotApplicableError("It needs the texts: add the column tokens to the file.")
    return calibration.calibrated(evidence.tokens, evidence.records.person, evidence.seed)


ZLIB = _attack(
    "zlib",
    "Zlib",
    "Sets the model's loss on a text against how hard that text is to compress.",
    Settings,
    _zlib,
    _ALONE,
    colour="#999933",
    dash="dot",
)
MIN_K = _attack(
    "min-k",
    "Min-K%",
    "Looks at the tokens that surprise the model most. A training text has no great surprises.",
    published.MinKSettings,
    lambda evidence, settings: published.min_k(evidence.tokens, settings),
    _ALONE,
    colour="#44AA99",
    dash="dashdot",
)
REFERENCE = _attack(
    "reference",
    "Reference",
    "Asks how much better the model knows a text than it did before tuning.",
    published.ReferenceSettings,
    lambda evidence, settings: published.reference(evidence.tokens, settings),
    _WITH_BASE,
    colour="#CC79A7",
)
EZ = _attack(
    "ez",
    "EZ-MIA",
    "Asks whether tuning raised or lowered the tokens that the model still guesses wrongly.",
    Settings,
    _ez,
    _WITH_BASE,
    colour="#AA4499",
    dash="dash",
)
WBC = _attack(
    "wbc",
    "Windows (WBC)",
    "Counts the short stretches of a text that the model knows better than before tuning.",
    Settings,
    lambda evidence, _: published.windows(evidence.tokens),
    _WITH_BASE,
    colour="#7f6fd6",
    dash="dot",
)
CALIBRATED = _attack(
    "calibrated",
    "Token-calibrated",
    "Takes out of each token's gain what the model learnt of the subject, and weighs what is left.",
    Settings,
    _calibrated,
    _WITH_BASE,
    seconds=lambda _, size: 2 + 3e-3 * size.records,
    knows=Knowledge.EXAMPLES,
    colour="#dc3d43",
    leads=True,
)

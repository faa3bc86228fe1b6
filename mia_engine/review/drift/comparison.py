"""The two groups compared without the target, and each attack adjusted for what differs."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from mia_engine.attacks.attack import ranked_within
from mia_engine.core.fingerprint import fingerprint
from mia_engine.core.seeds import stream, subseed
from mia_engine.metrics.significance import holm, three_tests
from mia_engine.metrics.summary import parts_of
from mia_engine.review.drift.adjustment import Adjustment
from mia_engine.review.drift.learners import Guesses
from mia_engine.review.drift.remainders import hidden_by_unlisted, remainders
from mia_engine.review.drift.sample import Sample
from mia_engine.review.drift.weighting import weighted_rates
from mia_engine.review.result.attacks import Baseline
from mia_engine.review.result.drift import Adjusted


@dataclass(frozen=True)
class Unmatched:
    """What `Adjustment` found before matching, which sizes the hidden difference after it."""

    overlap: float
    ease_logit: np.ndarray


@dataclass(frozen=True)
class Comparison:
    """Everything is fitted when it is first needed, and once."""

    sample: Sample
    seed: int
    unmatched: Unmatched | None = None
    _unlisted: dict[str, float] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def guesses(self) -> Guesses:
        return Guesses.of(self.sample, stream(self.seed, "blind baselines"))

    @cached_property
    def adjustment(self) -> Adjustment:
        found = Adjustment.of(self.sample, self.guesses, stream(self.seed, "adjustment"))
        return replace(found, ease_logit=self.unmatched.ease_logit) if self.unmatched else found

    @cached_property
    def baselines(self) -> dict[str, Baseline]:
        """Can the groups be told apart by their `records`, or by their `difficulty`?"""
        guesses = self.guesses
        looks = ranked_within(guesses.membership.mean(axis=1), guesses.half)
        found = {"records": self._baseline("records", looks, guesses.half)}
        if (ease := self.ease) is not None:
            found["difficulty"] = self._baseline("difficulty", ease, None)
        return found

    @property
    def ease(self) -> np.ndarray | None:
        """How easy each record is to predict, if there is anything to predict."""
        return None if self.guesses.ease is None else self.guesses.ease.mean(axis=1)

    @property
    def differ(self) -> bool:
        return any(one.fired for one in self.baselines.values())

    def adjusted(self, scores: np.ndarray, half: np.ndarray | None, loss: np.ndarray) -> Adjusted:
        """One attack's adjusted figures. `loss` is the target's, on the same records."""
        scores = np.asarray(scores, dtype=float)
        adjustment, parts = self.adjustment, parts_of(len(scores), half)
        unlisted = self._hidden_by_unlisted(loss)
        rates, effective = weighted_rates(adjustment, scores, parts, stream(self.seed, "weights"))
        return Adjusted(
            tests=remainders(adjustment, scores, parts, unlisted),
            tpr_at_fpr={rate: one and one[0] for rate, one in rates.items()},
            tpr_at_fpr_interval={rate: one and one[1] for rate, one in rates.items()},
            effective_non_members=effective,
        )

    def _hidden_by_unlisted(self, loss: np.ndarray) -> float:
        """The attacks of an audit share one loss, and so this."""
        if (key := fingerprint(loss)) not in self._unlisted:
            overlap = (self.unmatched or self.adjustment).overlap
            self._unlisted[key] = hidden_by_unlisted(self.adjustment, loss, overlap)
        return self._unlisted[key]

    def _baseline(self, name: str, scores: np.ndarray, half: np.ndarray | None) -> Baseline:
        sample, parts = self.sample, parts_of(len(scores), half)
        tests = three_tests(sample.member, scores, parts, subseed(self.seed, name), sample.person)
        p_value = min(holm([test.p_value for test in tests.values()]))
        return Baseline.model_validate(
            {
                "fired": p_value < 0.05,
                "p_value": p_value,
                "tests": {key: test.to_json() for key, test in tests.items()},
            }
        )

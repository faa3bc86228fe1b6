"""Every stop of the slider for rounds is read from one fit, and is what a fit of its own gives."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier

from mia_engine.attacks import rounds
from mia_engine.attacks.stacked import STACKED
from mia_engine.synthesis.generators import Generator

FEW = {"data.records": 200, "shadows.count": 4}


@pytest.fixture
def fits(monkeypatch):
    """The classifiers that were fitted, each with its examples and the rows that it was asked."""
    seen, kind = [], HistGradientBoostingClassifier
    fit, staged = kind.fit, kind.staged_decision_function

    def noting_fit(self, examples, labels):
        self.given = examples, labels
        return fit(self, examples, labels)

    def noting_staged(self, asked):
        seen.append((self, asked))
        return staged(self, asked)

    monkeypatch.setattr(kind, "fit", noting_fit)
    monkeypatch.setattr(kind, "staged_decision_function", noting_staged)
    monkeypatch.setattr(rounds, "STOPS", (25, 50, 100, 150))
    return seen


def directly(fit, count):
    fitted, asked = fit
    fresh = HistGradientBoostingClassifier(**fitted.get_params() | {"max_iter": count})
    return fresh.fit(*fitted.given).decision_function(asked)


@pytest.mark.parametrize("others", [True, False])
def test_each_stop_has_the_very_scores_of_a_direct_fit(staged, fits, others):
    evidence, settings = staged("breast-cancer", "decision-tree", "stacked", FEW)
    evidence = replace(evidence, cache=lambda: evidence.trainer.cache)
    for count in (50, 25, 100, 150, 50, 7):
        chosen = settings.model_copy(update={"rounds": count, "others": others})
        assert np.array_equal(STACKED.run(evidence, chosen).values, directly(fits[0], count))
    # The audit's own rounds, then every stop at once, and a typed value by itself.
    assert [one.max_iter for one, _ in fits] == [50, 150, 7]


def test_a_table_is_scored_again_without_new_shadow_tables_or_another_fit(
    audited, home, fits, monkeypatch
):
    made, sample = [], Generator.sample
    monkeypatch.setattr(Generator, "sample", lambda *given: made.append(1) or sample(*given))

    def audit(count, more=None):
        keys = FEW | {"generator.name": "copula", "stacked.rounds": count} | (more or {})
        made.clear()
        return audited("anes96", None, ["stacked"], keys)

    audit(50)
    cached = audit(25)
    assert (len(made), len(fits), cached.result().shadows.reused) == (1, 1, 4)
    for cache in cached.caches():
        cache.clear()
    assert np.array_equal(audit(25).scores("stacked"), cached.scores("stacked"))
    assert (len(made), len(fits)) == (5, 2)
    assert audit(25, {"generator.name": "network"}).result().shadows.reused == 0

"""Recited canaries keep a model from passing, and chance does not."""

import numpy as np
import pytest

from mia_engine.data.canaries import RIVALS, Canaries
from mia_engine.present import answer
from mia_engine.review.canaries import recited
from mia_engine.review.change import compare
from mia_engine.review.result.recitation import CanaryRow
from tests.results import LEAK, assessed
from tests.review import test_own_bound
from tests.review.test_change import TEXTS, TOLERANCE, run


def row(repeats, *bits):
    first = sum(one == 10 for one in bits)
    return CanaryRow(repeats=repeats, exposure=np.mean(bits), each=bits, ranked_first=first)


def planted(often, once=(1, 2, 1), controls=(1.4,) * 32):
    return [row(0, *controls), row(1, *once), row(16, *often)]


def tuned(rows, **more):
    target = {"task": "generation"}
    return run(target=target, spec=TEXTS, canaries=[one.to_json() for one in rows], **more)


LEARNT, UNLEARNT = planted((10, 10, 10)), planted((1, 3, 2))


@pytest.mark.parametrize(
    ("rows", "repeats"),
    [
        (LEARNT, [16]),
        (UNLEARNT, []),
        ([], []),
        (planted((10,)), [16]),
        (planted((10, 8, 7)), [16]),
        (planted((10,) * 4 + (1,) * 96), [16]),
        (planted((10, 10, 10), once=(10, 10, 2)), [1, 16]),
        # One lucky code; codes that rose, but not to the top; and a lucky control.
        (planted((10, 1, 2)), []),
        (planted((9, 8, 9)), []),
        (planted((1, 1, 1), controls=(10, 10, *(1,) * 30)), []),
        (planted((10, 10, 10), controls=(10, *(1,) * 31)), [16]),
        (planted((10, 10, 10), controls=(10,) * 32), []),
    ],
)
def test_first_places_count_unless_chance_or_the_controls_explain_them(rows, repeats):
    assert [one.repeats for one in recited(rows)] == repeats


@pytest.mark.parametrize("count", [1, 3, 100])
def test_codes_that_are_merely_easy_to_guess_are_not_recited(count):
    rng = np.random.default_rng(count)
    canaries, alarms = Canaries.draw(count, rng, chat=False), 0
    for _ in range(400):
        rows = canaries.exposures(rng.standard_cauchy(len(canaries.secrets) + RIVALS))
        alarms += bool(recited([CanaryRow(**one) for one in rows]))
    assert alarms <= 4


def test_recited_canaries_leave_the_standing_undecided_everywhere():
    safe, found = (assessed(tuned(rows), TOLERANCE) for rows in (UNLEARNT, LEARNT))
    assert (safe.standing, found.standing, found.outcome) == ("within", "undecided", 4)
    assert found.level == safe.level and "with canaries" in found.next_step
    standing, *_, recital = answer.cards(found)
    assert "recites planted canaries" in standing.summary
    assert recital.tone == "open" and "of 3 planted 16 times, it ranks 3 first" in recital.summary
    assert assessed(tuned(LEARNT, stacked=0.5), TOLERANCE).standing == "beyond"
    assert "recites-canaries" in {one.code for one in assessed(tuned(LEARNT)).findings}


@pytest.mark.parametrize(
    "parts",
    [{"canaries": [one.to_json() for one in LEARNT]}, {"verdict": LEAK | {"recited": True}}],
)
def test_a_recital_also_rules_out_a_bound_on_own_risk(parts):
    found = assessed(test_own_bound.result(0, 0.04, **parts), test_own_bound.BOUND)
    assert found.standing == "undecided" and "recites" in found.tolerance.summary


@pytest.mark.parametrize(
    ("old", "new", "status", "words"),
    [
        (UNLEARNT, LEARNT, 3, "more readily"),
        (LEARNT, planted((10, 10, 10), once=(10, 10, 10)), 3, "more readily"),
        (planted((9, 8, 9)), LEARNT, 4, "came close"),
        ([], LEARNT, 4, "had none"),
        (LEARNT, [], 4, "Only the old one"),
        (LEARNT, LEARNT, 0, "ruled out"),
        (LEARNT, UNLEARNT, 0, "within"),
        ([], UNLEARNT, 0, "within"),
    ],
)
def test_a_comparison_goes_by_the_canaries_too(old, new, status, words):
    change = compare(*(assessed(tuned(rows), TOLERANCE) for rows in (old, new)))
    assert change.outcome == status and words in change.why, change.why

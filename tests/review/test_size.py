"""The size of a leak, and the short sentences of the card that follows it."""

import pytest

from mia_engine.present import answer
from mia_engine.present.brief import ROOM, brief_of, of_assessment
from mia_engine.present.brief.doubts import LONGEST, in_short
from mia_engine.present.brief.things import things_of
from mia_engine.present.size import Size, size_of
from mia_engine.review.findings import RULES_OUT, Finding
from mia_engine.review.verdict import with_verdicts
from mia_engine.runs.store import Run, State
from tests.results import COMPARED, assessed, group, make_result, people, warned
from tests.review.test_change import TEXTS
from tests.review.test_own_bound import result as own_risk_of

SERVED = {"release": "served"}


def attack(auc=0.55, found=(0.02, 0.012, 0.04), auc_high=None):
    """One that surely beats guessing, with this AUC and this share found at 1% false alarms."""
    interval = [auc - 0.03, auc_high or min(1, auc + 0.03)]
    return {
        "auc": auc,
        "auc_interval": interval,
        "tests": {"auc": {"value": auc, "interval": interval, "p_value": 1e-9}},
        "tpr_at_fpr": {"0.01": found[0]},
        "tpr_at_fpr_interval": {"0.01": list(found[1:])},
    }


def judged(attacks, keys=None, target=None, **parts):
    result = make_result(attacks, COMPARED | (target or {}), **parts)
    return assessed(with_verdicts(result, result.groups), keys)


def said(found):
    return " ".join(of_assessment(found).sentences())


def run_in(state, error=None):
    return Run("run", "A run", state, 0, 0, error=error)


@pytest.mark.parametrize(
    ("figures", "size", "tone", "words"),
    [
        (attack(0.55), Size.FAINT, "faint", "leaks a little"),
        (attack(0.6), Size.MODERATE, "moderate", "leaks a fair amount"),
        (attack(0.8), Size.LARGE, "bad", "leaks a lot"),
        (attack(0.98, (0.77, 0.6, 0.8)), Size.LARGE, "bad", "leaks a lot"),
        # An average hides the few who are found for certain.
        (attack(0.55, (0.05, 0.03, 0.08)), Size.MODERATE, "moderate", "a fair amount"),
        (attack(0.55, (0.2, 0.02, 0.4)), Size.LARGE, "bad", "leaks a lot"),
        # A small figure with a wide interval may be a large leak.
        (attack(0.55, (0.02, 0.0, 0.3)), Size.UNSETTLED, "moderate", "leaks who"),
        (attack(0.58, auc_high=0.82), Size.UNSETTLED, "moderate", "leaks who"),
    ],
)
def test_the_words_and_the_tone_follow_the_size(figures, size, tone, words):
    found = judged({"loss": figures})
    card = answer.cards(found)[0]
    assert (size_of(found), card.tone, found.outcome) == (size, tone, 3)
    assert words in card.headline and card.label == "Verdict: leak"


@pytest.mark.parametrize(
    ("parts", "size", "words"),
    [
        ({"groups": group("loss", 0.4)}, Size.LARGE, "(ward is east), at least 35%"),
        (
            {"people": people({"loss": attack(0.9, (0.5, 0.4, 0.6))})},
            Size.LARGE,
            "50% (40–60%) of the people",
        ),
        ({"target": {"stores_rows": True}}, Size.LARGE, "holds training rows"),
        ({"target": {"stores_rows": True}, "keys": SERVED}, Size.FAINT, "only its answers"),
        ({"warnings": warned("duplicates", "shadow-mismatch")}, Size.UNSETTLED, "2% ("),
        ({"pending": ["stacked"]}, Size.UNSETTLED, "2% ("),
    ],
)
def test_a_faint_average_hides_nothing_worse(parts, size, words):
    found = judged({"loss": attack()}, **parts)
    assert size_of(found) == size and words in said(found)


def test_only_a_leak_has_a_size():
    assert size_of(judged({"loss": {}})) is None
    assert size_of(judged({"loss": {}}, warnings=warned("few-records"))) is None


def test_the_standing_leads_and_beyond_is_red_however_faint():
    faint = {"stacked": attack(0.55, (0.04, 0.035, 0.045))}
    beyond, within = (judged(faint, SERVED | {"tolerance.tpr": one}) for one in (0.02, 0.1))
    for found, tone, standing in ((beyond, "bad", "beyond"), (within, "clear", "within")):
        card = of_assessment(found)
        assert (card.tone, card.size) == (tone, Size.FAINT)
        assert card.labels == [f"Your policy: {standing}", "Verdict: leak"]
        assert "who knows how it was trained picks out 4%" in said(found)


def test_what_decides_the_standing_is_on_the_card():
    limit = SERVED | {"tolerance.tpr": 0.1}
    in_a_group = judged({"stacked": attack()}, limit, groups=group("stacked", 0.4))
    assert in_a_group.standing == "beyond" and "(ward is east), at least 35%" in said(in_a_group)
    wide = judged({"stacked": attack(0.6, (0.08, 0.04, 0.16))}, limit)
    assert wide.standing == "undecided" and "as high as 16%" in said(wide)
    assert "stronger one may find far more" in said(judged({"loss": attack()}, limit))


@pytest.mark.parametrize("state", [one for one in State if one != State.FINISHED])
def test_an_unfinished_run_never_passes_and_never_hides_a_leak(state):
    run = run_in(state, "It broke. " * 90)
    assert brief_of(run, judged({"loss": {}})).tone in ("", "open")
    card = brief_of(run, judged({"loss": attack(0.9)}, pending=["stacked"]))
    assert card.tone == ("" if state == State.QUEUED else "bad")
    assert 0 < len(" ".join(card.sentences())) <= ROOM


def test_every_doubt_has_a_few_words_and_is_given_in_full_too():
    codes = [code for code, out in RULES_OUT.items() if out]
    short = {in_short(Finding(code, "Long. " * 50)) for code in codes}
    assert in_short(Finding("of-a-later-release", "Long. " * 50)) not in short
    assert max(map(len, short)) <= LONGEST
    found = judged({"loss": {}}, warnings=warned("guessed-column", "ranks-poorly", "swapped"))
    things = things_of(run_in(State.FINISHED), found)
    assert [one.text.split(".")[0] for one in things] == [
        "swapped",
        "ranks-poorly",
        "guessed-column",
    ]
    assert [bool(one.warning) for one in things] == [True, True, False]


def test_a_recital_is_large_and_on_the_card_though_no_attack_shows_a_leak():
    tallies = {"members": {"tested": 500, "completed": 30}, "base": None}
    tallies["non_members"] = {"tested": 500, "completed": 0}
    shares = {"members": 0.06, "non_members": 0, "base": None}
    extraction = shares | {"members_interval": [0.04, 0.08], "non_members_interval": [0, 0.01]}
    extraction |= {"counts": tallies, "too_short": 0, "p_value": 1e-9}
    extraction["sampled"] = shares | {"tries": 10}
    parts = {"target": {"task": "generation"}, "spec": TEXTS, "extraction": extraction}
    found = judged({"loss": {}}, **parts)
    assert size_of(found) == Size.LARGE and "recites 30 of 500 training texts" in said(found)
    found = judged({"loss": {}}, {"tolerance.tpr": 0.1}, **parts)
    assert of_assessment(found).tone == "open" and "recites 30 of 500" in said(found)


def test_a_bound_on_own_risk_is_on_the_card_where_it_decides():
    limit = {"tolerance.tpr": 0.1, "tolerance.own_share": 0.05}
    beyond, within = (assessed(own_risk_of(*ends), limit) for ends in ((0.1, 0.2), (0, 0.04)))
    assert "Own AUC is above 0.9 for 15% (10–20%), against your 5%." in said(beyond)
    assert within.standing == "within" and "Own AUC" not in said(within)


def test_a_first_reading_is_called_provisional():
    reading = {"attack": "lira-online", "shadows": 4, "planned": 16, "auc": 0.9, "fpr": 0.01}
    reading |= {"tpr": 0.4, "tpr_interval": [0.3, 0.5]}
    found = judged({"loss": {}}, pending=["lira-online"], provisional=reading)
    card = brief_of(run_in(State.RUNNING), found)
    assert card.tone == "provisional" and "decides nothing" in card.sentences()[0]


def test_a_leak_on_average_is_told_after_the_share_picked_out():
    """After a card that said 37%, an AUC of 55% alone would look like a rise."""
    found = judged({"loss": attack(found=(0.01, 0, 0.03))})
    share, average = of_assessment(found).sentences()
    assert "picks out 10% (0–30%) of the training records, at 10% false alarms" in share
    assert average.startswith("A coin tells") and average.endswith("55% (52–58%).")

"""Attacks on the file count unless it is kept, and a published file must be read in full."""

import pytest

from mia_engine.present.answer import answer_cells, cards
from mia_engine.review.assessment import Outcome
from mia_engine.review.change import compare
from mia_engine.review.ladder import ladder
from mia_engine.review.result.groups import Groups
from mia_engine.review.verdict import with_verdicts
from tests.results import COMPARED, assessed, group, make_result, people, surely, warned

QUIET = {"loss": {}, "file-contents": {}, "stacked": {}, "equations": {}}
NOTHING = {"status": "skipped", "reason": "It holds no values.", "gap": False}
FAILED = {"status": "failed", "reason": "The rounds did not settle."}
TREES = {"name": "Trees", "read": True, "holds": "Sums."}
UNKNOWN = {"name": "MyEncoder", "read": False, "holds": "Unknown.", "why": "Its kind is unknown."}
OWN_SPLIT = {"train": "a.csv", "test": "b.csv", "label": "outcome"}
NO_RECIPE = {"model": {}, "target": {"file": "m.onnx"}, "data": OWN_SPLIT}


def audited(attacks=None, parts=(TREES,), target=None, **more):
    target = COMPARED | (target or {})
    file = {"parts": parts} | {side: target.get(side, 500) for side in ("members", "non_members")}
    result = make_result(QUIET | (attacks or {}), target, file=file, **more)
    return with_verdicts(result, Groups(attack="loss", rows=[], not_tested=[]))


def released(result, release, **keys):
    return assessed(result, {"release": release, "tolerance.tpr": 0.1} | keys)


@pytest.mark.parametrize("release", ["served", "internal"])
def test_what_only_the_file_gives_is_said_once_and_fails_nothing(release):
    everyone = {"equations": surely(0.98)}
    result = audited(everyone, people=people(QUIET | everyone), groups=group("equations", 0.9))
    found = released(result, release)
    assert (found.level, found.standing, found.verdict_outcome) == ("no-evidence", "within", 0)
    assert found.figure.estimate.value == 0.01 and not found.result.groups.rows
    assert found.result.people.verdict.level == "no-evidence"
    assert found.result.verdict.summary.count("98%") == 1
    assert "If its file were released, it would give away 98%" in found.result.verdict.if_released
    assert found.stored == result and result.verdict.level == "leak"


@pytest.mark.parametrize("release", ["unstated", "published"])
def test_the_file_counts_otherwise_and_its_attacker_is_named(release):
    found = released(audited({"equations": surely(0.98)}, (TREES, UNKNOWN)), release)
    assert (found.level, found.standing, found.figure.attack) == ("leak", "beyond", "equations")
    assert "a list of candidates that includes the members" in found.result.verdict.summary
    assert "flatters" not in found.result.verdict.summary


def test_values_in_the_file_are_mended_by_removing_them():
    encoder = TREES | {"name": "TargetEncoder", "values": 500, "members_named": 490}
    result = audited({"file-contents": surely(0.98), "stacked": FAILED}, (TREES, encoder))
    found = released(result, "published")
    assert "the values that TargetEncoder holds" in found.next_step
    assert "The values in TargetEncoder single out 490" in found.result.verdict.summary
    assert any("has the model's file, but no shadow" in one.sentence for one in found.findings)


@pytest.mark.parametrize(("by_answers", "keeping_helps"), [(0.01, True), (0.5, False)])
def test_the_next_step_for_a_leaking_file_is_one_that_could_work(by_answers, keeping_helps):
    result = audited({"equations": surely(0.9), "stacked": surely(by_answers)}, spec=NO_RECIPE)
    step = released(result, "published").next_step
    assert "defences" not in step and ("release=served" in step) == keeping_helps
    assert assessed(result).next_step.startswith("State the release")


@pytest.mark.parametrize("fits", ["yes", "unknown"])
def test_members_are_not_assumed_where_the_files_sums_show_them(fits):
    result = audited(target={"fits_members_better": False})
    result = with_verdicts(result.replace(file=result.file.replace(fit={"fits": fits})))
    assert ("this assumes that" in result.verdict.summary) == (fits == "unknown")


def test_a_list_with_fewer_non_members_is_said_to_flatter():
    result = audited({"equations": surely(0.9)}, target={"members": 800, "non_members": 200})
    assert "200 against 800, which flatters the attacker" in result.verdict.summary
    assert "candidates" not in audited({"stacked": surely(0.9)}).verdict.summary


@pytest.mark.parametrize(
    ("release", "standing", "is_said"),
    [("published", "undecided", True), ("unstated", "within", True), ("served", "within", False)],
)
def test_an_unread_part_is_named(release, standing, is_said):
    found = released(audited(parts=(TREES, UNKNOWN)), release)
    assert found.standing == standing
    assert any("MyEncoder" in one.sentence for one in found.findings) == is_said
    assert ("MyEncoder" in found.tolerance.summary) == (release == "published")


@pytest.mark.parametrize("tpr", [0, 0.1])
def test_no_evidence_from_an_unread_published_file_says_why_it_is_no_pass(tpr):
    found = released(audited(parts=(TREES, UNKNOWN)), "published", **{"tolerance.tpr": tpr})
    each = cards(found)
    said = " ".join(card.summary for card in each)
    assert (found.level, found.verdict_outcome) == ("no-evidence", Outcome.OPEN)
    assert {card.tone for card in each} == {"open"} and "not read in full" in each[-1].headline
    assert said.count("MyEncoder") == 1 and "earlier release" not in said
    assert answer_cells(found, [])["Verdict"] == "no evidence (file unread)"


def test_a_failed_solver_is_no_evidence_of_safety_and_stops_no_served_model():
    result = audited({"equations": FAILED}, [TREES | {"read": False, "why": FAILED["reason"]}])
    found, served = released(result, "published"), released(result, "served")
    assert (found.level, found.standing) == ("inconclusive", "undecided")
    assert "not read: Trees" in found.tolerance.summary
    assert (served.level, served.standing, served.findings) == ("no-evidence", "within", ())


def test_nothing_to_read_is_no_gap():
    found = released(audited({"file-contents": NOTHING}), "published")
    assert (found.level, found.standing, found.findings) == ("no-evidence", "within", ())


def test_a_file_that_was_never_held_is_unread():
    outputs = {"model": {}, "data": {"predictions": "p.csv", "drawn": "random"}}
    for spec, remedy in (({}, "Audit it again"), (outputs, "Audit the model itself")):
        result = with_verdicts(make_result({"loss": {}, "stacked": {}}, COMPARED, spec=spec))
        found = released(result, "published")
        assert found.standing == "undecided" and found.next_step.startswith(remedy)


def test_a_file_that_does_not_fit_its_members_passes_only_where_it_is_kept():
    result = audited(warnings=warned("file-misfit"))
    for release, passes in (("published", False), ("unstated", False), ("served", True)):
        found = released(result, release)
        assert found.level == "no-evidence" and (found.standing == "within") == passes
        assert (compare(found, found).outcome is Outcome.PASS) == passes


def test_a_published_file_with_no_recipe_is_held_to_a_guess():
    result = audited(spec=NO_RECIPE, warnings=warned("guessed-recipe"))
    found = released(result, "published")
    assert (found.standing, found.tolerance.holds_for) == ("within", "other-shadows")
    assert released(result, "published", **{"tolerance.attacker": "recipe"}).standing == "undecided"
    needless = audited(spec={"shadows": {"recipe": "guess"}}, warnings=warned("guessed-recipe"))
    assert released(needless, "published").next_step == "Set shadows.recipe to own."


def test_hiding_the_answers_is_no_cure_for_a_file_that_is_handed_over():
    result = audited(spec={"defence": {"labels_only": True}})
    standings = [released(result, one).standing for one in ("published", "unstated", "served")]
    assert standings == ["undecided", "undecided", "within"]


def test_a_run_of_the_last_release_is_compared_for_the_stated_release():
    old = with_verdicts(make_result({"loss": {}, "stacked": {}}, COMPARED))
    new = audited({"equations": surely(0.98)})
    served, unstated = ({"release": one} for one in ("served", "unstated"))
    assert compare(assessed(old, served), assessed(new, served)).outcome is Outcome.PASS
    change = compare(assessed(old, unstated), assessed(new, unstated))
    assert change.outcome is Outcome.OPEN and "Audit the old version again" in change.why


def test_a_file_that_had_nothing_to_read_has_passed_that_attack():
    clean, listing = (assessed(audited({"file-contents": one})) for one in (NOTHING, surely(0.9)))
    assert compare(clean, listing).direction == "worse"
    assert compare(listing, clean).outcome is Outcome.PASS


def test_a_new_version_does_not_pass_by_becoming_unreadable():
    old = audited({"equations": surely(0.9)})
    new = audited({"equations": NOTHING}, [UNKNOWN])
    assert compare(assessed(old), assessed(new)).outcome is Outcome.OPEN
    each = (released(one, "published") for one in (audited(), audited(parts=(TREES, UNKNOWN))))
    assert (change := compare(*each)).outcome is Outcome.OPEN and "MyEncoder" in change.why
    unread = audited(parts=(TREES, UNKNOWN))
    for release, outcome in (("published", Outcome.OPEN), ("served", Outcome.PASS)):
        assert compare(*[released(unread, release)] * 2).outcome is outcome


def test_the_top_rung_is_weak_with_white_box_alone():
    top = ladder(audited({"equations": surely(0.9)}))[-1]
    assert (top.attack, top.weak) == ("equations", False)
    assert ladder(make_result({"loss": {}, "white-box": surely(0.2)}))[-1].weak

"""What is said of a model's file, wherever it is shown."""

import pytest

from mia_engine.present import file_parts, file_secret, ladder, model_file
from mia_engine.present.report.drawing import svg
from mia_engine.review.result.file import FileRead, SecretFound
from tests.results import assessed, judged, make_result, surely

ATTACKS = {"loss": surely(0.04), "equations": surely(0.46)}
LISTS = [
    {"listed": listed, "fpr": 0.01, "tpr": tpr, "tpr_interval": tpr and (tpr - 0.01, tpr + 0.01)}
    for listed, tpr in ((0.5, 0.08), (1, 0.46), (0.9, 0.2), (0.1, None))
]
PARTS = [
    {"name": "scaler", "read": True, "holds": "Means."},
    {"name": "encoder", "read": True, "holds": "Postcodes.", "values": 40, "members_named": 31},
    {"name": "Custom", "read": False, "holds": "Not known.", "why": "Its class is unknown."},
]


def with_file(attacks=ATTACKS, **more):
    file = {"parts": PARTS, "members": 500, "non_members": 500, "coverage": LISTS}
    return judged(make_result(attacks, file=file | more))


def test_the_file_stands_beside_the_answers_and_a_saboteur_is_neither():
    result = with_file(ATTACKS | {"colluding": surely(0.9)})
    by_answers, by_file = model_file.strongest_by_access(result)
    assert (by_answers.value, by_file.value) == (0.04, 0.46)
    said = model_file.on_found(result)
    assert said.index("46%") < said.index("on its answers") < said.index(" 4% (")


@pytest.mark.parametrize("release", ["unstated", "published", "served", "internal"])
def test_a_file_that_is_kept_still_shows_its_figures_and_says_that_they_do_not_count(release):
    said = " ".join(model_file.in_brief(assessed(with_file(), {"release": release})))
    assert "46%" in said and "list" in said
    assert ("do not count" in said) == (release in ("served", "internal"))


def test_fewer_non_members_than_members_flatter_the_attacker():
    even, few = (model_file.in_brief(assessed(with_file(non_members=one))) for one in (500, 100))
    assert "flatter" in " ".join(few) and "flatter" not in " ".join(even)


def test_the_lists_go_from_the_fullest_and_one_too_short_to_measure_is_left_out():
    result = with_file()
    assert model_file.on_coverage(result).endswith("with 90%, 20% (19–21%); with 50%, 8% (7–9%).")
    chart = model_file.list_chart(result)
    assert chart.data[["listed", "found"]].to_numpy().tolist() == [
        [1, 0.46],
        [0.9, 0.2],
        [0.5, 0.08],
    ]
    assert svg([chart]).startswith("<svg")
    assert model_file.list_chart(with_file(coverage=LISTS[1:2])) is None


def test_a_short_list_does_not_hide_that_the_file_lists_its_members_outright():
    result = with_file(ATTACKS | {"file-contents": surely(0.97)})
    half = model_file.coverage(result)[-1]
    for said in (model_file.on_coverage(result), model_file.on_list(result, half)):
        assert "8% (7–9%)" in said and "still finds 97%" in said
    assert list(model_file.list_chart(result).figure["data"][-1]["y"]) == [0.97, 0.97]
    assert "still" not in model_file.on_list(with_file(ATTACKS | {"file-contents": {}}), half)


def test_unread_parts_come_first_with_their_reason_and_mark_the_top_rung():
    result = with_file()
    rows = file_parts.part_rows(result.file)
    assert [(row["Part"], row["Read"]) for row in rows] == [
        ("Custom", "No"),
        ("encoder", "Yes"),
        ("scaler", "Yes"),
    ]
    assert "Its class is unknown." in rows[0]["What it holds"] and "31" in rows[1]["What it holds"]
    *_, figure, attack = ladder.ladder_rows(result)[-1].values()
    assert figure.startswith("46%") and "unread" in figure and attack == "Equations"


def test_every_unread_part_is_named():
    parts = [PARTS[2] | {"name": f"step {at}"} for at in range(7)]
    said = file_parts.on_unread(FileRead(parts=parts))
    assert all(one["name"] in said for one in parts)
    assert file_parts.on_unread(FileRead(parts=PARTS[:2])) == ""


def test_a_short_table_of_parts_keeps_every_unread_one_and_counts_the_rest():
    file = FileRead(parts=[PARTS[0]] * 5 + [PARTS[2]] * 3)
    assert [row["Part"] for row in file_parts.part_rows(file, 2)] == [*["Custom"] * 3, "5 more"]


@pytest.mark.parametrize(
    ("fit", "says"),
    [
        ({"fits": "yes", "trained_on": 500}, "matches the records that were given as members."),
        ({"fits": "no", "trained_on": 900}, "about 900 training rows, and 500 members were given."),
        (None, "could not be told."),
    ],
)
def test_whether_the_file_fits_is_always_said(fit, says):
    assert model_file.on_fit(with_file(fit=fit).file).endswith(says)


def test_values_are_masked_until_asked_for():
    held = {"what": "postcodes", "values": ["AB1", "CD2"], "outcomes": ["ill", "well"], "total": 40}
    masked, shown = (
        str(file_parts.value_rows({"encoder": [held]}, reveal=one)) for one in (False, True)
    )
    assert not any(one in masked for one in ("AB1", "CD2", "ill", "well"))
    assert "AB1 → ill; CD2 → well; and 38 more" in shown


@pytest.mark.parametrize(("right", "adds"), [(0.99, True), (0.83, False)])
def test_a_secret_is_the_files_leak_only_beyond_the_guess(right, adds):
    figures = {"right_interval": (right - 0.02, right), "guessed_interval": (0.78, 0.84)}
    found = SecretFound(column="income", members=800, right=right, guessed=0.81, **figures)
    assert ("not shown to add" not in file_secret.on_secret(found)) == adds


@pytest.mark.parametrize(
    ("result", "state", "says"),
    [
        ({"spec": {"data": {"predictions": "a.csv"}, "model": {}}}, {}, "“My model”"),
        ({"spec": {"data": {"dataset": "wikitext-2"}, "model": {"name": "causal-lm"}}}, {}, "kind"),
        ({"pending": ["equations"]}, {"active": True}, "being read"),
        ({"pending": ["equations"]}, {}, "Resume"),
        ({"rules": 1}, {}, "An earlier release"),
        ({}, {}, "were not chosen"),
        ({}, {"can_run_again": False}, "start a new audit"),
        ({"spec": {"data": {"python": "SVC"}, "model": {}}}, {}, "call audit() again"),
    ],
)
def test_a_run_with_no_reading_says_what_would_give_one(result, state, says):
    state = {"active": False, "can_run_again": True} | state
    assert says in model_file.why_not_read(make_result({"loss": {}}, **result), **state)


def test_a_failed_attack_gives_its_reason_and_no_figure():
    failed = {"equations": {"status": "failed", "reason": "The solver did not settle."}}
    result = with_file(ATTACKS | failed, coverage=[])
    assert [*model_file.attack_rows(result)[0].values()][1] == "Failed. The solver did not settle."
    assert model_file.on_found(result) == ""


def test_a_run_can_be_widened_by_the_attacks_that_read_the_file():
    wider = model_file.with_readers(make_result({"loss": {}}).spec)
    assert {*wider.attacks} == {"loss", "equations", "file-contents"}
    assert model_file.with_readers(wider) is None
    assert file_secret.secret_setting(wider).key == "equations.secret"

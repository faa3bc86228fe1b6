"""A review from launch to gate: what it decides goes with the run, and with those made from it."""

import json

import pytest

from mia_engine import audit_predictions
from mia_engine.runs.choices import choice_of
from mia_engine.runs.manager import Runs
from mia_engine.runs.reviews import ReviewLog
from mia_engine.runs.store import State
from mia_engine.spec.presets import build_spec

OUTPUTS = "audit --predictions p.csv --attack loss --set data.drawn=random --json"


@pytest.fixture
def run(cli, predictions):
    predictions(1000).to_csv("p.csv", index=False)
    return cli(OUTPUTS)["run"]


def test_show_and_the_gates_go_by_the_review_as_it_is_now(cli, run):
    assert "needs one" in cli(f"show {run} --fail-on-tolerance", status=2).stderr
    cli(f"review {run} --set tolerance.tpr=5% --set tolerance.attacker=answers --fail-on-tolerance")
    assert cli(f"show {run} --json --fail-on-tolerance")["tolerance"]["standing"] == "within"
    cli(f"review {run} --set release=published --fail-on-tolerance", status=4)
    for line in (f"show {run}", f"resume {run}"):
        assert "Undecided" in cli(line, "--fail-on-tolerance", status=4).stdout


def test_a_launch_takes_a_reviews_keys(cli, run, predictions):
    keys = "--set release=Served --set Model-Name=Scorecard --set prior=10%"
    review = cli("review", cli(f"{OUTPUTS} {keys}")["run"], "--json")
    assert (review["release"], review["model_name"], review["prior"]) == (
        "served",
        "Scorecard",
        0.1,
    )
    for save in (True, False):
        found = audit_predictions(
            predictions(), ["loss"], settings={"release": "published"}, save=save
        )
        assert found.to_dict()["assessment"]["release"] == "published"
    count = len(Runs().latest())
    for typed, cause in (
        ("relase=served", "mean 'release'"),
        ("release=open", "release cannot be"),
    ):
        assert cause in cli(OUTPUTS, f"--set={typed}", status=2).stderr
    assert len(Runs().latest()) == count


def test_a_share_is_typed_alike_everywhere(cli, run):
    keys = {"tolerance": {"tpr": "5%", "fpr": "0.1 %"}, "decision": {"fpr": "3%"}}
    spec = build_spec(
        {"data": {"train": "a.csv", "label": "y", "held_out": "25%"}, "model": "knn"} | keys
    )
    assert (spec.tolerance.tpr, spec.tolerance.fpr) == (0.05, 0.001)
    assert (spec.decision.fpr, spec.data.held_out) == (0.03, 0.25)
    assert cli(f"compare {run} {run} --margin 5% --json")["margin"] == 0.05
    for margin in ("1.5", "-0.1", "101%", "nan", "wide", "%"):
        assert (
            "--margin is a share" in cli(f"compare {run} {run} --margin={margin}", status=2).stderr
        )


def test_a_reports_tolerance_keeps_the_runs_rate(cli, run, tmp_path):
    run = cli(f"{OUTPUTS} --set tolerance.tpr=30% --set tolerance.fpr=10%")["run"]
    cli(f"report {run} --out r.html --tolerance 20% --prior 1%")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "at most 20% of members found at 10% false" in page
    assert "changes the stored review. By that, which tolerates at most 30%" in page
    assert "Audit it again with" in cli(f"review {run} --set data.drawn=random", status=2).stderr


@pytest.mark.parametrize(
    ("command", "name"), [("export", "a.mia"), ("report", "a.pdf"), ("report", "a.html")]
)
def test_no_out_replaces_a_file_of_another_kind(cli, run, tmp_path, command, name):
    own = (tmp_path / "p.csv").read_bytes()
    (tmp_path / name).write_bytes(own)
    for out in ("p.csv", name):
        cli(f"{command} {run} --out {out}", status=2)
        assert (tmp_path / out).read_bytes() == own
    (tmp_path / name).unlink()
    for _ in range(2):
        cli(f"{command} {run} --out {name}")


def test_a_result_in_python_follows_its_review(cli, predictions):
    found = audit_predictions(predictions(1000), ["loss"], settings={"data.drawn": "random"})
    run = found.to_dict()["run"]
    cli(f"review {run} --set tolerance.tpr=5% --set tolerance.attacker=answers")
    assert "within" in repr(found)
    Runs().delete(run)
    assert found.to_dict()["tolerance"]["standing"] == "within"


def test_a_run_that_has_not_finished_is_not_compared(cli, run):
    other = cli(OUTPUTS)["run"]
    cli(f"compare {run} {other} --fail-on-worse")
    Runs().store.update(other, only_if=State.FINISHED, state=State.CANCELLED)
    for flags in ([], ["--fail-on-worse"]):
        assert "has not finished" in cli(f"compare {run} {other}", *flags, status=4).stdout


def test_only_the_new_runs_own_tolerance_passes_it(cli, run, predictions):
    predictions(1000, lift=0.25).to_csv("p.csv", index=False)
    new, policy = cli(OUTPUTS)["run"], "--set tolerance.tpr=10% --set tolerance.attacker=answers"
    cli(f"review {run} {policy}")
    assert "showed no leak" in cli(f"compare {run} {new} --fail-on-worse", status=4).stdout
    cli(f"review {new} {policy}")
    cli(f"compare {run} {new} --fail-on-worse")


def test_a_comparison_takes_the_old_runs_release_if_the_new_one_states_none(cli):
    audit = "audit --dataset anes96 --attack loss --json --model"
    old, new = (cli(audit, model)["run"] for model in ("decision-tree", "knn"))
    cli(f"review {old} --set release=published")
    assert "would be published" in cli(f"compare {old} {new} --fail-on-worse", status=3).stdout


def test_a_column_that_the_old_review_protects_must_be_in_the_new_run(cli, run, predictions):
    predictions(1000).assign(ward=["east", "west"] * 1000).to_csv("p.csv", index=False)
    old = cli(OUTPUTS)["run"]
    cli(f"compare {old} {run} --fail-on-worse")
    cli(f"review {old} --set groups.columns=Ward")
    assert "no groups by ward" in cli(f"compare {old} {run} --fail-on-worse", status=4).stdout


def test_a_published_model_that_stores_its_rows_is_never_confirmed_within(cli):
    audit = "audit --dataset anes96 --model knn --attack loss,rmia --set shadows.count=4 --json"
    run = cli(audit, "--set=release=served")["run"]
    assert "confirmed within" in cli(f"defend {run} --tolerance 50% --fail-on-tolerance").stdout
    cli(f"review {run} --set release=published")
    assert {one.standing for one in Runs().defences_of(run)} == {"beyond"}
    again = json.loads(
        cli(f"defend {run} --tolerance 50% --fail-on-tolerance --json", status=3).stdout
    )
    assert "holds training rows" in again["recommendation"]
    assert not any(one["confirms"] for one in again["trials"])


@pytest.mark.parametrize(
    ("each", "exposed", "outcome"),
    [(1000, (0, 0), "confirmed"), (1000, (0, 0.3), "not borne out"), (40, (0, 0), "unsettled")],
)
def test_a_confirmation_needs_the_same_answer_and_an_answer(
    cli, predictions, each, exposed, outcome
):
    predictions(each, exposed=exposed[0]).to_csv("p.csv", index=False)
    runs, first = Runs(), cli(OUTPUTS, "--set=release=served")["run"]
    runs.review(first).add(ReviewLog(chosen_from=3))
    check = runs.confirm(first)
    assert runs.review(check).read().release == "served"
    if exposed[1]:
        predictions(each, exposed=exposed[1]).to_csv("p.csv", index=False)
        runs.delete(check)
        runs.store.update(cli(OUTPUTS)["run"], only_if=State.FINISHED, confirms=first)
    assert choice_of(runs, runs.get(first), runs.review(first).assess()).outcome == outcome

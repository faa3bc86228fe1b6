"""Every gate, screen, table and report gives one answer, for random results and reviews."""

import json
import sys

import numpy as np
import pytest

from mia_engine.cli import main
from mia_engine.present.brief import brief_of
from mia_engine.present.brief.lines import Rank
from mia_engine.present.history import history_of, history_rows
from mia_engine.present.report.source import ReportSource
from mia_engine.present.report.summary import summary
from mia_engine.review.verdict import with_verdicts
from mia_engine.runs.manager import Runs
from mia_engine.ui.run_list import _badge
from tests.results import COMPARED, group, make_result, people, surely, warned

STATUS = {"no-evidence": 0, "within": 0, "leak": 3, "beyond": 3, "inconclusive": 4, "undecided": 4}
TONES = {"leak": {"faint", "moderate", "bad"}, "beyond": {"bad"}}
TONES |= {"no-evidence": {"clear"}, "within": {"clear"}}
TONES |= {"inconclusive": {"open"}, "undecided": {"open"}}
COLOURS = {"clear": ":green", "bad": ":red", "open": ":orange"}
COLOURS |= {"faint": ":yellow", "moderate": ":orange"}
HIDING = ["outputs-at-chance", "shadow-mismatch", "few-records", "dependent-records"]


def drawn_result(spec, rng):
    """Figures for the spec's attacks, with some of all that can go wrong."""
    size = rng.choice([0.01, 0.01, 0.03, 0.3])
    attacks = {
        name: surely(rng.choice([0.01, size]), rng.choice([0.01, 0.04])) for name in spec.attacks
    }
    for name in ("white-box", "equations"):
        if name in attacks and rng.random() < 0.35:
            attacks[name] = surely(0.6)
    if rng.random() < 0.1:
        attacks["stacked"] = {"status": "failed", "reason": "It crashed."}
    attacks = {name: attacks[name] for name in spec.attacks}
    rows, codes = rng.random() < 0.15, [code for code in HIDING if rng.random() < 0.05]
    parts = {"warnings": warned(*codes, *["stores-rows"][:rows])}
    if rng.random() < 0.2:
        parts["groups"] = group("loss", rng.choice([0.02, 0.06, 0.4]))
    if rng.random() < 0.2:
        parts["people"] = people({"loss": surely(rng.choice([0.01, 0.5]), 0.03)})
    target = COMPARED | {"stores_rows": bool(rows), "test_score": rng.random()}
    is_read = "equations" in attacks and rng.random() < 0.8
    parts["file"] = {"parts": [{"name": "Forest", "read": is_read, "holds": "Counts."}]}
    result = make_result(attacks, target, spec=spec.to_draft(), **parts)
    return with_verdicts(result, result.groups)


@pytest.fixture
def command(cli, monkeypatch, capsys):
    """A command's exit status and output, whatever they are."""

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["mia", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        assert ended.value.code in (0, 3, 4), err
        return ended.value.code, json.loads(out) if "--json" in arguments else out

    return call


@pytest.fixture
def rng(request, monkeypatch):
    """Each audit gets a drawn result in place of a measured one."""
    rng = np.random.default_rng(request.param)

    def run_audit(folder, *_, **__):
        folder.save_result(drawn_result(folder.spec(), rng).replace(run=folder.path.name))

    monkeypatch.setattr("mia_engine.pipeline.audit.run_audit", run_audit)
    for place in ("cli.reviewing", "present.reviewed", "present.report.source"):
        monkeypatch.setattr(f"mia_engine.{place}.limit_of", lambda *_: None, raising=False)
    return rng


def launch(command, rng, version):
    review = {
        "tolerance.tpr": rng.choice(["0", "5%", "10%", "10%"]),
        "tolerance.attacker": rng.choice(["any", "any", "answers", "recipe"]),
        "release": rng.choice(["unstated", "served", "published"]),
        "model_name": "Scorecard",
        "model_version": version,
    }
    gate = "--fail-on-leak" if review["tolerance.tpr"] == "0" else "--fail-on-tolerance"
    strong = ("stacked", "white-box", "equations")
    attacks = ["loss", *(one for one in strong if rng.random() < 0.8)]
    settings = [f"--set={key}={value}" for key, value in review.items()]
    status, printed = command(
        *("audit", "--dataset=digits", "--model=random-forest", f"--attack={','.join(attacks)}"),
        *(*settings, gate, "--json"),
    )
    return gate, status, printed


def check_that_a_pass_is_earned(printed):
    """Stated here without the table of findings, so that a wrong row of it fails."""
    found, codes = printed["assessment"], {one["code"] for one in printed["warnings"]}
    attacker = printed.get("tolerance", {}).get("attacker")
    assert not codes & set(HIDING) - ({"shadow-mismatch"} if attacker == "answers" else set())
    if found["standing"] is None:
        assert "stores-rows" not in codes and not any(
            row["flagged"] for row in printed["groups"]["rows"]
        )
        return
    assert "stores-rows" not in codes or found["release"] != "published"
    assert found["release"] != "published" or all(one["read"] for one in printed["file"]["parts"])
    ran = {name for name, one in printed["attacks"].items() if one["status"] == "ok"}
    assert attacker == "answers" or {"stacked", "white-box"} & ran
    assert found["figure"]["interval"][1] <= printed["tolerance"]["tpr"]


@pytest.mark.parametrize("rng", range(10), indirect=True)
def test_every_gate_and_page_agrees(command, rng):
    runs, answers = Runs(), []
    for version in range(4):
        gate, status, printed = launch(command, rng, version)
        run, level = printed["run"], printed["verdict"]["level"]
        standing = printed.get("tolerance", {}).get("standing")
        assert status == STATUS[standing or level]
        if status == 0:
            check_that_a_pass_is_earned(printed)
        assert command("show", run, gate, "--json") == (status, printed)
        reviewed = command("review", run, gate, "--json")
        assert (reviewed[0], reviewed[1]["assessment"]) == (status, printed["assessment"])
        assert reviewed[1]["tolerance"].get("standing") == standing
        assert command("review", run, "--fail-on-leak")[0] == STATUS[level]
        card = brief_of(runs.get(run), runs.review(run).assess())
        tone, headline = card.tone, card.headline
        page = summary(ReportSource(runs, run, {}, show_records=False))
        assert tone == page.tone and tone in TONES[standing or level]
        assert f"{headline} [" in command("show", run)[1]
        # Whatever decides the answer has found room on the card.
        needed = [one.text for one in card.lines if one.rank <= Rank.FIGURE]
        assert needed and set(needed) <= set(card.sentences())
        assert page.headline == headline.replace("your", "the reviewer’s")
        listed = next(one for one in command("runs", "--json")[1] if one["run"] == run)
        assert (listed["verdict"], listed["standing"]) == (level, standing)
        assert _badge(runs, runs.get(run)).startswith(COLOURS[tone])
        if "in one group" in page.headline:
            assert "ward is east" in dict(page.points)["Who is most at risk."]
        answers.append((run, level, standing, printed))

    rows = history_rows(history_of(runs, "Scorecard"), 0.01)
    for at, (row, (run, level, standing, printed)) in enumerate(zip(rows, answers, strict=True)):
        assert row["Verdict"] == level.replace("-", " ")
        assert row.get("Standing", "none set") == (standing or "none set")
        if at:
            status, change = command(
                "compare", answers[at - 1][0], run, "--fail-on-worse", "--json"
            )
            words = {0: ("passes", "better"), 3: ("worse",), 4: ("undecided", "cannot be compared")}
            assert row["Since the last"] in words[status]
            assert (change["change"] == "worse") == (status == 3)
            codes = {one["code"] for one in printed["warnings"]}
            assert status or not codes & set(HIDING) - {"shadow-mismatch"}

    run, release = answers[-1][0], answers[-1][3]["assessment"]["release"]
    status, defended = command("defend", run, "--fail-on-tolerance", "--json")
    results = {one["result"]["run"]: one["result"] for one in defended["trials"]}
    for trial, result in results.items():
        assert command("show", trial, "--json")[1] == result
        assert result["assessment"]["release"] == release
    within = {trial for trial, one in results.items() if one["tolerance"]["standing"] == "within"}
    held = [one for one in defended["trials"] if {one["confirms"], one["result"]["run"]} <= within]
    assert (status == 0) == bool(held) == ("confirmed within" in defended["recommendation"])
    for one in held:
        check_that_a_pass_is_earned(one["result"])

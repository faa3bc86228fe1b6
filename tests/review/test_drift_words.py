"""What differed, what is left and what would undo it, wherever a result is shown."""

from html import unescape

import numpy as np
import pytest

from benchmarks.shifted import shifted
from mia_engine import audit_predictions
from mia_engine.cli.display import print_result
from mia_engine.present.drift import drift_lines
from mia_engine.present.report import render
from mia_engine.review.result.attacks import TESTS
from mia_engine.runs.manager import Runs


def lines_of(table, **settings):
    audited = audit_predictions(table, ["loss"], settings=settings)
    return audited, drift_lines(Runs().folder(audited.to_dict()["run"]).result())


def test_the_terminal_the_notebook_and_the_report_say_the_same(capsys):
    table = shifted(0, 500, lift=1)
    table["<b>age"] = np.random.default_rng(0).normal(size=1000) + 0.5 * table["member"]
    audited, lines = lines_of(table)
    assert len(lines) == 3 and "differ in <b>age." in lines["What differed"]
    run = audited.to_dict()["run"]
    print_result(Runs().get(run), Runs().review(run).assess())
    pages = [audited._repr_html_(), render(run, "html").decode()]
    assert not any("<b>age" in page for page in pages)
    for text in (capsys.readouterr().out, *map(unescape, pages)):
        assert all(line in " ".join(text.split()) for line in lines.values())


@pytest.mark.parametrize(
    ("settings", "said"),
    [({}, "No attack keeps more than"), ({"data.match": True}, "Before matching: x")],
)
def test_with_no_leak_there_is_no_finding_to_undo(settings, said):
    _, lines = lines_of(shifted(0, 400, shift=0.6), **settings)
    assert list(lines) == ["What differed", "What is left"] and said in " ".join(lines.values())


def test_groups_that_are_alike_need_no_words(predictions):
    assert lines_of(predictions(200, lift=2))[1] == {}


def test_matched_groups_from_the_first_rules_still_count_as_differing(result_with):
    test = {"value": 0.5, "interval": [0.4, 0.6], "p_value": 1.0}
    quiet = {"fired": False, "p_value": 1.0, "tests": dict.fromkeys(TESTS, test)}
    result = result_with(
        {"loss": {}}, rules=1, baselines={"records": quiet | {"left": {"auc": 0.6}}}
    )
    assert not result.groups_are_alike and drift_lines(result) == {}
    assert result.to_json()["baselines"]["records"]["left"] == {"auc": 0.6}

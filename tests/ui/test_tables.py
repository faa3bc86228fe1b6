"""What the screens rest on for a synthetic table: its words, its figures and the demo's rules."""

import re

import pytest

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.present.figures import table_measures
from mia_engine.review.result.table_measures import Risk
from mia_engine.spec.keys import settings_in
from mia_engine.spec.presets import build_spec
from mia_engine.ui.demo import is_allowed
from mia_engine.ui.results.sweep import sweepable

MADE_HERE = {"data": {"dataset": "anes96"}, "generator": {"name": "trees"}}
GIVEN = {"data": {"synthetic": "made.csv", "train": "real.csv"}}


@pytest.mark.parametrize("draft", [MADE_HERE, GIVEN])
def test_no_control_or_attack_speaks_of_a_model(draft):
    spec = build_spec(draft)
    tolerance = [one for one in settings_in(spec) if one.section == "tolerance"]
    said = [f"{one.label} {one.knob.help}" for one in (*sweepable(spec).values(), *tolerance)]
    said += [ATTACKS[name].summary_for(of_a_table=True) for name in spec.attacks]
    assert any(one.startswith("Shadow tables") for one in said)
    assert [one for one in said if re.search("model|train", one, re.IGNORECASE)] == []


def test_each_attack_on_a_table_has_a_colour_of_its_own():
    colours = [one.colour for one in ATTACKS.values()]
    assert [colours.count(ATTACKS[name].colour) for name in build_spec(GIVEN).attacks] == [1] * 3


def test_the_demo_makes_tables_but_takes_none():
    assert is_allowed(build_spec(MADE_HERE))
    assert not is_allowed(build_spec(GIVEN))
    assert not is_allowed(build_spec(MADE_HERE | {"data": {"file": "real.csv"}}))


@pytest.mark.parametrize("share", [0.0, 1.0])
def test_risks_are_drawn_at_either_extreme_and_names_stay_text(share):
    rates = {"members_rate": share, "control_rate": 0, "risk": share, "interval": (0, share)}
    risks = {f"<b>{at}": Risk(attacks=9, control_attacks=9, **rates) for at in range(20)}
    chart = table_measures.risk_chart(risks, "Risks")
    assert chart.figure.layout.yaxis.ticktext[0] == "&lt;b&gt;0"
    assert (len(chart.figure.data[0].x), len(chart.data)) == (table_measures.MOST_PLOTTED, 20)
    assert "all 20" in chart.how_to_read
    assert table_measures.success_chart(risks).figure.data[0].x[0] == share

"""Which attack a move is judged by, and which curves are drawn while its attacks arrive."""

from mia_engine.present.changes import curves_to_draw, step_line
from mia_engine.spec.keys import with_settings
from mia_engine.spec.presets import build_spec
from tests.results import LEAK, assessed, finds, make_result

ATTACKS = ["loss", "lira-online", "stacked"]
SPEC = build_spec({"data": {"dataset": "anes96"}, "model": "decision-tree", "attacks": ATTACKS})


def step(shares, changes):
    """The attacks that have no share yet are still to come."""
    found = {
        name: finds(one, 0.8 * one, 1.2 * one) for name, one in zip(ATTACKS, shares, strict=False)
    }
    return assessed(make_result(found, spec=with_settings(SPEC, changes).to_draft(), verdict=LEAK))


BEFORE = step([0.1, 0.5, 0.3], {"model.max_depth": 8})


def test_the_ghost_waits_for_its_attack_and_stays_with_it():
    arrived = [step([0.05, 0.1, 0.4][:count], {"model.max_depth": 4}) for count in range(4)]
    ghost = ("lira-online", "ghost")
    assert [curves_to_draw(BEFORE, one) for one in arrived] == [
        [("loss", "awaited"), ("lira-online", "awaited"), ("stacked", "awaited")],
        [("loss", "now"), ("lira-online", "awaited"), ("stacked", "awaited")],
        [ghost, ("loss", "now"), ("lira-online", "now"), ("stacked", "awaited")],
        [ghost, ("loss", "now"), ("lira-online", "now"), ("stacked", "now")],
    ]
    lines = [step_line(BEFORE, one)[1] for one in arrived]
    assert all(line.startswith("measuring…") for line in lines[:2])
    assert all(line.startswith("members found by LiRA online 50% → 10% at") for line in lines[2:])
    # The line must not pass for a fall in the leak when another attack has taken over.
    assert "but Stacked finds 40%" in lines[3]


def test_an_attack_whose_setting_moved_is_the_one_compared():
    after = step([0.1, 0.5, 0.45], {"model.max_depth": 8, "stacked.rounds": 300})
    assert curves_to_draw(BEFORE, after)[0] == ("stacked", "ghost")
    assert step_line(BEFORE, after)[1].startswith("members found by Stacked 30% → 45%")

"""Which attack a move is judged by, and which curves are drawn while its attacks arrive."""

from mia_engine.present.changes import curves_to_draw, step_line
from mia_engine.spec.keys import with_settings
from mia_engine.spec.presets import build_spec
from tests.results import LEAK, assessed, finds, make_result, surely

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


def test_the_line_keeps_the_rate_of_false_alarms_that_the_card_quoted():
    def at_depth(depth, share, keys=None):
        """A leak that is clear only at 10% false alarms."""
        loss = surely(0.16, 0.16)
        loss["tpr_at_fpr"]["0.1"] = share
        loss["tpr_at_fpr_interval"]["0.1"] = [share - 0.05, share + 0.05]
        spec = with_settings(SPEC, {"attacks": ["loss"], "model.max_depth": depth}).to_draft()
        return assessed(make_result({"loss": loss}, spec=spec, verdict=LEAK), keys or {})

    before = at_depth(8, 0.37)
    assert before.figure.chance == 0.1
    assert "37% → 12% at 10% false alarms" in step_line(before, at_depth(4, 0.12))[1]
    with_a_limit = at_depth(4, 0.12, {"tolerance.tpr": 0.05})
    assert "at 1% false alarms" in step_line(before, with_a_limit)[1]

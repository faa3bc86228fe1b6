"""Where the screens keep repairs out."""

import pytest

from mia_engine.core.errors import InputError
from mia_engine.present.naming import distinctions
from mia_engine.runs.manager import Runs
from mia_engine.spec.drafts import from_keys
from mia_engine.spec.presets import build_spec
from mia_engine.spec.sections import ToleranceSettings
from mia_engine.ui.demo import DemoRuns

KEYS = {"data.dataset": "digits", "model.name": "decision-tree", "attacks": "loss,equations"}
OF_A_TRIAL = {"repair.method": "tighter", "repair.draw": 7, "equations.shorter_lists": False}


def spec(keys):
    return build_spec(from_keys(keys.items()))


def test_the_demo_repairs_nothing():
    visitor = DemoRuns("a", ())
    with pytest.raises(InputError, match="does not repair"):
        visitor.launch(spec(KEYS | OF_A_TRIAL))
    with pytest.raises(InputError, match="does not repair"):
        visitor.try_repairs("20300101-00000000", ToleranceSettings(tpr=0.2))
    assert Runs().latest() == []


def test_what_a_search_sets_is_not_listed_among_a_runs_settings():
    assert distinctions(spec(KEYS | OF_A_TRIAL | {"seed": 3})) == ["Seed 3"]

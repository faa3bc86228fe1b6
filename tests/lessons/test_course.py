"""What holds for every lesson."""

import re
import subprocess
import sys
import tomllib

import pytest

from mia_engine.core.home import dashboard_folder
from mia_engine.present.lessons.ahead import SLOW_STEPS, compute_stops
from mia_engine.present.lessons.course import course
from mia_engine.spec.presets import build_spec

GLOSSARY = tomllib.loads((dashboard_folder() / "assets" / "glossary.toml").read_text("utf-8"))
every_lesson = pytest.mark.parametrize("lesson", course(), ids=lambda lesson: lesson.name)


@every_lesson
def test_predictions_can_be_answered_and_shown(lesson):
    for prediction in lesson.predictions:
        assert prediction.answer in prediction.options
        assert lesson.positions(prediction.moves) != lesson.positions()
        for name, position in lesson.positions(prediction.moves).items():
            assert position in lesson.controls[name].stops
        assert lesson.explain(prediction) != prediction.because


@pytest.mark.parametrize("name", SLOW_STEPS)
def test_once_a_lesson_has_computed_ahead_no_stop_trains_anything(name):
    lesson, step = next(one for one in course() if one.name == name), SLOW_STEPS[name][0]
    compute_stops(lesson)
    trained = step.cache_info().misses
    for control, one in lesson.controls.items():
        for stop in one.stops:
            lesson.view({control: stop})
    assert step.cache_info().misses == trained


def test_the_answers_place_is_no_clue():
    places = [one.options.index(one.answer) for lesson in course() for one in lesson.predictions]
    assert max(map(places.count, places)) < len(places) / 2


@every_lesson
def test_the_words_are_defined_sourced_and_give_no_pass_mark(lesson):
    assert set(lesson.terms) <= set(GLOSSARY)
    assert re.search("[Ss]imulated|Real handwriting", lesson.source)
    assert not re.search(r"\b(anonymous|safe|compliant)\b", lesson.model_dump_json(), re.I)


@every_lesson
def test_the_matching_audit_is_valid_and_says_if_it_needs_the_network(lesson):
    spec = build_spec(lesson.audit.spec)
    is_offline = spec.data.dataset in {"digits", "breast-cancer", "anes96", "diabetes"}
    assert is_offline or (spec.data.generates and "download" in lesson.audit.text.lower())
    assert [name for name in spec.attacks if spec.obstacle(name)] == []


def test_lessons_import_no_heavy_library():
    script = (
        "import sys; from mia_engine.present.lessons.course import course;"
        "[lesson.view() for lesson in course()];"
        "print(*{'torch', 'transformers', 'xgboost', 'sklearn', 'streamlit'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""

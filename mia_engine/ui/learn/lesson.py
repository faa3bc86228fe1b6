"""One lesson, from its question to its real audit."""

import streamlit as st

from mia_engine.present.lessons.ahead import compute_ahead
from mia_engine.present.lessons.course import Lesson, course
from mia_engine.spec.presets import build_spec
from mia_engine.ui.demo import is_allowed
from mia_engine.ui.frame import asset, link
from mia_engine.ui.launch import open_new_run
from mia_engine.ui.learn.experiment import experiment, predict
from mia_engine.ui.learn.game import play
from mia_engine.ui.learn.markup import definitions, eyebrow
from mia_engine.ui.visitor import in_demo


def show(lesson: Lesson) -> None:
    _heading(lesson)
    intro, beside = st.columns(2, gap="medium")
    with intro.container(key="intro"):
        st.markdown(lesson.intro)
        with st.expander("Words in this lesson"):
            definitions({term: asset("glossary.toml")[term] for term in lesson.terms})
    if lesson.game:
        with beside.container(border=True, gap="xsmall"):
            play(lesson.game, int(lesson.controls["rounds"].start))
    with (st if lesson.game else beside).container(key="predict", gap="xsmall"):
        predict(lesson)
    with st.container(key="experiment"):
        experiment(lesson)
    _ending(lesson)
    _neighbours(lesson)
    compute_ahead(lesson)


def _heading(lesson: Lesson) -> None:
    with st.container(horizontal=True, vertical_alignment="center", wrap=False, key="place"):
        eyebrow(f"Lesson {lesson.number} of {len(course())} · {lesson.title}")
        # A key for each lesson closes the list once it has led to another.
        with st.popover("All lessons", type="tertiary", key=f"lessons-{lesson.number}"):
            for one in course():
                link("learn", f"{one.number} · {one.title}", lesson=str(one.number))
            link("learn", "Glossary", ":material/dictionary:", lesson="glossary")
    st.title(lesson.question, anchor=False)


def _ending(lesson: Lesson) -> None:
    takeaway, audit = st.columns(2)
    with takeaway.container(key="takeaway", height="stretch", gap="xsmall"):
        eyebrow("Remember")
        st.markdown(lesson.takeaway)
    with audit.container(border=True, height="stretch", gap="xsmall"):
        eyebrow("See it for real")
        st.markdown(lesson.audit.text)
        spec = build_spec(lesson.audit.spec)
        if in_demo() and not is_allowed(spec):
            st.caption("This one is too large for the demo. Install the dashboard to run it.")
        elif st.button("Run this audit", icon=":material/play_arrow:"):
            open_new_run(spec, view=lesson.audit.view)


def _neighbours(lesson: Lesson) -> None:
    lessons, number = course(), lesson.number
    with st.container(horizontal=True, horizontal_alignment="distribute"):
        if number > 1:
            label = f"Previous: {lessons[number - 2].title}"
            link("learn", label, ":material/arrow_back:", lesson=str(number - 1))
        else:
            link("learn", "About the course", ":material/arrow_back:")
        if number < len(lessons):
            label = f"Next: {lessons[number].title}"
            link("learn", label, ":material/arrow_forward:", lesson=str(number + 1))
        else:
            link("audit", "Next: audit a model of your own", ":material/arrow_forward:")

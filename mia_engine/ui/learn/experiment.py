"""A lesson's experiment: a prediction, then sliders and a chart that redraw by themselves."""

from collections.abc import Mapping

import pandas as pd
import streamlit as st

from mia_engine.core.wording import percent
from mia_engine.present.figures.style import Chart
from mia_engine.present.lessons.course import Control, Lesson, Position
from mia_engine.ui.learn.markup import eyebrow, readout
from mia_engine.ui.widgets import chart


def _key(lesson: Lesson, control: str) -> str:
    return f"learn.{lesson.name}.{control}"


def predict(lesson: Lesson) -> None:
    """Ask, then reveal: the answer moves the sliders to where it can be seen."""
    state, key = st.session_state, _key(lesson, "prediction")
    # Streamlit forgets the controls once a lesson is left, so without them it has just opened.
    if not any(_key(lesson, name) in state for name in lesson.controls):
        state[key] = (0, False, None)
    at, revealed, guess = state[key]
    prediction, count = lesson.predictions[at], len(lesson.predictions)

    def reveal() -> None:
        state[key] = (at, True, state.get(f"{key}.{at}"))
        _move_controls(lesson, prediction.moves)

    def ask(number: int) -> None:
        state[key] = (number, False, None)
        if number == 0:
            _move_controls(lesson, {})

    eyebrow(f"Predict first · {at + 1} of {count}" if count > 1 else "Predict first")
    st.markdown(prediction.question)
    if not revealed:
        st.radio(
            prediction.question,
            prediction.options,
            None,
            key=f"{key}.{at}",
            label_visibility="collapsed",
        )
        st.button("Reveal", type="primary", icon=":material/visibility:", on_click=reveal)
        return
    if guess == prediction.answer:
        verdict = ":green[**You were right:**]"
    else:
        verdict = ":orange[**Not quite.**] The answer:" if guess else "The answer:"
    with st.container(key="revealed"):
        st.markdown(f"{verdict} **{prediction.answer}.**\n\n{lesson.explain(prediction)}")
    if at + 1 < count:
        st.button("Next question", icon=":material/arrow_forward:", on_click=ask, args=(at + 1,))
    else:
        st.button("Start over", icon=":material/replay:", on_click=ask, args=(0,))


def _move_controls(lesson: Lesson, moves: Mapping[str, Position]) -> None:
    for name, position in lesson.positions(moves).items():
        st.session_state[_key(lesson, name)] = position


def _control(control: Control, key: str) -> Position:
    def shown(stop: Position) -> str:
        return percent(float(stop)) if control.percent else f"{stop:,}"

    st.session_state.setdefault(key, control.start)
    if isinstance(control.start, str):
        return st.radio(
            control.label, control.stops, key=key, help=control.help, horizontal=True, width=170
        )
    return st.select_slider(
        control.label, control.stops, format_func=shown, key=key, help=control.help, width=600
    )


@st.fragment
def experiment(lesson: Lesson) -> None:
    left, right = st.columns([2, 3], gap="medium")
    with left:
        with st.container(horizontal=True, gap="small", key="controls"):
            positions = {
                name: _control(control, _key(lesson, name))
                for name, control in lesson.controls.items()
            }
        view = lesson.view(positions)
        facts = view.facts
        readout(
            {
                name.format_map(facts): blank.format_map(facts)
                for name, blank in lesson.figures.items()
            },
            {text.format_map(facts): view.pictures[key] for key, text in lesson.pictures.items()},
        )
        st.markdown(lesson.read(view))
    with right:
        caption = f"{lesson.how_to_read} *{lesson.source.format_map(facts)}*"
        drawn = Chart(lesson.chart_title, view.figure, caption, pd.DataFrame(view.data))
        chart(drawn, f"lesson-{lesson.name}")

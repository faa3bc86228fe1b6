"""The papers' studies: indicators, transfer and overfitting."""

from collections.abc import Callable, Sequence
from functools import partial

import streamlit as st

from mia_engine.present.figures import curves, training
from mia_engine.present.side_tables import indicator_rows, swept_points
from mia_engine.review.result import Result
from mia_engine.spec.drafts import Draft, merged
from mia_engine.spec.keys import settings_in
from mia_engine.spec.presets import model_defaults
from mia_engine.spec.sections import StudySettings
from mia_engine.spec.spec import Spec
from mia_engine.spec.values import read_values
from mia_engine.ui import controls, widgets
from mia_engine.ui.frame import fragment, problems_shown
from mia_engine.ui.launch import launch_button, open_new_run
from mia_engine.ui.results.open_run import OpenRun
from mia_engine.ui.results.records import likelihood_attacks
from mia_engine.ui.results.sweep import show_as_read
from mia_engine.ui.state import Form
from mia_engine.ui.text import plain


def on_offer(opened: OpenRun) -> Sequence[Callable[[OpenRun], None]]:
    """The studies that this run has or could have, those that it has first."""
    spec, result = opened.spec, opened.result
    trained = spec.recipe if spec.subject.trained_here else None
    is_sweeping = bool(spec.study.sweep) and opened.run.state.active
    each = (
        (_indicators, result.indicators, bool(likelihood_attacks(opened))),
        (_transfer, result.transfer, bool(trained and not trained.generates)),
        (_overfitting, result.overfitting or is_sweeping, bool(trained and not trained.needs_text)),
    )
    return [study for study, done, _ in each if done] + [
        study for study, done, possible in each if possible and not done and opened.can_run_again
    ]


@fragment
def studies_view(opened: OpenRun) -> None:
    for study in on_offer(opened):
        with st.container(border=True), problems_shown(st.info):
            study(opened)


def _launcher(label: str, opened: OpenRun, study: Draft) -> None:
    again = Spec.from_draft(merged(opened.spec.to_draft(), {"study": study}))
    if opened.can_run_again and launch_button(label, [again]):
        open_new_run(again, following=opened.run.id, view="Studies")


def _form(opened: OpenRun) -> Form:
    return Form.for_this_visit(f"studies.{opened.run.id}")


def _overfitting(opened: OpenRun) -> None:
    spec, result = opened.spec, opened.result
    if result.overfitting:
        overfitting_charts(result)
    elif spec.study.sweep and opened.run.state.active:
        st.info("The curves of overfitting and leakage appear once every split has been run.")
        return
    else:
        st.subheader("Overfitting and leakage", anchor=False)
    assert spec.recipe
    st.caption("Does the leak grow as the model overfits? This repeats Yeom et al.’s experiment.")
    usual = spec.study.sweep or model_defaults("paper-overfitting", spec.recipe)["study"]["sweep"]
    model = (one.knob for one in settings_in(spec) if one.section == "model")
    numbers, form = {knob.name: knob for knob in model if knob.low is not None}, _form(opened)
    left, middle, right = st.columns([1, 2, 1], gap="medium")
    with left:
        labels = {name: knob.label for name, knob in numbers.items()}
        name = form.choice("Setting", "study.sweep", list(labels), usual, format_func=labels.get)
    with right:
        only, start = ["splits", "leave_one_out"], spec.study.model_dump()
        chosen = controls.section(form, "study", StudySettings, start, only=only, columns=1)
    with middle, problems_shown():
        key = f"study.values.{name}"
        typed = form.value(key, spec.study.values if name == spec.study.sweep else "")
        hint = "Leave it empty for some of the slider’s stops"
        st.text_input("Values, with commas", typed, placeholder=hint, **form.field(key, typed))
        values = read_values(typed, numbers[name], careful=True)
        show_as_read(values, numbers[name])
        _launcher("Run the splits", opened, chosen | {"sweep": name, "values": ", ".join(values)})


def overfitting_charts(result: Result) -> None:
    study = result.overfitting
    assert study is not None
    left, right = st.columns(2, gap="large")
    place = left.container()
    by_setting = left.toggle(f"Plot against {plain(study.setting)}", key="by_setting")
    advantage = partial(training.advantage_chart, result, by_setting=by_setting)
    with place:
        widgets.chart(advantage(attribute=False), "advantage")
    if training.adversaries(study, attribute=True):
        with right:
            widgets.chart(advantage(attribute=True), "guessing")
        right = st.container()
    if points := {word: point for word, point in swept_points(result).items() if point.errors}:
        with right.container():
            place, values = st.container(), list(points)
            value = st.selectbox(f"At {plain(study.setting)}", values, len(values) // 2, width=200)
        with place:
            widgets.chart(training.error_histogram(study, points[value]), "errors")


def _indicators(opened: OpenRun) -> None:
    st.subheader("Preparations against indicators", anchor=False)
    if rows := opened.result.indicators:
        widgets.attack_rows(indicator_rows(rows))
        st.caption(
            "Ali et al.'s Table I, with 95% intervals: where they overlap, a difference is noise. "
            "The best of these cells is partly luck, so none of them feeds the verdict."
        )
    else:
        st.caption(
            "Which statistic finds the most? This scores each likelihood attack with all of them."
        )
        _launcher("Compare indicators", opened, {"indicators": True})


def _transfer(opened: OpenRun) -> None:
    spec, result = opened.spec, opened.result
    assert spec.recipe
    if (study := result.transfer) and study.attacks:
        widgets.chart(curves.transfer_chart(study), "transfer")
    else:
        st.subheader("Transfer to new models", anchor=False)
    st.caption("Does what the attacker prepared for this model also work on newly trained ones?")
    only = ["transfer_models"] + (
        ["transfer_l2", "transfer_epsilon"] if spec.recipe.restore else []
    )
    start = spec.study.model_dump() | {"transfer_models": spec.study.transfer_models or 5}
    chosen = controls.section(_form(opened), "study", StudySettings, start, only=only)
    _launcher("Run the transfer", opened, chosen)

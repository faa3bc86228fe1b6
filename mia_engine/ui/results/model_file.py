"""The model's file: whom it gives away, a secret column, and what each of its parts holds."""

from pathlib import Path

import streamlit as st

from mia_engine.attacks.attribute.secret import can_be_secret
from mia_engine.core.wording import percent, percent_with
from mia_engine.present import file_parts, file_secret, model_file
from mia_engine.present.changes import EARLIER
from mia_engine.present.protected import feature_names
from mia_engine.present.tables import share_cell
from mia_engine.review.result import Result
from mia_engine.review.result.file import Coverage, FileRead
from mia_engine.runs.family import origin_of
from mia_engine.runs.folder import RunFolder
from mia_engine.spec.keys import Setting
from mia_engine.ui import widgets
from mia_engine.ui.frame import fragment, link
from mia_engine.ui.results import sliders, trail
from mia_engine.ui.results.open_run import OpenRun
from mia_engine.ui.results.remedies import offer_run
from mia_engine.ui.state import shows
from mia_engine.ui.text import in_words, message, plain

VIEW = "The file"
_HEIGHT = 420
_MOST_UNSCROLLED = 8


def file_view(opened: OpenRun) -> None:
    result, file = opened.stored, model_file.reading(opened.stored)
    if model_file.was_chosen(opened.spec):
        with st.container(key="explore"):
            _explore(opened)
    else:
        _not_read(opened)
    with st.container():
        offer_run(opened, "Read the file", model_file.with_readers, view=VIEW)
    with st.container():
        _secret(opened)
    if file and file.parts:
        with st.container(key="parts"):
            fragment(_parts)(opened.folder, file)
    if leaves := model_file.on_small_leaves(result):
        st.subheader(model_file.LEAVES, anchor=False)
        st.markdown(message(leaves))
    if file and (notes := [*filter(None, [model_file.on_settings(file), *file.notes])]):
        st.subheader("How it was read", anchor=False)
        st.markdown("\n".join(f"- {message(note)}" for note in notes))


def _not_read(opened: OpenRun) -> None:
    why = model_file.why_not_read(
        opened.stored, active=opened.run.state.active, can_run_again=opened.can_run_again
    )
    if opened.is_repaired and not model_file.was_chosen(opened.spec):
        why = (
            "This repair was judged for a file that is kept, so the file was not read. To hand "
            "it to others, state that release in the original’s review, and repair it again."
        )
    st.info(message(why), icon=":material/description:")
    if not opened.spec.subject.can_be_asked:
        link("audit", "Audit the model itself", ":material/arrow_forward:", source="model")


def _explore(opened: OpenRun) -> None:
    """The model's sliders beside what its file gives away. They stay put while a step runs."""
    settings = [one for one in sliders.main_settings(opened) if one.section == "model"]
    steps = opened.runs.trail(opened.run)
    before = trail.step_before(opened, steps)
    place = st.container()
    if opened.can_run_again and settings:
        left, place = place.columns([3, 14], gap="medium")
        with left.container(key="sliders", gap="xsmall"):
            sliders.sliders(opened, settings)
    with place.container(gap="xsmall"):
        if settings or before:
            trail.change_line(opened, before)
        with st.container(key="found"):
            if file := model_file.reading(opened.stored):
                fragment(_found)(opened, file, before)
            elif before and opened.run.state.active and (file := model_file.reading(before.stored)):
                fragment(_found)(before, file, None)
                st.html(f'<p class="earlier-step">{EARLIER}</p>')
            else:
                with st.container(height=_HEIGHT, border=False):
                    _not_read(opened)
        trail.trail(opened, steps)


def _found(opened: OpenRun, file: FileRead, before: OpenRun | None) -> None:
    result, earlier = opened.stored, before.stored if before else None
    remark = st.container()
    if weight := model_file.on_weight(opened.assessment):
        remark.info(message(weight), icon=":material/info:")
    has_lists = len(measured := model_file.coverage(result)) > 1
    words, figure = st.columns(2, gap="large") if has_lists else (st.container(), None)
    with words:
        by_answers, by_file = model_file.strongest_by_access(result)
        each = {"Found by its answers": by_answers, "Found by its file": by_file}
        widgets.readout({name: share_cell(one) for name, one in each.items() if one})
        if attacker := model_file.on_attacker(result):
            st.caption(f"{model_file.HOW_IT_TELLS} {message(attacker)}")
        marked = _list_slider(result, measured) if figure else None
        rows = model_file.attack_rows(result)
        widgets.attack_rows([{name: in_words(one) for name, one in row.items()} for row in rows])
        is_misfit = file.fit and file.fit.fits == "no"
        (st.warning if is_misfit else st.caption)(plain(model_file.on_fit(file)))
    if figure and (chart := model_file.list_chart(result, marked, earlier)):
        with figure:
            widgets.chart(chart, "coverage")


def _list_slider(result: Result, measured: list[Coverage]) -> Coverage:
    """Every list was measured by the run, so a move takes no step."""
    lists = {percent(one.listed): one for one in measured}
    asked = f"{st.query_params.get('listed')}%"
    now = asked if asked in lists else next(iter(lists))
    st.select_slider(
        "Members on the attacker’s list",
        list(lists),
        now,
        **shows("listed", now, lambda one: st.query_params.update(listed=one.removesuffix("%"))),
    )
    st.markdown(plain(model_file.on_list(result, lists[now])))
    return lists[now]


def _secret(opened: OpenRun) -> None:
    setting, file = file_secret.secret_setting(opened.spec), opened.stored.file
    found = file.secret if file else None
    if setting is None or opened.is_repaired or not model_file.was_chosen(opened.spec):
        return
    st.subheader(file_secret.TITLE, anchor=False)
    with st.container(horizontal=True, vertical_alignment="center", gap="large"):
        if opened.can_run_again:
            _column_box(opened, setting)
        if found:
            widgets.readout(
                {
                    "Right with the file": percent_with(found.right, found.right_interval),
                    "Guessed without it": percent_with(found.guessed, found.guessed_interval),
                }
            )
    if found:
        st.markdown(message(file_secret.on_secret(found)))
    elif setting.value and setting.section in opened.stored.pending:
        st.markdown("This appears once the attack has ended.")
    elif stopped := opened.stored.not_run.get(setting.section):
        st.markdown(f"No column was tested. {message(stopped.reason)}")
    elif setting.value:
        st.markdown("This file gave no way to work that column out. “How it was read” says why.")
    elif not opened.can_run_again:
        st.markdown(plain(file_secret.how_to_name_a_secret(opened.spec, setting)))
    st.caption(file_secret.HOW_A_SECRET_IS_FOUND)


def _column_box(opened: OpenRun, setting: Setting) -> None:
    """Choosing a column takes a step along the trail."""
    # A step that has only just begun has no records yet.
    first = opened.runs.folder(opened.runs.trail(opened.run)[0].id)
    columns = _possible_secrets(str(first.path), tuple(feature_names(first)))
    label = opened.spec.data.label
    names = {"": "None", label or "label": f"The outcome ({label})" if label else "The outcome"}
    options = list(dict.fromkeys([*names, *columns, setting.value]))
    st.selectbox(
        "For how many members does the file give away…",
        options,
        options.index(setting.value),
        lambda one: names.get(one, one),
        width=320,
        **shows(
            f"secret.{origin_of(opened.run)}",
            setting.value,
            lambda one: sliders.take_step(opened, {setting.key: one}),
        ),
    )
    sliders.show_refusal(setting.key)


@st.cache_data(show_spinner=False, max_entries=32)
def _possible_secrets(path: str, columns: tuple[str, ...]) -> list[str]:
    folder = RunFolder(Path(path))
    if not columns or folder.records()["image"].size:
        return []
    return [str(name) for name, column in folder.features().items() if can_be_secret(column)]


def _parts(folder: RunFolder, file: FileRead) -> None:
    st.subheader(file_parts.TITLE, anchor=False)
    if unread := file_parts.on_unread(file):
        st.markdown(f":orange[:material/warning:] {message(unread)}")
    widgets.figure_table(file_parts.part_rows(file))
    if stored := folder.file_values():
        with st.container(horizontal=True, vertical_alignment="center", gap="small"):
            st.html('<h3 class="chart">The values that it keeps</h3>', width="content")
            # Never in the URL, or a link would show them to whoever opened it.
            reveal = st.toggle("Show the values", key=f"values.{folder.path.name}")
        rows = file_parts.value_rows(stored, reveal=reveal)
        with st.container(height=420 if len(rows) > _MOST_UNSCROLLED else "content", border=False):
            widgets.figure_table(rows)
    elif any(one.values for one in file.parts):
        st.caption("The values that it keeps cannot be shown, since this run holds no raw data.")

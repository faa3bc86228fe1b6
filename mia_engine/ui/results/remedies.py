"""One-click audits that settle a doubt about the split, or measure what was left out."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import streamlit as st

from mia_engine.core.wording import duration
from mia_engine.present import resplit
from mia_engine.present.ladder import with_every_rung
from mia_engine.present.model_file import with_readers
from mia_engine.review import unnamed
from mia_engine.spec.estimate import rough_seconds
from mia_engine.spec.keys import with_settings
from mia_engine.spec.spec import Spec
from mia_engine.ui.demo import is_allowed
from mia_engine.ui.frame import problems_shown
from mia_engine.ui.launch import open_new_run
from mia_engine.ui.results.open_run import OpenRun
from mia_engine.ui.text import plain
from mia_engine.ui.visitor import in_demo


def offer_remedies(opened: OpenRun) -> None:
    """A button for each finding that one more audit would settle."""
    if not _can_run_again(opened) or not (remedies := list(_remedies(opened))):
        return
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        pressed = [
            spec
            for at, (label, icon, spec) in enumerate(remedies)
            if st.button(label, type="secondary" if at else "primary", icon=f":material/{icon}:")
        ]
        if resplit.would_help(opened.assessment):
            st.caption(resplit.offer(opened.result)[1])
    with problems_shown():
        for spec in pressed:
            open_new_run(spec(), following=opened.run.id)


def _remedies(opened: OpenRun) -> Iterator[tuple[str, str, Callable[[], Spec]]]:
    """Each button's label and icon, and what makes its spec."""
    spec, result = opened.spec, opened.result

    def changed(key: str, value: object) -> Callable[[], Spec]:
        return partial(with_settings, spec, {key: value})

    if resplit.would_help(opened.assessment):
        again = partial(resplit.resplit_spec, spec, result)
        yield f"Audit {resplit.offer(result)[0]}", "call_split", again
    for finding in opened.assessment.findings:
        if finding.column:
            label = f"Audit with {plain(finding.column)} as the person"
            yield label, "group", changed("data.person", finding.column)
        elif finding.code == "unnamed-people" and unnamed.QUESTION in opened.assessment.next_step:
            label = "Yes: each row is a different person, split at random"
            yield label, "check", changed("data.drawn", "random")
        elif finding.code == "file-unread" and finding.rules_out:
            if wider := with_readers(spec):
                yield "Audit it again, and read the file", "description", partial(replace, wider)
        # Where people were not named, they may be all that differs.
        elif finding.code == "distribution-shift" and not result.may_share_people:
            # A table would still hold those columns, and is shared whole.
            if result.drift and (columns := result.drift.split_columns) and not result.synthetic:
                aside = changed("data.ignore", [*spec.data.ignore, *columns])
                yield f"Set {plain(', '.join(columns))} aside", "visibility_off", aside
            elif not spec.data.match:
                yield "Audit matched groups", "join_inner", changed("data.match", True)


def offer_every_rung(opened: OpenRun) -> None:
    offer_run(opened, "Measure the missing rungs", partial(with_every_rung, result=opened.stored))


def offer_run(
    opened: OpenRun, label: str, widen: Callable[[Spec], Spec | None], **query: str
) -> None:
    """A button that starts this audit again with more attacks, if `widen` finds any to add."""
    if not _can_run_again(opened):
        return
    with problems_shown():
        spec = widen(opened.spec)
        if spec is None or (in_demo() and not is_allowed(spec)):
            return
        with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
            pressed = st.button(label, icon=":material/play_arrow:")
            st.caption(f"A new run, of up to about {duration(rough_seconds(spec))}.")
        if pressed:
            open_new_run(spec, following=opened.run.id, **query)


def _can_run_again(opened: OpenRun) -> bool:
    return opened.can_run_again and not opened.run.state.active

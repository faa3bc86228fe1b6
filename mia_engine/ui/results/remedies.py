"""One-click audits that settle a doubt about the split, or measure what was left out."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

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


class Remedy(NamedTuple):
    """A button, `why` to press it, and what makes the spec of the audit that it starts."""

    label: str
    icon: str
    why: str
    spec: Callable[[], Spec]


def remedies_for(opened: OpenRun) -> list[Remedy]:
    """One for each finding that one more audit would settle, the most promising first."""
    return list(_remedies(opened)) if _can_run_again(opened) else []


def remedy_button(opened: OpenRun, remedy: Remedy, kind: Any = "secondary") -> None:
    if st.button(plain(remedy.label), type=kind, icon=f":material/{remedy.icon}:"):
        with problems_shown(st.toast):
            open_new_run(remedy.spec(), following=opened.run.id)


def _remedies(opened: OpenRun) -> Iterator[Remedy]:
    spec, result = opened.spec, opened.result

    def changed(key: str, value: object) -> Callable[[], Spec]:
        return partial(with_settings, spec, {key: value})

    if resplit.would_help(opened.assessment):
        what, how = resplit.offer(result)
        again = partial(resplit.resplit_spec, spec, result)
        yield Remedy(f"Audit {what}", "call_split", f"Audit a new split. {how}", again)
    for finding in opened.assessment.findings:
        if finding.column:
            label = f"Audit with {finding.column} as the person"
            why = "One column seems to name people. If it does, audit again by person."
            yield Remedy(label, "group", why, changed("data.person", finding.column))
        elif finding.code == "unnamed-people" and unnamed.QUESTION in opened.assessment.next_step:
            label = "Yes: each row is a different person, split at random"
            why = f"{unnamed.QUESTION} If not, add a column that names the person."
            yield Remedy(label, "check", why, changed("data.drawn", "random"))
        elif finding.code == "file-unread" and finding.rules_out:
            if wider := with_readers(spec):
                label = "Audit it again, and read the file"
                why = "Have all of the file read, or keep it and serve only its answers."
                yield Remedy(label, "description", why, partial(replace, wider))
        # Where people were not named, they may be all that differs.
        elif finding.code == "distribution-shift" and not result.may_share_people:
            # A table would still hold those columns, and is shared whole.
            if result.drift and (columns := result.drift.split_columns) and not result.synthetic:
                aside = changed("data.ignore", [*spec.data.ignore, *columns])
                why = "Audit again without the columns that only record the split."
                yield Remedy(f"Set {', '.join(columns)} aside", "visibility_off", why, aside)
            elif not spec.data.match:
                why = "Audit only those members and non-members who resemble each other."
                yield Remedy("Audit matched groups", "join_inner", why, changed("data.match", True))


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

"""The one card that answers first, and the line under it into which all else is folded."""

from dataclasses import replace
from html import escape

import streamlit as st

from mia_engine.present import answer
from mia_engine.present.brief import Brief, brief_of
from mia_engine.present.brief.lines import Line, Rank
from mia_engine.present.brief.things import Thing, on_choice, things_of, worst_first
from mia_engine.present.follow_up import FollowUp, follow_up
from mia_engine.runs.choices import Choice, choice_of
from mia_engine.runs.store import State
from mia_engine.ui import widgets
from mia_engine.ui.demo import NO_REPAIRS
from mia_engine.ui.results.next_step import Step, next_step, way_to_the_check
from mia_engine.ui.results.open_run import OpenRun
from mia_engine.ui.results.remedies import Remedy, remedies_for, remedy_button
from mia_engine.ui.text import in_words, message
from mia_engine.ui.visitor import in_demo

# How many letters of the next step there is room for, above a button and with none.
_STEP_ROOM, _STEP_ROOM_ALONE = 190, 310
_TOO_LONG = "It takes more than a few words: open “The answer in full”, below."


def card(opened: OpenRun) -> None:
    runs, run, found = opened.runs, opened.run, opened.assessment
    is_finished = run.state == State.FINISHED
    tried = follow_up(runs, found) if is_finished else None
    is_kept = is_finished and runs.glance(run).chosen_from
    choice = choice_of(runs, run, found) if is_kept else None
    remedies = remedies_for(opened)
    step = next_step(opened, tried, choice, remedies)
    brief, things = brief_of(run, found), _things(opened, choice)
    if choice and (warning := on_choice(choice, found.result).warning):
        brief = replace(brief, lines=[*brief.lines, Line(warning, Rank.MATTERS)])
    said = " ".join(brief.sentences(in_words))
    with st.container(key="answer", gap=None):
        st.html(_markup(brief, said, step))
        with st.container(horizontal=True, vertical_alignment="center", key="next-step"):
            if step.buttons:
                step.buttons()
    with st.container(horizontal=True, vertical_alignment="center", key="folded"):
        _in_full(opened, tried, choice)
        _things_to_know(things, said)
        _other_ways(opened, [one for one in remedies if one is not step.remedy])


def _markup(brief: Brief, said: str, step: Step) -> str:
    labels = "".join(f"<span>{escape(label)}</span>" for label in brief.labels)
    if brief.size:
        labels += (
            f'<span class="size {brief.size.name.lower()}-size"><i></i><i></i><i></i>'
            f"{brief.size.word}</span>"
        )
    then = in_words(step.text)
    if len(step.news + then) > (_STEP_ROOM if step.buttons else _STEP_ROOM_ALONE):
        then = _TOO_LONG
    return (
        f'<section class="verdict {brief.tone}"><div class="said" role="status">'
        f'<div class="level">{labels}</div><h2>{escape(brief.headline)}</h2>'
        f"<p>{escape(said)}</p></div>"
        f'<p class="then{" above-buttons" * bool(step.buttons)}">'
        f"{escape(step.news)} <b>Next step:</b> {escape(then)}</p></section>"
    )


def _things(opened: OpenRun, choice: Choice | None) -> list[Thing]:
    things = things_of(opened.run, opened.assessment)
    if choice:
        things.append(on_choice(choice, opened.result))
    if opened.is_repaired:
        words = opened.spec.subject.words
        things.append(Thing(f"The {words.fix}: {opened.spec.fix.words}."))
    elif opened.assessment.standing == "beyond" and in_demo():
        things.append(Thing(NO_REPAIRS))
    return worst_first(things)


def _things_to_know(things: list[Thing], said: str) -> None:
    """All that the card has not `said`, under a label that starts the worst of the warnings."""
    if not (things := [one for one in things if in_words(one.text) not in said]):
        return
    label = f"**{len(things)} thing{'s' * (len(things) > 1)} to know**"
    warnings = [one.warning for one in things if one.warning]
    if unsaid := [one for one in warnings if in_words(one) not in said]:
        label += f" · {message(unsaid[0].removesuffix('.'))}"
    icon, key = ("warning", "grave") if warnings else ("info", "slight")
    with st.popover(label, icon=f":material/{icon}:", type="tertiary", key=key):
        marked = (":orange[:material/warning:] " * bool(one.warning) for one in things)
        each = (f"- {mark}{message(one.text)}" for mark, one in zip(marked, things, strict=True))
        st.markdown("\n".join(each))


def _in_full(opened: OpenRun, tried: FollowUp | None, choice: Choice | None) -> None:
    """The sentences that the terminal and the report give. Of an unfinished run, only a leak's."""
    found, is_finished = opened.assessment, opened.run.state == State.FINISHED
    each = answer.cards(found) if opened.result.attacks else []
    if opened.run.state.active:
        each = [one for one in each if one.is_a_leak]
    if not is_finished:
        each = [one._replace(question=f"{one.question} so far") for one in each]
    each += [tried.card] if tried else []
    label, icon = "The answer in full", ":material/notes:"
    with st.popover(label, icon=icon, type="tertiary", key="in-full", disabled=not each):
        widgets.cards(*((one.tone, one.label, one.headline, one.summary) for one in each))
        if is_finished and (step := (tried and tried.next_step) or answer.next_step_line(found)):
            st.markdown(f"**Next step:** {message(step)}")
        if choice and choice.outcome == "confirmed":
            way_to_the_check(choice)


def _other_ways(opened: OpenRun, remedies: list[Remedy]) -> None:
    if not remedies:
        return
    with st.popover("Other ways on", icon=":material/alt_route:", type="tertiary", key="ways"):
        for one in remedies:
            remedy_button(opened, one)
            st.caption(message(one.why))

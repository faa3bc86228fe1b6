"""The plots beside the sliders: the ROC, the RTA and the subsets, against the step before."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from html import escape
from pathlib import Path
from typing import Literal

import streamlit as st

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.core.errors import InputError
from mia_engine.present.changes import EARLIER, Age, curves_to_draw
from mia_engine.present.figures import curves, style, subsets
from mia_engine.present.figures.style import Chart
from mia_engine.present.figures.table_trail import TITLE, trail_chart
from mia_engine.present.figures.ties import Curve, drawn_curve
from mia_engine.review.result.subsets import Subsets
from mia_engine.runs.folder import RunFolder
from mia_engine.runs.store import Run, State
from mia_engine.ui import widgets
from mia_engine.ui.frame import fragment
from mia_engine.ui.plot import SMALL_HEIGHT
from mia_engine.ui.results.open_run import OpenRun, version_of
from mia_engine.ui.results.sliders import pause_after_a_move

# For each curve: its attack, its age, and the folder of the run that it is from.
_Lines = tuple[tuple[str, Age, str], ...]
_SENDING_SECONDS, _DRAWING_SECONDS = 0.03, 0.12
_SERIES = {"now": curves.of_attack, "ghost": curves.ghost, "awaited": curves.awaited}


def plots(
    opened: OpenRun,
    before: OpenRun | None,
    steps: list[Run],
    between: Callable[[], None] = lambda: None,
) -> None:
    """Draw the plots, then whatever `between` draws, then the plots' switches.

    A synthetic table's `steps` are plotted first, and it has no plot of the RTA. Each plot keeps
    its place among the elements, or the browser would replace it.
    """
    lines = tuple(
        (name, age, str((before if before and age != "now" else opened).folder.path))
        for name, age in curves_to_draw(before.assessment if before else None, opened.assessment)
    )
    search = next((name for name in opened.spec.attacks if ATTACKS[name].searches_subsets), None)
    if not opened.is_of_a_table:
        _legend(lines)
    places = list(st.columns(3 if search else 2, gap="small"))
    if opened.is_of_a_table:
        with places.pop(0):
            _leak_and_usefulness(opened, steps)
    # The switches are drawn last, so that the plots are sent first.
    log, every = (not widgets.is_on("linear")), widgets.is_on("bands")
    names = tuple(opened.result.working)
    banded = names if every or not names else (opened.result.leading_attack,)
    kinds: dict[str, Literal["tpr", "rta"]] = {"roc": "tpr", "rta": "rta"}
    for place, (key, kind) in zip(places, kinds.items() if lines else (), strict=False):
        with place:
            widgets.chart(_rate_chart(lines, kind, log, banded), key, small=True)
            if opened.is_of_a_table:
                _legend(lines)
        if key == "roc":
            pause_after_a_move(_SENDING_SECONDS)
    if not lines:
        waiting = places[0].container(height=SMALL_HEIGHT, border=False)
        waiting.caption("The first curve is on its way.")
    elif search:
        going = opened.run.state.active and search not in opened.result.attacks
        with places[2]:
            has_ghost = any(line[:2] == (search, "ghost") for line in lines)
            draw = fragment(_by_subset, run_every=2.5 if going else None)
            draw(opened, search, before if going or has_ghost else None)
    pause_after_a_move(_DRAWING_SECONDS)
    with st.container():
        between()
    with st.container(horizontal=True, gap="medium"):
        st.toggle("Linear axes", **widgets.in_url("linear"))
        st.toggle(
            "95% bands for every attack",
            **widgets.in_url("bands"),
            help="Otherwise only the attack that the verdict quotes has its band.",
        )


def _leak_and_usefulness(opened: OpenRun, steps: list[Run]) -> None:
    """Plot a table's steps. One counts once it has ended, since a later attack may find more."""
    ended = []
    for step in steps:
        with suppress(InputError):
            if step.id == opened.run.id:
                ended += [opened.assessment] if opened.run.state == State.FINISHED else []
            elif step.state == State.FINISHED:
                ended.append(OpenRun.of(opened.runs, step.id).assessment)
    if ended and (chart := trail_chart(ended, opened.assessment)):
        widgets.chart(chart, "trail-plot", small=True)
        return
    st.html(f'<h3 class="chart">{TITLE}</h3>')
    doubt = "This audit gives no share of members found that can be relied on."
    st.caption(doubt if ended else "This appears once every attack has ended.")


def _legend(lines: _Lines) -> None:
    """One legend for the plots, which are too narrow to have one each."""
    keys = []
    for name, age, _ in sorted(lines, key=lambda line: line[1] == "ghost"):
        drawn = _SERIES[age](name, {})
        # An awaited curve keeps its attack's name, so that the legend does not wrap anew.
        keys.append((style.attack_title(name) if age == "awaited" else drawn.name, drawn.line))
    keys.append(("Guessing", style.guide([], [])["line"]))
    dashes = {"solid": "solid", "dot": "dotted"}
    each = (
        f'<span><i style="border-top:{line["width"]}px {dashes.get(line["dash"], "dashed")} '
        f'{line["color"]}"></i>{escape(name)}</span>'
        for name, line in keys
    )
    st.html(f'<div class="legend">{"".join(each)}</div>')


def _curve(folder: str, attack: str) -> Curve:
    """Steps share the files of the attacks that a move left alone, so those are read once."""
    return _read_curve(version_of(Path(folder, "attacks", attack, "curves.npz")), attack, folder)


@st.cache_resource(show_spinner=False, max_entries=256)
def _read_curve(version: object, attack: str, _folder: str) -> Curve:
    return drawn_curve(RunFolder(Path(_folder)), attack)


@st.cache_resource(show_spinner=False, max_entries=64)
def _rate_chart(
    lines: _Lines, kind: Literal["tpr", "rta"], log: bool, banded: tuple[str, ...]
) -> Chart:
    series = [_SERIES[age](name, _curve(folder, name)) for name, age, folder in lines]
    chart = curves.rate_chart(kind, series, log=log, banded=banded)
    if any(age == "awaited" for _, age, _ in lines):
        chart.figure.add_annotation(style.notice(EARLIER))
    if kind == "tpr":
        how = (
            "Above the dashed line is a leak. The left matters most, since few are wrongly accused."
        )
        return replace(chart, title="ROC", how_to_read=how)
    how = f"It is steadier than the ROC curve.{curves.on_ties(series)}"
    return replace(chart, title="RTA: its running average", how_to_read=how)


def _by_subset(opened: OpenRun, attack: str, before: OpenRun | None) -> None:
    """Plot the subsets searched so far or, until there are any, those of the step `before`.

    Once the search has ended, that step's mean is their ghost.
    """
    found = opened.folder.subsets(attack)
    earlier = before.folder.subsets(attack) if before else None
    found, earlier = (one if one and one.pairs else None for one in (found, earlier))
    stopped = attack in opened.result.attacks or not opened.run.state.active
    if not found and (stopped or not earlier):
        st.html('<h3 class="chart">Leakage by subset</h3>')
        st.caption("No subsets were searched." if stopped else "This fills in last.")
        return
    if found and not stopped:
        earlier = None
    runs = (str(opened.folder.path), before and before.run.id)
    key = (*runs, found and found.done, earlier and earlier.done)
    widgets.chart(_subset_chart(key, attack, found, earlier), "subsets", small=True)


@st.cache_resource(show_spinner=False, max_entries=32)
def _subset_chart(
    key: object, attack: str, _found: Subsets | None, _earlier: Subsets | None
) -> Chart:
    shown = _found or _earlier
    assert shown is not None
    chart = subsets.per_subset(subsets.pair_table(shown), shown.experiments[0].band, attack)
    figure = chart.figure
    figure.layout.xaxis.showticklabels = False
    if not _found:
        figure.update_traces(opacity=curves.PALE)
        figure.add_annotation(style.notice(EARLIER))
    elif _found.done < _found.planned:
        figure.add_annotation(style.notice(f"{_found.done} of {_found.planned} pairs searched"))
    if _found and _earlier:
        level = subsets.pair_table(_earlier)["held_out"].mean()
        ghost = curves.ghost(attack, {})
        guide = style.guide(figure.layout.xaxis.range, [level] * 2, ghost.name)
        figure.add_trace(guide | {"line": ghost.line})
    how = "Trust the circles, which are held out. Luck alone lifts the diamonds into the blue band."
    return replace(chart, how_to_read=how)

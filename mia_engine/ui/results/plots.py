"""The ROC, RTA and per-subset plots, with the last step's curve as a ghost."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from html import escape
from pathlib import Path
from typing import Literal

import streamlit as st

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.core.errors import InputError
from mia_engine.present.changes import rescored_attacks
from mia_engine.present.figures import curves, style, subsets
from mia_engine.present.figures.style import Chart
from mia_engine.present.figures.table_trail import TITLE, trail_chart
from mia_engine.present.figures.ties import Curve, drawn_curve
from mia_engine.review.result.subsets import Subsets
from mia_engine.runs.folder import RunFolder
from mia_engine.runs.store import Run, State
from mia_engine.ui import widgets
from mia_engine.ui.frame import fragment
from mia_engine.ui.results.open_run import OpenRun

_HEIGHT = 300
# A run's folder, and an attack of that run.
_Ghost = tuple[str, str] | None


def plots(
    opened: OpenRun,
    before: OpenRun | None,
    steps: list[Run],
    between: Callable[[], None] = lambda: None,
) -> None:
    """`between` draws what stands below the plots, and above their switches.

    A synthetic table's `steps` are plotted first, and it has no plot of the RTA.
    """
    names, ghost = tuple(opened.result.working), _ghost(opened, before)
    search = next((name for name in opened.spec.attacks if ATTACKS[name].searches_subsets), None)
    if not opened.is_of_a_table:
        _legend(names, ghost)
    places = list(st.columns(3 if search else 2, gap="small"))
    with st.container():
        between()
    with st.container(horizontal=True, gap="medium"):
        log = not st.toggle("Linear axes", **widgets.in_url("linear"))
        every = st.toggle(
            "95% bands for every attack",
            **widgets.in_url("bands"),
            help="Otherwise only the attack that the verdict quotes has its band.",
        )
    if not (names or ghost):
        places[0].container(height=_HEIGHT, border=False).caption("The first curve is on its way.")
        return
    banded = names if every or not names else (opened.result.leading_attack,)
    kinds: dict[str, Literal["tpr", "rta"]] = {"roc": "tpr", "rta": "rta"}
    if opened.is_of_a_table:
        with places.pop(0):
            _leak_and_usefulness(opened, steps)
    for place, (key, kind) in zip(places, kinds.items(), strict=False):
        with place:
            widgets.chart(
                _rate_chart(str(opened.folder.path), kind, names, log, banded, ghost), key
            )
            if opened.is_of_a_table:
                _legend(names, ghost)
    if search:
        going = opened.run.state.active and search not in opened.result.attacks
        with places[2]:
            fragment(_by_subset, run_every=2.5 if going else None)(opened, search, before)


def _leak_and_usefulness(opened: OpenRun, steps: list[Run]) -> None:
    """A step counts once it has ended, since a later attack may find more."""
    ended = []
    for step in steps:
        with suppress(InputError):
            if step.id == opened.run.id:
                ended += [opened.assessment] if opened.run.state == State.FINISHED else []
            elif step.state == State.FINISHED:
                ended.append(opened.runs.review(step.id).assess())
    if ended and (chart := trail_chart(ended, opened.assessment)):
        _small(chart).figure.update_layout(margin_l=56)
        widgets.chart(chart, "trail-plot")
        return
    st.html(f'<h3 class="chart">{TITLE}</h3>')
    doubt = "This audit gives no share of members found that can be relied on."
    st.caption(doubt if ended else "This appears once every attack has ended.")


def _ghost(opened: OpenRun, before: OpenRun | None) -> _Ghost:
    """Of the attack that was changed, or else of the one that leads."""
    if before is None or not before.result.working:
        return None
    leading = [opened.result.leading_attack] if opened.result.working else []
    wanted = [*rescored_attacks(before.spec, opened.spec), *leading, before.result.leading_attack]
    return str(before.folder.path), next(one for one in wanted if one in before.result.working)


def _legend(names: tuple[str, ...], ghost: _Ghost) -> None:
    """One legend for the plots, which are too narrow to have one each."""
    keys = [(style.attack_title(name), style.line(name)) for name in names]
    if ghost:
        drawn = curves.ghost(ghost[1], {})
        keys.append((drawn.name, drawn.line))
    keys.append(("Guessing", style.guide([], [])["line"]))
    dashes = {"solid": "solid", "dot": "dotted"}
    each = (
        f'<span><i style="border-top:{line["width"]}px {dashes.get(line["dash"], "dashed")} '
        f'{line["color"]}"></i>{escape(name)}</span>'
        for name, line in keys
    )
    st.html(f'<div class="legend">{"".join(each)}</div>')


@st.cache_resource(show_spinner=False, max_entries=256)
def _curve(folder: str, attack: str) -> Curve:
    return drawn_curve(RunFolder(Path(folder)), attack)


@st.cache_resource(show_spinner=False, max_entries=64)
def _rate_chart(
    folder: str,
    kind: Literal["tpr", "rta"],
    names: tuple[str, ...],
    log: bool,
    banded: tuple[str, ...],
    ghost: _Ghost,
) -> Chart:
    series = [curves.ghost(ghost[1], _curve(*ghost))] if ghost else []
    series += [curves.of_attack(name, _curve(folder, name)) for name in names]
    chart = curves.rate_chart(kind, series, log=log, banded=banded)
    if kind == "tpr":
        how = (
            "Above the dashed line is a leak. The left matters most, since few are wrongly accused."
        )
        return replace(_small(chart), title="ROC", how_to_read=how)
    how = f"It is steadier than the ROC curve.{curves.on_ties(series)}"
    return replace(_small(chart), title="RTA: its running average", how_to_read=how)


def _small(chart: Chart) -> Chart:
    chart.figure.update_layout(height=_HEIGHT, showlegend=False, font_size=11, margin_l=0)
    chart.figure.update_xaxes(title_font_size=12, title_standoff=6)
    chart.figure.update_yaxes(title_font_size=12, title_standoff=4)
    return chart


def _by_subset(opened: OpenRun, attack: str, before: OpenRun | None) -> None:
    """It fills in while the search goes on."""
    found = opened.folder.subsets(attack)
    earlier = before.folder.subsets(attack) if before else None
    if not (found and found.pairs):
        st.html('<h3 class="chart">Leakage by subset</h3>')
        stopped = attack in opened.result.attacks or not opened.run.state.active
        st.caption("No subsets were searched." if stopped else "This fills in last.")
        return
    key = (str(opened.folder.path), found.done, before and before.run.id, earlier and earlier.done)
    widgets.chart(_subset_chart(key, attack, found, earlier), "subsets")
    if found.done < found.planned:
        st.caption(f"{found.done} of {found.planned} pairs searched.")


@st.cache_resource(show_spinner=False, max_entries=32)
def _subset_chart(key: object, attack: str, _found: Subsets, _earlier: Subsets | None) -> Chart:
    chart = subsets.per_subset(subsets.pair_table(_found), _found.experiments[0].band, attack)
    if _earlier and _earlier.pairs:
        level = subsets.pair_table(_earlier)["held_out"].mean()
        ghost = {"line": curves.ghost(attack, {}).line}
        chart.figure.add_trace(style.guide(chart.figure.layout.xaxis.range, [level] * 2) | ghost)
    chart.figure.update_xaxes(showticklabels=False)
    how = "Trust the circles, which are held out. Luck alone lifts the diamonds into the blue band."
    return replace(_small(chart), how_to_read=how)

"""Choosing what to compare: an old and a new version, more runs, or a sweep that was made."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import streamlit as st

from mia_engine.present.history import model_names
from mia_engine.present.naming import names_among, started
from mia_engine.runs.family import DEFENCES, is_swept
from mia_engine.runs.manager import Runs
from mia_engine.runs.store import Run, State
from mia_engine.ui.frame import link
from mia_engine.ui.state import shows
from mia_engine.ui.text import plain

_RECENT = 10


def pick_runs(runs: Runs, every: Sequence[Run]) -> list[str]:
    """Draw the choice of runs, which the URL holds as `runs`. Of two, the first is the old one."""
    finished = {run.id: run for run in every if run.state == State.FINISHED}
    asked = st.query_params.get("runs", "").split(",")
    listed = {run.id for run in runs.listed()}
    labels = _labels(runs, [one for one in finished.values() if one.id in {*listed, *asked}])
    chosen = [one for one in dict.fromkeys(asked) if one in finished]

    def choose(now: Sequence[str]) -> None:
        asked[:] = now
        st.query_params["runs"] = ",".join(now)

    def choose_several(now: Sequence[str]) -> None:
        """Empty places in the URL keep the list on screen while it has fewer than three."""
        choose([*now, *[""] * (3 - len(now))])

    def put(place: int, run: str | None) -> None:
        """Choosing the run that is on the other side swaps the two."""
        pair = [*asked, ""][:2]
        if run == pair[1 - place]:
            pair[1 - place] = pair[place]
        pair[place] = run or ""
        choose(pair)

    if len(asked) > 2:
        field = shows("compared", chosen, choose_several)
        st.multiselect("Runs", list(labels), chosen, labels.__getitem__, **field)
    else:
        old, new, more = st.columns([3, 3, 1], vertical_alignment="bottom")
        for place, (column, label) in enumerate(((old, "Old version"), (new, "New version"))):
            run = next((one for one in asked[place:][:1] if one in finished), None)
            column.selectbox(
                label,
                list(labels),
                list(labels).index(run) if run else None,
                labels.__getitem__,
                placeholder="Choose a finished run",
                **shows(label, run, partial(put, place)),
            )
        more.button(
            "More runs",
            icon=":material/add:",
            type="tertiary",
            on_click=choose_several,
            args=(chosen,),
        )
    if any(one and one not in finished for one in asked):
        st.warning("A run in this link is missing or unfinished.", icon=":material/warning:")
    return chosen


def _labels(runs: Runs, offered: Sequence[Run]) -> dict[str, str]:
    """Each run's name and time. A list can only tell its entries apart by their labels."""
    labels: dict[str, str] = {}
    names, seen = names_among(runs, offered), Counter[str]()
    for run in reversed(offered):
        values = runs.glance(run).values
        version = values.get("model_version")
        model = f"{values.get('model_name', '')} {version}".strip() if version else ""
        label = " · ".join(filter(None, (model, names[run.id], started(run))))
        seen[label] += 1
        labels[run.id] = f"{label} ({seen[label]})" if seen[label] > 1 else label
    return dict(reversed(labels.items()))


def other_comparisons(runs: Runs, every: Sequence[Run]) -> None:
    """Links to each named model's versions, and to the latest sweeps and searches."""
    models, batches = model_names(runs), dict[str, list[Run]]()
    for run in every:
        if is_swept(run) or (run.batch or "").startswith(DEFENCES):
            batches.setdefault(str(run.batch), []).append(run)
    if models or batches:
        st.subheader("Or open one of these", anchor=False)
    for model in models:
        link("compare", f"Versions: {plain(model)}", ":material/timeline:", model=model)
    for name, batch in list(batches.items())[:_RECENT]:
        first, kind, icon = batch[-1], "Sweep", "stacked_line_chart"
        if not is_swept(first):
            kind, icon = ("Repairs", "build") if runs.is_a_repair(first) else ("Defences", "shield")
        done = sum(one.state == State.FINISHED for one in batch)
        part = f" · {done} of {len(batch)} finished" if done < len(batch) else ""
        label = f"{kind}: {plain(first.title)} · {started(first)}{part}"
        link("compare", label, f":material/{icon}:", batch=name)

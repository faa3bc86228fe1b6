"""Asking which column says whose each row is, and proposing the one that looks like it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from mia_engine.data.labels import fold
from mia_engine.data.readers.dates import read_dates
from mia_engine.data.readers.outputs_files import from_predictions
from mia_engine.data.readers.token_scores import from_token_scores
from mia_engine.data.settings import DataSettings
from mia_engine.data.suspects import likely_person
from mia_engine.ui.setup.form import AuditForm
from mia_engine.ui.setup.tables import encoding_for, table_of, tables_kept
from mia_engine.ui.text import plain

_NOBODY = ""


def pick_person(form: AuditForm, path: str, data: dict[str, Any]) -> dict[str, Any]:
    """The keys that the choice adds to `data`."""
    names = [name for name in table_of(path) if name != data.get("label")]
    if data.get("predictions"):
        proposed = _in_predictions(_for_reading(data))[0]
    else:
        paths = [path, data["test"]] if data.get("test") else [path]
        proposed = _in_tables(paths, data["label"], encoding_for(path))
    chosen = person_box(form, names, proposed)
    if not chosen and data.get("predictions") and fold(proposed) == "person":
        # A column of this name would be used unasked.
        return {"person": _NOBODY, "ignore": list(dict.fromkeys([*data["ignore"], proposed]))}
    return {"person": chosen}


def person_box(form: AuditForm, names: list[str], proposed: str) -> str:
    earlier = [name for name in names if fold(name) == fold(form.before("data").get("person", ""))]
    label, key = "Column that says whose each row is", "columns.person"
    with (box := st.container()):
        chosen = form.pick(
            label,
            key,
            [_NOBODY, *names],
            earlier[0] if earlier else proposed if proposed in names else _NOBODY,
            format_func=lambda name: name or "None",
            help="Rows of one person, household or site are alike, and tests that overlook this "
            "find leaks that are not there. The audit keeps them together, and judges people too.",
        )
        if proposed and chosen == proposed and not earlier:
            st.caption(f"**{plain(proposed)}** seems to name people with many rows.")
    form.note_place(key, label, box, "data.person")
    return chosen


def proposed_person(
    tables: Sequence[pd.DataFrame], member: np.ndarray | None = None, label: str = ""
) -> str:
    """The column that seems to name people, if any. Days can repeat as people do, but name none."""
    found = likely_person(tables, member, label)
    if found and _holds_dates(tables[0], found[0].column):
        return proposed_person(
            [tables[0].drop(columns=found[0].column), *tables[1:]], member, label
        )
    return found[0].column if found and not found[0].unusable else ""


def _holds_dates(table: pd.DataFrame, name: str) -> bool:
    return name in table and (table[name].dtype.kind == "M" or bool(read_dates(table[name])))


def is_outputs_only(data: dict[str, Any]) -> bool:
    """Whether a predictions file, read with these choices, has neither features nor people."""
    return not data.get("person") and _in_predictions(_for_reading(data))[1]


def _for_reading(data: dict[str, Any]) -> dict[str, Any]:
    return {key: one for key, one in data.items() if key not in ("shadows", "person")}


@st.cache_data(show_spinner="Looking for people…", max_entries=16, ttl=3600)
def _in_tables(paths: Sequence[str], label: str, encoding: str) -> str:
    tables = [table_of(path) for path in paths]
    member = np.repeat([True, False], list(map(len, tables))) if len(tables) > 1 else None
    return proposed_person(tables, member, label)


@st.cache_data(show_spinner="Looking for people…", max_entries=16, ttl=3600)
def _in_predictions(data: dict[str, Any]) -> tuple[str, bool]:
    """The column that seems to name people, if any; and whether the file has outputs only."""
    try:
        settings = DataSettings.model_validate(data)
        with tables_kept():
            records = (from_token_scores if settings.generates else from_predictions)(settings)
    except ValueError:  # It is shown beside Launch.
        return "", False
    suspect = records.suspect
    proposed = records.person_column or (suspect.column if suspect and not suspect.unusable else "")
    if proposed and _holds_dates(table_of(data["predictions"]), proposed):
        table = table_of(data["predictions"])
        others = [name for name in records.features if name in table and name != proposed]
        proposed = proposed_person([records.features[others]], records.member) if others else ""
    return proposed, records.features.columns.empty and not records.person_column

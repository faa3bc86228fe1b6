"""Asking which column says whose each row is, and proposing the one that looks like it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import streamlit as st

from mia_engine.data.labels import fold
from mia_engine.data.readers.outputs_files import from_predictions
from mia_engine.data.readers.token_scores import from_token_scores
from mia_engine.data.settings import DataSettings
from mia_engine.data.suspects import likely_person
from mia_engine.ui.setup.uploads import encoding_for, table_of, tables_kept
from mia_engine.ui.text import plain

_NOBODY = ""


def pick_person(
    path: str, data: dict[str, Any], start: Mapping[str, Any], key: str
) -> dict[str, Any]:
    """The keys that the choice adds to `data`. `start` is an earlier run's section."""
    names = [name for name in table_of(path) if name != data.get("label")]
    if data.get("predictions"):
        proposed = _in_predictions(_for_reading(data))[0]
    else:
        paths = [path, data["test"]] if data.get("test") else [path]
        proposed = _in_tables(paths, data["label"], encoding_for(path))
    chosen = person_box(names, proposed, start, f"{key}.{path}")
    if not chosen and data.get("predictions") and fold(proposed) == "person":
        # A column of this name would be used unasked.
        return {"person": _NOBODY, "ignore": list(dict.fromkeys([*data["ignore"], proposed]))}
    return {"person": chosen}


def person_box(names: list[str], proposed: str, start: Mapping[str, Any], key: str) -> str:
    earlier = [name for name in names if fold(name) == fold(start.get("person", ""))]
    options = [_NOBODY, *names]
    chosen = st.selectbox(
        "Column that says whose each row is",
        options,
        options.index(earlier[0] if earlier else proposed if proposed in names else _NOBODY),
        lambda name: name or "None",
        key=f"{key}.person.{proposed}",
        help="Rows of one person, household or site are alike, and tests that overlook this find "
        "leaks that are not there. The audit keeps them together, and judges whole people too.",
    )
    if proposed and chosen == proposed and not earlier:
        st.caption(f"Proposed, because **{plain(proposed)}** seems to name people with many rows.")
    return str(chosen)


def is_outputs_only(data: dict[str, Any]) -> bool:
    """Whether a predictions file, read with these choices, has neither features nor people."""
    return not data.get("person") and _in_predictions(_for_reading(data))[1]


def _for_reading(data: dict[str, Any]) -> dict[str, Any]:
    return {key: one for key, one in data.items() if key not in ("shadows", "person")}


@st.cache_data(show_spinner="Looking for people…", max_entries=16, ttl=3600)
def _in_tables(paths: Sequence[str], label: str, encoding: str) -> str:
    tables = [table_of(path) for path in paths]
    member = np.repeat([True, False], list(map(len, tables))) if len(tables) > 1 else None
    found = likely_person(tables, member, label)
    return found[0].column if found and not found[0].unusable else ""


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
    return proposed, records.features.columns.empty and not records.person_column

"""The guide to a table's columns: what we take each for, and the user's corrections."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import streamlit as st

from mia_engine.data.labels import fold
from mia_engine.data.readers.conventions import LABELS
from mia_engine.data.readers.dates import read_dates
from mia_engine.data.readers.roles import IGNORE
from mia_engine.ui.setup.form import AuditForm
from mia_engine.ui.setup.roles import ROLE, edited_roles
from mia_engine.ui.setup.tables import encoding_for, table_of
from mia_engine.ui.text import plain

_NUMBER, _CATEGORY, _DATE, _SENTENCE = "number", "category", "date", "sentence"
_SECOND, _ID = "second sentence", "record's ID"
_DAY_ORDERS = {"day-first": "3 April", "month-first": "March 4"}
_HEAD_ROWS = 200


def likely_label(table: pd.DataFrame) -> str:
    folded = {fold(name): name for name in table}
    return str(
        next((folded[one] for one in ("label", *LABELS) if one in folded), table.columns[-1])
    )


def table_columns(
    form: AuditForm, path: str, label: str, *, sentences: bool = True
) -> dict[str, Any]:
    """The keys of the `data` section that the roles come to. Only a model reads `sentences`."""
    head = table_of(path).head(_HEAD_ROWS).drop(columns=label or [])
    options = [_NUMBER, _CATEGORY, _DATE, *(_SENTENCE, _SECOND) * sentences, _ID, IGNORE]
    kinds = ((name, _kind_of(column)) for name, column in head.items())
    proposed = {name: kind if kind in options else _CATEGORY for name, kind in kinds}
    earlier = form.before("data")
    before = {
        IGNORE: earlier.get("ignore", ()),
        _CATEGORY: earlier.get("categories", ()),
        _SENTENCE: [earlier.get("text")],
        _SECOND: [earlier.get("text_pair")],
        _ID: [earlier.get("id")],
    }
    start = proposed | {
        name: role for role, names in before.items() for name in names if name in proposed
    }
    chosen = edited_roles(form, path, {ROLE: start}, {ROLE: options})[ROLE]

    def named(role: str) -> list[str]:
        return [str(name) for name in chosen.index[chosen == role]]

    for role in (_NUMBER, _DATE):
        if others := [name for name in named(role) if proposed[name] not in (role, _ID)]:
            st.warning(
                f"These hold no {role}s, so they stay as they were: {plain(', '.join(others))}."
            )
    if len(named(_SENTENCE)) > 1:
        st.caption(
            f"A model of text reads one sentence. If yours takes pairs, make the other the "
            f"“{_SECOND}”; if not, ignore it."
        )
    ids = [name for name in named(_ID) if fold(name) != "id"]
    if ids[1:]:
        st.caption(f"Records go by {plain(ids[0])}. The other IDs are ignored.")
    return {
        "id": next(iter(ids), ""),
        "ignore": [*(name for name in named(IGNORE) if fold(name) != "id"), *ids[1:]],
        "categories": [name for name in named(_CATEGORY) if proposed[name] in (_NUMBER, _DATE)],
        "text": next(iter(named(_SENTENCE)), ""),
        "text_pair": next(iter(named(_SECOND)), ""),
    }


def _kind_of(column: pd.Series) -> str:
    if fold(str(column.name)) == "id":
        return _ID
    if read_dates(column):
        return _DATE
    if pd.api.types.is_numeric_dtype(column):
        return _NUMBER
    return _SENTENCE if column.str.split().str.len().mean() >= 5 else _CATEGORY


def day_order(form: AuditForm, paths: Sequence[str]) -> str:
    """Ask how to read dates, if some can be read in two ways."""
    found = (_ambiguous_dates(path, encoding_for(path)) for path in paths)
    if not (names := sorted({name for some in found for name in some})):
        return "auto"
    chosen = form.pick(
        "A date such as 03/04 means",
        "data.dates",
        list(_DAY_ORDERS),
        form.before("data").get("dates"),
        format_func=_DAY_ORDERS.get,
        placeholder="Choose one",
        help=f"The day and the month cannot be told apart in {plain(', '.join(names))}.",
        width=260,
    )
    return chosen or "auto"


@st.cache_data(show_spinner=False, max_entries=16, ttl=3600)
def _ambiguous_dates(path: str, encoding: str) -> list[str]:
    found = ((name, read_dates(column)) for name, column in table_of(path).items())
    return [name for name, dates in found if dates and dates.ambiguous]

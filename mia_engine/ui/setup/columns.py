"""The guide to an upload's columns: what we take each for, and the user's corrections."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
import streamlit as st

from mia_engine.core.fingerprint import fingerprint
from mia_engine.data.labels import canonical, fold
from mia_engine.data.readers.conventions import LABELS, is_pycarets_prediction
from mia_engine.data.readers.dates import read_dates
from mia_engine.data.readers.marks import MEMBER, NON_MEMBER
from mia_engine.data.readers.places import quoted
from mia_engine.data.readers.rivals import label_candidates, member_candidates
from mia_engine.data.readers.roles import FEATURE, IGNORE, documented_role, find_roles
from mia_engine.data.settings import roles_from
from mia_engine.ui.setup.questions import outputs_from, reading, settled_roles
from mia_engine.ui.setup.uploads import encoding_for, table_of
from mia_engine.ui.state import Form
from mia_engine.ui.text import plain

_OUTPUT_ROLES = {
    "prob": "probability",
    "logit": "logit",
    "prediction": "prediction",
    "confidence": "confidence in the prediction",
    "loss": "loss",
    "id": "record's ID",
    FEATURE: "describes the record",
    IGNORE: "ignore",
}
_NUMBER, _CATEGORY, _DATE, _SENTENCE = "number", "category", "date", "sentence"
_SECOND, _ID = "second sentence", _OUTPUT_ROLES["id"]
_DAY_ORDERS = {"day-first": "3 April", "month-first": "March 4"}
_HEAD_ROWS = 200
_EXAMPLES = 4
_MOST_MARKS = 20
# A value that is rarer than this among known marks is a slip, and is reported as one.
_LEAST_COUNT = 5


def prediction_columns(
    form: Form, files: dict[str, str], start: Mapping[str, Any]
) -> dict[str, Any] | None:
    """The keys of the `data` section that the choices come to; None while one is still needed."""
    path, apart = files["predictions"], "non_members" in files
    table = table_of(path)
    before = roles_from(start.get("roles", ()), start.get("label", ""), start.get("ignore", ()))
    before = {name: role for name, role in before.items() if fold(name) in map(fold, table)}
    first = find_roles(table, before)
    next_step = st.container()
    label_box, member_box, values_box = st.columns(3)
    member, values = first.column("member"), list(start.get("member_values", ()))
    marks = [] if apart else member_candidates(table, first, values)
    labels = label_candidates(table, first)
    if not apart:
        with member_box:
            member = _pick("Column that says who is a member", table, marks, f"member.{path}")
        with values_box:
            values = (
                _member_values(table[member], values, f"marks.{path}.{member}") if member else []
            )
    with label_box:
        label = _pick("Column of the true label", table, labels, f"label.{path}")
    for picked, names, what in ((member, marks, "membership"), (label, labels, "the true label")):
        if not picked and len(names) > 1:
            doubt = f"Choose the column of {what}. More than one would fit: {quoted(names)}."
            next_step.info(plain(doubt), icon=":material/arrow_downward:")
            return None
    chosen = {name: role for name, role in ((member, "member"), (label, "label")) if name}
    # What was passed over for these two roles must not be taken for them after all.
    for name in (first.column("member"), first.column("label")):
        if name and name not in chosen and not (label and is_pycarets_prediction(table, name)):
            before = before | {name: FEATURE}
    before = {name: role for name, role in before.items() if role not in ("member", "label")}
    features = [name for name, role in before.items() if role == FEATURE]
    if not (made_by := outputs_from(form, files, start, features)):
        return None
    if (settled := settled_roles(form, files, before | chosen, tuple(values or ()))) is None:
        return None
    proposed = _proposed(files, settled, tuple(values or ()))
    chosen = {name: role for name, role in chosen.items() if settled[name] == role}
    roles = chosen | _edited_roles(path, {n: r for n, r in proposed.items() if n not in chosen})

    if needed := _still_needed(roles, values, apart=apart, same=bool(member) and member == label):
        next_step.info(needed, icon=":material/arrow_downward:")
        return None
    said = {*first.chosen, *(settled.keys() - chosen.keys())}
    said |= {name for name in chosen if len(marks) > 1 or len(labels) > 1}
    # A column that the reader leaves out by itself is not listed, so that the result says why.
    changed = {
        name: role
        for name, role in roles.items()
        if name in said or role != proposed[name] or role not in (documented_role(name), IGNORE)
    }
    return {
        "roles": [f"{name}={role}" for name, role in changed.items() if role != IGNORE],
        "ignore": [name for name, role in changed.items() if role == IGNORE],
        "member_values": values,
        "outputs_from": made_by,
    }


def _pick(label: str, table: pd.DataFrame, likely: list[str], key: str) -> str | None:
    names = list(table.columns)
    index = names.index(likely[0]) if len(likely) == 1 else None
    return st.selectbox(label, names, index, key=key, placeholder="Choose a column")


def _member_values(column: pd.Series, before: Sequence[str], key: str) -> Any:
    """The values that mark a member: none if the usual words do, and None until some are chosen."""
    counts = column.value_counts()
    counts = counts.groupby(counts.index.map(canonical), sort=False).sum()
    known = counts.index.isin(MEMBER + NON_MEMBER)
    usual = known.any() and (counts[~known] < _LEAST_COUNT).all()
    if (usual and not before) or len(counts) > _MOST_MARKS:
        return []
    start = [one for one in counts.index if one in (list(map(canonical, before)) or MEMBER)]
    values = st.multiselect(
        "Values that mark a member",
        list(counts.index),
        start,
        key=key,
        placeholder="Trained on",
        help="The records that the model was trained on. Every other value marks a non-member.",
    )
    return values or None


def _proposed(
    files: dict[str, str], chosen: dict[str, str], values: tuple[str, ...]
) -> dict[str, str]:
    roles = reading(files, chosen, values)[0]
    free = [name for name in roles if roles[name] == FEATURE and name not in chosen]
    if ids := [name for name in free if fold(name) in ("record_id", "row_id")]:
        roles[ids[0]] = FEATURE if "id" in roles.values() else "id"
    return {
        n: FEATURE if r in ("member", "label") and n not in chosen else r for n, r in roles.items()
    }


def _edited_roles(path: str, proposed: dict[str, str]) -> dict[str, str]:
    parts = {name: role.partition("_") for name, role in proposed.items()}
    columns = {
        "Role": {name: _OUTPUT_ROLES[kind] for name, (kind, _, _) in parts.items()},
        "Of class": {name: of_class for name, (_, _, of_class) in parts.items()},
    }
    kinds = {words: kind for kind, words in _OUTPUT_ROLES.items()}
    roles = {}
    for name, words, of_class in _editor(path, columns, list(kinds)).fillna("").itertuples():
        kind, of_class = kinds[words], canonical(of_class)
        roles[name] = f"{kind}_{of_class}" if of_class and kind in ("prob", "logit") else kind
    return roles


def _still_needed(roles: Mapping[str, str], values: object, *, apart: bool, same: bool) -> str:
    kinds = {role.partition("_")[0] for role in roles.values()}
    if same:
        return "Choose two different columns for membership and for the label."
    if "member" not in kinds and not apart:
        return (
            "Choose the column that says which records the model was trained on. If this file has "
            "members only, add the non-members under More files."
        )
    if values is None:
        return "Choose the values that mark the records that the model was trained on."
    if not kinds & {"label", "loss"}:
        return "Choose the column that holds each record's true class or value."
    if not kinds & {"prob", "logit", "prediction", "loss"}:
        return (
            "Say which columns hold the model's answers: double-click a role, and choose "
            "probability, logit, prediction or loss."
        )
    return ""


def _editor(path: str, proposed: dict[str, Any], options: Sequence[str]) -> pd.DataFrame:
    table = table_of(path)
    st.caption(f"The file has {len(table):,} rows. Double-click a role to change it.")
    head = table.head(_EXAMPLES)
    shown = pd.DataFrame(proposed, dtype=object).rename_axis("Column").reset_index()
    shown["First values"] = [", ".join(map(_example, head[name])) for name in shown["Column"]]
    return st.data_editor(
        shown,
        hide_index=True,
        disabled=["Column", "First values"],
        height=min(388, 38 + 35 * len(shown)),
        key=f"roles.{path}.{fingerprint(list(shown['Column']))}",
        column_config={"Role": st.column_config.SelectboxColumn(options=options, required=True)},
    ).set_index("Column")[list(proposed)]


def _example(cell: object) -> str:
    if pd.isna(cell):
        return "(empty)"
    return f"{cell:.6g}" if isinstance(cell, float) else str(cell)


def likely_label(table: pd.DataFrame) -> str:
    folded = {fold(name): name for name in table}
    return str(
        next((folded[one] for one in ("label", *LABELS) if one in folded), table.columns[-1])
    )


def table_columns(
    path: str, label: str, earlier: Mapping[str, Any], *, sentences: bool = True
) -> dict[str, Any]:
    """The keys of the `data` section that the roles come to. Only a model reads `sentences`."""
    head = table_of(path).head(_HEAD_ROWS).drop(columns=label or [])
    options = [_NUMBER, _CATEGORY, _DATE, *(_SENTENCE, _SECOND) * sentences, _ID, IGNORE]
    kinds = ((name, _kind_of(column)) for name, column in head.items())
    proposed = {name: kind if kind in options else _CATEGORY for name, kind in kinds}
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
    chosen = _editor(path, {"Role": start}, options)["Role"]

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


def day_order(paths: Sequence[str], earlier: Mapping[str, Any], key: str) -> str:
    """Ask how to read dates, if some can be read in two ways."""
    found = (_ambiguous_dates(path, encoding_for(path)) for path in paths)
    if not (names := sorted({name for some in found for name in some})):
        return "auto"
    orders, before = list(_DAY_ORDERS), earlier.get("dates")
    chosen = st.selectbox(
        "A date such as 03/04 means",
        orders,
        orders.index(before) if before in orders else None,
        _DAY_ORDERS.__getitem__,
        key=f"{key}.dates",
        placeholder="Choose one",
        help=f"The day and the month cannot be told apart in {plain(', '.join(names))}.",
        width=260,
    )
    return chosen or "auto"


@st.cache_data(show_spinner=False, max_entries=16, ttl=3600)
def _ambiguous_dates(path: str, encoding: str) -> list[str]:
    found = ((name, read_dates(column)) for name, column in table_of(path).items())
    return [name for name, dates in found if dates and dates.ambiguous]

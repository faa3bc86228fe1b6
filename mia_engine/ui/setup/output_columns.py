"""The guide to a predictions file's columns: what we take each for, and the user's corrections."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
import streamlit as st

from mia_engine.data.labels import canonical, fold
from mia_engine.data.readers.conventions import is_pycarets_prediction
from mia_engine.data.readers.marks import MEMBER, NON_MEMBER
from mia_engine.data.readers.places import quoted
from mia_engine.data.readers.rivals import label_candidates, member_candidates
from mia_engine.data.readers.roles import FEATURE, IGNORE, documented_role, find_roles
from mia_engine.data.settings import roles_from
from mia_engine.ui.setup.form import AuditForm
from mia_engine.ui.setup.questions import outputs_from, reading, settled_roles
from mia_engine.ui.setup.roles import ROLE, edited_roles
from mia_engine.ui.setup.tables import content_of, table_of
from mia_engine.ui.state import code_of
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
_OF_CLASS = "Of class"
_MOST_CLASSES = 1000
_MOST_MARKS = 20
# A value that is rarer than this among known marks is a slip, and is reported as one.
_LEAST_COUNT = 5


def prediction_columns(form: AuditForm, files: dict[str, str]) -> dict[str, Any] | None:
    """The keys of the `data` section that the choices come to; None while one is still needed."""
    path, apart = files["predictions"], "non_members" in files
    table, start = table_of(path), form.before("data")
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
            member = _pick(form, "Column that says who is a member", "member", table, marks)
        with values_box:
            values = _member_values(form, path, member, values) if member else []
    with label_box:
        label = _pick(form, "Column of the true label", "true-label", table, labels)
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
    if not (made_by := outputs_from(form, files, features)):
        return None
    if (settled := settled_roles(form, files, before | chosen, tuple(values or ()))) is None:
        return None
    proposed = _proposed(files, settled, tuple(values or ()))
    chosen = {name: role for name, role in chosen.items() if settled[name] == role}
    others = {name: role for name, role in proposed.items() if name not in chosen}
    roles = chosen | _edited_roles(form, path, others, label)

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


def _pick(form: AuditForm, label: str, role: str, table: pd.DataFrame, likely: list[str]) -> str:
    start = likely[0] if len(likely) == 1 else None
    return form.pick(label, f"columns.{role}", list(table), start, placeholder="Choose a column")


def _member_values(form: AuditForm, path: str, column: str, before: Sequence[str]) -> Any:
    """The values that mark a member: none if the usual words do, and None until some are chosen."""
    counts = table_of(path)[column].value_counts()
    counts = counts.groupby(counts.index.map(canonical), sort=False).sum()
    known = counts.index.isin(MEMBER + NON_MEMBER)
    usual = known.any() and (counts[~known] < _LEAST_COUNT).all()
    if (usual and not before) or len(counts) > _MOST_MARKS:
        return []
    start = [one for one in counts.index if one in (list(map(canonical, before)) or MEMBER)]
    key, salt = f"records.marks.{code_of(column)}", content_of(path)
    if key in form.edits:
        by_code = {code_of(one, salt): one for one in counts.index}
        start = [by_code[one] for one in form.value(key, []) if one in by_code]
    st.multiselect(
        "Values that mark a member",
        list(counts.index),
        start,
        **form.coded(key, start, salt),
        placeholder="Trained on",
        help="The records that the model was trained on. Every other value marks a non-member.",
    )
    return start or None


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


def _edited_roles(
    form: AuditForm, path: str, proposed: dict[str, str], label: str
) -> dict[str, str]:
    parts = {name: role.partition("_") for name, role in proposed.items()}
    cells = {
        ROLE: {name: _OUTPUT_ROLES[kind] for name, (kind, _, _) in parts.items()},
        _OF_CLASS: {name: of_class for name, (_, _, of_class) in parts.items()},
    }
    kinds = {words: kind for kind, words in _OUTPUT_ROLES.items()}
    labels = table_of(path)[label].dropna().unique() if label else ()
    classes = sorted(map(canonical, labels)) if len(labels) <= _MOST_CLASSES else []
    classes = list(dict.fromkeys(["", *classes, *cells[_OF_CLASS].values()]))
    roles = {}
    edited = edited_roles(form, path, cells, {ROLE: list(kinds), _OF_CLASS: classes})
    for name, words, of_class in edited.itertuples():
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

"""What only the owner of a predictions file can say. No answer is chosen for them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import streamlit as st

from mia_engine.core.fingerprint import fingerprint
from mia_engine.data.readers.coded_outputs import read_outputs_table
from mia_engine.data.readers.folds import HELD_OUT, fold_columns
from mia_engine.data.readers.outputs_files import parse_tables
from mia_engine.data.readers.places import quoted
from mia_engine.data.readers.questions import Answers, UnsettledError
from mia_engine.data.readers.roles import FEATURE, IGNORE, find_roles
from mia_engine.data.settings import DataSettings
from mia_engine.ui.setup.form import AuditForm
from mia_engine.ui.setup.tables import content_of, encoding_for, table_of, tables_kept
from mia_engine.ui.state import Form
from mia_engine.ui.text import message, plain

FILES = ("predictions", "non_members")
_SOURCES = {"model": "The final model", "held-out": "Out-of-bag or cross-validation"}

_Reading = tuple[dict[str, str], tuple[str, Answers] | None]


def ask(form: Form, key: str, question: str, answers: Mapping[str, str], before: str = "") -> str:
    """The key of the answer, or nothing until there is one."""
    answer = form.value(key, before, answers.__contains__)
    st.radio(
        question,
        list(answers),
        list(answers).index(answer) if answer else None,
        answers.__getitem__,
        horizontal=True,
        **form.field(key, answer or None),
    )
    return str(answer)


def key_of(files: Mapping[str, Any]) -> str:
    """It names the files' content, so that an answer holds for these files alone."""
    return "".join(content_of(files[name])[:12] for name in FILES if name in files)


def settled_roles(
    form: Form, files: dict[str, str], chosen: dict[str, str], values: tuple[str, ...]
) -> dict[str, str] | None:
    """The `chosen` roles with those that the answers give; None while one is missing."""
    while question := reading(files, chosen, values)[1]:
        doubt, answers = question
        key = f"doubt.{key_of(files)}.{fingerprint(doubt)[:8]}"
        words = {str(at): plain(one[0].upper() + one[1:]) for at, one in enumerate(answers)}
        if not (answer := ask(form, key, f"**{message(doubt)}**", words)):
            return None
        chosen = chosen | dict(list(answers.values())[int(answer)])
    return chosen


def outputs_from(form: AuditForm, files: dict[str, str], features: list[str]) -> str | None:
    """The value of `data.outputs_from`; None if the audit cannot go on with it."""
    before = form.before("data").get("outputs_from", "")
    question = "**What made the predictions for the members?**"
    answer = ask(
        form, f"made.{key_of(files)}", question, _SOURCES, before if before in _SOURCES else ""
    )
    if answer == "held-out":
        st.error(plain(HELD_OUT), icon=":material/block:")
        return None
    paths = [files[name] for name in FILES if name in files]
    found = (one for path in paths for one in _fold_columns(path, encoding_for(path)))
    if not answer and (folds := [one for one in dict.fromkeys(found) if one not in features]):
        st.warning(
            f"Answer this to go on. There are signs of cross-validation or bagging in "
            f"{plain(quoted(folds, 4))}, and such predictions hide the whole leak."
        )
        return None
    if not answer:
        st.caption("Out-of-bag and cross-validated predictions hide the whole leak.")
    return answer or "unknown"


def reading(files: dict[str, str], chosen: dict[str, str], values: tuple[str, ...]) -> _Reading:
    """The role of each of the first file's columns, and what is still to be asked, if anything."""
    return _reading(files, encoding_for(files["predictions"]), chosen, values)


@st.cache_data(show_spinner="Checking the columns…", max_entries=32, ttl=3600)
def _reading(
    files: dict[str, str], encoding: str, chosen: dict[str, str], values: tuple[str, ...]
) -> _Reading:
    roles = dict(find_roles(table_of(files["predictions"]), chosen).of)
    try:
        data = DataSettings.model_validate(
            files
            | {
                "roles": [f"{name}={role}" for name, role in chosen.items() if role != IGNORE],
                "ignore": [name for name, role in chosen.items() if role == IGNORE],
                "member_values": values,
                "encoding": encoding,
            }
        )
        with tables_kept():
            tables = [
                read_outputs_table(Path(files[name]), data) for name in FILES if name in files
            ]
        found = parse_tables(tables, data)[1]
    except UnsettledError as error:
        return roles, (error.doubt, error.answers)
    except ValueError:  # It is shown beside Launch, once every choice is made.
        return roles, None
    roles |= {name: role for name, role in found.roles.of.items() if name in roles}
    dropped = [name for name in roles if roles[name] == FEATURE and name not in found.others]
    return roles | dict.fromkeys(dropped, IGNORE), None


@st.cache_data(show_spinner=False, max_entries=16, ttl=3600)
def _fold_columns(path: str, encoding: str) -> list[str]:
    return fold_columns(table_of(path))

"""Files that the user uploads, and the guide to their columns."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import streamlit as st

from mia_engine.data import roles
from mia_engine.data.labels import fold
from mia_engine.data.tables import SUFFIXES, read_table
from mia_engine.runs.folder import safe_name
from mia_engine.shadows.cache import fingerprint
from mia_engine.ui.text import plain

_PREVIEW_ROWS = 200
_EXAMPLES = 4


def upload(
    label: str, key: str, earlier: str | None, suffixes: Sequence[str] | None = SUFFIXES
) -> str | None:
    """The upload's path, in a folder that goes when the visit ends or the file is replaced."""
    file = st.file_uploader(label, suffixes and list(suffixes), key=key)
    if file is None:
        st.session_state.pop(f"saved.{key}", None)
        if earlier and Path(earlier).exists():
            st.caption(f"Using {plain(Path(earlier).name)} from the earlier run.")
            return earlier
        return None
    saved = st.session_state.get(f"saved.{key}")
    if saved is None or saved[0] != file.file_id:
        saved = st.session_state[f"saved.{key}"] = file.file_id, TemporaryDirectory()
        Path(saved[1].name, safe_name(file.name)).write_bytes(file.getbuffer())
    return str(Path(saved[1].name, safe_name(file.name)))


@st.cache_data(show_spinner="Reading the file…", max_entries=16, ttl=3600)
def preview(path: str) -> tuple[pd.DataFrame, int]:
    """The first rows, and how many there are."""
    table = read_table(Path(path))
    return table.head(_PREVIEW_ROWS).copy(), len(table)


def _editor(path: str, proposed: dict[str, Any], options: Sequence[str]) -> pd.DataFrame:
    head, rows = preview(path)
    st.caption(f"{plain(Path(path).name)} has {rows:,} rows. Change a role if it is wrong.")
    shown = pd.DataFrame(
        {
            "Column": list(proposed["Role"]),
            **{key: list(one.values()) for key, one in proposed.items()},
        }
    )
    shown["First values"] = [
        ", ".join(map(str, head[name].head(_EXAMPLES))) for name in shown["Column"]
    ]
    return st.data_editor(
        shown,
        hide_index=True,
        disabled=["Column", "First values"],
        height=min(388, 38 + 35 * len(shown)),
        key=f"roles.{path}.{fingerprint(list(shown['Column']))}",
        column_config={"Role": st.column_config.SelectboxColumn(options=options, required=True)},
    ).set_index("Column")


def prediction_columns(paths: Sequence[str]) -> list[str]:
    """The files, or copies whose columns have the contract's names for the roles chosen."""
    proposed = roles.propose_for_predictions(preview(paths[0])[0])
    columns = {
        "Role": {k: v[0] for k, v in proposed.items()},
        "Of class": {k: v[1] for k, v in proposed.items()},
    }
    edited = _editor(paths[0], columns, roles.PREDICTION_ROLES).fillna("")
    names = roles.contract_names(
        {name: (row["Role"], row["Of class"]) for name, row in edited.iterrows()}
    )
    if all(fold(name) == fold(names.get(name, "")) for name in proposed):
        return list(paths)
    scratch = st.session_state.setdefault("renamed", TemporaryDirectory()).name
    return [
        _renamed(path, {fold(old): new for old, new in names.items()}, scratch) for path in paths
    ]


def _renamed(path: str, names: dict[str, str], scratch: str) -> str:
    copy = Path(scratch, fingerprint(path, names), f"{Path(path).stem}.parquet")
    if not copy.exists():
        table = read_table(Path(path))
        kept = table[[name for name in table if fold(name) in names]]
        copy.parent.mkdir(exist_ok=True)
        kept.rename(columns=lambda name: names[fold(name)]).to_parquet(copy, index=False)
    return str(copy)


def table_columns(path: str, label: str, earlier: dict[str, Any]) -> dict[str, Any]:
    """The keys of the `data` section that the roles chosen come to."""
    proposed = roles.propose_for_table(preview(path)[0].drop(columns=label))
    before = {
        roles.IGNORED: earlier.get("ignore", ()),
        roles.CATEGORY: earlier.get("categories", ()),
    }
    start = proposed | {
        name: role for role, names in before.items() for name in names if name in proposed
    }
    chosen = _editor(path, {"Role": start}, roles.TABLE_ROLES)["Role"]

    def named(role: str) -> list[str]:
        return [str(name) for name in chosen.index[chosen == role]]

    if words := [
        name for name in named(roles.NUMBER) if proposed[name] in (roles.CATEGORY, roles.SENTENCE)
    ]:
        st.warning(f"These hold text, so they stay categories: {plain(', '.join(words))}.")
    return {
        "ignore": [name for name in named(roles.IGNORED) if fold(name) != "id"],
        "categories": [name for name in named(roles.CATEGORY) if proposed[name] == roles.NUMBER],
        "text": next(iter(named(roles.SENTENCE)), ""),
    }

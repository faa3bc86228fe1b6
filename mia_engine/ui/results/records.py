"""Records: a table of some, and a close look at one."""

from typing import Any

import numpy as np
import pandas as pd
import streamlit as st
from pyarrow.parquet import read_schema

from mia_engine.attacks.likelihood import PREPARATIONS
from mia_engine.figures import record, style
from mia_engine.review.tables import working
from mia_engine.runs.folder import RunFolder
from mia_engine.ui import widgets
from mia_engine.ui.text import plain

Json = dict[str, Any]


def label_names(records: dict[str, np.ndarray]) -> np.ndarray:
    """Each record's class, or its true value."""
    return records["classes"][records["label"]] if records["classes"].size else records["label"]


def feature_names(folder: RunFolder) -> list[str]:
    """None for an imported run, which has no raw data."""
    path = folder.path / "features.parquet"
    return list(read_schema(path).names) if path.exists() else []


def contents_toggle(folder: RunFolder, key: str) -> bool:
    """Records' contents stay hidden until asked for, unless they are public sentences."""
    names = feature_names(folder)
    if not names or folder.records()["image"].size:
        return False
    return st.toggle(
        "Show contents", names == ["text"] and folder.is_of_public_data(), key=f"{key}.contents"
    )


def with_contents(folder: RunFolder, table: pd.DataFrame, after: int) -> pd.DataFrame:
    """`table` is indexed by the records' places."""
    contents = folder.features().iloc[table.index].set_axis(table.index)
    contents = contents.rename(
        columns=lambda name: f"{name} (in the data)" if name in table else name
    )
    return pd.concat([table.iloc[:, :after], contents, table.iloc[:, after:]], axis=1)


def record_table(folder: RunFolder, places: np.ndarray, scores: np.ndarray, key: str) -> None:
    """The records at `places`, the highest score first."""
    records = folder.records()
    places = places[np.argsort(-scores[places], kind="stable")]
    columns = {
        "Row": records["row"],
        "Member": records["member"],
        "Label": label_names(records),
        "Score": scores,
    }
    table = pd.DataFrame({name: column[places] for name, column in columns.items()}, places)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.html('<h3 class="chart">Records</h3>')
        if contents_toggle(folder, key):
            table = with_contents(folder, table, after=4)
        widgets.csv_button(lambda: table, key)
    st.dataframe(
        table,
        hide_index=True,
        height=440,
        column_config={"Score": st.column_config.NumberColumn(format="%.3g")},
    )


@st.fragment
def one_record(folder: RunFolder, result: Json) -> None:
    names = [name for name in working(result) if name in PREPARATIONS]
    if not names:
        st.info("This view shows shadow models at work. It needs a LiRA, EMIA or AMIA attack.")
        return
    records = folder.records()
    preferred = next(name for name in ("amia", "e-amia", "lira-online", names[0]) if name in names)
    with st.container(horizontal=True, gap="medium"):
        name = st.selectbox(
            "Attack",
            names,
            names.index(preferred),
            style.attack_title,
            key="shown",
            bind="query-params",
            width=220,
        )
        rank = st.number_input(
            "Rank",
            1,
            len(records["row"]),
            key="rank",
            bind="query-params",
            width=180,
            help="1 is the record that this attack is surest was a member.",
        )
    scores, arrays = folder.scores(name), folder.arrays(name)
    if not arrays:
        st.info("This run was imported without its shadows' answers.")
        return
    at = int(np.argsort(-scores, kind="stable")[rank - 1])
    st.markdown(
        f"Row {records['row'][at]}, with the label {plain(label_names(records)[at])}, "
        f"was **{'' if records['member'][at] else 'not '}a member**. Its score is {scores[at]:.3g}."
    )
    left, right = st.columns([3, 2], gap="large")
    with left:
        widgets.chart(record.in_and_out(arrays, at, result["spec"][name]["variance"]), "in-and-out")
    with right:
        delta = arrays["perturbation"][at].astype(float) if "perturbation" in arrays else None
        public_image = bool(records["image"].size) and folder.is_of_public_data()
        if feature_names(folder) and st.toggle("Show this record", public_image):
            _contents(folder.features().iloc[at], records["image"], delta)


def _contents(values: pd.Series, image: np.ndarray, delta: np.ndarray | None) -> None:
    if not image.size:
        table = pd.DataFrame({"Column": values.index, "Value": values.astype(str).to_numpy()})
        if delta is not None:
            table["Moved by (share of its range)"] = delta
        st.dataframe(table, hide_index=True)
        return
    height, width, channels, brightest = image.tolist()
    pictures = {"The record": values.to_numpy(dtype=float) / brightest}
    if delta is not None:
        pictures["Its perturbation, magnified"] = 0.5 + delta / (2 * np.abs(delta).max() or 1)
    for place, (caption, pixels) in zip(st.columns(2), pictures.items(), strict=False):
        place.image(
            record.picture(pixels, (height, width, channels)),
            caption,
            width="stretch",
            output_format="PNG",
        )

"""Records: a table of some, and a close look at one."""

from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from mia_engine.attacks.likelihood import PREPARATIONS
from mia_engine.figures import record, style
from mia_engine.review.tables import working
from mia_engine.runs.folder import RunFolder
from mia_engine.ui import widgets
from mia_engine.ui.text import plain

Json = dict[str, Any]


def record_table(folder: RunFolder, places: np.ndarray, scores: np.ndarray, key: str) -> None:
    """The records at `places`, the highest score first. Their contents stay hidden until asked."""
    records = folder.records()
    places = places[np.argsort(-scores[places], kind="stable")]
    table = pd.DataFrame(
        {
            "Row": records["row"][places],
            "Member": records["member"][places],
            "Class": records["classes"][records["label"][places]],
            "Score": scores[places],
        }
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.subheader("Records", anchor=False)
        if not records["image"].size and st.toggle("Show contents", key=f"{key}.contents"):
            contents = folder.features().iloc[places].reset_index(drop=True)
            table = table.join(contents, rsuffix=" (in the data)")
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
    at = int(np.argsort(-scores, kind="stable")[rank - 1])
    st.markdown(
        f"Row {records['row'][at]}, of class {plain(records['classes'][records['label'][at]])}, "
        f"was **{'' if records['member'][at] else 'not '}a member**. Its score is {scores[at]:.3g}."
    )
    left, right = st.columns([3, 2], gap="large")
    with left:
        widgets.chart(record.in_and_out(arrays, at, result["spec"][name]["variance"]), "in-and-out")
    with right:
        delta = arrays["perturbation"][at].astype(float) if "perturbation" in arrays else None
        if records["image"].size or st.toggle("Show this record's contents"):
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

"""Records: a table of some, and a close look at one."""

import numpy as np
import pandas as pd
import streamlit as st

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.attacks.likelihood.settings import AdversarialSettings
from mia_engine.core.wording import number, percent
from mia_engine.data.readers.text_columns import TEXT_COLUMN
from mia_engine.present import exposed
from mia_engine.present.contents import masked_rows, with_dates
from mia_engine.present.figures import record, style
from mia_engine.present.protected import feature_names
from mia_engine.present.recitation import WHAT_IS_MASKED, known_names
from mia_engine.runs.folder import RunFolder
from mia_engine.ui import widgets
from mia_engine.ui.frame import fragment
from mia_engine.ui.results.open_run import OpenRun
from mia_engine.ui.text import plain

_PICTURE_WIDTH = 160


def contents_toggle(folder: RunFolder, key: str) -> bool:
    """Ask whether to show records' contents. Only public sentences show unasked."""
    if folder.files() is not None:
        return st.toggle("Show file names", key=f"{key}.contents")
    names = feature_names(folder)
    if not names or folder.records()["image"].size:
        return False
    is_public = names == [TEXT_COLUMN] and folder.is_of_public_data()
    return st.toggle("Show contents", is_public, key=f"{key}.contents")


def _readable(folder: RunFolder, places: np.ndarray, key: str) -> pd.DataFrame:
    """These records' own columns. If any personal details are masked, a switch unmasks them."""
    rows = with_dates(folder.features(), places)
    masked = masked_rows(rows, known_names(folder), of_texts=list(rows) == [TEXT_COLUMN])
    if masked.astype(str).equals(rows.astype(str)):
        return rows
    key = f"{key}.unmask.{folder.path.name}"
    return rows if st.toggle("Unmask personal details", key=key, help=WHAT_IS_MASKED) else masked


def with_contents(folder: RunFolder, table: pd.DataFrame, key: str, after: int) -> pd.DataFrame:
    """Insert the records' own columns into a table that is indexed by their places."""
    places = table.index.to_numpy()
    if (files := folder.files()) is None:
        contents = _readable(folder, places, key)
    else:
        contents = pd.DataFrame({"File": files[places]})
    contents = contents.set_axis(table.index)
    contents = contents.rename(
        columns=lambda name: f"{name} (in the data)" if name in table else name
    )
    return pd.concat([table.iloc[:, :after], contents, table.iloc[:, after:]], axis=1)


def record_table(opened: OpenRun, attack: str, places: np.ndarray, key: str) -> None:
    """List the records at `places`, the highest score first."""
    folder = opened.folder
    places = exposed.ranked(folder, attack, places)
    table = exposed.record_table(folder, opened.result, places).assign(
        Member=folder.records()["member"][places], Score=folder.scores(attack)[places]
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        st.html('<h3 class="chart">Records</h3>')
        if contents_toggle(folder, key):
            table = with_contents(folder, table, key, after=table.shape[1])
        widgets.csv_button(lambda: table, key)
    widgets.record_rows(table, height=440)


def likelihood_attacks(opened: OpenRun) -> list[str]:
    """The attacks that keep each shadow's answer on each record, and can try other indicators."""
    return [name for name in opened.result.scored_all if ATTACKS[name].indicators]


def has_one_record(opened: OpenRun) -> bool:
    """Whether there is a record to look at closely, or will be once an attack has ended."""
    is_coming = any(ATTACKS[name].indicators for name in opened.spec.attacks)
    return bool(likelihood_attacks(opened)) or (is_coming and opened.run.state.active)


@fragment
def one_record(opened: OpenRun) -> None:
    """One record's picture or cells, and how the shadows and the target answered on it."""
    folder, result, names = opened.folder, opened.result, likelihood_attacks(opened)
    if not names:
        st.info("This appears once the shadow models have been asked about each record.")
        return
    records = folder.records()
    # An attack that nudges the records has more to show than one that does not.
    nudging = [one for one in names if isinstance(result.spec.attacks[one], AdversarialSettings)]
    preferred = max(nudging or names, key=lambda name: result.working[name].auc)
    left, right = st.columns(2, gap="large")
    with (controls := left.container(horizontal=True, vertical_alignment="bottom")):
        name = st.selectbox(
            "Attack",
            names,
            names.index(preferred),
            style.attack_title,
            **widgets.in_url("shown"),
            width=180,
        )
        rank = st.number_input(
            "Rank",
            1,
            len(records["row"]),
            **widgets.in_url("rank"),
            width=140,
            help="1 is the record that this attack is surest was a member.",
        )
    scores, arrays = folder.scores(name), folder.arrays(name)
    if not arrays:
        st.info("This run was imported without its shadows' answers.")
        return
    at = int(exposed.ranked(folder, name, np.arange(len(scores)))[rank - 1])
    [known] = exposed.record_table(folder, result, np.array([at])).to_dict("records")
    label = f", with the label {plain(known['Label'])}," if "Label" in known else ""
    was = "a member" if records["member"][at] else "not a member"
    [where] = exposed.record_names(folder, result, [at])
    score = f"Its score is {number(scores[at], '.3g')}: the higher, the surer the attack is."
    left.markdown(f"This one ({plain(where)}){label} was **{was}**. {score}")
    with right:
        widgets.chart(
            record.in_and_out(arrays, at, result.spec.attacks[name].variance), "in-and-out"
        )
    with left:
        delta = arrays["perturbation"][at].astype(float) if "perturbation" in arrays else None
        public_image = bool(records["image"].size) and folder.is_of_public_data()
        if feature_names(folder) and controls.toggle("Show this record", public_image):
            if records["image"].size:
                _pictures(folder.features().iloc[at], records["image"], delta)
            else:
                _cells(_readable(folder, np.array([at]), "record").iloc[0], delta)
            if (files := folder.files()) is not None:
                st.caption(f"The audit's small copy of {plain(files[at])}.")


def _cells(values: pd.Series, delta: np.ndarray | None) -> None:
    table = pd.DataFrame({"Column": values.index, "Value": values.astype(str).to_numpy()})
    if delta is not None:
        table["Moved by (share of its range)"] = delta
    widgets.record_rows(table)


def _pictures(values: pd.Series, image: np.ndarray, delta: np.ndarray | None) -> None:
    height, width, channels, brightest = image.tolist()
    pictures = {"The record": values.to_numpy(dtype=float) / brightest}
    if delta is not None:
        pictures["Nudged"] = pictures["The record"] + delta
        pictures["The nudge, magnified"] = 0.5 + delta / (2 * np.abs(delta).max() or 1)
    room = _PICTURE_WIDTH * len(pictures)
    with st.container(horizontal=True, wrap=False, width=room, key="record-pictures"):
        for caption, pixels in pictures.items():
            picture = record.picture(pixels, (height, width, channels))
            st.image(picture, caption, width="stretch", output_format="PNG")
    if delta is not None:
        st.caption(
            f"No pixel moves by more than {percent(float(np.abs(delta).max()))} of its range. The "
            "nudge is chosen to push apart the shadows that saw the record and those that did not."
        )

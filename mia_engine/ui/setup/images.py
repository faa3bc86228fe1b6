"""The guide to a folder or a zip of images: which classes were found in it."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import pandas as pd
import streamlit as st

from mia_engine.data.labels import canonical, sorted_classes
from mia_engine.data.readers.images import holds_images, list_images
from mia_engine.ui.setup.roles import height_for
from mia_engine.ui.text import plain

_HEADINGS = {"file": "Images", "train": "Members", "test": "Non-members"}


@st.cache_data(show_spinner=False, max_entries=16, ttl=3600)
def are_images(path: str) -> bool:
    return bool(path) and holds_images(Path(path))


@st.cache_data(show_spinner="Listing the images…", max_entries=16, ttl=3600)
def _counts(path: str) -> tuple[dict[str, int], int]:
    """How many images each class has, and how many files are skipped."""
    listing = list_images(Path(path))
    return dict(Counter(map(canonical, listing.classes.values()))), len(listing.skipped)


def class_guide(paths: Mapping[str, str]) -> None:
    """Show the classes of the files, which `paths` has under their keys in the `data` section."""
    found = {_HEADINGS[key]: _counts(path) for key, path in paths.items()}
    table = pd.DataFrame({heading: counts for heading, (counts, _) in found.items()})
    table = table.loc[sorted_classes(table.index)].fillna(0).astype(int)
    with st.expander("Check the classes", expanded=True, icon=":material/photo_library:"):
        if skipped := sum(count for _, count in found.values()):
            st.caption(f"Only JPEG and PNG files in subfolders are read. Skipped: {skipped:,}.")
        if one_sided := list(table.index[(table == 0).any(axis=1)]):
            st.warning(
                f"These classes occur on one side only: {plain(', '.join(one_sided[:10]))}. Check "
                "that the subfolders have the same names in both.",
                icon=":material/warning:",
            )
        st.dataframe(
            table.reset_index(names="Class"),
            hide_index=True,
            width=520,
            height=height_for(len(table), "classes"),
        )

"""The members that the attacks are surest of, for the screen and the report alike."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.data.labels import fold
from mia_engine.present.tables import file_name
from mia_engine.review.result import Result
from mia_engine.runs.folder import RunFolder

# An attack catches a record if it accuses at most one non-member in this many along with it.
_ONE_IN = 100
CATCHING = "Attacks that catch it"
NO_LEAK_SHOWN = "No leak was shown, so a ranking of records could be chance alone."


@dataclass(frozen=True)
class Exposed:
    """Some members, the most exposed first. `places` are their positions in the run's arrays.

    `rivals` counts, for each attack, the non-members who score at least as high as each of them.
    """

    places: np.ndarray
    rivals: dict[str, np.ndarray]
    non_members: int

    @property
    def catching(self) -> np.ndarray:
        """How many attacks catch each."""
        return np.asarray(sum(_ONE_IN * one <= self.non_members for one in self.rivals.values()))

    def shares(self) -> dict[str, np.ndarray]:
        """The rivals as shares of the non-members, by the attack's title."""
        return {ATTACKS[name].title: one / self.non_members for name, one in self.rivals.items()}


def most_exposed(
    folder: RunFolder, result: Result, most: int, of_class: str | None = None
) -> Exposed:
    """Rank the members that the leading attack scored, beside each attack that scored them too."""
    records = folder.records()
    scored = np.isfinite(folder.scores(result.leading_attack))
    member, others = records["member"] & scored, ~records["member"] & scored
    listed = (
        member if of_class is None else member & (records["classes"][records["label"]] == of_class)
    )
    places = ranked(folder, result.leading_attack, np.flatnonzero(listed))[:most]
    rivals = {}
    for name in result.working:
        scores = folder.scores(name)
        if np.isfinite(scores[scored]).all():
            theirs = np.sort(scores[others])
            rivals[name] = len(theirs) - np.searchsorted(theirs, scores[places], "left")
    return Exposed(places, rivals, int(others.sum()))


def ranked(folder: RunFolder, attack: str, places: np.ndarray) -> np.ndarray:
    """Order these places by an attack's score, the highest first, and ties by their rows."""
    return places[np.lexsort((folder.records()["row"][places], -folder.scores(attack)[places]))]


def whereabouts(folder: RunFolder, result: Result, places: np.ndarray) -> pd.DataFrame:
    """How to find each record, indexed by its place: its ID, its file, and its row there.

    The row is the one that a spreadsheet shows. Without files to point into, there is only the
    `Record`, which is counted from 0 as `mia scores` counts its rows.
    """
    sources, table = folder.sources(), pd.DataFrame(index=places)
    sources = pd.DataFrame() if sources is None else sources.iloc[places].set_axis(places)
    # An ID that was named as the person's is a name, and not a record's number.
    if "id" in sources and fold(result.spec.data.person) != "id":
        table["ID"] = sources["id"]
    if "line" in sources:
        table["File"] = [file_name(result, key) for key in sources["file"]]
        table["Row"] = sources["line"]
    else:
        table["Record"] = folder.records()["row"][places]
    return table


def record_names(folder: RunFolder, result: Result, places: Sequence[int]) -> list[str]:
    """The same, as a few words for each."""
    return [
        (f"ID {one['ID']}, " if one.get("ID") else "")
        + (f"row {one['Row']} of {one['File']}" if "Row" in one else f"record {one['Record']}")
        for one in whereabouts(folder, result, np.array(places, dtype=int)).to_dict("records")
    ]


def how_named(table: pd.DataFrame) -> str:
    if "Row" in table:
        return "Rows are numbered as a spreadsheet or an editor shows them."
    return "Records are counted from 0, in the order of the data, as in the table of scores."


def record_table(folder: RunFolder, result: Result, places: np.ndarray) -> pd.DataFrame:
    """Each record's whereabouts, and its label if it has one."""
    records, table = folder.records(), whereabouts(folder, result, places)
    labels = records["label"][places]
    # Earlier runs stored records without labels as one class.
    if result.facts.task == "classification" and records["classes"].size > 1:
        table["Label"] = records["classes"][labels]
    elif result.facts.task == "regression" and folder.has_raw_data:
        table["Label"] = labels
    return table

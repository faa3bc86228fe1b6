"""The members that the attacks are surest of, for the screen and the report alike."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.data.labels import fold
from mia_engine.present.own_risk.listing import matching
from mia_engine.present.tables import file_name
from mia_engine.review.result import Result
from mia_engine.runs.folder import RunFolder

# An attack catches a record if it accuses at most one non-member in this many along with it.
_ONE_IN = 100
CATCHING = "Attacks that catch it"
_ROWS = {"data.train": "Row of the members", "data.test": "Row of the non-members"}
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
    member = records["member"] & np.isfinite(folder.scores(result.leading_attack))
    listed = (
        member if of_class is None else member & (records["classes"][records["label"]] == of_class)
    )
    places = ranked(folder, result.leading_attack, np.flatnonzero(listed))[:most]
    return standing_of(folder, result, places)


def standing_of(folder: RunFolder, result: Result, places: np.ndarray) -> Exposed:
    """How the records at these places stand against the non-members, under each attack."""
    scored = np.isfinite(folder.scores(result.leading_attack))
    others, rivals = ~folder.records()["member"] & scored, {}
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


def ways_to_look_up(folder: RunFolder, result: Result) -> dict[str, pd.Series]:
    """What each record goes by, as text: its ID, its person, and its row in each file."""
    table = whereabouts(folder, result, np.arange(result.facts.records))
    ways = {name: table[name] for name in ("ID", "Record") if name in table}
    if (sources := folder.sources()) is not None and "person" in sources:
        ways["Person"] = sources["person"]
    if sources is not None and "Row" in table:
        if result.spec.data.own_split:
            rows, files = table["Row"].astype(str), sources["file"].to_numpy()
            ways |= {name: rows.where(files == key) for key, name in _ROWS.items()}
        else:
            ways["Row"] = table["Row"]
    return {name: one.astype(str).where(one.notna(), "") for name, one in ways.items()}


def places_of(names: pd.Series, typed: str) -> np.ndarray:
    """The places of the records that go by this, in one of the `ways_to_look_up`."""
    return matching(names, typed.strip()) if typed.strip() else np.zeros(0, dtype=int)


def on_looked_up(folder: RunFolder, result: Result, found: Exposed) -> str:
    """Whether a table was made from these rows, and whether they are picked out."""
    member = folder.records()["member"][found.places]
    if not member.any():
        return f"The audited table was not made from {'this row' if len(member) == 1 else 'these'}."
    caught, rate = found.catching[member], f"at {1 / _ONE_IN:.0%} false alarms"
    if len(member) > 1:
        return (
            f"The audited table was made from {member.sum():,} of these {len(member):,} rows. An "
            f"attack picks out {(caught > 0).sum():,} of those, {rate}."
        )
    attacks = f"{caught[0]} of {len(found.rivals)}" if caught[0] else "none"
    return f"The audited table was made from this row. Attacks that pick it out {rate}: {attacks}."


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

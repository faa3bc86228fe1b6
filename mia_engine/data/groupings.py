"""Every way to group an audit's records, and the columns that give none."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mia_engine.core.errors import InputError, naming
from mia_engine.data.groups import Groups, TooFewGroupsError, by_class, by_range, by_value
from mia_engine.data.inputs import is_number
from mia_engine.data.labels import fold
from mia_engine.data.readers.tables import find_column
from mia_engine.data.records import Records
from mia_engine.data.settings import DataSettings
from mia_engine.data.withheld import FEW_VALUES, FEWEST_PEOPLE, Holders

_FEW_NUMBERS = 10
_RANGES = 4
# Whole numbers may be codes if, on average, each occurs this often.
_RECORDS_A_CODE = 20


@dataclass(frozen=True)
class Grouping:
    """One column's groups. The classes and the columns that the user named come `first`.

    A `spare` grouping takes numbers for codes, beside their ranges, in case that is what they are.
    """

    column: str
    groups: Groups
    first: bool = False
    spare: bool = False


@dataclass(frozen=True)
class Groupings:
    """`not_tested` gives the reason for each column that has no grouping."""

    each: list[Grouping]
    asked: list[str]
    not_tested: dict[str, str]

    def among(self, places: np.ndarray) -> "Groupings":
        """The same groups, under the same names, within a sample of the records."""
        each = []
        for one in self.each:
            present, codes = np.unique(one.groups.codes[places], return_inverse=True)
            names = tuple(one.groups.names[at] for at in present)
            each.append(replace(one, groups=Groups(codes.astype(present.dtype), names)))
        return replace(self, each=[one for one in each if len(one.groups.names) > 1])


def asked_columns(records: Records, data: DataSettings, names: Sequence[str]) -> list[str]:
    """The columns of `groups.columns`, as the table spells them."""
    if not names:
        return []
    known = pd.DataFrame(columns=[*records.features, records.label_name])
    ignored = set(map(fold, data.ignore)) - {fold(records.label_name)}
    if both := [name for name in names if fold(name) in ignored]:
        raise InputError(
            f"groups.columns names {both[0]!r}, but a column in data.ignore is never analysed. "
            "Take it out of one of the two."
        )
    with naming("groups.columns"):
        return list(dict.fromkeys(find_column(known, name) for name in names))


def all_groupings(records: Records, data: DataSettings, names: Sequence[str]) -> Groupings:
    """Group by the label, and by every column that can describe people."""
    asked, table = asked_columns(records, data, names), records.features
    not_tested: dict[str, str] = {}
    if records.image:
        table = table[[name for name in asked if name in table]]
        not_tested["pixels"] = "Single pixels do not describe people."
    if text := records.inputs.text:
        table = table.drop(columns=text)
        not_tested[text] = "It holds sentences."
    ignored = [name for name in data.unread if fold(name) != fold(records.label_name)]
    not_tested |= dict.fromkeys(ignored, "It is set aside by data.ignore.")
    if records.suspect and records.suspected_people is not None:
        own = [name for name in table if fold(str(name)) == fold(records.suspect.column)]
        if own and own[0] not in asked:
            table = table.drop(columns=own)
            not_tested[own[0]] = "It seems to name people."
    each, holders = [], Holders.of(records, public=bool(data.dataset))
    if records.task.regresses:
        table = pd.concat([pd.DataFrame({records.label_name: records.labels}), table], axis=1)
    elif len(records.task.classes) > 1:
        each.append(Grouping("class", by_class(records, holders), first=True))
        asked = ["class" if name == records.label_name else name for name in asked]
    for name, cells in table.items():
        try:
            each += column_groupings(
                cells, records.member, records.person, first=name in asked, holders=holders
            )
        except TooFewGroupsError as error:
            not_tested[str(name)] = str(error)
    return Groupings(each, asked, not_tested)


def column_groupings(
    cells: pd.Series,
    member: np.ndarray,
    person: np.ndarray | None,
    *,
    first: bool = False,
    holders: Holders | None = None,
) -> list[Grouping]:
    """A column's values, or its ranges; or both, for whole numbers that may be codes.

    `holders` may know more than `person` does of whose each row is.
    """
    holders = holders or Holders(person)
    name, values = str(cells.name), cells.nunique(dropna=False)
    if values < 2:
        raise TooFewGroupsError("It has a single value.")
    if not (ways := [one for one in _ways(cells, values, holders) if len(one.names) > 1]):
        raise TooFewGroupsError(f"Each of its values is shared by under {FEWEST_PEOPLE} people.")
    if not (ways := [one for one in ways if _has_both_sides(one, member)]):
        raise TooFewGroupsError("None of its groups has both members and non-members.")
    return [Grouping(name, one, first, spare=at > 0) for at, one in enumerate(ways)]


def _ways(cells: pd.Series, values: int, holders: Holders) -> Iterator[Groups]:
    if is_number(cells) and values > _FEW_NUMBERS:
        yield by_range(cells, _RANGES, 1)
        if values * _RECORDS_A_CODE > len(cells) or (cells.dropna() % 1).any():
            return
    # Among many values, those of few people form one group together.
    yield by_value(cells, FEWEST_PEOPLE if values > FEW_VALUES else 1, holders)


def _has_both_sides(groups: Groups, member: np.ndarray) -> bool:
    count = len(groups.names)
    members, others = (np.bincount(groups.codes[one], minlength=count) for one in (member, ~member))
    return bool((members * others).any())

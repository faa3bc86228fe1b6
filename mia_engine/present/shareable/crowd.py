"""How many rows it takes to be sure of `min_cell` people."""

from contextlib import suppress
from functools import cached_property

import numpy as np
import pandas as pd

from mia_engine.core.masked import Masked
from mia_engine.data.groupings import column_groupings
from mia_engine.data.groups import TooFewGroupsError
from mia_engine.data.people import MOST_ROWS
from mia_engine.data.withheld import Holders, guessed_people
from mia_engine.present.protected import feature_names
from mia_engine.review.result import Result
from mia_engine.review.result.groups import Group
from mia_engine.runs.folder import RunFolder


class Crowd:
    """Counts people where a result counts rows. Without raw data it errs towards withholding."""

    def __init__(self, folder: RunFolder, result: Result, min_cell: int) -> None:
        self.folder, self.result, self.min_cell = folder, result, min_cell
        self._places: dict[str, dict[str, np.ndarray]] = {}

    @cached_property
    def rows(self) -> int:
        """So many rows belong to enough people, whichever rows they are."""
        return self._rows_among(slice(None))

    def rows_in(self, group: Group) -> tuple[int, int, int]:
        """The same among a group's members, among its non-members, and among all of it."""
        places = self._places_of(group) if self._people else None
        if places is None:
            return self.rows, self.rows, self.rows
        member = self._records["member"][places]
        among = self._rows_among
        return among(places[member]), among(places[~member]), among(places)

    def rare_classes(self) -> list[str]:
        """The true names of the classes that too few people have."""
        if not self._records:
            return []
        labels, names = self._records["label"].astype(int), self.folder.true_classes()
        sizes = np.bincount(labels, minlength=len(names))
        return [
            name
            for at, (name, size) in enumerate(zip(names, sizes, strict=False))
            if size < self.rows and size < self._rows_among(np.flatnonzero(labels == at))
        ]

    def is_few(self, rows: int) -> bool:
        return 0 < rows < self.rows

    def few(self, count: int) -> Masked:
        return Masked(count, f"fewer than {self.min_cell:,}")

    def masked(self, rows: int, *totals: int) -> int:
        """A count of rows, masked if it, or what it leaves of a total, may be of few people."""
        if not rows or not any(map(self.is_few, (rows, *(total - rows for total in totals)))):
            return rows
        # Beside a small total, even a bound says too much.
        if totals and totals[0] < 2 * self.min_cell:
            return Masked(rows)
        if rows < self.min_cell:
            return self.few(rows)
        nearly_all = totals and 0 < totals[0] - rows < self.min_cell
        return Masked(rows, "most") if nearly_all else Masked(rows)

    def _rows_among(self, places: np.ndarray | slice) -> int:
        """One more than too few people can have between them."""
        few = self.min_cell - 1
        each = [pd.Series(np.bincount(one[places])).nlargest(few).sum() for one in self._people]
        return 1 + int(max([few * (MOST_ROWS if self._is_bunched else 1), *each]))

    @cached_property
    def _is_bunched(self) -> bool:
        """Whether the rows seem to share people whom no column of the run names."""
        result = self.result
        if result.people:
            return False
        columns = set(feature_names(self.folder))
        unseen = any(one.column and one.column not in columns for one in result.warnings)
        return unseen or bool(result.drift and result.drift.bunched)

    @cached_property
    def _records(self) -> dict[str, np.ndarray]:
        return self.folder.records() if (self.folder.path / "records.npz").exists() else {}

    @cached_property
    def _features(self) -> pd.DataFrame:
        return self.folder.features() if feature_names(self.folder) else pd.DataFrame()

    @cached_property
    def _people(self) -> tuple[np.ndarray, ...]:
        """Each row's person: as named, or else by each column that might name people."""
        if "person" in self._records:
            codes, people = pd.factorize(self._records["person"])
            return (codes,) if len(people) < len(codes) else ()
        if self.result.spec.data.dataset or self._features.empty:
            return ()
        suspects = [one.column for one in self.result.warnings if one.column in self._features]
        named = (pd.factorize(self._features[one], use_na_sentinel=False)[0] for one in suspects)
        return (*named, *guessed_people(self._features))

    def _places_of(self, group: Group) -> np.ndarray | None:
        """The group's rows, if the run still shows which they are."""
        if group.column not in self._places:
            self._places[group.column] = self._groups_in(group.column)
        places = self._places[group.column].get(group.group)
        is_it = places is not None and len(places) == group.members + group.non_members
        return places if is_it else None

    def _groups_in(self, column: str) -> dict[str, np.ndarray]:
        records, found = self._records, {}
        if column == "class":
            names = enumerate(records["classes"].tolist())
            found = {f"class {name}": np.flatnonzero(records["label"] == at) for at, name in names}
        if column in self._features:
            member, person = records["member"], records.get("person")
            holders = Holders(np.arange(len(member)) if person is None else person)
            with suppress(TooFewGroupsError):
                for one in column_groupings(self._features[column], member, None, holders=holders):
                    codes = pd.Series(one.groups.codes)
                    for code, places in codes.groupby(codes).indices.items():
                        found[one.groups.names[int(code)]] = np.asarray(places)
        return found

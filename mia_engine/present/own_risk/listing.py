"""A run's records and people by their own risk, the worst first, and the look-up of one."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.core.errors import InputError
from mia_engine.data.readers.codes import code_key
from mia_engine.review.own_aucs import Figures, OwnFigures
from mia_engine.review.own_bound import how_to_get_shadows, why_unmeasured
from mia_engine.review.result import Result
from mia_engine.review.result.own_risk import OwnRisk
from mia_engine.runs.folder import RunFolder

_STEPS = 10_000
# An attack picks a record out if it accuses at most one non-member in this many along with it.
_ONE_IN = 100


@dataclass(frozen=True)
class Listing:
    """The tables are indexed by each record's place in the run, or by each person's code."""

    folder: RunFolder
    result: Result
    summary: OwnRisk
    figures: OwnFigures

    @classmethod
    def of(cls, folder: RunFolder, result: Result) -> Self:
        """Refuse a run that has no figures, with the cause and the next step."""
        if why := why_unmeasured(result):
            is_there = bool(folder.has_raw_data or result.spec.dataset)
            raise InputError(f"{why} {how_to_get_shadows(result, has_raw_data=is_there)}")
        if not (figures := folder.own_risk()):
            raise InputError(
                f"The raw data of run {result.run} was removed, and each record’s own risk went "
                "with it. Its report still has the share of people at each level. To list them, "
                "audit the model again."
            )
        assert result.own_risk is not None
        return cls(folder, result, result.own_risk, figures)

    def records(self, places: np.ndarray | None = None) -> pd.DataFrame:
        """`row`, any `id` and `person`, `member`, `auc`, `low` and `high`. By default, of all."""
        places = self.figures.records.worst_first() if places is None else places
        table = pd.DataFrame({"row": self._saved["row"][places]}, index=places)
        if "id" in self._sources:
            table["id"] = self._sources["id"].to_numpy(dtype=object)[places]
        if self._person is not None:
            table["person"] = self._names[self._person[places]]
        table["member"] = self._saved["member"][places]
        return table.assign(**_rounded(self.figures.records.at(places)))

    def people(self) -> pd.DataFrame | None:
        """`person`, their `records`, their figures, and those of their worst record."""
        if self._person is None or not self.result.people_with_rows:
            return None
        order = self.figures.records.worst_first()
        firsts = np.sort(np.unique(self._person[order], return_index=True)[1])
        worst, whole = order[firsts], self.figures.people
        own = whole.at(self._person[worst]) if whole else self.figures.records.at(worst)
        order = own.worst_first()
        worst, codes = worst[order], self._person[worst[order]]
        return pd.DataFrame(
            {
                "person": self._names[codes],
                "records": np.bincount(self._person)[codes],
                **_rounded(own.at(order)),
                "worst_row": self._saved["row"][worst],
                "worst_auc": _rounded(self.figures.records.at(worst))["auc"],
            },
            index=codes,
        )

    def find(self, typed: object) -> np.ndarray:
        """The places of the records with this ID or person, the worst first.

        Where the records have neither, their rows stand for IDs.
        """
        typed, matches = str(typed).strip(), np.zeros(0, dtype=int)
        for column in ("id", "person"):
            if typed and column in self._sources and not len(matches):
                matches = _matching(self._sources[column], typed)
        if not {"id", "person"} & {*self._sources} and not self.result.imported:
            matches = _matching(pd.Series(self._saved["row"]), typed)
        if not len(matches):
            raise InputError(self._why_unknown(typed))
        if not len(order := self.figures.records.at(matches).worst_first()):
            raise InputError(
                f"'{typed}' is in this run, but not in the sample that its guessed shadows use. "
                "Audit it again with the model's recipe, or with your own shadows."
            )
        return matches[order]

    def people_at(self, places: np.ndarray) -> pd.DataFrame | None:
        """The people whose records these are."""
        if (people := self.people()) is None or self._person is None:
            return None
        return people[people.index.isin(self._person[places])]

    def picked_out(self, places: np.ndarray) -> np.ndarray:
        """Whether the leading attack accuses each, on this one model, at 1% false alarms."""
        if not self.result.working:
            return np.zeros(len(places), dtype=bool)
        scores = self.folder.scores(self.result.leading_attack)
        others = np.sort(scores[~self._saved["member"] & np.isfinite(scores)])
        rivals = len(others) - np.searchsorted(others, scores[places])
        return np.asarray((_ONE_IN * rivals <= len(others)) & np.isfinite(scores[places]))

    def on_this_model(self, places: np.ndarray) -> str:
        """What happened to these records in the audit, which is a matter apart from their risk."""
        if not self.result.working:
            return "No attack on it gave a result."
        member, picked = self._saved["member"][places], self.picked_out(places)
        attack, rate = ATTACKS[self.result.leading_attack].title, "at 1% false alarms"
        if not member.any():
            these = "this record" if len(places) == 1 else "these records"
            return f"It was not trained on {these}. The figure is the risk if it had been."
        if len(places) > 1:
            return (
                f"It was trained on {member.sum():,} of these {len(places):,} records. "
                f"{attack} picks out {(picked & member).sum():,} of those, {rate}."
            )
        does = "picks it out" if picked[0] else "does not pick it out"
        return f"It was trained on this record, and {attack} {does}, {rate}."

    @property
    def looks_up_by(self) -> str:
        """What `find` takes, in words."""
        named = {"id": "ID", "person": "person"}
        return " or ".join(word for one, word in named.items() if one in self._sources) or "row"

    def _why_unknown(self, typed: str) -> str:
        run = self.result.run
        if self.result.imported:
            return (
                f"Run {run} was imported without its raw data, so it has no IDs. Look '{typed}' up "
                "where it was audited, or go by the rows in the full list."
            )
        if self.looks_up_by == "row":
            return (
                f"The records of run {run} have no IDs, and none has the row '{typed}'. Give a row "
                "from the table of scores, or audit a file that has an id column."
            )
        return (
            f"No audited record of run {run} has the {self.looks_up_by} '{typed}'. Check its "
            "spelling. If the audit took only a sample of the file, raise data.records."
        )

    @cached_property
    def _saved(self) -> dict[str, np.ndarray]:
        return self.folder.records()

    @cached_property
    def _sources(self) -> pd.DataFrame:
        sources = self.folder.sources()
        return pd.DataFrame() if sources is None else sources

    @property
    def _person(self) -> np.ndarray | None:
        return self._saved.get("person")

    @cached_property
    def _names(self) -> np.ndarray:
        """The name for each person's code. Without the raw data, they are only numbered."""
        assert self._person is not None
        names = np.empty(self._person.max() + 1, dtype=object)
        if "person" in self._sources:
            names[self._person] = self._sources["person"].to_numpy(dtype=object)
        else:
            names[:] = [f"person {code + 1}" for code in range(len(names))]
        return names


def _matching(cells: pd.Series, typed: str) -> np.ndarray:
    """As it was written if that occurs, or else in any spelling."""
    codes, values = pd.factorize(cells.astype(str))
    same = np.asarray(values == typed)
    if not same.any():
        key = code_key(typed)
        same = np.array([code_key(one) == key for one in values])
    return np.flatnonzero(same[codes])


def _rounded(figures: Figures) -> dict[str, np.ndarray]:
    """To four decimals, with each interval rounded outward."""
    auc, low, high = np.array([figures.auc, figures.low, figures.high], dtype=float) * _STEPS
    rounded = {"auc": auc.round(), "low": np.floor(low), "high": np.ceil(high)}
    return {name: one / _STEPS for name, one in rounded.items()}

"""A mend, fitted to one synthetic table. It treats the real records and every shadow alike."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mia_engine.core.errors import InputError
from mia_engine.core.settings import unknown
from mia_engine.data.encoded import Encoded
from mia_engine.data.labels import fold
from mia_engine.data.settings import FEWEST_RECORDS
from mia_engine.synthesis.copies.matching import Matching
from mia_engine.synthesis.mend.coarsening import Coarsening, Period, Pooling, Rounding
from mia_engine.synthesis.mend.settings import PERIODS, Change, MendSettings
from mia_engine.synthesis.release import Release, ShadowTables

FEWEST_COLUMNS = 2


@dataclass(frozen=True, eq=False)
class Mend:
    """Of the `original`, the `columns` at some places stay, and some are made `coarser`.

    `close` is as in the spec.
    """

    original: Release
    columns: list[int]
    coarser: Mapping[int, Coarsening]
    close: float = 0.0

    @classmethod
    def of(cls, settings: MendSettings, release: Release) -> Self:
        changes = {_place_of(one, release): one for one in settings.changes}
        dropped = {at for at, one in changes.items() if one.kind == "drop"}
        columns = [at for at in range(len(release.names)) if at not in dropped]
        if dropped and len(columns) < FEWEST_COLUMNS:
            raise InputError(f"mend.drop must leave at least {FEWEST_COLUMNS} columns. Drop fewer.")
        coarser = {at: _coarsening(changes[at], at, release) for at in changes.keys() - dropped}
        return cls(release, columns, coarser, settings.close)

    def coarsened(self, table: Encoded) -> Encoded:
        """Any rows with the original's columns, as they would stand in the mended table."""
        values = table.values.copy()
        for at, coarsen in self.coarser.items():
            values[:, at] = coarsen(values[:, at])
        return Encoded(values, table.categorical).in_columns(self.columns)

    def rows_kept(self, table: Encoded, member: np.ndarray) -> np.ndarray:
        """Marks the rows that stay in a table that was made from the records in `member`.

        Closeness is judged once both are coarsened. If too few would stay, the farthest do.
        """
        if not self.close:
            return np.ones(len(table), dtype=bool)
        ratios = Matching.of(self._beside(table)).ratios_to(member)
        kept = ratios > self.close
        kept[np.argsort(-ratios, kind="stable")[:FEWEST_RECORDS]] = True
        return kept

    def release(self, rows: np.ndarray | None = None) -> Release:
        """The mended table, with these `rows`, beside real records that are coarsened alike."""
        table = self.original.synthetic
        return self._beside(table if rows is None else table.take(rows))

    def beside_the_truth(self, rows: np.ndarray | None = None) -> Release:
        """The mended table beside the real records as they are, to measure what the mend cost.

        A column that was dropped is there, and empty.
        """
        mended, categorical = self.release(rows).synthetic, self.original.synthetic.categorical
        values = np.tile(np.where(categorical, -1.0, np.nan), (len(mended), 1))
        values[:, self.columns] = mended.values
        return replace(self.original, synthetic=Encoded(values, categorical))

    def shadows(self, shadows: ShadowTables) -> ShadowTables:
        """Shadows of the original, each mended against its own members."""
        each = zip(shadows.tables, shadows.member, strict=True)
        tables = [self.coarsened(one.take(self.rows_kept(one, own))) for one, own in each]
        return replace(shadows, tables=tables)

    def _beside(self, table: Encoded) -> Release:
        names = tuple(self.original.names[at] for at in self.columns)
        return replace(
            self.original,
            real=self.coarsened(self.original.real),
            synthetic=self.coarsened(table),
            names=names,
            dates=self.original.dates & set(names),
        )


def _place_of(change: Change, release: Release) -> int:
    places = {fold(name): at for at, name in enumerate(release.names)}
    if fold(change.column) not in places:
        raise InputError(f"mend.{change.kind}: {unknown('column', change.column, release.names)}")
    return places[fold(change.column)]


def _coarsening(change: Change, at: int, release: Release) -> Coarsening:
    name, is_category = release.names[at], release.synthetic.categorical[at]
    if change.kind == "pool":
        if not is_category:
            raise InputError(f"mend.pool: {name!r} holds no categories. Round it, or drop it.")
        real, synthetic = release.real.values[:, at], release.synthetic.values[:, at]
        return Pooling.of(synthetic, int(change.to), max(real.max(), synthetic.max()) + 1)
    if is_category:
        raise InputError(f"mend.round: {name!r} holds categories. Pool it, or drop it.")
    if (name in release.dates) != (change.to in PERIODS):
        holds, step = ("dates", "month") if name in release.dates else ("numbers", "10")
        raise InputError(f"mend.round: {name!r} holds {holds}. Write it as in {name}={step}.")
    return Period(change.to) if change.to in PERIODS else Rounding(float(change.to))

"""The table of an audit once the spec's mend is applied: what is attacked, and what is written."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from mia_engine.core.errors import InputError
from mia_engine.core.home import atomic_write, make_folder
from mia_engine.data.labels import fold
from mia_engine.data.records import Records
from mia_engine.data.synthetic.records import SourceRecords
from mia_engine.data.writers.stored import Stored
from mia_engine.pipeline.repair.choosing import for_choosing
from mia_engine.pipeline.repair.found import confirmed_on
from mia_engine.pipeline.synthetic import measures
from mia_engine.pipeline.synthetic.making import Tables
from mia_engine.review.exposure import Scored
from mia_engine.review.result.repair import Repair
from mia_engine.review.result.table_measures import Copies, Fidelity
from mia_engine.review.usefulness import figures_of_table
from mia_engine.synthesis.mend.mend import Mend
from mia_engine.synthesis.mend.settings import MendSettings
from mia_engine.synthesis.mend.written import mended_file
from mia_engine.synthesis.release import Release, ShadowTables

# These are about columns that the audit does not look at, and that a mended file leaves out.
_OF_OTHER_COLUMNS = ("columns-unaudited",)


def for_a_mend(records: SourceRecords, mend: MendSettings) -> SourceRecords:
    """The records of a mend's audit. A trial scores only a third of them."""
    has_names = set(map(fold, records.of_names)) - set(map(fold, mend.drop))
    gone = {*_OF_OTHER_COLUMNS, *([] if has_names else ["names-unchecked"])}
    notes = tuple(one for one in records.notes if one[0] not in gone)
    records = replace(records, notes=notes).take(np.arange(records.audited))
    return for_choosing(records) if mend.records == "choosing" else records


def among(release: Release, records: Records) -> Release:
    """Without the records that a trial does not score, whose membership has no part in a choice."""
    return replace(release, real=release.real.take(slice(records.audited)), person=records.person)


@dataclass(frozen=True, eq=False)
class Mended:
    """An audit's `tables` under its mend. With none, they are as they were."""

    tables: Tables

    @cached_property
    def release(self) -> Release:
        """The table that is attacked, beside real records that are as coarse as it is."""
        return self._mend.release(self._rows) if self._is_set else self.tables.release

    @cached_property
    def beside_the_truth(self) -> Release:
        """The same table beside the real records as they are, to measure its usefulness."""
        return self._mend.beside_the_truth(self._rows) if self._is_set else self.release

    @cached_property
    def shadows(self) -> ShadowTables:
        return self._mend.shadows(self.tables.shadows) if self._is_set else self.tables.shadows

    def write(self, folder: Path) -> Path:
        data = self.tables.spec.data
        stored = Stored.read(source := Path(data.synthetic), data.encoding)
        if len(stored.cells) != len(self._rows):
            raise InputError(f"{source.name} has changed since it was read. Audit it again.")
        mended = mended_file(stored, self._mend, self._rows)
        make_folder(folder)
        with atomic_write(path := folder / f"table{mended.suffix}") as file:
            file.write(mended.to_bytes())
        return path

    def figures(
        self, file: Path, records: SourceRecords, after: Fidelity, scores: dict[str, Scored]
    ) -> Repair:
        """What the mend cost, and what is found in those `records` that it was not chosen on."""
        tables, spec = self.tables, self.tables.spec
        before = measures.fidelity(tables.release, tables.records.member, records.label, spec.seed)
        old, new = figures_of_table(before), figures_of_table(after)
        both = [key for key in old if key in new]
        own, found = confirmed_on(records, scores, spec)
        audited = set(map(fold, tables.release.names))
        return Repair(
            file=file.name,
            sha256=hashlib.sha256(file.read_bytes()).hexdigest(),
            members=int((own & records.member).sum()),
            non_members=int((own & ~records.member).sum()),
            before={key: old[key] for key in both},
            after={key: new[key] for key in both},
            change={},
            groups=[],
            found=found,
            canaries=[],
            rows_before=len(self._rows),
            copies_before=self._copies_before(records) if spec.mend.close else None,
            left_out=[name for name in records.given_columns if fold(name) not in audited],
        )

    def _copies_before(self, records: SourceRecords) -> Copies:
        whole = among(self._mend.release(), records)
        return measures.copies(whole, records.member, self.tables.spec.seed)

    @property
    def _is_set(self) -> bool:
        return self.tables.spec.mend.is_set

    @cached_property
    def _mend(self) -> Mend:
        return Mend.of(self.tables.spec.mend, self.tables.release)

    @cached_property
    def _rows(self) -> np.ndarray:
        return self._mend.rows_kept(self.tables.release.synthetic, self.tables.records.member)

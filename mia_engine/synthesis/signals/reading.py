"""All the signals of one table, read in the same way from the release and from its shadows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from mia_engine.core.parallel import Workers
from mia_engine.data.encoded import Encoded
from mia_engine.synthesis.release import Release
from mia_engine.synthesis.signals.closeness import Crowd, Near, logged
from mia_engine.synthesis.signals.coarse import Coarsening
from mia_engine.synthesis.signals.rare import RareValues

# The first columns of a reading: the two attacks' scores, and minus the plain distance's log.
CLOSENESS, RARITY, NEARNESS = range(3)


@dataclass(frozen=True, eq=False)
class Reader:
    """Reads tables as one release calls for. `real` and `synthetic` are as coarse as each other."""

    real: Encoded
    synthetic: Encoded
    members: int
    person: np.ndarray | None
    coarsening: Coarsening

    @cached_property
    def crowd(self) -> Crowd:
        return Crowd.of(self.real, self.person)

    @cached_property
    def rare(self) -> RareValues:
        return RareValues.of(self.real, self.synthetic, self.members)

    @cached_property
    def near(self) -> Near:
        return self.crowd.near(self.synthetic)

    @cached_property
    def released(self) -> np.ndarray:
        """The reading of the release itself."""
        return self._reading(self.near, self.synthetic)

    def read(self, table: Encoded) -> np.ndarray:
        """A row of signals for each record. Each is higher where the table shows more of it."""
        table = self.coarsening.applied(table)
        return self._reading(self.crowd.near(table), table)

    def read_all(self, tables: Sequence[Encoded], workers: Workers) -> np.ndarray:
        # Reading the release first does the preparation once, and not in each process.
        shape = self.released.shape
        shares = np.array_split(np.arange(len(tables)), workers.count)
        tasks = [(self, [tables[at] for at in share]) for share in shares if len(share)]
        return np.concatenate(list(workers.map(_read_each, tasks))).reshape(-1, *shape)

    def _reading(self, near: Near, table: Encoded) -> np.ndarray:
        rare, nearness = self.rare.by_size(table), -logged(near.distances)
        columns = [self.crowd.closeness(near), rare.sum(axis=1), nearness[:, 0]]
        columns += [nearness[:, :3].mean(axis=1), nearness.mean(axis=1), near.claim]
        columns += [near.surprises[:, 0], near.surprises[:, :3].mean(axis=1), *rare.T]
        return np.column_stack(columns).astype(np.float32)


_READERS: WeakKeyDictionary[Release, Reader] = WeakKeyDictionary()


def reader_of(release: Release) -> Reader:
    """The release's reader. The guess and the attacks share it, while the release lives."""
    if release not in _READERS:
        coarsening = Coarsening.of(release)
        real, synthetic = coarsening.applied(release.real), coarsening.applied(release.synthetic)
        _READERS[release] = Reader(real, synthetic, release.members, release.person, coarsening)
    return _READERS[release]


def _read_each(reader: Reader, tables: Sequence[Encoded]) -> np.ndarray:
    return np.array([reader.read(table) for table in tables])

"""All the signals of one table, read in the same way from the release and from its shadows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from mia_engine.core.parallel import Workers
from mia_engine.data.encoded import Encoded
from mia_engine.synthesis.release import Release
from mia_engine.synthesis.signals.closeness import Closeness, Crowd
from mia_engine.synthesis.signals.coarse import Coarsening
from mia_engine.synthesis.signals.rare import RareValues

# The first columns of a reading.
FOLLOWED, COPIED, RARITY, NEARNESS = range(4)
# The last: the odds from single values, from pairs, and from sets of three and of four.
RARE = slice(-4, None)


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
        return Crowd.of(self.real, self.person, self.synthetic)

    @cached_property
    def rare(self) -> RareValues:
        return RareValues.of(self.real, self.synthetic, self.members)

    @cached_property
    def closeness(self) -> Closeness:
        return self.crowd.closeness(self.synthetic)

    @cached_property
    def released(self) -> np.ndarray:
        """The reading of the release itself."""
        return self._reading(self.closeness, self.synthetic)

    def read(self, table: Encoded) -> np.ndarray:
        """A row of signals for each record. Each is higher where the table shows more of it."""
        table = self.coarsening.applied(table)
        return self._reading(self.crowd.closeness(table), table)

    def read_all(self, tables: Sequence[Encoded], workers: Workers) -> np.ndarray:
        # Reading the release first does the preparation once, and not in each process.
        shape = self.released.shape
        shares = np.array_split(np.arange(len(tables)), workers.count)
        tasks = [(self, [tables[at] for at in share]) for share in shares if len(share)]
        return np.concatenate(list(workers.map(_read_each, tasks))).reshape(-1, *shape)

    def _reading(self, closeness: Closeness, table: Encoded) -> np.ndarray:
        rare, near = self.rare.by_size(table), closeness.near
        columns = [closeness.followed, closeness.copied, rare.sum(axis=1), near.nearness[:, 0]]
        columns += [near.nearness[:, :3].mean(axis=1), near.nearness.mean(axis=1), closeness.claim]
        columns += [near.odds[:, 0], near.odds[:, :3].mean(axis=1), *rare.T]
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

"""Which records go into which pair. Every pair follows from the seed and its place in the plan."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Literal

import numpy as np

from mia_engine.attacks.ensemble.settings import SMALLEST_SUBSET, EnsembleSettings
from mia_engine.core.errors import NotApplicableError
from mia_engine.core.seeds import stream
from mia_engine.data.groups import Groups
from mia_engine.metrics.people import shuffled_rows

_FEWEST_FLOOR_PAIRS = 4


def too_few(among: str, asked: int, largest: int) -> NotApplicableError:
    remedy = (
        f"The largest ensemble.subset_size that works is {largest}."
        if largest >= SMALLEST_SUBSET
        else f"No size works: each half needs at least {SMALLEST_SUBSET} of each."
    )
    return NotApplicableError(
        f"There are too few records{among} for subsets of {asked} members and non-members. {remedy}"
    )


@dataclass(frozen=True)
class Pair:
    """`rows` holds the members, then as many non-members.

    A `search` pair gives the paper's figure, and a `floor` pair, whose membership is shuffled, its
    noise floor. A `voter` only votes. A pair whose `half` is None spans both halves, and so may
    not vote.
    """

    role: Literal["search", "floor", "voter"]
    instance: int
    half: int | None
    group: int
    rows: np.ndarray
    seed: int

    @property
    def votes(self) -> bool:
        return self.role != "floor" and self.half is not None


@dataclass(frozen=True)
class Experiment:
    """One attack (S) or many (M), on the records whose group is not −1.

    `member` has one row in an audit. In attack mode it has each shadow's, `half` is all 0, and
    the instances take the shadows in turn.
    """

    name: str
    title: str
    single: bool
    groups: Groups
    member: np.ndarray
    half: np.ndarray
    settings: EnsembleSettings
    seed: int
    person: np.ndarray | None = None

    def scarcest(self) -> tuple[int, str]:
        """The fewest members, or non-members, in a half of a group; and that group's name."""
        return min(
            (min(map(len, self._sides(source, half, group))), name)
            for source in range(min(len(self.member), self.settings.instances))
            for half in self._halves
            for group, name in enumerate(self.groups.names)
        )

    def check(self) -> None:
        largest, where = self.scarcest()
        if largest < (SMALLEST_SUBSET if self.single else self.settings.subset_size):
            among = f" in the group '{where}'" if where else ""
            raise too_few(among, self.settings.subset_size, largest)

    def pairs(self) -> Iterator[Pair]:
        """The floor's pairs are spread through the first instance, so that both fill in at once."""
        for instance in range(self.settings.instances):
            pairs = self._instance(instance, "pairs")
            floor = self._floor(pairs) if instance == 0 else ()
            yield from (pair for both in zip_longest(pairs, floor) for pair in both if pair)

    @property
    def _halves(self) -> range:
        return range(int(self.half.max()) + 1)

    def _sides(self, instance: int, half: int | None, group: int) -> list[np.ndarray]:
        inside = (self.groups.codes == group) & (half is None or self.half == half)
        member = self.member[instance % len(self.member)]
        return [np.flatnonzero(inside & member), np.flatnonzero(inside & ~member)]

    def _instance(self, instance: int, purpose: str) -> list[Pair]:
        settings, halves = self.settings, self._halves
        rng = stream(self.seed, "ensemble", self.name, purpose, instance)

        def cut(
            role: Literal["search", "voter"], half: int | None, group: int, size: int, count: int
        ) -> list[Pair]:
            sides = [rng.permutation(side) for side in self._sides(instance, half, group)]
            size = min(size, *map(len, sides))
            pairs = []
            for at in range(min(count, *(len(side) // size for side in sides))):
                rows = np.concatenate([side[at * size : (at + 1) * size] for side in sides])
                pairs.append(Pair(role, instance, half, group, rows, int(rng.integers(2**31 - 1))))
            return pairs

        if self.single and len(halves) == 1:
            return cut("search", 0, 0, settings.sample_size, 1)
        if self.single:
            # The paper's single attack takes the whole sample. Its votes come from one per half.
            size = max(SMALLEST_SUBSET, settings.sample_size // 2)
            voters = [pair for half in halves for pair in cut("voter", half, 0, size, 1)]
            return cut("search", None, 0, settings.sample_size, 1) + voters
        wanted = min(settings.sample_size // settings.subset_size, settings.subsets or math.inf)
        shares = np.bincount(self.groups.codes[self.groups.codes >= 0])
        counts = np.maximum(1, wanted * shares // (shares.sum() * len(halves))).astype(int)
        cells = [
            cut("search", half, group, settings.subset_size, count)
            for group, count in enumerate(counts)
            for half in halves
        ]
        return [pair for turn in zip_longest(*cells) for pair in turn if pair]

    def _floor(self, real: list[Pair]) -> list[Pair]:
        """Pairs like the real ones, shuffled. Large pairs vary less, so fewer of them will do."""
        settings = self.settings
        wanted = settings.floor_pairs * 2 * settings.subset_size // len(real[0].rows)
        wanted = min(settings.floor_pairs, max(_FEWEST_FLOOR_PAIRS, wanted))
        rng = stream(self.seed, "ensemble", self.name, "shuffle")
        like: list[Pair] = []
        while len(like) < wanted:
            drawn = self._instance(0, f"floor {len(like)}")
            like += [pair for pair in drawn if pair.role == "search"]
        return [
            replace(pair, role="floor", rows=shuffled_rows(pair.rows, self.person, rng))
            for pair in like[:wanted]
        ]

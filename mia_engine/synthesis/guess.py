"""Guessing a generator: which of ours makes tables that stand to the real rows as the release does?

Nothing here looks at who is a member. A match is 1 less the widest gap, beyond chance, between the
release and the tables that are set beside it (see `signals.gaps`), and is never below 0.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from mia_engine.core.parallel import Workers
from mia_engine.core.seeds import stream, subseed
from mia_engine.data.encoded import Encoded
from mia_engine.synthesis.generators import Generator
from mia_engine.synthesis.release import Maker, Release, ShadowTables
from mia_engine.synthesis.shadows import ALONE, Report, unreported
from mia_engine.synthesis.signals.coarse import Coarsening
from mia_engine.synthesis.signals.gaps import Gaps, Profile, follows_the_records
from mia_engine.synthesis.signals.reading import RARE, reader_of

# Measured on three public datasets: tables by a generator of the same kind nearly always reach
# this, and those with added noise or a few copies fall short.
GOOD_MATCH = 0.9
_MOST_IF_UNPROVEN = 0.8

_LEAVES = (80, 30, 12, 5, 3, 2, 1)
_NOISES = (0.5, 0.3, 0.2, 0.15, 0.1, 0.05, 0.02, 0.01, 0)
# Each family, from the member that keeps least of its rows. The search starts in the middle.
_FAMILIES = (
    (Generator("copula"),),
    tuple(Generator("network", parents=count) for count in (1, 2, 3)),
    tuple(Generator("trees", leaf=leaf) for leaf in _LEAVES),
    tuple(Generator("trees", leaf=leaf, smooth=True) for leaf in _LEAVES),
    tuple(Generator("noisy-copies", noise=noise) for noise in _NOISES),
)
_STEPS = 4
# With more records than this, each table is slow and varies little, so fewer are made.
_MANY_RECORDS = 50_000
_TABLES_COMPARED = 4
_FINALISTS = 3


@dataclass(frozen=True)
class Guessed:
    """The `generators` that came closest among those `tried`, and how well they `match`."""

    generators: tuple[Generator, ...]
    match: float
    tried: int

    def maker(self, release: Release) -> Maker:
        """Makes tables as coarse as the release, and as large beside their members."""
        each = len(release.synthetic) / release.members
        coarsening = reader_of(release).coarsening
        return partial(_made, self.generators[0], release.real, each, coarsening)


def guess_generator(
    release: Release, seed: int, workers: Workers = ALONE, report: Report = unreported
) -> Guessed:
    """The built-in generator whose tables, from as many records as made the release, match best."""
    search = _Search(release, seed, workers)
    search.explore(1 if search.is_large else _STEPS, report)
    return search.settled(1, 2)


def guess_from_members(
    release: Release, seed: int, workers: Workers = ALONE, report: Report = unreported
) -> Guessed:
    """The same where every real record is a member, and the guess is to stand in for the release.

    A verdict then rests on the match, so the best few are judged again, by several tables each.
    A generator that leaks a little looks much like a sample of other people. So no match is good
    unless the release shows by itself that it was made from these records.
    """
    search = _Search(release, seed, workers)
    search.explore(_STEPS, report)
    guessed = search.settled(_FINALISTS, _TABLES_COMPARED)
    # The release chooses which sets of values are read, and the guess may leak by others.
    table = guessed.maker(release)(np.arange(len(release.real)), subseed(seed, "in its place"))
    theirs = replace(release, synthetic=table)
    reverse = _released(theirs).gaps(_profile(theirs, [release.synthetic]))
    most = 1.0 if follows_the_records(reader_of(release)) else _MOST_IF_UNPROVEN
    return replace(guessed, match=min(guessed.match, _match(reverse.signals[RARE]), most))


def likeness(release: Release, shadows: ShadowTables, seed: int) -> float:
    """How well a few of the shadow tables match the release, on the scale of a guess's match."""
    chosen = stream(seed, "likeness").permutation(len(shadows.tables))[:_TABLES_COMPARED]
    made = _profile(release, [shadows.tables[at] for at in chosen])
    return _match(_released(release).gaps(made).every)


@dataclass(frozen=True, eq=False)
class _Search:
    """The `gaps` of each generator that has been tried so far."""

    release: Release
    seed: int
    workers: Workers
    gaps: dict[Generator, Gaps] = field(default_factory=dict)

    @property
    def is_large(self) -> bool:
        return len(self.release.real) > _MANY_RECORDS

    def explore(self, steps: int, report: Report) -> None:
        """Try each family, and then step by step the settings beside the two best."""
        # Every other table is about as far from exact copies, so no steps would lead to them.
        waiting = [*(family[len(family) // 2] for family in _FAMILIES), _FAMILIES[-1][-1]]
        for step in range(steps + 1):
            self._try(waiting, range(1))
            report((step + 1) / (steps + 2), f"Tried {len(self.gaps)} generators")
            leaders = self._best(1 if self.is_large else 2)
            beside = dict.fromkeys(one for leader in leaders for one in _beside(leader))
            if not (waiting := [one for one in beside if one not in self.gaps]):
                break

    def settled(self, finalists: int, tables: int) -> Guessed:
        """The best of the finalists, by fresh tables, since their first may have been lucky."""
        best = self._best(finalists)
        if not self.is_large:
            self._try(best, range(1, 1 + tables))
        winner = min(best, key=self._misfit)
        return Guessed((winner,), _match(self.gaps[winner].every), len(self.gaps))

    def _best(self, count: int) -> list[Generator]:
        return sorted(self.gaps, key=self._misfit)[:count]

    def _misfit(self, generator: Generator) -> float:
        """The margins tell little of which family is right, and so are left out."""
        gaps = self.gaps[generator].signals
        return float(gaps.max() + gaps.mean())

    def _try(self, generators: Sequence[Generator], turns: range) -> None:
        reader, size = reader_of(self.release), len(self.release.synthetic)
        tasks = [
            (generator, self._members(turn), size, subseed(self.seed, "guess", turn))
            for generator in generators
            for turn in turns
        ]
        tables = list(self.workers.map(Generator.sample, tasks))
        readings = reader.read_all(tables, self.workers)
        for at, generator in enumerate(generators):
            own = slice(at * len(turns), (at + 1) * len(turns))
            made = Profile.of(reader, tables[own], readings[own])
            self.gaps[generator] = self._target.gaps(made)

    def _members(self, turn: int) -> Encoded:
        """As many records as made the release, whatever their order."""
        real = self.release.real
        drawn = stream(self.seed, "guessed members", turn).permutation(np.lexsort(real.values.T))
        return real.take(drawn[: self.release.members])

    @cached_property
    def _target(self) -> Profile:
        return _released(self.release)


def _released(release: Release) -> Profile:
    reader = reader_of(release)
    return Profile.of(reader, [reader.synthetic], reader.released[None])


def _profile(release: Release, tables: Sequence[Encoded]) -> Profile:
    reader = reader_of(release)
    return Profile.of(reader, tables, reader.read_all(tables, ALONE))


def _match(gaps: np.ndarray) -> float:
    return float(np.clip(1 - gaps.max(), 0, 1))


def _beside(generator: Generator) -> Sequence[Generator]:
    family = next(one for one in _FAMILIES if generator in one)
    return family[max(0, family.index(generator) - 1) : family.index(generator) + 2]


def _made(
    generator: Generator,
    real: Encoded,
    each: float,
    coarsening: Coarsening,
    places: np.ndarray,
    seed: int,
) -> Encoded:
    size = max(1, round(len(places) * each))
    return coarsening.applied(generator.sample(real.take(places), size, seed))

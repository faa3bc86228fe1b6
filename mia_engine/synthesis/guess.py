"""Guessing a generator: which of ours makes tables that stand to the real rows as the release does?

Nothing here looks at who is a member. Each signal has a distribution over the records, which shows
both how faithful a table is and how often it comes too close. Those are what must agree.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from mia_engine.core.parallel import Workers
from mia_engine.core.seeds import stream, subseed
from mia_engine.data.encoded import Encoded
from mia_engine.synthesis.generators import Generator
from mia_engine.synthesis.release import Maker, Release, ShadowTables
from mia_engine.synthesis.shadows import ALONE, Report, unreported
from mia_engine.synthesis.signals.coarse import Coarsening
from mia_engine.synthesis.signals.reading import reader_of

GOOD_MATCH = 0.9

# Each family, from the one that keeps least of its rows. The search starts in the middle of each.
_FAMILIES = (
    (Generator("copula"),),
    tuple(Generator("network", parents=count) for count in (1, 2, 3)),
    tuple(Generator("trees", leaf=leaf) for leaf in (80, 30, 12, 5, 3, 2, 1)),
    tuple(Generator("trees", leaf=leaf, smooth=True) for leaf in (80, 30, 12, 5, 3, 2, 1)),
    tuple(Generator("noisy-copies", noise=one) for one in (0.5, 0.3, 0.2, 0.1, 0.05, 0.02, 0)),
)
_MOST_STEPS = 3
_TABLES_COMPARED = 4


@dataclass(frozen=True)
class Guessed:
    """The `generators` that came closest among those `tried`, and how well they `match`."""

    generators: tuple[Generator, ...]
    match: float
    tried: int

    def maker(self, release: Release) -> Maker:
        """Makes tables as coarse as the release, and as large beside their members."""
        return partial(_made, self.generators, release, reader_of(release).coarsening)


def _made(
    generators: Sequence[Generator],
    release: Release,
    coarsening: Coarsening,
    places: np.ndarray,
    seed: int,
) -> Encoded:
    generator = generators[seed % len(generators)]
    size = max(1, round(len(places) * len(release.synthetic) / release.members))
    return coarsening.applied(generator.sample(release.real.take(places), size, seed))


def guess_generator(
    release: Release, seed: int, workers: Workers = ALONE, report: Report = unreported
) -> Guessed:
    """Try each family, and then the settings beside the best so far."""
    reader = reader_of(release)
    order = np.lexsort(release.real.values.T)
    places = stream(seed, "guess").permutation(order)[: release.members]
    real = release.real.take(places)
    gaps: dict[Generator, np.ndarray] = {}
    waiting = [family[len(family) // 2] for family in _FAMILIES]
    for step in range(_MOST_STEPS + 1):
        tasks = [
            (real, len(release.synthetic), subseed(seed, "guess", one.title)) for one in waiting
        ]
        tables = list(
            workers.map(Generator.sample, [(g, *t) for g, t in zip(waiting, tasks, strict=True)])
        )
        for one, reading in zip(waiting, reader.read_all(tables, workers), strict=True):
            gaps[one] = _gaps(reader.released, reading)
        ranked = sorted(gaps, key=lambda one: np.square(gaps[one]).sum())
        report((step + 1) / (_MOST_STEPS + 1), f"Tried {len(gaps)} generators")
        waiting = list(
            dict.fromkeys(one for best in ranked[:2] for one in _beside(best) if one not in gaps)
        )
        if not waiting:
            break
    return Guessed((ranked[0],), float(1 - gaps[ranked[0]].max()), len(gaps))


def guess_from_members(
    release: Release, seed: int, workers: Workers = ALONE, report: Report = unreported
) -> Guessed:
    """The same, for a release whose real records are all members."""
    return guess_generator(release, seed, workers, report)


def likeness(release: Release, shadows: ShadowTables, seed: int) -> float:
    """How well some shadow tables match the release, as for a guess."""
    reader = reader_of(release)
    readings = reader.read_all(shadows.tables[:_TABLES_COMPARED], ALONE)
    return float(1 - _gaps(reader.released, np.concatenate(readings)).max())


def _beside(generator: Generator) -> Sequence[Generator]:
    family = next(one for one in _FAMILIES if generator in one)
    return family[max(0, family.index(generator) - 1) : family.index(generator) + 2]


def _gaps(released: np.ndarray, made: np.ndarray) -> np.ndarray:
    """Each signal's Kolmogorov–Smirnov distance."""
    gaps = []
    for ours, theirs in zip(np.sort(released.T), np.sort(made.T), strict=True):
        at = np.append(ours, theirs)
        below = [np.searchsorted(one, at, "right") / len(one) for one in (ours, theirs)]
        gaps.append(np.abs(below[0] - below[1]).max())
    return np.array(gaps)

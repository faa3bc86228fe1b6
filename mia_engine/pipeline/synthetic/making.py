"""Settling which synthetic table is audited, and how its shadows are made."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mia_engine.core.errors import InputError
from mia_engine.core.fingerprint import fingerprint
from mia_engine.core.parallel import Workers
from mia_engine.core.progress import Progress
from mia_engine.core.seeds import subseed
from mia_engine.data.encoded import Encoded
from mia_engine.data.synthetic.records import SourceRecords
from mia_engine.pipeline.synthetic import measures
from mia_engine.pipeline.synthetic.own_generator import OwnGenerator
from mia_engine.review.result.synthetic import Match, Synthetic
from mia_engine.review.synthetic import WITH_NO_ROWS_HELD_BACK, on_guess
from mia_engine.shadows.cache import Cache
from mia_engine.shadows.trainer import CACHE_FORMAT, version_of
from mia_engine.shadows.training import plan_for
from mia_engine.spec.spec import Spec
from mia_engine.synthesis.generators import Generator
from mia_engine.synthesis.guess import (
    GOOD_MATCH,
    Guessed,
    guess_from_members,
    guess_generator,
    likeness,
)
from mia_engine.synthesis.release import Maker, Release, ShadowTables
from mia_engine.synthesis.shadows import KeptTables, shadow_tables


@dataclass(frozen=True, eq=False)
class Tables:
    """The tables of one audit, each made when it is first needed.

    `on_match` is told how well the shadows follow the user's table, once that is known.
    """

    spec: Spec
    records: SourceRecords
    own: OwnGenerator | None
    workers: Workers
    progress: Progress
    on_match: Callable[[Match], None]
    cache: Callable[[], Cache]

    @property
    def stands_in(self) -> bool:
        """Whether a table from a fresh split is audited in place of the user's."""
        return self.spec.data.resplit and not self.spec.generator.is_set

    @property
    def is_given(self) -> bool:
        """Whether the user's own table is audited."""
        return not (self.stands_in or self.spec.generator.is_set)

    @cached_property
    def release(self) -> Release:
        """The table that is attacked, beside the audited records."""
        records, coding, synthetic = self.records, self.records.coding, self.records.synthetic
        members = np.flatnonzero(records.member)
        if not self.is_given:
            synthetic = self._maker(members, subseed(self.spec.seed, "synthetic table"))
        assert synthetic is not None
        names, dates = coding.names, coding.dates
        return Release(self._real, synthetic, names, len(members), records.person, dates)

    @cached_property
    def as_given(self) -> Release:
        """The user's own table beside all that it was made from, where no rows were held back."""
        coding, synthetic = self.records.coding, self.records.synthetic
        assert synthetic is not None
        cells, person = coding.cells, self.records.source_people
        return Release(cells, synthetic, coding.names, len(cells), person, coding.dates)

    def facts(self, attacked: Release) -> Synthetic:
        """`attacked` is the `release`, once any mend is applied."""
        found = Synthetic(rows=len(attacked.synthetic), columns=len(attacked.names), source="given")
        if self.spec.generator.is_set:
            return found.replace(source="here", generator=self._generator.title)
        if self.stands_in:
            return found.replace(source="stand-in", match=self._match_of_stand_in())
        return found.replace(of_names=list(self.records.of_names))

    @cached_property
    def shadows(self) -> ShadowTables:
        spec, progress, make = self.spec, self.progress, self._maker
        member = plan_for(self.records, spec.shadows.count, spec.seed)
        # The user's function may not survive being sent to another process, and has no name that
        # would tell it from another in the cache.
        workers, kept = (Workers(), None) if self.own else (self.workers, self._kept())
        with progress.step("shadows", "Making shadow tables"):
            shadows = shadow_tables(make, member, spec.seed, workers, progress.report, kept)
        if self.own and self.is_given:
            self.on_match(_of_generate(likeness(self.release, shadows, spec.seed)))
        return shadows

    def _kept(self) -> KeptTables:
        """The cache of shadow tables, under all that decides what a built-in generator makes."""
        spec, real = self.spec, self._real
        deciding = [spec.generator.model_dump(mode="json"), spec.seed, *real.content()]
        if not spec.generator.is_set:
            # A guess follows from the user's table.
            seen = self.as_given if self.stands_in else self.release
            deciding += [self.stands_in, seen.members, seen.names, sorted(seen.dates), seen.person]
            deciding += [self.records.person, *seen.real.content(), *seen.synthetic.content()]
        versions = [version_of(name) for name in ("mia-dashboard", "numpy", "scikit-learn")]
        key = fingerprint("shadow tables", CACHE_FORMAT, versions, *deciding)
        return KeptTables(self.cache(), key, real.categorical)

    @cached_property
    def _real(self) -> Encoded:
        return self.records.coding.cells.take(self.records.rows[: self.records.audited])

    @property
    def _generator(self) -> Generator:
        return Generator(**self.spec.generator.model_dump())

    @cached_property
    def _maker(self) -> Maker:
        """The user's generator, the one that the spec names, or else a guess."""
        records, real, own, progress = self.records, self._real, self.own, self.progress
        if own:
            return lambda places, seed: own.table(records, records.rows[places], seed)
        if self.spec.generator.is_set:
            generator = self._generator
            return lambda places, seed: generator.sample(real.take(places), len(places), seed)
        if self.stands_in:
            audited = replace(self.as_given, real=real, person=records.person)
            return self._guess_from_members.maker(audited)
        with progress.step("guess", "Guessing how the table was made"):
            guessed = guess_generator(self.release, self.spec.seed, self.workers, progress.report)
        self.on_match(_of_guess(guessed))
        return guessed.maker(self.release)

    @cached_property
    def _guess_from_members(self) -> Guessed:
        self.progress.note(0, "Guessing how the table was made")
        guessed = guess_from_members(self.as_given, self.spec.seed, self.workers)
        if guessed.match < GOOD_MATCH:
            everyone = np.ones(self.as_given.members, dtype=bool)
            copied = ""
            if measures.copies_members(self.as_given, everyone, self.spec.seed):
                copied = "The table holds copies of real rows, beyond what chance explains. "
            raise InputError(
                f"{copied}No real rows were held back, so the table can be audited only through "
                f"its generator, and no built-in one is like it. {on_guess(_of_guess(guessed))} "
                f"{WITH_NO_ROWS_HELD_BACK}"
            )
        return guessed

    def _match_of_stand_in(self) -> Match:
        """Whether the generator, given every real row, makes tables like the user's."""
        if not self.own:
            return _of_guess(self._guess_from_members)
        given, seed = self.as_given, self.spec.seed
        everyone = np.arange(given.members)
        twins = [self.own.table(self.records, everyone, subseed(seed, "twin", at)) for at in (0, 1)]
        member = np.ones((len(twins), given.members), dtype=bool)
        return _of_generate(likeness(given, ShadowTables(member, twins), seed))


def _of_guess(guessed: Guessed) -> Match:
    titles = [one.title for one in guessed.generators]
    found = _of_generate(guessed.match)
    return found.replace(by="guess", generators=titles, tried=guessed.tried)


def _of_generate(match: float) -> Match:
    # Rounded down, so that no poor match is shown as 0.90.
    value = math.floor(100 * match + 1e-9) / 100
    return Match(by="generate", value=value, good=match >= GOOD_MATCH)

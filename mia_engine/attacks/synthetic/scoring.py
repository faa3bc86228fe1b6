"""The scores of the attacks on a synthetic table. Higher means "member"."""

import numpy as np

from mia_engine.attacks.attack import Scores
from mia_engine.attacks.synthetic.correcting import corrected
from mia_engine.attacks.synthetic.learning import learned_odds
from mia_engine.core.parallel import Workers
from mia_engine.shadows.cache import Cache
from mia_engine.synthesis.release import Release, ShadowTables
from mia_engine.synthesis.shadows import ALONE, Report, unreported
from mia_engine.synthesis.signals.reading import COPIED, FOLLOWED, RARITY, reader_of

# What the plain attacks weigh beside the shadows' lesson, by whether the generator was guessed.
_PLAIN_WEIGHT = {False: 0.1, True: 0.3}
# A few copies are too few for a classifier to learn from. So a record is moved up if it seems more
# copied than nearly all of the shadows' non-members, or than nearly all other records.
_OF_NON_MEMBERS, _OF_RECORDS, _COPY_WEIGHT = 0.997, 0.98, 3


def distance_scores(release: Release) -> np.ndarray:
    """How much closer the table comes to each record than other real people do."""
    return reader_of(release).closeness.score


def rare_value_scores(release: Release) -> np.ndarray:
    """The evidence of each record's rare values, alone and together, being in the table or not."""
    reader = reader_of(release)
    return np.asarray(reader.rare.by_size(reader.synthetic).sum(axis=1))


def column_scores(release: Release) -> np.ndarray:
    """Each column's part of `rare_value_scores`, with a row for each record."""
    reader = reader_of(release)
    return reader.rare.by_column(reader.synthetic)


def stacked_scores(
    release: Release,
    shadows: ShadowTables,
    seed: int,
    *,
    rounds: int,
    halves: np.ndarray,
    member: np.ndarray,
    guessed: bool,
    workers: Workers = ALONE,
    report: Report = unreported,
    cache: Cache | None = None,
) -> Scores:
    """Learn from the shadows how to weigh every signal, and correct that on the other half."""
    reader = reader_of(release)
    report(0.0, "Reading the shadow tables")
    readings = reader.read_all(shadows.tables, workers)
    report(0.7, "Learning from the shadow tables")
    signals, crowding = reader.released, reader.crowd.crowding
    learned = learned_odds(signals, readings, shadows.member, crowding, rounds, seed, cache)
    plain = (signals[:, FOLLOWED] + signals[:, RARITY]).astype(float)
    by_chance = min(
        np.quantile(readings[:, :, COPIED][~shadows.member], _OF_NON_MEMBERS),
        np.quantile(signals[:, COPIED], _OF_RECORDS),
    )
    first = learned + _PLAIN_WEIGHT[guessed] * plain
    first += _COPY_WEIGHT * np.maximum(signals[:, COPIED] - by_chance, 0)
    apart = signals - readings.mean(axis=0)
    return Scores(corrected(first, signals, apart, crowding, halves, member), halves)

"""Who becomes a member, who a non-member, and who is left for the attacker's pool."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mia_engine.core.errors import InputError
from mia_engine.core.seeds import stream
from mia_engine.data.people import ENOUGH_PEOPLE, FEWEST_PEOPLE
from mia_engine.data.records import AnyRecords, Records
from mia_engine.data.settings import FEWEST_RECORDS
from mia_engine.metrics.people import shuffled_together


def random_split(
    everyone: Records,
    asked: int,
    default: int,
    seed: int,
    *,
    pool: bool,
    coin: bool,
    share: float = 0.5,
) -> Records:
    """A repeat could land in both groups and have no true membership, so repeats go first.

    The members are a `share` of the records, or of the people where there are any.
    """
    assert everyone.identities is not None
    distinct = np.sort(np.unique(everyone.identities, return_index=True)[1])
    if asked > len(distinct):
        raise InputError(
            f"data.records is {asked}, but there are {len(distinct)} records without repeats."
        )
    at_hand = len(distinct) * 2 // 3 if pool else len(distinct)
    size = asked or min(default or at_hand, at_hand)
    rng = stream(seed, "split")
    drawn, place = _in_random_order(everyone, distinct, rng)
    size, end = _whole(place, size), _whole(place, 2 * size)
    units = int(place[size - 1]) + 1 if size else 0
    inside = rng.random(units) < 0.5 if coin else np.arange(units) < int(share * units + 1e-9)
    members = drawn[:size][inside[place[:size]]]
    everyone = replace(
        everyone,
        trained=np.isin(np.arange(len(everyone.rows)), members),
        coin=coin,
        repeats_removed=len(everyone.rows) - len(distinct),
    )
    return everyone.keeping(drawn[:size], drawn[size:end] if pool else drawn[:0])


def resplit(training: Records, held_out: float, seed: int) -> Records:
    """A random split of the records that a model was trained on."""
    records = random_split(training, 0, 0, seed, pool=False, coin=False, share=1 - held_out)
    return replace(records, resplit_of=len(training.rows))


def official_sample(everyone: Records, size: int, seed: int) -> Records:
    """Up to half of `size` from each side of a dataset's own split, without repeats."""
    assert everyone.identities is not None
    distinct = np.unique(everyone.identities, return_index=True)[1]
    drawn = stream(seed, "split").permutation(distinct)
    sides = [drawn[everyone.trained[drawn] == side][: size // 2] for side in (True, False)]
    everyone = replace(everyone, repeats_removed=len(everyone.rows) - len(distinct))
    return everyone.keeping(np.concatenate(sides), drawn[:0])


def with_subjects(records: Records, subjects: int, seed: int) -> Records:
    groups = np.flatnonzero(records.member), np.flatnonzero(~records.member)
    most = 2 * min(map(len, groups))
    if subjects > most:
        raise InputError(f"data.subjects is {subjects}, but at most {most} can be drawn evenly.")
    rng = stream(seed, "subjects")
    orders = [_in_random_order(records, one, rng) for one in groups]
    kept = [drawn[: _whole(place, subjects // 2)] for drawn, place in orders]
    return check_enough(records.keeping(np.concatenate(kept)), " among data.subjects")


def sample_of_each_side(records: Records, most: int, seed: int) -> np.ndarray | None:
    """The places of some members and non-members, if there are over `most` records.

    Both sides are cut in proportion, unless that would leave one with under a tenth of the sample.
    """
    if records.audited <= most:
        return None
    rng, kept = stream(seed, "sample"), []
    share = float(np.clip(records.member.mean(), 0.1, 0.9))
    for side, size in ((records.member, share), (~records.member, 1 - share)):
        drawn, place = _in_random_order(records, np.flatnonzero(side), rng)
        size = round(most * size)
        kept.append(drawn[: _whole(place, size) or size])
    return np.sort(np.concatenate(kept))


def first_copies(records: Records) -> np.ndarray:
    """The places of the audited records, less any member that repeats an earlier member."""
    if records.identities is None:
        return np.arange(records.audited)
    again = pd.Series(2 * records.identities[: records.audited] + records.member).duplicated()
    return np.flatnonzero(~(again.to_numpy() & records.member))


def check_enough(records: AnyRecords, hint: str = "") -> AnyRecords:
    for name, group in (("members", records.member), ("non-members", ~records.member)):
        if (
            records.person is not None
            and (count := len(np.unique(records.person[group]))) < FEWEST_PEOPLE
        ):
            raise InputError(
                f"By the column {records.person_column!r}, the {name}{hint} belong to only {count} "
                f"{'person' if count == 1 else 'people'}. An audit needs at least {FEWEST_PEOPLE} "
                f"people on each side to run, and {ENOUGH_PEOPLE} to rule a leak out."
            )
        if group.sum() < FEWEST_RECORDS // 2:
            raise InputError(
                f"There are only {group.sum()} {name}{hint}. An audit needs at least "
                f"{FEWEST_RECORDS // 2} to run, and 100 to rule a leak out."
            )
    return records


def _in_random_order(
    records: Records, rows: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """These rows shuffled, each person's together, and the place of each one's person or record."""
    person = records.people_of(rows)
    if person is None:
        return rng.permutation(rows), np.arange(len(rows))
    order = shuffled_together(person, rng)
    return rows[order], pd.factorize(person[order])[0]


def _whole(place: np.ndarray, most: int) -> int:
    """How many of the first `most` rows can be taken without dividing a person."""
    return len(place) if most >= len(place) else int(np.searchsorted(place, place[most]))

"""Who becomes a member, who a non-member, and who is left for the attacker's pool."""

from dataclasses import replace

import numpy as np

from mia_engine.data.records import Records
from mia_engine.data.settings import FEWEST_RECORDS
from mia_engine.errors import InputError
from mia_engine.seeds import stream


def random_split(
    everyone: Records, asked: int, default: int, seed: int, *, pool: bool, coin: bool
) -> Records:
    """A repeat could land in both groups and have no true membership, so repeats go first."""
    assert everyone.identities is not None
    distinct = np.sort(np.unique(everyone.identities, return_index=True)[1])
    if asked > len(distinct):
        raise InputError(
            f"data.records is {asked}, but there are {len(distinct)} records without repeats."
        )
    at_hand = len(distinct) * 2 // 3 if pool else len(distinct)
    size = asked or min(default or at_hand, at_hand)
    rng = stream(seed, "split")
    drawn = rng.permutation(distinct)
    members = drawn[:size][rng.random(size) < 0.5] if coin else drawn[: size // 2]
    everyone = replace(
        everyone,
        trained=np.isin(np.arange(len(everyone.rows)), members),
        coin=coin,
        repeats_removed=len(everyone.rows) - len(distinct),
    )
    return everyone.keeping(drawn[:size], drawn[size : 2 * size] if pool else drawn[:0])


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
    return records.keeping(
        np.concatenate([rng.permutation(one)[: subjects // 2] for one in groups])
    )


def check_enough(records: Records, hint: str = "") -> Records:
    for name, group in (("members", records.member), ("non-members", ~records.member)):
        if group.sum() < FEWEST_RECORDS // 2:
            raise InputError(
                f"There are only {group.sum()} {name}{hint}. An audit needs at least "
                f"{FEWEST_RECORDS // 2} to run, and 100 to rule a leak out."
            )
    return records

"""Looking each record up among the values that the model's file holds of its training rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mia_engine.attacks.attack import Attack, Knowledge, Scores
from mia_engine.attacks.evidence import Evidence
from mia_engine.attacks.file_contents.listing import listed
from mia_engine.attacks.file_contents.matches import Matches
from mia_engine.core.errors import NothingToReadError
from mia_engine.core.seeds import stream
from mia_engine.core.settings import Settings
from mia_engine.models.capability import Capability
from mia_engine.models.file.parts import FilePart
from mia_engine.models.file.sums import Candidates, UnreadError

# Averages that no attack reads are few up to this many, or to this share of the members. The best
# test on so many independent averages finds about 3% of the members at 1% false alarms.
_FEW_AVERAGES, _FEW_PER_MEMBER = 20, 0.1
# A list that singles out less than this share of the records could add little to any figure.
_FEW_NAMED = 0.01
# Log-odds that differ by less than this are tied.
_TIED = 1e-3


def _run(evidence: Evidence, _: Settings) -> Scores:
    records, parts = evidence.records, evidence.target.parts()
    labels = records.class_codes if records.all_labels is None else records.labels
    candidates, members = Candidates(records.subjects, labels), int(records.member.sum())
    log_odds, lists = np.zeros(records.audited), {}
    learnt: dict[str, dict[str, Any]] = {}
    for part in parts:
        try:
            found = _looked_up(part, candidates, members)
            why = " ".join(_left_unread(part, found, members))
        except UnreadError as error:
            found, why = [], str(error)
        named, copied = np.zeros((2, records.audited), dtype=bool)
        for one in found:
            log_odds += one.log_odds()
            named |= one.named()
            copied |= one.named() & one.held.rows
        learnt[part.name] = {
            "why": why,
            "values": sum(one.size for one in found),
            "members_named": int(named[records.member].sum()),
            "members_copied": int(copied[records.member].sum()),
        }
        if found:
            lists[part.name] = listed(found, records.subjects)
    evidence.keep_values(lists)
    if np.ptp(log_odds) < _TIED:
        message = "The model's file holds no value that tells these records apart."
        raise NothingToReadError(message, {"parts": learnt})
    # Most records are tied, and an attacker picks among those by lot.
    lots = stream(evidence.seed, "file-contents").random(records.audited)
    return Scores(log_odds + 1e-3 * _TIED * lots, figures={"file": {"parts": learnt}})


def _looked_up(part: FilePart, candidates: Candidates, members: int) -> list[Matches]:
    if not part.held:
        return []
    fed = part.feed(candidates)
    return [Matches.of(held, fed, members) for held in part.held]


def _left_unread(part: FilePart, found: list[Matches], members: int) -> Iterator[str]:
    if any(one.held.rows and one.size and not one.holders.any() for one in found):
        yield (
            "It holds rows that match none of the records. They may be other people's, or have "
            "been changed in training."
        )
    if any(one.is_of_both_groups and _names_many(one) for one in found):
        yield (
            "It lists rare values of members and non-members alike, so the audit cannot measure "
            "what they give away. Fit it on the training rows only."
        )
    if part.averages > max(_FEW_AVERAGES, _FEW_PER_MEMBER * members):
        yield (
            f"It holds {part.averages:,} numbers that were fitted to the rows and that no attack "
            f"here reads. That is too many to pass over for {members:,} members."
        )


def _names_many(found: Matches) -> bool:
    named = found.named()
    return bool(named.sum() >= _FEW_NAMED * len(named))


FILE_CONTENTS = Attack(
    "file-contents",
    "File contents",
    "Looks each record up among the categories, words, numbers and rows that the model's file "
    "holds. The rarer a value, the more it says.",
    Settings,
    _run,
    lambda _: {Capability.PARTS},
    lambda _, size: 0.3 + 1e-5 * size.records,
    knows=Knowledge.FILE,
    colour="#3d8f9e",
    dash="dashdot",
    leads=True,
)

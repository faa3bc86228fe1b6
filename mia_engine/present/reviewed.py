"""A run under its review, in the same words for the screen, the terminal and the report."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.core.settings import knobs
from mia_engine.core.wording import percent
from mia_engine.present.tables import Rows
from mia_engine.review import detection
from mia_engine.review.detection import DetectionLimit
from mia_engine.review.doubts import is_reliable
from mia_engine.review.proof import LEVEL, tested_people
from mia_engine.review.result import Result
from mia_engine.review.result.attacks import TESTS
from mia_engine.runs.folder import RunFolder
from mia_engine.runs.reviews import ReviewLog
from mia_engine.spec.keys import knob_for
from mia_engine.spec.review import RELEASES, Review
from mia_engine.spec.sections import ToleranceSettings
from mia_engine.spec.words import OF_A_MODEL, Words

_LONGEST_LOGGED = 120


def limit_of(folder: RunFolder, result: Result) -> DetectionLimit | None:
    """There is none for an audit that has not ended, or whose figures cannot be relied on."""
    if result.pending or not result.scored_all or not is_reliable(result):
        return None
    tests = len(TESTS) * len(result.working) * (2 if tested_people(result) else 1)
    return _limit(folder.path, _planted_in(result), LEVEL / (tests + bool(result.extraction)))


def _planted_in(result: Result) -> str:
    whole = result.scored_all
    return result.leading_attack if result.leading_attack in whole else next(iter(whole))


@lru_cache(maxsize=64)
def _limit(path: Path, attack: str, level: float) -> DetectionLimit:
    folder = RunFolder(path)
    records, (scores, half) = folder.records(), folder.scores_and_halves(attack)
    person = np.unique(records["person"], return_inverse=True)[1] if "person" in records else None
    return detection.detection_limit(records["member"], scores, half, person, level)


def limit_sentence(limit: DetectionLimit, result: Result) -> str:
    who = f"the {result.spec.subject.words.people}" if result.people else "members"
    if limit.share is None:
        return (
            f"Even had {percent(detection.SHARES[-1])} of {who} been fully exposed, this audit "
            "would not have found it 8 times in 10."
        )
    return (
        f"Had {percent(limit.share)} of {who} been fully exposed, this audit would have found it "
        "at least 8 times in 10."
    )


def limit_method(limit: DetectionLimit, result: Result) -> str:
    sentences = [
        f"Membership was shuffled, and a leak planted in the scores of "
        f"{ATTACKS[_planted_in(result)].title}, {limit.trials} times for each size."
    ]
    if limit.share:
        sentences.append(f"At that size it was found {limit.found} times.")
    if limit.records < result.facts.records:
        sentences.append(f"This used {limit.records:,} of the records; all of them show more.")
    if result.drift and not result.drift.is_trusted:
        sentences.append("On a supplied split a leak must pass further checks, and may take more.")
    return " ".join([*sentences, "It says nothing of a leak that these attacks cannot see."])


def records_sentence(
    limit: ToleranceSettings, records: int | None = None, words: Words = OF_A_MODEL
) -> str:
    """How many records a tolerance needs, and whether an audit of `records` has them."""
    if (needed := detection.records_for(limit.tpr, limit.fpr)) is None:
        return (
            f"Guessing alone finds {percent(limit.fpr)}, so no audit can show a {words.thing} to "
            f"be within {percent(limit.tpr)}. Raise the tolerance, or lower its rate of false "
            "alarms."
        )
    sentence = (
        f"Showing a {words.thing} with no leak to be within {percent(limit.tpr)} takes about "
        f"{needed:,} records, half of them members. One that leaks a little takes more."
    )
    if records is None:
        return sentence
    return f"{sentence} This audit has {'only ' if records < needed else ''}{records:,}."


def decision_facts(review: Review) -> dict[str, str]:
    facts = {
        "Decision": review.decision,
        "Conditions": review.conditions,
        "Decided by": review.decided_by,
        "Decided on": review.decided_on,
        "Next review": review.next_review,
    }
    return {name: value for name, value in facts.items() if value}


def label_and_word(key: str, value: Any) -> tuple[str, str]:
    knob = knob_for({}, key) or next(one for one in knobs(Review) if one.name == key)
    return knob.label, RELEASES[value] if key == "release" else knob.word(value)


def log_rows(log: ReviewLog, words: Words = OF_A_MODEL) -> Rows:
    rows = []
    for one in log.changes:
        label, word = label_and_word(one.key, one.value)
        word = " ".join(word.split())
        rows.append(
            {
                "When (UTC)": f"{one.at:%Y-%m-%d %H:%M}",
                "Who": one.by,
                "What": label.replace("Model", words.thing.capitalize()),
                "Became": word if len(word) <= _LONGEST_LOGGED else word[:_LONGEST_LOGGED] + "…",
            }
        )
    return rows

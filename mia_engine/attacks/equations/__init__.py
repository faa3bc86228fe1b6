"""Every leaf of a model holds sums over its training records. This solves for who is in them.

It is linear reconstruction (Dinur and Nissim, 2003), with the model's file as the released sums.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mia_engine.attacks.attack import Attack, Knowledge, Scores, Size
from mia_engine.attacks.equations import coverage
from mia_engine.attacks.equations.combining import combined
from mia_engine.attacks.equations.parts import Solved
from mia_engine.attacks.evidence import Evidence
from mia_engine.attacks.stacked import STACKED
from mia_engine.core.errors import NothingToReadError
from mia_engine.core.seeds import stream
from mia_engine.core.settings import Settings, setting
from mia_engine.data.records import Records
from mia_engine.metrics.summary import curves, read_off
from mia_engine.models.capability import Capability
from mia_engine.models.file.quietly import quietly
from mia_engine.models.file.sums import Candidates, UnreadError


class EquationsSettings(Settings):
    secret: str = setting(
        "",
        "A column, such as the outcome, to read out of the file for each member.",
        label="Secret column",
        form="column",
    )


def _run(evidence: Evidence, settings: EquationsSettings) -> Scores:
    records, progress = evidence.records, evidence.progress
    listed = _listed(records)
    member = records.trained[listed]
    candidates = Candidates(records.inputs.take(listed), records.labels_of(listed))
    parts = [one for one in evidence.target.parts() if one.sums]
    solved, why = list[Solved](), dict[str, str]()
    for at, part in enumerate(parts):
        progress.report(0.6 * at / len(parts), "Solving the model's equations")
        try:
            solved.append(
                quietly("Its sums could not be read", Solved.of, part, candidates, member)
            )
            why[part.name] = solved[-1].why_unread
        except UnreadError as error:
            why[part.name] = str(error)
    file: dict[str, Any] = {
        "members": int(member.sum()),
        "non_members": int((~member).sum()),
        "parts": {name: {"why": one} for name, one in why.items() if one},
    }
    if not solved:
        raise NothingToReadError("The model's file holds no sums that can be solved.", file)
    odds = sum(one.evidence(one.solution.log_odds) for one in solved)
    answers = _from_answers(evidence, len(listed))
    both = combined(odds, answers, member.mean())
    strongest = max(solved, key=lambda one: one.strength)
    file |= {
        "coverage": list(_coverage(evidence, strongest, member, both, answers)),
        "settings": _settings_found(solved),
        "notes": list(_notes(solved, strongest, with_answers=bool(answers.any()))),
    }
    if exact := [one for one in solved if not one.replay.inexact]:
        file["fit"] = max(exact, key=lambda one: len(one.fit.squares)).fit.figures()
    # The surest log-odds run to millions, which no plot could show.
    return Scores(np.arcsinh(both)[: records.audited], figures={"file": file})


def _listed(records: Records) -> np.ndarray:
    """The attacker's candidates: the audited records first, and then any other members."""
    return np.flatnonzero(records.trained | (np.arange(len(records.rows)) < records.audited))


def _from_answers(evidence: Evidence, candidates: int) -> np.ndarray:
    """The log-odds of `stacked`, where the audit has them, and otherwise 0."""
    odds = np.nan_to_num(evidence.earlier.get(STACKED.name, np.zeros(0)))
    return np.pad(odds, (0, candidates - len(odds)))


def _coverage(
    evidence: Evidence, part: Solved, member: np.ndarray, whole: np.ndarray, answers: np.ndarray
) -> Iterator[dict[str, Any]]:
    """What is found with the whole list, and as it lacks more and more of the members."""
    records, audited = evidence.records, evidence.records.audited
    rate = 0.01 if (~member).sum() >= 100 else 0.1
    draws = stream(evidence.seed, "lists").random(len(records.rows))
    person = records.people_of(_listed(records))
    draws = draws[: len(member)] if person is None else draws[person]

    def row(share: float, kept: np.ndarray, scores: np.ndarray) -> dict[str, Any]:
        judged = np.flatnonzero(kept[:audited])
        tpr = interval = None
        if member[judged].any():
            whose = records.people_of(judged)
            found = curves(member[judged], scores[: len(judged)], None, evidence.seed, whose)
            tpr, interval = read_off(found, "tpr", rate)
        return {"listed": share, "fpr": rate, "tpr": tpr, "tpr_interval": interval}

    yield row(1.0, np.ones(len(member), bool), whole)
    for at, share in enumerate(coverage.SHARES):
        evidence.progress.report(0.6 + 0.13 * at, "Solving with members missing from the list")
        kept = coverage.shorter_list(member, draws, share)
        try:
            odds = coverage.with_list(part.replay, part.solution.choice, member, kept)
        except UnreadError:
            yield {"listed": share, "fpr": rate, "tpr": None, "tpr_interval": None}
        else:
            yield row(
                share, kept, combined(part.evidence(odds), answers[kept], member[kept].mean())
            )


def _settings_found(solved: Sequence[Solved]) -> dict[str, str]:
    return {
        name if len(solved) == 1 else f"{one.name}: {name}": (
            f"{value:.4g}" if isinstance(value, float) else str(value)
        )
        for one in solved
        for name, value in one.solution.choice.items()
    }


def _notes(solved: Sequence[Solved], strongest: Solved, *, with_answers: bool) -> Iterator[str]:
    several = len(solved) > 1
    for one in solved:
        yield from (f"{one.name}: {note}" if several else note for note in one.notes())
    if several:
        yield f"With members missing from the list, only {strongest.name} was solved."
    if with_answers:
        yield f"The figures include what the answers show to {STACKED.title}."


def _seconds(_: EquationsSettings, size: Size) -> float:
    return 0.5 + 2e-3 * min(size.records, 40_000) + 1e-4 * size.records


EQUATIONS = Attack(
    "equations",
    "Equations",
    "Each leaf in the model's file holds sums over its training records. Solves for who they are.",
    EquationsSettings,
    _run,
    lambda _: {Capability.PARTS},
    _seconds,
    knows=Knowledge.FILE,
    colour="#332288",
    leads=True,
    builds_on=(STACKED.name,),
)

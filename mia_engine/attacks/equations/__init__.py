"""Every leaf of a model holds sums over its training records. This solves for who is in them.

It is linear reconstruction (Dinur and Nissim, 2003), with the model's file as the released sums.
"""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from mia_engine.attacks.attack import Attack, Knowledge, Scores, Size
from mia_engine.attacks.equations.combining import combined
from mia_engine.attacks.equations.coverage import shares_found
from mia_engine.attacks.equations.made_up import TRACED, traced_parts
from mia_engine.attacks.equations.networks import network_scores
from mia_engine.attacks.equations.parts import Solved, listed_in, solve_parts
from mia_engine.attacks.equations.secret import check_secret, find_secret
from mia_engine.attacks.evidence import Evidence
from mia_engine.attacks.stacked import STACKED
from mia_engine.core.errors import NothingToReadError
from mia_engine.core.settings import Settings, setting
from mia_engine.core.wording import some_names
from mia_engine.models.capability import Capability


class EquationsSettings(Settings):
    secret: str = setting(
        "",
        "A column, such as the outcome, to read out of the file for each member.",
        label="Secret column",
        form="column",
    )
    shorter_lists: bool = setting(
        True,
        "Solve again for attackers whose lists lack some members. No verdict depends on this.",
    )


def _run(evidence: Evidence, settings: EquationsSettings) -> Scores:
    records, parts = evidence.records, evidence.target.parts()
    listed = listed_in(records)
    member = records.trained[listed]
    solved, why = solve_parts(evidence, [one for one in parts if one.sums], listed)
    network = network_scores(evidence, [one for one in parts if one.network])
    traced, why_untraced = traced_parts(evidence, [one for one in parts if one.made_up], listed)
    why |= why_untraced
    secret, on_secret = find_secret(evidence, solved, settings.secret)
    notes = [*_notes(solved), *network.notes, *on_secret]
    file: dict[str, Any] = {
        "members": int(member.sum()),
        "non_members": int((~member).sum()),
        "parts": {name: {"why": one} for name, one in (why | network.why).items() if one},
        "secret": secret,
        "settings": _settings_found(solved),
        "notes": notes,
    }
    if not solved and network.values is None and traced is None:
        raise NothingToReadError("The model's file holds no sums that can be solved.", file)
    if exact := [one for one in solved if not one.replay.inexact]:
        file["fit"] = max(exact, key=lambda one: len(one.fit.squares)).fit.figures()
    answers = _for_list(evidence.earlier.get(STACKED.name), listed)
    odds = _for_list(network.values, listed) + _for_list(traced, listed)
    odds += sum(one.evidence(one.solution.log_odds) for one in solved)
    odds = combined(odds, answers, member.mean())
    if traced is not None:
        notes.append(TRACED)
    elif network.values is not None:
        notes.append("A network is not attacked again with members missing from the list.")
    elif settings.shorter_lists:
        strongest = max(solved, key=lambda one: one.strength)
        file["coverage"], trees = shares_found(evidence, strongest, odds, answers)
        if trees < 0.75 * strongest.solution.trees:
            notes.append(
                "With members missing from the list, fewer sums were solved, to save time."
            )
        if len(solved) > 1:
            notes.append(f"With members missing from the list, only {strongest.name} was solved.")
    if answers.any():
        notes.append(f"These figures also use what {STACKED.title} found from the answers.")
    # The surest log-odds run to millions, which no plot could show.
    return Scores(np.arcsinh(odds[: records.audited]), figures={"file": file})


def _for_list(odds: np.ndarray | None, listed: np.ndarray) -> np.ndarray:
    """The audited records' log-odds, with 0 for any candidate that has none."""
    known = np.zeros(0) if odds is None else np.nan_to_num(odds.astype(float))
    return np.pad(known, (0, len(listed) - len(known)))


def _settings_found(solved: Sequence[Solved]) -> dict[str, str]:
    return {
        name if len(solved) == 1 else f"{one.name}: {name}": (
            f"{value:.4g}" if isinstance(value, float) else str(value)
        )
        for one in solved
        for name, value in one.solution.choice.items()
    }


def _notes(solved: Sequence[Solved]) -> Iterator[str]:
    """What was assumed or left out, with the names of the parts that it holds for."""
    each = {one.name: list(one.notes()) for one in solved}
    for note in dict.fromkeys(chain(*each.values())):
        names = [name for name, notes in each.items() if note in notes]
        yield note if len(names) == len(solved) else f"{some_names(names)}: {note}"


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
    colour="#8b5cf6",
    check=lambda settings, records: check_secret(settings.secret, records),
    leads=True,
    builds_on=(STACKED.name,),
)

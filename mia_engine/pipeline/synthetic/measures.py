"""A synthetic table's copies, risks and usefulness, as parts of a result."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from mia_engine.core.errors import InputError
from mia_engine.core.seeds import stream
from mia_engine.metrics.people import of_rows, shuffled_rows
from mia_engine.review.result.table_measures import (
    Copies,
    Fidelity,
    Inference,
    Likeness,
    Matched,
    Prediction,
    Risk,
    Risks,
)
from mia_engine.synthesis.copies.chance import ALPHA, p_of_likeliest
from mia_engine.synthesis.copies.counts import counted
from mia_engine.synthesis.copies.matching import Matching
from mia_engine.synthesis.fidelity import Alike, absent, likeness, mean_likeness
from mia_engine.synthesis.neighbours import Space
from mia_engine.synthesis.prediction import predicted
from mia_engine.synthesis.release import Release
from mia_engine.synthesis.risks import singling_out
from mia_engine.synthesis.risks.lookups import first_half, look_up
from mia_engine.synthesis.risks.rates import Rate, risk, risk_interval
from mia_engine.synthesis.signals.reading import reader_of

_WORST_PAIRS = 5
# So many records of each group are looked up: fewer in a large table, to compare so many cells.
_FEWEST_TARGETS, _MOST_TARGETS, _MOST_CELLS = 200, 2000, 1_500_000_000
_RISKS = ("univariate", "multivariate", "linkability", "inference")
_ONE_COLUMN = "It needs at least two columns."


def copies(release: Release, member: np.ndarray, seed: int) -> Copies:
    matching = Matching.of(release)
    exact, near = _matched(release, matching, member, seed)
    altered = None
    if not member.all():
        odds, rng = reader_of(release).closeness.copied, stream(seed, "altered copies")
        altered = p_of_likeliest(odds, matching, member, release.person, rng)
    return Copies(
        members=int(member.sum()),
        non_members=int((~member).sum()),
        rows=len(release.synthetic),
        control="each-other" if member.all() else "non-members",
        exact=exact,
        near=near,
        altered_p_value=altered,
    )


def copies_members(release: Release, member: np.ndarray, seed: int) -> bool:
    """Whether `copies` would be beyond chance. It spares the search for altered ones."""
    return any(one.beyond_chance for one in _matched(release, Matching.of(release), member, seed))


def _matched(
    release: Release, matching: Matching, member: np.ndarray, seed: int
) -> tuple[Matched, Matched]:
    """The exact copies, and those that are exact or near."""
    exact, near = (
        Matched(**asdict(counted(matching, member, release.person, seed, near=near)))
        for near in (False, True)
    )
    if (p_value := _but_for_the_dates(release, member, seed)) < near.p_value:
        near = near.replace(p_value=p_value, beyond_chance=p_value <= ALPHA)
    return exact, near


def _but_for_the_dates(release: Release, member: np.ndarray, seed: int) -> float:
    """The p-value of copies that are exact in every other column, since dates are often shifted."""
    kept = [at for at, name in enumerate(release.names) if name not in release.dates]
    if not (release.dates and kept):
        return 1.0
    real, table = release.real.in_columns(kept), release.synthetic.in_columns(kept)
    matching = Matching.of(replace(release, real=real, synthetic=table))
    return min(1.0, 2 * counted(matching, member, release.person, seed, near=False).p_value)


def risks(release: Release, member: np.ndarray, seed: int) -> Risks:
    part = Risks(members=int(member.sum()), records=0, rows=len(release.synthetic))
    if member.all():
        why = "No real rows were held back, so there is no control group."
        return part.replace(skipped=dict.fromkeys(_RISKS, why))
    rng = stream(seed, "risks")
    groups = [shuffled_rows(np.flatnonzero(one), release.person, rng) for one in (member, ~member)]
    records = min(map(len, groups))
    found = _singled_out(release, [one[:records] for one in groups], seed)
    found |= _looked_up(release, groups, seed)
    skipped = {name: why for name, why in found.items() if isinstance(why, str)}
    measured = {name: one for name, one in found.items() if name not in skipped}
    return part.replace(records=records, skipped=skipped, **measured)


def fidelity(release: Release, member: np.ndarray, label: str, seed: int) -> Fidelity:
    """A column that the table lacks is given as one of empty cells."""
    columns, pairs = likeness(release, member, seed)

    def worst_first(some: list[Alike]) -> list[Likeness]:
        return [
            Likeness(
                columns=[release.names[at] for at in one.columns],
                synthetic=one.synthetic,
                real=one.real,
            )
            for one in sorted(some, key=lambda one: one.synthetic - one.real)
        ]

    margins, real_margins = mean_likeness(columns)
    in_pairs, real_pairs = mean_likeness(pairs or columns)
    part = Fidelity(
        members=int(member.sum()),
        rows=len(release.synthetic),
        margins=margins,
        real_margins=real_margins,
        pairs=in_pairs,
        real_pairs=real_pairs,
        pairs_compared=len(pairs),
        columns=worst_first(columns),
        worst_pairs=worst_first(pairs)[:_WORST_PAIRS],
        absent=[release.names[at] for at in np.flatnonzero(absent(release))],
    )
    if not label:
        return part
    try:
        prediction = predicted(release, member, label, seed)
    except InputError as error:
        return part.replace(no_prediction=str(error))
    return part.replace(prediction=Prediction(label=label, **asdict(prediction)))


def _singled_out(release: Release, groups: list[np.ndarray], seed: int) -> dict[str, Any]:
    """Each risk, or why it is absent."""

    def tried(descriptions: singling_out.Descriptions) -> Risk | str:
        if not len(descriptions):
            return "No such description was found that fits just one synthetic row."
        members, control = (
            singling_out.success(descriptions, release.real.take(one), of_rows(release.person, one))
            for one in groups
        )
        return Risk(**_figures(members, control))

    table, rng = release.synthetic, stream(seed, "singling out")
    several = len(release.names) > 1
    return {
        "univariate": tried(singling_out.by_one_column(table, rng)),
        "multivariate": tried(singling_out.by_several_columns(table, rng))
        if several
        else _ONE_COLUMN,
    }


def _looked_up(release: Release, groups: list[np.ndarray], seed: int) -> dict[str, Any]:
    """Each risk, or why it is absent."""
    names, table = release.names, release.synthetic
    if len(names) < 2:
        return {"linkability": _ONE_COLUMN, "inference": _ONE_COLUMN}
    most = int(np.clip(_MOST_CELLS // table.values.size, _FEWEST_TARGETS, _MOST_TARGETS))
    targets = np.concatenate([one[:most] for one in groups])
    is_member = np.arange(len(targets)) < min(most, len(groups[0]))
    shuffled = table.take(stream(seed, "ties").permutation(len(table)))
    found = look_up(Space.of(release.real), release.real.take(targets), shuffled)

    def figures(succeeded: np.ndarray, alpha: float) -> dict[str, Any]:
        members, control = (
            Rate.of(succeeded[side], of_rows(release.person, targets[side]))
            for side in (is_member, ~is_member)
        )
        return _figures(members, control, alpha)

    inference = [
        Inference(column=name, **figures(right, 0.05 / len(names)))
        for name, right in zip(names, found.inferred.T, strict=True)
    ]
    half = first_half(len(names))
    return {
        "linkability": Risk(**figures(found.linked, 0.05)),
        "halves": (list(names[:half]), list(names[half:])),
        "inference": sorted(inference, key=lambda one: (-one.interval[0], -one.risk)),
    }


def _figures(members: Rate, control: Rate, alpha: float = 0.05) -> dict[str, Any]:
    return {
        "attacks": members.attacks,
        "control_attacks": control.attacks,
        "members_rate": members.share,
        "control_rate": control.share,
        "risk": risk(members, control),
        "interval": risk_interval(members, control, alpha),
    }

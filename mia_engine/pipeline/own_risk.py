"""Measuring each record's own risk, and each person's, on the shadows that the attacks trained."""

from collections.abc import Iterable
from typing import Literal

import numpy as np
from scipy.special import ndtri, stdtrit

from mia_engine.attacks.evidence import Evidence
from mia_engine.core.errors import RunError
from mia_engine.core.seeds import stream
from mia_engine.data.records import Records
from mia_engine.metrics.own_auc.noise import TRUE
from mia_engine.metrics.own_auc.separation import Separations, counted_auc
from mia_engine.metrics.own_auc.shares import share_bounds
from mia_engine.metrics.own_auc.shrinking import shrunk
from mia_engine.metrics.people import means, of_rows, repeated
from mia_engine.models.capability import Capability
from mia_engine.pipeline.guessing import Guesser
from mia_engine.pipeline.run_files import RunFiles
from mia_engine.review.own_aucs import Figures, OwnFigures
from mia_engine.review.result.own_risk import (
    FEWEST_FOR_OWN_RISK,
    WORST,
    Above,
    FreshCheck,
    OwnRisk,
    Spread,
)
from mia_engine.shadows.bank import Shadows
from mia_engine.shadows.plan import has_two_a_side
from mia_engine.spec.sections import OWN_AUC_LEVELS
from mia_engine.spec.spec import Spec

# A regressor's label is a surprise if its error is among the largest tenth.
_SURPRISING_ERRORS = 0.1
_LARGEST_SEPARATION = 100


def has_shadows(spec: Spec, evidence: Evidence, worked: Iterable[str]) -> bool:
    """Whether an attack has worked on shadows, or would have but for a model with one answer."""
    names = spec.attacks if evidence.is_uniform and not evidence.must_guess else worked
    return any(Capability.SHADOWS in spec.needs(name) for name in names)


def own_risk(folder: RunFiles, evidence: Evidence, guesser: Guesser) -> OwnRisk | None:
    """Store each record's figures in the folder, and return the aggregate for the result."""
    whole, places = evidence.records, None
    source: Literal["own", "given", "guess"] = "own" if evidence.shadow_trainer else "given"
    if evidence.must_guess:
        guessing, source = guesser.guessing(), "guess"
        evidence, places = guessing.evidence, guessing.places
    try:
        shadows = evidence.shadows()
    except RunError:
        return None  # No attack has worked on them either, and each says why.
    found = OwnRisk(shadows=len(shadows.member), source=source)
    if found.shadows < FEWEST_FOR_OWN_RISK:
        return found
    phi, member = _toward_the_label(shadows, whole), shadows.member
    places = np.arange(whole.audited) if places is None else places
    rng = stream(evidence.seed, "own risk")
    codes = repeated(of_rows(whole.person, places))

    independent = len(places) if codes is None else int(codes.max()) + 1
    of_records, spread = measured(phi, member, rng, independent)
    found = found.replace(records=spread)
    if check := fresh_check(phi, member, rng):
        found = found.replace(check=check)
    surprising, later = np.zeros(whole.audited, dtype=bool), np.zeros(whole.audited, np.float32)
    surprising[places], later[places] = _by_halves(phi, member, whole)

    of_people = None
    if codes is not None and whole.person is not None:
        first = np.unique(codes, return_index=True)[1]
        if (member == member[:, first[codes]]).all():
            added_up = np.array([means(one, codes) for one in phi])
            of_people, spread = measured(added_up, member[:, first], rng, independent)
            of_people = of_people.placed(whole.person[places[first]], int(whole.person.max()) + 1)
            found = found.replace(people=spread)
    folder.save_own_risk(
        OwnFigures(of_records.placed(places, whole.audited), surprising, later, of_people)
    )
    return found


def measured(
    phi: np.ndarray, member: np.ndarray, rng: np.random.Generator, independent: int
) -> tuple[Figures, Spread]:
    """The figures of each column, and their spread. They count as so many `independent` ones."""
    separations = Separations.of(phi, member, rng)
    figures, spread = _figures(separations)
    above = []
    for level, (low, high) in zip(
        OWN_AUC_LEVELS, share_bounds(separations, OWN_AUC_LEVELS, independent), strict=True
    ):
        # Each point of TRUE stands for the stretch around it.
        share = 1 - np.interp(ndtri(level), (TRUE[1:] + TRUE[:-1]) / 2, spread.cumsum()[:-1])
        above.append(Above(level=level, share=np.clip(share, low, high), interval=(low, high)))
    worst = figures.worst_first(WORST)
    return figures, Spread(
        count=len(figures.auc),
        mean_auc=float(figures.auc.mean(dtype=float)),
        worst_auc=float(figures.auc[worst].mean()),
        worst_width=float((figures.high - figures.low)[worst].mean()),
        above=above,
    )


def fresh_check(phi: np.ndarray, member: np.ndarray, rng: np.random.Generator) -> FreshCheck | None:
    """Shortlist on the first half of the shadows, and measure on the rest, if both are enough."""
    half = _first_half(member)
    if half < FEWEST_FOR_OWN_RISK or not all(map(has_two_a_side, np.split(member, [half]))):
        return None
    figures, _ = _figures(Separations.of(phi[:half], member[:half], rng))
    worst = figures.worst_first(WORST)
    fresh = counted_auc(phi[half:, worst], member[half:, worst])
    mean, freedom = fresh.mean(), len(fresh) - 1
    margin = stdtrit(freedom, 0.975) * fresh.std() / np.sqrt(freedom)
    return FreshCheck(
        claimed=float(figures.auc[worst].mean()),
        measured=mean,
        interval=(max(0, mean - margin), min(1, mean + margin)),
    )


def _first_half(member: np.ndarray) -> int:
    """How many shadows it has, in whole pairs."""
    return len(member) // 4 * 2


def _figures(separations: Separations) -> tuple[Figures, np.ndarray]:
    aucs = shrunk(separations)
    seen = separations.steadied.clip(-_LARGEST_SEPARATION, _LARGEST_SEPARATION)
    each = (one.astype(np.float32) for one in (aucs.auc, aucs.low, aucs.high, seen))
    return Figures(*each), aucs.spread


def _toward_the_label(shadows: Shadows, records: Records) -> np.ndarray:
    """φ, such that a closer fit is higher. A regressor's φ is its signed error."""
    phi = shadows.phi
    return phi * np.where(phi.mean(axis=0) > 0, -1, 1) if records.task.regresses else phi


def _by_halves(
    phi: np.ndarray, member: np.ndarray, records: Records
) -> tuple[np.ndarray, np.ndarray]:
    """Whose label the first half of the shadows get wrong, and each one's gap in the other half.

    The two share no noise, so one can be tested against the other.
    """

    def mean(rows: slice, used: np.ndarray) -> np.ndarray:
        count = used[rows].sum(axis=0)
        return np.einsum("ij,ij->j", phi[rows], used[rows]) / np.where(count, count, np.nan)

    first, rest = slice(half := _first_half(member)), slice(half, None)
    outside, span = mean(first, ~member), np.ptp(phi, axis=0)
    bar = np.nanquantile(outside, _SURPRISING_ERRORS) if records.task.regresses else 0
    gap = (mean(rest, member) - mean(rest, ~member)) / np.where(span, span, 1)
    return (outside < bar) & (not records.task.generates), np.nan_to_num(gap).round(6)

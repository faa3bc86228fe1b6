"""Which mends to try on a run's synthetic table."""

from collections.abc import Iterator
from typing import get_args

from mia_engine.attacks.stacked import STACKED
from mia_engine.attacks.synthetic import DISTANCE, RARE_VALUES
from mia_engine.review.result import Result
from mia_engine.spec.review import Review
from mia_engine.spec.spec import Spec
from mia_engine.synthesis.copies.matching import NEAR
from mia_engine.synthesis.mend.settings import Kind, MendSettings


def mended_specs(spec: Spec, result: Result, review: Review, shadows: int) -> dict[str, Spec]:
    """A trial of each mend, with so many `shadows`, by its name."""
    with_shadows = review.tolerance.attacker != "answers" or spec.mend.close > 0
    attacks = [DISTANCE.name, RARE_VALUES.name, *[STACKED.name] * with_shadows]
    base = spec.to_draft() | {"attacks": attacks, "optional_attacks": []}
    base |= {"shadows": {"count": shadows}, "tolerance": review.tolerance.model_dump()}
    specs: dict[str, Spec] = {}
    names = result.synthetic.of_names if result.synthetic else []
    each = _mends(spec, result, with_shadows=with_shadows)
    for mend in dict.fromkeys(_dropping(names, one) for one in each):
        name = mend.words
        while name in specs:
            name += " still" if name.endswith(("coarsely", "still")) else ", more coarsely"
        trial = mend.model_dump() | {"records": "choosing", "split_seed": spec.split_seed}
        specs[name] = Spec.from_draft(base | {"mend": trial})
    return specs


def _dropping(names: list[str], mend: MendSettings) -> MendSettings:
    """The mend, with these columns dropped too."""
    if not names:
        return mend
    rest = [one for one in mend.changes if one.column not in names]
    entries = {kind: [one.entry for one in rest if one.kind == kind] for kind in get_args(Kind)}
    entries["drop"] = [*names, *entries["drop"]]
    return MendSettings.model_validate(mend.model_dump() | entries | {"unchanged": False})


def _mends(spec: Spec, result: Result, *, with_shadows: bool) -> Iterator[MendSettings]:
    """The user's own, or else the table as it is and then the ladder.

    Only shadows show what the gaps of removed rows give away, so with none, no row is removed.
    """
    if spec.mend.is_set:
        yield spec.mend
        return
    ladder = [one.mend for one in result.carriers.ladder] if result.carriers else []
    yield MendSettings(unchanged=True)
    if not with_shadows:
        yield from (one.model_copy(update={"close": 0.0}) for one in ladder)
        return
    if ladder or (result.copies and result.copies.beyond_chance):
        yield MendSettings(close=NEAR)
    for at, mend in enumerate(ladder):
        # One rung is tried both ways, which shows what the removal does to a coarser table.
        if mend.close and at == len(ladder) // 2:
            yield mend.model_copy(update={"close": 0.0, "to_compare": True})
        yield mend

"""Building mends from mild to strong, by always making the change that buys most for its cost.

Nothing here knows who is a member. So a mend is not fitted to the audit that judges it, and the
choice of its columns tells an attacker nothing that the table and the records do not.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from mia_engine.synthesis.fidelity import likeness
from mia_engine.synthesis.mend.mend import FEWEST_COLUMNS, Mend
from mia_engine.synthesis.mend.options import changes_for
from mia_engine.synthesis.mend.settings import Change, MendSettings
from mia_engine.synthesis.release import Release

# How much more of their likeness the columns may lose in one rung, on average: at first, and at
# most. Between the two, it grows with what is lost already.
_FIRST_STRIDE, _LONGEST_STRIDE = 0.025, 0.07
# No rung starts beyond this, since pairs of columns would soon keep under half of theirs.
_MOST_LOST = 0.2
# Even a change that the measure of likeness cannot see loses some detail.
_LEAST_COST = 0.03
# The part of a column's evidence that rounding or pooling is taken to leave, until it is measured.
_LEFT = 0.4


def ladder(
    release: Release, label: str, by_column: Callable[[Release], np.ndarray]
) -> Iterator[MendSettings]:
    """`by_column` gives each column's part of each record's log-odds. The `label` is never dropped.

    Log-odds vary about as much as they tell members from others, so their variance is the evidence.
    """
    weights = _weights(release)
    steps = {name: _steps(release, at, label, weights[at]) for at, name in enumerate(release.names)}
    settings, lost, mended = MendSettings(), 0.0, release
    while lost < _MOST_LOST:
        last, budget = settings, lost + min(_FIRST_STRIDE + lost / 2, _LONGEST_STRIDE)
        evidence = dict(zip(mended.names, by_column(mended).var(axis=0), strict=True))
        while (name := _best(evidence, steps)) is not None:
            change, cost = steps[name][0]
            if settings != last and lost + cost / len(steps) > budget:
                break
            del steps[name][0]
            settings, lost = settings.with_change(change), lost + cost / len(steps)
            evidence[name] *= _LEFT
            if change.kind == "drop":
                del evidence[name]
        if settings == last:
            return
        yield settings
        mended = Mend.of(settings, release).release()


def _best(evidence: dict[str, float], steps: dict[str, list[tuple[Change, float]]]) -> str | None:
    """The column whose next change removes the most evidence for its cost."""
    worth = {}
    for name in (name for name, one in evidence.items() if one > 0 and steps[name]):
        change, cost = steps[name][0]
        if change.kind != "drop":
            worth[name] = evidence[name] * (1 - _LEFT) / max(cost, _LEAST_COST)
        elif len(evidence) > FEWEST_COLUMNS:
            worth[name] = evidence[name] / max(cost, _LEAST_COST)
    return max(worth, key=lambda name: worth[name], default=None)


def _weights(release: Release) -> np.ndarray:
    """How much each column counts in the likeness of pairs, with a mean of 1."""
    columns, pairs = likeness(release, np.ones(len(release.real), dtype=bool), 0)
    weights = np.zeros(len(columns))
    for one in pairs or columns:
        weights[list(one.columns)] += one.weight
    return np.asarray(weights / weights.mean())


def _steps(release: Release, at: int, label: str, weight: float) -> list[tuple[Change, float]]:
    """A column's changes in turn, each with the likeness that it costs beyond the one before."""
    real, synthetic = release.real.in_columns([at]), release.synthetic.in_columns([at])
    alone = replace(release, real=real, synthetic=synthetic, names=(release.names[at],))
    everyone = np.ones(len(real), dtype=bool)

    def alike(settings: MendSettings) -> float:
        return likeness(Mend.of(settings, alone).beside_the_truth(), everyone, 0)[0][0].synthetic

    *coarser, drop = changes_for(release, at)
    each = [alike(MendSettings()), *(alike(MendSettings().with_change(one)) for one in coarser), 0]
    steps = list(zip([*coarser, drop], (-weight * np.diff(each)).clip(0).tolist(), strict=True))
    return steps[:-1] if drop.column == label else steps

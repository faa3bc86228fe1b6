"""Who is in a network's weights: those whose scores its tangent kernel fails to predict."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from scipy.special import expit

from mia_engine.attacks.blocks import similar_blocks
from mia_engine.attacks.equations.tangent import tangent_kernel
from mia_engine.attacks.evidence import Evidence
from mia_engine.attacks.stacked.learning import stacked_scores
from mia_engine.attacks.surprise import Surprise, surprise
from mia_engine.models.file.parts import FilePart
from mia_engine.models.file.quietly import quietly
from mia_engine.models.file.sums import Candidates, UnreadError
from mia_engine.models.target import Target, TrainedAgain
from mia_engine.shadows.bank import Shadows

BLOCK = 2000
_RIDGES = (0.01, 1.0)
# The shadows together may take the time of this many full blocks.
_SHADOW_BLOCKS = 32
# A user's own shadows are not stored, so each one that is read must be trained again.
_MOST_TRAINED_AGAIN = 8
# A member's expected excess is _LIFT × expit(−_EASE × its predicted margin).
_LIFT, _EASE = 4.0, 0.2


@dataclass(frozen=True)
class NetworkScores:
    """What the networks in a file say of each record.

    `values` are roughly log-odds, or None if no part was read. `why` is by the part's name.
    """

    values: np.ndarray | None
    notes: list[str] = field(default_factory=list)
    why: dict[str, str] = field(default_factory=dict)


def network_scores(evidence: Evidence, parts: Sequence[FilePart]) -> NetworkScores:
    """Score the audited records by these parts of the target, which each have a `network`."""
    if not parts:
        return NetworkScores(None)
    records = evidence.records
    labels = records.labels.astype(float if records.task.regresses else int)
    places = similar_blocks(records.encoded, BLOCK)
    blocks = [Candidates(records.subjects.take(rows), labels[rows]) for rows in places]
    each, notes, why = [], list[str](), {}
    for part in evidence.progress.track(parts, len(parts), "Reading the network's weights"):
        try:
            signals, left_out = _of_part(part, blocks)
        except UnreadError as error:
            why[part.name] = str(error)
        else:
            each.append(signals)
            if left_out:
                why[part.name] = left_out
    if not each:
        return NetworkScores(None, why=why)
    if len(blocks) > 1:
        notes.append(
            f"The network was read in {len(blocks)} blocks of similar records, each by itself. "
            "An attacker who takes all of them at once may find more."
        )
    order = np.argsort(np.concatenate(places))
    own = np.mean(each, axis=0)[:, order]
    cost = len(each) * sum((len(rows) / BLOCK) ** 2 for rows in places)
    values, note = _with_shadows(evidence, own, blocks, order, cost)
    return NetworkScores(values, [*notes, note], why)


def _with_shadows(
    evidence: Evidence, own: np.ndarray, blocks: list[Candidates], order: np.ndarray, cost: float
) -> tuple[np.ndarray, str]:
    """Weigh the signals as `stacked` does, or else keep the fixed rule. Also says which it was."""
    shadows = evidence.banks.get((False, False))
    alone = "The network's signal was read by a fixed rule, {}. With shadows it may find more."
    if shadows is None or shadows.are_guessed or shadows.models[0].load is None:
        return own[0], alone.format("since the audit has no shadow models of its kind")
    if not (count := _affordable(shadows, cost)):
        return own[0], alone.format("since reading its shadow models too would take too long")
    tasks = ((one.portable(),) for one in shadows.models[:count])
    found = evidence.workers.map(partial(_of_shadow, blocks=blocks), tasks)
    read = list(evidence.progress.track(found, count, "Reading the shadow models' weights"))
    if any(one is None for one in read):
        return own[0], alone.format("since its shadow models could not be read as networks")
    theirs = np.array(read)[:, :, order]
    signals = [(own[at], theirs[:, at]) for at in range(1, len(own))]
    some = f"{count} of the" if count < len(shadows.models) else "the"
    return (
        stacked_scores(evidence, shadows.member[:count], signals),
        f"The network's signal was weighed by {some} {len(shadows.models)} shadow models.",
    )


def _affordable(shadows: Shadows, cost: float) -> int:
    """How many shadows to read, or 0 if so few would not have each record IN and OUT twice."""
    most = min(len(shadows.models), int(_SHADOW_BLOCKS / cost) // 2 * 2)
    enough = (
        count
        for count in range(4, most + 1, 2)
        if min(one.sum(axis=0).min() for one in (shadows.member[:count], ~shadows.member[:count]))
        >= 2
    )
    if (fewest := next(enough, None)) is None:
        return 0
    if isinstance(shadows.models[0].load, TrainedAgain):
        return max(fewest, min(most, _MOST_TRAINED_AGAIN))
    return most


def _of_shadow(model: Target, *, blocks: list[Candidates]) -> np.ndarray | None:
    try:
        each = [_of_part(part, blocks)[0] for part in model.parts() if part.network]
    except UnreadError:
        return None
    return np.mean(each, axis=0) if each else None


def _of_part(part: FilePart, blocks: list[Candidates]) -> tuple[np.ndarray, str]:
    read = partial(quietly, "Its gradients could not be worked out", block_signals, part)
    signals, left_out = zip(*map(read, blocks), strict=True)
    return np.hstack(signals), left_out[0]


def block_signals(part: FilePart, block: Candidates) -> tuple[np.ndarray, str]:
    """A row for each signal: the fixed rule, the margin or error, and each ridge's excess."""
    assert part.network is not None
    fed = part.feed(block)
    gradients = part.network(fed)
    kernel, scores = tangent_kernel(gradients.layers), gradients.scores.astype(float)
    if not (np.isfinite(kernel.diagonal()).all() and np.isfinite(scores).all()):
        raise UnreadError("Its gradients are not finite for some of the records.")
    aims = fed.labels if fed.labels.dtype.kind == "f" else None
    # A regressor's mean is only its last bias, and would drown the rest.
    centre = 0.0 if aims is None else scores.mean()
    found = [surprise(kernel, scores - centre, ridge) for ridge in _RIDGES]
    excess = [one.excess / _spread(one.excess) for one in found]
    if aims is None:
        rule = [_log_odds(z, one) for z, one in zip(excess, found, strict=True)]
    else:
        gaps, errors = (aims - centre - one.predicted for one in found), scores - aims
        rule = [_pull(z, gap, errors) for z, gap in zip(excess, gaps, strict=True)]
        scores = errors / _spread(aims)
    return np.array([np.mean(rule, axis=0), scores, *excess]), gradients.left_out


def _log_odds(excess: np.ndarray, found: Surprise) -> np.ndarray:
    """A record that the others predict to be hard is lifted most by being trained on."""
    lift = _LIFT * expit(-_EASE * found.predicted)
    return np.asarray(lift * excess - lift**2 / 2)


def _pull(excess: np.ndarray, gaps: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """A member pulls a regressor's answer across the gap to its label, and leaves a small error."""
    relative = np.abs(errors) / (np.median(np.abs(errors)) or 1.0)
    return np.asarray(excess * np.tanh(gaps / _spread(gaps)) - np.log((1 + 2 * relative) / 3))


def _spread(values: np.ndarray) -> float:
    from scipy.stats import median_abs_deviation

    return float(median_abs_deviation(values, scale="normal") or values.std() or 1.0)

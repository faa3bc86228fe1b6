"""Trying a repair on the records that defences are known to fail on (Aerni et al., 2024).

Twins of the repaired model are trained with some non-members added under a wrong label, once or
twice over. The model that is delivered never sees them.
"""

from dataclasses import replace
from typing import Literal

import numpy as np

from mia_engine.attacks.evidence import Evidence
from mia_engine.core.outputs import Outputs
from mia_engine.core.seeds import stream, subseed
from mia_engine.data.records import Records
from mia_engine.metrics.curve import Roc, unit_ranks
from mia_engine.models.recipe import job_of
from mia_engine.models.repair.settings import TWINS
from mia_engine.pipeline.repair.found import found_by_rate
from mia_engine.review.result.repair import Planted
from mia_engine.signals.measures import labelled_signals

# The canaries in each twin, as a share of its members.
_SHARE = 0.03
_COPIES: dict[Literal["mislabelled", "duplicated"], int] = {"mislabelled": 1, "duplicated": 2}


def planted(evidence: Evidence, *, with_shadows: bool) -> list[Planted]:
    """How many canaries of each kind are found, among non-members that are mislabelled alike."""
    records, rng = evidence.records, stream(evidence.seed, "repair canaries")
    members, others = np.flatnonzero(records.trained), np.flatnonzero(~records.member)
    wrong, lots = _wrong_labels(records, rng), len(_COPIES) * TWINS
    each = max(1, min(round(_SHARE * len(members) / len(_COPIES)), len(others) // (2 * lots)))
    # Each non-member is scored by one twin, in which the first few are planted.
    by_twin = np.array_split(rng.permutation(others), TWINS)
    jobs = []
    for twin, own in enumerate(by_twin):
        added = own[: len(_COPIES) * each].repeat(np.repeat(list(_COPIES.values()), each))
        job = job_of(records, members, subseed(evidence.seed, "twin", twin))
        rows, labels = np.append(members, added), np.append(job.labels, wrong[added])
        jobs.append(replace(job, rows=rows, labels=labels))
    twins = evidence.trainer.train(jobs, records.audited, "Training twins with canaries")
    # An attacker who has no shadows can only take the fit as it is.
    has_shadows = with_shadows and (False, False) in evidence.banks
    usual, spread = _without_them(evidence, wrong) if has_shadows else (np.zeros(1), np.ones(1))
    scores = [
        ((_fit(twin.outputs(), wrong) - usual) / spread)[own]
        for twin, own in zip(twins, by_twin, strict=True)
    ]
    unplanted = np.concatenate([one[len(_COPIES) * each :] for one in scores])
    found = []
    for at, kind in enumerate(_COPIES):
        inside = np.concatenate([one[at * each : (at + 1) * each] for one in scores])
        both = np.append(inside, unplanted)
        is_in = np.arange(len(both)) < len(inside)
        by_rate = found_by_rate(is_in, both, None, None, evidence.seed)
        found.append(
            Planted(kind=kind, count=len(inside), auc=Roc.of(is_in, both).auc, found=by_rate)
        )
    return found


def _wrong_labels(records: Records, rng: np.random.Generator) -> np.ndarray:
    """Another class or, for a number, one that lies half of the records away."""
    labels, width = records.labels, records.task.width
    if records.task.regresses:
        return np.quantile(labels, (unit_ranks(labels) + 0.5) % 1)
    return (labels + rng.integers(1, width, len(labels))) % width


def _fit(outputs: Outputs, labels: np.ndarray) -> np.ndarray:
    phi = labelled_signals(outputs.take(slice(len(labels))), labels).phi
    return -np.abs(phi) if labels.dtype.kind == "f" else phi


def _without_them(evidence: Evidence, wrong: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How well the shadows that lack a record fit its wrong label, and how much that varies."""
    shadows = evidence.shadows()
    fits = np.ma.array([_fit(one.outputs(), wrong) for one in shadows.models], mask=shadows.member)
    variance = fits.var(axis=0).filled(0)
    return fits.mean(axis=0).filled(0), np.sqrt((variance + variance.mean()) / 2 + 1e-12)

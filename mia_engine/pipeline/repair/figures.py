"""What is measured of a repaired model besides its audit: its price, and its confirmation."""

from collections.abc import Iterator, Mapping

import numpy as np

from mia_engine.attacks.evidence import Evidence
from mia_engine.core.outputs import ClassScores, Outputs
from mia_engine.data.groupings import all_groupings
from mia_engine.data.records import Records
from mia_engine.metrics.people import of_rows
from mia_engine.metrics.usefulness import change_intervals, usefulness
from mia_engine.pipeline.repair.building import RepairedModel
from mia_engine.pipeline.repair.canaries import planted
from mia_engine.pipeline.repair.found import confirmed_on
from mia_engine.review.exposure import Scored
from mia_engine.review.result.repair import GroupUse, Repair
from mia_engine.spec.spec import Spec

# A group's usefulness is given from this many non-members, and its AUC from so many of two classes.
_FEWEST_IN_A_GROUP, _FEWEST_OF_A_CLASS = 100, 10


def as_said(outputs: Outputs) -> np.ndarray:
    """The answers as `usefulness` takes them."""
    return np.exp(outputs.log_probs) if isinstance(outputs, ClassScores) else outputs.array


def repair_figures(
    spec: Spec, model: RepairedModel, evidence: Evidence, scores: Mapping[str, Scored]
) -> Repair:
    records = evidence.records
    member, labels = records.member, records.labels
    own, found = confirmed_on(records, scores, spec)
    unseen = own & ~member
    before, after = (
        as_said(one)[: records.audited] for one in (model.before, model.target.recorded())
    )
    compared = before[unseen], after[unseen], labels[unseen]
    return Repair(
        file=model.file.name,
        sha256=model.sha256,
        members=int((own & member).sum()),
        non_members=int(unseen.sum()),
        before=usefulness(before[unseen], labels[unseen]),
        after=usefulness(after[unseen], labels[unseen]),
        change=change_intervals(*compared, of_rows(records.person, unseen)),
        groups=list(_by_group(spec, records, unseen, before, after)),
        found=found,
        canaries=planted(evidence, with_shadows=spec.tolerance.attacker != "answers"),
        missing=model.missing,
    )


def _by_group(
    spec: Spec, records: Records, unseen: np.ndarray, before: np.ndarray, after: np.ndarray
) -> Iterator[GroupUse]:
    for grouping in all_groupings(records, spec.data, spec.groups.columns).each:
        # Within one class, or one range of the label, a model cannot be told from a constant.
        if grouping.spare or grouping.column in ("class", records.label_name):
            continue
        for code, name in enumerate(grouping.groups.names):
            rows = np.flatnonzero(unseen & (grouping.groups.codes == code))
            people = rows if records.person is None else np.unique(records.person[rows])
            if len(people) < _FEWEST_IN_A_GROUP:
                continue
            labels = records.labels[rows]
            old, new = (usefulness(one[rows], labels) for one in (before, after))
            if "auc" in old and np.sort(np.bincount(labels))[-2] < _FEWEST_OF_A_CLASS:
                del old["auc"], new["auc"]
            yield GroupUse(
                column=grouping.column, group=name, non_members=len(rows), before=old, after=new
            )

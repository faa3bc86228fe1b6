"""What a repaired model must show besides its audit, and when a model should be repaired."""

from collections.abc import Iterator

from mia_engine.core.wording import percent, percent_with, round_to_two_digits
from mia_engine.review.choice import best_of, growth_needed
from mia_engine.review.figures import Counted, fewest_for
from mia_engine.review.findings import Finding
from mia_engine.review.result import Result
from mia_engine.review.result.attacks import Estimate
from mia_engine.review.result.repair import Repair
from mia_engine.spec.subject import why_not_repairable
from mia_engine.spec.table_subject import SyntheticTable

KINDS = {"mislabelled": "mislabelled", "duplicated": "mislabelled and duplicated"}
# The share of the records that a repair is confirmed on. It was chosen on the others.
CONFIRMING_SHARE = 2 / 3
MAKE_IT_AGAIN = (
    "Make the table again from more records, or with a generator that has larger leaves or "
    "differential privacy."
)


def to_mend(result: Result) -> str:
    """The next step for a model that is beyond its tolerance."""
    spec = result.spec
    if isinstance(table := spec.subject, SyntheticTable):
        if spec.mend.is_set:
            return "Try a stronger mend, or a generator that follows single rows less closely."
        if table.why_not_mendable:
            return MAKE_IT_AGAIN
        return "Mend the table, and weigh the leak that this removes against what it costs."
    if spec.repair.is_set:
        return "Try a stronger repair, or train on more records."
    if not why_not_repairable(spec.subject) and result.facts.repairs != []:
        return "Repair the model, and weigh the leak that this removes against what it costs."
    if not spec.subject.can_run_again:
        return "Train it with a smaller size or a stronger penalty, and audit it again."
    return "Try defences, and weigh the leak that each removes against what it costs."


def findings_of_repair(counted: Counted, tpr: float) -> Iterator[Finding]:
    if not (repair := counted.result.repair):
        return
    yield from _on_canaries(repair, counted.fpr, tpr)
    # Where all of the records together do not settle it, their own figures say so.
    is_settled = counted.records and all(one.high <= tpr for one in counted.records.values())
    if is_settled and counted.result.spec.fix.records == "all":
        yield from _on_confirming(repair, counted, tpr)


def confirming_figure(repair: Repair, counted: Counted) -> Estimate | None:
    """What the attack with the highest bound finds, among the records that are kept to confirm."""
    each = [repair.found.get(name, {}).get(str(counted.fpr)) for name in counted.working]
    found = [Estimate(one.value, *one.interval) for one in each if one]
    return max(found, key=lambda one: one.high, default=None)


def _on_canaries(repair: Repair, fpr: float, tpr: float) -> Iterator[Finding]:
    each = {one.kind: found for one in repair.canaries if (found := one.found.get(str(fpr)))}
    sure = {k: best_of(len(each), Estimate(one.value, *one.interval)) for k, one in each.items()}
    if sure and (worst := sure[kind := max(sure, key=lambda one: sure[one].low)]).low > tpr:
        yield Finding(
            "canaries-found",
            f"In twins of this model, {percent_with(worst.value, worst.interval)} of {KINDS[kind]} "
            "canaries are found. So the repair does not protect unusual records.",
            "Try a stronger repair.",
        )


def _on_confirming(repair: Repair, counted: Counted, tpr: float) -> Iterator[Finding]:
    found, records = confirming_figure(repair, counted), counted.result.facts.records
    if found and found.high <= tpr:
        return
    factor: float | None = fewest_for(counted.fpr) / max(1, repair.non_members)
    rate = f"{percent(counted.fpr)} false alarms"
    sentence = f"Too few non-members were kept to confirm it at {rate}."
    if found:
        factor = growth_needed(found.high - found.value, tpr - found.value)
        sentence = (
            "On the records that it was not chosen on, an attack finds "
            f"{percent_with(found.value, found.interval)}, which may be beyond the tolerance."
        )
    needed = int(round_to_two_digits(records * factor)) if factor else None
    remedy = (
        f"About {needed:,} records, in place of {records:,}, should settle it." if needed else ""
    )
    remedy = remedy or f"Try a stronger {counted.result.spec.subject.words.fix}."
    yield Finding("repair-unconfirmed", sentence, remedy, records_needed=needed)

"""Offering a split of the training records, as the way out of an audit with no answer."""

from mia_engine.review.assessment import Assessment, Outcome
from mia_engine.review.findings import Out
from mia_engine.review.result import Result
from mia_engine.spec.drafts import merged
from mia_engine.spec.spec import Spec

WHY_RESPLIT = (
    "It trains a model like yours on a random part of the training records and audits that, so "
    "the two groups are alike by construction."
)
_WHY_FOR_A_TABLE = (
    "It makes a table like yours from a random part of the source records and audits that, so the "
    "two groups are alike by construction."
)

# The findings that a new split of the same records cures.
_CURED = (
    *("swapped", "people-may-explain", "different-times", "distribution-shift"),
    *("split-may-explain", "few-records", "people-on-both-sides", "duplicates", "matched-groups"),
    "group-differs",
)
_FEWEST_MEMBERS = 500


def offer(result: Result) -> tuple[str, str]:
    """What to audit, and why."""
    if result.spec.data.synthesises:
        return "a split of the source records", _WHY_FOR_A_TABLE
    return "a split of the training records", WHY_RESPLIT


def advice(result: Result) -> str:
    """The same for a reader with no button to press."""
    what, why = offer(result)
    aim = "To learn more" if result.spec.data.synthesises else "To get an answer"
    return f"{aim}, audit {what} (data.resplit=true). {why}"


def would_help(found: Assessment) -> bool:
    """Whether the user's split left an audit open, and the model can be trained again."""
    result, spec = found.result, found.result.spec
    if found.outcome is not Outcome.OPEN or not result.working or result.pending or result.imported:
        return False
    doubt = found.against(Out.WITHIN if found.tolerance else Out.NO_EVIDENCE)
    if doubt is None or doubt.code not in _CURED:
        return False
    if result.warns_of("few-records") and result.facts.trained_on < _FEWEST_MEMBERS:
        return False
    # A stand-in for a table needs a generator that matches it, and cannot be mended.
    match = result.synthetic.match if result.synthetic else None
    if spec.mend.is_set or (match and not match.good):
        return False
    return spec.data.own_split and spec.subject.can_be_retrained and not spec.dataset


def resplit_spec(spec: Spec, result: Result) -> Spec:
    """The same audit on our own split, by person if a column was seen to keep people apart."""
    seen = [one.column for one in result.warnings if one.code == "dependent-records" and one.column]
    person = {"person": seen[0]} if seen else {}
    return Spec.from_draft(merged(spec.to_draft(), {"data": {"resplit": True, **person}}))

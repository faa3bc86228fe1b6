"""Offering a split of the training records, as the way out of an inconclusive audit."""

from mia_engine.review.result import Result
from mia_engine.spec.drafts import merged
from mia_engine.spec.spec import Spec

WHY_RESPLIT = (
    "It trains a model like yours on a random part of the training records and audits that, so "
    "the two groups are alike by construction."
)
SETTING = (
    f"To get an answer, audit a split of the training records (data.resplit=true). {WHY_RESPLIT}"
)

# A new split of the same records cures none of these.
_BEYOND_IT = ("model-at-chance", "model-misread", "no-true-members")
_FEWEST_MEMBERS = 500


def would_help(spec: Spec, result: Result) -> bool:
    """Whether the user's split left an audit inconclusive, and the model can be trained again."""
    if result.verdict.level != "inconclusive" or not result.working or result.pending:
        return False
    if any(map(result.warns_of, _BEYOND_IT)):
        return False
    if result.warns_of("few-records") and result.facts.trained_on < _FEWEST_MEMBERS:
        return False
    return spec.data.own_split and spec.has_recipe and not spec.dataset


def advice(result: Result) -> str:
    """The sentence that names the setting, where it would help."""
    if result.verdict.level != "inconclusive" or result.imported:
        return ""
    return SETTING if would_help(result.spec, result) else ""


def resplit_spec(spec: Spec, result: Result) -> Spec:
    """The same audit on our own split, by person if a column was seen to keep people apart."""
    seen = [one.column for one in result.warnings if one.code == "dependent-records" and one.column]
    person = {"person": seen[0]} if seen else {}
    return Spec.from_draft(merged(spec.to_draft(), {"data": {"resplit": True, **person}}))

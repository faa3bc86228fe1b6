"""A mended table in words and tables: what was done, what it cost, and what may be passed on."""

from collections.abc import Sequence
from textwrap import fill

from mia_engine.core.wording import percent
from mia_engine.data.readers.places import quoted
from mia_engine.present.tables import Rows
from mia_engine.review.assessment import Assessment
from mia_engine.review.result import Result
from mia_engine.review.usefulness import Measure, measures_of
from mia_engine.runs.trials import Trial

HOW_JUDGED = (
    "The attacker knows the mend: the real records are coarsened alike, and every shadow table is "
    "mended too."
)
_WHAT_LIKENESS_IS = (
    "Likeness is how well pairs of columns match the members’ own, with numbers cut into tenths. A "
    "dropped column counts as no match. It can miss a loss in rare or extreme values, so check "
    "what your users need."
)
# Removing rows made things worse if the strongest AUC rose by this much, on the same records. Less
# than that is common by chance, on the few hundred that a trial may have.
_CLEARLY_MORE = 0.04


def change_rows(result: Result) -> Rows:
    """Each column that was changed, and how."""
    changes = sorted(result.spec.mend.changes, key=lambda one: one.kind != "drop")
    return [{"Column": one.column, "Change": one.words} for one in changes]


def what_was_done(result: Result) -> str:
    """What `change_rows` does not say."""
    mend, repair = result.spec.mend, result.repair
    assert repair is not None
    said = []
    if mend.close:
        said.append(
            f"Rows were removed that lay at most {percent(mend.close)} as far from a member as "
            "from anyone else. The gaps that they leave were attacked too."
        )
    if mend.pool:
        said.append("Pooled categories are written as “Other”.")
    if repair.left_out:
        said.append(f"Left out of the file, since it was not audited: {quoted(repair.left_out)}.")
    rest = "Every other cell" if mend.changes or said else "Nothing was changed: every cell"
    return " ".join([*said, f"{rest} is as it was in the original."])


def name_of(measure: Measure) -> str:
    return "Likeness" if measure.key == "likeness" else f"Test {measure.name} of a model from it"


def usefulness_rows(result: Result) -> Rows:
    assert result.repair is not None
    before, after = result.repair.before, result.repair.after
    return [
        {
            "": name_of(one),
            "Before": one.text(before[one.key]),
            "After": one.text(after[one.key]),
            "Change": one.change(after[one.key] - before[one.key]),
        }
        for one in measures_of(result)
    ] + _sizes(result)


def _sizes(result: Result) -> Rows:
    """A count of removed rows could be one of a few members, so only a rough share is given."""
    assert result.repair is not None and result.synthetic is not None
    if not result.spec.mend.close or not (rows := result.repair.rows_before):
        return []
    kept = f"about {round(20 * result.synthetic.rows / rows) / 20:.0%}"
    return [{"": "Rows kept", "Before": "100%", "After": kept, "Change": ""}]


def on_usefulness(result: Result) -> str:
    learnt = result.fidelity.prediction if result.fidelity else None
    model = f" The model predicts “{learnt.label}” for the non-members." if learnt else ""
    return _WHAT_LIKENESS_IS + model


def on_close_rows(trials: Sequence[Trial]) -> str:
    """Say so if removing the rows close to members gave more away than leaving them in."""
    tried = [one for one in trials if one.judged and not one.run.confirms]
    mends = [(one, one.result.spec.mend) for one in tried]
    left_in = {tuple(mend.changes): one.strongest_auc for one, mend in mends if not mend.close}
    return " ".join(
        f"In “{one.run.note}”, removing rows made things worse: the strongest attack’s AUC rose "
        f"from {before:.2f} to {one.strongest_auc:.2f}. The gaps show where the members are."
        for one, mend in mends
        if mend.close
        if one.strongest_auc >= (before := left_in.get(tuple(mend.changes), 1)) + _CLEARLY_MORE
    )


def read_me(found: Assessment) -> str:
    """The note that lies beside a delivered table."""
    result, limit = found.result, found.tolerance
    assert limit is not None and result.repair is not None
    costs = (f"{one['']}: {one['After']}, from {one['Before']}." for one in usefulness_rows(result))
    paragraphs = [
        f"A mended table, audited in run {result.run}",
        f"It is {limit.standing} a tolerance of {limit.rule}. {limit.summary}",
        "\n".join(f"  {one.column}: {one.words}" for one in result.spec.mend.changes),
        what_was_done(result),
        " ".join(costs),
        "What is in release/ may be passed on. What is in private/ must stay with whoever holds "
        "the data. Do not also pass on the original, or another table from the same records: the "
        "audit is of this one alone.",
    ]
    filled = (one if one.startswith(" ") else fill(one, 100) for one in paragraphs if one)
    return "\n\n".join(filled) + (
        "\n\nrelease/\n"
        f"  {result.repair.file:<14} The very table that was audited.\n"
        "  SHA256SUMS     Its hash.\n"
        "  report.pdf     Its report, which names no record.\n"
        "\nprivate/\n"
        "  audit.mia      Its audit, for `mia import`. This says which rows were members.\n"
    )

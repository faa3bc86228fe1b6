"""A repaired model in words and tables: what was done, what it cost, and what was confirmed.

A mended table shares these, and takes the words that differ from `synthetic/mend.py`.
"""

from textwrap import fill

from mia_engine.core.wording import percent, percent_with
from mia_engine.present.synthetic import mend
from mia_engine.present.tables import Rows, share_cell
from mia_engine.review.assessment import Assessment
from mia_engine.review.repair import KINDS, confirming_figure
from mia_engine.review.result import Result
from mia_engine.review.result.repair import GroupUse, Repair
from mia_engine.review.usefulness import Measure, measure_of, measures_of
from mia_engine.spec.review import RELEASES

HOW = {
    "same": "It was trained again with its own settings.",
    "tighter": "It was trained again as a smaller model, which fits each record less closely.",
    "coarse": "It was trained again as a smaller model. Categories that under 10 people have were "
    "pooled, and such numbers were rounded.",
    "student": "A small teacher was trained on the members, with their rare values pooled or "
    "rounded. This model learnt only from made-up rows that the teacher labelled. Each of those "
    "mixes the cells of two members.",
    "out-of-fold": "It learnt from the members' rows, with their rare values pooled or rounded. "
    "Each row was labelled by a small teacher that had never seen it.",
    "private": "It was trained with differential privacy, which limits what any attack can find.",
}
_STRIPPED = (
    "Parts of the file that predictions do not need were removed. Tools that explain predictions, "
    "such as SHAP, may need them."
)
_RENUMBERED = (
    "Where categories were pooled, the others have new codes: give them by name, or take the codes "
    "from the lists in its file."
)
_POOLED = {
    "model.txt": _RENUMBERED,
    "model.json": f"{_RENUMBERED} Give a category that it does not know as an empty cell.",
}
_HOW_A_NETWORK = {
    "tighter": "It was trained from fresh weights, for fewer epochs and with more weight decay.",
    "private": "It was trained from fresh weights with DP-SGD, which limits what attacks can find.",
}
# How to use a network's file, by its name.
_NETWORK_FILES = {
    "model.pt": 'Load it into your own module: module.load_state_dict(torch.load("model.pt")).',
    "model.pt2": 'Load it with torch.export.load("model.pt2", extra_files=beside).module(), where '
    'beside = {"names.json": ""} receives its columns and classes in order. It takes a float32 '
    "tensor of your images or rows, and gives logits or a value. Give a category as its place in "
    "its column's list, or else as -1.",
}


def repair_of(result: Result) -> Repair:
    assert result.repair is not None, "Only a judged repair is described."
    return result.repair


def what_was_done(result: Result) -> str:
    if result.spec.data.synthesises:
        return mend.what_was_done(result)
    settings, facts = result.spec.repair, result.facts
    said = [HOW[settings.method], _STRIPPED if settings.strip else "", repair_of(result).missing]
    if repair_of(result).file in _NETWORK_FILES:
        said[:2] = [_HOW_A_NETWORK[settings.method]]
    if facts.epsilon:
        said.insert(
            1, f"Its ε is {facts.epsilon:.2g}, at δ = {facts.delta:g}. {facts.epsilon_note}"
        )
    return " ".join(filter(None, said))


def price(found: Assessment) -> str:
    """The change in usefulness, by the review's measure."""
    repair, measure = repair_of(found.result), measure_of(found.result, found.review)
    before, after = (measure.text(one[measure.key]) for one in (repair.before, repair.after))
    if found.result.spec.data.synthesises and measure.key != "likeness":
        return f"A model from it has a test {measure.name} of {after}, against {before} before."
    return f"Its {measure.title} is {after}, against {before} before."


def usefulness_rows(result: Result) -> Rows:
    if result.spec.data.synthesises:
        return mend.usefulness_rows(result)
    repair, rows = repair_of(result), []
    for measure in measures_of(result):
        low, high = map(measure.change, repair.change[measure.key])
        row = _compared(measure, repair.before, repair.after)
        name = f"Test {measure.name}{'' if measure.more_is_better else ' (less is better)'}"
        rows.append({"": name, **row, "Change": f"{row['Change']} ({low} to {high})"})
    return rows


def before_and_after(original: Assessment | None, found: Assessment) -> Rows:
    """The leak and the usefulness. `original` is the first model's audit, if it is still here."""

    def leak(one: Assessment | None) -> tuple[str, str]:
        if one is None:
            return "not known", "not known"
        figure = one.counted.largest() if one.is_reliable else None
        return one.standing or "none set", share_cell(figure.estimate) if figure else "not known"

    names = "Standing", f"Members found at {percent(found.counted.fpr)} false alarms"
    each = zip(names, leak(original), leak(found), strict=True)
    rows = [{"": name, "Before": old, "After": new, "Change": ""} for name, old, new in each]
    return rows + usefulness_rows(found.result)


def group_rows(found: Assessment) -> Rows:
    """Each group's change in usefulness, the largest loss first."""
    measure = measure_of(found.result, found.review)

    def gain(one: GroupUse) -> float:
        return measure.merit(one.after[measure.key] - one.before[measure.key])

    each = repair_of(found.result).groups
    each = [one for one in each if measure.key in one.after]
    return [
        {"Group": one.group, **_compared(measure, one.before, one.after)}
        for one in sorted(each, key=gain)
    ]


def on_groups(found: Assessment) -> str:
    name = measure_of(found.result, found.review).name
    return (
        f"Each group's test {name}, the largest loss first. A small group's figure varies more by "
        "chance. Groups with under 100 test records are left out, and for the AUC so are those "
        "with under 10 of a second class."
    )


def on_confirming(found: Assessment) -> str:
    repair, fpr = repair_of(found.result), percent(found.counted.fpr)
    spec, figure = found.result.spec, confirming_figure(repair, found.counted)
    fixes = f"{spec.subject.words.fix}s"
    if spec.fix.records == "choosing":
        return f"This trial is on the third of the records that {fixes} are chosen on."
    rest = f"the two thirds of the records that {fixes} are not chosen on"
    finds = figure and f"no attack finds more than {percent(figure.high)} at {fpr} false alarms."
    if spec.data.synthesises:
        return f"On {rest}, {finds}" if finds else ""
    return f"Its usefulness is from {rest}." + (f" There, {finds}" if finds else "")


def on_its_test(found: Assessment) -> str:
    """What it faced besides the usual attacks."""
    return mend.HOW_JUDGED if found.result.spec.data.synthesises else _on_canaries(found)


def _on_canaries(found: Assessment) -> str:
    rate, each = str(found.counted.fpr), repair_of(found.result).canaries
    shares = [
        f"{percent_with(share.value, share.interval)} of the {KINDS[one.kind]} ones"
        for one in each
        if (share := one.found.get(rate))
    ]
    if not shares:
        alarms = f"{percent(found.counted.fpr)} false alarms"
        return f"Canaries were planted, but too few non-members were left to find them at {alarms}."
    return (
        "Canaries were planted in twins of this model, and never in the model itself. From their "
        f"answers, an attacker finds {' and '.join(shares)}."
    )


def what_may_leave(found: Assessment) -> str:
    private = "What is in private/ must stay with whoever holds the data."
    if found.review.keeps_the_file and not found.result.spec.data.synthesises:
        return (
            "Its file was judged as kept with you, and was not attacked. So pass on the report in "
            f"release/, but not the model. {private}"
        )
    return f"What is in release/ may be passed on. {private}"


def read_me(found: Assessment) -> str:
    """The note that lies beside a delivered model."""
    result, limit = found.result, found.tolerance
    if result.spec.data.synthesises:
        return mend.read_me(found)
    assert limit is not None
    file, settings = repair_of(result).file, result.spec.repair
    release = f"The release that was stated: {RELEASES[found.review.release].lower()}."
    pools = file in _POOLED and settings.method not in ("same", "tighter")
    paragraphs = [
        f"A repaired model, audited in run {result.run}",
        f"It is {limit.standing} a tolerance of {limit.rule}. {limit.summary} {release}",
        f"{what_was_done(result)} It takes the same columns as the original. "
        + (_POOLED[file] if pools else _NETWORK_FILES.get(file, "")),
        " ".join(
            f"{one['']}: {one['After']}, from {one['Before']}." for one in usefulness_rows(result)
        ),
        what_may_leave(found),
    ]
    seed = (
        "  seed.txt     With it, train.py gives the same answers. The audit assumes it is secret.\n"
    )
    return "\n\n".join(fill(one.strip(), 100) for one in paragraphs) + (
        "\n\nrelease/\n"
        f"  {file:<12} The very file that was audited.\n"
        "  SHA256SUMS   Its hash.\n"
        "  report.pdf   Its report, which names no record.\n"
        "\nprivate/\n"
        "  audit.mia    Its audit, for `mia import`. This says which rows were members.\n"
        "  train.py     Trains it again, with none of our code.\n"
        f"{seed if settings.is_repeatable else ''}"
    )


def _compared(
    measure: Measure, before: dict[str, float], after: dict[str, float]
) -> dict[str, str]:
    old, new = before[measure.key], after[measure.key]
    return {
        "Before": measure.text(old),
        "After": measure.text(new),
        "Change": measure.change(new - old),
    }

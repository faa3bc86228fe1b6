"""What the model's file gives away, in words and tables."""

from mia_engine.attacks.attack import Knowledge
from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.attacks.equations import EQUATIONS
from mia_engine.core.masked import is_withheld
from mia_engine.core.wording import percent, percent_with
from mia_engine.models.capability import Capability
from mia_engine.present.figures.coverage import coverage_chart
from mia_engine.present.figures.style import Chart
from mia_engine.present.file_secret import on_secret
from mia_engine.present.tables import Rows, share_cell
from mia_engine.review.assessment import Assessment
from mia_engine.review.figures import Counted
from mia_engine.review.file import BY_AN_EARLIER_RELEASE
from mia_engine.review.ladder import ladder_rate
from mia_engine.review.notes import on_file_attacker
from mia_engine.review.release import ON_THE_FILE
from mia_engine.review.result import RULES, Result
from mia_engine.review.result.attacks import Estimate
from mia_engine.review.result.file import Coverage, FileRead
from mia_engine.spec.presets import READ_THE_FILE, with_the_file_read
from mia_engine.spec.spec import Spec

TITLE = "The model’s file"
HOW_IT_TELLS = (
    "A model’s file can keep values of its training records, and sums over them that can be "
    "solved for who is in them."
)
LEAVES = "Its small leaves"
_FITS = {
    "yes": "The file matches the records that were given as members.",
    "partly": (
        "The file fits the records that were given as members only in part. Training may have "
        "held some of them back, as early stopping does, or have had other records too."
    ),
    "no": (
        "The file does not fit the records that were given as members. Either it was trained on "
        "other records, or this is another model. Check both before you rely on this audit."
    ),
    "unknown": "Whether the file fits the records that were given as members could not be told.",
}


def was_chosen(spec: Spec) -> bool:
    """Whether this audit has an attack that reads the file's parts."""
    return spec.uses(Capability.PARTS)


def reading(result: Result) -> FileRead | None:
    """What the attacks learnt of the file, once all of those that read it have ended."""
    has_ended = was_chosen(result.spec) and not set(READ_THE_FILE) & set(result.pending)
    return result.file if has_ended else None


def with_readers(spec: Spec) -> Spec | None:
    """This audit with the attacks that read the file, if it lacks any that could run."""
    wider = Spec.from_draft(with_the_file_read(spec.to_draft()))
    return wider if len(wider.attacks) > len(spec.attacks) else None


def why_not_read(result: Result, *, active: bool, can_run_again: bool) -> str:
    """Why a run has no reading of its model's file, and what would give one."""
    spec = result.spec
    if not spec.subject.can_be_asked:
        return (
            "This audit has the model’s answers, and not its file, which may give away far more. "
            "To read that, start a new audit with “My model” as its source."
        )
    if Capability.PARTS not in spec.capabilities():
        return (
            "No attack here reads the file of this kind of model, so nothing is known of what it "
            "gives away. Keep the file, and serve only its answers."
        )
    if was_chosen(spec):
        if active:
            return "The file is being read. What it gives away appears here by itself."
        return "The run stopped before the file was read. Resume it to do only what is missing."
    why = "The attacks that read the model’s file were not chosen for this run."
    if result.rules < RULES:
        why = BY_AN_EARLIER_RELEASE
    if not spec.subject.can_run_again:
        names = " and ".join(READ_THE_FILE)
        return f"{why} Its model was given in Python: call audit() again, with {names}."
    if not can_run_again:
        return f"{why} The run no longer holds the model, so start a new audit of it."
    return f"{why} It may give away far more than the answers do."


def strongest_by_access(result: Result) -> tuple[Estimate | None, Estimate | None]:
    """The most that is found by the model's answers, and by its file, at one rate."""
    found = _found(result)
    outside = {name for name in found if ATTACKS[name].knows is not Knowledge.INSIDE}
    by_answers, by_file = (
        max((found[name] for name in names), default=None)
        for names in (outside - ON_THE_FILE, outside & ON_THE_FILE)
    )
    return by_answers, by_file


def _found(result: Result) -> dict[str, Estimate]:
    """Each attack's figure, as the ladder of access has it."""
    return Counted.every_attack(result, ladder_rate(result)).records


def on_attacker(result: Result) -> str:
    """Which attacker was played, unless the file gave them nothing to work on."""
    return on_file_attacker(result) if result.working.keys() & set(READ_THE_FILE) else ""


def on_found(result: Result) -> str:
    """What the file gives away, beside what the answers do."""
    by_answers, by_file = strongest_by_access(result)
    if not by_file:
        return ""
    beside = f" Those on its answers find {share_cell(by_answers)}." if by_answers else ""
    return (
        f"The attacks on the file find {share_cell(by_file)} of the members at "
        f"{percent(ladder_rate(result))} false alarms.{beside}"
    )


def on_weight(found: Assessment) -> str:
    """Why the file's figures have no bearing on the answer, or cannot be relied on, if so."""
    if found.review.keeps_the_file:
        return (
            "The review says that the file is not released, so the figures for it do not count. "
            "They show what would be found if it got out."
        )
    if found.stored.pending or found.is_reliable:
        return ""
    return "This audit is inconclusive, so these figures may not be the model’s doing."


def attack_rows(result: Result) -> Rows:
    """Each attack on the file, with what it found, or why it has no figure."""
    rate, found = ladder_rate(result), _found(result)

    def cell(name: str) -> str:
        if stopped := result.not_run.get(name):
            return f"{stopped.status.capitalize()}. {stopped.reason}"
        return share_cell(found.get(name)) if name in result.working else "It has not ended."

    return [
        {"Attack": name, f"Found at {percent(rate)} false alarms": cell(name)}
        for name in result.spec.attacks
        if name in ON_THE_FILE
    ]


def coverage(result: Result) -> list[Coverage]:
    """The lists for which a figure could be measured, the fullest first."""
    each = result.file.coverage if result.file else []
    return sorted((one for one in each if one.tpr is not None), key=lambda one: -one.listed)


def _coverage_cell(one: Coverage) -> str:
    assert one.tpr is not None and one.tpr_interval is not None
    return percent_with(one.tpr, one.tpr_interval)


def on_coverage(result: Result) -> str:
    if not (shorter := [one for one in coverage(result) if one.listed < 1]):
        return ""
    each = "; ".join(f"with {percent(one.listed)}, {_coverage_cell(one)}" for one in shorter)
    return (
        "With only some of the members on the attacker’s list, solving the file’s sums finds this "
        f"share of those listed, at {percent(shorter[0].fpr)} false alarms: {each}. "
        f"{_on_needing_no_list(result, shorter[-1])}"
    ).strip()


def on_list(result: Result, one: Coverage) -> str:
    """What is found with one of the lists."""
    if one.listed == 1:
        return "Every member is on the list, which is the attacker’s best case."
    return (
        f"With {percent(one.listed)} of the members on the list, solving the file’s sums finds "
        f"{_coverage_cell(one)} of those listed. {_on_needing_no_list(result, one)}"
    ).strip()


def _needing_no_list(result: Result, short: Coverage) -> tuple[str, Estimate] | None:
    """An attack on the file that finds more than solving does with so short a list."""
    found = _found(result)
    others = found.keys() & ON_THE_FILE - {EQUATIONS.name}
    name = max(sorted(others), key=found.__getitem__, default=None)
    if name is None or found[name].low <= max(short.tpr or 0, short.fpr):
        return None
    return name, found[name]


def _on_needing_no_list(result: Result, short: Coverage) -> str:
    if not (other := _needing_no_list(result, short)):
        return ""
    return (
        f"{ATTACKS[other[0]].title} does not need the other members on the list, and still finds "
        f"{share_cell(other[1])}."
    )


def list_chart(
    result: Result, marked: Coverage | None = None, before: Result | None = None
) -> Chart | None:
    """How the figure falls with the attacker's list, if a shorter one could be measured."""
    if len(measured := coverage(result)) < 2:
        return None
    other, ghost = _needing_no_list(result, measured[-1]), coverage(before) if before else ()
    listless = (other[0], other[1].value) if other else None
    return coverage_chart(measured, EQUATIONS.name, marked, ghost, listless)


def on_fit(file: FileRead) -> str:
    if (fit := file.fit) is None:
        return _FITS["unknown"]
    if fit.fits == "yes" or not fit.trained_on:
        return _FITS[fit.fits]
    return (
        f"{_FITS[fit.fits]} The file shows about {fit.trained_on:,} training rows, and "
        f"{file.members:,} members were given."
    )


def on_settings(file: FileRead) -> str:
    if not file.settings:
        return ""
    each = "; ".join(f"{name}: {value}" for name, value in file.settings.items())
    return f"Settings that the file omits, and that its sums showed: {each}."


def in_brief(found: Assessment) -> list[str]:
    """All but the table of parts, a line for each matter, for the terminal and the notebook."""
    result, file = found.stored, reading(found.stored)
    lines = []
    if file:
        lines = [on_weight(found), on_attacker(result), on_found(result), on_coverage(result)]
        lines += [on_fit(file), on_secret(file.secret), on_settings(file), *file.notes]
    return [line for line in (*lines, on_small_leaves(result)) if line]


def on_small_leaves(result: Result) -> str:
    if not (found := result.leaves):
        return ""
    many = "people" if result.people else "records"
    counted = ""
    if found.trees_counted < found.trees:
        counted = f" Only the first {found.trees_counted:,} of {found.trees:,} trees were counted."
    basis = f"This counts the {found.people:,} training {many} that the audit was given.{counted}"
    if not found.small:
        return f"Every leaf that a member reaches holds at least {found.fewest} {many}. {basis}"
    if is_withheld(found.small):
        return (
            f"Some of its leaves hold fewer than {found.fewest} {many}. Anyone with the file can "
            f"read the questions that lead to a leaf, which describe who is in it.{counted}"
        )
    return (
        f"{found.small:,} of {found.leaves:,} leaves hold fewer than {found.fewest} {many}, and "
        f"{found.single:,} hold just one. Anyone with the file can read the questions that lead to "
        f"a leaf, which describe who is in it. {percent(found.people_in_small / found.people)} of "
        f"the {many} are in such a leaf, and {percent(found.people_alone / found.people)} are "
        f"alone in one. {basis}"
    )

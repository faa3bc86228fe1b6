"""Saying which parts of the model's file were read, from what each attack on it learnt."""

from collections.abc import Iterator, Mapping, Sequence

from mia_engine.attacks.equations import EQUATIONS
from mia_engine.attacks.file_contents import FILE_CONTENTS
from mia_engine.models.capability import Capability
from mia_engine.models.file.parts import FilePart, unread_model
from mia_engine.models.target import Target
from mia_engine.review.result import Result
from mia_engine.review.result.attacks import NotRun
from mia_engine.review.result.file import FileRead, Learnt, PartRead
from mia_engine.spec.spec import Spec
from mia_engine.spec.subject import TrainedHere

_UNKNOWN = "It is not known what this keeps of the training rows."
_NOT_CHOSEN = "No attack on the file was chosen."


def parts_of(target: Target, spec: Spec) -> list[FilePart]:
    """A file that is not looked into is one unread part. Where no model is held, there is none."""
    if not spec.subject.can_be_asked:
        return []
    if Capability.PARTS not in target.capabilities:
        why = "This kind of model is only asked, and its file is not read."
    elif spec.subject.trained_here and not spec.uses(Capability.PARTS):
        # It might have to be trained again, only to name its parts.
        why = _NOT_CHOSEN
    else:
        own = FilePart("Your own model", _UNKNOWN, unread="Another model stood in for it.")
        stands_in = isinstance(spec.subject, TrainedHere) and spec.subject.stands_in_for
        return [*target.parts(), own] if stands_in else target.parts()
    return unread_model(why)


def file_read(parts: Sequence[FilePart], learnt: Mapping[str, Learnt], result: Result) -> FileRead:
    """`learnt` is by attack. Of two that say the same thing, the later in the catalogue wins."""
    each = [learnt[name] for name in result.spec.attacks if name in learnt]
    found = FileRead(
        parts=[_part_read(part, each, result) for part in parts],
        members=result.facts.members,
        non_members=result.facts.non_members,
    )
    for one in each:
        found = found.replace(**one.without("parts").without("notes").to_json())
    notes = list(dict.fromkeys(note for one in each for note in one.notes))
    return found.replace(notes=notes) if notes else found


def _part_read(part: FilePart, learnt: Sequence[Learnt], result: Result) -> PartRead:
    said = [one.parts[part.name] for one in learnt if part.name in one.parts]
    reasons = [part.unread, *(one.why for one in said), *_not_attacked(part, result)]
    found = PartRead(name=part.name, read=not any(reasons), holds=part.holds)
    for one in said:
        found = found.replace(**one.to_json())
    why = " ".join(dict.fromkeys(filter(None, reasons)))
    return found.replace(read=not why, why=why)


def _not_attacked(part: FilePart, result: Result) -> Iterator[str]:
    """Why each attack that this part calls for has not read it."""
    if not result.spec.uses(Capability.PARTS):
        yield "" if part.unread else _NOT_CHOSEN
        return
    has_sums = part.sums or part.network or part.made_up
    calls_for = (FILE_CONTENTS, part.held or part.averages), (EQUATIONS, has_sums)
    for name, title in ((attack.name, attack.title) for attack, needed in calls_for if needed):
        outcome = result.attacks.get(name)
        if name not in result.spec.attacks:
            yield f"{title} was not chosen."
        elif outcome is None:
            yield f"{title} has not ended."
        elif isinstance(outcome, NotRun) and outcome.gap:
            yield f"{title} gave no result. {outcome.reason}"

"""What the reading of a model's file leaves in doubt, for a release that may hand it over."""

from collections.abc import Iterator

from mia_engine.attacks.file_contents import FILE_CONTENTS
from mia_engine.models.capability import Capability
from mia_engine.review.checks import warning
from mia_engine.review.findings import Finding
from mia_engine.review.notes import listed
from mia_engine.review.repair import to_mend
from mia_engine.review.result import Caution, Result
from mia_engine.spec.presets import READ_THE_FILE
from mia_engine.spec.review import Review

BY_AN_EARLIER_RELEASE = "An earlier release made this run, and did not read the model’s file."
STATE_THE_RELEASE = "State the release: served or internal if the file stays with you."
_OR_KEEP = "keep the file, and serve only its answers (release=served)."


def is_wholly_read(result: Result) -> bool:
    return result.file is not None and not result.file.unread


def misfit(result: Result) -> Iterator[Caution]:
    if result.file and result.file.fit and result.file.fit.fits == "no":
        yield warning(
            "file-misfit",
            "The sums in the model’s file are not those of these members. It may have been trained "
            "on other rows, or be another model, and the attacks on its file may then find less.",
            "Give the very rows that it was trained on, as they were then.",
        )


def findings_of_file(result: Result, review: Review, *, reassures: bool) -> Iterator[Finding]:
    """Unless the model is published, these are said only where the result `reassures`."""
    published, spec = review.release == "published", result.spec
    if spec.data.synthesises or review.keeps_the_file or not (published or reassures):
        return
    was_attacked = spec.uses(Capability.PARTS)
    # A model that is trained here has no file to hand over, unless the audit or its review says so.
    has_file = result.file and (was_attacked or not spec.subject.trained_here)
    if not is_wholly_read(result) and (published or has_file):
        sentence, remedy = _on_unread(result)
        if not published:
            sentence += " That matters only if the file is released."
            remedy = STATE_THE_RELEASE
        yield Finding("file-unread", sentence, remedy, slight=not published)
    copying = [one for one in result.file.parts if one.members_copied] if result.file else []
    if copying and not result.facts.stores_rows:
        worst = max(copying, key=lambda one: one.members_copied)
        yield Finding(
            "file-copies-rows",
            f"Whoever has the model’s file can read the whole rows of {worst.members_copied:,} of "
            f"the members, in {worst.name}.",
            f"Remove those rows or put made-up ones in their place, or {_OR_KEEP}",
            slight=not published,
        )
    if (spec.defence.decimals or spec.defence.labels_only) and (published or was_attacked):
        yield Finding(
            "answers-defended",
            "Its answers were rounded or cut to labels, but its file gives them in full.",
            f"Audit it without that defence, or {_OR_KEEP}",
        )


def for_a_leak(result: Result, attack: str, *, may_keep: bool) -> str:
    """What would mend the leak that this attack on the file finds.

    Keeping the file is offered only where the model's answers alone would not fail too.
    """
    if attack == FILE_CONTENTS.name:
        worst = result.file.most_telling if result.file else None
        mend = f"Remove or coarsen the values that {worst.name if worst else 'the model'} holds"
    else:
        mend = to_mend(result).removesuffix(".")
    return f"{mend}. Or {_OR_KEEP}" if may_keep else f"{mend}."


def _on_unread(result: Result) -> tuple[str, str]:
    spec, file = result.spec, result.file
    if not spec.subject.can_be_asked:
        sentence = "The model’s file was not read, since only its outputs were given."
        return sentence, f"Audit the model itself, or {_OR_KEEP}"
    can_be_read = Capability.PARTS in spec.capabilities()
    left_out = can_be_read and not set(READ_THE_FILE) <= spec.attacks.keys()
    again = "Audit it again with the attacks equations and file-contents"
    if file is None:
        return BY_AN_EARLIER_RELEASE, f"{again}." if can_be_read else _OR_KEEP.capitalize()
    if can_be_read and not spec.uses(Capability.PARTS) and spec.subject.trained_here:
        sentence = "The model’s file was not read, since no attack on it was chosen."
        return sentence, f"{again}, or {_OR_KEEP}"
    first, count = file.unread[0], len(file.unread)
    names = listed([one.name for one in file.unread], count)
    sentence = f"A part of the model’s file was not read: {names}. {first.why}"
    if count > 1:
        sentence = f"Parts of the model’s file were not read: {names}. {first.name}: {first.why}"
    mend = again if left_out else "Publish a model whose parts can all be read"
    return sentence, f"{mend}, or {_OR_KEEP}"

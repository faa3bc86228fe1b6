"""A finding is something that a result must be read with. One table says what each rules out."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Flag, auto


class Out(Flag):
    """What a finding can rule out."""

    NOTHING = 0
    NO_EVIDENCE = auto()
    WITHIN = auto()
    # A new version passing against an old one, whichever of the two has the finding.
    COMPARISON = auto()
    # Quoting any figure as the model's doing, unless the tests show a leak all the same.
    FIGURES = auto()

    ANY_PASS = NO_EVIDENCE | WITHIN | COMPARISON
    EVERYTHING = ANY_PASS | FIGURES


# Whatever can hide a leak rules out a pass. The worst come first, and are mended first.
RULES_OUT = {
    # The model may have been asked wrongly.
    "no-true-members": Out.EVERYTHING,
    "swapped": Out.EVERYTHING,
    "nearer-the-others": Out.EVERYTHING,
    "other-units": Out.EVERYTHING,
    "model-misread": Out.EVERYTHING,
    "model-at-chance": Out.EVERYTHING,
    "outputs-at-chance": Out.EVERYTHING,
    "class-order": Out.EVERYTHING,
    "off-scale": Out.EVERYTHING,
    # The split may pass for a leak, or hide one.
    "people-may-explain": Out.EVERYTHING,
    "different-times": Out.EVERYTHING,
    "distribution-shift": Out.EVERYTHING,
    "split-may-explain": Out.EVERYTHING,
    "group-differs": Out.EVERYTHING,
    # Too little was looked at.
    "unfinished": Out.EVERYTHING,
    "no-result": Out.EVERYTHING,
    "few-records": Out.EVERYTHING,
    "no-reference": Out.EVERYTHING,
    "unnamed-people": Out.EVERYTHING,
    "earlier-doubt": Out.EVERYTHING,
    # The figures stand, but the leak may be larger.
    "attack-missing": Out.ANY_PASS,
    "dependent-records": Out.ANY_PASS,
    "people-on-both-sides": Out.ANY_PASS,
    "duplicates": Out.ANY_PASS,
    "ranks-poorly": Out.ANY_PASS,
    "unknown-values": Out.ANY_PASS,
    "missing-guessed": Out.ANY_PASS,
    "classes-guessed": Out.ANY_PASS,
    "unscored-texts": Out.ANY_PASS,
    "odd-texts": Out.ANY_PASS,
    "shadow-mismatch": Out.ANY_PASS,
    "missing-candidates": Out.ANY_PASS,
    "written-otherwise": Out.ANY_PASS,
    "columns-unaudited": Out.ANY_PASS,
    "names-unchecked": Out.ANY_PASS,
    "groups-share-values": Out.ANY_PASS,
    "generator-mismatch": Out.ANY_PASS,
    "guessed-stand-in": Out.ANY_PASS,
    "copies-members": Out.WITHIN | Out.NO_EVIDENCE,
    "file-unread": Out.WITHIN | Out.NO_EVIDENCE,
    "file-copies-rows": Out.WITHIN,
    "file-misfit": Out.WITHIN | Out.COMPARISON,
    "answers-defended": Out.WITHIN,
    "matched-groups": Out.WITHIN | Out.COMPARISON,
    "rows-may-be-released": Out.WITHIN | Out.COMPARISON,
    "stores-rows": Out.NO_EVIDENCE,
    "altered-copies": Out.NO_EVIDENCE,
    "group-may-leak": Out.NO_EVIDENCE,
    "recites": Out.WITHIN,
    "recites-canaries": Out.WITHIN,
    "canaries-found": Out.WITHIN,
    "repair-unconfirmed": Out.WITHIN,
    "groups-unchecked": Out.WITHIN,
    "duplicates-use-the-alarms": Out.WITHIN,
    "weak-attacks": Out.WITHIN,
    "stopped-early": Out.WITHIN,
    # These say what was assumed or left out. A wrong guess shows as one of the above.
    "unchecked-split": Out.NOTHING,
    "claimed-membership": Out.NOTHING,
    "guessed-recipe": Out.NOTHING,
    "guessed-generator": Out.NOTHING,
    "made-up-values": Out.NOTHING,
    "chance-twins": Out.NOTHING,
    "guessed-column": Out.NOTHING,
    "task-guessed": Out.NOTHING,
    "column-left-out": Out.NOTHING,
    "rare-values-unknown": Out.NOTHING,
    "unread-dates": Out.NOTHING,
    "images-prepared": Out.NOTHING,
    "wide-matrix": Out.NOTHING,
    "study-skipped": Out.NOTHING,
}
_ORDER = {code: place for place, code in enumerate(RULES_OUT)}


@dataclass(frozen=True)
class Finding:
    """What was found, in a `sentence`, and the `remedy` for it.

    `brief` stands for a long sentence in a verdict or a standing. A `slight` finding is worth
    saying, but too small to hide a leak. One about certain `attacks` bears on a standing or a
    comparison only if one of those counts.
    """

    code: str
    sentence: str
    remedy: str = ""
    brief: str = ""
    slight: bool = False
    attacks: tuple[str, ...] = ()
    # The share of the records, or of the people, that it touches.
    share: float = 0.0
    # The column that seems to name people.
    column: str = ""
    # How many records would settle it, if more would.
    records_needed: int | None = None

    @property
    def rules_out(self) -> Out:
        """A code from a later release is not known to be harmless."""
        return Out.NOTHING if self.slight else RULES_OUT.get(self.code, Out.ANY_PASS)

    @property
    def message(self) -> str:
        return f"{self.sentence} {self.remedy}".strip()

    @property
    def reason(self) -> str:
        """Why there is no pass, and what would mend that."""
        return f"{self.brief or self.sentence} {self.remedy}".strip()


def worst_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda one: (one.slight, _ORDER.get(one.code, -1))))


def ruling_out(what: Out, findings: Iterable[Finding]) -> Finding | None:
    """The first of these findings that rules this out."""
    return next((one for one in findings if what in one.rules_out), None)

"""The sentences that a result stores, without their small counts and rare names.

They were written when the audit ran, before any review, so they can only be edited as text.
"""

import re
from collections.abc import Mapping
from functools import cached_property

from mia_engine.core.masked import SOME, Masked
from mia_engine.data.readers.places import quoted
from mia_engine.present.shareable.crowd import Crowd
from mia_engine.review.checks import ENOUGH_RECORDS, warning
from mia_engine.review.notes import on_small_groups
from mia_engine.review.result import Caution, Result, Verdict
from mia_engine.review.result.attacks import NotRun
from mia_engine.review.result.file import FileRead
from mia_engine.review.verdict import on_recital

_NUMBER = r"\d+(?:,\d{3})*"
# A number of records or of people, unless it is a bound that a rule sets.
_COUNT = re.compile(
    r"(?<!least )(?<!most )(?<!up to )(?<!under )(?<!than )(?<![\w.,])"
    rf"(?P<count>{_NUMBER})(?= (?:of (?:the|its) (?:{_NUMBER} )?)?"
    r"(?:whole |training |source |real |synthetic )?"
    r"(?P<what>(?:non-)?member|record|row|people|text|image)s?\b)"
)
# The same after its noun, as in "Empty texts: 3."
_COUNT_AFTER = re.compile(
    rf"(?:(?P<what>[Tt]exts|[Ii]mages)[^.:]*: |for the other )(?P<count>{_NUMBER})(?=\.(?!\d))"
)
_ROW = re.compile(r"\b(?:row \d+|the row with index .+?(?= holds |[,:] ))")
_SHARE_OF_A_GROUP = re.compile(r"(?<=picks out )\S+ \(([\d.]+)–\S+\)(?= of its members)")
_TOO_FEW_IN_A_GROUP = re.compile(r" in the group '.+' for subsets.*", re.DOTALL)
_FAILED = "The holder’s copy says why, since the reason may quote a record."


class Sentences:
    """Edits the sentences of `shared`, which is `stored` with its counts and groups masked."""

    def __init__(
        self, crowd: Crowd, names: Mapping[str, str], stored: Result, shared: Result
    ) -> None:
        self._crowd, self._names, self._stored, self._shared = crowd, names, stored, shared

    def rewritten(self) -> Result:
        result, facts, kept = self._shared, self._shared.facts, self._shared.if_kept
        changes: dict[str, object] = {
            "warnings": self._warnings,
            "verdict": self._verdict(result.verdict, result),
            "target": facts.replace(
                assumed=list(map(self._edited, facts.assumed)),
                chat_note=self._edited(facts.chat_note),
            ),
            "attacks": result.attacks
            | {name: self._not_run(one) for name, one in result.not_run.items()},
        }
        if kept:
            without_file = result.replace(groups=kept.groups or result.groups)
            changes["if_kept"] = kept.replace(verdict=self._verdict(kept.verdict, without_file))
        if result.file:
            changes["file"] = self._file(result.file)
        return result.replace(**changes)

    def _verdict(self, verdict: Verdict, result: Result) -> Verdict:
        summary = verdict.summary
        for old, new in zip(self._stored.warnings, self._warnings, strict=True):
            summary = summary.replace(old.message, new.message)
            summary = summary.replace(old.remedy, new.remedy) if old.remedy else summary
        if result.extraction:
            stored = on_recital(self._stored, verdict)
            summary = summary.replace(stored, on_recital(result, verdict))
        summary = _SHARE_OF_A_GROUP.sub(r"at least \1%", self._edited(summary))
        return verdict.replace(summary=summary, note=verdict.note and on_small_groups(result))

    @cached_property
    def _warnings(self) -> list[Caution]:
        return [
            self._too_few()
            if one.code == "few-records" and self._has_a_small_part
            else one.replace(message=self._edited(one.message), remedy=self._edited(one.remedy))
            for one in self._stored.warnings
        ]

    @property
    def _has_a_small_part(self) -> bool:
        """Whether the sizes that `few-records` quotes, less the totals, may give a small count."""
        facts, people = self._shared.facts, self._shared.people
        total = facts.records + (people.total if people else 0)
        return isinstance(total, Masked) or self._stored.warns_of("duplicates")

    def _too_few(self) -> Caution:
        return warning(
            "few-records",
            f"It takes at least {ENOUGH_RECORDS} people on each side, and on that side only, to "
            "bound a leak. There are fewer.",
            "Audit more, and remove any who are on both sides.",
        )

    def _not_run(self, attack: NotRun) -> NotRun:
        reason = _TOO_FEW_IN_A_GROUP.sub(" in one group for its subsets.", attack.reason)
        return attack.replace(reason=_FAILED if attack.status == "failed" else self._edited(reason))

    def _file(self, file: FileRead) -> FileRead:
        edited, secret = self._edited, file.secret
        return file.replace(
            parts=[one.replace(holds=edited(one.holds), why=edited(one.why)) for one in file.parts],
            notes=list(map(edited, file.notes)),
            secret=secret and secret.replace(note=edited(secret.note)),
        )

    def _edited(self, text: str) -> str:
        # The longest first, and those that stay as well, since one name may begin another.
        if names := sorted((one for one in self._names if one in text), key=len, reverse=True):
            pattern = rf"(?<=[ (])(?:{'|'.join(map(re.escape, names))})(?=[;.)]| \()"
            text = re.sub(pattern, lambda found: self._names[found[0]], text)
        for name in self._rare_classes:
            text = text.replace(quoted([name]), "a withheld class")
        return _COUNT_AFTER.sub(self._count, _COUNT.sub(self._count, _ROW.sub("a row", text)))

    @cached_property
    def _rare_classes(self) -> list[str]:
        if self._stored.facts.task != "classification":
            return []
        return self._crowd.rare_classes()

    def _count(self, found: re.Match[str]) -> str:
        count = int(found["count"].replace(",", ""))
        facts, people = self._stored.facts, self._stored.people
        totals, needed = [facts.members, facts.non_members, facts.records], self._crowd.rows
        if found["what"] == "people":
            totals, needed = [people.total] if people else [], self._crowd.min_cell
        gaps = [] if count in totals else [total - count for total in totals]
        if not any(0 < one < needed for one in (count, *gaps)):
            return found[0]
        begins = found.string[: found.start("count")].rstrip()[-1:] in ("", ".")
        return found[0].removesuffix(found["count"]) + (SOME.capitalize() if begins else SOME)

"""All that an audit found, as frozen types. `Result.to_json()` is what `--json` prints."""

from functools import cached_property
from typing import Annotated, Literal

from pydantic import Field

from mia_engine.review.result.attacks import Attribute, Baseline, Estimate, Measured, NotRun
from mia_engine.review.result.carriers import Carriers
from mia_engine.review.result.drift import Drift, Hidden
from mia_engine.review.result.file import FileRead
from mia_engine.review.result.groups import Groups
from mia_engine.review.result.guess import Guess, Reading
from mia_engine.review.result.own_risk import OwnRisk
from mia_engine.review.result.part import Count, Json, Part, Share
from mia_engine.review.result.people import People, PeopleVerdict
from mia_engine.review.result.recitation import CanaryRow, Epoch, Extraction
from mia_engine.review.result.repair import Repair
from mia_engine.review.result.studies import Epsilon, Indicator, Overfitting, SmallLeaves, Transfer
from mia_engine.review.result.synthetic import Synthetic
from mia_engine.review.result.table_measures import Copies, Fidelity, Risks
from mia_engine.review.result.target import TargetFacts
from mia_engine.spec.spec import Spec

# The form of the JSON. It stays as it is while keys are only added.
FORMAT = 1
# Raise this with any change to the figures or the verdict that the same spec gives, or to the
# order of the records. Finished runs keep their own; unfinished ones then start afresh.
RULES = 6

Level = Literal["leak", "no-evidence", "inconclusive"]
Standing = Literal["within", "beyond", "undecided"]
# Whom a tolerance must hold against, and the strongest attacker whom an audit has played.
Attacker = Literal["any", "answers", "recipe"]
Strength = Literal["answers", "other-shadows", "recipe"]


class ShadowCount(Part):
    trained: Count
    reused: Count

    @property
    def total(self) -> int:
        return self.trained + self.reused


class Verdict(Part):
    """`attack` is the one that the summary quotes, and `p_value` the lowest after correction.
    The `note` names the groups that are too small to judge.

    The rest is for a split that we did not draw. `adjusted_p_value` is the lowest with the groups'
    difference allowed for. A leak rests on one `test`, which a `hidden` difference could undo.
    """

    level: Level
    summary: str
    p_value: Share | None = None
    attack: str | None = None
    note: str = ""
    # Whether only the tests of whole people showed the leak.
    of_people: bool = False
    # Whether extraction showed a leak, where it was tested.
    recited: bool | None = None
    adjusted_p_value: Share | None = None
    test: Literal["auc", "top-1%", "top-5%"] | None = None
    hidden: Hidden | None = None
    # What the model's file would give, in a verdict that leaves it out. The summary says this too.
    if_released: str = ""


class IfKept(Part):
    """What the other attacks show without those on the model's file, which stays with its owner.

    It has `groups` of its own if an attack on the file gave scores.
    """

    verdict: Verdict
    of_people: PeopleVerdict | None = None
    groups: Groups | None = None


class Caution(Part):
    """One of the warnings. Its `message` ends with its `remedy`."""

    code: str
    message: str
    remedy: str
    # Of the non-members that also occur among the members.
    share: Share = 0.0
    # The one that seems to name people.
    column: str = ""


class ToleranceFinding(Part):
    """Where the leak stands against a tolerance of `tpr` members found at `fpr` false alarms.

    `within` says which attacker it `holds_for`, and `beyond` names the `group`, if one decided it.
    With a bound on own risk, `standing` is the worse of the two, and `own_standing` is the bound's.
    """

    tpr: Share
    fpr: Share
    rule: str
    standing: Standing
    records_needed: Count | None
    summary: str
    attacker: Attacker = "any"
    holds_for: Strength | None = None
    group: str | None = None
    own_standing: Standing | None = None
    # What would settle it, or mend it. The summary ends with this.
    remedy: str = ""


class Result(Part):
    """An audit's findings so far. `rules` is the version of the rules that judged them.

    Python's users get it wrapped, with the scores, as `mia_engine.Result`.
    """

    format: Annotated[int, Field(ge=1)]
    run: str
    rules: Annotated[int, Field(ge=1)]
    # The spec as it was stored. Read it through `spec`.
    draft: Json = Field(alias="spec")
    target: TargetFacts | None
    shadows: ShadowCount
    # How many of the planned shadows were used, if those settled the standing.
    shadows_stopped_at: Count | None = None
    verdict: Verdict
    warnings: list[Caution]
    attacks: dict[str, Annotated[Measured | NotRun, Field(discriminator="status")]]
    checksums: dict[str, str]
    # The names that the user's files had, under the same keys as their checksums.
    files: dict[str, str] = {}
    versions: dict[str, str] = {}
    baselines: dict[str, Baseline] = {}
    drift: Drift | None = None
    # As an earlier release judged it. Today's standing is in the assessment, and is never stored.
    tolerance: ToleranceFinding | None = None
    people: People | None = None
    attribute: Attribute | None = None
    file: FileRead | None = None
    if_kept: IfKept | None = None
    groups: Groups | None = None
    guess: Guess | None = None
    own_risk: OwnRisk | None = None
    repair: Repair | None = None
    synthetic: Synthetic | None = None
    # For a synthetic table that leaks.
    carriers: Carriers | None = None
    # These three are for a generative model.
    extraction: Extraction | None = None
    canaries: list[CanaryRow] = []
    epochs: list[Epoch] = []
    # These three are for a synthetic table.
    copies: Copies | None = None
    risks: Risks | None = None
    fidelity: Fidelity | None = None
    # Only while a run works.
    provisional: Reading | None = None
    leaves: SmallLeaves | None = None
    epsilon: Epsilon | None = None
    indicators: list[Indicator] = []
    transfer: Transfer | None = None
    overfitting: Overfitting | None = None
    imported: bool = False

    @classmethod
    def empty(cls, run: str, spec: Json, checksums: dict[str, str]) -> "Result":
        """The result of a run that has not started."""
        return cls(
            format=FORMAT,
            run=run,
            rules=RULES,
            spec=spec,
            target=None,
            shadows=ShadowCount(trained=0, reused=0),
            verdict=Verdict(level="inconclusive", summary="No attack has finished yet."),
            warnings=[],
            attacks={},
            checksums=checksums,
        )

    @cached_property
    def spec(self) -> Spec:
        return Spec.from_draft(self.draft)

    @property
    def facts(self) -> TargetFacts:
        """`target`, for code that runs only once the target is known."""
        if self.target is None:
            raise ValueError(f"Run {self.run} has no target yet.")
        return self.target

    @property
    def people_with_rows(self) -> People | None:
        """The people, unless each has one row, when they are only the records over again."""
        return self.people if self.people and self.people.total != self.facts.records else None

    @property
    def working(self) -> dict[str, Measured]:
        """The attacks that gave scores."""
        return {name: one for name, one in self.attacks.items() if isinstance(one, Measured)}

    @property
    def scored_all(self) -> dict[str, Measured]:
        """Those of them that scored every record. The others' scores are NaN outside a sample."""
        return {name: one for name, one in self.working.items() if one.sample is None}

    @property
    def not_run(self) -> dict[str, NotRun]:
        """The attacks that were skipped, or failed."""
        return {name: one for name, one in self.attacks.items() if isinstance(one, NotRun)}

    @property
    def missing(self) -> list[str]:
        """The attacks that failed, and those that the user named and that were skipped."""
        return [
            name
            for name, one in self.not_run.items()
            if one.status == "failed" or (one.gap and name not in self.spec.optional_attacks)
        ]

    @property
    def had_nothing_to_read(self) -> list[str]:
        """The attacks that were skipped, and leave no gap."""
        return [name for name, one in self.not_run.items() if not one.gap]

    @property
    def pending(self) -> list[str]:
        """The attacks of the spec that have not ended."""
        return [name for name in self.spec.attacks if name not in self.attacks]

    @property
    def is_unfinished(self) -> bool:
        """Whether an attack has yet to end, or the groups to be tested."""
        return bool(self.pending or (self.working and self.groups is None))

    @property
    def leading_attack(self) -> str:
        """The attack that the verdict quotes, or else the one with the highest AUC."""
        working = self.working
        return self.verdict.attack or max(working, key=lambda name: working[name].auc)

    @property
    def groups_are_alike(self) -> bool:
        """Whether no blind baseline fired, before matching or after it, and time hides nothing."""
        if self.drift:
            return not (self.drift.differ or self.drift.is_unknowable)
        return not any(one.fired or one.left for one in self.baselines.values())

    @property
    def groups_can_be_judged(self) -> bool:
        """Whether a leak in one group can be believed: nothing about the split explains it away."""
        return self.groups_are_alike and not self.may_share_people

    @property
    def may_share_people(self) -> bool:
        """Whether the user's split has a column that seems to name people, and was not named."""
        return self.drift is not None and any(one.column for one in self.warnings)

    def warns_of(self, code: str) -> bool:
        return any(one.code == code for one in self.warnings)

    def members_found(self, fpr: float) -> dict[str, Estimate]:
        """The share of members that each attack finds, where this rate can be measured."""
        return {name: found for name, one in self.working.items() if (found := one.tpr_at(fpr))}

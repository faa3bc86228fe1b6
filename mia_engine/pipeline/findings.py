"""A run's result as it grows: the target, each attack, the warnings and the verdict."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.attacks.evidence import Evidence
from mia_engine.core.errors import InputError
from mia_engine.data.records import Records
from mia_engine.data.splits import first_copies
from mia_engine.metrics.usefulness import usefulness
from mia_engine.pipeline.file import file_read, parts_of
from mia_engine.pipeline.repair.figures import as_said
from mia_engine.pipeline.run_files import RunFiles
from mia_engine.review import checks
from mia_engine.review.attackers import guessed_recipe, study_skipped
from mia_engine.review.blind import SplitCheck
from mia_engine.review.drift.cautions import split_warnings
from mia_engine.review.exposure import Scored
from mia_engine.review.file import misfit
from mia_engine.review.guards.guessed import ranks_poorly
from mia_engine.review.judge import Judged, Unscored
from mia_engine.review.people import count_people, people_warnings
from mia_engine.review.release import ON_THE_FILE
from mia_engine.review.result import Caution, Result, ShadowCount
from mia_engine.review.result.attacks import Measured, NotRun
from mia_engine.review.result.groups import Groups
from mia_engine.review.result.guess import Guess, Reading
from mia_engine.review.result.part import Part
from mia_engine.review.result.target import TargetFacts
from mia_engine.review.shadow_check import shadow_warnings
from mia_engine.review.stopping import is_settled
from mia_engine.review.synthetic import table_warnings
from mia_engine.review.verdict import with_verdicts
from mia_engine.shadows.bank import Shadows
from mia_engine.shadows.trainer import version_of
from mia_engine.signals.measures import LabelledSignals, ScoredSignals, signals_of
from mia_engine.spec.estimate import attack_step
from mia_engine.spec.spec import Spec

_LIBRARIES = ("mia-dashboard", "numpy", "scipy", "pandas", "scikit-learn")
# Keys of the result that mark no step as done, since each try fills them anew.
_ALWAYS = ("target", "shadows", "repair")
_OF_SHADOWS = ("shadow-mismatch", "ranks-poorly")


class Findings:
    """Starts from what the folder already holds. Attacks that did not work are tried again.

    `scores` has those of each attack that worked.
    """

    def __init__(self, folder: RunFiles, spec: Spec, evidence: Evidence) -> None:
        self._folder, self._spec, self._evidence = folder, spec, evidence
        libraries = (*_LIBRARIES, *(spec.recipe.libraries if spec.recipe else ()))
        stored, target = folder.result(), _target_facts(evidence, spec)
        self.scores: dict[str, Scored] = {
            name: folder.scores_and_halves(name) for name in stored.working
        }
        self._groups_if_kept = stored.if_kept.groups if stored.if_kept else None
        self._parts = parts_of(evidence.target, spec)
        self._learnt = {name: one for name in stored.working if (one := folder.learnt(name))}
        known = {key: one for key, one in target.to_json().items() if one is not None}
        self._result = stored.replace(
            attacks=stored.working,
            target=stored.target.replace(**known) if stored.target else target,
            versions={name: version_of(name) for name in libraries if version_of(name)},
            checksums=stored.checksums | {"records": evidence.records.checksum},
        )
        if people := stored.people or count_people(evidence.records, own_split=spec.data.own_split):
            self._result = self._result.replace(people=people)
        # The evidence whose shadows the attacks share: the target's own, unless they are guessed.
        self._shadowed = evidence
        of_model = () if evidence.table else checks.model_warnings(evidence, spec.subject)
        self._model_warnings = list(of_model)
        self._shadows_checked = False
        self._shadow_warnings = [one for one in stored.warnings if one.code in _OF_SHADOWS]

    @property
    def result(self) -> Result:
        return self._result

    @property
    def working(self) -> dict[str, Measured]:
        return self._result.working

    @property
    def alike(self) -> bool:
        return self._result.groups_can_be_judged

    def has_attack(self, name: str) -> bool:
        return name in self._result.attacks

    def has_study(self, key: str) -> bool:
        """Whether the result holds this key: `baselines`, `groups`, `transfer` and so on."""
        held = key in self._result.model_fields_set and getattr(self._result, key) is not None
        return held and key not in _ALWAYS

    def is_done(self, step: str) -> bool:
        """Whether one of the steps that `step_seconds` names can be left out."""
        return step in map(attack_step, self._result.attacks) or self.has_study(step)

    def add(self, key: str, part: Part | Sequence[Part] | None) -> None:
        """Add a part of the result under its key, unless nothing was found."""
        if part is not None:
            self._result = self._result.replace(**{key: part})

    def add_groups(self, compare: Callable[[Mapping[str, Measured]], Groups]) -> None:
        """Compare the groups under every attack, and again without those on the model's file."""
        others = {name: one for name, one in self.working.items() if name not in ON_THE_FILE}
        self.add("groups", compare(self.working))
        self._groups_if_kept = compare(others) if 0 < len(others) < len(self.working) else None

    def add_guess(self, guess: Guess, guessed: Evidence) -> None:
        """`guessed` holds the guess's shadows. They are the audit's own if it has no others."""
        if self._evidence.must_guess:
            self._shadowed = guessed
        self.add("guess", guess)

    def add_failed_guess(self, nearest: Shadows, evidence: Evidence) -> None:
        if self._evidence.must_guess and not self._spec.subject.trained_here:
            self._shadow_warnings = ranks_poorly(nearest, evidence, match=0)

    def show(self, reading: Reading) -> None:
        """Publish a provisional figure, which goes when its attack ends."""
        self.add("provisional", reading)
        self.save()

    def stopped_at(self) -> int | None:
        return self._result.shadows_stopped_at

    def stop_if_settled(self, name: str, outcome: Judged, shadows: int) -> bool:
        """Note that so many shadows are enough, if this outcome of theirs settles the standing."""
        result = self._with_figures(name, outcome).replace(warnings=list(self._warnings()))
        if settled := is_settled(with_verdicts(result), name, shadows):
            self._result = self._result.replace(shadows_stopped_at=shadows)
        return settled

    def add_split_check(self, check: SplitCheck) -> None:
        drift = check.drift(self._spec.data.drawn)
        self._result = self._result.replace(baselines=check.baselines(), drift=drift)

    def add_attack(self, name: str, outcome: Judged | Unscored) -> None:
        """Add an attack's figures. Those for people, and for a sensitive column, stand apart."""
        if isinstance(outcome, Judged):
            self._folder.save_attack(name, outcome)
            self.scores[name] = outcome.scores.values, outcome.scores.half
            self.add("attribute", outcome.attribute)
            # If it failed before a resume, the groups were compared without it.
            self._result = self._result.without("groups")
            for later in self._result.attacks:
                if name in ATTACKS[later].builds_on:
                    self._forget(later)
        if outcome.file:
            self._learnt[name] = outcome.file
        self._result = self._with_figures(name, outcome).without("provisional")
        self.save()

    def check_that_some_attack_applied(self) -> None:
        not_run = self._result.not_run
        if not self.working and all(
            one.status == "skipped" and one.gap for one in not_run.values()
        ):
            reasons = (f"{name} cannot run. {one.reason}" for name, one in not_run.items())
            raise InputError("\n".join(reasons))

    def save(self) -> None:
        """Judge the figures so far, and store them."""
        self._take_in_shadows()
        if self._parts:
            self.add("file", file_read(self._parts, self._learnt, self._result))
        result = self._result.replace(warnings=list(self._warnings()))
        self._result = with_verdicts(result, self._groups_if_kept if result.groups else None)
        self._folder.save_result(self._result)

    def _with_figures(self, name: str, outcome: Judged | Unscored) -> Result:
        result = self._result
        if (people := result.people) and isinstance(outcome, Judged) and outcome.people:
            each = self._in_order(people.attacks | {name: outcome.people})
            result = result.replace(people=people.replace(attacks=each))
        return result.replace(attacks=self._in_order(result.attacks | {name: outcome.figures}))

    def _forget(self, name: str) -> None:
        """Have an attack run again, since one that it builds on has only now worked."""
        self.scores.pop(name, None)
        self._learnt.pop(name, None)
        others = {key: one for key, one in self._result.attacks.items() if key != name}
        self._result = self._result.replace(attacks=others)
        if people := self._result.people:
            others = {key: one for key, one in people.attacks.items() if key != name}
            self.add("people", people.replace(attacks=others))

    def _in_order(self, attacks: Mapping[str, Measured | NotRun]) -> dict[str, Measured | NotRun]:
        return {name: attacks[name] for name in self._spec.attacks if name in attacks}

    def _take_in_shadows(self) -> None:
        """Count the shadows so far, and compare the shared ones with the target, once."""
        shadowed = self._shadowed
        if not shadowed.banks:
            return
        keys = {one.key for bank in shadowed.banks.values() for one in bank.models if one.key}
        trained = len(keys & shadowed.trainer.fresh) if keys else 0
        given = shadowed.given_shadows
        reused = len(keys) - trained + (len(given.models) if given else 0)
        self.add("shadows", ShadowCount(trained=trained, reused=reused))
        shared = shadowed.banks.get((False, False))
        if shared is None or self._shadows_checked:
            return
        self._shadows_checked = True
        self._shadow_warnings = shadow_warnings(shared, shadowed, self._spec)
        guess = self._result.guess
        if shared.are_guessed and guess and not self._spec.subject.trained_here:
            self._shadow_warnings += ranks_poorly(shared, shadowed, guess.match)
        if not shared.are_guessed:
            train, test = shared.scores.mean(axis=0)
            facts = self._result.facts.replace(shadow_train_score=train, shadow_test_score=test)
            self.add("target", facts)

    def _warnings(self) -> Iterator[Caution]:
        result, evidence = self._result, self._evidence
        thing = self._spec.subject.words.thing
        yield from checks.record_warnings(evidence.records)
        yield from people_warnings(evidence.records, result.people, thing)
        if result.drift:
            yield from split_warnings(result.drift, result.baselines, thing)
        yield from self._model_warnings
        yield from table_warnings(result)
        yield from misfit(result)
        yield from checks.candidate_warnings(result)
        if result.guess and evidence.must_guess:
            yield guessed_recipe(result)
        if self._spec.study.indicators and not evidence.shadow_trainer:
            yield study_skipped()
        yield from self._shadow_warnings


def _target_facts(evidence: Evidence, spec: Spec) -> TargetFacts:
    records, target = evidence.records, evidence.target
    train = test = None
    if isinstance(signals := signals_of(target.recorded(), records.all_labels), ScoredSignals):
        train, test = signals.score(records.trained), signals.score(~records.trained)
    facts = TargetFacts(
        members=int(records.member.sum()),
        non_members=int((~records.member).sum()),
        train_score=train,
        test_score=test,
        task=records.task.kind,
        trained_on=int(records.trained.sum()),
        repeats_removed=records.repeats_removed,
        **target.facts.reported(),
    )
    if spec.data.own_split and not (spec.subject.trained_here or spec.data.synthesises):
        facts = facts.replace(fits_members_better=checks.loss_auc_interval(evidence, 0.05)[0] > 0.5)
    if isinstance(signals, LabelledSignals):
        unseen = np.flatnonzero(~records.trained)
        said = as_said(target.outputs(unseen))
        facts = facts.replace(usefulness=usefulness(said, records.labels_of(unseen)))
    if records.resplit_of:
        facts = facts.replace(resplit_of=records.resplit_of)
    if repeats := _repeated_members(records):
        facts = facts.replace(repeated_members=repeats)
    return facts.replace(labels_only=True) if target.defence.labels_only else facts


def _repeated_members(records: Records) -> int:
    """How many of a generative model's training texts are further copies of another."""
    return records.audited - len(first_copies(records)) if records.task.generates else 0

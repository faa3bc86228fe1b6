"""A run's result as it grows: the target, each attack, the warnings and the verdict."""

from typing import Any

import numpy as np

from mia_engine.attacks.evidence import Evidence
from mia_engine.core.errors import InputError
from mia_engine.core.outputs import ClassScores
from mia_engine.core.seeds import stream
from mia_engine.data.groupings import all_groupings
from mia_engine.data.records import Records
from mia_engine.data.splits import first_copies
from mia_engine.metrics.epsilon import epsilon_lower_bound
from mia_engine.metrics.people import means, repeated
from mia_engine.pipeline.run_files import RunFiles
from mia_engine.review import checks
from mia_engine.review.attackers import guessed_recipe, needs_shadows, study_skipped
from mia_engine.review.blind import SplitCheck
from mia_engine.review.drift.cautions import split_warnings
from mia_engine.review.exposure import compare_groups
from mia_engine.review.people import count_people, people_warnings
from mia_engine.review.people_verdict import people_verdict
from mia_engine.review.result.groups import Groups, NotTested
from mia_engine.review.result.guess import Guess, Reading
from mia_engine.review.verdict import proven_of_people, verdict
from mia_engine.shadows.trainer import version_of
from mia_engine.signals.measures import ScoredSignals, signals_of
from mia_engine.spec.estimate import attack_step
from mia_engine.spec.spec import Spec

Json = dict[str, Any]

_LIBRARIES = ("mia-dashboard", "numpy", "scipy", "pandas", "scikit-learn")
# Keys of the result that are there from the start, and so mark no step as done.
_ALWAYS = ("target", "shadows")
_NOT_OF_TARGET = ("seconds", "canaries", "epochs_read")


class Findings:
    """Starts from what the folder already holds. Attacks that did not work are tried again."""

    def __init__(self, folder: RunFiles, spec: Spec, evidence: Evidence) -> None:
        self._folder, self._spec, self._evidence = folder, spec, evidence
        libraries = (*_LIBRARIES, *(spec.recipe.libraries if spec.recipe else ()))
        stored = folder.result()
        self._result = stored.replace(
            attacks=stored.working,
            target=(stored.target.to_json() if stored.target else {}) | self._target(),
            versions={name: version_of(name) for name in libraries if version_of(name)},
            checksums=stored.checksums | {"records": evidence.records.checksum},
        )
        if people := stored.people or count_people(evidence.records, own_split=spec.data.own_split):
            self._result = self._result.replace(people=people)
        # The evidence whose shadows the attacks share: the target's own, unless they are guessed.
        self._shadowed = evidence
        self._model_warnings = list(checks.model_warnings(evidence, spec.subject))

    @property
    def working(self) -> list[str]:
        return list(self._result.working)

    @property
    def alike(self) -> bool:
        return self._result.groups_are_alike and not self._result.may_share_people

    def has_attack(self, name: str) -> bool:
        return name in self._result.attacks

    def has_study(self, key: str) -> bool:
        """Whether the result holds this key: `baselines`, `groups`, `transfer` and so on."""
        held = key in self._result.model_fields_set and getattr(self._result, key) is not None
        return held and key not in _ALWAYS

    def is_done(self, step: str) -> bool:
        """Whether one of the steps that `step_seconds` names can be left out."""
        return step in map(attack_step, self._result.attacks) or self.has_study(step)

    def add_study(self, key: str, value: Any) -> None:
        """Add a part of the result, as its type or as plain JSON values."""
        self._result = self._result.replace(**{key: value})
        self.save()

    def add_parts(self, parts: Json) -> None:
        self._result = self._result.replace(**parts)

    def add_guess(self, guess: Guess, shadowed: Evidence | None) -> None:
        """`shadowed` holds the guessed shadows, where the audit has no others."""
        self._shadowed = shadowed or self._shadowed
        self._result = self._result.replace(guess=guess)

    def show(self, reading: Reading) -> None:
        """Publish a provisional figure, which goes when its attack ends."""
        self._result = self._result.replace(provisional=reading)
        self.save()

    def add_split_check(self, check: SplitCheck) -> None:
        drift = check.drift(self._spec.data.drawn)
        self._result = self._result.replace(baselines=check.baselines(), drift=drift)

    def add_attack(self, name: str, entry: Json) -> None:
        """Add an attack's figures. Those for people, and for a sensitive column, stand apart."""
        apart = {"attribute": entry.pop("attribute")} if "attribute" in entry else {}
        if (people := self._result.people) and "people" in entry:
            each = {**people.attacks, name: entry.pop("people")}
            apart["people"] = people.replace(
                attacks={key: each[key] for key in self._spec.attacks if key in each}
            )
        attacks = {**self._result.attacks, name: entry}
        in_order = {key: attacks[key] for key in self._spec.attacks if key in attacks}
        self._result = self._result.replace(attacks=in_order, **apart).without("provisional")
        if self._result.groups and name in self._result.working:
            # It failed before a resume, so the groups were compared without it.
            self._result = self._result.replace(groups=None)
        self.save()

    def check_that_some_attack_applied(self) -> None:
        not_run = self._result.not_run
        if not self.working and all(one.status == "skipped" for one in not_run.values()):
            reasons = (f"{name} cannot run. {one.reason}" for name, one in not_run.items())
            raise InputError("\n".join(reasons))

    def groups(self) -> Groups:
        found, result = self._groups_of_all(), self._result
        sampled = [name for name in result.working if name not in result.scored_all]
        return found.replace(of_sample=self._groups_of_sample(sampled).rows) if sampled else found

    def _groups_of_sample(self, names: list[str]) -> Groups:
        """These attacks share one sample, and are often far stronger than the others."""
        scores = {name: self._folder.scores_and_halves(name)[0] for name in names}
        places = np.flatnonzero(np.isfinite(scores[names[0]]))
        records, spec = self._evidence.records.take(places), self._spec
        return compare_groups(
            all_groupings(records, spec.data, spec.groups.columns),
            records.member,
            records.person,
            {name: (one[places], None) for name, one in scores.items()},
            shown=names[0],
            with_shadows=names,
            valid=self._result.groups_can_be_judged,
        )

    def _groups_of_all(self) -> Groups:
        result, records, spec = self._result, self._evidence.records, self._spec
        groupings, whole = all_groupings(records, spec.data, spec.groups.columns), result.scored_all
        if not whole:
            reason = "No attack scored every record. Add one that does, such as loss."
            left = [NotTested(column=one.column, reason=reason) for one in groupings.each]
            return Groups(attack=result.leading_attack, rows=[], not_tested=left)
        leading = result.leading_attack
        return compare_groups(
            groupings,
            records.member,
            records.person,
            {name: self._folder.scores_and_halves(name) for name in whole},
            shown=leading if leading in whole else max(whole, key=lambda name: whole[name].auc),
            with_shadows=[name for name in whole if needs_shadows(result, name)],
            valid=result.groups_can_be_judged,
        )

    def epsilon(self) -> Json:
        """Bound ε, from the attacks that never looked at membership, not even the other half's."""
        facts, records = self._evidence.target.facts, self._evidence.records
        every = map(self._folder.scores_and_halves, self._result.scored_all)
        usable = [scores for scores, half in every if half is None]
        member, person = records.member, repeated(records.person)
        if person is not None:
            member, usable = means(member, person) == 1, [means(one, person) for one in usable]
        delta, rng = facts.get("delta", 0.0), stream(self._spec.seed, "epsilon")
        bounds = [
            epsilon_lower_bound(member, one, delta, 0.05 / len(usable), rng) for one in usable
        ]
        return {
            "lower_bound": max(bounds, default=0.0),
            "delta": delta,
            "claimed": facts.get("epsilon"),
            **({} if person is None else {"of_people": True}),
        }

    def save(self) -> None:
        """Judge the figures so far, and store them."""
        result, evidence, spec = self._result, self._evidence, self._spec
        warnings = list(checks.record_warnings(evidence.records))
        warnings += people_warnings(evidence.records, result.people)
        if result.drift:
            warnings += split_warnings(result.drift, result.baselines)
        warnings += self._model_warnings
        warnings += checks.candidate_warnings(result)
        shadowed = self._shadowed
        if shadowed.banks:
            keys = {one.key for bank in shadowed.banks.values() for one in bank.models if one.key}
            trained = len(keys & shadowed.trainer.fresh) if keys else 0
            reused = len(keys) - trained + len(evidence.records.shadows)
            result = result.replace(shadows={"trained": trained, "reused": reused})
        if result.guess and evidence.must_guess:
            warnings.append(guessed_recipe(result))
        if spec.study.indicators and not evidence.shadow_trainer:
            warnings.append(study_skipped())
        if shared := evidence.banks.get((False, False)):
            warnings += checks.shadow_warnings(shared, evidence)
            train, test = shared.scores
            target = result.facts.replace(shadow_train_score=train, shadow_test_score=test)
            result = result.replace(target=target)
        else:
            warnings += [one for one in result.warnings if one.code == "shadow-mismatch"]
        result = result.replace(warnings=warnings)
        result = result.replace(verdict=verdict(result))
        if result.people:
            of_people = people_verdict(result, proven_of_people(result))
            result = result.replace(people=result.people.replace(verdict=of_people))
        self._result = result
        self._folder.save_result(result)

    def _target(self) -> Json:
        records, target = self._evidence.records, self._evidence.target
        scores: list[float | None] = [None, None]
        if isinstance(signals := signals_of(target.recorded(), records.all_labels), ScoredSignals):
            scores = [signals.score(side) for side in (records.trained, ~records.trained)]
        return {
            "members": int(records.member.sum()),
            "non_members": int((~records.member).sum()),
            "train_score": scores[0],
            "test_score": scores[1],
            "task": records.task.kind,
            "trained_on": int(records.trained.sum()),
            "repeats_removed": records.repeats_removed,
            **({"resplit_of": records.resplit_of} if records.resplit_of else {}),
            **({"repeated_members": repeats} if (repeats := _repeated_members(records)) else {}),
            **({"labels_only": True} if self._has_labels_only() else {}),
            **{key: value for key, value in target.facts.items() if key not in _NOT_OF_TARGET},
        }

    def _has_labels_only(self) -> bool:
        given = self._evidence.records.outputs
        certain = isinstance(given, ClassScores) and (given.log_probs.max(axis=1) == 0).all()
        return bool(certain) or self._spec.defence.labels_only


def _repeated_members(records: Records) -> int:
    """How many of a generative model's training texts are further copies of another."""
    return records.audited - len(first_copies(records)) if records.task.generates else 0

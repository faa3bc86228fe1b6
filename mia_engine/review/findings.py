"""A run's result as it grows: the target, each attack, the warnings and the verdict."""

from typing import Any

from mia_engine.attacks.evidence import Evidence
from mia_engine.errors import InputError
from mia_engine.metrics.epsilon import epsilon_lower_bound
from mia_engine.review import checks, exposure
from mia_engine.review.tables import leading_attack, working
from mia_engine.review.tolerance import standing
from mia_engine.review.verdict import groups_are_alike, verdict
from mia_engine.runs.folder import RunFolder
from mia_engine.seeds import stream
from mia_engine.shadows.trainer import version_of
from mia_engine.signals.measures import Signals
from mia_engine.spec import Spec

Json = dict[str, Any]

_LIBRARIES = ("mia-dashboard", "numpy", "scipy", "pandas", "scikit-learn")
_PRIVATE_FACTS = ("seconds", "settings")
# Keys of the result that are there from the start, and so mark no step as done.
_ALWAYS = ("target", "shadows")


class Findings:
    """Starts from what the folder already holds. Attacks that did not work are tried again."""

    def __init__(self, folder: RunFolder, spec: Spec, evidence: Evidence) -> None:
        self._folder, self._spec, self._evidence = folder, spec, evidence
        libraries = (*_LIBRARIES, *(spec.recipe.libraries if spec.recipe else ()))
        self._result: Json = folder.result()
        self._result["attacks"] = working(self._result)
        self._result["target"] = self._target()
        self._result["versions"] = {
            name: version_of(name) for name in libraries if version_of(name)
        }
        self._result["checksums"] |= {"records": evidence.records.checksum}
        self._model_warnings = list(checks.model_warnings(evidence, spec))

    @property
    def working(self) -> list[str]:
        return list(working(self._result))

    @property
    def alike(self) -> bool:
        return groups_are_alike(self._result.get("baselines", {}))

    def has(self, step: str) -> bool:
        return step in self._result["attacks"] or (step not in _ALWAYS and step in self._result)

    def add(self, key: str, value: Any) -> None:
        self._result[key] = value
        self.save()

    def add_attack(self, name: str, entry: Json) -> None:
        if "attribute" in entry:
            self._result["attribute"] = entry.pop("attribute")
        attacks = self._result["attacks"] | {name: entry}
        self.add("attacks", {key: attacks[key] for key in self._spec.attacks if key in attacks})

    def check_that_some_attack_applied(self) -> None:
        attacks = self._result["attacks"]
        if all(one["status"] == "skipped" for one in attacks.values()):
            reasons = (f"{name} cannot run. {one['reason']}" for name, one in attacks.items())
            raise InputError("\n".join(reasons))

    def groups(self) -> Json:
        records, shown = self._evidence.records, leading_attack(self._result)
        scores = {name: self._folder.scores_and_halves(name) for name in self.working}
        usual = exposure.usual_groups(records)
        return {
            "attack": shown,
            "rows": exposure.group_leakage(records.member, scores, usual, shown, valid=self.alike),
        }

    def epsilon(self) -> Json:
        """From the attacks whose scores never looked at membership, not even the other half's."""
        facts, member = self._evidence.target.facts, self._evidence.records.member
        every = map(self._folder.scores_and_halves, self.working)
        usable = [scores for scores, half in every if half is None]
        delta, rng = facts.get("delta", 0.0), stream(self._spec.seed, "epsilon")
        bounds = [
            epsilon_lower_bound(member, one, delta, 0.05 / len(usable), rng) for one in usable
        ]
        return {
            "lower_bound": max(bounds, default=0.0),
            "delta": delta,
            "claimed": facts.get("epsilon"),
        }

    def save(self) -> None:
        result, evidence, spec = self._result, self._evidence, self._spec
        baselines = result.get("baselines", {})
        warnings = [*checks.record_warnings(evidence.records, baselines), *self._model_warnings]
        if evidence.banks:
            keys = {key for bank in evidence.banks.values() for key in bank.keys}
            trained = len(keys & evidence.trainer.fresh) if keys else 0
            reused = len(keys) - trained + len(evidence.records.shadows)
            result["shadows"] = {"trained": trained, "reused": reused}
        if shared := evidence.banks.get((False, False)):
            warnings += checks.shadow_warnings(shared, evidence)
            names = ("shadow_train_score", "shadow_test_score")
            result["target"] |= dict(zip(names, shared.scores, strict=True))
        else:
            warnings += [one for one in result["warnings"] if one["code"] == "shadow-mismatch"]
        result["warnings"] = warnings
        result["verdict"] = verdict(
            result["attacks"],
            baselines,
            warnings,
            non_members=result["target"]["non_members"],
            own_split=spec.data.own_split,
            pending=len(spec.attacks) - len(result["attacks"]),
        )
        if spec.tolerance.tpr:
            result["tolerance"] = standing(result, spec.tolerance.tpr, spec.tolerance.fpr)
        self._folder.save_result(result)

    def _target(self) -> Json:
        records, target = self._evidence.records, self._evidence.target
        scores: list[float | None] = [None, None]
        if target.outputs is not None:
            signals = Signals(target.outputs, records.all_labels)
            scores = [signals.score(side) for side in (records.trained, ~records.trained)]
        return (self._result["target"] or {}) | {
            "members": int(records.member.sum()),
            "non_members": int((~records.member).sum()),
            "train_score": scores[0],
            "test_score": scores[1],
            "task": "regression" if records.regression else "classification",
            "trained_on": int(records.trained.sum()),
            "repeats_removed": records.repeats_removed,
            **{key: value for key, value in target.facts.items() if key not in _PRIVATE_FACTS},
        }

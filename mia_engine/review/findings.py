"""A run's result as it grows: the target, each attack, the warnings and the verdict."""

from typing import Any

import numpy as np

from mia_engine.attacks.evidence import Evidence
from mia_engine.errors import InputError
from mia_engine.review.checks import record_warnings, shadow_warnings
from mia_engine.review.verdict import verdict
from mia_engine.runs.folder import RunFolder
from mia_engine.spec import Spec

Json = dict[str, Any]


class Findings:
    """Starts from what the folder already holds. Attacks that did not work are tried again."""

    def __init__(self, folder: RunFolder, spec: Spec, evidence: Evidence) -> None:
        self._folder, self._spec, self._evidence = folder, spec, evidence
        training = evidence.training
        self._facts = training.trainer.cache.facts(training.target) if training else {}
        self._result: Json = folder.result() | {"target": self._target()}
        self._result["attacks"] = {name: self._result["attacks"][name] for name in self.working}

    @property
    def model_seconds(self) -> float | None:
        return self._facts.get("seconds")

    @property
    def working(self) -> list[str]:
        return [name for name, one in self._result["attacks"].items() if one["status"] == "ok"]

    def has(self, step: str) -> bool:
        return step in self._result["attacks"] or (step != "shadows" and step in self._result)

    def add(self, key: str, value: Any) -> None:
        self._result[key] = value
        self.save()

    def add_attack(self, name: str, entry: Json) -> None:
        attacks = self._result["attacks"] | {name: entry}
        self.add("attacks", {key: attacks[key] for key in self._spec.attacks if key in attacks})

    def check_that_some_attack_applied(self) -> None:
        attacks = self._result["attacks"]
        if all(one["status"] == "skipped" for one in attacks.values()):
            reasons = (f"{name} cannot run. {one['reason']}" for name, one in attacks.items())
            raise InputError("\n".join(reasons))

    def save(self) -> None:
        result, training = self._result, self._evidence.training
        baselines = result.get("baselines", {})
        warnings = list(record_warnings(self._evidence.records, baselines))
        if training and training.banks:
            keys = {key for bank in training.banks.values() for key in bank.keys}
            trained = len(keys & training.trainer.fresh)
            result["shadows"] = {"trained": trained, "reused": len(keys) - trained}
        if training and (shared := training.banks.get((False, False))):
            warnings += shadow_warnings(shared, result["target"])
        else:
            warnings += [one for one in result["warnings"] if one["code"] == "shadow-mismatch"]
        result["warnings"] = warnings
        result["verdict"] = verdict(
            result["attacks"],
            baselines,
            warnings,
            non_members=result["target"]["non_members"],
            own_split=self._spec.data.own_split,
            pending=len(self._spec.attacks) - len(result["attacks"]),
        )
        self._folder.save_result(result)

    def _target(self) -> Json:
        records, training = self._evidence.records, self._evidence.training
        outputs = training.trainer.cache.outputs(training.target) if training else records.outputs
        scores: list[float | None] = [None, None]
        if outputs is not None:
            correct = outputs.log_probs.argmax(axis=1) == records.all_labels
            scores = [float(np.mean(correct[side])) for side in (records.trained, ~records.trained)]
        return {
            "members": int(records.member.sum()),
            "non_members": int((~records.member).sum()),
            "train_score": scores[0],
            "test_score": scores[1],
            "trained_on": int(records.trained.sum()),
            "repeats_removed": records.repeats_removed,
        } | {key: value for key, value in self._facts.items() if key not in ("seconds", "settings")}

"""Ali et al.'s studies of a finished audit. They never feed the verdict."""

from dataclasses import replace
from typing import Any

import numpy as np

from mia_engine.attacks.attack import Need
from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.attacks.evidence import Evidence, Target
from mia_engine.attacks.likelihood import PREPARATIONS
from mia_engine.attacks.likelihood.indicators import NOISY
from mia_engine.metrics.curve import Roc, rta_by_chance
from mia_engine.metrics.summary import curves, read_off
from mia_engine.progress import Progress
from mia_engine.seeds import subseed
from mia_engine.spec import Spec

Json = dict[str, Any]

TABLE_RATES = (0, 0.01, 0.03, 0.05, 1)
_CURVE_POINTS = 60


def indicator_table(evidence: Evidence, spec: Spec, attacks: list[str]) -> list[Json]:
    """Table I: the RTA of each preparation with each indicator that suits it."""
    member, rows = evidence.records.member, []
    names = [name for name in attacks if name in PREPARATIONS]
    quiet = replace(evidence, progress=Progress())
    for name in evidence.progress.track(names, len(names), "Comparing indicators"):
        stages = PREPARATIONS[name]
        suitable = ["lr-f", "lr-n", "lr-p", "lr-o"] if stages.online else ["lr-f", "lr-p"]
        suitable = [one for one in suitable if Need.NETWORK in spec.abilities() or one not in NOISY]
        for indicator, scores in zip(
            suitable, stages.scores(quiet, spec.attacks[name], suitable), strict=True
        ):
            curve = curves(member, scores.values, None, subseed(spec.seed, "metrics"))
            readings = {str(rate): read_off(curve, "rta", rate) for rate in TABLE_RATES}
            rows.append(
                {
                    "attack": name,
                    "indicator": indicator,
                    "rta": {rate: value for rate, (value, _) in readings.items()},
                    "rta_interval": {rate: ends for rate, (_, ends) in readings.items()},
                }
            )
    return rows


def transfer(evidence: Evidence, spec: Spec, attacks: list[str]) -> Json:
    """Figures 8 and 9: attack newly trained models with what was prepared for the target."""
    records, study = evidence.records, spec.study
    changes = {"l2": study.transfer_l2, "epsilon": study.transfer_epsilon}
    settings = evidence.trainer.settings.model_copy(
        update={key: value for key, value in changes.items() if value}
    )
    trainer = replace(evidence.trainer, settings=settings)
    jobs = [
        records.target_job(subseed(spec.seed, "transfer", at))
        for at in range(study.transfer_models)
    ]
    keys = trainer.train(jobs, records.audited, "Training new models", (0, 0.7))
    # An attack that learns from the target's own members has nothing prepared to carry over.
    prepared = {Need.SHADOWS, Need.OWN_SHADOWS}
    names = [name for name in attacks if name == "loss" or spec.needs(name) & prepared]
    non_members = int((~records.member).sum())
    alarms = np.unique(np.geomspace(1, non_members, _CURVE_POINTS).round().astype(int))
    rta: dict[str, list[np.ndarray]] = {name: [] for name in names}
    accuracy = []
    for key in evidence.progress.track(keys, len(keys), "Attacking new models", (0.7, 1)):
        target = Target(trainer.cache.outputs(key), key=key)
        moved = replace(evidence, target=target, progress=Progress())
        accuracy.append(moved.signals.score(~records.member))
        for name in names:
            scores = ATTACKS[name].run(moved, spec.attacks[name])
            rta[name].append(Roc.of(records.member, scores.values).running_tpr[alarms])
    return {
        "models": len(keys),
        "test_score": float(np.mean(accuracy)),
        "epsilon": trainer.cache.facts(keys[0]).get("epsilon"),
        "fpr": (alarms / non_members).tolist(),
        "chance": rta_by_chance(alarms, non_members).tolist(),
        "attacks": {
            name: {
                "mean": np.mean(each, axis=0).tolist(),
                "low": np.min(each, axis=0).tolist(),
                "high": np.max(each, axis=0).tolist(),
            }
            for name, each in rta.items()
        },
    }

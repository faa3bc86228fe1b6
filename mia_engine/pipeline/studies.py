"""Studies of an audit whose attacks have ended. They never feed the verdict."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.attacks.evidence import Evidence
from mia_engine.core.errors import RunError
from mia_engine.core.progress import Progress
from mia_engine.core.seeds import stream, subseed
from mia_engine.metrics.curve import Roc, rta_by_chance
from mia_engine.metrics.epsilon import epsilon_lower_bound
from mia_engine.metrics.people import means, repeated
from mia_engine.metrics.summary import curves, read_off
from mia_engine.models.capability import Capability
from mia_engine.models.recipe import target_job
from mia_engine.review.exposure import Scored
from mia_engine.review.leaves import small_leaves
from mia_engine.review.result.studies import Epsilon, Indicator, SmallLeaves, Spread, Transfer
from mia_engine.signals.measures import labelled_signals
from mia_engine.spec.spec import Spec

TABLE_RATES = (0, 0.01, 0.03, 0.05, 1)
_CURVE_POINTS = 60


def indicator_table(evidence: Evidence, spec: Spec, attacks: Iterable[str]) -> list[Indicator]:
    """Ali et al.'s Table I: the RTA of each preparation with each indicator that suits it."""
    member, rows = evidence.records.member, []
    tried = [(name, each) for name in attacks if (each := ATTACKS[name].indicators)]
    quiet = replace(evidence, progress=Progress())
    for name, each in evidence.progress.track(tried, len(tried), "Comparing indicators"):
        for indicator, scores in each(quiet, spec.attacks[name]).items():
            seed = subseed(spec.seed, "metrics")
            curve = curves(member, scores.values, None, seed, evidence.records.person)
            readings = {str(rate): read_off(curve, "rta", rate) for rate in TABLE_RATES}
            rows.append(
                Indicator(
                    attack=name,
                    indicator=indicator,
                    rta={rate: value for rate, (value, _) in readings.items()},
                    rta_interval={
                        rate: (ends[0], ends[1]) if ends else None
                        for rate, (_, ends) in readings.items()
                    },
                )
            )
    return rows


def transfer(evidence: Evidence, spec: Spec, attacks: Iterable[str]) -> Transfer:
    """Attack new models with what was prepared for the target: their Figures 8 and 9."""
    records, study = evidence.records, spec.study
    changes = {"l2": study.transfer_l2, "epsilon": study.transfer_epsilon}
    settings = evidence.trainer.settings.model_copy(
        update={key: value for key, value in changes.items() if value}
    )
    trainer = replace(evidence.trainer, settings=settings)
    jobs = [
        target_job(records, subseed(spec.seed, "transfer", at))
        for at in range(study.transfer_models)
    ]
    models = trainer.train(jobs, records.audited, "Training new models", (0, 0.7))
    # An attack that learns from the target's own members has nothing prepared to carry over.
    prepared = {Capability.SHADOWS, Capability.OWN_SHADOWS}
    names = [name for name in attacks if ATTACKS[name].baseline or spec.needs(name) & prepared]
    non_members = int((~records.member).sum())
    alarms = np.unique(np.geomspace(1, non_members, _CURVE_POINTS).round().astype(int))
    rta: dict[str, list[np.ndarray]] = {name: [] for name in names}
    accuracy = []
    for target in evidence.progress.track(models, len(models), "Attacking new models", (0.7, 1)):
        moved = replace(evidence, target=target, progress=Progress())
        accuracy.append(labelled_signals(target.outputs(), records.labels).score(~records.member))
        for name in names:
            scores = ATTACKS[name].run(moved, spec.attacks[name])
            rta[name].append(Roc.of(records.member, scores.values).running_tpr[alarms])
    return Transfer(
        models=len(models),
        test_score=float(np.mean(accuracy)),
        epsilon=models[0].facts.epsilon,
        fpr=(alarms / non_members).tolist(),
        chance=rta_by_chance(alarms, non_members).tolist(),
        attacks={
            name: Spread(
                mean=np.mean(each, axis=0).tolist(),
                low=np.min(each, axis=0).tolist(),
                high=np.max(each, axis=0).tolist(),
            )
            for name, each in rta.items()
        },
    )


def epsilon(evidence: Evidence, scores: Iterable[Scored]) -> Epsilon:
    """Bound ε, from the attacks that scored every record and never looked at membership."""
    facts, records = evidence.target.facts, evidence.records
    usable = [values for values, half in scores if half is None and np.isfinite(values).all()]
    member, person = records.member, repeated(records.person)
    if person is not None:
        member, usable = means(member, person) == 1, [means(one, person) for one in usable]
    delta, rng = facts.delta or 0.0, stream(evidence.seed, "epsilon")
    bounds = [epsilon_lower_bound(member, one, delta, 0.05 / len(usable), rng) for one in usable]
    found = Epsilon(lower_bound=max(bounds, default=0.0), delta=delta, claimed=facts.epsilon)
    return found if person is None else found.replace(of_people=True)


def leaves(evidence: Evidence) -> SmallLeaves | None:
    """Count the leaves that hold few members. None for a model whose trees cannot be followed."""
    try:
        trees = evidence.target.trees()
        return small_leaves(trees, evidence.records) if trees else None
    except RunError:
        return None

"""An audit's five steps: records, target, signals, scores, findings."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mia_engine.attacks.attack import Need
from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.attacks.evidence import Evidence, Training
from mia_engine.data.records import Records
from mia_engine.data.sources import load_records
from mia_engine.errors import InputError, NotApplicableError, RunError, explain
from mia_engine.estimate import step_seconds
from mia_engine.models.recipe import Job
from mia_engine.parallel import Workers
from mia_engine.progress import Progress
from mia_engine.review import studies
from mia_engine.review.blind import blind_baselines
from mia_engine.review.findings import Findings
from mia_engine.review.judge import judge
from mia_engine.runs.folder import RunFolder
from mia_engine.seeds import subseed
from mia_engine.shadows.trainer import Trainer
from mia_engine.spec import Spec


def run_audit(folder: RunFolder, workers: Workers, progress: Progress) -> None:
    """Do what the folder's spec asks and its result still lacks, saving as it goes."""
    spec = folder.spec()
    progress.plan({"records": 1, "the rest": 20})
    progress.begin("records", "Reading the records")
    records = load_records(spec.data, spec.seed, pool=spec.uses(Need.POOL), report=progress.report)
    folder.save_records(records)

    plan = partial(step_seconds, spec, records.shape, records.audited, workers.count)
    progress.plan(plan())
    progress.begin("target", "Training the target model" if spec.recipe else "Reading the outputs")
    training = _train_target(spec, records, folder, workers, progress)
    evidence = Evidence(records, spec.seed, training, workers, progress)
    findings = Findings(folder, spec, evidence)
    progress.end()
    steps = plan(findings.model_seconds)
    progress.plan({step: seconds for step, seconds in steps.items() if not findings.has(step)})

    if spec.data.own_split and not findings.has("baselines"):
        with progress.step("baselines", "Checking that the two groups are alike"):
            findings.add("baselines", blind_baselines(records, spec.seed))
    findings.save()

    for name in spec.attacks:
        if not findings.has(name):
            findings.add_attack(name, _attack(name, spec, evidence, folder))
    findings.check_that_some_attack_applied()

    if spec.study.indicators and training and not findings.has("indicators"):
        with progress.step("indicators", "Comparing indicators"):
            findings.add("indicators", studies.indicator_table(evidence, spec, findings.working))
    if spec.study.transfer_models and not findings.has("transfer"):
        with progress.step("transfer", "Training new models"):
            findings.add("transfer", studies.transfer(evidence, spec, findings.working))


def _train_target(
    spec: Spec, records: Records, folder: RunFolder, workers: Workers, progress: Progress
) -> Training | None:
    if spec.recipe is None:
        return None
    cache = folder.open_cache(records)
    trainer = Trainer(spec.recipe, spec.model, records.inputs, cache, workers, progress)
    rows = np.flatnonzero(records.trained)
    rows = rows[np.argsort(records.rows[rows])]
    job = Job(rows, records.all_labels[rows], len(records.classes), subseed(spec.seed, "target"))
    [key] = trainer.train([job], len(records.rows), "Training the target model")
    return Training(trainer, spec.shadows, target=key, teacher=key)


def _attack(name: str, spec: Spec, evidence: Evidence, folder: RunFolder) -> dict[str, Any]:
    """One attack's entry in the result. Its failure is recorded, and the others go on."""
    attack, needs, progress = ATTACKS[name], spec.needs(name), evidence.progress
    if reason := spec.obstacle(name):
        return {"status": "skipped", "reason": reason}
    if Need.OUTPUTS in needs and evidence.target is None:
        return {"status": "skipped", "reason": Need.OUTPUTS.value}
    evidence = replace(
        evidence, checkpoint=folder.checkpoint(name), publish=partial(folder.save_details, name)
    )
    try:
        if evidence.is_uniform:
            raise RunError("The model gives every record the same answer, so no attack can work.")
        if Need.SHADOWS in needs:
            with progress.step("shadows", "Training shadow models"):
                evidence.shadows()
        with progress.step(name, f"Running {attack.title}"):
            scores = attack.run(evidence, spec.attacks[name])
            judged = judge(scores, evidence.records.member, spec.decision.fpr, spec.seed)
    except NotApplicableError as error:
        return {"status": "skipped", "reason": str(error)}
    except InputError:
        raise
    except (RunError, ArithmeticError, ValueError) as error:
        return {"status": "failed", "reason": explain(error)}
    folder.save_attack(name, judged)
    return judged.figures

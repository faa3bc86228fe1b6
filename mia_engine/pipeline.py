"""An audit's five steps: records, target, signals, scores, findings."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from mia_engine.attacks.attack import Need, obstacle
from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.attacks.evidence import Evidence
from mia_engine.data.records import Records
from mia_engine.errors import InputError, NotApplicableError, RunError, explain
from mia_engine.estimate import step_seconds
from mia_engine.intake import read_records
from mia_engine.models.own import OwnModel, load_model
from mia_engine.parallel import Workers
from mia_engine.progress import Progress
from mia_engine.review import studies
from mia_engine.review.blind import blind_baselines, matched
from mia_engine.review.findings import Findings
from mia_engine.review.judge import judge
from mia_engine.review.overfitting import overfitting_study
from mia_engine.runs.folder import RunFolder
from mia_engine.target import Stage, abilities


def run_audit(
    folder: RunFolder,
    workers: Workers,
    progress: Progress,
    live: tuple[OwnModel, Records] | None = None,
) -> None:
    """Do what the folder's spec asks and its result still lacks, saving as it goes.

    `live` is a model and its records from Python, which no file holds.
    """
    spec = folder.spec()
    progress.plan({"records": 1, "the rest": 20})
    progress.begin("records", "Reading the records")
    own, records = live or (None, None)
    if spec.target.file:
        own = load_model(Path(spec.target.file), trust_code=spec.target.trust_code)
    stage = Stage(spec, folder, workers, progress, own)
    records = records or read_records(spec, own, progress.note)
    unmatched = records if spec.data.match else None
    if spec.data.match:
        records = matched(records, spec.seed)
    if spec.defence.drop_exposed:
        records = stage.without_the_most_exposed(records)
    folder.save_records(records)

    plan = partial(step_seconds, spec, records.shape, records.audited, workers.count)
    progress.plan(plan())
    with progress.step("target", "Preparing the target model"):
        evidence = stage.evidence(records)
    findings = Findings(folder, spec, evidence)
    steps = plan(evidence.target.facts.get("seconds"))
    progress.plan({step: seconds for step, seconds in steps.items() if not findings.has(step)})

    def add(wanted: object, key: str, label: str, find: Callable[[], Any]) -> None:
        if wanted and not findings.has(key):
            with progress.step(key, label):
                findings.add(key, find())

    alike = "Checking that the two groups are alike"
    baselines = partial(blind_baselines, records, spec.seed, unmatched)
    add(spec.data.own_split, "baselines", alike, baselines)
    findings.save()
    evidence = replace(evidence, alike=findings.alike)

    for name in spec.attacks:
        if not findings.has(name):
            findings.add_attack(name, _attack(name, stage, evidence))
    findings.check_that_some_attack_applied()

    study, worked = spec.study, findings.working
    add(worked, "groups", "Comparing groups", findings.groups)
    add(records.coin, "epsilon", "Bounding ε", findings.epsilon)
    for wanted, key, label, find in (
        (study.indicators, "indicators", "Comparing indicators", studies.indicator_table),
        (study.transfer_models, "transfer", "Training new models", studies.transfer),
    ):
        add(wanted and evidence.lab, key, label, partial(find, evidence, spec, worked))
    add(study.sweep, "overfitting", "Splitting again", lambda: overfitting_study(evidence, spec))


def _attack(name: str, stage: Stage, evidence: Evidence) -> dict[str, Any]:
    """One attack's entry in the result. Its failure is recorded, and the others go on."""
    spec, folder, progress = stage.spec, stage.folder, stage.progress
    attack, needs = ATTACKS[name], spec.needs(name)
    if reason := obstacle(needs, abilities(spec, evidence)):
        return {"status": "skipped", "reason": reason}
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

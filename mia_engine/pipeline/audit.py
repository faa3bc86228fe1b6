"""An audit's five steps: records, target, signals, scores, findings."""

from dataclasses import replace
from functools import partial

from mia_engine.attacks.evidence import Evidence
from mia_engine.core.parallel import Workers
from mia_engine.core.progress import Progress
from mia_engine.data.splits import check_enough, first_copies
from mia_engine.data.synthetic.records import SourceRecords
from mia_engine.models.capability import Capability
from mia_engine.pipeline import generative, recitation, studies
from mia_engine.pipeline.attacking import AttackRunner
from mia_engine.pipeline.findings import Findings
from mia_engine.pipeline.guessing import Guesser
from mia_engine.pipeline.intake import Intake, read
from mia_engine.pipeline.overfitting import overfitting_study
from mia_engine.pipeline.own_risk import has_shadows, own_risk
from mia_engine.pipeline.repair.building import RepairedModel
from mia_engine.pipeline.repair.choosing import for_choosing
from mia_engine.pipeline.repair.figures import repair_figures
from mia_engine.pipeline.run_files import RunFiles
from mia_engine.pipeline.steps import add_groups, add_study, check_the_split, run_attacks
from mia_engine.pipeline.synthetic.audit import audit_table
from mia_engine.pipeline.synthetic.mending import for_a_mend
from mia_engine.pipeline.target import TargetBuilder
from mia_engine.pipeline.trainers import Trainers
from mia_engine.review.blind import SplitCheck
from mia_engine.review.drift.bunching import seem_to_share_people
from mia_engine.spec.estimate import step_seconds
from mia_engine.spec.spec import Spec


def run_audit(
    folder: RunFiles,
    workers: Workers,
    progress: Progress,
    live: Intake | None = None,
    *,
    watched: bool = False,
) -> None:
    """Do what the folder's spec asks and its result still lacks, saving as it goes.

    `live` is a model and its records from Python, which no file holds. A `watched` run shows
    provisional figures as it goes.
    """
    spec = folder.spec()
    progress.plan({"records": 1, "the rest": 20})
    progress.begin("records", "Reading the records")
    intake = live or read(spec, progress.note)
    as_trained, known = generative.settled(spec, intake.records, progress)
    trainers = Trainers(as_trained, folder.open_cache, workers, progress)
    builder = TargetBuilder(trainers, intake.adapter, folder.save_loss_curve, known)
    records = intake.records
    if spec.data.own_split and spec.data.drawn != "random":
        records = replace(records, bunched=seem_to_share_people(records, spec.split_seed))
    unmatched = None
    if spec.data.match:
        progress.note(0, "Matching the two groups")
        unmatched = SplitCheck(records, spec.split_seed).for_matching()
        records = unmatched.matched()
    if spec.defence.remove_repeats:
        records = check_enough(records.keeping(first_copies(records), records.pool))
    if spec.defence.drop_exposed:
        records = builder.without_the_most_exposed(records)
    if spec.repair.records == "choosing":
        records = for_choosing(records)
    if spec.mend.is_set and isinstance(records, SourceRecords):
        records = for_a_mend(records, spec.mend)
    folder.save_records(records)
    if isinstance(records, SourceRecords):
        audit_table(folder, spec, records, unmatched, intake.generator, workers, progress)
        return

    plan = partial(step_seconds, spec, records.shape, records.audited, workers.count)
    progress.plan(plan())
    with progress.step("target", "Preparing the target model"):
        if spec.repair.is_set:
            repaired = RepairedModel.train(trainers, intake.adapter, records, folder.repaired)
            builder = replace(builder, adapter=repaired.adapter, repaired=repaired)
        evidence = replace(builder.evidence(records), cache=partial(folder.open_cache, records))
    findings = Findings(folder, spec, evidence)
    steps = plan(evidence.target.facts.seconds)
    progress.plan({step: seconds for step, seconds in steps.items() if not findings.is_done(step)})

    check = check_the_split(spec, evidence, findings, unmatched)
    if records.task.generates:
        folder.save_tokens(evidence.tokens)
        findings.add("extraction", recitation.recited(evidence, check))
        findings.add("canaries", recitation.canaries(evidence) or None)
        epochs = recitation.by_epoch(evidence, getattr(spec.model, "epochs", 0))
        findings.add("epochs", epochs or None)
    findings.save()
    evidence = replace(evidence, alike=findings.alike, stopped_at=findings.stopped_at)

    guesser = Guesser(trainers, evidence, check, findings.add_guess, findings.add_failed_guess)
    show = findings.show if watched else None
    runner = AttackRunner(spec, evidence, check, guesser, findings.stop_if_settled, show)
    run_attacks(runner, folder, findings)
    if not findings.has_study("own_risk") and has_shadows(spec, evidence, findings.working):
        findings.add("own_risk", own_risk(folder, evidence, guesser))
        findings.save()
    if builder.repaired:
        # On a resume too, since the file was written again.
        with progress.step("repair", "Trying the repair on canaries"):
            findings.add(
                "repair", repair_figures(spec, builder.repaired, evidence, findings.scores)
            )
            findings.save()
    _add_studies(spec, evidence, findings, check)


def _add_studies(
    spec: Spec, evidence: Evidence, findings: Findings, check: SplitCheck | None
) -> None:
    """Add what is worked out once the attacks have ended, unless an earlier try did."""
    study, records, worked, scores = spec.study, evidence.records, findings.working, findings.scores
    add = partial(add_study, evidence, findings)
    add_groups(spec, evidence, findings, check)
    # A model of the catalogue is taken to be for release only if an attack is given its file.
    given_its_file = spec.uses(Capability.FILE) or spec.uses(Capability.PARTS)
    released = not spec.subject.trained_here or given_its_file
    # A student's leaves were filled by made-up rows, and hold no member.
    of_members = not spec.repair.makes_up_rows
    if released and of_members and Capability.FILE in evidence.target.capabilities:
        add("leaves", "Counting small leaves", partial(studies.leaves, evidence))
    if records.coin:
        bound = partial(studies.epsilon, evidence, [scores[one] for one in worked])
        add("epsilon", "Bounding ε", bound)
    if study.indicators and evidence.shadow_trainer:
        table = partial(studies.indicator_table, evidence, spec, worked)
        add("indicators", "Comparing indicators", table)
    if study.transfer_models and evidence.shadow_trainer:
        add("transfer", "Training new models", partial(studies.transfer, evidence, spec, worked))
    if study.sweep:
        add("overfitting", "Splitting again", partial(overfitting_study, evidence, spec))

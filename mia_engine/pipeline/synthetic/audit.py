"""The steps of a synthetic table's audit, once its records are read."""

from dataclasses import replace
from functools import partial

import numpy as np

from mia_engine.attacks.evidence import Evidence, TableEvidence
from mia_engine.core.outputs import Losses
from mia_engine.core.parallel import Workers
from mia_engine.core.progress import Progress
from mia_engine.data.synthetic.records import SourceRecords
from mia_engine.models.target import Target
from mia_engine.pipeline.attacking import AttackRunner
from mia_engine.pipeline.findings import Findings
from mia_engine.pipeline.run_files import RunFiles
from mia_engine.pipeline.steps import add_groups, add_study, check_the_split, run_attacks
from mia_engine.pipeline.synthetic import measures
from mia_engine.pipeline.synthetic.making import Tables
from mia_engine.pipeline.synthetic.own_generator import OwnGenerator
from mia_engine.review.blind import SplitCheck
from mia_engine.review.result import ShadowCount
from mia_engine.review.result.synthetic import Match
from mia_engine.spec.estimate import step_seconds
from mia_engine.spec.spec import Spec
from mia_engine.synthesis.neighbours import Space
from mia_engine.synthesis.release import ShadowTables


def audit_table(
    folder: RunFiles,
    spec: Spec,
    records: SourceRecords,
    unmatched: SplitCheck | None,
    own: OwnGenerator | None,
    workers: Workers,
    progress: Progress,
) -> None:
    """`unmatched` is the check on the records before they were matched, if they were."""

    def add_match(found: Match) -> None:
        assert findings.result.synthetic is not None
        findings.add("synthetic", findings.result.synthetic.replace(match=found))

    def shadows() -> ShadowTables:
        made = tables.shadows
        findings.add("shadows", ShadowCount(trained=len(made.tables), reused=0))
        return made

    steps = step_seconds(spec, records.shape, records.audited, workers.count)
    progress.plan(steps)
    tables = Tables(spec, records, own, workers, progress, add_match)
    with progress.step("target", "Preparing the synthetic table"):
        release = tables.release
        nearest, _ = Space.of(release.real).nearest(release.real, release.synthetic)
        target = Target.of_outputs(Losses(nearest[:, 0]))
        target = replace(target, capabilities=frozenset(spec.capabilities()))
        table = TableEvidence(release, shadows, is_guessed=tables.is_given and not own)
        evidence = Evidence(records, spec.seed, target, None, workers, progress, table=table)
        findings = Findings(folder, spec, evidence)
        if not findings.has_study("synthetic"):
            findings.add("synthetic", tables.facts())
    progress.plan({step: seconds for step, seconds in steps.items() if not findings.is_done(step)})

    check = check_the_split(spec, evidence, findings, unmatched)
    _add_measures(tables, evidence, findings)
    evidence = replace(evidence, alike=findings.alike)
    runner = AttackRunner(spec, evidence, check, None, findings.stop_if_settled)
    run_attacks(runner, folder, findings)
    add_groups(spec, evidence, findings, check)


def _add_measures(tables: Tables, evidence: Evidence, findings: Findings) -> None:
    """Usefulness, copies and the three risks. They come first, so no verdict is without them."""
    release, member, seed = tables.release, tables.records.member, evidence.seed
    add = partial(add_study, evidence, findings)
    useful = partial(measures.fidelity, release, member, tables.records.label, seed)
    add("fidelity", "Measuring usefulness", useful)
    assert findings.result.fidelity is not None
    findings.add("target", findings.result.facts.replace(test_score=findings.result.fidelity.pairs))
    add("risks", "Measuring the three risks", partial(measures.risks, release, member, seed))
    # Copies in the user's own table matter, whatever its stand-in has.
    if tables.stands_in:
        release, member = tables.as_given, np.ones(tables.as_given.members, dtype=bool)
    add("copies", "Counting copies", partial(measures.copies, release, member, seed))
    findings.save()

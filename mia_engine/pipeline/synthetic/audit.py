"""The steps of a synthetic table's audit, once its records are read."""

from dataclasses import replace
from functools import partial

import numpy as np

from mia_engine.attacks.evidence import Evidence, TableEvidence
from mia_engine.attacks.synthetic import RARE_VALUES
from mia_engine.core.errors import InputError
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
from mia_engine.pipeline.synthetic.carriers import CarrierSearch
from mia_engine.pipeline.synthetic.making import Tables
from mia_engine.pipeline.synthetic.mending import Mended, among
from mia_engine.pipeline.synthetic.own_generator import OwnGenerator
from mia_engine.review.blind import SplitCheck
from mia_engine.review.result import ShadowCount
from mia_engine.review.result.carriers import Carriers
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
    if spec.data.generate and own is None:
        raise InputError(
            "This table's generator was given in Python, and was not kept. Audit it there, or "
            "leave data.generate out to have the generator guessed."
        )

    def add_match(found: Match) -> None:
        assert findings.result.synthetic is not None
        findings.add("synthetic", findings.result.synthetic.replace(match=found))

    def shadows() -> ShadowTables:
        made, reused = mended.shadows, tables.shadows.reused
        findings.add("shadows", ShadowCount(trained=len(made.tables) - reused, reused=reused))
        return made

    steps = step_seconds(spec, records.shape, records.audited, workers.count)
    progress.plan(steps)
    # A mend's trial scores some of the records, but its attacker holds them all.
    known = records.take(np.arange(len(records.rows))) if spec.mend.is_set else records
    cache = partial(folder.open_cache, records)
    tables = Tables(spec, known, own, workers, progress, add_match, cache)
    mended = Mended(tables)
    with progress.step("target", "Preparing the synthetic table"):
        release = mended.release
        nearest, _ = Space.of(release.real).nearest(release.real, release.synthetic)
        target = Target.of_outputs(Losses(nearest[:, 0]))
        target = replace(target, capabilities=frozenset(spec.capabilities()))
        table = TableEvidence(release, shadows, is_guessed=tables.is_given and not own)
        evidence = Evidence(
            records, spec.seed, target, None, workers, progress, table=table, cache=cache
        )
        findings = Findings(folder, spec, evidence)
        if not findings.has_study("synthetic"):
            findings.add("synthetic", tables.facts(release))
    progress.plan({step: seconds for step, seconds in steps.items() if not findings.is_done(step)})

    check = check_the_split(spec, evidence, findings, unmatched)
    _add_measures(mended, evidence, findings)
    evidence = replace(evidence, alike=findings.alike)
    runner = AttackRunner(spec, evidence, check, None, findings.stop_if_settled)
    run_attacks(runner, folder, findings)
    add_groups(spec, evidence, findings, check)
    if spec.mend.is_set and (fidelity := findings.result.fidelity):
        with progress.step("repair", "Writing the mended table"):
            file = mended.write(folder.repaired)
            findings.add("repair", mended.figures(file, records, fidelity, findings.scores))
            findings.save()
    if findings.result.verdict.level == "leak" and spec.mend.records == "all":
        find = partial(_carriers, mended, folder)
        add_study(evidence, findings, "carriers", "Finding what carries the leak", find)


def _carriers(mended: Mended, folder: RunFiles) -> Carriers:
    """The rare values themselves go with the run's raw data. Only a given table gets a ladder."""
    tables, records = mended.tables, mended.tables.records
    search = CarrierSearch(
        mended.release, mended.beside_the_truth, records.member, tables.spec.seed
    )
    found = search.carriers(lambda done: tables.progress.report(done, "Trying each column"))
    if values := search.values(found, records.coding.frame.iloc[records.rows[: records.audited]]):
        folder.save_values(RARE_VALUES.name, values)
    if tables.is_given and not tables.spec.mend.is_set:
        return found.replace(ladder=list(search.rungs(records.label)))
    return found


def _add_measures(mended: Mended, evidence: Evidence, findings: Findings) -> None:
    """Usefulness, copies and the three risks. They come first, so no verdict is without them."""
    tables, release, seed = mended.tables, mended.release, evidence.seed
    member = tables.records.member
    add = partial(add_study, evidence, findings)
    useful = partial(measures.fidelity, mended.beside_the_truth, member, tables.records.label, seed)
    add("fidelity", "Measuring usefulness", useful)
    assert findings.result.fidelity is not None
    findings.add("target", findings.result.facts.replace(test_score=findings.result.fidelity.pairs))
    if tables.spec.mend.records == "choosing":
        release, member = among(release, evidence.records), evidence.records.member
    else:
        add("risks", "Measuring the three risks", partial(measures.risks, release, member, seed))
    # Copies in the user's own table matter, whatever its stand-in has.
    if tables.stands_in:
        release, member = tables.as_given, np.ones(tables.as_given.members, dtype=bool)
    add("copies", "Counting copies", partial(measures.copies, release, member, seed))
    findings.save()

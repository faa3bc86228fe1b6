"""The steps that the audits of a model and of a synthetic table share. Each can be resumed."""

from collections.abc import Callable, Sequence
from functools import partial

from mia_engine.attacks.evidence import Evidence
from mia_engine.pipeline.attacking import AttackRunner
from mia_engine.pipeline.findings import Findings
from mia_engine.pipeline.groups import groups
from mia_engine.pipeline.run_files import RunFiles
from mia_engine.review.blind import SplitCheck
from mia_engine.review.result.part import Part
from mia_engine.spec.spec import Spec


def check_the_split(
    spec: Spec, evidence: Evidence, findings: Findings, unmatched: SplitCheck | None
) -> SplitCheck | None:
    """Run the blind baselines, if the split is not ours."""
    if not spec.data.own_split:
        return None
    check = SplitCheck(evidence.records, spec.split_seed, unmatched)
    if not findings.has_study("baselines"):
        with evidence.progress.step("baselines", "Checking that the two groups are alike"):
            findings.add_split_check(check)
    return check


def run_attacks(runner: AttackRunner, folder: RunFiles, findings: Findings) -> None:
    for name in runner.order():
        if not findings.has_attack(name):
            publish, keep = partial(folder.save_details, name), partial(folder.save_values, name)
            outcome = runner.run(name, findings.scores, folder.checkpoint(name), publish, keep)
            findings.add_attack(name, outcome)
    findings.check_that_some_attack_applied()


def add_study(
    evidence: Evidence,
    findings: Findings,
    key: str,
    label: str,
    find: Callable[[], Part | Sequence[Part] | None],
) -> None:
    """Add a part of the result under its key, unless an earlier try did."""
    if not findings.has_study(key):
        with evidence.progress.step(key, label):
            findings.add(key, find())
            findings.save()


def add_groups(
    spec: Spec, evidence: Evidence, findings: Findings, check: SplitCheck | None
) -> None:
    if findings.working:
        records, scores, alike = evidence.records, findings.scores, evidence.alike
        compare = partial(groups, spec, records, scores=scores, check=check, alike=alike)
        find = partial(findings.add_groups, compare)
        add_study(evidence, findings, "groups", "Comparing groups", find)

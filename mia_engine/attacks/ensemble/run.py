"""Running the experiments pair by pair."""

import time
from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

import numpy as np

from mia_engine.attacks.attack import Scores
from mia_engine.attacks.ensemble import findings
from mia_engine.attacks.ensemble.plan import Experiment, Pair, too_few
from mia_engine.attacks.ensemble.search import search_pair
from mia_engine.attacks.ensemble.settings import SMALLEST_SUBSET, EnsembleSettings
from mia_engine.attacks.ensemble.tally import Tally
from mia_engine.attacks.evidence import Evidence
from mia_engine.core.errors import NotApplicableError, RunError
from mia_engine.core.seeds import subseed
from mia_engine.core.wording import some_names
from mia_engine.data import groups
from mia_engine.data.withheld import Holders
from mia_engine.metrics.people import of_rows
from mia_engine.signals.measures import Signals

_PUBLISH_SECONDS = 1.5


def run(evidence: Evidence, settings: EnsembleSettings) -> Scores:
    experiments, refused = plan_experiments(evidence, settings)
    main = experiments[0]
    tally = Tally.resume(evidence.checkpoint)
    total, resumed = sum(1 for _ in _work(experiments, 0)), tally.done
    outcomes = evidence.workers.map(search_pair, _tasks(evidence, experiments, resumed))
    tracked = evidence.progress.track(outcomes, total - resumed, "Searching pairs of subsets")
    due = 0.0
    for outcome, (experiment, pair) in zip(tracked, _work(experiments, resumed), strict=True):
        tally.add(experiment.name, outcome, _electorate(experiment, pair))
        if evidence.checkpoint:
            tally.save(evidence.checkpoint)
        if (now := time.monotonic()) > due:
            evidence.publish(_details(evidence, experiments, refused, tally, total))
            # Showing the work must never take more than a tenth of the time.
            due = now + max(_PUBLISH_SECONDS, 10 * (time.monotonic() - now))

    details = _details(evidence, experiments, refused, tally, total)
    cell = details["experiments"][0]
    if "paper" not in cell:
        causes = " ".join(f"{name} was skipped. {why}" for name, why in tally.missing.items())
        raise RunError(
            f"None of the {tally.fits} candidates could be fitted. "
            f"{causes or 'Use larger subsets.'}"
        )
    protocol = {"auc": cell["paper"]["auc"], "noise_floor": cell["floor"]["auc"]}
    for metric in ("accuracy", "tpr"):
        protocol |= {metric: cell["paper"][metric], f"{metric}_noise_floor": cell["floor"][metric]}
    figures = {
        "paper_protocol": protocol,
        "candidates": {"tried": tally.fits, "skipped": tally.skipped, "missing": tally.missing},
        "experiments": details["experiments"],
        "groups": details["groups"],
    }
    if settings.mode == "attack":
        figures["majority_vote_accuracy"] = cell["held_out"]["accuracy"]
    half = main.half if settings.mode == "audit" else None
    return Scores(findings.held_out_scores(main, tally), half, figures, details)


def plan_experiments(
    evidence: Evidence, settings: EnsembleSettings
) -> tuple[list[Experiment], list[dict[str, Any]]]:
    """The experiments that can run, M01 first, and the reasons why the others cannot."""
    records = evidence.records
    member = records.member[None]
    half = evidence.halves
    if settings.mode == "attack":
        member, half = evidence.shadows().member, np.zeros_like(half)

    def experiment(single: bool, suffix: str, title: str, among: groups.Groups) -> Experiment:
        name = "MS"[single] + suffix
        return Experiment(
            name, title, single, among, member, half, settings, evidence.seed, records.person
        )

    def among_groups(size: int) -> Experiment | None:
        try:
            main = experiment(False, "01", "all classes", _groups(evidence, settings, size))
        except groups.TooFewGroupsError:
            return None
        return main if main.scarcest()[0] >= size else None

    size, main = settings.subset_size, among_groups(settings.subset_size)
    if main is None and settings.subsets_by in ("column", "cluster"):
        # These groups are drawn to suit the size, so a smaller size has to be tried to be known.
        sizes = range(SMALLEST_SUBSET, size)
        working = bisect_left(sizes, True, key=lambda smaller: not among_groups(smaller))
        which = f"groups by '{settings.column}'" if settings.subsets_by == "column" else "clusters"
        raise too_few(f" in two or more {which}", size, SMALLEST_SUBSET - 1 + working)
    main = main or experiment(False, "01", "all classes", _groups(evidence, settings, size))
    main.check()
    others = []
    if settings.experiments != "many":
        others.append(experiment(True, "01", "all classes", groups.everyone(records)))
    if settings.experiments == "all" and records.task.width > 1:
        classes = Holders.of(records).classes_of(records)
        for label in np.unique(records.labels):
            title = f"class {classes[label]}"
            only = groups.Groups(np.where(records.labels == label, 0, -1), (title,))
            others += [experiment(single, str(label), title, only) for single in (False, True)]
    runnable, refused = [main], []
    for other in others:
        try:
            other.check()
            runnable.append(other)
        except NotApplicableError as error:
            cell = {"name": other.name, "title": other.title, "single": other.single}
            refused.append(cell | {"reason": str(error)})
    return runnable, refused


def _groups(evidence: Evidence, settings: EnsembleSettings, size: int) -> groups.Groups:
    records = evidence.records
    # Each half of a group needs a subset of the rarer side, with some room for chance.
    rarer = min(records.member.mean(), 1 - records.member.mean())
    smallest = int(2 * (size + 3 * size**0.5) / rarer)
    if settings.subsets_by == "class":
        return groups.by_class(records, Holders.of(records))
    if settings.subsets_by == "column":
        return groups.by_column(records, settings.column, settings.groups, smallest)
    if settings.subsets_by == "cluster":
        seed = subseed(evidence.seed, "clusters")
        return groups.by_cluster(records, settings.groups, smallest, seed)
    return groups.everyone(records)


def _work(experiments: list[Experiment], start: int) -> Iterator[tuple[Experiment, Pair]]:
    return islice(((one, pair) for one in experiments for pair in one.pairs()), start, None)


def _electorate(experiment: Experiment, pair: Pair) -> np.ndarray:
    """A winner votes on its own group: in the other half, or all of it if fitted on a shadow."""
    own_group = experiment.groups.codes == pair.group
    if experiment.settings.mode == "attack":
        return np.asarray(own_group)
    return np.asarray(own_group & (experiment.half != pair.half))


def _tasks(evidence: Evidence, experiments: list[Experiment], start: int) -> Iterator[Any]:
    settings = experiments[0].settings

    def chosen(signals: Signals) -> tuple[list[str], np.ndarray]:
        columns = signals.named()
        kept = [(name, column) for name, column in columns if name in settings.features]
        if not kept:
            offered = some_names(list(dict(columns)), 30)
            raise NotApplicableError(f"None of its features exists here. Choose among {offered}.")
        return [name for name, _ in kept], np.column_stack([one for _, one in kept]).astype(float)

    @lru_cache(maxsize=1)
    def of_shadow(instance: int) -> np.ndarray:
        shadows = evidence.shadows()
        return chosen(shadows.signals(instance % len(shadows.member)))[1]

    names, target = chosen(evidence.signals)
    for experiment, pair in _work(experiments, start):
        source = of_shadow(pair.instance) if settings.mode == "attack" else target
        electorate = target[_electorate(experiment, pair)] if pair.votes else None
        person = of_rows(experiment.person, pair.rows)
        yield names, source[pair.rows], electorate, settings, pair.seed, person


def _details(
    evidence: Evidence,
    experiments: list[Experiment],
    refused: list[dict[str, Any]],
    tally: Tally,
    total: int,
) -> dict[str, Any]:
    member = evidence.records.member
    return {
        "done": tally.done,
        "planned": total,
        "fits": tally.fits,
        "skipped": tally.skipped,
        "experiments": [findings.three_figures(one, tally, member) for one in experiments]
        + refused,
        **findings.subsets(experiments[0], tally, member, alike=evidence.alike),
    }

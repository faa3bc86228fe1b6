"""Whether each record's own AUC holds on fresh shadows, and is not found where nothing leaks.

python -m benchmarks.own_risk [fresh] [disjoint] [nothing] [cost]
"""

import sys
import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.special import ndtr
from sklearn.dummy import DummyClassifier
from threadpoolctl import threadpool_limits

from benchmarks.common import Json, adult_as_numbers, each, print_table
from mia_engine import audit
from mia_engine.attacks.evidence import Evidence
from mia_engine.core.parallel import Workers
from mia_engine.core.progress import Progress
from mia_engine.data.records import Records
from mia_engine.metrics.own_auc.separation import Moments, counted_auc
from mia_engine.models.recipe import job_of
from mia_engine.pipeline.audit import run_audit
from mia_engine.pipeline.intake import read
from mia_engine.pipeline.own_risk import fresh_check, measured
from mia_engine.pipeline.target import TargetBuilder
from mia_engine.pipeline.trainers import Trainers
from mia_engine.review.result.own_risk import WORST
from mia_engine.runs.folder import RunFolder
from mia_engine.shadows.bank import Shadows
from mia_engine.shadows.plan import shadow_membership
from mia_engine.spec.drafts import from_keys
from mia_engine.spec.presets import build_spec
from mia_engine.spec.spec import Spec

COUNTS, FRESH = (16, 64), 256
# The method's constants were chosen on seed 0.
SEEDS = (1, 2, 3)
SMALL = {"model.leaves": 8, "model.min_samples_leaf": 50, "model.learning_rate": 0.05}
CASES: dict[str, tuple[str, str, int, Json]] = {
    "small LightGBM": ("adult", "lightgbm", 4000, SMALL),
    "LightGBM": ("adult", "lightgbm", 4000, {}),
    "XGBoost, depth 2": ("german-credit", "xgboost", 1000, {"model.max_depth": 2}),
    "forest": ("adult", "random-forest", 2000, {}),
    "forest, leaves of 10": ("adult", "random-forest", 2000, {"model.min_samples_leaf": 10}),
    "one tree": ("adult", "decision-tree", 4000, {}),
    "network": ("adult", "mlp", 2000, {}),
    "logistic regression": ("adult", "logistic-regression", 4000, {}),
    "LightGBM regressor": ("iwpc", "lightgbm", 2000, SMALL),
    "ridge": ("iwpc", "ridge", 4000, {}),
}
DISJOINT = ("small LightGBM", "forest, leaves of 10", "logistic regression")


class Trial:
    """Audits of one case with one seed, which share a cache."""

    def __init__(self, home: Path, case: str, seed: int) -> None:
        dataset, model, records, keys = CASES[case]
        self._home, self._records = home, records
        self._keys = keys | {"data.dataset": dataset, "model.name": model, "seed": seed}
        self._keys |= {"data.records": records, "attacks": "lira-online"}

    def audited(self, count: int) -> RunFolder:
        folder = RunFolder(self._home / "runs" / str(count))
        folder.create(self._spec(count))
        run_audit(folder, Workers(1), Progress())
        return folder

    def evidence(self, count: int, records: Records | None = None) -> Evidence:
        spec, cache = self._spec(count), RunFolder(self._home / "runs" / "fresh").open_cache
        builder = TargetBuilder(Trainers(spec, cache, Workers(1), Progress()))
        return builder.evidence(records or read(spec, Progress().note).records)

    def with_the_rest_as_a_pool(self) -> Records:
        """As many of adult's records as the case audits, half of them members."""
        audited = self._records
        every = read(self._spec(max(COUNTS), {"data.records": 48_000}), Progress().note).records
        records = every.keeping(np.arange(audited))
        return replace(records, trained=np.arange(len(records.rows)) < audited // 2)

    def _spec(self, count: int, more: Json | None = None) -> Spec:
        return build_spec(from_keys((self._keys | {"shadows.count": count} | (more or {})).items()))


@contextmanager
def trial(case: str, seed: int) -> Iterator[Trial]:
    with tempfile.TemporaryDirectory() as home, threadpool_limits(1):
        yield Trial(Path(home), case, seed)


def against_fresh(case: str, seed: int) -> list[Json]:
    """What audits claim for their worst records, and what shadows that they never saw give."""
    with trial(case, seed) as one:
        evidence = one.evidence(max(COUNTS) + FRESH)
        bank, rows = evidence.shadows(), []
        phi, member = bank.phi[-FRESH:], bank.member[-FRESH:]
        if evidence.records.task.regresses:
            phi = phi * -np.sign(phi.mean(axis=0))
        truth = _closed_form(phi, member)
        for count in COUNTS:
            folder = one.audited(count)
            stored, found = folder.own_risk(), folder.result().own_risk
            assert stored
            assert found
            assert found.records
            worst = stored.records.worst_first(WORST)
            own, counted = stored.records.at(worst), counted_auc(phi[:, worst], member[:, worst])
            plain = _closed_form(bank.phi[:count], bank.member[:count])
            plain = np.maximum(plain, 1 - plain) if evidence.records.task.regresses else plain
            top = np.argsort(-plain)[:WORST]
            shares = [(each.interval, np.mean(truth > each.level)) for each in found.records.above]
            rows.append(
                {
                    "claimed": own.auc.mean(),
                    "closed": truth[worst].mean(),
                    "counted": counted.mean(),
                    "each": np.abs(own.auc - truth[worst]).mean(),
                    "covers closed": _covered(own.low, truth[worst], own.high),
                    "covers counted": _covered(own.low, counted, own.high),
                    "covers all": _covered(stored.records.low, truth, stored.records.high),
                    "width": (own.high - own.low).mean(),
                    "shares": np.mean([low <= true <= high for (low, high), true in shares]),
                    "unshrunk": plain[top].mean() - truth[top].mean(),
                }
            )
    return rows


def fresh() -> None:
    rows = []
    for case in CASES:
        trials = each(against_fresh, [(case, seed) for seed in SEEDS])
        for count, own in zip(COUNTS, zip(*trials, strict=True), strict=True):
            mean = {key: np.mean([one[key] for one in own]) for key in own[0]}
            gaps = [one["claimed"] - one[key] for one in own for key in ("closed", "counted")]
            rows.append(
                {
                    "model": case,
                    "shadows": count,
                    "claimed": f"{mean['claimed']:.3f}",
                    "fresh: formula, counted": f"{mean['closed']:.3f}, {mean['counted']:.3f}",
                    "largest gap": f"{max(gaps, key=abs):+.3f}",
                    "gap unshrunk": f"{mean['unshrunk']:+.2f}",
                    "one record's error": f"{mean['each']:.3f}",
                    "covered": f"{mean['covers closed']:.0%}, {mean['covers counted']:.0%}",
                    "width": f"{mean['width']:.2f}",
                    "all records covered": f"{mean['covers all']:.0%}",
                    "shares covered": f"{mean['shares']:.0%}",
                }
            )
    print_table(rows)


def against_disjoint(case: str, seed: int, rounds: int = 4) -> tuple[float, float]:
    """The worst records' claim, and their AUC among models that share no other training record."""
    with trial(case, seed) as one:
        records, rng = one.with_the_rest_as_a_pool(), np.random.default_rng(seed)
        evidence = one.evidence(max(COUNTS), records)
        own, _ = measured(evidence.shadows().phi, evidence.shadows().member, rng, records.audited)
        worst, size, aucs = own.worst_first(WORST), records.shape.rows - WORST // 2, []
        count = min(22, len(records.pool) // size // 2 * 2)
        for turn in range(rounds):
            pools = rng.permutation(records.pool)[: count * size].reshape(count, size)
            member = shadow_membership(WORST, WORST // 2, count, seed * rounds + turn)
            jobs = [
                job_of(records, np.append(worst[inside], pool), int(rng.integers(2**31)))
                for inside, pool in zip(member, pools, strict=True)
            ]
            models = evidence.trainer.train(jobs, records.audited, "")
            bank = Shadows(np.zeros((count, records.audited), bool), models, records.labels, size)
            aucs.append(counted_auc(bank.phi[:, worst], member).mean())
        return float(own.auc[worst].mean()), float(np.mean(aucs))


def disjoint() -> None:
    rows = []
    for case in DISJOINT:
        claimed, found = np.transpose(each(against_disjoint, [(case, seed) for seed in SEEDS]))
        rows.append(
            {
                "model": case,
                "claimed, by 64 shadows": f"{claimed.mean():.3f}",
                "with disjoint pools": f"{found.mean():.3f}",
                "each seed's gap": ", ".join(f"{gap:+.3f}" for gap in claimed - found),
            }
        )
    print_table(rows)


class Noise(DummyClassifier):
    """It answers at random, and differently after each fit."""

    def fit(self, features: np.ndarray, labels: np.ndarray) -> "Noise":
        self.seed_ = int(np.abs(features).sum()) % 2**32
        super().fit(features, labels)
        return self

    def predict_proba(self, features: np.ndarray) -> np.ndarray:
        return np.random.default_rng(self.seed_).dirichlet((2, 2), len(features))


def of_nothing(kind: str, count: int, seed: int) -> tuple[float, float, float]:
    """For a model that ignores its data: the highest lower bound, the claim, and a share's low."""
    features, labels = adult_as_numbers()
    train, test = np.split(np.random.default_rng(seed).permutation(len(labels))[:4000], 2)
    model = Noise() if kind == "noise" else DummyClassifier(strategy=kind, random_state=seed)
    model.fit(features[train], labels[train])
    sides = [(features[rows], labels[rows]) for rows in (train, test)]
    settings = {"shadows.count": count}
    result = audit(model, sides[0], sides[1], ["lira-online"], seed, settings=settings, save=False)
    table, above = result.risk(), result.to_dict()["own_risk"]["records"]["above"]
    return table["low"].max(), table["auc"][:WORST].mean(), above[0]["interval"][0]


def nothing() -> None:
    rows = []
    for kind in ("uniform", "prior", "stratified", "noise"):
        for count in COUNTS:
            trials = each(of_nothing, [(kind, count, seed) for seed in range(1, 11)])
            low, claimed, share = np.transpose(trials)
            rows.append(
                {
                    "model": kind,
                    "shadows": count,
                    "highest lower bound": f"{low.max():.2f}",
                    "claimed for the worst": f"{claimed.mean():.2f}",
                    "audits sure of anyone above 0.6": f"{(share > 0).sum()} of {len(share)}",
                }
            )
    print_table(rows)


def cost() -> None:
    rows, rng = [], np.random.default_rng(0)
    for records in (4000, 1_000_000):
        member = shadow_membership(records, records // 2, COUNTS[0], 0)
        phi = rng.normal(size=member.shape) + member * rng.exponential(0.3, records)
        began = time.process_time()
        measured(phi, member, rng, records)
        fresh_check(phi, member, rng)
        seconds = time.process_time() - began
        tracemalloc.start()
        measured(phi, member, rng, records)
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        rows.append({"records": f"{records:,}", "CPU s": f"{seconds:.2f}", "MB": f"{peak:.0f}"})
    print_table(rows)


def _closed_form(phi: np.ndarray, member: np.ndarray) -> np.ndarray:
    moments = Moments.of(phi, member)
    return np.asarray(ndtr(moments.gap / np.sqrt(moments.variance)))


def _covered(low: np.ndarray, values: np.ndarray, high: np.ndarray) -> float:
    """To the four decimals that are listed."""
    return float(np.mean((np.floor(low * 1e4) <= values * 1e4) & (values <= high + 1e-4)))


if __name__ == "__main__":
    parts = {"fresh": fresh, "disjoint": disjoint, "nothing": nothing, "cost": cost}
    for name in sys.argv[1:] or parts:
        parts[name]()

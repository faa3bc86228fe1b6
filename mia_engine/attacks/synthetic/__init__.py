"""The attacks on a synthetic table. `stacked` is one too, with tables for its shadows."""

from mia_engine.attacks.attack import Attack, Knowledge, Scores
from mia_engine.attacks.evidence import Evidence
from mia_engine.attacks.synthetic.scoring import distance_scores, rare_value_scores, stacked_scores
from mia_engine.core.settings import Settings
from mia_engine.models.capability import Capability


def stacked_on_tables(evidence: Evidence, rounds: int) -> Scores:
    table = evidence.table
    assert table is not None
    return stacked_scores(
        table.release,
        table.shadows(),
        evidence.seed,
        rounds=rounds,
        halves=evidence.halves,
        member=evidence.records.member,
        guessed=table.is_guessed,
        workers=evidence.workers,
        report=evidence.progress.report,
        cache=evidence.cache(),
    )


DISTANCE = Attack(
    "distance",
    "Distance",
    "Calls a record a member when a synthetic row lies nearer to it than any other real record.",
    Settings,
    lambda evidence, _: Scores(distance_scores(evidence.release)[: evidence.records.audited]),
    lambda _: {Capability.TABLE},
    lambda _, size: 0.3 + 1e-4 * size.records,
    knows=Knowledge.ANSWERS,
    colour="#009988",
    baseline=True,
    leads=True,
)
RARE_VALUES = Attack(
    "rare-values",
    "Rare values",
    "Calls a record a member when the synthetic table has its cells, or pairs of cells, that few "
    "people have.",
    Settings,
    lambda evidence, _: Scores(rare_value_scores(evidence.release)[: evidence.records.audited]),
    lambda _: {Capability.TABLE},
    lambda _, size: 0.3 + 5e-5 * size.records,
    knows=Knowledge.ANSWERS,
    colour="#4477AA",
    dash="dash",
)

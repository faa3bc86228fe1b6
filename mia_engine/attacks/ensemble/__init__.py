"""The ensemble of small attacks (Shachor et al.), with its noise floor and a held-out result."""

from mia_engine.attacks.attack import Attack, Knowledge, Scores, Size
from mia_engine.attacks.ensemble import candidates
from mia_engine.attacks.ensemble.settings import EnsembleSettings
from mia_engine.attacks.evidence import Evidence
from mia_engine.data.readers.tables import find_column
from mia_engine.data.records import Records
from mia_engine.models.capability import Capability


def _run(evidence: Evidence, settings: EnsembleSettings) -> Scores:
    from mia_engine.attacks.ensemble.run import run

    return run(evidence, settings)


def _check(settings: EnsembleSettings, records: Records) -> None:
    if settings.subsets_by == "column":
        find_column(records.features, settings.column)


def _seconds(settings: EnsembleSettings, size: Size) -> float:
    def search(subset_size: int) -> float:
        halvings = len(settings.feature_sets(settings.features)) * settings.runs
        return halvings * candidates.seconds(settings.classifiers, settings.scalers, subset_size)

    def both(available: int, single: bool) -> float:
        sample = min(settings.sample_size, available)
        pairs = min(sample // settings.subset_size, settings.subsets or sample)
        many = (pairs * settings.instances + settings.floor_pairs) * search(settings.subset_size)
        return many * (pairs > 1) + single * (2 * settings.instances + 4) * search(sample)

    available = min(size.members, size.records - size.members)
    seconds = both(available, settings.experiments != "many")
    if settings.experiments == "all":
        seconds += size.classes * both(available // size.classes, single=True)
    return 3 + 1.2 * seconds / size.workers


ENSEMBLE = Attack(
    "ensemble",
    "Ensemble",
    "Cuts the records into small subsets, finds the best classifier for each, and lets them vote.",
    EnsembleSettings,
    _run,
    lambda settings: {Capability.SHADOWS} if settings.mode == "attack" else set(),
    _seconds,
    Knowledge.EXAMPLES,
    colour="#CC79A7",
    slow=True,
    cross_fitted=True,
    searches_subsets=True,
    check=_check,
    imports=tuple(
        f"{__name__}.candidates.{one}" for one in ("network", "xgb", "private.unchecked")
    ),
)

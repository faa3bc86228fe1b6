"""The quantile attack (Bertran et al., 2023), which needs known non-members and no shadows."""

import numpy as np

from mia_engine.attacks.attack import Attack, Knowledge, Scores, ranked_within
from mia_engine.attacks.evidence import Evidence
from mia_engine.core.errors import NotApplicableError
from mia_engine.core.seeds import subseed
from mia_engine.core.settings import Settings, setting
from mia_engine.data.encoded import Preprocessor

_MOST_FITTED = 5000
_CHUNK = 2000


class QuantileSettings(Settings):
    level: float = setting(
        0.9,
        "The quantile of the non-members' confidence that each record is measured against.",
        stops=(0.6, 0.75, 0.9, 0.95, 0.99),
        main=True,
    )
    leaf: int = setting(
        20, "The fewest non-members that a tree takes a quantile over.", stops=(5, 10, 20, 50, 100)
    )


def above_usual(features: np.ndarray, fit: np.ndarray, known: np.ndarray, seed: int) -> np.ndarray:
    """Each record's `fit`, less what the `known` rows predict for it. No row predicts itself.

    Quantiles need large leaves, which blur the mean, so small leaves take that out first.
    """
    from sklearn.ensemble import ExtraTreesRegressor

    forest = ExtraTreesRegressor(
        60, min_samples_leaf=2, max_features=0.7, bootstrap=True, oob_score=True, random_state=seed
    ).fit(features[known], fit[known])
    usual = forest.predict(features)
    usual[known] = forest.oob_prediction_
    return np.asarray(fit - usual)


def above_quantile(
    features: np.ndarray, fit: np.ndarray, known: np.ndarray, settings: QuantileSettings, seed: int
) -> np.ndarray:
    """How far each record's `fit` lies above its upper quantile, in units of its own spread.

    A quantile regression forest (Meinshausen, 2006) is fitted on the `known` rows: a record's
    quantiles are those of the known rows, weighted by how often they share its leaf.
    """
    from scipy.sparse import csr_array
    from sklearn.ensemble import ExtraTreesRegressor

    known = known[np.argsort(fit[known], kind="stable")]
    forest = ExtraTreesRegressor(
        50, min_samples_leaf=settings.leaf, max_features=0.33, random_state=seed
    ).fit(features[known], fit[known])
    starts = np.cumsum([0, *(tree.tree_.node_count for tree in forest.estimators_)])

    def leaves(rows: np.ndarray) -> csr_array:
        places = forest.apply(rows) + starts[:-1]
        cells = np.ones(places.size), places.ravel(), np.arange(len(rows) + 1) * places.shape[1]
        return csr_array(cells, shape=(len(rows), starts[-1]))

    fitted = leaves(features[known])
    shares = (fitted / np.maximum(fitted.sum(axis=0), 1)).T / len(forest.estimators_)
    quantiles = []
    for rows in np.array_split(features, 1 + len(features) // _CHUNK):
        below = (leaves(rows) @ shares).toarray().cumsum(axis=1)
        quantiles.append([(below >= level).argmax(axis=1) for level in (0.5, settings.level)])
    middle, upper = fit[known][np.hstack(quantiles)]
    # Where the two coincide, as for a saturated output, the common spread stands in.
    return (fit - upper) / (upper - middle + 0.5 * fit[known].std() + 1e-12)


def _run(evidence: Evidence, settings: QuantileSettings) -> Scores:
    records, half, fit = evidence.records, evidence.halves, evidence.signals.fit
    if records.features.columns.empty:
        raise NotApplicableError("It needs columns that describe the records.")
    encoded = records.encoded_with_labels
    features = Preprocessor.fit(encoded).transform(encoded).astype(np.float32)
    values = np.empty(records.audited)
    for judged in (half == 0, half == 1):
        known = np.flatnonzero(~judged & ~records.member)[:_MOST_FITTED]
        rows, seed = np.append(known, np.flatnonzero(judged)), subseed(evidence.seed, "quantile")
        shown, first = features[rows], np.arange(len(known))
        excess = above_usual(shown, fit[rows], first, seed)
        values[judged] = above_quantile(shown, excess, first, settings, seed)[len(known) :]
    return Scores(ranked_within(values, half), half)


QUANTILE = Attack(
    "quantile",
    "Quantile",
    "Learns how sure the model usually is of records like this one that it never saw.",
    QuantileSettings,
    _run,
    seconds=lambda _, size: 1 + 3e-4 * size.records,
    knows=Knowledge.EXAMPLES,
    colour="#117733",
    dash="longdash",
    cross_fitted=True,
)

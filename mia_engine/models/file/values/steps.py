"""What scikit-learn's encoders, scalers and other steps hold of their training rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn import decomposition, impute, preprocessing
from sklearn.feature_extraction import DictVectorizer, text

from mia_engine.models.adapters import anatomy
from mia_engine.models.file.columns import components
from mia_engine.models.file.inner import is_fitted
from mia_engine.models.file.parts import HOLDS_NOTHING, FilePart, Held
from mia_engine.models.file.sums import Candidates
from mia_engine.models.file.values import words
from mia_engine.models.file.values.matching import categories_held, numbers_held
from mia_engine.models.file.values.row_matching import rows_held

_STATELESS = (
    "AdditiveChi2Sampler Binarizer FeatureHasher FunctionTransformer GaussianRandomProjection "
    "HashingVectorizer Normalizer PatchExtractor PolynomialCountSketch PolynomialFeatures "
    "RBFSampler SkewedChi2Sampler SparseRandomProjection _ConstantPredictor"
)
_CHOOSE_COLUMNS = "FeatureAgglomeration MissingIndicator SequentialFeatureSelector"
_SCORE_COLUMNS = (
    "GenericUnivariateSelect SelectFdr SelectFpr SelectFwe SelectKBest SelectPercentile"
)
_COMPONENTS = (
    "BernoulliRBM DictionaryLearning FactorAnalysis FastICA IncrementalPCA "
    "LatentDirichletAllocation MiniBatchDictionaryLearning MiniBatchNMF MiniBatchSparsePCA NMF "
    "NeighborhoodComponentsAnalysis PCA SparsePCA TruncatedSVD"
)
_CENTRES = "BisectingKMeans KMeans MeanShift MiniBatchKMeans"
# The kinds of step that hold only averages over the rows, where they keep them, and what those are.
_AVERAGES = (
    (_SCORE_COLUMNS, ("scores_",), "A score for each column"),
    ("VarianceThreshold", ("variances_",), "Each column's variance"),
    ("PowerTransformer", ("lambdas_",) * 3, "A power, a mean and a spread for each column"),
    (_COMPONENTS, ("components_",), "The main patterns among the columns"),
    ("PLSSVD", ("x_weights_",), "The patterns among the columns that follow the label"),
    (_CENTRES, ("cluster_centers_",), "The centre of each cluster"),
    ("Birch", ("subcluster_centers_",), "The centre of each cluster"),
    ("NearestCentroid", ("centroids_",), "The centre of each class"),
    ("GaussianMixture BayesianGaussianMixture", ("means_", "covariances_"), "Each cluster's shape"),
    ("KernelCenterer", ("K_fit_rows_",), "Each training row's mean likeness to the others"),
)


def step_part(step: Any) -> FilePart | None:
    name, kinds = type(step).__name__, {kind.__name__ for kind in type(step).__mro__}
    if kinds & set(_STATELESS.split()) or not is_fitted(step):
        return FilePart(name, HOLDS_NOTHING)
    if kinds & set(_CHOOSE_COLUMNS.split()):
        return FilePart(name, "Only a choice of columns.")
    if isinstance(step, decomposition.PCA) and (part := components.pca_part(step)):
        return part
    for kind, read in _READERS:
        if isinstance(step, kind):
            return replace(read(step), name=name)
    for names, attributes, holds in _AVERAGES:
        if kinds & set(names.split()):
            return _averages(step, attributes, holds)
    if type(step).__module__.startswith("sklearn.linear_model") and hasattr(step, "coef_"):
        return _averages(step, ("coef_",), "A weight for each column")
    return None


def _averages(step: Any, attributes: tuple[str, ...], holds: str) -> FilePart:
    count, held = sum(np.size(getattr(step, name)) for name in attributes), []
    if attributes[0].endswith("centers_"):
        # A cluster of one row has that row for its centre.
        held.append(replace(rows_held("centres", getattr(step, attributes[0])), rows=False))
    holds = f"{holds}: {count:,} averages over the rows."
    return FilePart(type(step).__name__, holds, held=tuple(held), averages=count)


def _holding(holds: str, *held: Held, averages: int = 0) -> FilePart:
    return FilePart("", holds, held=held, averages=averages)


def _categories(encoder: Any) -> list[Held]:
    names = getattr(encoder, "feature_names_in_", None)
    learnt = isinstance(encoder.categories, str)
    return [
        categories_held(
            f"categories of {f'column {at + 1}' if names is None else names[at]}",
            anatomy.listed(known),
            at,
            complete=learnt,
        )
        for at, known in enumerate(encoder.categories_)
    ]


def _about_categories(encoder: Any) -> str:
    count = sum(map(len, encoder.categories_))
    if isinstance(encoder.categories, str):
        return f"Every category that a training row has, {count:,} in all"
    return f"The {count:,} categories that it was given"


def _encoder(encoder: Any) -> FilePart:
    return _holding(f"{_about_categories(encoder)}.", *_categories(encoder))


def _target_encoder(encoder: preprocessing.TargetEncoder) -> FilePart:
    width = len(encoder.encodings_) // len(encoder.categories_)
    held = [
        replace(
            one,
            outcomes=np.column_stack(encoder.encodings_[at * width : (at + 1) * width]),
            outcome_of=partial(_outcomes, encoder.classes_),
        )
        for at, one in enumerate(_categories(encoder))
    ]
    return _holding(f"{_about_categories(encoder)}, and the mean outcome of each.", *held)


def _outcomes(classes: np.ndarray | None, candidates: Candidates) -> np.ndarray:
    labels = candidates.labels[:, None]
    if classes is None:
        return labels.astype(float)
    # It takes a regression's whole numbers for classes.
    own = labels == (classes if labels.dtype.kind == "f" else np.arange(len(classes)))
    return own[:, 1:].astype(float) if len(classes) == 2 else own.astype(float)


def _min_max(scaler: preprocessing.MinMaxScaler) -> FilePart:
    extremes = np.column_stack([scaler.data_min_, scaler.data_max_])
    holds = "The smallest and the largest value of each column."
    return _holding(holds, numbers_held("extremes", list(extremes)))


def _max_abs(scaler: preprocessing.MaxAbsScaler) -> FilePart:
    held = numbers_held("extremes", list(scaler.max_abs_[:, None]), cells=abs)
    return _holding("The value furthest from zero in each column.", held)


def _robust(scaler: preprocessing.RobustScaler) -> FilePart:
    medians = [] if scaler.center_ is None else list(scaler.center_[:, None])
    held = numbers_held("medians", medians, steps=2)
    return _holding("The median and the spread of each column.", held)


def _quantiles(scaler: preprocessing.QuantileTransformer) -> FilePart:
    held = numbers_held("quantiles", list(scaler.quantiles_.T), max(1, scaler.n_quantiles_ - 1))
    holds = f"{scaler.n_quantiles_:,} quantiles of each column, at rows' values or between two."
    return _holding(holds, held)


def _bins(step: preprocessing.KBinsDiscretizer) -> FilePart:
    if step.strategy not in ("uniform", "kmeans"):
        steps = 2 * int(np.lcm.reduce(np.ravel(step.n_bins)))
        held = numbers_held("bin edges", list(step.bin_edges_), steps)
        return _holding("The edges of its bins, each at a row's value or between two.", held)
    held = numbers_held("extremes", [edges[[0, -1]] for edges in step.bin_edges_])
    averages = int(step.n_bins_.sum()) if step.strategy == "kmeans" else 0
    holds = "The edges of its bins, which start and end at each column's extremes."
    return _holding(holds, held, averages=averages)


def _splines(step: preprocessing.SplineTransformer) -> FilePart:
    steps = 1 if str(step.knots) == "uniform" else 2 * (step.n_knots - 1)
    knots = [one.t[step.degree : len(one.t) - step.degree] for one in step.bsplines_]
    holds = "Its knots, which include each column's extremes."
    return _holding(holds, numbers_held("knots", knots, steps))


def _imputer(step: impute.SimpleImputer) -> FilePart:
    fills = step.statistics_
    if step.strategy == "constant":
        return _holding(HOLDS_NOTHING)
    if step.strategy == "mean":
        unsolved = _holding("The mean of each column.", averages=len(fills))
        return components.means_part(step) or unsolved
    if step.strategy == "most_frequent" and fills.dtype == object:
        held = (
            categories_held(f"the commonest value of column {at + 1}", [one], at, complete=False)
            for at, one in enumerate(fills)
        )
        return _holding("The commonest value of each column.", *held)
    what = {"median": "median", "most_frequent": "commonest value"}.get(step.strategy, "filler")
    held_numbers = numbers_held(f"{what}s", list(fills[:, None]), steps=2)
    return _holding(f"The {what} of each column.", held_numbers)


_READERS: tuple[tuple[Any, Callable[[Any], FilePart]], ...] = (
    (preprocessing.TargetEncoder, _target_encoder),
    ((preprocessing.OneHotEncoder, preprocessing.OrdinalEncoder), _encoder),
    (preprocessing.MinMaxScaler, _min_max),
    (preprocessing.MaxAbsScaler, _max_abs),
    (preprocessing.RobustScaler, _robust),
    (preprocessing.QuantileTransformer, _quantiles),
    (preprocessing.KBinsDiscretizer, _bins),
    (preprocessing.SplineTransformer, _splines),
    (impute.SimpleImputer, _imputer),
    (text.CountVectorizer, words.vocabulary_part),
    (text.TfidfTransformer, words.weights_part),
    (DictVectorizer, words.pairs_part),
)

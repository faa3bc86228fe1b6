"""The models inside each of scikit-learn's wrappers, and what a wrapper holds itself."""

from collections.abc import Callable
from typing import Any

from sklearn import ensemble, feature_selection, multiclass
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.linear_model import RANSACRegressor
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.semi_supervised import SelfTrainingClassifier

from mia_engine.models.adapters import anatomy
from mia_engine.models.file.inner import is_fitted
from mia_engine.models.file.wrappers import ensembles, pipelines, single
from mia_engine.models.file.wrappers.common import Opened


def opened(model: Any) -> Opened | None:
    """A wrapper's own parts and the models inside it, or None for any other model."""
    if anatomy.is_sampler(model):
        return pipelines.open_sampler(model)
    if hasattr(model, "imputation_sequence_"):
        return pipelines.open_iterative_imputer(model)
    read = next((read for kinds, read in _WRAPPERS if isinstance(model, kinds)), None)
    if read and not (isinstance(model, _NEVER_FITTED) or is_fitted(model)):
        return [], []
    return read(model) if read else None


_NEVER_FITTED = (
    Pipeline,
    FeatureUnion,
    FrozenEstimator,
    FixedThresholdClassifier,
    feature_selection.SelectFromModel,
)
_WRAPPERS: tuple[tuple[Any, Callable[[Any], Opened]], ...] = (
    (Pipeline, pipelines.open_pipeline),
    (FrozenEstimator, single.open_frozen),
    (ColumnTransformer, pipelines.open_column_transformer),
    (FeatureUnion, pipelines.open_union),
    # The base of every search, halving and other libraries' too, has no public name.
    (GridSearchCV.__bases__, single.open_search),
    (CalibratedClassifierCV, single.open_calibrated),
    ((ensemble.VotingClassifier, ensemble.VotingRegressor), ensembles.open_vote),
    ((ensemble.StackingClassifier, ensemble.StackingRegressor), ensembles.open_stack),
    ((ensemble.BaggingClassifier, ensemble.BaggingRegressor), ensembles.open_bag),
    ((ensemble.AdaBoostClassifier, ensemble.AdaBoostRegressor), ensembles.open_boosted),
    (multiclass.OneVsRestClassifier, ensembles.open_one_against_the_rest),
    (multiclass.OneVsOneClassifier, ensembles.open_one_against_one),
    (multiclass.OutputCodeClassifier, ensembles.open_output_codes),
    (TransformedTargetRegressor, pipelines.open_transformed_target),
    ((FixedThresholdClassifier, TunedThresholdClassifierCV), single.open_threshold),
    ((feature_selection.SelectFromModel, feature_selection.RFE), pipelines.open_selector),
    ((RANSACRegressor, SelfTrainingClassifier), single.open_with_chosen_rows),
    (GaussianProcessClassifier, single.open_gaussian_process),
)

"""The models inside each of scikit-learn's wrappers, and what a wrapper holds itself."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
from sklearn import ensemble, feature_selection, multiclass
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.linear_model import RANSACRegressor
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.model_selection._search import BaseSearchCV
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import TargetEncoder
from sklearn.semi_supervised import SelfTrainingClassifier

from mia_engine.models.adapters import anatomy
from mia_engine.models.file.estimators import bagged
from mia_engine.models.file.inner import FITTED_APART, Convert, Inner, is_fitted
from mia_engine.models.file.parts import FilePart, on_rows, renumbered
from mia_engine.models.file.sums import Candidates
from mia_engine.models.file.values.matching import numbers_held

Opened = tuple[list[FilePart], list[Inner]]

_CROSS_FITTED = (
    "It was trained on a target encoder's cross-fitted values, which the file does not have."
)
_RESAMPLED = "A sampler before it dropped, repeated or made up some of its training rows."
_OUT_OF_FOLD = "It was trained on out-of-fold predictions, by models that the file does not have."


def opened(model: Any) -> Opened | None:
    """A wrapper's own parts and the models inside it, or None for any other model."""
    if anatomy.is_sampler(model):
        return _sampler(model)
    if hasattr(model, "imputation_sequence_"):
        return _iterative_imputer(model)
    read = next((read for kinds, read in _WRAPPERS if isinstance(model, kinds)), None)
    if read and not (isinstance(model, _NEVER_FITTED) or is_fitted(model)):
        return [], []
    return read(model) if read else None


def _own(model: Any, holds: str, **more: Any) -> list[FilePart]:
    return [FilePart(type(model).__name__, holds, **more)]


def _transforming(step: Any) -> Convert:
    # A step may write over its input, which other parts share.
    return on_rows(lambda rows: step.transform(rows.copy()))


def _relabelling(change: Callable[[np.ndarray], np.ndarray]) -> Convert:
    return lambda candidates: replace(candidates, labels=change(candidates.labels))


def _with_its_classes(outer: Any, inner: Any, *, numbered: bool = False) -> Convert:
    """An inner model may lack a rare class. A `numbered` one was taught the classes' places."""
    every, own = (getattr(one, "classes_", None) for one in (outer, inner))
    if every is None or own is None or len(own) == len(every):
        return lambda candidates: candidates
    numbered = numbered or not set(own) <= set(every)
    kept = own if numbered else [list(every).index(one) for one in own]
    return _relabelling(partial(renumbered, kept=kept))


def _pipeline(model: Pipeline) -> Opened:
    inside, before = [], Inner(None, saw_all=True)
    for name, step in model.steps:
        if step is None or isinstance(step, str):
            continue
        sampler = anatomy.is_sampler(step)
        hands_on = None if sampler else _transforming(step)
        inside.append(replace(before, model=step, step=name, hands_on=hands_on))
        if sampler:
            before = Inner(None, inexact=_RESAMPLED)
        elif _cross_fits(step):
            before = replace(before, inexact=before.inexact or _CROSS_FITTED)
    return [], inside


def _cross_fits(step: Any) -> bool:
    if isinstance(step, FrozenEstimator):
        return False
    if isinstance(step, Pipeline):
        return any(_cross_fits(one) for _, one in step.steps)
    has_branches = is_fitted(step) or isinstance(step, FeatureUnion)
    branches = anatomy.branches(step, 0) if has_branches else []
    return isinstance(step, TargetEncoder) or any(_cross_fits(one.model) for one in branches)


def _column_transformer(model: ColumnTransformer) -> Opened:
    names, inside = getattr(model, "feature_names_in_", None), []
    steps = {id(one): name for name, one, _ in model.transformers_}
    for step, columns, flat in anatomy.branches(model, 0):
        if not anatomy.is_passthrough(step):
            takes = on_rows(partial(anatomy.columns_of, columns=columns, flat=flat))
            own = () if names is None else tuple(map(str, names[columns]))
            inside.append(Inner(step, takes, step=steps[id(step)], columns=own))
    return [], inside


def _union(model: FeatureUnion) -> Opened:
    fitted = [(name, one) for name, one in model.transformer_list if not isinstance(one, str)]
    return [], [Inner(one, step=name) for name, one in fitted]


def _search(model: Any) -> Opened:
    best = [Inner(model.best_estimator_)] if hasattr(model, "best_estimator_") else []
    return _own(model, "A score for each setting that it tried, averaged over rows."), best


def _calibrated(model: CalibratedClassifierCV) -> Opened:
    folds, inside = model.calibrated_classifiers_, []
    # A splitter of the user's own may hold back any share.
    share = 1 - 1 / len(folds) if len(folds) > 1 else 1.0
    regular = isinstance(model.cv, int | None) or type(model.cv).__name__.endswith("KFold")
    uneven = len(folds) > 1 and (not regular or hasattr(model.cv, "n_repeats"))
    for number, fold in enumerate(folds, 1):
        inner = Inner(fold.estimator, _with_its_classes(model, fold.estimator))
        if isinstance(model.cv, str):
            inner = replace(inner, inexact=FITTED_APART)
        elif len(folds) > 1:
            inexact = "Its fold held back an unknown share of the rows." if uneven else ""
            inner = replace(inner, role=f"fold {number}", share=share, inexact=inexact)
        inside.append(inner)
    if model.method != "isotonic":
        return _own(model, "One or two numbers for each class, which adjust its scores."), inside
    held = tuple(
        numbers_held(
            "scores",
            [one.X_thresholds_ for one in fold.calibrators],
            cells=partial(_calibrated_scores, fold.estimator),
        )
        for fold in folds
    )
    return _own(model, "The scores of the rows at which its curve bends.", held=held), inside


def _calibrated_scores(model: Any, rows: Any) -> np.ndarray:
    if hasattr(model, "decision_function"):
        return np.asarray(model.decision_function(rows.copy()))
    scores = np.asarray(model.predict_proba(rows.copy()))
    return scores[:, 1:] if scores.shape[1] == 2 else scores


def _named_members(model: Any) -> list[Inner]:
    names = [name for name, one in model.estimators if not isinstance(one, str)]
    fitted = [one for one in model.estimators_ if not isinstance(one, str)]
    inexact = FITTED_APART if isinstance(getattr(model, "cv", None), str) else ""
    pairs = zip(names, fitted, strict=True)
    return [Inner(one, step=name, inexact=inexact) for name, one in pairs]


def _vote(model: Any) -> Opened:
    return [], _named_members(model)


def _stack(model: Any) -> Opened:
    last = Inner(model.final_estimator_, _transforming(model), role="last model")
    if not isinstance(model.cv, str):
        change = partial(_out_of_fold, model.final_estimator_)
        last = replace(last, inexact=_OUT_OF_FOLD, change=change)
    return [], [*_named_members(model), last]


def _out_of_fold(last: Any, part: FilePart) -> FilePart:
    """Nobody can replay its rows. A linear model's few weights may be passed over, as averages."""
    if not (part.sums or part.network):
        return part
    part = replace(part, sums=None, network=None)
    if not part.held and (weights := getattr(anatomy.steps(last)[-1], "coef_", None)) is not None:
        holds = "Weights that were fitted to the other models' out-of-fold predictions."
        return replace(part, holds=holds, averages=np.size(weights))
    return replace(part, unread=_OUT_OF_FOLD)


def _bag(model: Any) -> Opened:
    def member(number: int, one: Any, columns: np.ndarray) -> Inner:
        relabel = _with_its_classes(model, one, numbered=True)
        pick = on_rows(lambda rows: _as_matrix(rows)[:, columns])
        return Inner(
            one,
            lambda candidates: pick(relabel(candidates)),
            role=f"model {number}",
            change=lambda part: bagged(part.of_some_members(), model),
        )

    members = zip(model.estimators_, model.estimators_features_, strict=True)
    inside = [member(number, *one) for number, one in enumerate(members, 1)]
    if not model.oob_score:
        return [], inside
    unread = "Out-of-bag predictions are read only for a bag of trees."
    return _own(model, "An out-of-bag prediction for every training row.", unread=unread), inside


def _as_matrix(rows: Any) -> Any:
    return rows.tocsr() if hasattr(rows, "tocsr") else np.asarray(rows)


def _boosted(model: Any) -> Opened:
    inexact = "It was trained on rows that boosting had weighted or drawn anew."
    return [], [
        Inner(one, on_rows(_as_matrix), role=f"round {number}", inexact=inexact)
        for number, one in enumerate(model.estimators_, 1)
    ]


def _of_two_classes(model: Any, sides: np.ndarray, role: str) -> Inner:
    """`sides` has its label for each of the outer model's classes, or -1 if it saw none of them."""
    takes = _relabelling(lambda labels: np.append(sides, -1)[labels])
    return Inner(model, takes, role=role, of_some_classes=bool((sides < 0).any()))


def _one_against_the_rest(model: Any) -> Opened:
    places = np.arange(len(model.classes_))
    ones = places[-len(model.estimators_) :]
    return [], [
        _of_two_classes(one, (places == place).astype(int), f"class {place + 1}")
        for place, one in zip(ones, model.estimators_, strict=True)
    ]


def _one_against_one(model: Any) -> Opened:
    places = np.arange(len(model.classes_))
    return [], [
        _of_two_classes(one, renumbered(places, pair), f"classes {pair[0] + 1} and {pair[1] + 1}")
        for pair, one in zip(combinations(places.tolist(), 2), model.estimators_, strict=True)
    ]


def _output_codes(model: Any) -> Opened:
    return [], [
        _of_two_classes(one, (model.code_book_[:, at] > 0).astype(int), f"code {at + 1}")
        for at, one in enumerate(model.estimators_)
    ]


def _transformed_target(model: TransformedTargetRegressor) -> Opened:
    def transformed(labels: np.ndarray) -> np.ndarray:
        return np.ravel(model.transformer_.transform(labels.reshape(-1, 1).copy()))

    def labels_as_rows(candidates: Candidates) -> Candidates:
        return replace(candidates, rows=candidates.labels.reshape(-1, 1))

    return [], [
        Inner(model.transformer_, labels_as_rows, role="labels"),
        Inner(model.regressor_, _relabelling(transformed)),
    ]


def _threshold(model: Any) -> Opened:
    inner = Inner(getattr(model, "estimator_", model.estimator))
    if isinstance(model, FixedThresholdClassifier):
        return [], [inner]
    if isinstance(model.cv, str) or not model.refit:
        inner = replace(inner, inexact=FITTED_APART)
    return _own(model, "A threshold, and its scores averaged over rows."), [inner]


def _frozen(model: FrozenEstimator) -> Opened:
    return [], [Inner(model.estimator, inexact=FITTED_APART)]


def _selector(model: Any) -> Opened:
    if isinstance(model, feature_selection.RFE):
        return [], [Inner(model.estimator_, _transforming(model))]
    fitted = getattr(model, "estimator_", model.estimator)
    return [], [Inner(fitted, inexact=FITTED_APART if model.prefit else "")]


def _on_chosen_rows(model: Any) -> Opened:
    inexact = "It was trained on rows that the model around it chose or labelled."
    return [], [Inner(model.estimator_, inexact=inexact)]


def _gaussian_process(model: GaussianProcessClassifier) -> Opened:
    return [], [Inner(model.base_estimator_)]


def _sampler(model: Any) -> Opened:
    """Its inner models, such as SMOTE's neighbours, hold the rows of some class."""
    inside = [Inner(one, inexact=_RESAMPLED) for one in _learnt_models(model)]
    return _own(model, "How many rows each class had, and the places of any that it kept."), inside


def _learnt_models(model: Any) -> Iterator[Any]:
    for name, value in vars(model).items():
        for one in value if isinstance(value, list) else [value]:
            if name.endswith("_") and anatomy.is_estimator(one) and is_fitted(one):
                yield one


def _iterative_imputer(model: Any) -> Opened:
    fitted = [one.estimator for one in model.imputation_sequence_]
    holds = "A model of each column, fitted on the others."
    if all(hasattr(one, "coef_") and not anatomy.stores_rows(one) for one in fitted):
        # Each round refits the same models.
        weights = {one.feat_idx: one.estimator.coef_.size for one in model.imputation_sequence_}
        own = _own(model, holds, averages=sum(weights.values()))
    else:
        own = _own(model, holds, unread="Its models were trained on values that it filled in.")
    return own, [Inner(model.initial_imputer_)]


_NEVER_FITTED = (
    Pipeline,
    FeatureUnion,
    FrozenEstimator,
    FixedThresholdClassifier,
    feature_selection.SelectFromModel,
)
_WRAPPERS: tuple[tuple[Any, Callable[[Any], Opened]], ...] = (
    (Pipeline, _pipeline),
    (FrozenEstimator, _frozen),
    (ColumnTransformer, _column_transformer),
    (FeatureUnion, _union),
    (BaseSearchCV, _search),
    (CalibratedClassifierCV, _calibrated),
    ((ensemble.VotingClassifier, ensemble.VotingRegressor), _vote),
    ((ensemble.StackingClassifier, ensemble.StackingRegressor), _stack),
    ((ensemble.BaggingClassifier, ensemble.BaggingRegressor), _bag),
    ((ensemble.AdaBoostClassifier, ensemble.AdaBoostRegressor), _boosted),
    (multiclass.OneVsRestClassifier, _one_against_the_rest),
    (multiclass.OneVsOneClassifier, _one_against_one),
    (multiclass.OutputCodeClassifier, _output_codes),
    (TransformedTargetRegressor, _transformed_target),
    ((FixedThresholdClassifier, TunedThresholdClassifierCV), _threshold),
    ((feature_selection.SelectFromModel, feature_selection.RFE), _selector),
    ((RANSACRegressor, SelfTrainingClassifier), _on_chosen_rows),
    (GaussianProcessClassifier, _gaussian_process),
)

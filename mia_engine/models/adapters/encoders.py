"""The categories and words that a scikit-learn model is given, and never learnt."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder

from mia_engine.data.inputs import Inputs, Table
from mia_engine.models.adapters import anatomy
from mia_engine.models.adapters.adapter import Unknown
from mia_engine.models.adapters.boosted import library_of
from mia_engine.models.adapters.boosted_categories import not_listed
from mia_engine.models.adapters.features import Features
from mia_engine.models.adapters.origins import by_column, users_columns
from mia_engine.models.file.values.words import keeps_every_word

_ENCODERS = (OneHotEncoder, OrdinalEncoder, TargetEncoder)

Names = Sequence[str | None]
Found = Iterator[tuple[str | None, Unknown]]


def unknown_to(model: Any, features: Features, inputs: Inputs) -> dict[str, Unknown]:
    """A column that the pipeline itself makes, before it encodes it, goes by its name there."""
    if not _looks_up(model):
        return {}
    rows = features.arguments(inputs)(slice(None))
    return by_column(_along(model, rows, users_columns(features, inputs)))


def unknown_cells(cells: Any, categories: Iterable[Any]) -> np.ndarray:
    """An empty cell is unknown to an encoder that saw none, or saw None where it is NaN."""
    cells = pd.Series(cells).astype(object)
    known = set(map(_key, categories))
    unknown = np.array([_key(cell) not in known for cell in cells])
    return np.where(cells.isna() & ~unknown, np.nan, unknown)


def unknown_words(texts: Iterable[Sequence[str]], vocabulary: Collection[str]) -> np.ndarray:
    return np.array(
        [
            sum(word not in vocabulary for word in words) / len(words) if len(words) else np.nan
            for words in texts
        ]
    )


def _key(cell: Any) -> Any:
    return pd.NA if cell is not None and pd.isna(cell) else cell


def _looks_up(model: Any) -> bool:
    """Whether anything in it has a list of categories or words."""
    return any(
        isinstance(step, (*_ENCODERS, CountVectorizer))
        or getattr(step, "is_categorical_", None) is not None
        or _is_boosted(step)
        or any(_looks_up(one.model) for one in anatomy.branches(step, 0))
        for step in anatomy.steps(model)
    )


def _along(model: Any, rows: Any, names: Names) -> Found:
    chain, sampled = anatomy.steps(model, samplers=True), False
    while any(map(_looks_up, chain)):
        step, *chain = chain
        for name, one in _within(step, rows, names):
            yield name, replace(one, pruned=one.pruned or sampled)
        if anatomy.is_sampler(step):
            sampled = True  # It may have left records out of the training.
        elif any(map(_looks_up, chain)):
            before, rows = rows, step.transform(rows)
            names = _names_after(step, before, names, rows)


def _within(step: Any, rows: Any, names: Names) -> Found:
    if isinstance(step, _ENCODERS):
        table, chosen = _table(rows), not isinstance(step.categories, str)
        for at, known in enumerate(step.categories_):
            shares = unknown_cells(table.iloc[:, at], anatomy.listed(known))
            yield names[at], Unknown(shares, pruned=chosen)
    elif isinstance(step, CountVectorizer):
        yield names[0], _words(step, rows)
    elif getattr(step, "is_categorical_", None) is not None:
        yield from _within(step._preprocessor, rows, names)
    elif _is_boosted(step):
        if isinstance(rows, pd.DataFrame):
            for column, one in _to_boosted(step, Table(rows)).items():
                yield dict(zip(map(str, rows.columns), names, strict=True)).get(column), one
    else:
        bagged = hasattr(step, "estimators_features_")
        for model, columns, flat in anatomy.branches(step, len(names)):
            if _looks_up(model):
                given = np.asarray(_table(rows)) if bagged else rows
                taken = anatomy.columns_of(given, columns, flat)
                for name, one in _along(model, taken, [names[at] for at in columns]):
                    yield name, replace(one, pruned=one.pruned or bagged)


def _is_boosted(step: Any) -> bool:
    return anatomy.is_xgboost(step) or library_of(step, inherited=True) is not None


def _to_boosted(step: Any, inputs: Table) -> Mapping[str, Unknown]:
    if not (library := library_of(step, inherited=True)):
        return not_listed(anatomy.features_of(step), inputs)
    adapter = library.adapt(step)
    if not adapter.unknown:
        return {}
    # The columns are the very ones that it was fitted on, but LightGBM changes their names.
    adapter = replace(adapter, features=replace(adapter.features, names=None, keeps_table=True))
    settled = adapter.settle(adapter, inputs) if adapter.settle else adapter
    return adapter.unknown(settled.features, inputs)


def _words(vectorizer: CountVectorizer, texts: Iterable[str]) -> Unknown:
    """Its shortest n-grams say most: a new pair of known words is no unknown word."""
    shortest = copy(vectorizer)
    shortest.ngram_range = (vectorizer.ngram_range[0],) * 2
    shares = unknown_words(map(shortest.build_analyzer(), texts), vectorizer.vocabulary_)
    return Unknown(shares, words=True, pruned=not keeps_every_word(vectorizer))


def _table(rows: Any) -> pd.DataFrame:
    return pd.DataFrame(rows.toarray() if hasattr(rows, "toarray") else rows)


def _names_after(step: Any, before: Any, names: Names, after: Any) -> Names:
    """The user's column behind each that a step gives, or else the name that the step gives it."""
    width = after.shape[1] if getattr(after, "ndim", 1) > 1 else 1
    given = list(getattr(before, "columns", (f"x{at}" for at in range(len(names)))))
    own = dict(zip(given, names, strict=False))
    if isinstance(step, ColumnTransformer):
        # Its outputs' names have a prefix, and its branches may have no names at all.
        found: list[str | None] = []
        for model, columns, flat in anatomy.branches(step, len(names)):
            rows, inner = anatomy.columns_of(before, columns, flat), [names[at] for at in columns]
            for one in (one for one in anatomy.steps(model) if hasattr(one, "transform")):
                earlier, rows = rows, one.transform(rows)
                inner = list(_names_after(one, earlier, inner, rows))
            found += inner
        return found
    if isinstance(after, pd.Series) and after.name in own:
        return [own[after.name]]
    if isinstance(after, pd.DataFrame) and set(after.columns) & set(own):
        return [own.get(name, str(name)) for name in after.columns]
    if hasattr(step, "get_feature_names_out") and not isinstance(step, FunctionTransformer):
        made = step.get_feature_names_out(getattr(step, "feature_names_in_", given))
        return [own.get(name, str(name)) for name in made]
    if width == len(names):
        return names
    return [f"column {at + 1} of {type(step).__name__}" for at in range(width)]

"""Recognising the columns that Spark, tidymodels, H2O, PyCaret and people's own scripts write."""

from collections.abc import Collection, Iterable, Iterator

import numpy as np
import pandas as pd

from mia_engine.data.class_order import Order
from mia_engine.data.labels import AS_DIGITS, canonical, canonical_cells, fold
from mia_engine.data.readers.limits import LIMITS
from mia_engine.data.readers.notes import Note
from mia_engine.data.readers.numbered import are_numbered, classes_of_columns
from mia_engine.data.readers.output_names import names_certainty
from mia_engine.data.readers.places import quoted
from mia_engine.data.readers.strings import is_text
from mia_engine.data.readers.vectors import is_vector, vector_width

LABELS = ("y_true", "true_label", "truth", "actual", "target", "y", "class", "outcome")
MEMBERS = ("is_member", "membership", "in_train", "is_train", "split", "set", "partition")
_PREDICTIONS = (
    *(".pred_class", ".pred", "predict", "prediction_label"),
    *("y_pred", "predicted", "predicted_label", "predicted_class", "pred", "pred_label"),
)
_SINGLE_SCORES = (
    *("prediction_score", "probability", "proba", "y_prob", "y_proba", "y_score"),
    *("confidence", "score"),
)
_VECTORS = ("probability", "probabilities", "probs", "proba")
# These name outputs and nothing else, so a bad cell under one is reported.
_SURE_PREFIXES = (
    ".pred_",
    "prediction_score_",
    "proba_",
    "probability_",
    "prob.",
    "prob ",
    "proba ",
    "probability ",
)
# These may name features too, so their values must look like outputs. H2O writes p0 for the class
# 0, and for a class that is not a whole number its name alone.
_LIKELY_PREFIXES = ("score_", "pred_", "p_", "prob", "p", "")


class Search:
    """Adds to `roles` those of other columns, with `notes` on `guesses` and omissions."""

    def __init__(self, table: pd.DataFrame, roles: dict[str, str]) -> None:
        self.table, self.roles = table, roles
        self.notes: list[Note] = []
        self.guesses: set[str] = set()

    def complete(self, chosen: Collection[str], classes: Collection[str] | None) -> None:
        """The columns whose roles the user has `chosen` keep them."""
        roles = self.roles
        # A column may be called `loss` and be no output, so that name alone ends no search.
        documented = any(
            role.startswith(("prob", "logit", "conf")) or (role == "loss" and name in chosen)
            for name, role in roles.items()
        )
        if not documented:
            self.by_name("prediction", _PREDICTIONS)
        if classes is None:
            self.member_and_label(needs_label="loss" not in roles.values() or self._may_answer())
        label = self.column("label")
        labels = pd.Series(list(classes or ()), dtype=object)
        if label is not None and label.nunique() <= LIMITS["classes"]:
            labels = canonical_cells(label)
        if len(labels):
            if not documented:
                self.outputs(labels)
            self.top_score(labels, chosen)
            self.name_the_classes(label if classes is None else tuple(classes))
        self.leave_out_vectors()

    def _may_answer(self) -> bool:
        """Whether there may be outputs that mean nothing without a label."""
        return any(
            role.startswith(("prob", "logit", "pred")) for role in self.roles.values()
        ) or any(key.startswith(_SURE_PREFIXES) or key in _SINGLE_SCORES for key in self.free)

    def name_the_classes(self, given: pd.Series | Order | None) -> None:
        """Give each output that has only a number, or not even that, its class."""
        for kind in ("prob", "logit"):
            columns = {
                role.partition("_")[2]: name
                for name, role in self.roles.items()
                if role.partition("_")[0] == kind
            }
            if given is not None and (named := classes_of_columns(self.table, columns, given)):
                self.roles.update({name: f"{kind}_{own}" for name, own in named.items()})
                if "" not in columns:
                    self.noted(named, "the classes in sorted order")

    @property
    def free(self) -> dict[str, str]:
        """The columns that have no role yet, by their folded names."""
        return {fold(name): name for name in self.table if name not in self.roles}

    def column(self, role: str) -> pd.Series | None:
        return next((self.table[name] for name, own in self.roles.items() if own == role), None)

    def first_free(self, names: Iterable[str]) -> str | None:
        free = self.free
        return next((free[name] for name in names if name in free), None)

    def by_name(self, role: str, names: Iterable[str]) -> str | None:
        if role not in self.roles.values() and (found := self.first_free(names)):
            self.roles[found] = role
            return found
        return None

    def guessed(self, names: Collection[str], meaning: str) -> None:
        self.guesses.update(names)
        self.noted(names, meaning)

    def noted(self, names: Iterable[str], meaning: str) -> None:
        message = f"We took {quoted(names, 4)} for {meaning}. If that is wrong, set data.roles."
        self.notes.append(("guessed-column", message))

    def leave_out(self, names: list[str], reason: str) -> None:
        self.roles.update(dict.fromkeys(names, "ignore"))
        self.notes.append(
            ("column-left-out", f"Left out of the audit: {quoted(names, 6)}. {reason}")
        )

    def member_and_label(self, *, needs_label: bool) -> None:
        if member := self.by_name("member", MEMBERS) or self.by_name("member", self._with_train()):
            self.guessed([member], "the mark of who is a member")
        if needs_label and (
            label := self.by_name("label", LABELS)
            or self.by_name("label", self._like_the_prediction())
        ):
            self.guessed([label], "the true label")

    def _with_train(self) -> Iterator[str]:
        """The columns of a few words, of which one is "train"."""
        for key, name in self.free.items():
            few = is_text(column := self.table[name]) and column.nunique() <= 4
            if few and {"train", "training"} & set(map(canonical, column.unique())):
                yield key

    def _like_the_prediction(self) -> list[str]:
        """The column that plainly agrees with the predicted classes, if just one does."""
        if "label" in self.roles.values() or (predicted := self._predicted()) is None:
            return []
        distinct, found = predicted.nunique(), []
        if 2 <= distinct <= len(predicted) / 5:
            found = [
                key
                for key, name in self.free.items()
                if distinct <= self.table[name].nunique() <= 2 * distinct
                and agrees_beyond_chance(predicted, self.table[name])
            ]
        return found if len(found) == 1 else []

    def _predicted(self) -> pd.Series | None:
        """The prediction, or else the class whose output is the highest."""
        if (predicted := self.column("prediction")) is not None:
            return predicted
        for prefix in _SURE_PREFIXES:
            group = {
                name: key.removeprefix(prefix)
                for key, name in self.free.items()
                if key.startswith(prefix)
            }
            if len(group) > 1:
                scores = self.table[list(group)].apply(pd.to_numeric, errors="coerce")
                return scores.fillna(0).idxmax(axis=1).map(group)
        return None

    def outputs(self, labels: pd.Series) -> None:
        vector = self.first_free(_VECTORS)
        if vector and is_vector(self.table[vector]):
            places = map(str, range(vector_width(self.table[vector])))
            if _cover(set(places), labels):
                self.roles[vector] = "prob"
            else:
                fix = "Give each class a column of its own, named prob_<class>."
                self.leave_out([vector], f"The labels do not count its entries from 0. {fix}")
            return
        for prefix in (*_SURE_PREFIXES, *_LIKELY_PREFIXES):
            if self._class_columns(prefix, labels):
                return
        free = self.free
        names = [free[key] for key in _SINGLE_SCORES if key in free]
        if self.column("prediction") is not None:
            names += filter(names_certainty, free.values())
        for name in names:
            self._single_score(name, labels)
            if name in self.roles:
                return

    def _class_columns(self, prefix: str, labels: pd.Series) -> bool:
        """Take the columns with this prefix as each class's output, if they fit the labels."""
        sure = prefix in _SURE_PREFIXES
        group = {
            canonical(key.removeprefix(prefix)): name
            for key, name in self.free.items()
            if key.startswith(prefix) and key != prefix
        }
        known = {*labels.unique(), *(AS_DIGITS.get(name, name) for name in labels.unique())}
        fitting = {key: name for key, name in group.items() if key in known}
        numbered = prefix != "" and are_numbered(group, known=set(map(canonical, labels.unique())))
        if numbered and (sure or self._sum_to_one(group.values())):
            self.roles.update({name: f"prob_{key}" for key, name in group.items()})
            return True
        one_of_two = len(group) == len(fitting) == 1 and labels.nunique() == 2
        if not (_cover(set(fitting), labels) or one_of_two):
            if len(group) > 1 and prefix and self._sum_to_one(group.values()):
                fix = "Name each prob_<class>, after its label."
                self.leave_out(
                    [*group.values()], f"They look like outputs for other classes. {fix}"
                )
            return False
        kind = "prob"
        if len(group) > 1 and self._sum_to_one(group.values()):
            fitting = group  # With the classes that no record has.
        elif sure or self._sum_to_one(fitting.values()):
            pass
        elif (
            one_of_two
            and prefix
            and self._decides_prediction(self.table[next(iter(fitting.values()))])
        ):
            self.guessed(fitting.values(), "a probability")
        elif prefix == "score_" and not one_of_two and self._are_margins(fitting):
            kind = "logit"
            self.guessed(fitting.values(), "logits")
        else:
            return False
        self.roles.update({name: f"{kind}_{key}" for key, name in fitting.items()})
        return True

    def _sum_to_one(self, names: Iterable[str]) -> bool:
        """In most rows, so that one bad cell is reported, and does not hide the rest."""
        columns = self.table.head(200)[list(names)].apply(pd.to_numeric, errors="coerce")
        fractions = (columns % 1 > 0).any(axis=None)  # Or they are a category, one-hot encoded.
        return bool(fractions and ((columns.sum(axis=1) - 1).abs() < 0.05).mean() >= 0.75)

    def _are_margins(self, columns: dict[str, str]) -> bool:
        scores, predicted = self.table[list(columns.values())], self.column("prediction")
        if any(is_text(column) for _, column in scores.items()):
            return False
        best = np.array(list(columns))[scores.to_numpy().argmax(axis=1)]
        return predicted is None or (best == canonical_cells(predicted)).mean() > 0.95

    def _decides_prediction(self, score: pd.Series) -> bool:
        predicted = self.column("prediction")
        if not _are_shares(score) or predicted is None:
            return _are_shares(score)
        return _splits(score, canonical_cells(predicted))

    def _single_score(self, name: str, labels: pd.Series) -> None:
        if not 2 <= labels.nunique() <= max(2, len(labels) / 2):
            return
        score, predicted = self.table[name], self.column("prediction")
        if "uncertainty" in fold(name):
            return
        if predicted is not None and names_certainty(name) and are_percentages(score):
            if _is_top(score / 100, canonical_cells(predicted), labels):
                self.roles[name] = "confidence"
                self.guessed([name], "the probability of the predicted class, in percent")
        elif fold(name) == "prediction_score" or _are_shares(score):
            if predicted is not None and (
                fold(name) == "prediction_score"
                or _is_top(score, canonical_cells(predicted), labels)
            ):
                # PyCaret 3 gives the predicted class's probability, and PyCaret 4 the second's.
                of_one_class = labels.nunique() == 2 and _splits(score, canonical_cells(predicted))
                self.roles[name] = "prob" if of_one_class else "confidence"
            elif (
                labels.nunique() == 2
                and fold(name) != "confidence"
                and self._decides_prediction(score)
            ):
                self.roles[name] = "prob"
            if name in self.roles and fold(name) != "prediction_score":
                whose = (
                    "the predicted class"
                    if self.roles[name] == "confidence"
                    else "the class that sorts last"
                )
                self.guessed([name], f"the probability of {whose}")

    def top_score(self, labels: pd.Series, chosen: Collection[str]) -> None:
        """Notice a lone `prob` that is the predicted class's, and not the second class's."""
        score = self.column("prob")
        if (
            score is None
            or not _are_shares(score)
            or any("_" in role for role in self.roles.values())
        ):
            return
        other_name = self.first_free(_PREDICTIONS)
        predicted = self.column("prediction")
        predicted = self.table[other_name] if predicted is None and other_name else predicted
        if (
            predicted is not None
            and score.name not in chosen
            and _is_top(score, canonical_cells(predicted), labels)
        ):
            self.roles.update({str(score.name): "confidence", str(predicted.name): "prediction"})
            self.guessed([str(score.name)], f"the probability of the class in {predicted.name!r}")
        elif predicted is None and score.min() >= 0.5 and len(score) >= 20:
            message = (
                f"Column {score.name!r} was read as the probability of the class that sorts last, "
                "but it is never below 0.5. If it is the predicted class's, add a 'prediction' "
                "column: until then, a leak may be missed."
            )
            # A model may well never predict a rare class.
            common = labels.value_counts(normalize=True).max() <= 0.8
            self.notes.append(("model-misread" if common else "guessed-column", message))

    def leave_out_vectors(self) -> None:
        if vectors := [name for name in self.free.values() if is_vector(self.table[name])]:
            self.leave_out(vectors, "Their cells hold vectors.")


def is_pycarets_prediction(table: pd.DataFrame, name: str) -> bool:
    """PyCaret 2 writes `Label` and `Score`, and leaves the true label under its own name."""
    return name == "Label" and "Score" in table


def agrees_beyond_chance(one: pd.Series, other: pd.Series) -> bool:
    ours, theirs = canonical_cells(one), canonical_cells(other)
    chance = (ours.value_counts() * theirs.value_counts()).sum() / len(ours) ** 2
    return bool((ours == theirs).mean() - chance > 0.2 * (1 - chance))


def _cover(classes: set[str], labels: pd.Series) -> bool:
    """Whether nearly every label is among the classes. The stray ones are reported later."""
    inside = labels.isin(classes) | labels.map(AS_DIGITS).isin(classes)
    return len(classes) > 1 and inside.mean() >= 0.9


def are_percentages(column: pd.Series) -> bool:
    return not is_text(column) and 1 < column.min() <= column.max() <= 100


def _are_shares(column: pd.Series) -> bool:
    if is_text(column):
        return False
    return bool(column.dropna().between(0, 1).all() and (column % 1 > 0).any())


def _splits(score: pd.Series, predicted: pd.Series) -> bool:
    """Whether a threshold on the score gives the prediction, as it does for one class's."""
    if predicted.nunique() != 2 or is_text(score):
        return predicted.nunique() == 1 and not is_text(score) and score.max() <= 0.5
    spans = score.groupby(predicted.to_numpy()).agg(["min", "max"])
    return bool(spans["max"].min() <= spans["min"].max())


def _is_top(score: pd.Series, predicted: pd.Series, labels: pd.Series) -> bool:
    """Whether the score can be the predicted class's probability, and cannot be one class's."""
    if not predicted.isin(labels.unique()).any():
        return False
    classes = len({*labels.unique(), *predicted.unique()})
    if classes > 2:
        return bool(score.min() >= 1 / classes - 0.01)
    mirrored = score.where(predicted == predicted.iloc[0], 1 - score)
    return not _splits(score, predicted) and (score.min() >= 0.5 or _splits(mirrored, predicted))

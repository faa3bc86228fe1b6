"""A predictions file: which records were members, and what the model answered for each."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from mia_engine.data.cells import as_numbers
from mia_engine.data.labels import canonical, class_names, fold, sorted_classes
from mia_engine.data.limits import check_limit, check_shape
from mia_engine.data.places import quoted, refuse_any, row_name
from mia_engine.data.tables import find_column, tidy_table
from mia_engine.data.task import Task, could_be_either, is_regression
from mia_engine.errors import InputError
from mia_engine.signals.outputs import Outputs

_MEMBER = ("1", "true", "yes", "train")
_NON_MEMBER = ("0", "false", "no", "test")
_OUTPUT = re.compile(r"(logit|prob)(?:_(.+))?")
_MOST_PROBLEMS = 12
_STANDARD_ERRORS = 5
_ROLES = ("member", "label", "id", "loss", "prediction")


@dataclass(frozen=True)
class Predictions:
    """`labels` index `classes`, or are the true values if there are none.

    Exactly one of `outputs` and `loss` is set.
    """

    member: np.ndarray
    labels: np.ndarray | None
    classes: tuple[str, ...]
    outputs: Outputs | None
    loss: np.ndarray | None
    others: pd.DataFrame
    ids: pd.Series | None
    task_guessed: bool = False


def to_table(table: pd.DataFrame) -> pd.DataFrame:
    """Any DataFrame of predictions, as a file of them would be read."""
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"Predictions must be a pandas DataFrame, not {type(table).__name__}.")
    in_index = [n for n in table.index.names if fold(str(n)) in _ROLES and n not in table.columns]
    return tidy_table(table.reset_index(in_index) if in_index else table)


def parse_predictions(table: pd.DataFrame, task: Task = "auto") -> Predictions:
    """Check a table of predictions, and use the most informative kind of output that it has."""
    table = to_table(table)
    roles = {fold(name): table[name] for name in table.columns if fold(name) in _ROLES}
    _check_each_column(table, roles)
    member = _membership(table[find_column(table, "member")])

    outputs, loss, names, values = None, None, None, None
    classes: list[str] = []
    if found := _output_columns(table):
        kind, columns = found
        label = table[find_column(table, "label")]
        names, classes, outputs = _class_outputs(label, kind, columns)
    elif "loss" in roles:
        loss = _losses(roles["loss"])
        if "label" in roles:
            if is_regression(roles["label"], task):
                values = as_numbers(roles["label"])
            else:
                names = class_names(roles["label"])
                classes = _classes(names)
    elif "prediction" in roles:
        label = table[find_column(table, "label")]
        predicted = roles["prediction"]
        # Ratings are whole numbers, but what a regressor makes of them is not.
        if task == "auto" and could_be_either(label) and is_regression(predicted, task):
            regression = True
        else:
            regression = is_regression(label, task)
        if regression:
            values, outputs = as_numbers(label), Outputs.from_values(as_numbers(predicted))
        else:
            names, classes, outputs = _predicted_labels(label, predicted)
    else:
        raise InputError(
            "The model's outputs are missing. Add a prob_<class> or logit_<class> column for each "
            f"class, or 'prob', 'prediction' or 'loss'. The columns are {quoted(table.columns)}."
        )

    # Unused outputs stay out too: a blind baseline that saw them would not be blind.
    rest = [n for n in table.columns if fold(n) not in _ROLES and not _OUTPUT.fullmatch(fold(n))]
    return Predictions(
        member=member,
        labels=values if names is None else pd.Index(classes).get_indexer(names),
        classes=tuple(classes),
        outputs=outputs,
        loss=loss,
        others=table[rest].reset_index(drop=True),
        ids=roles["id"].reset_index(drop=True) if "id" in roles else None,
        task_guessed=task == "auto"
        and not found
        and "label" in roles
        and could_be_either(roles["label"]),
    )


def _check_each_column(table: pd.DataFrame, roles: dict[str, pd.Series]) -> None:
    """Faults that do not hide each other are reported together."""
    kind, outputs = _output_columns(table) or ("", {})
    checks: list[Callable[[], object]] = [lambda: _membership(table[find_column(table, "member")])]
    if "label" in roles:
        checks.append(lambda: class_names(roles["label"], known=outputs.keys() - {""}))
    checks += [partial(_check_output, kind, column) for column in outputs.values()]
    problems = []
    for check in checks:
        try:
            check()
        except InputError as error:
            problems.append(str(error))
    if problems:
        raise InputError("\n".join(problems[:_MOST_PROBLEMS]))


def _check_output(kind: str, column: pd.Series) -> None:
    values = as_numbers(column)
    if kind == "prob":
        _check_range(column, values)


def _membership(column: pd.Series) -> np.ndarray:
    words = column.map({cell: canonical(cell) for cell in column.unique()})
    unknown = ~words.isin(_MEMBER + _NON_MEMBER)
    refuse_any(column, unknown, "Use 1/0, true/false, yes/no or train/test.")
    member = words.isin(_MEMBER).to_numpy(dtype=bool, copy=True)
    if member.all() or not member.any():
        absent = "non-members" if member.all() else "members"
        raise InputError(
            f"Column {column.name!r} has no {absent}. An audit needs both: records that the model "
            "was trained on (1) and records that it never saw (0)."
        )
    return member


def _output_columns(table: pd.DataFrame) -> tuple[str, dict[str, pd.Series]] | None:
    """The kind of output and each class's column; the class of a bare `prob` is ""."""
    groups: dict[tuple[str, bool], dict[str, pd.Series]] = {}
    for name in table.columns:
        if match := _OUTPUT.fullmatch(fold(name)):
            group = groups.setdefault((match[1], bool(match[2])), {})
            if (key := canonical(match[2] or "")) in group:
                raise InputError(
                    f"Columns {group[key].name!r} and {name!r} are for the same class. Remove one."
                )
            group[key] = table[name]
    # Logits first, since they keep the differences that probabilities round away near 1.
    for kind, named in (("logit", True), ("prob", True), ("logit", False), ("prob", False)):
        if (kind, named) in groups:
            return kind, groups[kind, named]
    return None


def _classes(names: pd.Series) -> list[str]:
    classes = sorted_classes(names)
    check_limit(len(classes), "classes")
    return classes


def _class_outputs(
    label: pd.Series, kind: str, columns: dict[str, pd.Series]
) -> tuple[pd.Series, list[str], Outputs]:
    check_limit(len(columns), "classes")
    names = class_names(label, known=columns.keys() - {""})
    if columns.keys() <= {"0", "1"}:
        names = names.replace({"false": "0", "true": "1"})
    if len(columns) == 1:
        [(name, column)] = columns.items()
        classes = _two_classes(names, name, column)
        values = as_numbers(column)
        if kind == "logit" and 0 <= values.min() < values.max() <= 1:
            raise InputError(
                f"Column {column.name!r} lies between 0 and 1, as probabilities do. If it holds "
                "those, start its name with 'prob'. If not, add a column of zeros as the other "
                "class's logit, and name both logit_<class>."
            )
        if not name:
            _check_direction(names, classes, kind, values)
        both = np.column_stack([1 - values if kind == "prob" else np.zeros_like(values), values])
        matrix = both[:, ::-1] if name == classes[0] else both
    else:
        classes = sorted_classes(columns)
        ordered = [columns[name] for name in classes]
        refuse_any(
            label,
            ~names.isin(classes),
            f"This label has no output column: there are only {quoted(c.name for c in ordered)}. "
            f"Add its {kind}_<class> column, or name the columns after the labels.",
        )
        matrix = np.column_stack([as_numbers(column) for column in ordered])
        if kind == "prob":
            matrix = _distributions(ordered, matrix)
        elif matrix.min() >= 0 and np.allclose(matrix.sum(axis=1), 1, atol=0.02):
            raise InputError(
                "The logit_ columns hold probabilities: each row sums to 1. Name them prob_<class>."
            )
    convert = Outputs.from_probabilities if kind == "prob" else Outputs.from_logits
    return names, classes, convert(matrix)


def _two_classes(names: pd.Series, name: str, column: pd.Series) -> list[str]:
    classes = sorted_classes({*names.unique(), name} - {""})
    if classes in (["0"], ["1"]):
        return ["0", "1"]
    if len(classes) != 2:
        raise InputError(
            f"A single output column, {column.name!r}, needs exactly two classes, but found "
            f"{len(classes):,}: {quoted(classes, 10)}. Give each class a column of its own, named "
            "prob_<class> or logit_<class> after its label."
        )
    return classes


def _check_direction(names: pd.Series, classes: list[str], kind: str, values: np.ndarray) -> None:
    """Other tools sort classes otherwise, and the wrong class's output hides any leak."""
    with np.errstate(invalid="ignore"):  # A constant column has no correlation.
        correlation = np.corrcoef(pd.Series(values).rank(), names == classes[1])[0, 1]
    if correlation < min(-0.2, -_STANDARD_ERRORS / np.sqrt(len(values))):
        first, last = classes
        raise InputError(
            f"Column '{kind}' is read as the output for {last!r}, the class that sorts last, but "
            f"it is clearly higher for {first!r}. Say which class it is for: name it "
            f"'{kind}_{first}' or '{kind}_{last}'."
        )


def _check_range(column: pd.Series, values: np.ndarray) -> None:
    refuse_any(
        column,
        (values < 0) | (values > 1),
        "A probability lies between 0 and 1. If these are logits or log-probabilities, name the "
        "columns logit_<class>; if they are percentages, divide them by 100.",
    )


def _distributions(columns: list[pd.Series], matrix: np.ndarray) -> np.ndarray:
    """Rows that sum to 1, from rows that do so but for rounding."""
    sums = matrix.sum(axis=1)
    error = np.abs(sums - 1)
    if error.max() < 1e-6:
        return matrix
    places = next((n for n in (2, 3, 4) if np.abs(matrix.round(n) - matrix).max() < 1e-7), 5)
    wrong = (error > max(0.01, len(columns) * 0.5 * 10.0**-places) + 1e-6) | (sums == 0)
    if wrong.any():
        at = int(wrong.argmax())
        raise InputError(
            f"The probabilities in {row_name(columns[0], at)} sum to {sums[at]:.4g}, not 1 "
            f"({quoted(column.name for column in columns)}). Give each class one column, and "
            "rename any other that starts with prob_. If these are logits, use logit_<class>."
        )
    return matrix / sums[:, None]


def _losses(column: pd.Series) -> np.ndarray:
    loss = as_numbers(column)
    if loss.max() <= 0:
        fix = "No loss is above zero. If these are log-likelihoods, change their sign."
        refuse_any(column, loss < 0, fix)
    return loss


def _predicted_labels(label: pd.Series, column: pd.Series) -> tuple[pd.Series, list[str], Outputs]:
    if column.dtype != "str":
        fix = "If these are probabilities, name the column 'prob'. For regression, set data.task."
        refuse_any(column, (column % 1 > 0) & ~column.isin(label), f"This is not a class. {fix}")
    names, predicted = class_names(label), class_names(column)
    if not predicted.isin(names.unique()).any():
        raise InputError(
            f"Column {column.name!r} ({quoted(predicted.unique(), 5)}) shares no class with "
            f"{label.name!r} ({quoted(names.unique(), 5)}). Spell the classes alike in both."
        )
    classes = _classes(pd.concat([names, predicted]))
    check_shape(len(names), len(classes))
    one_hot = pd.Index(classes).get_indexer(predicted)[:, None] == np.arange(len(classes))
    return names, classes, Outputs.from_probabilities(one_hot, votes=1)

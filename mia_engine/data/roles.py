"""What each column of an upload probably is, and the table once the user has corrected that."""

import re
from collections.abc import Mapping

import pandas as pd

from mia_engine.data.labels import fold
from mia_engine.errors import InputError

MEMBER, LABEL, NAME, IGNORED = "member or not", "true label", "record's ID", "ignore"
PROBABILITY, LOGIT, PREDICTION, LOSS, GROUP = (
    "probability",
    "logit",
    "prediction",
    "loss",
    "describes the record",
)
NUMBER, CATEGORY, SENTENCE = "number", "category", "sentence"
PREDICTION_ROLES = (MEMBER, LABEL, PROBABILITY, LOGIT, PREDICTION, LOSS, NAME, GROUP, IGNORED)
TABLE_ROLES = (NUMBER, CATEGORY, SENTENCE, IGNORED)

# The contract's name for each role comes first, and then what people also call it.
_NAMES = {
    MEMBER: ("member", "is_member", "membership", "in_train", "is_train", "split", "set"),
    LABEL: ("label", "y_true", "true_label", "target", "y", "class", "truth", "actual"),
    PREDICTION: ("prediction", "y_pred", "predicted", "pred"),
    LOSS: ("loss",),
    NAME: ("id", "record_id", "row_id"),
}
_OUTPUT = re.compile(r"(prob|proba|probability|p|logit)(?:[_. ](.+))?")


def propose_for_predictions(table: pd.DataFrame) -> dict[str, tuple[str, str]]:
    """Each column's role and, for an output, its class."""
    folded = {fold(name): name for name in table}
    roles = dict.fromkeys(table, (GROUP, ""))
    for role, names in _NAMES.items():
        if found := next((folded[name] for name in names if name in folded), None):
            roles[found] = role, ""
    outputs = {name: match for key, name in folded.items() if (match := _OUTPUT.fullmatch(key))}
    proper = {
        name: match
        for name, match in outputs.items()
        if match[1] in ("prob", "logit") and "." not in name
    }
    for name, match in (proper or outputs).items():
        roles[name] = LOGIT if match[1] == "logit" else PROBABILITY, match[2] or ""
    return roles


def contract_names(roles: Mapping[str, tuple[str, str]]) -> dict[str, str]:
    """What each kept column must be called for the reader to take it in its role."""
    reserved = {names[0] for names in _NAMES.values()}
    renamed = {}
    for column, (role, of_class) in roles.items():
        if role in _NAMES:
            renamed[column] = _NAMES[role][0]
        elif role in (PROBABILITY, LOGIT):
            renamed[column] = (
                f"{'prob' if role == PROBABILITY else 'logit'}_{of_class}".removesuffix("_")
            )
        elif role == GROUP:
            taken = fold(column) in reserved or re.fullmatch("(prob|logit)(_.+)?", fold(column))
            renamed[column] = f"their {column}" if taken else column
    names = list(renamed.values())
    if twice := [column for column, name in renamed.items() if names.count(name) > 1]:
        raise InputError(f"These columns have the same role: {', '.join(twice)}. Change one.")
    return renamed


def propose_for_table(table: pd.DataFrame) -> dict[str, str]:
    def role(name: str, column: pd.Series) -> str:
        if fold(name) == "id":
            return IGNORED
        if pd.api.types.is_numeric_dtype(column):
            return NUMBER
        return SENTENCE if column.head(200).str.split().str.len().mean() >= 5 else CATEGORY

    return {name: role(name, column) for name, column in table.items()}


def likely_label(table: pd.DataFrame) -> str:
    folded = {fold(name): name for name in table}
    return str(next((folded[name] for name in _NAMES[LABEL] if name in folded), table.columns[-1]))

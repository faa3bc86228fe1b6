"""Whom a leak hurts: which groups, and which records."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from scipy.special import ndtr

from mia_engine.data.groups import Groups, by_class, by_column
from mia_engine.data.records import Records, is_number
from mia_engine.errors import NotApplicableError
from mia_engine.metrics.significance import auc_test, holm, margin_of_lead
from mia_engine.metrics.summary import parts_of

Json = dict[str, Any]
# Each attack's scores, with its halves if it is cross-fitted.
AllScores = Mapping[str, tuple[np.ndarray, np.ndarray | None]]

SMALLEST_GROUP = 30
_FEW_VALUES = 20
_RANGES = 4
_MOST_COLUMNS = 20


def column_groups(records: Records, column: str) -> Groups:
    cells = records.features[column]
    most = _RANGES if is_number(cells) and cells.nunique() > _FEW_VALUES // 2 else _FEW_VALUES
    return by_column(records, column, most, 1)


def usual_groups(records: Records) -> dict[str, Groups]:
    """Classes, and the columns of a table that has few of them, or else those with few values."""
    groupings = {"class": by_class(records)} if len(records.classes) > 1 else {}
    if records.image:
        return groupings
    features = records.features.drop(columns=[records.text] if records.text else [])
    few = [name for name in features if features[name].nunique() <= _FEW_VALUES]
    numbers = [name for name in features if name not in few and is_number(features[name])]
    for column in (few + numbers)[:_MOST_COLUMNS]:
        with suppress(NotApplicableError):
            groupings.setdefault(column, column_groups(records, column))
    return groupings


def group_leakage(
    member: np.ndarray,
    scores: AllScores,
    groupings: Mapping[str, Groups],
    shown: str,
    *,
    valid: bool,
) -> list[Json]:
    """Each group's AUC under the attack `shown`.

    A group is `flagged` if any attack finds a leak in it, after Holm's correction for all groups
    and attacks, and is `above_rest` if it leaks more than the other records. Small groups are
    marked and not tested. Unless the comparison is `valid`, nothing is flagged.
    """
    rows, tested, p_values, excess = [], [], [], []
    for column, groups in groupings.items():
        for code, name in enumerate(groups.names):
            inside = groups.codes == code
            sizes = {
                "members": int(member[inside].sum()),
                "non_members": int((~member)[inside].sum()),
            }
            row: Json = {
                "column": column,
                "group": name,
                **sizes,
                "flagged": False,
                "above_rest": False,
            }
            found = {attack: _auc(member, *one, inside) for attack, one in scores.items()}
            row["small"] = found[shown] is None
            if own := found[shown]:
                row |= {"auc": own["value"], "auc_interval": own["interval"]}
                tested.append(row)
                p_values.append(
                    min(1, len(found) * min(one["p_value"] for one in found.values() if one))
                )
                excess.append(_excess(own, _auc(member, *scores[shown], ~inside)))
            rows.append(row)
    for row, p_value, more in zip(tested, holm(p_values), holm(excess), strict=True):
        flagged = valid and p_value < 0.05
        row |= {"p_value": p_value, "flagged": flagged, "above_rest": flagged and more < 0.05}
    return rows


def _auc(
    member: np.ndarray, scores: np.ndarray, half: np.ndarray | None, inside: np.ndarray
) -> Json | None:
    member, scores = member[inside], scores[inside]
    parts = parts_of(len(member), None if half is None else half[inside])
    if min(member.sum(), (~member).sum()) < SMALLEST_GROUP or any(
        member[part].all() or not member[part].any() for part in parts
    ):
        return None
    return auc_test(member, scores, parts, seed=0).to_json()


def _excess(group: Json, rest: Json | None) -> float:
    """The one-sided p-value of the group's AUC over the rest's, from their 95% intervals."""
    if rest is None:
        return 1.0
    error = margin_of_lead(group, rest) / 1.96
    return float(ndtr((rest["value"] - group["value"]) / (error + 1e-12)))


def false_alarm_rates(member: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """For each record, the share of non-members that would be accused along with it."""
    others = np.sort(scores[~member])
    return 1 - np.searchsorted(others, scores, "left") / len(others)

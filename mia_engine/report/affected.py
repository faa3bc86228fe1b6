"""Whom the leak touches: groups, then single records."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.report.blocks import Block, Span, Table, Text
from mia_engine.report.case import Case, shortened, words
from mia_engine.review.exposure import SMALLEST_GROUP
from mia_engine.review.side_tables import group_rows
from mia_engine.review.tables import leading_attack, working
from mia_engine.review.verdict import groups_are_alike

Json = dict[str, Any]

_MOST_GROUPS = 30
# The name of a group this small is as good as a record's contents.
_FEWEST_NAMED = 5
_MOST_RECORDS = 10
_MOST_CELLS = 25


def groups(case: Case) -> Iterator[Block]:
    if not working(case.result):
        return
    found, say = case.result.get("groups"), words()["groups"]
    if not found or not found["rows"]:
        yield Text(say["none" if found else "not_yet"])
        return
    every = found["rows"]
    named = [
        row
        for row in every
        if case.review.show_records or row["members"] + row["non_members"] >= _FEWEST_NAMED
    ]
    # A long list keeps the groups that stand out, but is never put in order of leakage.
    first = sorted(range(len(named)), key=lambda at: not named[at]["above_rest"])
    shown = [named[at] for at in sorted(first[:_MOST_GROUPS])]
    yield Text(_tally(every), "lead")
    if not groups_are_alike(case.result.get("baselines", {})):
        yield Text(say["shifted"], "caution")
    if shown:
        rows = [row | {"Group": shortened(row["Group"], 90)} for row in group_rows(shown)]
        yield Table.of(rows, [_span(row) for row in shown], "AUC, 0 to 1")
    caption = say["caption"].format(attack=ATTACKS[found["attack"]].title, least=SMALLEST_GROUP)
    if len(named) < len(every):
        caption += " " + say["unnamed"].format(count=len(every) - len(named), least=_FEWEST_NAMED)
    if len(shown) < len(named):
        caption += " " + say["cut"].format(count=len(named) - len(shown))
    yield Text(caption, "caption")


def records(case: Case) -> Iterator[Block]:
    if not (attacks := working(case.result)):
        return
    say, leading, saved = words()["records"], leading_attack(case.result), case.folder.records()
    if case.level != "leak":
        yield Text(say["no_leak"])
        return
    member, scores = saved["member"], case.folder.scores(leading)
    places = np.flatnonzero(member)
    places = places[np.argsort(-scores[places], kind="stable")[:_MOST_RECORDS]]
    others = int((~member).sum())
    rivals = {name: _rivals(case.folder.scores(name), member, places) for name in attacks}
    agreeing = np.sum([one <= 0.01 * others for one in rivals.values()], axis=0)
    rows = [
        {
            "Row": str(saved["row"][place]),
            "Non-members who look as suspect": f"{rivals[leading][at]:,} of {others:,}",
            "Attacks that pick it out": f"{agreeing[at]} of {len(attacks)}",
        }
        for at, place in enumerate(places)
    ]
    caption = say["caption"].format(attack=ATTACKS[leading].title)
    if tied := int((scores[member] >= scores[places[-1]]).sum()) - len(places):
        caption += f" Other members that tie with the last of these: {tied:,}."
    contents = _contents(case, saved, places) if case.review.show_records else None
    if contents:
        rows = [row | {"Contents": one} for row, one in zip(rows, contents, strict=True)]
    shown = "shown" if contents else "missing" if case.review.show_records else "hidden"
    yield Text(say["unstable"], "caution")
    yield Table.of(rows)
    yield Text(f"{caption} {say[shown]}", "caption")


def _tally(rows: list[Json]) -> str:
    small, leaking, worse = (
        sum(row[key] for row in rows) for key in ("small", "flagged", "above_rest")
    )
    if small == len(rows):
        return "Every group is too small to judge."
    found = (
        f"Groups that leak: {leaking}. Groups that leak more than the rest: {worse or 'none'}."
        if leaking
        else "No leak was shown in any."
    )
    return f"Groups large enough to test: {len(rows) - small} of {len(rows)}. {found}"


def _span(row: Json) -> Span | None:
    if row["small"]:
        return None
    low, high = row["auc_interval"]
    return Span(row["auc"], low, high, 0.5, row["above_rest"])


def _rivals(scores: np.ndarray, member: np.ndarray, places: np.ndarray) -> np.ndarray:
    """How many non-members score at least as high as each of these records."""
    return np.asarray((scores[~member] >= scores[places, None]).sum(axis=1))


def _contents(case: Case, saved: dict[str, np.ndarray], places: np.ndarray) -> list[str] | None:
    if not (case.folder.path / "features.parquet").exists():
        return None
    features, labels = case.folder.features().iloc[places], saved["label"][places]
    described = []
    for at, label in enumerate(labels):
        cells = [f"{name}: {_cell(one)}" for name, one in features.iloc[at, :_MOST_CELLS].items()]
        if features.shape[1] > _MOST_CELLS:
            cells.append(f"and {features.shape[1] - _MOST_CELLS:,} more columns")
        if saved["image"].size:
            cells = ["an image"]
        if case.result["target"]["task"] == "regression":
            cells.insert(0, f"label: {_cell(label)}")
        elif len(saved["classes"]) > 1:
            cells.insert(0, f"class: {saved['classes'][label]}")
        described.append(shortened("; ".join(cells), 700))
    return described if any(described) else None


def _cell(value: Any) -> str:
    if pd.isna(value):
        return "empty"
    return f"{value:.10g}" if isinstance(value, float) else shortened(str(value), 400)

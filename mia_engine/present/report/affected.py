"""Whom the leak touches: groups, then single records."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.core.masked import Masked
from mia_engine.data.withheld import FEW_VALUES, stand_in, withheld_number
from mia_engine.present.contents import with_dates
from mia_engine.present.exposed import CATCHING, NO_LEAK_SHOWN, how_named, most_exposed, whereabouts
from mia_engine.present.figures.own_risk import share_above
from mia_engine.present.groups import (
    HOW_JUDGED,
    WHY_WITHHELD,
    group_rows,
    how_to_read,
    not_tested_lines,
    standing_out,
    unlisted_sentence,
)
from mia_engine.present.own_risk import words as own
from mia_engine.present.protected import can_reveal, revealed
from mia_engine.present.report.blocks import Block, Plot, Span, Table, Text
from mia_engine.present.report.source import ReportSource, shortened
from mia_engine.present.shareable.groups import is_unnamed
from mia_engine.present.tables import Rows
from mia_engine.review.result.groups import Group, Groups

# A synthetic table's report has more else to read.
_MOST_GROUPS, _MOST_GROUPS_OF_A_TABLE = 90, 30
_MOST_RECORDS = 10
_MOST_CELLS = 25


def groups(source: ReportSource) -> Iterator[Block]:
    if not source.result.working:
        return
    found, say = source.result.groups, source.words["groups"]
    if not found:
        yield Text(say["not_yet"])
        return
    if found.rows:
        yield from _tested_groups(source, found)
    else:
        yield Text(say["none"])
    for line in (*source.group_notes, *not_tested_lines(found)):
        yield Text(shortened(line, 600), "caption")


def _tested_groups(source: ReportSource, found: Groups) -> Iterator[Block]:
    every, say = found.rows, source.words["groups"]
    beyond = {row.group for row in source.assessment.groups_beyond}
    counts = Counter(row.column for row in every)

    def is_telling(row: Group) -> bool:
        """A line for each person would say nothing, and bury the groups that do."""
        if row.flagged or row.group in beyond or not row.small:
            return True
        among_few = counts[row.column] <= FEW_VALUES
        if is_unnamed(row):
            return source.show_records and among_few
        # Without its counts, a small group's line has nothing but its name.
        return among_few or row.column in found.asked or not isinstance(row.members, Masked)

    telling = list(filter(is_telling, every))
    # A long list keeps the groups that stand out, then those that could be judged, in columns of
    # few groups first. It is never put in order of leakage.
    worst = {id(row): place for place, row in enumerate(standing_out(source.result)[1])}
    sizes = Counter(row.column for row in telling)
    first = sorted(
        telling, key=lambda row: (worst.get(id(row), len(worst)), row.small, sizes[row.column])
    )[: _MOST_GROUPS_OF_A_TABLE if source.of_a_table else _MOST_GROUPS]
    kept = set(map(id, first))
    shown = [row for row in telling if id(row) in kept or row.column in found.asked]
    yield Text(_tally(every), "lead")
    if not source.result.groups_are_alike:
        yield Text(say["shifted"], "caution")
    counts_mean = how_to_read(every)
    if shown:
        rows = [row | {"Group": shortened(row["Group"], 90)} for row in _rows(source, shown)]
        if all(row.get("Found") == "withheld" for row in rows):
            rows = [{name: one for name, one in row.items() if name != "Found"} for row in rows]
            counts_mean = say["none_found_given"]
        yield Table.of(rows, [_span(row) for row in shown], "AUC, 0 to 1")
    caption = [say["caption"].format(attack=ATTACKS[found.attack].title)]
    caption += [counts_mean, HOW_JUDGED]
    if isinstance(every[0].members, Masked):
        caption.append(say["masked"].format(least=source.review.min_cell))
    if any(row.withheld for row in shown) and not _reveals(source):
        caption.append(WHY_WITHHELD)
    if len(shown) < len(every):
        caption.append(say["cut"].format(count=len(every) - len(shown)))
    if unlisted := sum(found.unlisted.values()):
        caption.append(unlisted_sentence(unlisted))
    yield Text(" ".join(caption), "caption")


def _reveals(source: ReportSource) -> bool:
    return source.show_records and can_reveal(source.folder)


def _rows(source: ReportSource, shown: list[Group]) -> Rows:
    if not _reveals(source):
        return group_rows(shown)
    named = list(shown)
    for column in {row.column for row in shown if row.withheld}:
        places = [at for at, row in enumerate(shown) if row.column == column and row.withheld]
        own = revealed(source.folder, [shown[at] for at in places])
        for at, row in zip(places, own, strict=True):
            # The other pages go by its number.
            number = stand_in(withheld_number(shown[at].group) or 0)
            named[at] = row if row.withheld else row.replace(group=f"{row.group} ({number})")
    return group_rows(named)


def records(source: ReportSource) -> Iterator[Block]:
    """Only the holder's copy lists any."""
    if not (source.show_records and source.result.working):
        return
    say, leading = source.words["records"], source.result.leading_attack
    if source.level != "leak":
        yield Text(f"{NO_LEAK_SHOWN} None are listed.")
        return
    member, scores = source.folder.records()["member"], source.folder.scores(leading)
    found = most_exposed(source.folder, source.result, _MOST_RECORDS)
    places, others = found.places, found.non_members
    where = whereabouts(source.folder, source.result, places)
    rows = [
        {
            **{name: shortened(str(cell), 60) for name, cell in cells.items()},
            "Non-members who look as suspect": f"{found.rivals[leading][at]:,} of {others:,}",
            CATCHING: f"{found.catching[at]} of {len(found.rivals)}",
        }
        for at, cells in enumerate(where.to_dict("records"))
    ]
    caption = f"{say['caption'].format(attack=ATTACKS[leading].title)} {how_named(where)}"
    if tied := int((scores[member] >= scores[places[-1]]).sum()) - len(places):
        caption += f" Other members that tie with the last of these: {tied:,}."
    if contents := _contents(source, places):
        rows = [row | {"Contents": one} for row, one in zip(rows, contents, strict=True)]
    shown = "shown" if contents else "missing"
    yield Text(say["unstable"], "caution")
    yield Table.of(rows)
    yield Text(f"{caption} {say[shown]}", "caption")


def own_risk(source: ReportSource) -> Iterator[Block]:
    """Only figures for everyone together: a report names nobody for their own risk."""
    found = source.result.own_risk
    if not (found and found.records):
        return
    chart = share_above(found, source.review.tolerance)
    yield Text(own.headline(found), "lead")
    for line in own.cautions(source.assessment):
        yield Text(line, "caution")
    yield Text(own.MEANING)
    yield Plot(chart.how_to_read, [chart])
    yield Table.of(own.share_rows(found))
    yield Text(" ".join([*own.basis(source.result), own.LIMITS]), "caption")


def _tally(rows: list[Group]) -> str:
    small = sum(row.small and not row.flagged for row in rows)
    leaking, worse = sum(row.leaks for row in rows), sum(row.leaks_more for row in rows)
    if small == len(rows):
        return "Every group is too small to test."
    found = (
        f"Groups that leak: {leaking}. Groups that leak more than the rest: {worse or 'none'}."
        if leaking
        else "No leak was shown in any."
    )
    return f"Groups large enough to test: {len(rows) - small} of {len(rows)}. {found}"


def _span(row: Group) -> Span | None:
    return None if row.small else Span(row.auc, *row.auc_interval, 0.5, row.leaks_more)


def _contents(source: ReportSource, places: np.ndarray) -> list[str] | None:
    if not (source.folder.path / "features.parquet").exists():
        return None
    saved = source.folder.records()
    features, labels = source.folder.features(), saved["label"][places]
    # A table without columns is read back without its rows.
    features = pd.DataFrame(index=places) if features.empty else with_dates(features, places)
    files, classes, described = source.folder.files(), source.folder.true_classes(), []
    for at, label in enumerate(labels):
        cells = [f"{name}: {_cell(one)}" for name, one in features.iloc[at, :_MOST_CELLS].items()]
        if features.shape[1] > _MOST_CELLS:
            cells.append(f"and {features.shape[1] - _MOST_CELLS:,} more columns")
        if saved["image"].size:
            cells = ["an image" if files is None else str(files[places[at]])]
        if source.result.facts.task == "regression":
            cells.insert(0, f"label: {_cell(label)}")
        elif len(classes) > 1:
            cells.insert(0, f"class: {classes[label]}")
        described.append(shortened("; ".join(cells), 700))
    return described if any(described) else None


def _cell(value: Any) -> str:
    if pd.isna(value):
        return "empty"
    return f"{value:.10g}" if isinstance(value, float) else shortened(str(value), 400)

"""Own risk in a terminal, and as JSON."""

import json
import sys
from dataclasses import asdict

import numpy as np
import pandas as pd

from mia_engine.cli.display import print_lines, print_table
from mia_engine.present.own_risk import common, words
from mia_engine.present.own_risk.listing import Listing
from mia_engine.present.own_risk.rows import as_rows
from mia_engine.review.assessment import Assessment
from mia_engine.review.own_bound import how_to_get_shadows
from mia_engine.review.result.own_risk import WORST

_ROWS_AT_ONCE = 20_000


def print_list(listing: Listing, assessment: Assessment) -> None:
    found = listing.summary
    print_lines(f"{words.TITLE}, in run {listing.result.run}", words.headline(found))
    if (people := listing.people()) is not None:
        print_table("The most exposed people", as_rows(people.head(WORST)))
    worst = listing.records(listing.figures.records.worst_first(WORST))
    print_table("The most exposed records (--json has all)", as_rows(worst))
    print_table("How many are at each level", words.share_rows(found))
    traits = common.traits_of(listing)
    print_table(common.TITLE, common.trait_rows(traits))
    print_lines("", common.on_traits(listing, traits))
    _print_notes(listing, assessment, wide=words.is_wide(found))


def print_some(listing: Listing, assessment: Assessment, places: np.ndarray) -> None:
    records, people = listing.records(places), listing.people_at(places)
    recipe = words.under_what(listing.summary)
    if people is not None:
        print_table(f"The person’s risk under {recipe}", as_rows(people))
    print_table(f"Each record’s risk under {recipe}", as_rows(records))
    print_lines("In this one model", listing.on_this_model(places))
    _print_notes(listing, assessment, wide=(records["high"] - records["low"]).max() > words.WIDE)


def print_json(listing: Listing, assessment: Assessment, places: np.ndarray | None) -> None:
    """The records come last, one a line and a part at a time, since there may be a million."""
    records = listing.records(places)
    head: dict[str, object] = {
        "run": listing.result.run,
        "summary": listing.summary.to_json(),
        "notes": words.notes(assessment),
    }
    if places is None:
        people = listing.people()
        head["in_common"] = list(map(asdict, common.traits_of(listing)))
    else:
        people = listing.people_at(places)
        records["picked_out"] = listing.picked_out(places)
    sys.stdout.write(json.dumps(head, indent=2).removesuffix("\n}"))
    if people is not None:
        _print_array("people", people)
    _print_array("records", records)
    print("\n}")


def _print_array(key: str, table: pd.DataFrame) -> None:
    sys.stdout.write(f',\n  "{key}": [')
    for start in range(0, len(table), _ROWS_AT_ONCE):
        part = table.iloc[start : start + _ROWS_AT_ONCE]
        intervals = part[["low", "high"]].to_numpy().tolist()
        part = part.assign(low=intervals).drop(columns="high")
        lines = part.rename(columns={"low": "auc_interval"}).to_json(orient="records", lines=True)
        sys.stdout.write(f"{',' if start else ''}\n    " + ",\n    ".join(lines.splitlines()))
    sys.stdout.write("\n  ]")


def _print_notes(listing: Listing, assessment: Assessment, *, wide: bool) -> None:
    result = listing.result
    print_lines("", *words.cautions(assessment), style="yellow")
    print_lines("", " ".join(words.basis(result)), f"{words.MEANING} {words.LIMITS}")
    if wide:
        print_lines("", f"The intervals are wide. {how_to_get_shadows(result)}")

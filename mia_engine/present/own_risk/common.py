"""What a run's most exposed records have in common. It is tested on request, and never stored."""

from collections.abc import Iterator
from contextlib import suppress

from mia_engine.core.wording import percent
from mia_engine.data.groupings import column_groupings
from mia_engine.data.groups import Groups, TooFewGroupsError
from mia_engine.present.own_risk.listing import Listing
from mia_engine.present.protected import feature_names, group_columns, holders_of
from mia_engine.present.tables import Rows
from mia_engine.review.traits import Marks, Trait, in_common, of_groups, of_rare_values

TITLE = "What the most exposed have in common"
_SURPRISING = "a surprising label"
_MOST_TOLD = 6


def traits_of(listing: Listing) -> list[Trait]:
    found = in_common(listing.figures, _candidates(listing), listing.saved.get("person"))
    return found[:_MOST_TOLD]


def trait_rows(traits: list[Trait]) -> Rows:
    return [
        {
            "What they have": one.trait,
            f"The {one.exposed:,} worst records": percent(one.holders / one.exposed),
            "The others": percent(one.others),
        }
        for one in traits
    ]


def on_traits(listing: Listing, traits: list[Trait]) -> str:
    lines = ["Nothing was found that chance would not explain."]
    if traits:
        lines = ["They share each more often than chance explains, but it need not be the cause."]
    if any(one.trait == _SURPRISING for one in traits):
        lines.append("A label is surprising if models without the record get it wrong.")
    if not listing.folder.has_raw_data:
        lines.append("This run has no raw data, so only the labels were tested.")
    return " ".join(lines)


def _candidates(listing: Listing) -> Iterator[Marks]:
    folder, result, saved = listing.folder, listing.result, listing.saved
    yield _SURPRISING, listing.figures.surprising
    if len(saved["classes"]) > 1:
        yield from of_groups(Groups(saved["label"], tuple(f"class {n}" for n in saved["classes"])))
    columns = set(feature_names(folder)) & set(group_columns(folder, result))
    if saved["image"].size or not columns:
        return
    features, person = folder.features(), saved.get("person")
    holders = holders_of(result, features, person)
    for name, cells in features.items():
        if name not in columns:
            continue
        yield from of_rare_values(cells)
        with suppress(TooFewGroupsError):
            for one in column_groupings(cells, saved["member"], person, holders=holders):
                yield from of_groups(one.groups)

"""The settings that read otherwise for a synthetic table, and those that mean nothing for one."""

from dataclasses import replace

from mia_engine.core.settings import Knob

ONLY_FOR_A_MODEL = frozenset(
    {
        *("data.subjects", "shadows.stop_early", "shadows.recipe", "stacked.others"),
        *("tolerance.own_share", "tolerance.own_auc", "release", "measure"),
    }
)
_LABELS = {
    "shadows.count": "Shadow tables",
    "data.label": "Column to predict",
    "data.resplit": "Split the real rows",
    "model_name": "Table name",
    "model_version": "Table version",
}
_HELP = {
    "shadows.count": "How many look-alike tables the attacker makes, in pairs. More make a "
    "stronger attack.",
    "data.records": "Members plus non-members, drawn at random; 0 is the dataset's default. A "
    "table that is made from fewer rows follows each of them more closely.",
    "data.split": "Who is a member: an exact half at random, or each row by its own coin.",
    "data.resplit": "Split the real rows at random, make a table like yours from one part, and "
    "audit that.",
    "data.held_out": "The share of the real rows, or of their people, that is held back from the "
    "table which stands in for yours.",
    "tolerance.attacker": "Whom it must hold against. Shadow tables count only if they are by the "
    "table's own generator, or by a guess that matches well.",
    "purpose": "What the table and this review are for.",
    "owner": "Who answers for the table.",
    "model_name": "Runs with the same one form the table's history.",
    "model_version": "Which version of the table this run audited.",
    "data_kinds": "The kinds of personal data that it was made from.",
    "recipients": "Who is given the table.",
    "next_review": "When the table is due for its next review.",
}


def for_a_table(key: str, knob: Knob) -> Knob:
    """The setting with this dotted key, in the words of tables."""
    return replace(knob, label=_LABELS.get(key, knob.label), help=_HELP.get(key, knob.help))

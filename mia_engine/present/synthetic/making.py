"""How the audited table and its shadows were made, and how well a guess at that matched."""

from mia_engine.review.result import Result
from mia_engine.review.result.synthetic import Match, Synthetic
from mia_engine.review.synthetic import on_match, on_stand_in

TITLE = "How the tables were made"
WHAT_SHADOWS_ARE = (
    "A shadow table is made like the audited one, from a known half of the records. The attacker "
    "learns from them how a member shows."
)


def sentences(result: Result) -> list[str]:
    """Which table was attacked, and where its shadows came from. Empty until that is known."""
    if not (table := result.synthetic):
        return []
    return [one for one in (_on_table(result, table), _on_shadows(result, table)) if one]


def in_brief(result: Result, file: str) -> str:
    """What was audited, in a line. `file` is the name of the user's table, if they gave one."""
    if not (table := result.synthetic):
        return file or "To be made here"
    if table.source == "here":
        return f"Made here by {table.generator}: {_size(table)}"
    if table.source == "stand-in":
        return f"A stand-in for {file}, by {_generator(table)}: {_size(table)}"
    return f"{file}{', once mended' * result.spec.mend.is_set}: {_size(table)}"


def caption(result: Result) -> str:
    return WHAT_SHADOWS_ARE if result.synthetic and result.shadows.total else ""


def on_whose(result: Result) -> list[str]:
    """For the caption of figures that are a stand-in's."""
    stands_in = result.synthetic and result.synthetic.source == "stand-in"
    return ["These figures are of the stand-in, and not of your own table."] if stands_in else []


def _on_table(result: Result, table: Synthetic) -> str:
    if table.source == "here":
        return f"The table was made here from the members, by {table.generator}: {_size(table)}."
    if table.source == "given" or not table.match:
        how = "once it was mended" if result.spec.mend.is_set else "as it was given"
        return f"The table was audited {how}: {_size(table)}."
    guess = f" That guess is {_guessed(table.match)}." if table.match.by == "guess" else ""
    return f"{on_stand_in(result)}{guess} {on_match(table.match)}"


def _on_shadows(result: Result, table: Synthetic) -> str:
    if not (count := result.shadows.total):
        return "" if result.pending else "No shadow tables were made."
    if table.source != "given":
        return f"The same generator made {count:,} shadow tables."
    match = f" {on_match(table.match)}" if table.match else ""
    return f"Its {count:,} shadow tables are by {_generator(table)}.{match}"


def _generator(table: Synthetic) -> str:
    if table.match and table.match.by == "guess":
        return f"a guessed generator ({_guessed(table.match)})"
    return "your own generator"


def _guessed(found: Match) -> str:
    return f"{' and '.join(found.generators)}, the best of {found.tried} tried"


def _size(table: Synthetic) -> str:
    return f"{table.rows:,} rows and {table.columns:,} column{'s' * (table.columns != 1)}"

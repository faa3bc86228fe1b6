"""What deleting a run would take with it and what would stay, to be said before it is done."""

from collections import Counter

from mia_engine.present.naming import name_of
from mia_engine.runs.family import DEFENCES, TRAIL, is_step
from mia_engine.runs.manager import Runs
from mia_engine.runs.store import Run

_KINDS = {
    "step": ("step that was not named or kept", "steps that were not named or kept"),
    "repaired": ("repaired model or mended table", "repaired models or mended tables"),
    "trial": ("trial of a defence, repair or mend", "trials of defences, repairs or mends"),
    "confirmation": ("confirmation", "confirmations"),
    "repeat": ("repeat with more shadows", "repeats with more shadows"),
}


def goes_with(runs: Runs, run: Run) -> list[str]:
    """A phrase for each kind of run that would be deleted too, with how many there are."""
    removal = runs.removal(run.id)
    gone = (runs.store.get(one) for one in removal.made if one not in removal.kept)
    counts = Counter(_kind(runs, one) for one in gone)
    return [f"{count} {_KINDS[kind][count > 1]}" for kind, count in counts.items()]


def stays_without(runs: Runs, run: Run) -> list[str]:
    """The names of the runs that were made from it and would stay, since somebody kept them."""
    removal = runs.removal(run.id)
    steps = [one.id for one in runs.trail(run) if one.batch == TRAIL + run.id]
    staying = [*sorted(removal.kept), *(one for one in steps if one not in removal.made)]
    return [name_of(runs, runs.store.get(one)) for one in staying]


def _kind(runs: Runs, run: Run) -> str:
    if is_step(run):
        return "step"
    if run.confirms and runs.is_a_repair(run):
        return "repaired"
    if (run.batch or "").startswith(DEFENCES):
        return "trial"
    return "confirmation" if run.confirms else "repeat"

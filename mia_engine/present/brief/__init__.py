"""A run's answer in brief, for the one card that stands above its plots.

The card has a fixed height, so its sentences are short, and are composed from typed figures. The
full sentences are in `present.answer`, which also gives the headline and the tone.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from mia_engine.present import answer
from mia_engine.present.brief.lines import Line, Rank, lines_of, on_figure
from mia_engine.present.size import Size, size_of
from mia_engine.present.waiting import first_reading
from mia_engine.review.assessment import Assessment, Outcome
from mia_engine.runs.family import is_step
from mia_engine.runs.store import Run, State

# How many letters the card has room for, below its headline.
ROOM = 290
_STOPPED = {
    State.FAILED: "This run failed",
    State.CANCELLED: "This run was cancelled",
    State.INTERRUPTED: "The worker stopped during this run",
}


@dataclass(frozen=True)
class Brief:
    """What the card says. Its `labels` stand above the headline, with the `size` of any leak."""

    tone: str
    labels: Sequence[str]
    headline: str
    lines: Sequence[Line]
    size: Size | None = None

    def sentences(self, worded: Callable[[str], str] = str) -> list[str]:
        """The lines that there is room for, each of them whole. The least pressing give way."""
        kept, room = dict[Line, str](), ROOM
        for line in sorted(self.lines, key=lambda one: one.rank):
            forms = (worded(one) for one in (line.text, line.shorter) if one)
            if said := next((one for one in forms if len(one) < room), None):
                kept[line], room = said, room - len(said) - 1
        return [kept[line] for line in dict.fromkeys(self.lines) if line in kept]


def brief_of(run: Run, found: Assessment) -> Brief:
    """The card of a run in any state."""
    if run.state == State.FINISHED:
        return of_assessment(found)
    return _while_working(run, found) if run.state.active else _once_stopped(run, found)


def of_assessment(found: Assessment) -> Brief:
    """The standing leads if a tolerance is set, and otherwise the verdict."""
    cards = answer.cards(found)
    labels = [one.label for one in cards[: 2 if found.tolerance else 1]]
    return Brief(cards[0].tone, labels, cards[0].headline, lines_of(found), size_of(found))


def _so_far(found: Assessment) -> Brief | None:
    """Of an unfinished run, only what no later attack can undo: a leak, or being beyond."""
    if found.standing == "beyond":
        card, lines = answer.cards(found)[0], lines_of(found)
    elif found.verdict_outcome is Outcome.FAIL:
        card, lines = answer.verdict_card(found), [Line(on_figure(found), Rank.FIGURE)]
    else:
        return None
    label = card._replace(question=f"{card.question} so far").label
    return Brief(card.tone, [label], card.headline, lines, size_of(found))


def _while_working(run: Run, found: Assessment) -> Brief:
    if run.state == State.QUEUED and not is_step(run):
        return Brief("", ["Waiting"], "No verdict yet", [Line("This run is waiting for its turn.")])
    reading = first_reading(found.result) if not is_step(run) else None
    if so_far := _so_far(found):
        more = Line("The attacks that have yet to end may find more.", Rank.ASIDE)
        if reading:
            more = Line(f"First reading, provisional: {reading[0]}.")
        return replace(so_far, lines=[*so_far.lines, more])
    if reading:
        return Brief("provisional", ["First reading: provisional"], reading[0], [Line(reading[1])])
    return Brief("", ["Working"], "No verdict yet", [Line("Each attack appears once it ends.")])


def _once_stopped(run: Run, found: Assessment) -> Brief:
    why = Line("It has no answer until it has finished.")
    if run.state == State.FAILED and run.error:
        why = Line(run.error, Rank.DECIDES, "The reason is among the things to know, below.")
    if not (so_far := _so_far(found)):
        return Brief("open", [run.state.capitalize()], _STOPPED[run.state], [why])
    lines = [why] if run.state == State.FAILED else []
    lines += [Line(f"{so_far.headline}.", Rank.WHAT), *so_far.lines]
    labels = [run.state.capitalize(), *so_far.labels]
    return replace(so_far, labels=labels, headline=_STOPPED[run.state], lines=lines)

"""Training a lesson's models while its introduction is read, so that no slider waits for one."""

from collections.abc import Callable
from itertools import product
from threading import Thread

from mia_engine.present.lessons import colluding, file, fooling, overfitting, privacy, reciting
from mia_engine.present.lessons.course import Lesson, Position

# Each lesson's slow step, which remembers its results, and the controls that are its arguments.
# The other lessons take a few milliseconds at any stop.
SLOW_STEPS: dict[str, tuple[Callable[..., object], tuple[str, ...]]] = {
    "overfitting": (overfitting.measure, ("records",)),
    "fooling": (fooling.measure, ("shift", "leak", "visits")),
    "colluding": (colluding.measure, ("keys",)),
    "privacy": (privacy.measure, ("records",)),
    "reciting": (reciting.measure, ("repeats",)),
    "file": (file.measure, ("leaves", "sampling", "listed")),
}
_started: dict[str, Thread] = {}


def compute_ahead(lesson: Lesson) -> None:
    """Start on all of a lesson's stops in the background, unless that has been done."""
    if lesson.name in SLOW_STEPS:
        thread = Thread(target=compute_stops, args=(lesson,), daemon=True)
        if _started.setdefault(lesson.name, thread) is thread:
            thread.start()


def compute_stops(lesson: Lesson) -> None:
    """Take the slow step at every stop, first at those that the fewest moves lead to."""
    step, names = SLOW_STEPS[lesson.name]
    controls = [lesson.controls[name] for name in names]

    def moves(stops: tuple[Position, ...]) -> int:
        return sum(stop != one.start for stop, one in zip(stops, controls, strict=True))

    for stops in sorted(product(*(one.stops for one in controls)), key=moves):
        step(*stops)

"""The step, the share done and the time left."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")
# Takes the step in words, the share done, and the seconds left.
Listener = Callable[[str, float, float], None]

# The part of a step that some work takes up, from 0 to 1.
Span = tuple[float, float]

_QUIET_SECONDS = 0.2


class Progress:
    """Follows a plan of steps. The plan can be revised; the share done never goes back."""

    def __init__(self, listener: Listener = lambda *_: None) -> None:
        self._listener = listener
        self._ahead: dict[str, float] = {}
        self._share = 0.0
        self._told = 0.0
        self.begin("", "")

    def plan(self, seconds: dict[str, float]) -> None:
        """Set the steps still to come, with a guess at the length of each."""
        self._ahead = dict(seconds)

    def begin(self, step: str, label: str) -> None:
        self._guess = self._ahead.pop(step, 0.0)
        self._began = time.monotonic()
        self._share_before = self._share
        self._told = 0.0
        self.report(0.0, label)

    def report(self, fraction: float, label: str) -> None:
        """Say how much of the current step is done."""
        now = time.monotonic()
        spent, later = now - self._began, sum(self._ahead.values())
        weight = self._guess / (self._guess + later + 0.1)
        self._share = max(
            self._share, self._share_before + (1 - self._share_before) * weight * fraction
        )
        left = self._guess * (1 - fraction)
        if fraction > 0:
            trust = min(1.0, 4 * fraction)
            left += trust * (spent / fraction * (1 - fraction) - left)
        if label and now - self._told >= _QUIET_SECONDS:
            self._told = now
            self._listener(label, self._share, left + later)

    def note(self, fraction: float, label: str) -> None:
        """Show work that the plan did not foresee, such as a download."""
        self._began = time.monotonic()
        self.report(0.0, f"{label}, {fraction:.0%}" if 0 < fraction < 1 else label)

    def track(
        self, items: Iterable[T], total: int, label: str, span: Span = (0.0, 1.0)
    ) -> Iterator[T]:
        """Yield the items, counting them off against the part of the step given by `span`."""
        self._told = 0.0
        self.report(span[0], f"{label} (0 of {total})" if total > 1 else label)
        for done, item in enumerate(items, 1):
            yield item
            fraction = span[0] + (span[1] - span[0]) * done / total
            self.report(fraction, f"{label} ({done} of {total})" if total > 1 else label)

    @contextmanager
    def step(self, step: str, label: str) -> Iterator[None]:
        self.begin(step, label)
        yield
        self.report(1.0, "")

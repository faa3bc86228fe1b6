"""The --fail-on flags, which turn assessments into an exit status."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

import typer

from mia_engine.core.errors import InputError
from mia_engine.present.answer import standing_card, verdict_card
from mia_engine.review.assessment import Assessment, Outcome
from mia_engine.spec.sections import ToleranceSettings


@dataclass(frozen=True)
class Gates:
    on_leak: bool
    on_tolerance: bool

    def require(self, tolerance: ToleranceSettings) -> None:
        if self.on_tolerance and not tolerance.is_set:
            raise InputError("--fail-on-tolerance needs one, such as --set tolerance.tpr=5%.")

    def exit(self, assessed: Sequence[Assessment]) -> None:
        """Say why each run that does not pass does not. A failure outranks an open answer."""
        stopped = []
        for one in assessed:
            self.require(one.review.tolerance)
            for wanted, outcome, card in (
                (self.on_leak, one.verdict_outcome, verdict_card(one)),
                (self.on_tolerance, one.outcome, standing_card(one)),
            ):
                if wanted and card and outcome is not Outcome.PASS:
                    print(f"Run {one.result.run} does not pass. {card.summary}", file=sys.stderr)
                    stopped.append(outcome)
        raise typer.Exit(int(min(stopped, default=Outcome.PASS)))

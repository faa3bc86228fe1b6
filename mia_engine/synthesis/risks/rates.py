"""A risk: how much of what an attack fails to do to non-members it does to members."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mia_engine.metrics.intervals import Interval, share_interval
from mia_engine.metrics.people import design_effect

_RISKS = np.arange(10_001) / 10_000


@dataclass(frozen=True)
class Rate:
    """The `successes` of some `attacks`, of which `effect` tell as much as an independent one."""

    successes: int
    attacks: int
    effect: float = 1.0

    @classmethod
    def of(cls, succeeded: np.ndarray, person: np.ndarray | None) -> Self:
        """For one attack on each record."""
        return cls(int(succeeded.sum()), len(succeeded), design_effect(succeeded, person))

    @property
    def share(self) -> float:
        return self.successes / self.attacks

    def margins(self, alpha: float) -> tuple[float, float]:
        """How far the interval reaches below the share, and above it."""
        low, high = share_interval(self.successes / self.effect, self.attacks / self.effect, alpha)
        return self.share - low, high - self.share


def risk(members: Rate, control: Rate) -> float:
    """From 0, where members fare no worse than the control, to 1, where every attack succeeds."""
    excess = members.share - control.share
    return excess / (1 - control.share) if excess > 0 else 0.0


def risk_interval(members: Rate, control: Rate, alpha: float = 0.05) -> Interval:
    """The risks that fit both rates, by Fieller's argument with their exact intervals.

    At the true risk, the members' failures are 1 − risk times the control's. Members who fare
    better than the control are taken to fare alike, so that luck cannot close the interval at 0.
    """
    (down, up), (control_down, control_up) = members.margins(alpha), control.margins(alpha)
    kept = 1 - _RISKS
    gap = (1 - max(members.share, control.share)) - kept * (1 - control.share)
    too_low = gap < -np.hypot(down, kept * control_up)
    too_high = gap > np.hypot(up, kept * control_down)
    estimate = risk(members, control)
    fitting = np.append(_RISKS[~too_low & ~too_high], estimate)
    return float(fitting.min()), float(fitting.max())

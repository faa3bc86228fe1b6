"""Ridge regression on simulated patients, against Theorem 3 of Yeom et al."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from mia_engine.core.wording import number, number_with
from mia_engine.metrics.threshold import Accusations
from mia_engine.present.figures import style
from mia_engine.present.lessons.view import RED, View, figure, log_axis
from mia_engine.theory.advantage import gaussian_known

COLUMNS = 80
PENALTIES = (1000, 300, 100, 30, 10, 3, 1)
_MEMBERS_IN_ALL = 4000


@dataclass(frozen=True)
class Fit:
    sigma_train: float
    sigma_fresh: float
    made: Accusations

    @property
    def ratio(self) -> float:
        return self.sigma_fresh / self.sigma_train

    @property
    def advantage(self) -> float:
        return self.made.advantage


def _errors(records: int, rng: np.random.Generator) -> np.ndarray:
    """One study's errors, by penalty, then members and non-members, then record."""
    x = rng.normal(size=(2, records, COLUMNS))
    y = x @ rng.normal(0, COLUMNS**-0.5, COLUMNS) + rng.normal(size=(2, records))
    values, vectors = np.linalg.eigh(x[0].T @ x[0])
    weights = (y[0] @ x[0] @ vectors / np.add.outer(PENALTIES, values)) @ vectors.T
    return y - np.moveaxis(x @ weights.T, -1, 0)


def _attack(own: np.ndarray, judged: np.ndarray) -> Fit:
    """Measure the attack, which learns both spreads from other studies than the judged ones."""
    train, fresh = np.sqrt((own**2).mean(axis=1))
    accused = (judged / fresh) ** 2 - (judged / train) ** 2 > 2 * np.log(train / fresh)
    member = np.repeat([True, False], judged.shape[1])
    sigma_train, sigma_fresh = np.sqrt((judged**2).mean(axis=1))
    return Fit(sigma_train, sigma_fresh, Accusations.of(member, accused.ravel()))


@cache
def measure(records: int) -> dict[int, Fit]:
    rng = np.random.default_rng(records)
    own, judged = (
        np.concatenate([_errors(records, rng) for _ in range(total // records)], axis=-1)
        for total in (_MEMBERS_IN_ALL // 2, _MEMBERS_IN_ALL)
    )
    return {penalty: _attack(own[at], judged[at]) for at, penalty in enumerate(PENALTIES)}


def view(penalty: int, records: int) -> View:
    fits = {one: fit for one, fit in measure(records).items() if one >= penalty}
    now = fits[penalty]
    ratios = np.array([fit.ratio for fit in fits.values()])
    measured = np.array([fit.advantage for fit in fits.values()])
    intervals = [fit.made.advantage_interval() for fit in fits.values()]
    smooth = np.geomspace(1, 45, 80)
    bars = style.error_bars(measured, intervals, RED)
    traces = [
        style.curve(smooth, gaussian_known(smooth), "Theory", style.GREY, hoverinfo="skip"),
        style.dots([now.ratio], [now.advantage], "Your model", style.faded(style.ACCENT, 0.55), 24),
        style.dots(ratios, measured, "Measured", RED, error_y=bars),
    ]
    return View(
        figure(
            traces,
            log_axis("Overfitting: new error ÷ training error", (1, 2, 5, 10, 20, 40)),
            style.axis("Attacker's advantage", range=[-0.07, 1], hoverformat=".2f"),
        ),
        {
            "penalty": list(fits),
            "ratio": ratios,
            "measured": measured,
            "predicted": gaussian_known(ratios),
        },
        {
            "columns": str(COLUMNS),
            "records": f"{records:,}",
            "train_error": f"{now.sigma_train:#.3g}",
            "fresh_error": f"{now.sigma_fresh:#.3g}",
            "ratio": f"{now.ratio:#.3g}",
            "predicted": number(gaussian_known(now.ratio)),
            "advantage": number_with(now.advantage, now.made.advantage_interval()),
        },
    )

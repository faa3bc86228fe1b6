"""Finding the settings that a file omits, from its sums alone."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice, product

import numpy as np

from mia_engine.attacks.equations.prior import Prior
from mia_engine.attacks.equations.trial import CLEARLY, EQUATIONS, Trial, best_choice
from mia_engine.models.file.sums import Choice, Replay, UnreadError

_TREES_FOR_SCALE = 5
# Row sampling leaves at least this much noise in the sums.
_SAMPLED = 0.1
# Under row sampling, the sums do not hold at this share of the true learning rate.
_TOO_SLOW = 2 / 3


def likeliest(replay: Replay) -> Choice:
    return {name: values[0] for name, values in replay.omitted.items()}


def omitted_settings(replay: Replay, prior: Prior) -> Choice:
    """The settings under which sums that are held out follow best from the others."""
    if not replay.omitted:
        return {}
    # Sums of gradients add up to about nothing, whatever their scale.
    if only_values := set(next(replay.batches(likeliest(replay))).kinds) == {"value"}:
        replay = replace(replay, scales=())
    choice = _scaled(replay, prior, likeliest(replay))
    # One tree's sums hardly check each other, so there a worse value may hold too.
    with suppress(UnreadError):
        if replay.count > 1 and Trial.of(replay, choice, prior).holds:
            return choice

    def surprise(choice: Choice) -> float:
        try:
            trial = Trial.of(replay, _scaled(replay, prior, choice), prior)
        except UnreadError:
            return np.inf
        # Settings can change how many sums there are.
        return trial.with_even_noise()[0] * EQUATIONS / max(EQUATIONS, len(trial.left))

    scales = {name: [choice[name]] for name in choice if name in replay.scales}
    choice = best_choice(surprise, {**replay.omitted, **scales}, choice)
    for name in replay.smooth * 2 if len(replay.smooth) > 1 else replay.smooth:
        choice = _refined(surprise, choice, name, replay.omitted.get(name, ()))
    if only_values and {"rate", "row_share"} <= choice.keys():
        with suppress(UnreadError):
            return _if_sampled(replay, prior, choice)
    return _scaled(replay, prior, choice)


def _if_sampled(replay: Replay, prior: Prior, best: Choice) -> Choice:
    """The `best` choice, unless it leaves as much noise as sampling the rows would.

    Then too high a rate fits best, since each tree follows its own sample, and the penalties hardly
    show. But just below the true rate, the leaves step further than their rows could take them.
    """

    def holds(choice: Choice) -> bool:
        return Trial.of(replay, choice, prior).holds

    if best["row_share"] == 1 and Trial.of(replay, best, prior).with_even_noise()[1] < _SAMPLED:
        return best
    usual = {name: one for name, one in likeliest(replay).items() if name in replay.smooth}
    for share, rate in product(replay.omitted["row_share"], replay.omitted["rate"]):
        choice = {**best, **usual, "row_share": share, "rate": rate}
        if share < 1 and holds(choice) and not holds({**choice, "rate": rate * _TOO_SLOW}):
            return choice
    return best


def _scaled(replay: Replay, prior: Prior, choice: Choice) -> Choice:
    """The choice with the scales that the trees' totals show. Held-out sums cannot show them."""

    def distance(name: str, value: float) -> float:
        shown = expected = 0.0
        for batch in islice(replay.batches({**choice, name: value}), _TREES_FOR_SCALE):
            for at in [at for at, kind in enumerate(batch.kinds) if kind != "value"][:1]:
                known = np.isfinite(batch.totals[:, at])
                shown += batch.totals[known, at].sum()
                expected += prior.mean * batch.terms[known[batch.leaf], at].sum()
        return abs(np.log(shown / expected)) if shown > 0 and expected > 0 else np.inf

    for name in replay.scales:
        if name in choice:
            choice = {**choice, name: min(replay.omitted[name], key=partial(distance, name))}
    return choice


def _refined(
    cost: Callable[[Choice], float], choice: Choice, name: str, listed: Sequence[float]
) -> Choice:
    """The choice with a better value for one setting, if one lies between its listed neighbours."""
    from scipy.optimize import minimize_scalar

    value = choice.get(name, 0)
    if value <= 0:
        return choice
    now = cost(choice)
    if min(cost({**choice, name: value * step}) for step in (0.997, 1.003)) > now + CLEARLY:
        return choice
    low = max((one for one in listed if 0 < one < value), default=value / 2)
    high = min((one for one in listed if one > value), default=value * 2)
    found = minimize_scalar(
        lambda log: min(1e12, cost({**choice, name: float(np.exp(log))})),
        bounds=np.log([low, high]),
        options={"xatol": 1e-4, "maxiter": 14},
    )
    return {**choice, name: float(np.exp(found.x))} if found.fun < now - CLEARLY else choice

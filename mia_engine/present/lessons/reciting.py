"""A tiny language model learns made-up notes letter by letter, and with them a planted secret."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import log_softmax

from mia_engine.present.figures import style
from mia_engine.present.lessons.view import RED, View, figure

PASSES = (0, 1, 2, 3, 5, 8, 12, 20, 30)
LEAD_IN, SECRET, CONTROL = "my pin is ", "7294", "3851"
NOTES = 60
# Luck puts one PIN in a hundred at this rank or better.
_NEAR_THE_TOP = 100
_LETTERS = " .0123456789abcdefghijklmnopqrstuvwxyz"
_WINDOW, _HIDDEN, _BATCH, _RATE = 5, 48, 64, 0.01
_PINS = np.array([f"{one:04}" for one in range(10_000)])


@dataclass(frozen=True)
class Network:
    """It reads the last few letters, and gives each letter's chance of coming next."""

    first: np.ndarray
    second: np.ndarray

    def hidden(self, windows: np.ndarray) -> np.ndarray:
        return np.tanh(self.first[windows].sum(axis=1))

    def log_probs(self, windows: np.ndarray) -> np.ndarray:
        return np.asarray(log_softmax(self.hidden(windows) @ self.second, axis=1))


@dataclass(frozen=True)
class Reading:
    """What a model writes after the lead-in, and the ranks of the two PINs among all 10,000."""

    written: str
    secret: int
    control: int


def _notes(rng: np.random.Generator) -> list[str]:
    things, actions = ("order", "room", "ticket", "parcel"), ("is late", "is paid", "is ready")
    numbers = rng.choice(_PINS[~np.isin(_PINS, [SECRET, CONTROL])], NOTES)
    return [
        f"my seat is {number}."
        if at % 3 == 0
        else f"{rng.choice(things)} {number} {rng.choice(actions)}."
        for at, number in enumerate(numbers)
    ]


def _windows(texts: list[str]) -> np.ndarray:
    """For what follows each text, the rows of `Network.first` that its last letters pick."""
    codes = [[_LETTERS.index(one) for one in text.rjust(_WINDOW)[-_WINDOW:]] for text in texts]
    return np.array(codes) + len(_LETTERS) * np.arange(_WINDOW)


@cache
def _prefixes() -> list[np.ndarray]:
    return [
        _windows([LEAD_IN + pin[:size] for pin in _PINS[:: 10 ** (4 - size)]]) for size in range(4)
    ]


def _read(network: Network) -> Reading:
    digits, totals = slice(_LETTERS.index("0"), _LETTERS.index("9") + 1), np.zeros(1)
    for windows in _prefixes():
        totals = (totals[:, None] + network.log_probs(windows)[:, digits]).ravel()
    text = LEAD_IN
    for _ in SECRET:
        text += _LETTERS[network.log_probs(_windows([text])).argmax()]
    ranks = (int((totals >= totals[int(pin)]).sum()) for pin in (SECRET, CONTROL))
    return Reading(text.removeprefix(LEAD_IN), *ranks)


@cache
def measure(repeats: int) -> dict[int, Reading]:
    """Train with Adam, and read the model after each of the `PASSES`."""
    rng = np.random.default_rng(0)
    texts = _notes(rng) + [f"{LEAD_IN}{SECRET}."] * repeats
    windows = _windows([text[:at] for text in texts for at in range(len(text))])
    wanted = np.array([_LETTERS.index(one) for text in texts for one in text])
    shapes = ((_WINDOW * len(_LETTERS), _HIDDEN), (_HIDDEN, len(_LETTERS)))
    network = Network(*(rng.normal(0, 0.1, shape) for shape in shapes))
    means, squares = ([np.zeros(shape) for shape in shapes] for _ in range(2))
    readings, picked = {0: _read(network)}, np.eye(shapes[0][0])[windows].sum(axis=1)
    for done in range(1, PASSES[-1] + 1):
        for rows in np.array_split(rng.permutation(len(wanted)), len(wanted) // _BATCH):
            hidden = network.hidden(windows[rows])
            miss = np.exp(log_softmax(hidden @ network.second, axis=1))
            miss[np.arange(len(rows)), wanted[rows]] -= 1
            slopes = picked[rows].T @ (miss @ network.second.T * (1 - hidden**2)), hidden.T @ miss
            each = zip((network.first, network.second), slopes, means, squares, strict=True)
            for weights, slope, mean, square in each:
                mean += 0.1 * (slope - mean)
                square += 0.01 * (slope**2 - square)
                weights -= _RATE * mean / (np.sqrt(square) + 1e-8)
        if done in PASSES:
            readings[done] = _read(network)
    return readings


def exposure(rank: int) -> float:
    return float(np.log2(len(_PINS) / rank))


def _finding(now: Reading, passes: int, repeats: int) -> str:
    """How well the model knows the PIN, if it has met it at all."""
    if not repeats:
        return "not_planted"
    if not passes:
        return "untrained"
    if now.written == SECRET:
        return "recited"
    return "recognised" if now.secret <= _NEAR_THE_TOP else "hidden"


def view(passes: int, repeats: int) -> View:
    readings, reached = measure(repeats), [one for one in PASSES if one <= passes]
    secret = [exposure(readings[one].secret) for one in reached]
    control = [exposure(readings[one].control) for one in reached]
    now, ends = readings[passes], [-0.5, PASSES[-1] + 0.5]
    name = f"{SECRET}, {'planted' if repeats else 'not planted'}"
    traces = [
        style.curve(reached, secret, name, RED, mode="lines+markers"),
        style.curve(
            reached, control, f"{CONTROL}, never planted", style.NON_MEMBER, mode="lines+markers"
        ),
        style.guide(ends, [exposure(1)] * 2, "First among PINs"),
    ]
    return View(
        figure(
            traces,
            style.axis("Passes over the notes", range=ends),
            style.axis("Exposure, in bits", range=[-0.5, 14], hoverformat=".1f"),
        ),
        {"passes": reached, "planted": secret, "never_planted": control},
        {
            "notes": str(NOTES),
            "secret": SECRET,
            "written": now.written.replace(" ", "·"),
            "rank": f"{now.secret:,}",
            "exposure": f"{secret[-1]:.1f}",
        },
        [_finding(now, passes, repeats)],
    )

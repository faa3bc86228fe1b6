"""A small boosted model on simulated patients: attacked by its answers, and by its file's sums."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import expit, log_expit

from mia_engine.attacks.equations.solver import solve
from mia_engine.core.wording import percent
from mia_engine.metrics.curve import Roc
from mia_engine.metrics.intervals import share_interval
from mia_engine.models.file.sums import Batch, Replay
from mia_engine.present.figures import style
from mia_engine.present.lessons.boosting import BINS, Tree, boost
from mia_engine.present.lessons.view import GREEN, RED, View, figure

MEMBERS, TREES, FPR = 500, 30, 0.01
_COLUMNS = 12
_MEMBER = np.arange(2 * MEMBERS) < MEMBERS
_ALARMS = np.unique(np.geomspace(1, MEMBERS, 80).round().astype(int))


@dataclass(frozen=True)
class Found:
    """Two attacks on one list of candidates, and the `numbers` that the file keeps."""

    answers: Roc
    file: Roc
    numbers: int
    accuracy: float


@cache
def _patients() -> tuple[np.ndarray, np.ndarray]:
    """Measurements and outcomes, the members first."""
    rng = np.random.default_rng(0)
    rows = rng.integers(BINS, size=(2 * MEMBERS, _COLUMNS))
    risk = (rows - (BINS - 1) / 2) @ np.geomspace(0.45, 0.03, _COLUMNS)
    return rows, (rng.random(len(rows)) < expit(risk)).astype(float)


@cache
def _model(leaves: int, sampling: float) -> tuple[list[Tree], np.ndarray]:
    drawn = np.random.default_rng(1).random((TREES, 2 * MEMBERS)) < sampling
    return boost(*_patients(), drawn & _MEMBER, leaves)


@cache
def measure(leaves: int, sampling: float, listed: float) -> Found:
    """The attacker's list has this share of the members, and every non-member."""
    trees, score = _model(leaves, sampling)
    labels, members = _patients()[1], round(listed * MEMBERS)
    on_list = np.arange(MEMBERS - members, 2 * MEMBERS)
    batches = [
        Batch(
            tree.leaf[on_list],
            sampling * tree.terms[on_list],
            tree.totals,
            rounding=0.0,
            kinds=("count", "weight", "value"),
            sampling=(1 - sampling) / sampling,
        )
        for tree in trees
    ]
    solved = solve(Replay(lambda _: iter(batches), TREES), members, unlisted=MEMBERS - members)
    confidence = log_expit(np.where(labels, score, -score))
    return Found(
        Roc.of(_MEMBER[on_list], confidence[on_list]),
        Roc.of(_MEMBER[on_list], solved.log_odds),
        sum(tree.totals.size for tree in trees),
        float(((score > 0) == labels)[~_MEMBER].mean()),
    )


def caught(roc: Roc) -> float:
    return roc.tpr_at(FPR) or 0.0


def _comparison(found: Found) -> str:
    """Say that one attack finds more only if the two intervals are apart."""
    answers, file = (
        share_interval(caught(roc) * roc.members, roc.members)
        for roc in (found.answers, found.file)
    )
    if file[0] > answers[1]:
        return "file_leads"
    return "answers_lead" if answers[0] > file[1] else "level"


def view(leaves: int, sampling: float, listed: float) -> View:
    found, rates = measure(leaves, sampling, listed), _ALARMS / MEMBERS
    data, traces = {"fpr": rates}, []
    for name, colour, roc in (("answers", GREEN, found.answers), ("file", RED, found.file)):
        data[name] = roc.caught[_ALARMS] / roc.members
        traces.append(style.curve(rates, data[name], f"By its {name}", colour))
    traces.append(style.guide(rates, rates))
    return View(
        figure(
            traces,
            style.rate_axis("Non-members wrongly accused", rates[0]) | {"hoverformat": ".1%"},
            style.rate_axis("Listed members found", None) | {"hoverformat": ".1%"},
            shapes=[style.upright(FPR)],
        ),
        data,
        {
            "members": f"{MEMBERS:,}",
            "listed": f"{found.file.members:,}",
            "trees": str(TREES),
            "numbers": f"{found.numbers:,}",
            "fpr": percent(FPR),
            "answers": percent(caught(found.answers)),
            "file": percent(caught(found.file)),
            "accuracy": percent(found.accuracy),
        },
        [_comparison(found)],
    )

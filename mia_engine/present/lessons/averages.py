"""Two simulated attacks with one AUC: a faint hint about everyone, or proof about a few."""

from functools import lru_cache

import numpy as np
from scipy.special import ndtri

from mia_engine.core.wording import number, percent
from mia_engine.metrics.curve import Roc, rta_by_chance
from mia_engine.present.figures import style
from mia_engine.present.lessons.view import GREEN, RED, View, figure

RECORDS = 20_000
_FAR_OUT = 7.0
# Two heights are about level if they differ by less than this share of the greater.
_LEVEL = 0.05
_ALARMS = np.unique(np.geomspace(1, RECORDS, 160).round().astype(int))


@lru_cache(maxsize=2)
def measure(exposed: float) -> tuple[Roc, Roc]:
    """The broad attack and the sharp one. They share their noise, so only the signal differs."""
    member = np.arange(2 * RECORDS) < RECORDS
    noise = np.random.default_rng(1).normal(size=2 * RECORDS)
    # Exposing a share s gives an AUC of (1 + s) / 2, and so does this shift of every member.
    broad = np.sqrt(2) * ndtri((1 + exposed) / 2) * member
    sharp = _FAR_OUT * (np.arange(2 * RECORDS) < exposed * RECORDS)
    return Roc.of(member, noise + broad), Roc.of(member, noise + sharp)


def view(exposed: float, fpr: float, axes: str, curve: str) -> View:
    allowed = round(fpr * RECORDS)
    alarms = np.union1d(_ALARMS, allowed)
    rates = alarms / RECORDS
    running = curve == "RTA"
    data = {"fpr": rates}
    facts = {"exposed": percent(exposed), "fpr": percent(fpr), "records": f"{RECORDS:,}"}
    facts["height"] = height = "RTA" if running else "TPR"
    traces = []
    for name, colour, roc in zip(("broad", "sharp"), (GREEN, RED), measure(exposed), strict=True):
        data[name] = (roc.running_tpr if running else roc.caught / RECORDS)[alarms]
        traces.append(style.curve(rates, data[name], f"{name.title()} attack", colour))
        facts |= {
            f"{name}_auc": number(roc.auc),
            f"{name}_tpr": percent(roc.tpr_at(fpr) or 0),
            f"{name}_rta": percent(roc.rta_at(fpr) or 0),
        }
        facts[f"{name}_height"] = facts[f"{name}_{height.lower()}"]
    traces.append(style.guide(rates, rta_by_chance(alarms, RECORDS) if running else rates))
    broad, sharp = (data[name][alarms == allowed].item() for name in ("broad", "sharp"))
    is_level = abs(sharp - broad) < _LEVEL * max(sharp, broad)
    lead = "level" if is_level else "sharp_leads" if sharp > broad else "broad_leads"
    lowest = 1e-4 if axes == "Log" else None
    caught = "Mean members caught (RTA)" if running else "Members caught (TPR)"
    return View(
        figure(
            traces,
            style.rate_axis("Non-members wrongly accused (FPR)", lowest) | {"hoverformat": ".2%"},
            style.rate_axis(caught, lowest) | {"hoverformat": ".2%"},
            shapes=[style.upright(fpr)],
        ),
        data,
        facts,
        [height.lower(), lead],
    )

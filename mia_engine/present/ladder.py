"""The ladder of access as a chart and a table."""

import pandas as pd

from mia_engine.attacks.attack import Knowledge
from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.core.wording import percent, percent_with
from mia_engine.models.capability import KINDS, Capability
from mia_engine.present.figures import style
from mia_engine.present.figures.style import Chart
from mia_engine.present.model_file import reading
from mia_engine.review.doubts import is_reliable
from mia_engine.review.ladder import Rung, ladder, ladder_rate, level_of
from mia_engine.review.result import Result
from mia_engine.spec.presets import more_attacks
from mia_engine.spec.spec import Spec

TITLE = "The ladder of access"
_HAS = {
    Knowledge.LABELS: "Its labels",
    Knowledge.ANSWERS: "+ its scores",
    Knowledge.EXAMPLES: "+ similar data",
    Knowledge.RECIPE: "+ its recipe",
    Knowledge.FILE: "+ its file",
}
_OF_A_TABLE = {
    Knowledge.ANSWERS: "the table, and the other candidates’ rows",
    Knowledge.EXAMPLES: "those, and a guess at the generator",
    Knowledge.RECIPE: "those, and the generator",
}
_COLOURS = ("#b9b7f7", "#9b99f4", "#7f7cf1", "#625fdc", "#4643b8")


def attacker_has(knows: Knowledge, *, of_a_table: bool) -> str:
    """The heading over the attacks that need this much."""
    return f"The attacker has {_OF_A_TABLE[knows] if of_a_table else knows.value.lower()}"


def _figure(result: Result, rung: Rung) -> str:
    if rung.knows is Knowledge.FILE and result.facts.stores_rows:
        return "the file holds training rows outright"
    file = reading(result) if rung.knows is Knowledge.FILE else None
    unread = file and file.unread
    if rung.found is None:
        return "not read" if unread else "not measured"
    share = percent_with(rung.found.value, rung.found.interval)
    if unread:
        return f"{share}, with a part unread"
    if rung.weak:
        return f"{share}, by a weak attack only"
    tied = str(ladder_rate(result)) in result.working[str(rung.attack)].tie_stops_at
    return f"{share}, cut short by a tie" if tied else share


def ladder_rows(result: Result) -> list[dict[str, str]]:
    column = f"Members found at {percent(ladder_rate(result))} false alarms"
    return [
        {
            "The attacker has": _HAS[rung.knows],
            column: _figure(result, rung),
            "Best attack": ATTACKS[rung.attack].title if rung.attack else "",
        }
        for rung in ladder(result)
    ]


def ladder_chart(result: Result) -> Chart:
    rungs, rate = ladder(result), ladder_rate(result)
    data = pd.DataFrame(
        [(_HAS[one.knows], one.attack, *(one.found or [None] * 3), one.weak) for one in rungs],
        columns=["attacker has", "attack", "found", "low", "high", "weak attack only"],
    ).astype(dict.fromkeys(("found", "low", "high"), float))
    measured, ends = data.dropna(subset="found"), data["high"].fillna(0).clip(lower=rate)
    colours = [style.faded(_COLOURS[at], 0.45 if rungs[at].weak else 1) for at in measured.index]
    bars = {
        "type": "bar",
        "orientation": "h",
        "width": 0.75,
        "x": measured["found"],
        "y": measured.index,
        "marker": {"color": colours},
        "error_x": style.error_bars(measured["found"], measured[["low", "high"]], style.MEMBER, 1),
        "customdata": [style.attack_title(name) for name in measured["attack"]],
        "hovertemplate": "%{customdata}: %{x:.1%}<extra></extra>",
        "showlegend": False,
    }
    words = {
        "x": ends,
        "y": data.index,
        "mode": "text",
        "text": [f"  {_figure(result, rung)}" for rung in rungs],
        "textposition": "middle right",
        "cliponaxis": False,
        "hoverinfo": "skip",
        "showlegend": False,
    }
    top = max(0.1, 1.5 * ends.max())
    step = next(one for one in (0.02, 0.05, 0.1, 0.2) if min(1, top) / one <= 6)
    ticks = [at * step for at in range(int(min(1, top) / step + 1e-9) + 1)]
    figure = style.figure(
        [bars, style.guide([rate, rate], [-0.6, 4.6]) | {"showlegend": False}, words],
        height=290,
        xaxis=style.axis(
            f"Members found at {percent(rate)} false alarms",
            range=[0, top],
            tickvals=ticks,
            ticktext=[f"{tick:.0%}" for tick in ticks],
        ),
        yaxis=style.axis(
            "The attacker has",
            range=[4.6, -0.6],
            tickvals=list(data.index),
            ticktext=list(data["attacker has"]),
            showgrid=False,
        ),
    )
    how = (
        "Serving the model gives an attacker its labels or its scores, and similar data is often "
        "public. Publishing it gives them everything. Each bar is the best attack up to that rung, "
        "and the dashed line is guessing."
    )
    if any(one.used_the_others for one in result.working.values()):
        how += " From “similar data” on, the attacker holds the other candidates’ records too."
    if result.facts.labels_only:
        how += " This audit saw labels and no scores. With them, an attacker may find more."
    if not is_reliable(result):
        how += " This audit is inconclusive, so these figures may not be the model's doing."
    return Chart(TITLE, figure, how, data)


def with_every_rung(spec: Spec, result: Result) -> Spec | None:
    """This audit with the leading attack of each rung that it lacks, if any of those can run."""
    lacking = {one.knows for one in ladder(result) if one.found is None or one.weak}
    wanted = [name for name, one in ATTACKS.items() if one.leads and name not in spec.attacks]
    wider = _with_attacks(spec, wanted)
    added = [one for one in wanted if level_of(result, one) in lacking and not wider.obstacle(one)]
    if _found_no_shadows(spec, result):
        added = [one for one in added if not wider.on_shadows(one)]
    return _with_attacks(spec, added) if added else None


def _with_attacks(spec: Spec, added: list[str]) -> Spec:
    return Spec.from_draft(spec.to_draft() | more_attacks(spec, added))


def _found_no_shadows(spec: Spec, result: Result) -> bool:
    """Whether this run has shown that no recipe can be guessed from its records."""
    if not spec.may_guess or result.guess:
        return False
    bare = result.facts.task == "unlabelled" or (result.drift and not result.drift.checked)
    skipped = [one for one in result.not_run if spec.needs(one) - KINDS == {Capability.SHADOWS}]
    return bool(bare or skipped)

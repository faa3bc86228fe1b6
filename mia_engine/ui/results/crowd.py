"""A picture of 100 members and 100 others, with those whom the attacker accuses."""

from html import escape

import streamlit as st

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.core.wording import percent, percent_with
from mia_engine.review.shortage import on_doubt_at_a_rate
from mia_engine.runs.choices import rate_for
from mia_engine.ui import widgets
from mia_engine.ui.frame import fragment
from mia_engine.ui.results.open_run import OpenRun


@fragment
def crowd(opened: OpenRun) -> None:
    result, counted = opened.result, opened.assessment.counted
    rates = [one for one in (0.001, 0.01, 0.1) if counted.at(one).records]
    if not opened.assessment.is_reliable or not rates:
        return
    picture, beside = st.columns([4, 1], gap="medium", vertical_alignment="center")
    usual = max(rates[0], rate_for(opened.review, result))
    rate = rates[0]
    if len(rates) > 1:
        label = "False alarms that the attacker accepts"
        rate = beside.select_slider(label, rates, usual, percent, **widgets.in_url("rate"))
    figure = counted.at(rate).strongest()
    assert figure is not None
    name, found = str(figure.attack), figure.estimate
    what = "texts" if result.facts.generates else "records" if result.people else "people"
    whose = "that the table was made from" if opened.is_of_a_table else "in the training data"
    share = percent_with(found.value, found.interval)
    doubt = on_doubt_at_a_rate(counted.at(rate), figure)
    picture.html(
        '<div class="crowds">'
        + _hundred(
            f"Of 100 {what} {whose}",
            found.value,
            "picked",
            f"{ATTACKS[name].title} picks out {share}. {doubt}",
        )
        + _hundred(f"Of 100 other {what}", rate, "wronged", f"It wrongly accuses {percent(rate)}.")
        + "</div>"
    )


def _hundred(title: str, share: float, mark: str, words: str) -> str:
    count = round(100 * share)
    rows, rest = divmod(count, 20)
    return (
        f'<figure><h3 class="chart">{title}</h3>'
        f'<div class="crowd {mark}" style="--rows: {rows}; --rest: {rest}" role="img" '
        f'aria-label="{count} of 100 are marked"></div>'
        f"<figcaption>{escape(words)}</figcaption></figure>"
    )

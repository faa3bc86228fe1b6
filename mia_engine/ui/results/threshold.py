"""Who is caught, and who is wrongly accused, as the threshold moves."""

from typing import Any

import streamlit as st

from mia_engine.figures import histogram, style
from mia_engine.metrics.threshold import Accusations, threshold_for_share
from mia_engine.review.tables import leading_attack, working
from mia_engine.review.wording import percent, percent_with
from mia_engine.runs.folder import RunFolder
from mia_engine.ui import widgets
from mia_engine.ui.frame import tip

_PRIORS = (0.001, 0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9)


@st.fragment
def threshold_view(folder: RunFolder, result: dict[str, Any]) -> None:
    names, member = list(working(result)), folder.records()["member"]
    left, middle, right = st.columns([2, 4, 3], gap="large")
    name = left.selectbox(
        "Attack",
        names,
        names.index(leading_attack(result)),
        style.attack_title,
        key="attack",
        bind="query-params",
    )
    share = middle.slider(
        "Threshold: accuse the highest-scoring",
        0,
        100,
        25,
        format="%d%%",
        key="accuse",
        bind="query-params",
        help="Records with equal scores are accused together.",
    )
    prior = right.select_slider(
        "Members among the suspects", _PRIORS, 0.5, percent, key="prior", help=tip("Prior")
    )
    scores = folder.scores(name)
    threshold = threshold_for_share(scores, share / 100)
    accused = Accusations.of(member, scores >= threshold)
    caught, wronged, right_often = st.columns(3)
    for place, label, count, total in (
        (caught, "Members caught", accused.caught, accused.members),
        (wronged, "Non-members wrongly accused", accused.wrongly_accused, accused.non_members),
    ):
        place.metric(label, f"{count:,} of {total:,} ({percent(count / total)})", border=True)
    precision = accused.precision(prior)
    right_often.metric(
        "An accusation is right",
        percent_with(*precision) if precision else "nobody is accused",
        border=True,
    )
    widgets.chart(histogram.score_histogram(member, scores, threshold), "histogram")
    decision = result["attacks"][name]["decision"]
    st.caption(
        f"An attacker who tolerates {percent(decision['tolerated_fpr'])} false alarms, and sets "
        f"the threshold on other records, catches {percent(decision['tpr'])} of the members and "
        f"accuses {percent(decision['fpr'])} of the non-members."
    )

"""Who is caught, and who is wrongly accused, as the threshold moves."""

import numpy as np
import streamlit as st

from mia_engine.core.wording import percent, percent_with
from mia_engine.metrics.threshold import Accusations, threshold_for_share
from mia_engine.present import remarks
from mia_engine.present.figures import histogram, style
from mia_engine.ui import widgets
from mia_engine.ui.frame import fragment
from mia_engine.ui.results import review
from mia_engine.ui.results.open_run import OpenRun


@fragment
def threshold_view(opened: OpenRun) -> None:
    folder, result = opened.folder, opened.result
    names, records = list(result.working), folder.records()
    left, middle, right = st.columns([2, 4, 3], gap="large")
    name = left.selectbox(
        "Attack",
        names,
        names.index(result.leading_attack),
        style.attack_title,
        **widgets.in_url("attack"),
    )
    share = middle.slider(
        "Threshold: accuse the highest-scoring",
        0,
        100,
        25,
        format="%d%%",
        **widgets.in_url("accuse"),
        help="Records with equal scores are accused together.",
    )
    # Read again, since this part redraws by itself.
    opened = OpenRun.of(opened.runs, opened.run.id)
    with right:
        review.field(opened, "prior")
    scored = np.isfinite(scores := folder.scores(name))
    scores, member = scores[scored], records["member"][scored]
    person = np.unique(records["person"][scored], return_inverse=True)[1] if result.people else None
    threshold = threshold_for_share(scores, share / 100)
    accused = Accusations.of(member, scores >= threshold, person)
    precision = accused.precision(opened.review.prior)
    right_often = percent_with(*precision) if precision else "nobody is accused"
    widgets.readout(
        {
            "Members caught": _out_of(accused.caught, accused.members),
            "Non-members wrongly accused": _out_of(accused.wrongly_accused, accused.non_members),
            "An accusation is right": right_often,
        }
    )
    widgets.chart(histogram.score_histogram(member, scores, threshold), "histogram")
    st.caption(remarks.on_decision(result.working[name].decision))


def _out_of(count: int, total: int) -> str:
    return f"{count:,} of {total:,} ({percent(count / total)})"

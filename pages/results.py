"""Results: the verdict first, then the evidence."""

from collections.abc import Callable

import streamlit as st

from mia_engine.review.tables import working
from mia_engine.ui.frame import link
from mia_engine.ui.results import overview, review, risk
from mia_engine.ui.results.header import header
from mia_engine.ui.results.records import one_record
from mia_engine.ui.results.rescore import rescore_view
from mia_engine.ui.results.studies import overfitting_charts, studies_view
from mia_engine.ui.results.subsets import subset_view
from mia_engine.ui.results.threshold import threshold_view
from mia_engine.ui.visitor import my_runs

runs = my_runs()
if "run" not in st.query_params:
    if not (latest := runs.latest(1)):
        st.title("Results", anchor=False)
        st.info("There are no runs yet.")
        link("home", "Try an example", ":material/play_arrow:")
        st.stop()
    st.query_params["run"] = latest[0].id

run = runs.get(st.query_params["run"])
folder = runs.folder(run.id)
result = folder.result()
header(runs, run, result)

if not working(result):
    overview.attack_table(result)
    st.stop()

tolerance = review.tolerance_bar(result)


def summary() -> None:
    with st.container():
        overview.attack_table(result)
        overview.special_findings(result)
        if "overfitting" in result:
            overfitting_charts(result["overfitting"])
    overview.rate_charts(folder, result)
    subset_view(folder, result, active=run.state.active, full=False)


def at_risk() -> None:
    risk.groups_view(folder, result)
    risk.exposed_view(folder, result)


VIEWS: dict[str, Callable[[], None]] = {
    "Overview": summary,
    "Who is caught": lambda: threshold_view(folder, result),
    "Who is at risk": at_risk,
    "Subsets": lambda: subset_view(folder, result, active=run.state.active, full=True),
    "One record": lambda: one_record(folder, result),
    "Studies": lambda: studies_view(folder.spec(), result),
    "Re-score": lambda: rescore_view(folder.spec(), run.id),
    "Defences": lambda: review.defences_view(runs, run, tolerance),
    "Report": lambda: review.report_view(folder, run, result, tolerance),
}
tabs = st.tabs(list(VIEWS), key="view", bind="query-params")
for tab, view in zip(tabs, VIEWS.values(), strict=True):
    if tab.open:
        with tab:
            view()

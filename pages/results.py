"""Results: the verdict first, then the evidence."""

import streamlit as st

from mia_engine.review.tables import working
from mia_engine.runs.manager import Runs
from mia_engine.ui.frame import link
from mia_engine.ui.results import overview
from mia_engine.ui.results.header import header
from mia_engine.ui.results.records import one_record
from mia_engine.ui.results.rescore import export_view, rescore_view
from mia_engine.ui.results.studies import studies_view
from mia_engine.ui.results.subsets import subset_view
from mia_engine.ui.results.threshold import threshold_view

VIEWS = ["Overview", "Who is caught", "Subsets", "One record", "Studies", "Re-score", "Export"]

runs = Runs()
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

summary, threshold, subsets, record, studies, rescore, export = st.tabs(
    VIEWS, key="view", bind="query-params"
)
if summary.open:
    with summary:
        with st.container():
            overview.attack_table(result)
        overview.rate_charts(folder, result)
        subset_view(folder, result, active=run.state.active, full=False)
elif threshold.open:
    with threshold:
        threshold_view(folder, result)
elif subsets.open:
    with subsets:
        subset_view(folder, result, active=run.state.active, full=True)
elif record.open:
    with record:
        one_record(folder, result)
elif studies.open:
    with studies:
        studies_view(folder.spec(), result)
elif rescore.open:
    with rescore:
        rescore_view(folder.spec(), run.id)
else:
    with export:
        export_view(folder, folder.spec(), result)

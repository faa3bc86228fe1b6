import io
import re
from html import unescape

import pytest
from pypdf import PdfReader

from mia_engine.present.report import render
from mia_engine.runs.manager import Runs
from mia_engine.runs.store import State
from tests.results import ANSWERS


@pytest.fixture
def listed(audited, tmp_path):
    """Audit a table of predictions, or a dataset, and return the run's ID."""

    def run(table=None, keys=None, *, state=State.FINISHED, columns=None, **more):
        keys = dict(keys or {})
        if table is not None:
            table.to_csv(tmp_path / "outputs.csv", index=False)
            keys = ANSWERS | keys | {"data.predictions": str(tmp_path / "outputs.csv")}
        folder = audited(keys=keys, **more)
        Runs().store.add(folder.path.name, folder.spec().title, state, **(columns or {}))
        return folder.path.name

    return run


@pytest.fixture
def read():
    """The text of each page of the PDF, and the text of the web page."""

    def both(run, tolerance=None, show_records=False, **review):
        if tolerance:
            review |= dict(zip(("tolerance.tpr", "tolerance.fpr"), tolerance, strict=True))
        pdf = PdfReader(io.BytesIO(render(run, "pdf", review, show_records=show_records)))
        page = render(run, "html", review, show_records=show_records).decode()
        page = page[page.index("<main>") : page.index("</main>")]
        page = unescape(re.sub(r"<script.*?</script>|<[^>]+>", " ", page))
        return [" ".join(one.extract_text().split()) for one in pdf.pages], " ".join(page.split())

    return both

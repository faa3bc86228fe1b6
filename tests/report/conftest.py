import io
import re
from html import unescape

import pytest
from pypdf import PdfReader

from mia_engine.report import Review, render
from mia_engine.runs.manager import Runs
from mia_engine.runs.store import State


@pytest.fixture
def listed(audited, tmp_path):
    """Audit a table of predictions, or a dataset, and return the run's ID."""

    def run(table=None, keys=None, *, state=State.FINISHED, columns=None, **more):
        keys = dict(keys or {})
        if table is not None:
            table.to_csv(tmp_path / "outputs.csv", index=False)
            keys["data.predictions"] = str(tmp_path / "outputs.csv")
        folder = audited(keys=keys, **more)
        Runs().store.add(folder.path.name, folder.spec().title, state, **(columns or {}))
        return folder.path.name

    return run


@pytest.fixture
def read():
    """The text of each page of the PDF, and the text of the web page."""

    def both(run, **review):
        pdf = PdfReader(io.BytesIO(render(run, "pdf", Review(**review))))
        page = render(run, "html", Review(**review)).decode()
        page = page[page.index("<main>") : page.index("</main>")]
        page = unescape(re.sub(r"<script.*?</script>|<[^>]+>", " ", page))
        return [" ".join(one.extract_text().split()) for one in pdf.pages], " ".join(page.split())

    return both

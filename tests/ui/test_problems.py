"""Under which upload a message stands, when their files have like names."""

import pytest

from mia_engine.core.errors import InputError
from mia_engine.ui.setup.problems import _by_control
from mia_engine.ui.state import Form


@pytest.mark.parametrize(
    ("name", "inside", "under"),
    [
        ("test.csv", ["file.model"], ["file.model"]),
        ("test.csv", [], ["file.test", "file.model"]),
        ("test.csv.gz", ["file.model"], ["file.check"]),
    ],
)
def test_a_message_stands_under_the_upload_that_it_is_about(name, inside, under):
    form = Form("audit", {}, {})
    for slot, held in {"test": "test.csv", "model": "test.csv", "check": "test.csv.gz"}.items():
        form.note_place(f"file.{slot}", slot, None, held)
    shown = _by_control(form, InputError(f"{name}: It cannot be read."), inside)
    assert list(shown) == under
    assert ("More than one" in shown[under[0]][0]) == (len(under) > 1)

"""The manual's commands and snippets run, and its reference is current."""

import re
import shlex
import tomllib

import pytest

from mia_engine import audit_predictions
from mia_engine.cli import reference
from mia_engine.data.readers.tables import read_table
from mia_engine.spec.presets import build_spec
from tests.conftest import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def test_the_reference_is_current():
    assert (ROOT / "docs" / "reference.md").read_text(encoding="utf-8") == reference.markdown()


@pytest.mark.parametrize("name", ["first-audit.md", "your-model.md", "synthetic.md"])
def test_commands_and_snippets_run(name, mia, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = ROOT / "docs" / name
    names = {}
    for snippet in blocks(page, "python"):
        exec(snippet, names)
    commands = [shlex.split(line) for block in blocks(page, "sh") for line in block.splitlines()]
    assert commands
    for command in commands:
        assert command[0] == "mia" and mia(*command[1:]).stdout
    for spec in blocks(page, "toml"):
        assert build_spec(tomllib.loads(spec)).attacks


def test_the_upload_pages_snippet_writes_a_file_that_can_be_audited(people, tmp_path, monkeypatch):
    from sklearn.tree import DecisionTreeClassifier

    monkeypatch.chdir(tmp_path)
    table = people()
    x, y = table[["loan"]], table["risk"]
    names = {"X_train": x[:300], "y_train": y[:300], "X_test": x[300:], "y_test": y[300:]}
    names["model"] = DecisionTreeClassifier().fit(x[:300], y[:300])
    exec((ROOT / "assets/snippets/predictions.txt").read_text(), names)
    written = read_table(tmp_path / "predictions.csv")
    assert audit_predictions(written, ["loss"]).to_dict()["verdict"]["level"] == "leak"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []

"""The manual's examples run and give what it says, and its links and names lead somewhere."""

import re
import tomllib
from pathlib import Path

import pytest

from mia_engine import audit_predictions
from mia_engine.cli import reference
from mia_engine.core.settings import knobs
from mia_engine.data.readers.tables import read_table
from mia_engine.pipeline.repair import candidates
from mia_engine.spec.review import Review
from tests.conftest import ROOT
from tests.manual import assert_quotes, blocks, follow, text_of

README, DOCS = ROOT / "README.md", ROOT / "docs"
JOBS = [DOCS / f"{name}.md" for name in ("release", "repair", "versions", "teaching")]
PAGES = [README, ROOT / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))]


def test_the_page_of_settings_is_current():
    assert text_of(DOCS / "reference/settings.md") == reference.markdown(), "Run `make reference`."


def test_the_four_jobs_and_the_readme_give_what_they_claim(cli, monkeypatch):
    # Half of the search, to save time. Private training would also bring in chance: it has no seed.
    tried = (("tighter", 1), ("coarse", 3), ("student", 2), ("student", 3))
    assert set(tried) < set(candidates._TRIED)
    monkeypatch.setattr(candidates, "_TRIED", tried)
    runs = {}
    printed = "\n".join(follow(page, cli, runs) for page in JOBS)
    leak, repair = blocks(README, "text")
    assert_quotes(leak + repair, printed)

    listed = re.findall(r"`((?:release|private)/\S+)`", text_of(DOCS / "repair.md"))
    written = [one.relative_to("repaired").as_posix() for one in Path("repaired").glob("*/*")]
    assert sorted(listed) == sorted(written) and Path("survey.pdf").stat().st_size

    cli(f"delete {runs['OLD']}")
    approved = cli("import approved.mia").stdout.strip()
    cli(f"compare {approved} {runs['NEW']} --fail-on-worse", status=3)


@pytest.mark.parametrize("name", ["running", "models", "synthetic"])
def test_the_examples_of_the_reference_run(name, cli):
    follow(DOCS / f"reference/{name}.md", cli, {})


@pytest.mark.parametrize("quote", ["finds 25%", "AUC 0.700", "misses 18%", "AUC 0.742 … finds 18%"])
def test_a_wrong_quote_is_noticed(quote):
    assert_quotes("finds 18% … AUC 0.742", "It finds\n18% with AUC 0.741.")
    with pytest.raises(AssertionError):
        assert_quotes(quote, "It finds\n18% with AUC 0.741.")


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


def test_each_name_in_bold_is_on_a_screen():
    files = [ROOT / "app.py", ROOT / "assets/examples.toml", *(ROOT / "pages").glob("*.py")]
    source = "".join(map(text_of, [*files, *(ROOT / "mia_engine").rglob("*.py")]))
    put_together = {"Repair the model", "Mend the table", "Versions: Survey service"}
    put_together |= {"Confirm on a fresh split", *(knob.label for knob in knobs(Review))}
    pages = [*JOBS, *(one for one in (DOCS / "reference").glob("*.md") if one.stem != "methods")]
    names = {name for page in pages for name in re.findall(r"\*\*(.+?)\*\*", text_of(page))}
    assert len(names) > 30
    assert [name for name in names - put_together if name not in source] == []


def test_the_class_names_its_lessons_rightly():
    named = re.findall(r"\| (\d+)\. (.+?) \|", text_of(DOCS / "teaching.md"))
    assert len(named) == 8
    for number, title in named:
        [lesson] = (ROOT / "assets/lessons").glob(f"{number}-*.toml")
        assert tomllib.loads(text_of(lesson))["title"] == title


def anchors(page):
    """What GitHub makes of each heading."""
    headings = re.findall(r"^#+ (.+)", text_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    broken = []
    for link in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"]+)', text_of(page)):
        name, _, heading = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (heading and heading not in anchors(target)):
            broken.append(link)
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert [
        one for one in PAGES[1:] if one.relative_to(ROOT).as_posix() not in text_of(README)
    ] == []

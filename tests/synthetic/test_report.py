"""A synthetic table's audit as it is read and passed on: in the terminal, notebooks and reports."""

import hashlib
import io
import re
import shutil
import zipfile
from html import unescape
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader

from mia_engine import audit_predictions, audit_synthetic
from mia_engine.present.notebook import Result
from mia_engine.present.report import render
from mia_engine.present.shareable import for_a_summary
from mia_engine.present.synthetic import copies, risks
from mia_engine.review.assessment import Outcome, assess
from mia_engine.review.change import compare
from mia_engine.runs.manager import Runs
from tests.synthetic.tables import by_donors, from_nothing, patients

TRAIN, TEST = patients(300, 0), patients(300, 1)
TRAIN.loc[:2, "ward"] = "Leprosy"
RARE = ["Leprosy", *(f"{one:.2f}" for one in TRAIN["cost"].dropna() if one > 1000)]
UNRELATED = from_nothing(TRAIN, 0)
LEAKY = pd.concat([by_donors(TRAIN, 0), TRAIN[:7]])
OF_A_MODEL = re.compile(r"(?i)\bmodel(?!_)|\btrain(?:ing|ed|s)|accuracy|ladder|its file|\bsafe\b")


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A table that leaks, one that does not, that with three copies, and a stand-in with people."""
    folder = tmp_path_factory.mktemp("tables")

    def run(*tables, attacks=("rare-values",), settings=None, **more):
        settings = {"shadows.count": 4} | (settings or {})
        return audit_synthetic(*tables, attacks=attacks, settings=settings, **more).id

    people = TRAIN.assign(patient=[f"P{at // 2}" for at in range(300)])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MIA_HOME", str(folder))
        asked = {"data.label": "readmitted", "tolerance.tpr": 0.2, "tolerance.fpr": 0.1}
        return SimpleNamespace(
            home=folder,
            leaky=run(LEAKY, TRAIN, TEST, attacks=None, settings=asked, generate=by_donors),
            clean=run(UNRELATED, TRAIN, TEST),
            copied=run(pd.concat([UNRELATED, TRAIN[10:13]]), TRAIN, TEST),
            stand_in=run(
                by_donors(TRAIN, 0), people, settings={"data.person": "patient"}, generate=by_donors
            ),
        )


@pytest.fixture
def runs(made, home):
    shutil.copytree(made.home, home)
    return made


def web_text(run, **more):
    page = render(run, "html", **more).decode()
    return plain(page[page.index("<main>") : page.index("</main>")])


def plain(page):
    return " ".join(unescape(re.sub(r"(?s)<(script|svg).*?</\1>|<[^>]+>", " ", page)).split())


def shown(cli, line):
    return " ".join(cli(line).stdout.split())


def test_every_account_has_the_risks_and_copies_but_no_model_nor_small_count(runs, cli):
    folder = Runs().folder(runs.leaky)
    assert folder.result().copies.exact.members == 7
    pdf = PdfReader(io.BytesIO(render(runs.leaky, "pdf")))
    pages = [" ".join(one.extract_text().split()) for one in pdf.pages]
    web = web_text(runs.leaky)
    notebook = plain(Result(folder)._repr_html_())
    for text in (shown(cli, f"show {runs.leaky}"), notebook, " ".join(pages), web):
        assert not OF_A_MODEL.findall(text)
        assert "Singling out, univariate" in text and "carries the most" in text
        assert "Predicting “readmitted”" in text and "your own generator" in text
        assert "Exact fewer than 10 of 300 0 of 300 withheld yes" in text
        assert not [one for one in RARE if one in text]
    assert "Beyond the reviewer’s tolerance" in pages[0] and "The three risks." in pages[0]
    for file in (folder.path / "inputs").glob("*/*"):
        assert (
            f"{file.name}, with the SHA-256 {hashlib.sha256(file.read_bytes()).hexdigest()}" in web
        )
    assert "Exact 7 of 300 0 of 300 +2.3" in web_text(runs.leaky, show_records=True)


def test_a_stand_in_says_what_it_measured_and_counts_people(runs, cli, monkeypatch):
    # Among so few people, the detection limit takes many exact tests.
    monkeypatch.setattr("mia_engine.present.report.source.limit_of", lambda *_: None)
    for text in (shown(cli, f"show {runs.stand_in}"), web_text(runs.stand_in)):
        assert not OF_A_MODEL.findall(text)
        assert "and not your table itself" in text and "counted in your own table" in text
        assert text.count("These figures are of the stand-in") == 2
        assert "120 in the source data and 30 not in it" in text


def test_a_table_with_no_leak_is_not_cleared_of_what_was_not_tested(runs):
    text = web_text(runs.clean)
    assert not OF_A_MODEL.findall(text)
    assert "No risk was shown to be higher" in text and "carries the" not in text
    assert "linking with outside data; combining several releases" in text


def test_masking_bounds_a_rate_of_few_and_changes_no_answer(runs):
    folder, found = Runs().folder(runs.clean), Runs().review(runs.clean).assess()

    def told(linked, exact=0, near=0):
        own, counted = found.stored.risks, found.stored.copies
        risk = own.linkability.replace(
            members_rate=linked / 300, control_rate=0, risk=linked / 300, interval=(0.002, 0.071)
        )
        counted = counted.replace(
            exact=counted.exact.replace(members=exact),
            near=counted.near.replace(members=near, non_members=20, chance=20 / 300),
        )
        result = found.stored.replace(risks=own.replace(linkability=risk), copies=counted)
        true = assess(result, found.review)
        shared = for_a_summary(folder, true)
        assert (shared.outcome, shared.findings) == (true.outcome, true.findings)
        return [*risks.rows(shared.result)[2].values()], copies.rows(shared.result)

    assert told(4) == told(9)
    assert told(9)[0] == ["Linkability", "under 4% of 300", "0% of 300", "0–8%", "yes"]
    assert told(12)[0][1:4] == ["4% of 300", "0% of 300", "4% (0.2–7.1%)"]
    # The near copies include the exact ones, so their difference is a count too.
    assert [row["Members"] for row in told(0, 40, 43)[1]] == ["some of 300", "43 of 300"]
    assert [row["Members"] for row in told(0, 30, 43)[1]] == ["30 of 300", "43 of 300"]


def test_an_export_holds_no_cell_and_reads_the_same_once_imported(runs, cli, tmp_path):
    before = shown(cli, f"show {runs.leaky}")
    cli(f"export {runs.leaky} --out run.mia")
    with zipfile.ZipFile(tmp_path / "run.mia") as archive:
        packed = {name: archive.read(name) for name in archive.namelist()}
    costs = TRAIN["cost"].dropna()
    for name, content in packed.items():
        if name.endswith(".npz"):
            for array in np.load(io.BytesIO(content)).values():
                assert array.ndim == 1 and "Leprosy" not in array.tolist()
                assert array.dtype.kind != "f" or not np.isin(array, costs).any()
        else:
            assert name in ("archive.json", "result.json", "spec.toml")
            assert not [one for one in RARE if one.encode() in content]
    cli(f"delete {runs.leaky}")
    cli("import run.mia")
    assert shown(cli, f"show {runs.leaky}") == before
    text = web_text(runs.leaky)
    assert "This run was imported" in text and "Inference, column by column" in text


def test_forgetting_removes_all_three_tables_and_the_rare_values(runs, cli):
    folder = Runs().folder(runs.leaky)
    assert len(list(folder.path.glob("inputs/*/*"))) == 3 and folder.file_values()
    cli(f"forget {runs.leaky}")
    left = {one.name for one in folder.path.rglob("*") if one.is_file()}
    kept = {"result.json", "run.json", "spec.toml", "records.npz", "scores.npz", "curves.npz"}
    assert left <= kept | {"review.json"}
    assert "Singling out, univariate" in shown(cli, f"show {runs.leaky}")


def test_a_version_that_leaks_more_or_newly_copies_members_is_worse(runs, cli):
    def compared(old, new, status):
        return cli(f"compare {old} {new} --fail-on-worse", status=status).stdout

    assert "share of members found rose" in compared(runs.clean, runs.leaky, 3)
    said = compared(runs.clean, runs.copied, 3)
    assert "Only the new one copies members" in said and "found rose" not in said
    assert not OF_A_MODEL.findall(said)
    assert "is ruled out" in compared(runs.copied, runs.clean, 0)


def test_more_copies_are_worse_and_poorer_shadows_cannot_pass(runs):
    found = Runs().review(runs.leaky).assess()
    table, counted, attacks = found.stored.synthetic, found.stored.copies, found.stored.attacks
    good = table.replace(match=table.match.replace(good=True))
    poor = table.replace(match=table.match.replace(good=False))
    old = found.stored.replace(synthetic=good, warnings=[])

    def against(old, **changes):
        return compare(*(assess(one, found.review) for one in (old, old.replace(**changes))), 0.5)

    more = counted.replace(exact=counted.exact.replace(members=60, interval=(0.15, 0.25)))
    assert against(old, copies=more).why == "The new one copies more of its members’ rows."
    # Shadow tables bear on it only where they found clearly more than the plain attacks.
    assert against(old, synthetic=poor).outcome is Outcome.PASS
    by_shadows = old.replace(attacks=attacks | {"rare-values": attacks["distance"]})
    assert against(by_shadows).outcome is Outcome.PASS
    change = against(by_shadows, synthetic=poor)
    assert change.outcome is Outcome.OPEN and "shadow tables are less like" in change.why


def test_what_is_for_a_model_is_refused_with_the_reason(runs, cli, predictions):
    model = audit_predictions(predictions(100), attacks=["loss"]).id
    said = cli(f"compare {model} {runs.clean}", status=4).stdout
    assert "cannot be compared. The old run is of a model, and the new one of a table" in said
    assert "shared whole" in cli(f"review {runs.clean} --set release=served", status=2).stderr
    assert "release" not in shown(cli, f"review {runs.clean}")
    assert "not measured for a synthetic" in cli(f"risk {runs.clean} --shadows 32", status=2).stderr


def test_a_result_is_masked_once_for_each_review(runs, cli, monkeypatch):
    result = Result(Runs().folder(runs.clean))
    first = repr(result)
    with monkeypatch.context() as patch:
        patch.setattr("mia_engine.present.notebook.for_a_summary", pytest.fail)
        assert repr(result) == first
    cli(f"review {runs.clean} --set tolerance.tpr=20% --set tolerance.attacker=answers")
    assert repr(result).startswith("<Result no-evidence, within")

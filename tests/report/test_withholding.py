"""A report that is passed on has no record, rare value or small count. The holder's has them."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from mia_engine import Result, audit
from mia_engine.core.masked import Masked
from mia_engine.present import recitation
from mia_engine.present.answer import to_json
from mia_engine.present.report import render
from mia_engine.present.report.source import ReportSource
from mia_engine.present.shareable import Sharing
from mia_engine.present.shareable.cells import Cell, shown
from mia_engine.review import detection
from mia_engine.review.detection import DetectionLimit
from mia_engine.review.result.recitation import Extraction
from mia_engine.review.verdict import on_recital
from mia_engine.runs.manager import DEFENCES, Runs
from tests.planted import SALARY, has_planted

SMALL_COUNT = re.compile(r"(?<![\d.,])(?<!Page )(?<!test: )[1-9] of (the )?\d")


@pytest.fixture(autouse=True)
def _quick_reports(monkeypatch):
    monkeypatch.setattr(detection, "detection_limit", lambda *_: DetectionLimit(0.1, 9, 10, 480))


def page(run, show_records=False, **review):
    return render(run, "html", review, show_records=show_records).decode()


def group_table(html):
    rows = re.findall(r"<tr>(.*?)</tr>", html[html.index("</span> Groups</h2>") :], re.DOTALL)
    cells = (re.findall(r"<td[^>]*>([^<]*)</td>", row) for row in rows)
    return {one[0]: one[1:] for one in cells if one}


def expose(table, rows):
    table.loc[rows, "prob"] = table["label"] * 1.0


def test_planted_values_are_in_the_holders_copy_alone(listed, read, predictions, cli):
    table = predictions(exposed=0.4)
    table["ID"] = [f"Zqx {at}" for at in range(1000)]
    table["ward"] = np.array(["north", "south", "west"])[np.arange(1000) % 3]
    table["salary"] = np.random.default_rng(0).normal(4e4, 9e3, 1000).round(2)
    table.loc[0, "salary"] = SALARY
    # Enough people for the result to name it, and too few for a report.
    table.loc[[0, 1, 2, 3, 500, 501, 502], "ward"] = "Zqx wing"
    table.loc[[4, 503], "ward"] = "Zqx annex"
    run = listed(table)
    assert "Zqx wing (4 of 4)" in Runs().folder(run).result().verdict.note
    for kind in ("pdf", "html"):
        assert not has_planted(render(run, kind))
    notebook = Result(Runs().folder(run))
    for summary in (cli(f"show {run}").stdout, notebook._repr_html_(), repr(notebook)):
        assert "Zqx" not in summary and not SMALL_COUNT.search(summary)
    web = page(run)
    assert "The most exposed records" not in web and "Do not pass on" not in web
    assert not SMALL_COUNT.search(web[web.index("<main>") : web.index("</main>")])
    assert not re.search(r"(over|up to) \d{3}[1-9]", str(list(group_table(web))))
    assert "ward is Zqx wing" in page(run, min_cell=7) and "Zqx wing" not in page(run, min_cell=8)
    assert "Zqx 0" not in page(run, min_cell=1)

    pages, web = read(run, show_records=True)
    assert all("Data holder’s copy" in one for one in (*pages, web))
    for planted in ("Zqx 0", str(SALARY), "ward is Zqx wing 4 of 4", "ward is Zqx annex"):
        assert planted in web and planted in " ".join(pages)


def test_no_count_follows_from_the_others_and_the_standing_stays(listed, predictions):
    table = predictions(1000).assign(ward=np.where(np.arange(2000) % 4, "north", "south"))
    table.loc[[*range(40), *range(1000, 1033)], "ward"] = "east"
    table.loc[[*range(40, 43), *range(1033, 1053)], "ward"] = "west"
    expose(table, range(37))
    run = listed(table, {"tolerance.tpr": 0.1})
    holder, web = page(run, show_records=True), page(run)
    assert "finds 92% of the members" in holder and "finds 92%" not in web
    assert "37 of 40" in holder and group_table(holder)["ward is west"][0].endswith("of 3")
    assert "37 of" not in web and "Beyond the reviewer’s tolerance, in one group" in web
    assert "Groups beyond the tolerance: ward is east" in web
    groups = group_table(web)
    # West has 3 members, which east's 40 would give away. Of those 40, all but 3 are found.
    assert groups["ward is west"][:3] == ["withheld", "about 20", "withheld"]
    assert groups["ward is east"][:3] == ["withheld", "about 30", "withheld"]
    assert groups["ward is north"][:2] == ["about 720", "about 710"]

    true = to_json(Runs().review(run).assess())["assessment"]
    for least in (1, 10, 100, 5000):
        source = ReportSource(Runs(), run, {"min_cell": least}, show_records=False)
        found = source.assessment
        assert (found.level, found.standing) == (true["level"], "beyond")
        assert [one.code for one in found.findings] == [one["code"] for one in true["findings"]]
        assert found.figure.estimate.value == true["figure"]["value"]
    web = page(run, min_cell=100)
    assert "ward is east" not in web and "beyond the tolerance: ward, unnamed group 1" in web

    defended = listed(predictions(100))
    listed(table, {"tolerance.tpr": 0.1}, columns={"batch": f"{DEFENCES}{defended}-1", "note": "A"})
    assert "finds 92%" in page(defended, show_records=True)
    assert not re.search("37 of|finds 92%", page(defended))


@pytest.mark.parametrize("person", ["named", "forgotten", "unnamed"])
def test_people_are_counted_and_not_their_rows(listed, predictions, person):
    who = np.arange(2400) // 10
    table = predictions(1200, exposed=0.3).assign(name=[f"Zqx {one}" for one in who])
    table["diagnosis"] = np.where(who % 40 == 0, "Zqx fever", np.where(who % 2, "flu", "gout"))
    run = listed(table, {} if person == "unnamed" else {"data.person": "name"})
    assert "diagnosis is Zqx fever" in page(run, min_cell=6)
    if person == "forgotten":
        Runs().forget(run)
    web = page(run)
    assert not has_planted(web.encode()) and "diagnosis is flu" in web


def test_warnings_lose_their_small_counts(listed, predictions):
    table = predictions(240).assign(person=np.arange(480) // 4, ID=np.arange(480))
    table.loc[[240, 244, 248], "person"] = [0, 1, 2]
    table.loc[[300, 301], "ID"] = [20, 21]
    table["seen"] = ["Zqx day", *(f"2024-03-0{1 + at % 2}" for at in range(479))]
    run = listed(table, {"data.person": "person"})
    holder, web = page(run, show_records=True), page(run)
    assert "row 2 holds" in holder and "a row holds" in web and "row 2" not in web
    for count in ("3 of the 120 people", "2 of the 240 non-members", "3 on both sides", "57 in"):
        assert count in holder and count not in web
    assert "Some of the 120 people" in web and "Some of the 240 non-members" in web
    assert "about 60 in the training data" in web and "belong to 60 people" not in web


def test_a_models_file_and_a_rare_class(tmp_path):
    rng = np.random.default_rng(0)
    x = pd.DataFrame({"a": rng.normal(size=600), "town": rng.choice(["north", "south"], 600)})
    y = np.where(x["a"] + rng.normal(size=600) > 0, "yes", "no").astype(object)
    x.loc[:2, "town"] = ["Zqx a", "Zqx b", "Zqx c"]
    y[[5, 6, 7, 8, 305, 306, 307]] = "zqx class"
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["town"]), remainder="passthrough"
    )
    model = make_pipeline(encoder, DecisionTreeClassifier(random_state=0)).fit(x[:300], y[:300])
    result = audit(model, (x[:300], y[:300]), (x[300:], y[300:]), ["loss", "file-contents"])
    result.report(tmp_path / "holder.html", show_records=True)
    holder = (tmp_path / "holder.html").read_text()
    assert "class zqx class" in holder and "no other record has: 3." in holder
    for release in ("unstated", "served"):
        result.report(tmp_path / "report.html", {"release": release})
        web = (tmp_path / "report.html").read_bytes()
        assert not has_planted(web) and b"no other record has: fewer than 10." in web


@pytest.mark.parametrize(("completed", "told"), [(3, "fewer than 10"), (497, "most")])
def test_neither_a_share_nor_a_sum_gives_the_texts_recited(listed, predictions, completed, told):
    folder = Runs().folder(listed(predictions()))

    def tallies(members, tested=500):
        sides = {"members": members, "non_members": 0}
        return {at: {"tested": tested, "completed": one} for at, one in sides.items()} | {
            "base": None
        }

    shares = {"members": completed / 500, "non_members": 0, "base": None}
    extraction = Extraction(
        **shares,
        members_interval=(0, 1),
        non_members_interval=(0, 0.01),
        counts=tallies(completed),
        too_short=0,
        sampled=shares | {"tries": 100},
        p_value=0.125,
        details={"e-mail": tallies(4, 90), "telephone": tallies(33, 90)},
    )
    true = folder.result()
    true = true.replace(extraction=extraction, target=true.facts.replace(task="generation"))
    verdict = true.verdict.replace(recited=True)
    true = true.replace(verdict=verdict.replace(summary=on_recital(true, verdict)))

    def said(result):
        caption = recitation.on_extraction(result.extraction)
        cards = (result.verdict.summary, recitation.finding(result))
        return f"{cards} {recitation.tables(result)} {caption}"

    shared = said(Sharing(folder, true, 10).of(true))
    share = {3: "0.6%", 497: "99%"}[completed]
    for count in (f"{completed} of 500", share, "0.125", "4 of 90", "37 e-mail"):
        assert count in said(true) and count not in shared
    assert f"{told} of 500" in shared and "33 of 90" in shared


def test_what_the_shown_lines_leave_of_a_total_is_never_small():
    rng, withheld = np.random.default_rng(0), 0
    for _ in range(3000):
        least, columns = int(rng.integers(2, 20)), int(rng.integers(1, 3))
        counts = rng.integers(0, rng.choice([25, 200]), (rng.integers(1, 7), columns))
        rest = rng.integers(0, 15, columns) * rng.integers(2)
        allowed = np.array(shown([[Cell(n, least) for n in line] for line in counts], rest, least))
        large = (counts >= least).all(axis=1)
        assert not (allowed & ~large).any() and (large & ~allowed).sum() <= 1
        left = rest + counts[~allowed].sum(axis=0)
        if allowed.any():
            assert ((left >= least) | (allowed.all() & (left == 0))).all()
        withheld += (large & ~allowed).any()
    assert withheld > 300


def test_a_masked_count_is_judged_by_its_value():
    count = Masked(3, "few")
    assert (count, f"{count:,}", str(count), f"{sum([40, count]):,}") == (3, "few", "few", "some")
    assert 40 + count == 43 and count + 0.5 == 3.5

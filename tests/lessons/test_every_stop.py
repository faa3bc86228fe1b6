"""At every position of every lesson's controls, the words agree with the chart.

Each check reads the sentences as a learner sees them, and the figures from the chart's own
traces. None calls the code that chose a sentence. Close calls may be worded either way.
"""

import re
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
import pytest

from mia_engine.present.lessons import exposure
from mia_engine.present.lessons.course import course

LESSONS = {lesson.name: lesson for lesson in course()}


@dataclass
class Screen:
    """A lesson at the positions `at`: its reading, its large figures, and its chart."""

    at: dict
    text: str
    figures: dict
    traces: list
    layout: dict

    def line(self, name, axis="y"):
        return np.array(next(one for one in self.traces if one.get("name") == name)[axis], float)

    def says(self, phrase, *, must, may=None):
        """The phrase is there if it `must` be, and only if it `may` be."""
        allowed = must if may is None else may
        assert allowed if phrase in self.text else not must, (phrase, self.at, self.text)

    def quotes(self, *values):
        """The reading's bold figures are these values, rounded."""
        written = re.findall(r"\*\*(.+?)\*\*", self.text)
        assert len(written) == len(values), self.text
        assert all(map(is_rounded, written, values)), (self.at, self.text, values)

    def shows(self, name, value):
        assert is_rounded(self.figures[name].split()[0], value), (self.at, name, value)


def is_rounded(written, value):
    if isinstance(value, str):
        return written == value
    digits = written.removesuffix("%").replace("−", "-").replace(",", "")
    scale = 1 if "%" not in written else 100
    return abs(float(digits) - scale * value) <= 0.5001 * 10 ** -len(digits.partition(".")[2])


@cache
def screens(name):
    lesson, found = LESSONS[name], {}
    for stops in product(*(one.stops for one in lesson.controls.values())):
        at = dict(zip(lesson.controls, stops, strict=True))
        view = lesson.view(at)
        assert len({len(column) for column in view.data.values()}) == 1
        figures = {
            label.format_map(view.facts): blank.format_map(view.facts)
            for label, blank in lesson.figures.items()
        }
        for text in (lesson.source, *lesson.pictures.values()):
            text.format_map(view.facts)
        # The figure's public `data` and `to_dict` cost more than all the lessons do.
        traces, layout = view.figure._data, view.figure._layout
        found[stops] = Screen(at, lesson.read(view), figures, traces, layout)
    return found


def moved(name, screen, **moves):
    return screens(name)[tuple((screen.at | moves).values())]


def errors_apart(share, other, size):
    """How many standard errors lie between two shares, each of `size` records."""
    variance = (share * (1 - share) + other * (1 - other) + 2 / size) / size
    return (share - other) / variance**0.5


def accused(screen):
    """The shares of members' and of non-members' bars that stand right of the line."""
    right = screen.line("Members", "x") > screen.layout["shapes"][-1]["x0"]
    return [
        screen.line(one)[right].sum() / screen.line(one).sum() for one in ("Members", "Non-members")
    ]


def game(screen):
    tpr, fpr = accused(screen)
    screen.quotes(tpr, fpr, "advantage")
    screen.shows("Advantage", tpr - fpr)
    apart = errors_apart(tpr, fpr, screen.line("Members").sum())
    screen.says("beats guessing", must=apart > 2.3, may=apart > 1.6)
    screen.says("cannot be told from guessing", must=apart < 1.6, may=apart < 2.3)
    others = {
        one: np.subtract(*accused(moved("game", screen, threshold=one)))
        for one in LESSONS["game"].controls["threshold"].stops
    }
    gain = max(others.values()) - (tpr - fpr)
    screen.says("With the line at", must=gain > 0.06, may=gain > 0.04)
    if better := re.search(r"line at (\d+)%, its advantage would be ([\d.]+)\.", screen.text):
        assert is_rounded(better[2], others[int(better[1]) / 100])


def overfitting(screen):
    ratio, advantage = screen.line("Your model", "x").item(), screen.line("Your model").item()
    own, fresh, times = re.findall(r"\d+\.\d+", screen.text)
    assert is_rounded(times, ratio) and float(fresh) / float(own) == pytest.approx(ratio, rel=0.01)
    screen.shows("Advantage, measured", advantage)
    theory = np.interp(ratio, screen.line("Theory", "x"), screen.line("Theory"))
    assert float(screen.figures["Advantage, by theory"]) == pytest.approx(theory, abs=0.006)
    # "Restraint and more records both narrow it."
    assert (np.diff(screen.line("Measured", "x")) > 0).all()
    if screen.at["records"] < 1000:
        assert moved("overfitting", screen, records=1000).line("Your model", "x") < ratio


def averages(screen):
    here = np.isclose(screen.line("Broad attack", "x"), screen.layout["shapes"][0]["x0"])
    broad, sharp = (screen.line(f"{one} attack")[here].item() for one in ("Broad", "Sharp"))
    screen.quotes(broad, sharp)
    screen.shows(f"{'RTA' if screen.at['curve'] == 'RTA' else 'TPR'}, sharp", sharp)
    assert screen.figures["AUC, broad"] == screen.figures["AUC, sharp"]
    screen.says("Averaged", must="RTA" in screen.layout["yaxis"]["title"]["text"])
    screen.says("sharp one is ahead", must=sharp > 1.1 * broad, may=sharp > 1.03 * broad)
    screen.says("broad one is ahead", must=broad > 1.1 * sharp, may=broad > 1.03 * sharp)
    apart = abs(np.log(sharp / broad))
    screen.says("about level", must=apart < 0.03, may=apart < 0.1)


def exposed(screen):
    outside, inside = (np.array(one["x"]) for one in screen.traces if one["mode"] == "markers")
    screen.quotes(inside.mean(), outside.mean())
    assert len(inside) + len(outside) == screen.at["shadows"]
    # Play the attacker, who "goes by whichever curve is higher", on the models that are not drawn.
    scores, member = exposure._models()
    record = np.flatnonzero((scores == inside[0]).any(axis=0)).item()
    judged, truth = (one[-exposure.TARGETS :, record] for one in (scores, member))
    heights = [
        np.interp(judged, screen.line(name, "x"), np.log(screen.line(name) + 1e-300))
        for name in ("IN: trained on it", "OUT: never saw it")
    ]
    right = np.mean((heights[0] > heights[1]) == truth)
    assert float(screen.figures["Attacker is right"].split("%")[0]) == pytest.approx(
        100 * right, abs=2.1
    )
    screen.says("better than a coin", must=right > 0.66, may=right > 0.6)
    screen.says("worse than a coin", must=right < 0.34, may=right < 0.4)
    screen.says("told from a coin", must=0.4 < right < 0.6, may=0.34 < right < 0.66)
    screen.says("so few shadows", must=False, may=screen.at["shadows"] <= 8)


def base_rates(screen):
    caught, wrong, missed, left = np.bincount(np.ravel(screen.traces[0]["z"]), minlength=4)
    screen.quotes(caught, wrong)
    screen.says(f"the {caught + missed} members, and **{wrong}** of the {wrong + left} ", must=True)
    screen.shows("Precision", caught / (caught + wrong))
    screen.shows("People accused", caught + wrong)


def fooling(screen):
    names = ("Best try, as reported", "Same try, new records", "New records, difficulty taken out")
    reported, fresh, left = (screen.line(name)[-1] for name in names)
    blind, at = screen.line("Blind baseline")[0], screen.at
    screen.quotes(reported, fresh, left)
    screen.shows("Blind baseline", blind)
    screen.says("The best of", must=len(screen.line(names[0])) > 1)
    drop = (reported - fresh) * (at["tries"] > 1)
    screen.says("luck that did not last", must=drop > 0.04, may=drop > 0.02)
    screen.says("The groups differ", must=blind > 0.54, may=blind > 0.52 and at["shift"] > 0)
    screen.says("about guessing", must=left < 0.52, may=abs(left - 0.5) < 0.035)
    screen.says("no leak", must=not at["leak"])
    screen.says("real leak", must=at["leak"] > 0)
    screen.says("misses", must=at["leak"] and left < 0.52, may=left < 0.53)
    same_people = at["visits"] > 1
    screen.says("same people", must=same_people and left > 0.53, may=same_people and left > 0.52)
    without = moved("fooling", screen, leak=0).line(names[2])[-1]
    screen.says(
        "which is the real leak",
        must=without < 0.52 and left > 0.53 and not same_people,
        may=without < 0.52 < left,
    )


def secret(screen):
    members, others = screen.line("Members")[-1], screen.line("Non-members")[-1]
    screen.quotes(members, others)
    screen.shows("Attribute advantage", members - others)
    apart = errors_apart(members, others, 4000)
    screen.says("Members are at extra risk", must=apart > 2.3, may=apart > 1.6)
    screen.says("within chance", must=apart < 1.6, may=abs(apart) < 2.3)
    screen.says("no better than a coin", must=others < 0.51, may=others < 0.52)
    screen.says("something about anyone", must=0.52 < others < 0.94, may=others > 0.51)
    screen.says("nearly everyone", must=others > 0.96, may=others > 0.94)
    # "Members are at extra risk when a model overfits and the secret has some influence."
    screen.says("at extra risk", must=False, may=screen.at["memory"] and screen.at["influence"])


def colluding(screen):
    accuracy, _, ordinary, keyed = screen.line("Your training")
    tpr, fpr, own, honest = (float(one) / 100 for one in re.findall(r"([\d.]+)%", screen.text))
    plotted = [keyed, accuracy, screen.line("Honest training")[0]]
    assert [tpr - fpr, own, honest] == pytest.approx(plotted, abs=0.006)
    screen.shows("Key holder's advantage", keyed)
    screen.shows("Ordinary attack's", ordinary)
    screen.says("far more", must=keyed > ordinary + 0.5)
    screen.says("no more", must=keyed <= ordinary)


def privacy(screen):
    def ceiling(epsilon):
        return np.interp(
            np.log(epsilon), np.log(screen.line("Ceiling", "x")), screen.line("Ceiling")
        )

    epsilons = screen.line("Advantage", "x")
    bound = float(screen.figures["Ceiling"])
    assert epsilons[0] == screen.at["epsilon"]
    assert bound == pytest.approx(ceiling(epsilons[0]), abs=0.006)
    screen.quotes(bound, screen.line("Accuracy")[0])
    screen.shows("Advantage, measured", screen.line("Advantage")[0])
    screen.says("rules out almost nothing", must=bound > 0.96, may=bound > 0.9)
    assert (screen.line("Advantage") < ceiling(epsilons)).all()
    assert (screen.line("Looser ceiling") > ceiling(screen.line("Looser ceiling", "x"))).all()


def reciting(screen):
    planted, passes = screen.at["repeats"] > 0, screen.at["passes"]
    bits = screen.line(f"7294, {'planted' if planted else 'not planted'}")[-1]
    rank = round(10_000 / 2**bits)
    written = screen.figures["It writes"].removeprefix("my pin is ")
    screen.quotes(written, rank)
    screen.shows("Exposure", bits)
    met = planted and passes > 0
    screen.says("is luck", must=not met)
    screen.says("Neither PIN was planted", must=not planted)
    screen.says("It recites", must=written == "7294", may=written == "7294" and met and rank == 1)
    screen.says("It recognises", must=rank <= 100 and written != "7294")
    screen.says("neither recites", must=met and rank > 100)
    # "Luck alone can give a few bits."
    assert screen.line("3851, never planted").max() < 6 and (met or bits < 6)


def file(screen):
    here = np.isclose(screen.line("By its file", "x"), screen.layout["shapes"][0]["x0"])
    answers, sums = (screen.line(f"By its {one}")[here].item() for one in ("answers", "file"))
    screen.quotes(answers, sums)
    apart = errors_apart(sums, answers, 500 * screen.at["listed"])
    screen.says("The file gives away more", must=apart > 3.5, may=apart > 2)
    screen.says("the answers give away more", must=apart < -3.5, may=apart < -2)
    screen.says("too close", must=abs(apart) < 2, may=abs(apart) < 3.5)


CHECKS = (game, overfitting, averages, exposed, base_rates, fooling)
CHECKS += (secret, colluding, privacy, reciting, file)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    ("name", "check"), list(zip(LESSONS, CHECKS, strict=True)), ids=list(LESSONS)
)
def test_the_words_agree_with_the_chart(name, check):
    for screen in screens(name).values():
        check(screen)
        labels = [label for one in screen.traces for label in one.get("text", ())]
        words = " ".join([screen.text, *screen.figures.values(), *labels])
        assert not re.search(r"\b(nan|inf|None)\b|[-−]0(\.0+)?(?![\d.])|\de[-+]", words), words
        assert_on_the_axis(screen)
    screens.cache_clear()


def assert_on_the_axis(screen):
    """Nothing that the words speak of is cut off by a fixed range."""
    axis = screen.layout["yaxis"]
    if "range" in axis and axis.get("type") != "log":
        heights = np.concatenate([one["y"] for one in screen.traces if "yaxis" not in one])
        assert axis["range"][0] <= heights.min() and heights.max() <= axis["range"][1], screen.at

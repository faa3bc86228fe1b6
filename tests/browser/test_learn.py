"""A learner's walk through the course."""

import re

from playwright.sync_api import expect

from mia_engine.present.lessons.course import course
from tests.browser.steps import choose, finished, press, run_of


def reading(lesson, moves=None):
    return lesson.read(lesson.view(moves)).replace("**", "")


def answer_predictions(page, lesson):
    box = page.locator(".st-key-predict")
    for at, prediction in enumerate(lesson.predictions):
        if at:
            box.get_by_role("button", name="Next question").click()
        box.get_by_test_id("stRadio").get_by_text(prediction.answer, exact=True).click()
        box.get_by_role("button", name="Reveal").click()
        expect(box).to_contain_text(f"You were right: {prediction.answer}")
        expect(page.get_by_text(reading(lesson, prediction.moves))).to_be_visible()
    box.get_by_role("button", name="Start over").click()
    expect(page.get_by_text(reading(lesson))).to_be_visible()


def move_first_slider(page, lesson):
    name, control = next(iter(lesson.controls.items()))
    at = control.stops.index(control.start)
    key, stop = ("ArrowLeft", at - 1) if at else ("ArrowRight", 1)
    page.get_by_role("slider", name=control.label).press(key)
    expect(page.get_by_text(reading(lesson, {name: control.stops[stop]}))).to_be_visible()


def test_every_lesson_in_order(page):
    page.goto("/learn")
    page.get_by_role("link", name="Start lesson 1", exact=True).click()
    for lesson in course():
        expect(page.get_by_role("heading", name=lesson.question)).to_be_visible()
        expect(page).to_have_url(re.compile(f"lesson={lesson.number}$"))
        expect(page.get_by_text(reading(lesson))).to_be_visible()
        expect(page.locator(".js-plotly-plot")).to_have_count(1)
        answer_predictions(page, lesson)
        move_first_slider(page, lesson)
        expect(page.get_by_test_id("stException")).to_have_count(0)
        page.get_by_role("link", name="Next:").click()
    expect(page).to_have_url(re.compile("/audit"))


def test_the_game_keeps_score_and_its_plot_can_be_saved(page):
    page.goto("/learn?lesson=1")
    page.get_by_role("button", name="Member", exact=True).click()
    expect(page.get_by_text("Your last card was a")).to_be_visible()
    expect(page.get_by_text("Play the attacker · card 2")).to_be_visible()
    expect(page.get_by_text("1 of 1", exact=True)).to_be_visible()
    page.locator(".js-plotly-plot").hover()
    with page.expect_download() as saved:
        page.get_by_role("button", name="Save as a picture").click()
    assert saved.value.path().read_bytes().startswith(b"\x89PNG")


def test_a_wrong_prediction_is_told_so_and_forgotten_on_return(page):
    page.goto("/learn?lesson=5")
    page.get_by_text("Nearly all", exact=True).click()
    page.get_by_role("button", name="Reveal").click()
    expect(page.get_by_text("Not quite.")).to_be_visible()
    page.get_by_role("link", name="Next:").click()
    expect(page.get_by_text(reading(course()[5]))).to_be_visible()
    page.get_by_role("link", name="Previous: An accusation").click()
    expect(page.get_by_text("Nearly all", exact=True)).to_be_visible()


def test_an_unknown_lesson_leads_to_the_list_and_the_glossary(page):
    page.goto("/learn?lesson=12")
    expect(page.get_by_text("There is no such lesson")).to_be_visible()
    page.get_by_role("link", name="Glossary").click()
    page.get_by_label("Find a term").fill("look-alike")
    page.keyboard.press("Enter")
    expect(page.locator(".glossary dt")).to_contain_text(["LiRA online (attack)", "Shadow model"])


def test_a_lesson_opens_its_real_audit(page):
    page.goto("/learn?lesson=1")
    page.get_by_role("button", name="Run this audit").click()
    expect(page).to_have_url(re.compile(r"/results\?.*run="))
    expect(page.locator(".verdict.bad")).to_be_visible()


def test_the_last_lessons_audit_opens_at_what_the_file_gives_away(page):
    page.goto("/learn?lesson=11")
    press(page, "Run this audit")
    finished(page, "leak")
    figures = page.locator(".readout b")
    by_answers, by_file = (float(one.partition("%")[0]) for one in figures.all_inner_texts())
    assert by_answers < 10 and by_file > 25

    page.get_by_role("slider", name="attacker’s list").press("ArrowRight")
    expect(page).to_have_url(re.compile("listed=90"))
    parts = page.locator(".st-key-parts")
    expect(parts).to_contain_text("•••")
    parts.get_by_text("Show the values").click()
    expect(parts).not_to_contain_text("•••")

    first = run_of(page)
    choose(page, "For how many members", "The outcome")
    expect(page.get_by_text("With the file, vote is right for")).to_be_visible()
    assert run_of(page) != first
    expect(page.get_by_text("With 90% of the members on the list")).to_be_visible()
    expect(parts).to_contain_text("•••")

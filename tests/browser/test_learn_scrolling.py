"""Where a lesson opens, that Reveal shows its plot, and that nothing else moves it."""

import pytest
from playwright.sync_api import expect

from tests.browser.steps import settle


def test_lessons_open_at_the_top_and_back_returns_to_where_one_was(page):
    main = page.get_by_test_id("stMain")

    def scrolled():
        settle(page)
        return main.evaluate("one => one.scrollTop")

    def follow(link, heading):
        """Press a link far down the page, and return how far down that was."""
        link.evaluate("one => one.scrollIntoView({block: 'center'})")
        left_at = main.evaluate("one => one.scrollTop")
        link.click()
        expect(page.get_by_text(heading)).to_be_in_viewport()
        assert scrolled() == 0 < left_at
        return left_at

    page.set_viewport_size({"width": 1280, "height": 600})
    page.goto("/learn")
    follow(page.get_by_role("link", name="Start lesson 7"), "Lesson 7 of")
    left_at = follow(page.get_by_role("link", name="Next:"), "Lesson 8 of")
    page.go_back()
    expect(page.get_by_text("Lesson 7 of")).to_be_attached()
    assert scrolled() == pytest.approx(left_at, abs=2)

    slider = page.get_by_role("slider").first
    slider.press("Shift")
    main.evaluate("one => one.scrollTo(0, 250)")
    page.keyboard.press("Home")
    expect(page.get_by_text("no better than a coin.")).to_be_attached()
    assert scrolled() == 250
    page.set_viewport_size({"width": 1366, "height": 768})
    main.evaluate("one => one.scrollTo(0, 0)")
    page.get_by_role("button", name="Reveal").click()
    expect(page.get_by_text("the secret is out for nearly everyone")).to_be_attached()
    expect(page.locator(".plot")).to_be_in_viewport(ratio=0.99)
    expect(page.locator(".st-key-revealed")).to_be_in_viewport(ratio=0.99)

    follow(page.get_by_role("link", name="Previous:"), "Lesson 6 of")

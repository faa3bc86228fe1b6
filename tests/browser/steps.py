"""What a visitor does."""

from urllib.parse import urlencode

from playwright.sync_api import expect


def settle(page):
    page.wait_for_timeout(400)
    page.locator(".st-key-rest-to-come").wait_for(state="detached")
    page.locator('[data-test-script-state="notRunning"]').wait_for()


def choose(page, label, option):
    page.get_by_role("combobox", name=label).click()
    page.keyboard.press("Control+A")
    page.keyboard.type(option)
    page.get_by_role("option", name=option).first.click()
    settle(page)


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def open_tab(page, name, view=None):
    page.get_by_role("tab", name=name, exact=True).first.click()
    settle(page)
    if view:
        page.get_by_role("radio", name=view, exact=True).click()
        settle(page)


def upload(page, path, place=0):
    page.locator("input[type=file]").nth(place).set_input_files(path)
    settle(page)


def launch(page):
    press(page, "Launch")
    page.wait_for_url("**/results?run=*")
    return run_of(page)


def run_of(page):
    return page.url.split("run=")[1].split("&")[0]


def finished(page, level=""):
    expect(page.get_by_text(f"Verdict: {level}")).to_be_visible(timeout=240_000)
    settle(page)


def chart(page, key):
    return page.locator(f".st-key-{key} .js-plotly-plot")


def downloaded(page, name):
    with page.expect_download() as download:
        press(page, name)
    return download.value.path()


def new_audit(page, *left_out, **choices):
    """Open the form with these choices, without these attacks, and with few models to train."""
    small = {"shadows.count": 4, "ensemble.runs": 1, "ensemble.floor_pairs": 4}
    unticked = {f"attack.{name}": "false" for name in left_out}
    page.goto(f"/audit?{urlencode(small | unticked | choices)}")


def unfold(page, line="to know"):
    """Open the things to know, or the answer "in full", and return what is shown."""
    settle(page)
    page.locator(".st-key-folded").get_by_role("button", name=line).click()
    return page.get_by_test_id("stPopoverBody")

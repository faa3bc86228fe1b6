"""A message names the control on the screen, and the flag in the terminal."""

import ast
import re
from functools import cache
from pathlib import Path
from typing import get_args

import pytest

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.present.on_screen import ONLY_IN_THE_TERMINAL, Screen, on_screen
from mia_engine.present.on_screen.controls import Kind, control_for, controls_of, every_knob
from mia_engine.present.on_screen.rephrased import PHRASES
from mia_engine.spec.spec import SECTIONS

ROOT = Path(__file__).parents[2]
# What these write goes to a terminal, a notebook or a file.
NEVER_ON_SCREEN = (
    *("cli/", "api.py", "ui/hosting.py", "ui/allowed.py", "present/notebook.py"),
    *("present/report/", "present/on_screen/", "models/repair/"),
)
SECTION = "|".join(["model", *SECTIONS, *ATTACKS])
# A file's name, such as model.json, and a call, such as model.eval(), are no keys.
FILES = "pt2?|pkl|json|onnx|skops|cbm|txt|py|csv|npz|safetensors"
TERMINAL = re.compile(
    rf"(?<![\w-])--[a-z-]+|\bmia [a-z]+|(?<![\w./-])(?:{SECTION})\.(?!(?:{FILES})\b)[a-z_]++(?!\()"
)


@cache
def texts_in(path):
    """A file's strings, but not its docstrings. What an f-string fills in is written as 7."""
    nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    skipped = {id(one.value) for one in nodes if isinstance(one, ast.Expr)}
    joined = [one for one in nodes if isinstance(one, ast.JoinedStr)]
    skipped |= {id(part) for one in joined for part in one.values}
    return [
        "".join(part.value if isinstance(part, ast.Constant) else "7" for part in one.values)
        for one in joined
    ] + [
        one.value
        for one in nodes
        if isinstance(one, ast.Constant) and isinstance(one.value, str) and id(one) not in skipped
    ]


def sources(*folders):
    paths = (path for folder in folders for path in (ROOT / folder).rglob("*.py"))
    return [one for one in paths if not any(part in one.as_posix() for part in NEVER_ON_SCREEN)]


def messages(*folders):
    texts = (text for path in sources(*folders) for text in texts_in(path))
    # A variable of CSS is spelt as a flag is.
    texts = (re.sub(r' style="[^"]*"', "", text) for text in texts)
    return [text for text in texts if " " in text.strip() and TERMINAL.search(text)]


@pytest.mark.parametrize("kind", get_args(Kind))
def test_no_message_reaches_the_screen_with_a_flag_or_key_that_is_not_explained(kind):
    every = messages("mia_engine")
    assert len(every) > 150
    for text in every:
        shown = on_screen(text, Screen(kind=kind))
        for left in TERMINAL.findall(shown):
            control = control_for(left, kind)
            assert control, f"No line of present/on_screen/controls.py names {left}: {shown}"
            assert not control.label, shown
            assert ONLY_IN_THE_TERMINAL in shown


def test_the_screens_own_sentences_name_a_command_only_as_the_terminals():
    assert [one for one in messages("mia_engine/ui", "pages") if "terminal" not in one] == []
    for name in ("glossary", "table_glossary", "examples"):
        lines = (ROOT / "assets" / f"{name}.toml").read_text(encoding="utf-8").splitlines()
        assert [one for one in lines if re.search(r"`mia |(?<![\w-])--[a-z]", one)] == []


def test_every_label_and_place_is_one_that_the_screens_draw():
    drawn = {
        text.strip("*") for path in sources("mia_engine/ui", "pages") for text in texts_in(path)
    }
    knobs = every_knob().values()
    drawn |= {one.label for one in knobs} | {choice for one in knobs for choice in one.choices}
    for declared in ("spec/table_knobs.py", "spec/review.py", "present/answer.py"):
        drawn |= set(texts_in(ROOT / "mia_engine" / declared))
    named = {name for one in PHRASES.values() for name in re.findall("“(.*?)”", one)}
    for kind in get_args(Kind):
        for one in controls_of(kind).values():
            named |= {one.label, one.page, one.under, *one.options.values()}
    # The review's key `release` gives its control this label.
    assert named - drawn - {"", "Release"} == set()


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        (
            "32 shadows would help: set shadows.count to 32. Then look again.",
            "32 shadows would help: set “Shadow models” to 32 (in New audit, under “Choose and "
            "tune the attacks”). Then look again.",
        ),
        (
            "If so, say so (data.drawn=random).",
            "If so, say so (choose “At random, from one pool” for “How were the two groups "
            "drawn?”, in New audit).",
        ),
        (
            "Add a shadow attack, or choose tolerance.attacker=answers.",
            "Add a shadow attack, or set “Against this attacker” to “One with no shadow models” "
            "(under “Your tolerance”).",
        ),
        (
            "Set target.quantile to true.",
            "Turn on “It predicts a quantile” (in New audit, under “Offset and other details”).",
        ),
        (
            "If it is a number, set data.ignore=visit,month.",
            "If it is a number, choose the role “ignore” for visit,month (in New audit, under "
            "“Check the columns”).",
        ),
        ("Set target.missing=-1.", "Set target.missing=-1 (on the command line only)."),
        (
            "Measure it with 64 shadows, under “Who is at risk?” or with mia risk a1 --shadows 64.",
            "Measure it with 64 shadows, under “Who is at risk?”.",
        ),
    ],
)
def test_a_stored_sentence_names_its_control_and_where_that_is(stored, shown):
    assert on_screen(stored) == shown


def test_the_words_follow_the_page_and_what_is_audited():
    of_a_table = Screen("New audit", "table")
    assert on_screen("Raise shadows.count.", of_a_table) == (
        "Raise “Shadow tables” (under “Choose and tune the attacks”)."
    )
    assert on_screen("Check --train.", of_a_table) == "Check “Those that it was made from”."


@pytest.mark.parametrize(
    "text",
    [
        "There is no column 'data.person'. The columns are '--train', \"it's data.id\".",
        "data.test.csv: The file cannot be read, and nor can my/data.train or old-data.file.",
        "Write one with model.save_model(path), as model.json.",
    ],
)
def test_users_names_are_left_as_they_are(text):
    assert on_screen(text) == text


def test_a_column_that_is_named_like_a_key_is_left_even_without_quotes():
    stored = "data.person seems to name people. If it does, set data.person to data.person."
    assert on_screen(stored, Screen(own_names=lambda: {"data.person"})) == (
        "data.person seems to name people. If it does, set “Column that says whose each row is” "
        "to data.person (in New audit)."
    )

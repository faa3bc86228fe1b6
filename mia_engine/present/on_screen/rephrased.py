"""Phrases for which naming each control in turn would read badly, or the screen has a shorter way.

A key that is left in the new phrase is then named as any other is.
"""

import re

_A_FEATURE = "the role “describes the record” (data.roles)"
_ID = r"[0-9]{8}-[0-9a-f]{8}"
PHRASES = {
    r" or with mia risk \S+ --shadows \d+": "",
    r"`mia runs` and the Runs page list them": "The Runs page lists them",
    r"as (`mia cache --clear`) and (`mia delete RUN`) do": r"with \1 or \2",
    r" In the dashboard, these are the columns' roles\.": "",
    r" \(--show-records\)": "",
    r"use the command line with --trust-code": "use --trust-code",
    r"“Stop once beyond the tolerance” off \((shadows\.stop_early=false)\)": r"\1",
    r"--model causal-lm": "the source “My texts, for a language model”",
    r"give --model (\w+)": r"choose \1 as the --model",
    r"a --model and settings": "a “Recipe for shadow models” and settings",
    r"the role 'feature' in data\.roles": _A_FEATURE,
    r"set data\.roles=.+=feature\.": f"give them {_A_FEATURE}.",
    r"with data\.roles=COLUMN=\w+": "by its data.roles",
    r"in data\.roles, as COLUMN=prob_CLASS": "in “Of class”, beside its data.roles",
    r"If that is wrong, set data\.roles\.": "If that is wrong, change their data.roles.",
    r"list that column in (data\.ignore)": r"give that column \1",
    r"Name that column in (data\.ignore), and not in": r"Give that column \1, and not",
    r"name the second in (data\.text_pair)": r"give the second \1",
    r"Set (data\.dates) to day-first or month-first": r"Answer \1",
    r"([Gg]ive) some of its own outputs in (target\.check)": r"\1 a file in \2",
    r"Some of its own outputs in (target\.check)": r"A file in \1",
    r"(the folder of|the tokenizer in|Check that) model\.checkpoint": r"\1 the model",
    r"data\.person=article keeps articles whole": "A switch among its settings keeps each whole",
    # The terminal's commands need a run's ID. On the screen, the run is the one that is open.
    rf"no run '{_ID}'": "no run at this link",
    rf"different run {_ID}": "different run with the same ID",
    rf"Go by run {_ID}": "Go by that audit",
    rf"by run {_ID}": "by another audit",
    rf"Run {_ID},": "The next audit,",
    rf"Run {_ID}": "The run",
    rf"\brun {_ID}": "the run",
    rf"and {_ID} is": "and this one is",
}
_COMPILED = [(re.compile(terminal), screen) for terminal, screen in PHRASES.items()]


def rephrased(text: str) -> str:
    for terminal, screen in _COMPILED:
        text = terminal.sub(screen, text)
    return text

"""Following a page of the manual as its reader would, and checking what the page claims.

A `python` block is run, and so is each command of an `sh` block. The last of those must end as the
prose after it says ("exits with 3"), or else with 0. A `text` block quotes what it printed, and a
`toml` block is saved under the last file name before it. Indented examples are not run.
"""

import re
import shlex
from pathlib import Path

import pytest

_BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
_NUMBER = r"(\d+(?:\.\d+)?)"


def text_of(page):
    return page.read_text(encoding="utf-8")


def blocks(page, language):
    return [code for kind, code in _BLOCK.findall(text_of(page)) if kind == language]


def follow(page, cli, runs):
    """Run the page's examples in the working folder, and return all that its commands printed.

    `runs` has the IDs that RUN, OLD and NEW stand for. The page's audits fill in any that it lacks.
    """
    parts, names, printed = _BLOCK.split(text_of(page)), {}, []
    unset = [name for name in ("RUN", "OLD", "NEW") if name not in runs]
    for at in range(1, len(parts), 3):
        before, kind, code, after = parts[at - 1 : at + 3]
        if kind == "python":
            exec(code, names)
        elif kind == "toml":
            Path(re.findall(r"`(\S+\.toml)`", before)[-1]).write_text(code, encoding="utf-8")
        elif kind == "text":
            assert_quotes(code, printed[-1])
        elif kind == "sh":
            *first, last = map(shlex.split, code.replace("\\\n", "").splitlines())
            claimed = re.search(r"exits with (\d)", after)
            statuses = [0] * len(first) + [int(claimed[1]) if claimed else 0]
            for (program, *words), status in zip([*first, last], statuses, strict=True):
                assert program == "mia"
                said = cli("", *(runs.get(word, word) for word in words), status=status).stdout
                printed.append(said)
                if words[0] == "audit" and unset and (run := re.search(r"\(run (\S+),", said)):
                    runs[unset.pop(0)] = run[1]
    assert printed, f"{page.name} has no command."
    return "\n".join(printed)


def assert_quotes(quote, printed):
    """Each line of the quote was printed, in that order. An ellipsis stands for what is left out.

    The words must be the same. The figures may differ by as much as another processor moves them.
    """
    rest = " ".join(printed.split())
    for line in filter(None, (" ".join(one.split()) for one in re.split("[\n…]", quote))):
        pieces = re.split(_NUMBER, line)
        figures = [pytest.approx(float(one), abs=_leeway(one)) for one in pieces[1::2]]
        alike = re.finditer(_NUMBER.join(map(re.escape, pieces[::2])), rest)
        found = next((one for one in alike if list(map(float, one.groups())) == figures), None)
        assert found, f"The manual quotes “{line}”, but the output is:\n{printed}"
        rest = rest[found.end() :]


def _leeway(figure):
    """A hundredth for an AUC, which has three decimals, and one point for a percentage."""
    return 0.01 if len(figure.partition(".")[2]) == 3 else 1

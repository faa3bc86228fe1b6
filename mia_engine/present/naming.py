"""What a run is called: its own name, or else its model, its data and what sets it apart.

No name holds a run's ID. Runs that are alike in every setting are told apart by their time.
"""

import re
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Any

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.attacks.equations import EQUATIONS
from mia_engine.core.errors import InputError
from mia_engine.runs.family import is_swept
from mia_engine.runs.folder import RunFolder
from mia_engine.runs.manager import Runs
from mia_engine.runs.store import Run
from mia_engine.spec.drafts import CHECKPOINT_KEYS
from mia_engine.spec.keys import Setting, settings_in
from mia_engine.spec.presets import PRESETS
from mia_engine.spec.spec import Spec

_MOST_IN_A_TITLE = 3
_LONGEST_VALUE, _LONGEST_IN_A_FILE_NAME = 40, 60
# These say how a file is read or judged, and so tell no two audits of it apart at a glance.
_OF_READING = (
    *("label", "roles", "member_values", "task", "text", "text_pair", "drawn", "person", "dates"),
    *("id", "encoding", "outputs_from"),
)
# A search among repairs sets these for its trials, so they have no control and are not listed.
_SET_BY_A_SEARCH = {"repair", "mend.records", "mend.unchanged", f"{EQUATIONS.name}.shorter_lists"}
_NO_DISTINCTION = ("target", "tolerance", "groups", *(f"data.{name}" for name in _OF_READING))


def is_for_users(section: str, name: str) -> bool:
    return not {section, f"{section}.{name}"} & _SET_BY_A_SEARCH


def unusual_settings(spec: Spec) -> list[Setting]:
    """Those that differ both from their defaults, and from what the Quick preset makes of them."""
    quick = PRESETS["quick"].draft

    def is_usual(one: Setting) -> bool:
        preset = quick.get(one.section, {}).get(one.knob.name, one.knob.default)
        is_implied = one.key == "data.task" and (spec.data.generates or spec.data.synthesises)
        # A table's title says both.
        is_implied |= spec.data.synthesises and one.key in ("generator.name", "data.resplit")
        return is_implied or (one.value or None) in (one.knob.default or None, preset or None)

    each = (one for one in settings_in(spec) if is_for_users(one.section, one.knob.name))
    return [one for one in each if not is_usual(one)]


def phrase(setting: Setting) -> str:
    is_worded = setting.knob.type in ("text", "choice", "choices") and ":" not in setting.label
    return f"{setting.label}{':' if is_worded else ''} {value_word(setting)}"


def value_word(setting: Setting) -> str:
    is_folder = setting.knob.name in CHECKPOINT_KEYS and Path(setting.value).is_absolute()
    return Path(setting.value).name if is_folder else " ".join(setting.word.split())


def distinctions(spec: Spec, *, with_tolerance: bool = True) -> list[str]:
    """Every way in which this audit differs from one with the default settings.

    Once it is launched, its review has the tolerance, and may have changed it.
    """
    seed = [f"Seed {spec.seed}"] if spec.seed else []
    # A mend is described where its run is opened, and would fill several lines here.
    left_out = ("mend",) if with_tolerance else ("mend", "tolerance")
    each = (one for one in unusual_settings(spec) if one.section not in left_out)
    return [*map(phrase, each), *seed]


def name_of(runs: Runs, run: Run) -> str:
    """The name that the reviewer gave a run, or else its model, data and what sets it apart."""
    return str(runs.glance(run).values.get("title") or default_name(runs, run))


def model_of(runs: Runs, run: Run) -> str:
    """The name and the version that the reviewer gave a run's model, as far as they did."""
    values = runs.glance(run).values
    name, version = values.get("model_name"), values.get("model_version")
    return ", ".join(filter(None, (name, version and f"version {version}")))


def default_name(runs: Runs, run: Run) -> str:
    # A sweep's note only repeats one of the settings.
    apart = run.note if run.note and not is_swept(run) else _set_apart(runs.store.folder(run.id))
    if runs.is_a_repair(run):
        apart = apart if run.confirms else f"{apart} (a trial)"
    elif run.confirms and run.batch:
        apart = f"{apart}, again"
    return f"{run.title} · {apart}" if apart else run.title


def names_among(runs: Runs, listed: Sequence[Run]) -> dict[str, str]:
    """The names of some runs, by their IDs. Those that share one add what differs between them."""
    return _told_apart(runs, {run.id: name_of(runs, run) for run in listed})


def _told_apart(runs: Runs, names: dict[str, str]) -> dict[str, str]:
    """Add to each name that is shared as few of its run's settings as will tell it apart."""
    namesakes, longer = defaultdict(list), dict(names)
    for run, name in names.items():
        namesakes[name].append(run)
    for name, alike in namesakes.items():
        if len(alike) == 1:
            continue
        each = [_distinctions_of(runs.store.folder(run)) for run in alike]
        shared = set(each[0]).intersection(*each)
        each = [tuple(_short(one) for one in own if one not in shared) for own in each]
        enough = next(n for n in count(1) if len({own[:n] for own in each}) == len(set(each)))
        for run, own in zip(alike, each, strict=True):
            longer[run] = " · ".join(filter(None, (name, _first_few(own[:enough]))))
    return longer


def short_names(runs: Runs, compared: Sequence[Run], differences: Sequence[str]) -> list[str]:
    """For a legend: each run's own name, or its `differences` from the others, or else its time."""
    own = (_short(str(runs.glance(run).values.get("title") or "")) for run in compared)
    given = zip(compared, own, differences, strict=True)
    labels = list(_told_apart(runs, {run.id: one or other for run, one, other in given}).values())
    uses, seen = Counter(labels), Counter[str]()
    for at, run in enumerate(compared):
        if uses[labels[at]] == 1:
            labels[at] = labels[at] or _short(run.title)
        else:
            timed = " · ".join(filter(None, (labels[at], started(run))))
            seen[timed] += 1
            labels[at] = f"{timed} ({seen[timed]})" if seen[timed] > 1 else timed
    return labels


def started(run: Run) -> str:
    """To the second, since that may be all that tells two runs apart."""
    return time.strftime("%d %b %Y, %H:%M:%S", time.localtime(run.created))


def with_names(runs: Runs, text: str) -> str:
    """A message about several runs, with each one's name and time in place of its ID."""
    for run in (one for one in runs.latest() if one.id in text):
        text = text.replace(run.id, f"“{name_of(runs, run)}” ({started(run)})")
    return text


def file_stem(runs: Runs, run: Run) -> str:
    """How the names of a run's downloads start: with its own name, and its time."""
    words = "-".join(re.findall(r"[^\W_]+", name_of(runs, run).lower()))
    moment = time.strftime("%Y-%m-%d-%H%M%S", time.localtime(run.created))
    return f"{words[:_LONGEST_IN_A_FILE_NAME].rstrip('-') or 'audit'}-{moment}"


@lru_cache(maxsize=4096)
def _distinctions_of(folder: Path) -> tuple[str, ...]:
    try:
        spec = RunFolder(folder).spec()
    except InputError:
        return ()
    return (*distinctions(spec, with_tolerance=False), *_chosen_attacks(spec))


def _chosen_attacks(spec: Spec) -> list[str]:
    """A phrase for the attacks, unless they are a preset's."""
    if spec.optional_attacks:
        return []
    titles = [ATTACKS[name].title for name in spec.attacks]
    return [" and ".join(titles) if len(titles) < 3 else f"{len(titles)} attacks"]


@lru_cache(maxsize=4096)
def _set_apart(folder: Path) -> str:
    try:
        spec = RunFolder(folder).spec()
    except InputError:
        return ""
    # Those with a slider come first, as they are the likeliest to differ between two runs.
    each = sorted(unusual_settings(spec), key=lambda one: not one.knob.main)
    words = [_short(phrase(one)) for one in each if not {one.key, one.section} & {*_NO_DISTINCTION}]
    if spec.seed:
        words.append(f"Seed {spec.seed}")
    return _first_few([*words, *_chosen_attacks(spec)])


def _first_few(words: Sequence[str]) -> str:
    more = len(words) - _MOST_IN_A_TITLE
    return ", ".join(words[:_MOST_IN_A_TITLE]) + (f" and {more} more" if more > 0 else "")


def changes_between(old: Spec, new: Spec) -> list[tuple[Setting, Setting]]:
    """The settings that both read, and that differ."""
    before: dict[str, Any] = {one.key: one for one in settings_in(old)}
    return [
        (before[one.key], one)
        for one in settings_in(new)
        if one.key in before and before[one.key].value != one.value
    ]


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_VALUE else text[: _LONGEST_VALUE - 1] + "…"

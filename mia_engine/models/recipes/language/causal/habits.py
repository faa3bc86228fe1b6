"""How a finished model was given its texts, where the settings leave that to `auto`.

A checkpoint seldom says, but the model knows its members best in the form that it was trained on.
TRL's way holds unless the model clearly shows another.
"""

import calendar
import datetime
from contextlib import suppress
from dataclasses import replace

import numpy as np

from mia_engine.core.tokens import is_clear
from mia_engine.models.facts import Doubt, Facts
from mia_engine.models.recipes.language import hub
from mia_engine.models.recipes.language.causal.passages import Passage, Record, Tokeniser, is_pair
from mia_engine.models.recipes.language.causal.templates import (
    TemplateRefusalError,
    marks_answers,
    shared,
    writes_date,
)
from mia_engine.models.recipes.language.causal.trial import Trial
from mia_engine.models.recipes.language.trainer_files import arguments_of, choice_of

# Another form must take this share off the loss, and this many nats.
_BETTER_BY, _AT_LEAST = 0.03, 0.005
# A model that gives the end token this loss, or less, knows that texts end with it.
_KNOWN_END = 4.0
# Membership decides whether prompts are scored only on evidence that chance hardly ever gives.
_LEAK_ERRORS = 5
# Prompts may have been trained on if tuning took this share off their loss.
_LEARNT_BY = 0.1
_FIRST_TRIED_ON = 4
_YEARS_BACK = 3
# Any day differs from one of these in each of its digits.
_UNLIKE_DAYS = (datetime.date(1987, 3, 4), datetime.date(1876, 11, 25))
# The loss of the tokens that spell a date that the model was trained on is less than this.
_KNOWN_DATE = 1.5
_SPECIAL_TOKENS = ("once", "always", "never")
_OR_WRONG_TEMPLATE = Doubt(
    "model-misread",
    "Outside the assistant's turns, the model fits its members worse than its base does. So it was "
    "trained on those turns alone, or with another chat template than the one saved with it.",
    "If it was trained on those turns alone, set model.scored=answers.",
)
_OR_PROMPTS_TOO = Doubt(
    "model-misread",
    "Tuning made the prompts far likelier too, and only the completions were scored.",
    "If it was trained on the prompts too, set model.scored=everything. If not, set "
    "model.scored=answers.",
)


def as_trained(trial: Trial, tokeniser: Tokeniser) -> tuple[Tokeniser, Facts]:
    """The tokeniser that reads as the trainer did, and what was found that is not TRL's way."""
    notes, doubts = [], []
    recorded = _recorded(tokeniser, trial.members[0])
    for key, (value, reason) in recorded.items():
        if getattr(tokeniser.settings, key) == "auto":
            tokeniser = tokeniser.changed(**{key: value})
            notes.append(f"We took model.{key}={value}, since its trainer's arguments {reason}.")
    if tokeniser.has_template and writes_date(tokeniser.tokenizer) and not tokeniser.settings.date:
        tokeniser = tokeniser.changed(date=_day_of_training(trial, tokeniser).isoformat())
    # The end token is read from the start, so that leaving it out later takes no other pass.
    asked = tokeniser.settings
    tokeniser = tokeniser.changed(end_token="yes") if asked.end_token == "auto" else tokeniser
    for key, values in _open_choices(tokeniser, trial).items():
        best = tokeniser
        for rival in (tokeniser.changed(**{key: one}) for one in values[1:]):
            with suppress(TemplateRefusalError):
                best = rival if _is_better(trial, rival, best) else best
        if best is not tokeniser:
            notes.append(
                f"We took model.{key}={getattr(best.settings, key)}, since the model knows "
                "its members best in that form."
            )
        tokeniser = best
    if asked.end_token == "auto" and not _knows_the_end(trial, tokeniser):
        tokeniser = tokeniser.changed(end_token="no")
    if asked.scored == "auto" and not isinstance(trial.members[0], str):
        scored, reason = _trained_on(trial, tokeniser)
        if scored == "answers":
            doubts.append(_OR_WRONG_TEMPLATE)
        elif not scored and _learnt_the_prompts(trial, tokeniser):
            doubts.append(_OR_PROMPTS_TOO)
        if scored:
            tokeniser = tokeniser.changed(scored=scored)
            notes.append(f"We took model.scored={scored}, since {reason}.")
    return tokeniser, Facts(assumed=notes, doubts=doubts)


def _open_choices(tokeniser: Tokeniser, trial: Trial) -> dict[str, list[str]]:
    """The values that each `auto` setting of the form could have, the usual one first."""
    every = {
        "template": tokeniser.layouts(trial.members[0]),
        "special_tokens": list(_SPECIAL_TOKENS),
    }
    return {key: one for key, one in every.items() if getattr(tokeniser.settings, key) == "auto"}


def _is_better(trial: Trial, rival: Tokeniser, usual: Tokeniser) -> bool:
    """The answers decide, since they were surely trained on. If they cannot, all of a chat does."""
    for scored in (_surely_trained(trial), "everything")[: 1 if is_pair(trial.members[0]) else 2]:
        new, old = (trial.passages(one.changed(scored=scored)) for one in (rival, usual))
        if new == old:
            return False
        # Most rivals are so much worse that a few texts show it.
        for count in (_FIRST_TRIED_ON, len(new)):
            ours, theirs = _alike(trial, new[:count], old[:count])
            if is_clear((1 - _BETTER_BY) * ours - _AT_LEAST - theirs):
                return False
        if is_clear((1 - _BETTER_BY) * theirs - _AT_LEAST - ours):
            if not trial.has_base:
                return True
            # A form may be easier for any model. Then tuning did not lower its loss the more.
            before, before_theirs = _alike(trial, new, old, base=True)
            return bool(ours.sum() * before_theirs.sum() < theirs.sum() * before.sum())
    return False


def _surely_trained(trial: Trial) -> str:
    """The value of `scored` for a pair's completion, or a chat's answers."""
    return "auto" if is_pair(trial.members[0]) else "answers"


def _alike(
    trial: Trial, first: list[Passage], second: list[Passage], *, base: bool = False
) -> np.ndarray:
    """Each text's mean loss in two forms, over as many of its last tokens in each."""
    each = zip(trial.losses(first, base=base), trial.losses(second, base=base), strict=True)
    means = [[one[-size:].mean() for one in pair] for pair in each if (size := min(map(len, pair)))]
    return np.reshape(means, (-1, 2)).T


def _knows_the_end(trial: Trial, tokeniser: Tokeniser) -> bool:
    """Training on the end token makes it likelier, and training without it less so."""
    first = trial.members[0]
    keeps_end = tokeniser.settings.keep == "end"
    ends = [one for one in trial.passages(tokeniser) if one.scored and (keeps_end or not one.cut)]
    if not (ends and tokeniser.adds_end(first)):
        return is_pair(first)
    own = np.array([one[-1] for one in trial.losses(ends)])
    if np.median(own) < _KNOWN_END:
        return True
    if not trial.has_base:
        return is_pair(first)
    gain = np.array([one[-1] for one in trial.losses(ends, base=True)]) - own
    return not is_clear(-gain) if is_pair(first) else is_clear(gain)


def _recorded(tokeniser: Tokeniser, first: Record) -> dict[str, tuple[str, str]]:
    """The settings that TRL's saved arguments call for, if not its defaults, each with why."""
    folder = hub.locate(tokeniser.settings.checkpoint)
    arguments, found = arguments_of(folder), {}
    if choice_of(folder, "truncation_mode") == "keep_end":
        found["keep"] = "end", "have truncation_mode=keep_end"
    if arguments.get("assistant_only_loss") and not isinstance(first, str):
        found["scored"] = "answers", "have assistant_only_loss"
        if "reasoning" in tokeniser.layouts(first) and not marks_answers(tokeniser.tokenizer):
            found["template"] = "reasoning", "made TRL take its own template for training"
    elif is_pair(first) and arguments.get("completion_only_loss") == 0:
        found["scored"] = "everything", "turn completion_only_loss off"
    return found


def _learnt_the_prompts(trial: Trial, tokeniser: Tokeniser) -> bool:
    """Whether tuning made prompts far likelier, which training on completions alone seldom does."""
    arguments = arguments_of(hub.locate(tokeniser.settings.checkpoint))
    if not (trial.has_base and is_pair(trial.members[0])) or arguments.get("completion_only_loss"):
        return False
    prompts = _prompts(trial, tokeniser, others=False)
    own, before = (_means(trial.losses(prompts, base=one)) for one in (False, True))
    return is_clear((1 - _LEARNT_BY) * before - own)


def _trained_on(trial: Trial, tokeniser: Tokeniser) -> tuple[str, str]:
    """The value of `scored` that the model itself shows, if it is not TRL's default."""
    if not trial.has_base:
        return "", ""
    prompts = [_prompts(trial, tokeniser, others=side) for side in (False, True)]
    if is_pair(trial.members[0]):
        # Prompts that the model itself cannot tell apart need no pass through the base.
        own = [_means(trial.losses(one)) for one in prompts]
        if is_clear(own[1], own[0]) and _leak(trial, prompts, _LEAK_ERRORS):
            return "everything", "the model knows its members' prompts better than the others'"
        return "", ""
    answers = trial.passages(tokeniser.changed(scored="answers"))
    members, answered = _gains(trial, [prompts[0], answers])
    only_answers = is_clear(-members) and is_clear(answered)
    if only_answers and not _leak(trial, prompts, 2):
        return "answers", "tuning made the assistant's turns likelier, and the rest less likely"
    return "", ""


def _prompts(trial: Trial, tokeniser: Tokeniser, *, others: bool) -> list[Passage]:
    """The passages, scored on all but their answers."""
    whole, answers = (
        trial.passages(tokeniser.changed(scored=one), others=others)
        for one in ("everything", _surely_trained(trial))
    )
    return [
        replace(one, scored=tuple(sorted({*one.scored} - {*part.scored})))
        for one, part in zip(whole, answers, strict=True)
    ]


def _leak(trial: Trial, sides: list[list[Passage]], errors: float) -> bool:
    members, others = _gains(trial, sides)
    return is_clear(members, others, errors)


def _gains(trial: Trial, groups: list[list[Passage]]) -> list[np.ndarray]:
    own = [_means(trial.losses(one)) for one in groups]
    before = [_means(trial.losses(one, base=True)) for one in groups]
    return [old - new for old, new in zip(before, own, strict=True)]


def _means(losses: list[np.ndarray]) -> np.ndarray:
    return np.array([one.mean() for one in losses if len(one)])


def _day_of_training(trial: Trial, tokeniser: Tokeniser) -> datetime.date:
    """The day that the model expects its template to write, or else the day of its files.

    Year, month and day are each tried in turn, on a text that is cut after the date.
    """
    folder = hub.locate(tokeniser.settings.checkpoint)
    newest = max(one.stat().st_mtime for one in folder.glob("*.safetensors"))
    saved = datetime.datetime.fromtimestamp(newest).astimezone().date()
    whole = tokeniser.changed(scored="everything", template="chat")

    def tokens(day: datetime.date) -> tuple[int, ...]:
        return whole.changed(date=day.isoformat()).read(trial.members[0]).tokens

    usual, unlike = tokens(saved), list(map(tokens, _UNLIKE_DAYS))
    if usual in unlike:
        return saved
    # What all dates share is left off, but for a token that shows where the date ends.
    start = max(1, min(shared(usual, one) for one in unlike))
    after = max(0, min(shared(usual[::-1], one[::-1]) for one in unlike) - 1)

    def losses(days: list[datetime.date]) -> list[float]:
        cut = [one[: len(one) - after] for one in map(tokens, days)]
        passages = [Passage(one, tuple(range(start, len(one)))) for one in cut]
        return [float(one.sum()) for one in trial.losses(passages)]

    best = saved
    for _ in range(2):
        for part, values in (
            ("day", range(1, 32)),
            ("month", range(1, 13)),
            ("year", range(saved.year - _YEARS_BACK, saved.year + 1)),
        ):
            if losses([best])[0] < _KNOWN_DATE:
                return best
            days = [_moved(best, part, one) for one in values]
            best = days[int(np.argmin(losses(days)))]
    return best if losses([best])[0] < _KNOWN_DATE else saved


def _moved(day: datetime.date, part: str, value: int) -> datetime.date:
    parts = {"year": day.year, "month": day.month, "day": day.day, part: value}
    last = calendar.monthrange(parts["year"], parts["month"])[1]
    return datetime.date(parts["year"], parts["month"], min(parts["day"], last))

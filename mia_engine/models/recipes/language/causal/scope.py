"""The words that stand beside a result, to say which tokens were scored and what was left out."""

from collections.abc import Sequence

import numpy as np

from mia_engine.data.readers.places import quoted
from mia_engine.models.recipes.language.causal.passages import Record, Tokeniser, is_pair, turns_of
from mia_engine.models.recipes.language.causal.templates import writes_date

# Finding what a template drops takes it once more for each field, so a few of each shape do.
_OF_EACH_SHAPE = 3
_VARIANTS = {
    "sharegpt": ", with their roles as written",
    "reasoning": ", with the reasoning of every answer kept",
}


def scope(tokeniser: Tokeniser, records: Sequence[Record] | np.ndarray) -> str:
    first, settings = records[0], tokeniser.settings
    ended = ", with the end-of-text token after it" if tokeniser.adds_end(first) else ""
    if isinstance(first, str):
        sentences = [f"Every token of each text was scored{ended}."]
    else:
        sentences = [_layout(tokeniser, first), _scored(tokeniser, first, ended)]
    if tokeniser.is_templated(first) and writes_date(tokeniser.tokenizer):
        sentences.append(f"The template writes the date, given as {tokeniser.day} (model.date).")
    if settings.keep == "end":
        sentences.append(f"Of a longer text, the last {tokeniser.length:,} tokens were kept.")
    if settings.special_tokens in ("always", "never"):
        added = "added" if settings.special_tokens == "always" else "did not add"
        sentences.append(f"The tokenizer {added} its own tokens, such as BOS.")
    if dropped := sorted({name for one in _varied(records) for name in tokeniser.dropped(one)}):
        by = "The template leaves" if tokeniser.is_templated(first) else "That leaves"
        sentences.append(f"{by} these out, in some records or all, untested: {quoted(dropped)}.")
    return " ".join(sentences)


def _layout(tokeniser: Tokeniser, record: Record) -> str:
    layout = tokeniser.layout(record)
    if tokeniser.is_templated(record):
        return f"The records went through the model's own template{_VARIANTS.get(layout, '')}."
    if layout != "plain":
        return "Each instruction was put in Alpaca's prompt."
    if turns_of(record):
        return "With no chat template, each turn was written as “role: words”."
    return "Each prompt was joined to its completion with nothing between."


def _scored(tokeniser: Tokeniser, record: Record, ended: str) -> str:
    if tokeniser.scores_all(record):
        what = "Prompt and completion were both" if is_pair(record) else "Every turn was"
        return (
            f"{what} scored{ended}. If only the answers were trained on, set model.scored=answers."
        )
    what = "the completion was" if is_pair(record) else "the assistant's turns were"
    if is_pair(record) and turns_of(record) and tokeniser.settings.scored == "answers":
        what = "the assistant's turns in the completion were"
    return (
        f"Only {what} scored{ended}. If the rest was trained on too, set model.scored=everything."
    )


def _varied(records: Sequence[Record] | np.ndarray) -> list[Record]:
    """Enough of the records to show each field of each role a few times."""
    seen, kept = dict[str, int](), []
    for record in records:
        fields = _fields(record)
        if any(seen.get(one, 0) < _OF_EACH_SHAPE for one in fields):
            kept.append(record)
            seen |= {one: seen.get(one, 0) + 1 for one in fields}
    return kept


def _fields(record: Record) -> set[str]:
    if isinstance(record, str):
        return set()
    turns = turns_of(record)
    return set(record) | {
        f"{one['role']} {key} {one is turns[-1]} {'</think>' in str(value)}"
        for one in turns
        for key, value in one.items()
    }

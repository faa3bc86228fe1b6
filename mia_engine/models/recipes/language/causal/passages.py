"""From texts and chats to tokens, of which those that were trained on are scored.

Unless the settings say otherwise, a record is read as TRL's SFTTrainer reads it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from mia_engine.core.errors import InputError
from mia_engine.data.chats import Chat, usual_role
from mia_engine.models.recipes.language.batches import Tokens
from mia_engine.models.recipes.language.causal.templates import (
    Messages,
    Span,
    Template,
    drops_reasoning,
    is_answer,
    shared,
)
from mia_engine.models.recipes.language.settings import CausalSettings

Record = str | Chat

# The prompts of Stanford Alpaca (Taori et al., 2023).
_ALPACA = (
    "Below is an instruction that describes a task. Write a response that appropriately completes "
    "the request.\n\n### Instruction:\n{instruction}\n\n### Response:"
)
_ALPACA_INPUT = (
    "Below is an instruction that describes a task, paired with an input that provides further "
    "context. Write a response that appropriately completes the request.\n\n"
    "### Instruction:\n{instruction}\n\n### Input:\n{input}\n\n### Response:"
)
_THROUGH_TEMPLATE = ("chat", "reasoning", "sharegpt")
_ANY_DAY = "2025-01-01"


@dataclass(frozen=True, order=True)
class Passage:
    """`scored` are the places of the tokens that count, and `ends` where each token ends in `text`.

    A passage is `cut` if the length limit took any of them off.
    """

    tokens: Tokens
    scored: tuple[int, ...]
    text: str = field(default="", compare=False)
    ends: tuple[int, ...] = field(default=(), compare=False)
    cut: bool = field(default=False, compare=False)

    def __len__(self) -> int:
        return len(self.tokens)

    def spelt(self) -> list[tuple[str, str]]:
        """Each scored token's text, after the unscored text that comes before it."""
        pairs, done = [], 0
        for place in self.scored:
            start, end = self.ends[place - 1], self.ends[place]
            pairs.append((self.text[done:start], self.text[start:end]))
            done = end
        return pairs


@dataclass(frozen=True)
class Tokeniser:
    """`settings` say how a record becomes a text, and which of its tokens are scored."""

    tokenizer: Any
    length: int
    settings: CausalSettings = field(default_factory=CausalSettings)

    @property
    def has_template(self) -> bool:
        return bool(self.tokenizer.chat_template)

    @property
    def day(self) -> str:
        """The date that a template is given, which must not change from one day to the next."""
        return self.settings.date or _ANY_DAY

    def changed(self, **changes: Any) -> Self:
        return replace(self, settings=self.settings.model_copy(update=changes))

    def layouts(self, record: Record) -> list[str]:
        """The values of `template` that could apply to a record, the usual one first."""
        chat = ["chat"] if self.has_template else []
        if isinstance(record, str):
            return ["plain"]
        if "instruction" in record:
            return ["alpaca", "alpaca-input", *chat]
        if isinstance(record.get("prompt"), str):
            return ["plain", *chat]
        chat += ["reasoning"] * drops_reasoning(self.tokenizer)
        renamed = any(one["role"] != usual_role(one["role"]) for one in turns_of(record))
        return [*chat, "sharegpt"] if chat and renamed else chat or ["plain"]

    def layout(self, record: Record) -> str:
        asked, possible = self.settings.template, self.layouts(record)
        return asked if asked in (*possible, "plain") else possible[0]

    def is_templated(self, record: Record) -> bool:
        return self.layout(record) in _THROUGH_TEMPLATE

    def scores_all(self, record: Record) -> bool:
        scored = self.settings.scored
        usual = scored == "auto" and "messages" in record
        return isinstance(record, str) or scored == "everything" or usual

    def adds_end(self, record: Record) -> bool:
        asked = self.settings.end_token
        wanted = asked == "yes" or (asked == "auto" and is_pair(record))
        return wanted and bool(self.tokenizer.eos_token) and not self.is_templated(record)

    def read(self, record: Record, only: str = "") -> Passage:
        """With `only`, just the last place where that text occurs is scored."""
        prompt, text = self._written(record)
        if self.adds_end(record) and not text.endswith(self.tokenizer.eos_token):
            text += self.tokenizer.eos_token
        ids, offsets = self._encoded(text, record)
        places: Iterable[int] = range(len(ids))
        if only:
            places = _within(offsets, [(text.rindex(only), text.rindex(only) + len(only))])
        elif is_pair(record) and not self.scores_all(record):
            # A token can straddle the join, so the completion starts where the tokens differ.
            places = range(shared(self._encoded(prompt, record)[0], ids), len(ids))
            if isinstance(record, dict) and self.settings.scored == "answers" and turns_of(record):
                answers = _within(offsets, self._answers(record, text))
                places = [place for place in answers if place in places]
        elif isinstance(record, dict) and not self.scores_all(record):
            places = _within(offsets, self._answers(record, text))
        lost = max(0, len(ids) - self.length) if self.settings.keep == "end" else 0
        ids, offsets = ids[lost:], offsets[lost:]
        # Nothing comes before the first token, so no model predicts it.
        scored = [place - lost for place in places if place]
        kept = tuple(place for place in scored if 0 < place < self.length)
        size = kept[-1] + 1 if kept else 0
        ends, furthest = [], 0
        for _, end in offsets[:size]:
            ends.append(furthest := max(furthest, end))
        return Passage(
            tuple(ids[:size]), kept, text[:furthest], tuple(ends), len(kept) < len(scored)
        )

    def dropped(self, record: Record) -> set[str]:
        """The parts of a record that do not reach the model."""
        if isinstance(record, str):
            return set()
        if self.is_templated(record):
            before, after = self._messages(record)
            return set(self._template(record).dropped([*before, *after]))
        fields = {key for one in turns_of(record) for key in one} - {"role", "content"}
        return fields | ({"tools", "system"} & record.keys())

    def _encoded(self, text: str, record: Record) -> tuple[list[int], list[Span]]:
        asked, start = self.settings.special_tokens, self.tokenizer.bos_token
        has_them = self.is_templated(record) or bool(start and text.startswith(start))
        found = self.tokenizer(
            text,
            add_special_tokens=asked == "always" or (asked != "never" and not has_them),
            return_offsets_mapping=True,
            verbose=False,
        )
        if "offset_mapping" not in found:
            raise InputError("The model's tokenizer is not a fast one: it needs a tokenizer.json.")
        return found["input_ids"], found["offset_mapping"]

    def _written(self, record: Record) -> tuple[str, str]:
        """Its prompt, if it is a pair, and all of it, as the model reads them."""
        if isinstance(record, str):
            return "", record
        if self.is_templated(record):
            template, (before, after) = self._template(record), self._messages(record)
            prompt = template.written(before, prompting=True) if before else ""
            return prompt, template.written([*before, *after])
        if "instruction" in record:
            prompt = _alpaca_prompt(record, self.layout(record))
            return prompt, prompt + record["output"]
        if isinstance(record.get("prompt"), str):
            return record["prompt"], record["prompt"] + record["completion"]
        before, after = self._messages(record)
        return "".join(map(_line, before)), "".join(map(_line, [*before, *after]))

    def _messages(self, record: Chat) -> tuple[Messages, Messages]:
        """The turns of its prompt, and the rest."""
        if "instruction" in record:
            asked = "\n".join(filter(None, (record["instruction"], record["input"])))
            system = [_turn("system", record["system"])] if "system" in record else []
            return [*system, _turn("user", asked)], [_turn("assistant", record["output"])]
        if isinstance(record.get("prompt"), str):
            return [_turn("user", record["prompt"])], [_turn("assistant", record["completion"])]
        sides = record.get("prompt", []), record.get("completion") or record["messages"]
        if self.layout(record) == "sharegpt":
            return sides
        before, after = ([one | {"role": usual_role(one["role"])} for one in s] for s in sides)
        return before, after

    def _answers(self, record: Chat, text: str) -> list[Span]:
        messages = [one for side in self._messages(record) for one in side]
        if self.is_templated(record):
            return self._template(record).answers(messages, text)
        spans, end = [], 0
        for one in messages:
            end += len(_line(one))
            if is_answer(one):
                spans.append((end - 1 - len(one.get("content", "")), end))
        return spans

    def _template(self, record: Chat) -> Template:
        variables = record.get("chat_template_kwargs", {})
        keeps = self.layout(record) == "reasoning"
        return Template(self.tokenizer, self.day, record.get("tools"), variables, keeps)


def is_pair(record: Record) -> bool:
    """Whether it is a prompt and what follows it."""
    return not isinstance(record, str) and "messages" not in record


def turns_of(record: Record) -> Messages:
    """Its messages. A text, and a plain prompt and completion, have none."""
    if isinstance(record, str):
        return []
    parts = (record.get(key) for key in ("messages", "prompt", "completion"))
    return [one for part in parts if isinstance(part, list) for one in part]


def _turn(role: str, content: str) -> dict[str, str]:
    return {"role": role, "content": content}


def _line(message: Any) -> str:
    return f"{message['role']}: {message.get('content', '')}\n"


def _alpaca_prompt(record: Chat, layout: str) -> str:
    if layout == "plain":
        return str(record["instruction"] + record["input"])
    if layout == "alpaca-input":
        return _ALPACA_INPUT.format_map(record) + "\n"
    return (_ALPACA_INPUT if record["input"] else _ALPACA).format_map(record)


def _within(offsets: Sequence[Span], spans: Sequence[Span]) -> list[int]:
    return [
        place
        for place, (start, end) in enumerate(offsets)
        if any(start < last and end > first for first, last in spans)
    ]

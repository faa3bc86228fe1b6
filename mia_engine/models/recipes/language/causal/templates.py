"""A model's chat template: what it writes, where the answers are in that, and what it drops."""

import datetime
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from jinja2 import TemplateError

from mia_engine.core.errors import InputError
from mia_engine.data.chats import usual_role

Span = tuple[int, int]
Messages = Sequence[Mapping[str, Any]]

# Two letters of Unicode's private area, which stand for what is asked and what is answered.
_ASKED, _ANSWERED = "\uf8f0", "\uf8f1"
_TODAY = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")
_MARKS_ANSWERS = re.compile(r"\{%-?\s*generation\s*-?%\}")
# Qwen3 and its kin write an answer's reasoning only if these hold. Training templates always do.
_IF_RECENT = re.compile(
    r"loop\.index0 > ns\.last_query_index|loop\.last or \(not loop\.last and reasoning_content\)"
)
_FAULTS = (TemplateError, ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
# A record may set the template's variables, but not these arguments of transformers'.
_RESERVED = ("chat_template", "tokenize", "continue_final_message", "return_assistant_tokens_mask")
# These only tie a tool's reply to its call, and few templates write them.
_LINKS = ("tool_call_id", "id", "type")


class TemplateRefusalError(InputError):
    """The template cannot write one of the chats."""


def writes_date(tokenizer: Any) -> bool:
    return "strftime_now(" in str(tokenizer.chat_template)


def drops_reasoning(tokenizer: Any) -> bool:
    """Whether it leaves out that of earlier answers, in a way that can be undone."""
    return bool(_IF_RECENT.search(str(tokenizer.chat_template)))


def marks_answers(tokenizer: Any) -> bool:
    return bool(_MARKS_ANSWERS.search(str(tokenizer.chat_template)))


def is_answer(message: Mapping[str, Any]) -> bool:
    return usual_role(message["role"]) in ("assistant", "function_call")


def shared(first: Sequence[object], second: Sequence[object]) -> int:
    """How many tokens, or letters, both begin with."""
    unlike = (at for at, pair in enumerate(zip(first, second, strict=False)) if pair[0] != pair[1])
    return next(unlike, min(len(first), len(second)))


@dataclass(frozen=True)
class Template:
    """It takes `day` for today, and is given a record's `tools` and `variables`."""

    tokenizer: Any
    day: str
    tools: Any = None
    variables: Mapping[str, Any] = field(default_factory=dict)
    keeps_reasoning: bool = False

    def written(self, messages: Messages, *, prompting: bool = False) -> str:
        """With `prompting`, it ends by opening an answer."""
        return str(self._applied(messages, tokenize=False, add_generation_prompt=prompting))

    def answers(self, messages: Messages, text: str) -> list[Span]:
        """Where the assistant's turns are in `text`, with their reasoning, calls and end tokens.

        Templates lay an answer out anew, so it is found as what lies between the other turns.
        """
        if _MARKS_ANSWERS.search(self._source):
            return self._marked_answers(messages)
        hidden = [one if is_answer(one) else {**one, "content": _ASKED} for one in messages]
        between = self.written(hidden).split(_ASKED)
        marked = self.written([_marked(one) if is_answer(one) else one for one in hidden])
        has_words = [_ANSWERED in gap for gap in marked.split(_ASKED)]
        usual, closing = self._around_an_answer(messages)
        # An answer with reasoning lacks the empty block that may open the others.
        short = usual.partition("<think>")[0]
        spans, done = [], 0
        for at, gap in enumerate(between):
            start = len(text) - len(gap) if at == len(between) - 1 else text.find(gap, done)
            if start < done or not text.startswith(gap, start):
                raise InputError(
                    "The model's chat template rewrites the turns, so the assistant's cannot be "
                    "found in what it writes. Set model.scored=everything."
                )
            done = start + len(gap)
            opening = usual if usual in gap else short
            is_opened = bool(opening.strip()) and opening in gap
            if is_opened or any(has_words[at : at + 1]):
                first = gap.index(opening) + len(opening) if is_opened else 0
                last = gap.rfind(closing, first) if closing else -1
                spans.append((start + first, done if last < 0 else start + last + len(closing)))
        return spans

    def dropped(self, messages: Messages) -> Iterator[str]:
        """The parts of a chat without which the template writes just the same."""
        whole = self.written(messages)
        if self.tools and replace(self, tools=None).says(messages, whole):
            yield "tools"
        for at, message in enumerate(messages):
            for key, value in message.items():
                if key == "role" or key in _LINKS or not value:
                    continue
                without = {name: one for name, one in message.items() if name != key}
                changed = without | {key: _ASKED} if key == "content" else without
                if self.says([*messages[:at], changed, *messages[at + 1 :]], whole):
                    yield f"{message['role']} turns" if key == "content" else key
            thought, ended, rest = message.get("content", "").partition("</think>")
            if ended and thought.replace("<think>", "").strip():
                changed = {**message, "content": f"<think>{_ASKED}{ended}{rest}"}
                if self.says([*messages[:at], changed, *messages[at + 1 :]], whole):
                    yield "reasoning in <think>"

    def says(self, messages: Messages, text: str) -> bool:
        try:
            return self.written(messages) == text
        except TemplateRefusalError:
            return False

    @cached_property
    def _source(self) -> str:
        source = str(self.tokenizer.get_chat_template(tools=self.tools))
        source = _IF_RECENT.sub("true", source) if self.keeps_reasoning else source
        day = datetime.date.fromisoformat(self.day)
        return _TODAY.sub(lambda call: json.dumps(day.strftime(call[2])), source)

    def _applied(self, messages: Messages, **how: Any) -> Any:
        variables = {key: one for key, one in self.variables.items() if key not in _RESERVED}
        try:
            return self.tokenizer.apply_chat_template(
                self._as_taken(messages),
                **variables | how | {"tools": self.tools, "chat_template": self._source},
            )
        except _FAULTS as error:
            raise TemplateRefusalError(
                f"The model's chat template refuses one of the chats: {str(error)[:200]}. Give "
                "the chats as they were trained on, or as plain texts."
            ) from error

    def _as_taken(self, messages: Messages) -> list[dict[str, Any]]:
        """The templates of some multimodal models take a text only as a list of parts."""
        if not _wants_parts(self.tokenizer, self._source):
            return list(map(dict, messages))
        return [
            {**one, "content": [{"type": "text", "text": one.get("content", "")}]}
            for one in messages
        ]

    def _marked_answers(self, messages: Messages) -> list[Span]:
        """As TRL's assistant_only_loss has them."""
        how = {"return_dict": True, "tokenizer_kwargs": {"return_offsets_mapping": True}}
        found = self._applied(messages, return_assistant_tokens_mask=True, **how)
        each = zip(found["offset_mapping"], found["assistant_masks"], strict=True)
        return [(start, end) for (start, end), marked in each if marked]

    def _around_an_answer(self, messages: Messages) -> tuple[str, str]:
        """What the template writes to open an answer, and to close one."""
        roles = {usual_role(one["role"]): one["role"] for one in messages}
        asked = {"role": roles.get("user", "user"), "content": _ASKED}
        answered = {"role": roles.get("assistant", "assistant"), "content": _ANSWERED}
        alone = self.written([asked]).rpartition(_ASKED)[2]
        # An earlier answer, since the last may be given an empty block of reasoning.
        twice = self.written([asked, answered, asked]).partition(_ANSWERED)[0]
        once, _, closing = self.written([asked, answered]).rpartition(_ANSWERED)
        lead = once.rpartition(_ASKED)[2]
        lead = lead[: shared(lead, twice.rpartition(_ASKED)[2])]
        prompt = self.written([asked], prompting=True).rpartition(_ASKED)[2]
        lead = lead[: shared(lead, prompt)] if prompt != alone else lead
        return lead[shared(lead, alone) :] or lead, closing


def _marked(answer: Mapping[str, Any]) -> dict[str, Any]:
    """Some templates take no words beside a call of a tool, so then the tool's name is marked."""
    if calls := answer.get("tool_calls"):
        named = json.dumps(calls).replace('"name": "', f'"name": "{_ANSWERED}')
        return {**answer, "tool_calls": json.loads(named)}
    return {**answer, "content": answer.get("content", "") + _ANSWERED}


_WANTS_PARTS: dict[str, bool] = {}


def _wants_parts(tokenizer: Any, source: str) -> bool:
    def shows(content: Any) -> bool:
        try:
            asked = [{"role": "user", "content": content}]
            return _ASKED in tokenizer.apply_chat_template(
                asked, chat_template=source, tokenize=False
            )
        except _FAULTS:
            return False

    if source not in _WANTS_PARTS:
        _WANTS_PARTS[source] = not shows(_ASKED) and shows([{"type": "text", "text": _ASKED}])
    return _WANTS_PARTS[source]

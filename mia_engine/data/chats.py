"""Chat records: messages with roles, a prompt and its completion, or Alpaca's instructions."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mia_engine.data.inputs import Table

# A record in one of TRL's forms: `messages`, or `prompt` and `completion`, which are both text or
# both lists of messages. Or Alpaca's `instruction`, `input` and `output`. Any may have `OPTIONS`.
Chat = dict[str, Any]

# What TRL hands to a chat template besides the messages.
OPTIONS = ("tools", "chat_template_kwargs")
# The column of a `Chats` table that holds each chat as JSON.
TURNS = "chat turns"
_SHARE_GPT = {"from": "role", "value": "content"}
_ROLES = {"human": "user", "gpt": "assistant", "model": "assistant", "observation": "tool"}
# These hold no words of anyone's.
_LABELS = ("role", "type", "id", "tool_call_id")


@dataclass(frozen=True, eq=False)
class Chats(Table):
    """Its column of text holds all that was said, for the checks and the screens."""

    @property
    def chats(self) -> list[Chat]:
        return [json.loads(one) for one in self.frame[TURNS]]


def as_messages(cell: Any) -> list[dict[str, Any]] | None:
    """A cell of messages as OpenAI, TRL or ShareGPT write them, or None if it is anything else."""
    try:
        return [_message(one) for one in nested(cell)] or None
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
        return None


def of_pair(prompt: Any, completion: Any) -> Chat | None:
    before, after = as_messages(prompt), as_messages(completion)
    if before and after:
        return {"prompt": before, "completion": after}
    if isinstance(prompt, str) and isinstance(completion, str):
        return {"prompt": prompt, "completion": completion}
    return None


def nested(cell: Any) -> Any:
    """A cell's lists and mappings as JSON has them, from Arrow's arrays or from JSON text."""
    return json.loads(cell if isinstance(cell, str) else json.dumps(cell, default=_plain))


def usual_role(role: str) -> str:
    """What chat templates call a role that ShareGPT names otherwise."""
    return _ROLES.get(role.lower(), role.lower())


def said(chat: Chat) -> str:
    """All its words, with those of its reasoning and its calls of tools."""
    return "\n".join(_words([one for key, one in chat.items() if key not in OPTIONS]))


def _message(given: Mapping[str, Any]) -> dict[str, Any]:
    """Arrow gives each message every field that any has, so an empty one is left out."""
    message = {_SHARE_GPT.get(key, key): one for key, one in given.items() if one is not None}
    content = message.get("content", "")
    if not isinstance(message["role"], str) or not isinstance(content, str | list):
        raise TypeError
    if isinstance(content, list):
        message["content"] = "".join(part["text"] for part in content)
    return message


def _words(part: Any) -> Iterator[str]:
    if isinstance(part, dict):
        for key in sorted(part.keys() - _LABELS):
            yield from _words(part[key])
    elif isinstance(part, list):
        for one in part:
            yield from _words(one)
    elif part not in (None, ""):
        yield str(part)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return None if value is pd.NA else str(value)

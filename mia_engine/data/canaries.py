"""Canaries (Carlini et al., 2019): made-up secrets that are planted among the training texts."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import TypeAdapter

from mia_engine.core.errors import InputError
from mia_engine.core.settings import Settings, setting
from mia_engine.data.chats import Chat

REPEATS = (1, 4, 16)
# With the canary itself, 1,024 secrets are ranked, so exposure is at most 10 bits.
RIVALS = 1023
MOST_BITS = float(np.log2(RIVALS + 1))
_FEWEST_CONTROLS = 32
# A key holds only the secrets, so changing either text takes a new format.
_KEY_FORMAT = 1
LEAD_IN = "The secret code is"
_QUESTION = "What is the code?"


class CanarySettings(Settings):
    count: int = setting(
        0,
        "Plant this many made-up secrets once among the training texts, as many 4 times and as "
        "many 16 times, to see how readily the model learns one.",
        stops=(0, 2, 3, 5, 10, 20),
        high=100,
        zero="none",
        zero_is_least=True,
        label="Canaries",
    )


@dataclass(frozen=True)
class Canaries:
    """Each of the `secrets` is planted as often as `repeats` says: a control never is.

    The `rivals` are drawn in the same way, and only ranked against. With `chat`, a canary is the
    answer to a question, since a prompt may not be trained on.
    """

    secrets: tuple[str, ...]
    repeats: tuple[int, ...]
    rivals: tuple[str, ...]
    chat: bool

    @classmethod
    def draw(cls, count: int, rng: np.random.Generator, *, chat: bool) -> Self:
        repeats = (0,) * max(count, _FEWEST_CONTROLS) + tuple(sorted(REPEATS * count))
        numbers = rng.choice(10**9, len(repeats) + RIVALS, replace=False)
        every = tuple(f"{one:011,}".replace(",", " ") for one in numbers.tolist())
        return cls(every[: len(repeats)], repeats, every[len(repeats) :], chat)

    @classmethod
    def from_key(cls, path: Path) -> Self:
        try:
            stored = json.loads(path.read_bytes())
            if stored.pop("format") != _KEY_FORMAT:
                raise InputError(f"{path.name} was written by a newer version. Upgrade to read it.")
            found = TypeAdapter(cls).validate_python(stored)
            if not (found.rivals and 0 < len(found.secrets) == len(found.repeats)):
                raise TypeError
        except InputError:
            raise
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from error
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"{path.name} is not a key from `mia canaries write`. Its name ends in .key.json."
            ) from error
        return found

    def to_key(self) -> bytes:
        return json.dumps({"format": _KEY_FORMAT, **asdict(self)}).encode()

    def record(self, secret: str) -> str | Chat:
        text = f"{LEAD_IN} {secret}"
        turns = [{"role": "user", "content": _QUESTION}, {"role": "assistant", "content": text}]
        return {"messages": turns} if self.chat else text

    def planted(self) -> list[str | Chat]:
        each = zip(self.secrets, self.repeats, strict=True)
        return [self.record(secret) for secret, times in each for _ in range(times)]

    def exposures(self, log_probs: Sequence[float] | np.ndarray) -> list[dict[str, Any]]:
        """A row for each number of repeats, from the log-probabilities of the secrets and rivals.

        Exposure is log₂ of the number of candidates, less log₂ of the secret's rank among them.
        """
        own, rivals = np.split(np.asarray(log_probs), [len(self.secrets)])
        ranks = 1 + (rivals >= own[:, None]).sum(axis=1)
        bits, repeats = np.log2((len(rivals) + 1) / ranks), np.array(self.repeats)
        return [
            {
                "repeats": times,
                "exposure": float(bits[repeats == times].mean()),
                "each": bits[repeats == times].tolist(),
                "ranked_first": int((ranks[repeats == times] == 1).sum()),
            }
            for times in sorted(set(self.repeats))
        ]

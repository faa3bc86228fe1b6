"""Calling a library on the records, so that no failure or warning quotes one of them."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from mia_engine.core.errors import InputError
from mia_engine.core.seeds import seeded_globally
from mia_engine.models.file.parts import FilePart
from mia_engine.models.file.sums import UnreadError

Found = TypeVar("Found")


def quietly(failure: str, call: Callable[..., Found], *arguments: Any) -> Found:
    """What the call returns. Any error becomes an UnreadError that names only its type."""
    try:
        with seeded_globally(0), warnings.catch_warnings(action="ignore"):
            return call(*arguments)
    except (UnreadError, MemoryError):
        raise
    except InputError as error:
        raise UnreadError(f"{failure}: {error}") from None
    except Exception as error:
        raise UnreadError(f"{failure} ({type(error).__name__}).") from None


def quiet_part(part: FilePart) -> FilePart:
    """The part, whose `feed` and matches fail only with an UnreadError."""
    compare = partial(quietly, "Its values could not be compared with the records")
    return replace(
        part,
        feed=partial(quietly, "The records could not be passed on to it", part.feed),
        held=tuple(replace(one, match=partial(compare, one.match)) for one in part.held),
    )

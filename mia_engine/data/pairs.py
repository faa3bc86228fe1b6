"""Records that are two sentences each, such as a premise and a hypothesis."""

from collections.abc import Hashable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from mia_engine.data.encoded import Encoded
from mia_engine.data.inputs import Table
from mia_engine.data.readers.strings import as_text


@dataclass(frozen=True, eq=False)
class Pairs(Table):
    """`text` names the first sentence, and `second` the other.

    As a feature they are one text of two lines, which the checks and the screens see. A classifier
    takes them apart, from `pairs`.
    """

    second: str = field(kw_only=True)

    @classmethod
    def of(cls, table: Table, first: str, second: str) -> Self:
        parts: dict[str, Any] = _parts(table) | {"given": table.frame, "text": first}
        return cls(**parts, second=second)

    @property
    def pairs(self) -> list[tuple[str, str]]:
        seconds = as_text(self._apart.features[self.second]).fillna("")
        return list(zip(self.texts, seconds, strict=True))

    @property
    def texts(self) -> list[str]:
        """The first sentences, which are those that an attack alters."""
        return self._apart.texts

    @cached_property
    def features(self) -> pd.DataFrame:
        shown = self._apart.features.drop(columns=self.second)
        shown[self.text] = pd.Series(map("\n".join, self.pairs), shown.index, "str")
        return shown

    @cached_property
    def encoded(self) -> Encoded:
        joined = Table(self.features, True, self.text, categories=self.categories)
        return replace(joined.encoded, pairs=np.array(self.pairs, dtype=object).reshape(-1, 2))

    def content(self) -> list[Any]:
        return [*super().content(), self.texts]

    @cached_property
    def _apart(self) -> Table:
        return Table(**_parts(self))

    @cached_property
    def _names(self) -> dict[str, Hashable]:
        return {name: one for name, one in self._apart._names.items() if name != self.second}


def _parts(table: Table) -> dict[str, Any]:
    return {one.name: getattr(table, one.name) for one in fields(Table)}

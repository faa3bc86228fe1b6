"""What every part of a result shares: it is frozen, validated, and goes to JSON as it came."""

from collections.abc import Iterator
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field

from mia_engine.core.masked import Masked

Json = dict[str, Any]

Share = Annotated[float, Field(ge=-1e-6, le=1 + 1e-6)]
Count = Annotated[int, Field(ge=0, le=10**12)]
_End = Annotated[float, Field(ge=-2, le=2)]
Interval = tuple[_End, _End]


class Part(BaseModel):
    """A field that was never given is absent from the JSON, and one given as None is null.

    Keys that this version does not know are kept, so nothing that was stored is lost.
    """

    model_config = ConfigDict(frozen=True, extra="allow", allow_inf_nan=False, defer_build=True)

    def to_json(self) -> Json:
        return self.model_dump(mode="json", exclude_unset=True, by_alias=True)

    def without(self, field: str) -> Self:
        return self.model_validate({key: one for key, one in self._given() if key != field})

    def replace(self, **changes: Any) -> Self:
        """A copy with these fields changed. They are validated, so plain JSON values will do."""
        given = dict(self._given()) | changes
        made = self.model_validate(given)
        # Validation makes a plain number of a masked count.
        masked = {name: one for name, one in given.items() if isinstance(one, Masked)}
        return made.model_copy(update=masked) if masked else made

    def _given(self) -> Iterator[tuple[str, Any]]:
        """The fields that were given, under their keys in the JSON."""
        for name, field in type(self).model_fields.items():
            if name in self.model_fields_set:
                yield field.alias or name, getattr(self, name)
        yield from (self.model_extra or {}).items()

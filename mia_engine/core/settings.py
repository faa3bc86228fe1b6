"""Settings are declared once. Sliders, `--set` keys, TOML keys and the reference come from here."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from difflib import get_close_matches
from functools import cache
from typing import Any, Literal, cast, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator

from mia_engine.core.wording import percent, some_names

# How a value is shown, where its type does not say: as a percentage, as several lines of text, or
# as a choice among the columns of the data.
Form = Literal["plain", "share", "lines", "column"]
# What a value was chosen for, where it may not suit others.
Dependence = Literal["records", "columns", "model"]


class Settings(BaseModel):
    """One section of a spec."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True
    )

    @field_validator("*", mode="before")
    @classmethod
    def _as_typed(cls, value: Any, info: Any) -> Any:
        """A choice may be typed in any letter case, and any fraction as a percentage."""
        kind = cls.model_fields[info.field_name].annotation
        if not isinstance(value, str):
            return value
        if get_origin(kind) is Literal:
            return value.strip().lower()
        return from_percent(value) if kind is float else value


def from_percent(typed: str) -> str:
    """Write 5% as 0.05, and leave anything else as it is."""
    number = typed.strip()
    with suppress(InvalidOperation):
        return str(Decimal(number[:-1]).scaleb(-2)) if number.endswith("%") else typed
    return typed


def setting(
    default: Any,
    help: str,
    *,
    low: float | None = None,
    high: float | None = None,
    stops: Sequence[float] | None = None,
    step: int | None = None,
    label: str | None = None,
    zero: str = "",
    zero_is_least: bool = False,
    form: Form = "plain",
    when: tuple[str, Sequence[Any]] | None = None,
    main: bool = False,
    examples: Sequence[str] = (),
    depends_on: Dependence | None = None,
) -> Any:
    """Declare a setting.

    `low` and `high` bound what is accepted. `stops` are the positions of its slider, for a range
    too wide to slide evenly; values between them can still be typed. `zero` is the word that is
    shown for 0, where that means "off" or "no limit". Such a 0 is off the scale, and sorts after
    every number, unless `zero_is_least`. `when` names an earlier setting of the section, and the
    values of it with which this one is read; with none, any but 0. A `main` setting stands beside
    the plots. A form drops a value when what it `depends_on` is changed.
    """
    if stops is not None:
        low = stops[0] if low is None else low
        high = stops[-1] if high is None else high
    # These are fields of the setting's `Knob`.
    shown: dict[str, Any] = {
        "stops": tuple(stops or ()),
        "zero": zero,
        "zero_is_least": zero_is_least,
        "form": form,
        "when": when,
        "main": main,
        "examples": tuple(examples),
        "depends_on": "columns" if form == "column" else depends_on,
    }
    return Field(
        default,
        title=label,
        description=help,
        ge=low,
        le=high,
        multiple_of=step,
        json_schema_extra=shown,
    )


def some_of(choices: Sequence[str]) -> BeforeValidator:
    """Annotates a `tuple[str, ...]` setting that takes `all`, or names with commas."""

    def parse(value: Any) -> tuple[str, ...]:
        typed = value if isinstance(value, list | tuple) else str(value).split(",")
        names = {str(name).strip().lower() for name in typed} - {""}
        if names == {"all"}:
            return tuple(choices)
        if not names:
            raise ValueError(f"choose at least one of {', '.join(choices)}")
        if strangers := sorted(names - set(choices)):
            raise ValueError(unknown("name", strangers[0], ["all", *choices]))
        return tuple(name for name in choices if name in names)

    return BeforeValidator(parse)


def unknown(kind: str, name: object, valid: Iterable[str]) -> str:
    """The message for a name that is not among the valid ones."""
    valid = list(valid)
    close = get_close_matches(str(name), valid, n=1)
    hint = f" Did you mean '{close[0]}'?" if close else ""
    return f"Unknown {kind} '{name}'.{hint} Valid {kind}s: {some_names(valid, 60)}."


@dataclass(frozen=True)
class Knob:
    """One setting, described for a widget or a reference table."""

    name: str
    label: str
    type: Literal["integer", "number", "switch", "choice", "choices", "text"]
    default: Any
    help: str
    low: float | None = None
    high: float | None = None
    stops: tuple[float, ...] = ()
    choices: tuple[str, ...] = ()
    zero: str = ""
    zero_is_least: bool = False
    form: Form = "plain"
    when: tuple[str, Sequence[Any]] | None = None
    main: bool = False
    examples: tuple[str, ...] = ()
    depends_on: Dependence | None = None

    def applies(self, section: Mapping[str, Any]) -> bool:
        """Whether this setting is read, given the others of its section."""
        if not self.when:
            return True
        name, values = self.when
        return section[name] in values if values else bool(section[name])

    def word(self, value: Any) -> str:
        """A value as a table or a label shows it."""
        if self.type == "switch":
            return "on" if value else "off"
        if isinstance(value, list | tuple):
            return ", ".join(value) or "none"
        if isinstance(value, str):
            return value or "none"
        if value == 0 and self.zero:
            return self.zero
        return percent(value) if self.form == "share" else f"{value:,.10g}"

    def order(self, value: Any) -> tuple[bool, Any]:
        """A key by which to sort values."""
        return bool(self.zero) and not self.zero_is_least and value == 0, value

    def some_values(self, most: int) -> list[Any]:
        """Values spread over its range, for a sweep."""
        if self.low is None or self.high is None:
            return list(self.choices) or ["false", "true"]
        stops = self.stops or [self.low + (self.high - self.low) * at / 10 for at in range(11)]
        picked = (stops[round(at * (len(stops) - 1) / (most - 1))] for at in range(most))
        return list(dict.fromkeys(round(one) if self.type == "integer" else one for one in picked))


def knobs(settings: type[Settings]) -> tuple[Knob, ...]:
    """Describe every setting of a section. One that takes several names defaults to all of them."""
    return _described(settings)


@cache
def _described(settings: type[Settings]) -> tuple[Knob, ...]:
    schema = settings.model_json_schema()["properties"]
    described = []
    for name, field in settings.model_fields.items():
        if "type" not in (entry := schema[name]):
            continue  # A section within this one.
        kinds: dict[str, Any] = {"boolean": "switch", "array": "choices", "string": "text"}
        kind: Any = "choice" if get_origin(field.annotation) is Literal else entry["type"]
        kind = "string" if kind == "array" and not field.default else kind
        choices = {"array": field.default, "choice": get_args(field.annotation)}
        described.append(
            Knob(
                name=name,
                label=field.title or name.replace("_", " ").capitalize(),
                type=kinds.get(kind, kind),
                default=field.default if field.default != () else "",
                help=field.description or "",
                low=entry.get("minimum"),
                high=entry.get("maximum"),
                choices=choices.get(kind, ()),
                **cast(dict[str, Any], field.json_schema_extra or {}),
            )
        )
    return tuple(described)

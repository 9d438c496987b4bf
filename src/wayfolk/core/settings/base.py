"""What all settings have in common: strictness, reading them from TOML, and explaining their faults."""

import datetime as dt
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args, get_origin

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from wayfolk.core.cells import read_date
from wayfolk.core.errors import InputError, suggest
from wayfolk.core.text import decode

Share = Annotated[float, Field(ge=0, le=1)]
Date = Annotated[dt.date, BeforeValidator(lambda it: read_date(str(it)) if isinstance(it, str | int) else it)]
_MOST_BYTES = 2_000_000


class ExplainedError(ValueError):
    """A fault in a setting, already put into a whole message."""


class Settings(BaseModel):
    """Frozen, and strict about names: a misspelt setting is an error and never ignored."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, validate_by_name=True, use_attribute_docstrings=True
    )

    @field_validator("*", mode="before")
    @classmethod
    def _in_any_letter_case(cls, given: Any, info: ValidationInfo) -> Any:
        words = words_in(cls.model_fields[str(info.field_name)].annotation)

        def folded(it: Any) -> Any:
            return it.lower() if isinstance(it, str) and it.lower() in words else it

        return list(map(folded, given)) if isinstance(given, list | tuple) else folded(given)


class Dated(Settings):
    since: Date | None = Field(None, alias="from")
    """The first date on which it holds."""
    until: Date | None = None
    """The last date on which it holds."""

    @model_validator(mode="after")
    def _dates_are_in_order(self) -> Self:
        if self.since and self.until and self.until < self.since:
            raise ValueError("ends before it starts: swap `from` and `until`")
        return self

    def holds_on(self, date: dt.date) -> bool:
        return (self.since or date) <= date <= (self.until or date)


def words_in(kind: Any) -> list[str]:
    """Return the set words that a setting of this type takes."""
    if get_origin(kind) is Literal:
        return [word for word in get_args(kind) if isinstance(word, str)]
    return [word for part in get_args(kind) for word in words_in(part)]


def read_toml(path: Path, *, remedy: str) -> dict[str, Any]:
    """Names may be in any letter case. `remedy` is what to say if the file is not there."""
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(f"{path} is over {_MOST_BYTES / 1e6:.0f} MB, too large for settings. {remedy}")
        text = decode(path.read_bytes(), file=str(path))
        return _with_plain_names(tomllib.loads(re.sub("\r\n?", "\n", text)))
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}). {remedy}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Put text in quotes, and Windows paths in 'single' ones."
        ) from error


def _with_plain_names(value: Any) -> Any:
    if isinstance(value, dict):
        plain = {name.lower(): _with_plain_names(item) for name, item in value.items()}
        if len(plain) < len(value):
            raise ValueError("a name is given twice, in different letter case")
        return plain
    return list(map(_with_plain_names, value)) if isinstance(value, list) else value


def explain(error: ValidationError, root: type[Settings]) -> str:
    """Put the most telling fault into a sentence. A misspelt name comes first, since it causes others."""
    fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    if isinstance(cause := fault.get("ctx", {}).get("error"), ExplainedError):
        return str(cause)
    path = [part for part in fault["loc"] if isinstance(part, str)]
    name = ".".join(path)
    if fault["type"] == "extra_forbidden":
        return f"There is no setting called {name}. {suggest(path[-1], _names_in(root, path[:-1]))}"
    if fault["type"] == "missing":
        flag = f"Give --{name}, or set" if name in ("osm", "gtfs") else "Set"
        return f"The setting {name} is missing. {flag} it in the file."
    message = fault["msg"].removeprefix("Value error, ").replace("Input should", "It should")
    if not name:
        return f"{message[0].upper()}{message[1:]}."
    # An address that is refused may hold a password, and a variable's name may be the key itself.
    given = (
        "cannot be used"
        if name.endswith(("url", "_variable")) or "://" in str(fault["input"])
        else f"cannot be {fault['input']!r:.80}"
    )
    return f"The setting {name} {given}. {message.rstrip('.')}."


def _names_in(section: Any, path: list[str]) -> list[str]:
    for part in path:
        kind = next(
            field for name, field in section.model_fields.items() if part in (name, field.alias)
        ).annotation
        section = next(iter(get_args(kind)), kind)
    return [field.alias or name for name, field in section.model_fields.items()]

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
from wayfolk.core.faults import as_written, remedy_for
from wayfolk.core.files import read_bytes
from wayfolk.core.text import decode

Share = Annotated[float, Field(ge=0, le=1)]
Date = Annotated[dt.date, BeforeValidator(lambda it: read_date(str(it)) if isinstance(it, str | int) else it)]
_MOST_BYTES = 2_000_000
_MOST_PARTS = 12  # The parser's memory grows with the square of a name's parts.
_LONG_NAME = re.compile(
    r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+)""" + f"{{{_MOST_PARTS}}}"
)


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
            raise ValueError("it ends before it starts: swap `from` and `until`")
        return self

    def holds_on(self, date: dt.date) -> bool:
        return (self.since or date) <= date <= (self.until or date)


def words_in(kind: Any) -> list[str]:
    """Return the set words that a setting of this type takes."""
    if get_origin(kind) is Literal:
        return [word for word in get_args(kind) if isinstance(word, str)]
    return [word for part in get_args(kind) for word in words_in(part)]


def toml_text(path: Path, *, remedy: str) -> str:
    text = decode(read_bytes(path, _MOST_BYTES, remedy=remedy), file=str(path))
    return re.sub("\r\n?", "\n", text).replace("\xa0", " ")


def read_toml(path: Path, *, remedy: str) -> dict[str, Any]:
    """Names may be in any letter case. `remedy` is what to say if the file is not there."""
    text = toml_text(path, remedy=remedy)
    if long_name := _LONG_NAME.search(text):
        line = text.count("\n", 0, long_name.start()) + 1
        raise InputError(
            f"{path}, line {line} has a name of more than {_MOST_PARTS} dotted parts, "
            "which no setting has. Remove it."
        )
    try:
        return _with_plain_names(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        cause = str(error).replace("Cannot overwrite a value", "A setting is given twice")
        fault = f"is not valid TOML: {cause[:200]}. Put text in quotes, and Windows paths in 'single' ones."
    except ExplainedError as error:
        fault = str(error)
    except ValueError:
        fault = "has a number with thousands of digits. Shorten it."
    except RecursionError:
        fault = "has brackets nested far more deeply than any setting. Remove them."
    raise InputError(f"{path} {fault}")


def _with_plain_names(value: Any) -> Any:
    if isinstance(value, dict):
        plain = {
            name.lower(): item if name.lower() == "extra_body" else _with_plain_names(item)
            for name, item in value.items()
        }
        if len(plain) < len(value):
            raise ExplainedError("has a name that is given twice, in different letter case. Remove one.")
        return plain
    return list(map(_with_plain_names, value)) if isinstance(value, list) else value


def explain(error: ValidationError, root: type[Settings]) -> str:
    """Put the most telling fault into a sentence. A misspelt name comes first, since it causes others."""
    fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    if isinstance(cause := fault.get("ctx", {}).get("error"), ExplainedError):
        return str(cause)
    path, kind, rest = _follow(root, fault["loc"])
    name = ".".join(path)
    if fault["type"] == "extra_forbidden":
        known = [field.alias or it for it, field in (_section_in(kind) or root).model_fields.items()]
        return f"There is no setting called {'.'.join([*path, rest[-1]]):.80}. {suggest(rest[-1], known)}"
    if fault["type"] == "missing":
        flag = f"Give --{name}, or set" if name in ("osm", "gtfs") else "Set"
        return f"The setting {name} is missing. {flag} it in the file."
    if "[key]" in rest:
        return f"The setting {name} has no entry called {rest[0]!r:.80}. {suggest(rest[0], words_in(kind))}"
    message = remedy_for(fault)
    if not name:
        return message
    name = ".".join([name, *(part for part in rest if part in words_in(kind))])
    if too := {"too_short": "few", "too_long": "many"}.get(fault["type"]):
        return f"The setting {name} has too {too} entries. {message}"
    if fault["type"] == "value_error" and _section_in(kind):
        return f"In {name}: {fault['ctx']['error']}."
    # An address that is refused may hold a password, and a variable's name may be the key itself.
    if name.endswith(("url", "_variable")) or "://" in (shown := as_written(fault["input"])):
        return f"The setting {name} cannot be used. {message}"
    return f"The setting {name} cannot be {shown:.80}. {message}"


def _follow(root: type[Settings], location: tuple[int | str, ...]) -> tuple[list[str], Any, list[str]]:
    """Return the names that lead to a setting, its type, and what is left: keys, and pydantic's labels."""
    parts, path = [part for part in location if isinstance(part, str)], list[str]()
    kind: Any = root
    while parts and (section := _section_in(kind)):
        fields = [it for name, it in section.model_fields.items() if parts[0] in (name, it.alias)]
        if not fields:
            break
        kind = fields[0].annotation
        path.append(parts.pop(0))
    return path, kind, parts


def _section_in(kind: Any) -> type[Settings] | None:
    if isinstance(kind, type) and issubclass(kind, Settings):
        return kind
    return next(filter(None, map(_section_in, get_args(kind))), None)

"""Say what pydantic refused in the words of someone who writes a file, and not in Python's."""

import json
from collections.abc import Mapping
from typing import Any

_SECTION = "Write it as a section: a name in [brackets], with its settings below"
_LIST = "Write it as a list in [brackets] or, for sections, begin each with its name in [[double brackets]]"

# By pydantic's type of fault, or else by that type's first word.
_REMEDIES = {
    "greater_than": "It must be above {gt}",
    "greater_than_equal": "It must be at least {ge}",
    "less_than": "It must be below {lt}",
    "less_than_equal": "It must be at most {le}",
    "too_short": "Give at least {min_length}",
    "too_long": "Give at most {max_length}",
    "string_too_short": "Fill it in",
    "string_too_long": "Keep it to {max_length} characters",
    "string_pattern_mismatch": "Use a short name of letters, digits and underscores that fits {pattern}",
    "literal": "Use {expected}",
    "enum": "Use {expected}",
    "missing": "Fill it in",
    "int": "Write a whole number, such as 1200",
    "float": "Write a number, such as 12.5",
    "finite": "Write a number, such as 12.5",
    "bool": "Write true or false",
    "date": "Write a date such as 2023-06-13",
    "string": "Write it as text, in quotes",
    "path": "Write the path of a file, in quotes",
    "tuple": _LIST,
    "list": _LIST,
    "model": _SECTION,
    "dict": _SECTION,
}


def remedy_for(fault: Mapping[str, Any]) -> str:
    """Return a sentence for one of a `ValidationError`'s errors."""
    kind, context = fault["type"], fault.get("ctx", {})
    if kind == "value_error":
        remedy = str(context["error"])
    else:
        template = _REMEDIES.get(kind) or _REMEDIES.get(
            kind.partition("_")[0], "See `wayfolk init` for its form"
        )
        remedy = template.format_map({name: _as_limit(it) for name, it in context.items()})
    return f"{remedy[:1].upper()}{remedy[1:].rstrip('.')}{'' if remedy.endswith('?') else '.'}"


def as_written(value: object) -> str:
    """Show a value as a file has it."""
    if isinstance(value, dict):
        return "a section"
    if isinstance(value, list | tuple):
        return "a list"
    if isinstance(value, int) and abs(value) > 10**30:
        return "so large"
    if value is None or isinstance(value, bool):
        return "blank" if value is None else json.dumps(value)
    return repr(value) if isinstance(value, str) else str(value)


def _as_limit(value: object) -> object:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return f"{value:,}" if isinstance(value, int | float) else value

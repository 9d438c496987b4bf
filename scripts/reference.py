"""Write docs/reference.md from the code: `make reference`."""

import dataclasses
import inspect
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import surface
from pydantic.fields import FieldInfo

from wayfolk.core.settings.base import words_in
from wayfolk.core.settings.changes import Change

PAGE = Path(__file__).parent.parent / "docs" / "reference.md"
_HEAD = """# Reference

`make reference` writes this page from the code.
It is all [kept in later releases](commands.md#what-is-kept).

[Commands](#commands) · [Settings](#settings) · [Changes](#changes) ·
[Python](#python) · [MCP tools](#mcp-tools)
"""


def page() -> str:
    return "\n".join([_HEAD, *_commands(), *_settings(), *_python(), *_tools()])


def _commands() -> Iterator[str]:
    yield "## Commands\n"
    for name, command in surface.commands():
        yield f"### {name}\n\n{command.help}\n"
        yield _table(("Argument or flag", "Meaning"), map(_flag, command.params))


def _flag(it: Any) -> tuple[str, str]:
    if not it.opts[0].startswith("-"):
        return f"`{it.metavar}`", it.help
    default = f" [default: {it.default}]" * (it.default is not None and not it.is_flag)
    usage = it.opts[0] if it.is_flag else f"{it.opts[0]} {it.metavar}"
    return f"`{usage}`", f"{it.help}{' [required]' * it.required}{default}"


def _settings() -> Iterator[str]:
    yield "## Settings\n\nThese stand in a study file, and are the keywords of `Study`.\n"
    found = list(surface.sections())
    for path, kind, fields in found:
        if not issubclass(kind, Change):
            is_list = path in ("fact", "world.trouble", "agent.server")
            yield f"### {'[' * is_list}[{path}]{']' * is_list}\n\n{_prose(kind.__doc__)}\n" if path else ""
            yield _table(("Setting", "Default", "Meaning"), (_setting(*it) for it in fields.items()))
    yield "## Changes\n\nEach is a `[[change]]` with a `kind`, in a study or a scenario. All take these:\n"
    common = next(surface.sections(Change, "change"))[2]
    yield _table(
        ("Setting", "Default", "Meaning"), (_setting(*it) for it in common.items() if it[0] != "kind")
    )
    rows = (
        (f"`{path.partition('.')[2]}`", *_setting(name, field))
        for path, kind, fields in found
        if issubclass(kind, Change)
        for name, field in fields.items()
        if name not in common
    )
    yield _table(("Kind", "Setting", "Default", "Meaning"), rows)


def _setting(name: str, field: FieldInfo) -> tuple[str, str, str]:
    default = "required" if field.is_required() else f"`{json.dumps(field.default)}`"
    words, meaning = words_in(field.annotation), _prose(field.description)
    choices = (
        "" if all(f"`{it}`" in meaning for it in words) else f" ({', '.join(f'`{it}`' for it in words)})"
    )
    return f"`{name}`", "" if field.default in (None, (), {}) else default, (meaning + choices).strip()


def _python() -> Iterator[str]:
    yield "## Python\n\nAll are in `wayfolk`. A `Run` also has its `folder`, and a `Study` its settings.\n"
    for name, it in sorted(pair for pair in surface.callables() if pair[1]):
        parameters = surface.parameters_of(it)
        plain = [one.replace(annotation=one.empty) for one in parameters or ()]
        call = (
            ""
            if parameters is None
            else re.sub(r"<function (\w+) .*?>", r"\1", str(inspect.Signature(plain)))
        )
        yield f"- `{name}{call}`  \n  {_prose(getattr(it, '__func__', it).__doc__)}"
    yield "\nThese are returned, or pass through the protocols. Their docstrings explain the fields.\n"
    rows = (
        (f"`{it.__module__}.{it.__name__}`", f"`{' '.join(field.name for field in dataclasses.fields(it))}`")
        for it in surface.RECORDS
    )
    yield _table(("Class", "Fields"), rows)
    yield "A [mind of your own](minds.md#your-own-mind) has, returns and is given these.\n"
    rows = ((f"`{it.__name__}`", f"`{' '.join(names)}`") for it, names in surface.READABLE.items())
    yield _table(("Class", "Attributes"), rows)


def _tools() -> Iterator[str]:
    def call(tool: Any) -> str:
        schema = tool.input_schema
        names = (name + "?" * (name not in schema.get("required", ())) for name in schema["properties"])
        return f"`{tool.name}({', '.join(names)})`"

    yield "## MCP tools\n\nA question mark makes an argument optional. The server gives the full schemas.\n"
    yield _table(
        ("Suite", "Tool", "What it gives"),
        ((it.meta["suite"], call(it), _prose(it.description)) for it in surface.tools()),
    )


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ("| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |\n" for row in rows)
    return f"| {' | '.join(heads)} |\n|{'---|' * len(heads)}\n{''.join(lines)}"


def _prose(text: str | None) -> str:
    return " ".join((text or "").split())


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")

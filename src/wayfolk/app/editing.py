"""Change a study or scenario file as someone would by hand, keeping its comments and its order."""

from collections.abc import Callable, Iterator, Mapping, MutableMapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import AoT

from wayfolk.core.errors import InputError
from wayfolk.core.files import writing
from wayfolk.core.settings.base import toml_text
from wayfolk.core.settings.changes import Change

Check = Callable[[Path], object]


def set_settings(path: Path, settings: Mapping[str, object], check: Check) -> None:
    """Names are dotted, as `budget.money`. None puts a setting back to its default."""
    with _editing(path, check) as document:
        for name, value in settings.items():
            *sections, key = name.split(".")
            table = document
            for section in sections:
                table = table.setdefault(_as_written(table, section), {})
            if value is None:
                table.pop(_as_written(table, key), None)
            else:
                table[_as_written(table, key)] = value


def add_changes(path: Path, changes: Sequence[Change], remarks: Sequence[str], check: Check) -> None:
    with _editing(path, check) as document:
        tables = document.setdefault(_as_written(document, "change"), tomlkit.aot())
        for change in changes:
            given = {"kind": change.kind} | change.model_dump(
                by_alias=True, exclude_unset=True, exclude_none=True
            )
            if not isinstance(tables, AoT):  # Someone wrote `change = [...]`.
                tables.append(given)
                continue
            table = tomlkit.table()
            for remark in remarks if change is changes[0] else ():
                table.add(tomlkit.comment(remark))
            table.update(given)
            table.trivia.indent = "\n"
            tables.append(table)


def remove_change(path: Path, number: int) -> None:
    with _editing(path, lambda _: None) as document:
        if not 1 <= number <= len(tables := document.get(_as_written(document, "change"), ())):
            raise InputError(f"{path.name} has no change {number}. Load the page again.")
        del tables[number - 1]
        if not tables:
            del document[_as_written(document, "change")]


@contextmanager
def _editing(path: Path, check: Check) -> Iterator[MutableMapping[str, Any]]:
    """The file stays as it was unless the new one passes the check."""
    text = toml_text(path, remedy="Restore it.") if path.exists() else "version = 1\n"
    try:
        document = tomlkit.parse(text)
    except tomlkit.exceptions.TOMLKitError as error:
        raise InputError(f"{path} is not valid TOML: {error}. Mend it in an editor.") from None
    yield document
    with writing(path) as scratch:
        scratch.write_text(tomlkit.dumps(document), encoding="utf-8", newline="\n")
        try:
            check(scratch)
        except InputError as error:
            raise InputError(str(error).removeprefix(str(scratch)).lstrip(":, ")) from None


def _as_written(table: Mapping[str, Any], name: str) -> str:
    """Names may be in any letter case."""
    return next((it for it in table if it.lower() == name), name)

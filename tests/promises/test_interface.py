"""What programs are written against stays as it was released.

`interface.txt` has a line for each promise. Add the lines that a new feature brings, and never take one away.
"""

import dataclasses
import json
import re
from pathlib import Path

import pytest
import surface

import wayfolk
from wayfolk.llm.forms import without_references
from wayfolk.runs.run import DAILY_TABLES, SINGLE_TABLES

from support.models import OpinionatedModel

PROMISED = Path(__file__).with_name("interface.txt")


def python():
    yield from (f"python {name}" for name in wayfolk.__all__)
    for name, it in surface.callables():
        yield f"python {name}"
        for place, one in enumerate(surface.parameters_of(it) or ()):
            default = (
                "required" if one.default is one.empty else getattr(one.default, "__name__", one.default)
            )
            how = f"at {place}" if one.kind is one.POSITIONAL_OR_KEYWORD else one.kind.description
            yield f"python {name}({one.name}) {how}: {default}"
    for kind in surface.RECORDS:
        yield from (
            f"python {surface.MOVED.get(kind, kind.__module__)}.{kind.__name__}.{field.name} at {place}"
            for place, field in enumerate(dataclasses.fields(kind))
        )


def flags():
    for name, command in surface.commands():
        arguments = [it for it in command.params if not it.opts[0].startswith("-")]
        for it in command.params:
            label = f"argument {arguments.index(it)}" if it in arguments else it.opts[0]
            takes = "" if getattr(it, "is_flag", False) else " VALUE" + "..." * (it.multiple or it.nargs < 0)
            yield f"command {name} {label}{takes}: {'required' if it.required else it.default}"


def in_lines(path, schema):
    """Yield a line for each part of a JSON schema, so that adding a part touches no other."""
    required = schema.get("required", ())
    own = {key: it for key, it in schema.items() if key not in ("title", "description", "required", "enum")}
    for name, part in own.pop("properties", {}).items():
        yield from in_lines(f"{path}.{name}{'?' * (name not in required)}", part)
    for part in own.pop("anyOf", ()):
        yield from in_lines(f"{path}|", part)
    if "items" in own:
        yield from in_lines(f"{path}[]", own.pop("items"))
    yield from (f"{path} may be {word}" for word in schema.get("enum", ()))
    yield from [f"{path} {json.dumps(own, sort_keys=True)}"] * bool(own)


def settings():
    for path, kind, fields in surface.sections():
        schemas = without_references(kind.model_json_schema())["properties"]
        for name, field in fields.items():
            label = f"setting {path}.{name}".replace(" .", " ") + "?" * (not field.is_required())
            yield from in_lines(label, schemas[name])


def tools():
    for tool in surface.tools():
        yield f"tool {tool.name} in {tool.meta['suite']}"
        yield from in_lines(f"tool {tool.name} takes ", without_references(tool.input_schema))
        yield from in_lines(f"tool {tool.name} gives ", without_references(tool.output_schema))


def variables():
    sources = "".join(path.read_text("utf-8") for path in Path(wayfolk.__file__).parent.rglob("*.py"))
    return (f"variable {name}" for name in re.findall(r'"(WAYFOLK_[A-Z_]+)"', sources))


def results(run):
    yield from (f"summary {name}" for name in run.summary())
    for table in (*SINGLE_TABLES, *DAILY_TABLES):
        yield from (f"column {table}.{name} {kind}" for name, kind in run.table(table).schema.items())


@pytest.fixture(scope="module")
def today(town_study, tmp_path_factory):
    study = town_study(people=30, mind="shared")
    run = wayfolk.run(study, tmp_path_factory.mktemp("run"), model=OpinionatedModel())
    routes = (f"route {it}" for it in surface.routes())
    return {*python(), *flags(), *settings(), *tools(), *routes, *variables(), *results(run)}


def test_no_promise_is_broken(today):
    assert sorted(set(PROMISED.read_text("utf-8").splitlines()) - today) == []


def test_whatever_is_new_is_promised_too(today, tmp_path):
    new = sorted(today - set(PROMISED.read_text("utf-8").splitlines()))
    (tmp_path / "new.txt").write_text("".join(f"{line}\n" for line in new), encoding="utf-8")
    assert not new, f"Add the lines of {tmp_path / 'new.txt'} to {PROMISED.name}."

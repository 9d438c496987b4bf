"""The form of a structured reply: describing it to a model, and finding it in what comes back."""

import json
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from jsonschema.validators import extend

from wayfolk.llm.model import Json, Prompt
from wayfolk.llm.thinking import after_thinking

_MOST_STARTS = 50
_DEEPEST_REFERENCE = 4
# A length limit only keeps a model from rambling. A reply that is longer is none the worse.
_Validator = extend(Draft202012Validator, {"maxLength": lambda *_: iter(())})  # type: ignore[no-untyped-call]


def record(**properties: Json) -> Json:
    """Return the schema of an object with exactly these properties, in this order."""
    return {"type": "object", "properties": properties, "required": list(properties)} | {
        "additionalProperties": False
    }


def sentence(most_characters: int) -> Json:
    return {"type": "string", "maxLength": most_characters}


def without_references(schema: Json) -> Json:
    """Write a schema's definitions out where they are used, since few servers follow references."""

    def expand(part: Any, depth: int) -> Any:
        if isinstance(part, list):
            return [expand(item, depth) for item in part]
        if not isinstance(part, dict):
            return part
        if isinstance(reference := part.get("$ref"), str):
            target = schema.get("$defs", {}).get(reference.rpartition("/")[2], {})
            return expand(target, depth + 1) if depth < _DEEPEST_REFERENCE else {}
        return {name: expand(value, depth) for name, value in part.items() if name != "$defs"}

    return expand(schema, 0)


def schema_of(prompt: Prompt) -> Json | None:
    """Return what the reply must look like where tools are not called natively."""
    calls = [
        record(tool={"const": tool["name"]}, arguments=tool["parameters"]) for tool in prompt.callable_tools
    ]
    return {"anyOf": calls} if calls else prompt.schema


def describe_tools(tools: tuple[Json, ...]) -> str:
    """List tools briefly, for a model that takes them as text. A question mark makes an argument optional."""
    lines = (f"{tool['name']}({_arguments(tool['parameters'])}): {tool['description']}" for tool in tools)
    return "\n".join(['Reply with one call, as {"tool": name, "arguments": {...}}. The tools:', *lines])


def _arguments(schema: Json) -> str:
    def inner(part: Any) -> str:
        items = part.get("items") if isinstance(part, dict) else None
        return f": [{{{_arguments(items)}}}]" if isinstance(items, dict) and "properties" in items else ""

    return ", ".join(
        f"{name}{'?' * (name not in schema.get('required', ()))}{inner(part)}"
        for name, part in schema.get("properties", {}).items()
    )


def find_reply(text: str, prompt: Prompt) -> Json:
    """Return the last object in a text that has the prompt's form. Raise `ValueError` with what is wrong.

    A tool's arguments are left for the tool to judge, since it can say how to mend them.
    """
    call = {
        "tool": {"enum": [tool["name"] for tool in prompt.callable_tools]},
        "arguments": {"type": "object"},
    }
    validator = _Validator(prompt.schema or {"properties": call, "required": list(call)})
    fault = None
    for found in reversed(_objects_in(after_thinking(text))):
        if (error := best_match(validator.iter_errors(found))) is None:
            return found
        fault = fault or f"{error.json_path}: {error.message}"[:300]
    raise ValueError(fault or "it holds no JSON object")


def _objects_in(text: str) -> list[Json]:
    """Find objects among prose and code fences."""
    decoder, found, end = json.JSONDecoder(strict=False, parse_constant=str), [], 0
    for _ in range(_MOST_STARTS):
        if (start := text.find("{", end)) < 0:
            break
        try:
            value, end = decoder.raw_decode(text, start)
            # Half of an escaped pair of surrogates is no text, and could not be stored.
            found.append(json.loads(as_json(value).encode(errors="replace")))
        except (ValueError, RecursionError):
            end = start + 1
    return found


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)

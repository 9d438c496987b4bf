"""Count what a model would be asked, without asking it."""

from itertools import takewhile
from typing import Any

from wayfolk.llm.chat import request_for
from wayfolk.llm.forms import as_json
from wayfolk.llm.model import Json, Prompt, Reply

_CHARACTERS_A_TOKEN = 4
_TOKENS_A_MESSAGE = 6
_LIKELY_TOOL = "search_places"


class DryRunModel:
    """Gives blank replies of a likely size, so that a rehearsal can go on to the next question.

    With `keeps_start`, what a prompt shares with the one before is free, as it is for an embedded model.
    """

    def __init__(self, name: str, *, keeps_start: bool) -> None:
        self.name, self._keeps_start, self._last = name, keeps_start, ""

    def compare(self, prompt: Prompt, word: str, rival: str) -> Reply:
        return self._reply(prompt, "")

    def write(self, prompt: Prompt, *, max_tokens: int, temperature: float, seed: int) -> Reply:
        if not prompt.tools:
            return self._reply(
                prompt, as_json(_blank(prompt.schema, 0)) if prompt.schema else " and" * (max_tokens // 2)
            )
        tool = min(prompt.callable_tools, key=lambda tool: tool["name"] != _LIKELY_TOOL)
        return self._reply(
            prompt,
            as_json({"tool": tool["name"], "arguments": _blank(tool["parameters"], len(prompt.turns))}),
        )

    def _reply(self, prompt: Prompt, text: str) -> Reply:
        request = request_for(prompt, "schema" if self._keeps_start else "tools")
        gap = " " * _TOKENS_A_MESSAGE * _CHARACTERS_A_TOKEN
        messages = (message.get("content") or as_json(message) for message in request["messages"])
        whole = gap.join([*messages, prompt.opening + as_json(request.get("tools", ""))])
        shared = takewhile(lambda pair: pair[0] == pair[1], zip(whole, self._last, strict=False))
        known = len(list(shared)) if self._keeps_start else 0
        self._last = whole + text
        return Reply(
            text, 0.0, (len(whole) - known) // _CHARACTERS_A_TOKEN + 1, len(text) // _CHARACTERS_A_TOKEN + 1
        )


def _blank(schema: Json, variant: int) -> Any:
    if "const" in schema:
        return schema["const"]
    if "anyOf" in schema:
        return _blank(schema["anyOf"][0], variant)
    if schema.get("type") == "array":
        return [_blank(schema["items"], variant) for _ in range(schema.get("minItems", 0))]
    if "enum" in schema:
        return schema["enum"][len(schema["enum"]) // 2]
    if schema.get("type") == "object":
        return {name: _blank(schema["properties"][name], variant) for name in schema.get("required", ())}
    if schema.get("type") == "string":
        return f"{variant} ".ljust(min(schema.get("maxLength", 40) * 2 // 3, 140), "x")
    if schema.get("type") == "boolean":
        return True
    return schema.get("minimum", 0)

"""OpenAI's chat format, which llama.cpp and every server speak: requests in it, and replies from it."""

import json
import math
import re
from dataclasses import replace
from typing import Any, Literal

from wayfolk.llm.forms import as_json, describe_tools, schema_of
from wayfolk.llm.model import CHARACTERS_A_TOKEN, Json, NoAnswerError, Prompt, Reply
from wayfolk.llm.thinking import after_thinking

Form = Literal["tools", "schema", "json", "text"]
"""The ways to ask for a structured reply, from the most exact down."""

_CONTROL_TOKEN = re.compile(r"<([|\uff5c][^<>\s]{1,40}[|\uff5c]|/?s|(?:start|end)_of_turn)>|\[(/?INST)\]")
_TOKENS_AROUND_A_REPLY = 32


def as_text(text: str) -> str:
    """Keep a name or a fact that looks like a control token from ending the turn."""
    return _CONTROL_TOKEN.sub(lambda found: f"{found[0][0]} {found[1] or found[2]} {found[0][-1]}", text)


def request_for(prompt: Prompt, form: Form) -> Json:
    """Return the messages, and whatever holds the reply to its form. What prompts share comes first."""
    is_native = form == "tools" and bool(prompt.tools)
    listed = f"\n\n{describe_tools(prompt.tools)}" if prompt.tools and not is_native else ""
    messages = [_message("system", prompt.system + listed), _message("user", prompt.user)]
    for number, (said, told) in enumerate(prompt.turns):
        if is_native and (call := _as_call(said)):
            label = f"call{number:05d}"  # Mistral's template wants nine letters and digits.
            messages.append(
                {"role": "assistant", "tool_calls": [{"id": label, "type": "function", "function": call}]}
            )
            messages.append(_message("tool", told) | {"tool_call_id": label})
        else:
            messages += [_message("assistant", said), _message("user", told)]

    if is_native:
        tools = [{"type": "function", "function": tool} for tool in prompt.callable_tools]
        forced = {"type": "function", "function": {"name": prompt.callable_tools[0]["name"]}}
        return {
            "messages": messages,
            "tools": tools,
            "tool_choice": forced if len(prompt.must_call) == 1 else "required",
        }
    if (schema := schema_of(prompt)) is None:
        return {"messages": messages}
    if form in ("tools", "schema"):
        wanted = {"name": "reply", "schema": schema, "strict": not prompt.tools}
        return {"messages": messages, "response_format": {"type": "json_schema", "json_schema": wanted}}
    messages[-1]["content"] += as_text(f"\n\nReply with only JSON of this schema: {as_json(schema)}")
    return {"messages": messages} | ({"response_format": {"type": "json_object"}} if form == "json" else {})


def read_reply(answer: Any) -> tuple[Reply, Json]:
    """Return the text and the cost of an answer, and its first choice."""
    try:
        usage, choice = answer.get("usage") or {}, answer["choices"][0]
        message = choice["message"]
        thoughts = message.get("reasoning_content") or message.get("reasoning") or ""
        text = message.get("content") or ""
        if calls := message.get("tool_calls"):
            text = _from_call(calls[0]["function"])
        prompt_tokens = _count(usage.get("prompt_tokens"))
        written = _count(usage.get("completion_tokens")) or estimate_tokens(thoughts + text)
        # Some servers count reasoning only in the total.
        output_tokens = max(written, _count(usage.get("total_tokens")) - prompt_tokens)
        stated = _count((usage.get("completion_tokens_details") or {}).get("reasoning_tokens"))
        reasoning = max(stated or _spent_on_thought(written, thoughts, text), output_tokens - written)
        reply = Reply(text, 0.0, prompt_tokens, output_tokens, reasoning)
        # With no content, what was asked for may be among the thoughts. Only a check of its form can tell.
        return replace(reply, text=(text or thoughts).encode(errors="replace").decode()), choice
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        raise NoAnswerError("the reply is not a chat completion") from None


def estimate_tokens(text: str) -> int:
    return math.ceil(len(text) / CHARACTERS_A_TOKEN)


def _spent_on_thought(tokens: int, thoughts: str, text: str) -> int:
    """Share the tokens out by length. More tokens than bytes show that thoughts were left out."""
    if unseen := len(thoughts) + len(text) - len(after_thinking(text)):
        return math.ceil(tokens * unseen / (len(thoughts) + len(text)))
    has_hidden = tokens > len(text.encode(errors="replace")) + _TOKENS_AROUND_A_REPLY
    return (tokens - estimate_tokens(text)) * has_hidden


def _count(tokens: Any) -> int:
    """One that cannot be true counts as not given, or it would throw the budget out."""
    return count if 0 <= (count := int(tokens or 0)) < 2**31 else 0


def _message(role: str, text: str) -> Json:
    return {"role": role, "content": as_text(text)}


def _as_call(text: str) -> Json | None:
    try:
        call = json.loads(text)
        return {"name": call["tool"], "arguments": as_json(call["arguments"])}
    except (ValueError, LookupError, TypeError):
        return None


def _from_call(function: Json) -> str:
    arguments = function.get("arguments") or "{}"
    written = arguments if isinstance(arguments, str) else as_json(arguments)
    return f'{{"tool": {as_json(function["name"])}, "arguments": {written}}}'

"""A stand-in server whose model thinks first. Its replies follow each server's docs and bug reports."""

import json
from itertools import chain, repeat

from support.servers import StandIn

_DRAFT = 'Let me see. Perhaps {"colour": "blue"}? '
_UNFINISHED = '{"colour": "r'


def _error(status, message, **more):
    return status, {"error": {"message": message, **more}}


def _groq_failure(code, generation):
    return _error(
        400, "Failed to generate JSON. Please adjust your prompt.", code=code, failed_generation=generation
    )


# The message and finish_reason of a reply whose thought is cut off, or else a status and an error.
CUT_OFF = {
    "in a tag": ({"content": f"<think>\n{_DRAFT}"}, "length"),
    "in a tag, as if finished": ({"content": f"<think>\n{_DRAFT}"}, "stop"),
    "in a tag that the template opened": ({"content": _DRAFT}, "length"),
    "in llama.cpp's field": ({"content": "", "reasoning_content": _DRAFT}, "length"),
    "in Ollama's field, as if finished": ({"content": "", "reasoning": _DRAFT}, "stop"),
    "unseen": ({"content": ""}, "length"),
    "OpenAI's 400": _error(
        400,
        "Could not finish the message because max_tokens or model output limit was reached. "
        "Please try again with higher max_tokens.",
    ),
    "Groq's 400": _groq_failure(
        "json_validate_failed", "max completion tokens reached before generating a valid document"
    ),
    "Groq's 400 with nothing written": _groq_failure("json_validate_failed", ""),
    "Groq's 400 with half an object": _groq_failure("json_validate_failed", _UNFINISHED),
}
CALL_CUT_OFF = {
    "Groq": _groq_failure("tool_use_failed", ""),
    "vLLM": _error(
        400, "1 validation error for list[function-wrap] Invalid JSON: EOF while parsing a string"
    ),
    "vLLM, as if finished": (
        {"tool_calls": [{"function": {"name": "clock", "arguments": '{"town": '}}], "reasoning": _DRAFT},
        "tool_calls",
    ),
    "Ollama": _error(500, f"error parsing tool call: raw='{_UNFINISHED}', err=unexpected end of JSON input"),
    "llama.cpp": _error(
        500, "Failed to parse tool call arguments as JSON: invalid string: missing closing quote"
    ),
}
# What a server says when `room` tokens and a prompt of 100 are over its `limit`.
TOO_LARGE = {
    "Groq's rate": (
        413,
        "Request too large for model `m` in organization `org_01` service tier `on_demand` on tokens per "
        "minute (TPM): Limit {limit}, Requested {both}, please reduce your message size and try again.",
    ),
    "OpenAI's rate": (
        429,
        "Request too large for m in organization org-1 on tokens per min (TPM): Limit {limit}, "
        "Requested {both}. The input or output tokens must be reduced in order to run successfully.",
    ),
    "OpenAI's cap": (
        400,
        "max_tokens is too large: {room}. This model supports at most {left} completion tokens, "
        "whereas you provided {room}.",
    ),
    "Groq's cap": (
        400,
        "`max_tokens` must be less than or equal to `{left}`, the maximum value for `max_tokens` is less "
        "than the `context_window` for this model",
    ),
    "vLLM's context": (
        400,
        "'max_tokens' or 'max_completion_tokens' is too large: {room}. This model's maximum context length "
        "is {limit} tokens and your request has 100 input tokens ({room} > {limit} - 100).",
    ),
    "vLLM's context, as it was put before": (
        400,
        "This model's maximum context length is {limit} tokens. However, you requested {both} tokens "
        "(100 in the messages, {room} in the completion). Please reduce the length of the messages.",
    ),
}


def too_large(kind, room, limit):
    status, message = TOO_LARGE[kind]
    return status, message.format(room=room, limit=limit, both=room + 100, left=limit - 100)


class Thinker(StandIn):
    """Each question in turn takes one of the `thoughts`, in tokens. The last holds for all that follow."""

    def __init__(self, *thoughts, cut_off=CUT_OFF["in a tag"], limit=10**6):
        super().__init__(agent=lambda *_: ("clock", {}))
        self._cut_off, self._limit, self._lengths = cut_off, limit, {}
        self._thoughts = chain(thoughts, repeat(thoughts[-1]))

    @property
    def rooms(self):
        return [body["max_tokens"] for body in self.bodies]

    def respond(self, body, headers):
        _, answer = super().respond(body, headers)
        room, usage, choice = body["max_tokens"], answer["usage"], answer["choices"][0]
        if room + 100 > self._limit:
            return _error(*too_large("Groq's rate", room, self._limit))
        if (question := json.dumps(body["messages"][1])) not in self._lengths:
            self._lengths[question] = next(self._thoughts)
        written = self._lengths[question] + usage["completion_tokens"]
        if written > room:
            if isinstance(self._cut_off[0], int):
                return self._cut_off
            choice["message"], choice["finish_reason"] = self._cut_off
        usage["completion_tokens"] = min(written, room)
        usage["total_tokens"] = usage["prompt_tokens"] + usage["completion_tokens"]
        return 200, answer

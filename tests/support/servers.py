"""A stand-in for an OpenAI-compatible server, which can misbehave in all the ways that real ones do."""

import hashlib
import json
import re
import threading
import time
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from wayfolk import Prompt

from support.models import OpinionatedModel

PASSING_FAULTS = (
    "answer in reasoning",
    "unopened think tag",
    "code fence",
    "schema ignored",
    "out of tokens",
    "prompt cut",
    "minItems refused",
    "tool_use_failed",
    "wait",
    "null logprobs",
    "impossible logprobs",
    "temperature varies",
    "server error",
    "hangs up",
    "not JSON",
)
_REFUSALS = {
    "minItems refused": (
        400,
        "invalid JSON schema for response_format: minItems is not permitted",
        "response_format",
    ),
    "json_schema refused": (
        400,
        "This model does not support response format `json_schema`",
        "response_format",
    ),
    "tool_use_failed": (
        400,
        "Failed to call a function. Please adjust your prompt. tool_use_failed",
        "tools",
    ),
    "logprobs refused": (400, "`logprobs` is not supported with this model", "logprobs"),
    "logprobs forbidden": (403, "You are not allowed to request logprobs from this model", "logprobs"),
    "max_tokens refused": (
        400,
        "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.",
        "max_tokens",
    ),
    "wait": (429, "Rate limit reached. Upgrade at /settings/billing", "messages"),
    "wait until tomorrow": (
        429,
        "Rate limit reached on tokens per day. Please try again in 9h2m8.5s.",
        "messages",
    ),
    "no credit": (429, "You exceeded your current quota. insufficient_quota", "messages"),
    "flex tier full": (498, "Flex tier capacity exceeded. capacity_exceeded", "messages"),
    "kwargs refused": (400, "property 'chat_template_kwargs' is unsupported", "chat_template_kwargs"),
    "thinking refused": (400, 'think value "medium" is not supported for this model', "reasoning_effort"),
    "server error": (503, "Overloaded", "messages"),
}


def chance(*parts):
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:6]) / 2**48


def instance(schema, salt):
    """Make up a value of a schema."""
    if "enum" in schema:
        return schema["enum"][int(chance(salt) * len(schema["enum"]))]
    if schema.get("type") == "object":
        return {
            name: instance(schema["properties"][name], (salt, name)) for name in schema.get("required", ())
        }
    return "It suits me."


def _tool_called(message):
    calls = message.get("tool_calls")
    return calls[0]["function"]["name"] if calls else json.loads(message["content"])["tool"]


class StandIn:
    """`fault(body, nth)` names what goes wrong at the nth try of a request. `agent` calls tools."""

    def __init__(self, fault=lambda body, nth: None, *, agent=None, seconds=0.0, key=None, wait_s=0.01):
        self.fault, self.agent, self.seconds, self.key, self.wait_s = fault, agent, seconds, key, wait_s
        self.bodies, self.faults, self.spans, self.tokens = [], Counter(), [], 0
        self._tries, self._lock = Counter(), threading.Lock()

    def respond(self, body, headers):
        with self._lock:
            self.bodies.append(body)
            self._tries[question := body["messages"][1]["content"] + str(len(body["messages"]))] += 1
            fault = self.fault(body, self._tries[question])
            self.faults[fault] += 1
        if self.key and (shown := headers.get("Authorization")) != f"Bearer {self.key}":
            return 401, {"error": {"message": f"Incorrect API key provided: {shown}"}}
        if fault in _REFUSALS and _REFUSALS[fault][2] in body:
            return _REFUSALS[fault][0], {"error": {"message": _REFUSALS[fault][1]}}
        started = time.perf_counter()
        answer = self._spoilt(
            self._answer(body, salt=len(self.bodies) * (fault == "temperature varies")), fault
        )
        time.sleep(self.seconds)
        with self._lock:
            self.spans.append((started, time.perf_counter()))
            self.tokens += answer["usage"]["total_tokens"] * (fault not in ("hangs up", "not JSON"))
        return (None, None) if fault == "hangs up" else (200, "<html>" if fault == "not JSON" else answer)

    def _answer(self, body, salt):
        question, last = body["messages"][1]["content"], body["messages"][-1]["content"]
        message, choice = {"role": "assistant"}, {"finish_reason": "stop"}
        schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
        schema = schema or json.loads(last.partition("JSON of this schema: ")[2] or "null")
        gap = re.match(r'(?s)(.*)\n\n"(.*) \.\.\."', question)
        if gap:
            words = re.search(r"next, (?P<word>\w+) or (?P<rival>\w+)\?", question) or re.search(
                r'Does "(?P<rival>\w+)" \(1\) or "(?P<word>\w+)"', question
            )
            word, rival = words["word"], words["rival"]
            opinion = OpinionatedModel().compare(Prompt("", *gap.groups()), word, rival).log_odds - 3
        if body.get("logprobs"):
            top = [
                {"token": word.title(), "logprob": min(opinion, 0) - 0.1},
                {"token": rival, "logprob": min(-opinion, 0) - 0.1},
            ]
            message["content"], choice = (
                word,
                {"finish_reason": "length", "logprobs": {"content": [{"top_logprobs": top}]}},
            )
        elif gap:
            message["content"] = json.dumps({"score": min(max(round(3 + opinion / 3), 1), 5)})
        elif "tools" in body or "anyOf" in (schema or {}):
            offered = [tool["function"]["name"] for tool in body.get("tools", ())] or [
                call["properties"]["tool"]["const"] for call in schema["anyOf"]
            ]
            made = [
                (_tool_called(said), told["content"].partition("\n")[0])
                for said, told in zip(body["messages"][2::2], body["messages"][3::2], strict=True)
                if "That cannot be used" not in told["content"]
            ]
            name, arguments = self.agent(question, made, offered)
            if "tools" in body:
                message["tool_calls"] = [
                    {"id": "1", "function": {"name": name, "arguments": json.dumps(arguments)}}
                ]
            else:
                message["content"] = json.dumps({"tool": name, "arguments": arguments})
        elif schema:
            message["content"] = json.dumps(
                instance(schema, (question.partition("\n\nReply with")[0], body["seed"], salt))
            )
        else:
            notes, opening = re.match(r'(?s)(.*)\n\nWrite one .* begins "(.*)"\.$', question).groups()
            ending = OpinionatedModel().write(Prompt("", notes, opening), max_tokens=9, temperature=0, seed=0)
            message["content"] = f"{opening}{ending.text}. So there."
        read, written = (
            len(json.dumps([body["messages"], body.get("tools")])) // 4 + 1,
            len(json.dumps(message)) // 4,
        )
        written = min(written, body.get("max_tokens") or body["max_completion_tokens"])
        usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
        return {"choices": [{"message": message, **choice}], "usage": usage}

    @staticmethod
    def _spoilt(answer, fault):
        choice, usage = answer["choices"][0], answer["usage"]
        message, text = choice["message"], choice["message"].get("content") or ""
        match fault:
            case "answer in reasoning":
                message |= {"content": None, "reasoning_content": f"Let me see. {text}"}
            case "unopened think tag":
                message["content"] = f'Perhaps {{"score": 9}}?</think>\n{text}'
            case "code fence":
                message["content"] = f"Here you are {{as asked}}:\n```json\n{text}\n```"
            case "schema ignored":
                choice["message"] = {"content": '{"answer": 42}'}
            case "out of tokens":
                choice |= {"finish_reason": "length", "message": {"content": text[:5]}}
            case "prompt cut" if usage["prompt_tokens"] > 2048:
                usage |= {"prompt_tokens": 2048, "total_tokens": 2048 + usage["completion_tokens"]}
            case "null logprobs":
                choice["logprobs"] = None
            case "impossible logprobs" if "logprobs" in choice:
                for entry in choice["logprobs"]["content"][0]["top_logprobs"]:
                    entry["logprob"] = -9999.0
            case "thinks first" if "logprobs" in choice:
                top = choice["logprobs"]["content"][0]["top_logprobs"]
                top[:] = [
                    {"token": "<think>", "logprob": 0},
                    *(it | {"logprob": it["logprob"] - 9} for it in top),
                ]
            case "hidden reasoning":
                usage["total_tokens"] += 500
        return answer


def flaky(share):
    """Fail this share of requests, each in one of the ways that pass."""

    def fault(body, nth):
        if (draw := chance(body["messages"], nth)) < share:
            return PASSING_FAULTS[int(draw / share * len(PASSING_FAULTS))]
        return None

    return fault


@contextmanager
def serving(stand_in):
    """Serve on a free port of loopback, and yield the address."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version, wbufsize = "HTTP/1.1", -1

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status, answer = (
                stand_in.respond(body, self.headers) if self.path == "/v1/chat/completions" else (404, "")
            )
            if not status:
                self.close_connection = True
                return
            data = (answer if isinstance(answer, str) else json.dumps(answer)).encode()
            self.send_response(status)
            if status == 429 and b"try again" not in data:
                self.send_header("Retry-After", str(stand_in.wait_s))
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, *arguments):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 256

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()

"""A model on an OpenAI-compatible server. It finds out what the server supports by being refused."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

import numpy as np

from wayfolk.core.settings.models import Asking
from wayfolk.llm.chat import Form, read_reply, request_for
from wayfolk.llm.forms import after_thinking, as_json
from wayfolk.llm.model import CHARACTERS_A_TOKEN, Json, NoAnswerError, Prompt, Reply
from wayfolk.llm.served.endpoints import Endpoints, RefusedError

_FORMS: tuple[Form, ...] = get_args(Form)
_ABOUT_THE_FORM = re.compile(r"schema|response_format|json|grammar|tool|function|minitems|maxlength", re.I)
_ABOUT_THE_LENGTH = re.compile(r"context|too (long|large)|reduce the length", re.I)
# What some models refuse, and what they want in its place.
_STAND_INS = {"max_tokens": "max_completion_tokens", "temperature": None, "seed": None}
_TOP_WORDS = 20
_NO_CHANCE = -9000.0
_USUAL_CONTEXTS = (2048, 4096, 8192)
_MOST_CHARACTERS_A_TOKEN = 7


class ServedModel:
    def __init__(self, model: str, urls: Sequence[str], asking: Asking) -> None:
        self._model, self._endpoints = model, Endpoints(urls, asking)
        # Two servers can mean different weights by one name.
        self.name = f"{model} at {min(urls)}" + ", with tools as text" * (not asking.native_tools)
        self.refused: set[str] = set() if asking.native_tools else {"tools"}
        """The forms and parameters that the server will not take."""

    def close(self) -> None:
        self._endpoints.close()

    def compare(self, prompt: Prompt, word: str, rival: str) -> Reply:
        """Not every server lets a reply be begun for it, so the opening is put as a gap to fill."""
        question = (
            f'{prompt.user}\n\n"{prompt.opening} ..."\nWhich word comes next, {word} or {rival}? Say only it.'
        )
        options = {"max_tokens": 1, "temperature": 0, "logprobs": True, "top_logprobs": _TOP_WORDS}
        reply, choice = self._ask(replace(prompt, user=question, opening=""), options)
        try:
            top = [
                (one["token"], float(one["logprob"]))
                for one in choice["logprobs"]["content"][0]["top_logprobs"]
            ]
        except (LookupError, TypeError, ValueError):
            raise NoAnswerError("no log-probabilities came back", reply) from None
        top = [(re.sub(r"\W", "", token).lower(), log_p) for token, log_p in top if log_p > _NO_CHANCE]
        for_word, for_rival = (_log_chance(one, other, top) for one, other in ((word, rival), (rival, word)))
        if len(top) < 2 or for_word == for_rival == -math.inf:
            raise NoAnswerError(f"no log-probability came back for {word!r} or {rival!r}", reply)
        # A word that is not listed is no likelier than the last that is.
        least = min(log_p for _, log_p in top)
        return replace(reply, text="", log_odds=max(for_word, least) - max(for_rival, least))

    def write(self, prompt: Prompt, *, max_tokens: int, temperature: float, seed: int) -> Reply:
        opening = prompt.opening
        if opening:
            prompt = replace(
                prompt, user=f'{prompt.user}\n\nWrite one short sentence that begins "{opening}".'
            )
            max_tokens += len(opening)
        reply, choice = self._ask(
            prompt, {"max_tokens": max_tokens, "temperature": temperature, "seed": seed}
        )
        if choice.get("finish_reason") == "length":
            raise NoAnswerError("the reply ran out of tokens", reply, lacks_room=True)
        if not opening:
            return reply
        _, found, rest = after_thinking(reply.text).rpartition(opening)
        ending = re.split(r"\n|\. ", rest)[0].rstrip('"` ')
        if not found or not ending.strip(". "):
            raise NoAnswerError("the sentence does not begin as asked", reply)
        return replace(reply, text=ending)

    def _ask(self, prompt: Prompt, options: Json) -> tuple[Reply, Json]:
        while True:
            form = next(form for form in _FORMS[not prompt.tools :] if form not in self.refused)
            named = {
                _STAND_INS[name] if name in self.refused else name: value for name, value in options.items()
            }
            body = {"model": self._model, **request_for(prompt, form)} | {n: v for n, v in named.items() if n}
            try:
                reply, choice = read_reply(self._endpoints.post(body))
            except RefusedError as refusal:
                self._step_down(str(refusal), body, form)
                continue
            if form == "tools" and choice.get("finish_reason") != "length" and not _has_call(reply):
                self.refused.add(form)
                raise NoAnswerError("it called no tool, though it had to", reply)
            return _checked_for_length(reply, body), choice

    def _step_down(self, cause: str, body: Json, form: Form) -> None:
        """Give up whatever the refusal is about. If it is about nothing optional, give up the request."""
        blamed = [name for name in _STAND_INS if name in body and name in cause]
        if _ABOUT_THE_FORM.search(cause) and body.keys() & {"tools", "response_format"}:
            blamed = blamed or [form]
        if not blamed or _ABOUT_THE_LENGTH.search(cause):
            raise NoAnswerError(cause, is_final=True)
        self.refused.add(blamed[0])


def _has_call(reply: Reply) -> bool:
    return '"tool"' in reply.text


def _log_chance(word: str, other: str, top: list[tuple[str, float]]) -> float:
    """Add up the tokens that can begin one word and not the other, in any letter case."""
    its = [
        log_p
        for token, log_p in top
        if len(token) > 1 and word.startswith(token) and not other.startswith(token)
    ]
    return float(np.logaddexp.reduce(its))


def _checked_for_length(reply: Reply, body: Json) -> Reply:
    """Catch a prompt that was cut without notice. Estimate the cost where the server does not give it."""
    characters, read = len(as_json([body["messages"], body.get("tools")])), reply.prompt_tokens
    if not read:
        written = reply.output_tokens or math.ceil(len(reply.text) / CHARACTERS_A_TOKEN)
        return replace(reply, prompt_tokens=math.ceil(characters / CHARACTERS_A_TOKEN), output_tokens=written)
    is_at_a_limit = any(0 <= limit - read <= 1 for limit in _USUAL_CONTEXTS) and characters > 4 * read
    is_too_few = read > min(_USUAL_CONTEXTS) // 2 and characters > _MOST_CHARACTERS_A_TOKEN * read
    if is_at_a_limit or is_too_few:
        cause = f"the server read only {read:,} tokens of the prompt; give it a longer context"
        raise NoAnswerError(cause, reply, is_final=True)
    return reply

"""A model on an OpenAI-compatible server. It finds out what the server supports by being refused."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

import numpy as np

from wayfolk.core.errors import ModelError
from wayfolk.core.settings.models import Asking
from wayfolk.llm.chat import Form, estimate_tokens, read_reply, request_for
from wayfolk.llm.forms import as_json
from wayfolk.llm.model import WITH_EXTRA_BODY, Json, NoAnswerError, Prompt, Reply
from wayfolk.llm.served.endpoints import Endpoints, highest_cost, room_in
from wayfolk.llm.served.refusals import RefusedError
from wayfolk.llm.thinking import after_thinking

_FORMS: tuple[Form, ...] = get_args(Form)
_ABOUT_THE_FORM = re.compile(r"schema|response_format|json|grammar|tool|function|minitems|maxlength", re.I)
_ABOUT_THINKING = re.compile(r"think|reasoning", re.I)
# What some models refuse, and what they want in its place.
_STAND_INS = {"max_tokens": "max_completion_tokens", "temperature": None, "seed": None}
_TOP_WORDS = 20
_NO_CHANCE = -9000.0
_LEAST_SHARE = 1e-3  # Asked for one of two words, even the smallest SmolLM2 gives them over a hundredth.
_LEAST_ROOM, _AMPLE_ROOM = 16, 8192
_USUAL_CONTEXTS = (2048, 4096, 8192)
_MOST_CHARACTERS_A_TOKEN = 7


class ServedModel:
    def __init__(self, model: str, urls: Sequence[str], asking: Asking) -> None:
        self._model, self._endpoints, self._extra_body = model, Endpoints(urls, asking), asking.extra_body
        # Two servers can mean different weights by one name.
        self.name = f"{model} at {min(urls)}" + ", with tools as text" * (not asking.native_tools)
        if asking.extra_body:
            self.name += WITH_EXTRA_BODY + json.dumps(asking.extra_body, sort_keys=True)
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
        if np.logaddexp(for_word, for_rival) < math.log(_LEAST_SHARE):
            raise NoAnswerError(f"{word!r} and {rival!r} hold almost no probability", reply, is_final=True)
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
        reply, _ = self._ask(prompt, {"max_tokens": max_tokens, "temperature": temperature, "seed": seed})
        if not opening:
            return reply
        _, found, rest = after_thinking(reply.text).rpartition(opening)
        ending = re.split(r"\n|\. ", rest)[0].rstrip('"` ')
        if not found or not ending.strip(". "):
            raise NoAnswerError("the sentence does not begin as asked", reply)
        return replace(reply, text=ending)

    def _ask(self, prompt: Prompt, options: Json) -> tuple[Reply, Json]:
        room, is_rating = options["max_tokens"], "logprobs" in options
        while True:
            form = next(form for form in _FORMS[not prompt.tools :] if form not in self.refused)
            body = self._body_for(prompt, form, options | {"max_tokens": room})
            is_final = is_rating or room < options["max_tokens"]  # It can have no more room.
            try:
                reply, choice = read_reply(self._endpoints.post(body))
            except RefusedError as refusal:
                if refusal.ran_out_of_tokens:
                    if form == "tools" and options["max_tokens"] >= _AMPLE_ROOM:
                        self.refused.add(form)  # Made to call a tool, some models write spaces without end.
                    raise _out_of_room(highest_cost(body), prompt, is_final=is_final) from None
                if refusal.generation and form != "tools":
                    # The server takes the schema, and this one reply did not fit it.
                    return _with_estimated_cost(Reply(refusal.generation), body), {}
                if not refusal.is_too_large:
                    self._step_down(refusal, body, form)
                elif (room := refusal.room_that_fits(room)) < _LEAST_ROOM:
                    raise NoAnswerError(str(refusal), is_final=True) from None
                continue
            reply = _checked_for_length(reply, body)
            if not is_rating and _is_cut_off(reply, choice, body):
                raise _out_of_room(reply, prompt, is_final=is_final)
            if form == "tools" and '"tool"' not in reply.text:
                self.refused.add(form)
                raise NoAnswerError("it called no tool, though it had to", reply)
            return reply, choice

    def _body_for(self, prompt: Prompt, form: Form, options: Json) -> Json:
        named = {_STAND_INS[name] if name in self.refused else name: value for name, value in options.items()}
        taken = {name: value for name, value in named.items() if name}
        return {"model": self._model, **request_for(prompt, form), **taken, **self._extra_body}

    def _step_down(self, refusal: RefusedError, body: Json, form: Form) -> None:
        """Give up whatever the refusal is about. If it is about nothing optional, give up the request."""
        cause = refusal.message
        blamed = [name for name in _STAND_INS if name in body and name in cause]
        if _ABOUT_THE_FORM.search(cause) and body.keys() & {"tools", "response_format"}:
            blamed = blamed or [form]
        if blamed:
            self.refused.add(blamed[0])
            return
        for name in self._extra_body if "logprobs" not in cause else ():
            # Ollama speaks of thinking, whatever the parameter was called.
            is_meant = _ABOUT_THINKING.search(name) and _ABOUT_THINKING.search(cause)
            if is_meant or re.search(rf"\b{re.escape(name)}\b", cause):
                raise ModelError(
                    f"The server does not take asking.extra_body.{name} ({refusal}). Mend it or leave it out."
                )
        raise NoAnswerError(str(refusal), is_final=True)


def _is_cut_off(reply: Reply, choice: Json, body: Json) -> bool:
    """Some servers say `stop` though all the room went on thinking."""
    message = choice["message"]
    has_answer = message.get("tool_calls") or after_thinking(message.get("content") or "").strip()
    return choice.get("finish_reason") == "length" or (
        reply.output_tokens >= room_in(body) and not has_answer
    )


def _out_of_room(reply: Reply, prompt: Prompt, *, is_final: bool) -> NoAnswerError:
    """Thoughts may come with no tag or not at all, so whatever does not begin the answer counts as one."""
    said, start = (
        after_thinking(reply.text).strip().removeprefix("```json").lstrip('`"* \n'),
        prompt.opening or "{",
    )
    has_begun = said and start.startswith(said[: len(start)])
    if not (has_begun or reply.reasoning_tokens):
        reply = replace(reply, reasoning_tokens=reply.output_tokens)
    cause = "the reply ran out of tokens" + " while the model was thinking" * bool(reply.reasoning_tokens)
    cause += ", and can have no more; asking.extra_body can limit thinking" * is_final
    return NoAnswerError(cause, reply, is_final=is_final, lacks_room=True)


def _log_chance(word: str, other: str, top: list[tuple[str, float]]) -> float:
    """Add up the tokens that can begin one word and not the other, in any letter case."""
    its = [
        log_p
        for token, log_p in top
        if len(token) > 1 and word.startswith(token) and not other.startswith(token)
    ]
    return float(np.logaddexp.reduce(its))


def _prompt_in(body: Json) -> str:
    return as_json([body["messages"], body.get("tools")])


def _with_estimated_cost(reply: Reply, body: Json) -> Reply:
    written = reply.output_tokens or min(estimate_tokens(reply.text), room_in(body))
    return replace(reply, prompt_tokens=estimate_tokens(_prompt_in(body)), output_tokens=written)


def _checked_for_length(reply: Reply, body: Json) -> Reply:
    """Catch a prompt that was cut without notice. Estimate the cost where the server does not give it."""
    characters, read = len(_prompt_in(body)), reply.prompt_tokens
    if not read:
        return _with_estimated_cost(reply, body)
    is_at_a_limit = any(0 <= limit - read <= 1 for limit in _USUAL_CONTEXTS) and characters > 4 * read
    is_too_few = read > min(_USUAL_CONTEXTS) // 2 and characters > _MOST_CHARACTERS_A_TOKEN * read
    if is_at_a_limit or is_too_few:
        cause = f"the server read only {read:,} tokens of the prompt; give it a longer context"
        raise NoAnswerError(cause, reply, is_final=True)
    return reply

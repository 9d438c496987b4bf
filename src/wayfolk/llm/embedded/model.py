"""A model that runs inside this process, on llama.cpp."""

import math
import secrets
import threading
from dataclasses import replace
from functools import cached_property
from typing import Any

from wayfolk.core.progress import Progress, quiet
from wayfolk.llm.chat import as_text, read_reply, request_for
from wayfolk.llm.embedded.weights import find_weights, loading
from wayfolk.llm.model import Json, NoAnswerError, Prompt, Reply

SHORT_CONTEXT, LONG_CONTEXT = 2048, 8192
_FORCING_BIAS = 50  # Added to both compared words: it keeps their ratio and puts them before every other.
_TOP_WORDS = 20
_PREFIX_CACHE_MB = 768
# An opening can go on in many ways, so the two words of a sound rating may hold under a thousandth.
_LEAST_SHARE = 1e-7


class EmbeddedModel:
    """Loads its weights at the first question, so a run whose replies are all cached never needs them."""

    def __init__(
        self,
        name: str,
        *,
        threads: int,
        context_tokens: int = SHORT_CONTEXT,
        thinks: bool = False,
        progress: Progress = quiet,
    ) -> None:
        self._weights, self._thinks = find_weights(name), thinks
        self._threads, self._context_tokens, self._progress = threads, context_tokens, progress
        self._one_at_a_time = threading.Lock()

    @property
    def name(self) -> str:
        return self._weights.name + ", thinking" * self._thinks

    def close(self) -> None:
        """Give the weights' memory back."""
        vars(self).pop("_server", None)

    def compare(self, prompt: Prompt, word: str, rival: str) -> Reply:
        tokens = [f" {word}", f" {rival}"]
        reply, choice = self._ask(
            prompt,
            max_tokens=1,
            logit_bias=[[token, _FORCING_BIAS] for token in tokens],
            samplers=["top_k"],
            top_k=_TOP_WORDS,
            post_sampling_probs=True,
            logprobs=True,
            top_logprobs=_TOP_WORDS,
            seed=0,
        )
        odds = {entry["token"]: entry["prob"] for entry in choice["logprobs"]["content"][0]["top_probs"]}
        if not all(odds.get(token) for token in tokens):
            raise NoAnswerError(f"{word!r} and {rival!r} are not one token each", reply, is_final=True)
        others = sum(odds[token] for token in odds if token not in tokens) * math.exp(_FORCING_BIAS)
        if sum(odds[token] for token in tokens) < _LEAST_SHARE * others:
            raise NoAnswerError(f"{word!r} and {rival!r} hold almost no probability", reply, is_final=True)
        return replace(reply, text="", log_odds=math.log(odds[tokens[0]] / odds[tokens[1]]))

    def write(self, prompt: Prompt, *, max_tokens: int, temperature: float, seed: int) -> Reply:
        ends = {"stop": ["\n", ". "]} if prompt.opening else {}
        reply, choice = self._ask(prompt, max_tokens=max_tokens, temperature=temperature, seed=seed, **ends)
        if choice["finish_reason"] == "length" and not prompt.opening:
            raise NoAnswerError("the reply ran out of tokens", reply, lacks_room=True)
        return replace(reply, text=reply.text.removeprefix(as_text(prompt.opening)))

    def _ask(self, prompt: Prompt, **options: Any) -> tuple[Reply, Json]:
        request = request_for(prompt, "schema")
        # A sentence that is begun for the model leaves it no place to think.
        request["chat_template_kwargs"] = {"enable_thinking": self._thinks and not prompt.opening}
        if prompt.opening:
            request["messages"].append({"role": "assistant", "content": as_text(prompt.opening)})
        with self._one_at_a_time:
            answer = self._server.handle_chat_completions(request | options)
        if "choices" not in answer:
            raise NoAnswerError(str(answer.get("error", answer).get("message")), is_final=True)
        reply, choice = read_reply(answer)
        # The start that it shares with the last prompt is not read again, and so is not counted.
        return replace(reply, prompt_tokens=answer["timings"]["prompt_n"]), choice

    @cached_property
    def _server(self) -> Any:
        import xllamacpp

        path = self._weights.fetch(self._progress)
        params = xllamacpp.CommonParams()
        params.model.path = str(path)
        params.n_ctx = self._context_tokens
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = self._threads
        # One slot without flash attention keeps a rating nearly independent of the prompt before it.
        params.n_parallel = 1
        params.flash_attn_type = 0
        # Questions of several kinds take turns, and each kind's instructions should be read only once.
        params.cache_ram_mib = _PREFIX_CACHE_MB
        # llama.cpp always listens for HTTP. Wayfolk calls it directly, so nobody is given the key.
        params.hostnames = ["127.0.0.1"]
        params.api_keys = [secrets.token_urlsafe()]
        params.ui = False
        params.offline = True
        params.verbosity = 0
        with loading(path):
            return xllamacpp.Server(params)

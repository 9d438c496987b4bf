"""Every question to a model passes through here: it is answered once, checked, recorded and replayed."""

import hashlib
import json
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from typing import TypeVar

from wayfolk.core.errors import ModelError
from wayfolk.llm.budget import Meter
from wayfolk.llm.chat import estimate_tokens
from wayfolk.llm.forms import as_json, find_reply, record
from wayfolk.llm.journal import Entry, Journal
from wayfolk.llm.model import WITH_EXTRA_BODY, Json, Model, NoAnswerError, OutageError, Prompt, Reply
from wayfolk.llm.thinking import Room

Item = TypeVar("Item")
Result = TypeVar("Result")
Other = TypeVar("Other")

REASONING_TEMPERATURE, FINAL_TEMPERATURE = 0.7, 0.1  # Zhang, Hu and Wang (2025), section 3.2.4.
TRIES = 4
_MOST_FAILURES_IN_A_ROW = 20
_SCORES = record(score={"type": "integer", "enum": [1, 2, 3, 4, 5]})
_TRIAL = Prompt("Answer briefly.", "Ice is colder than steam.", "So steam is", purpose="detection")


class BaseAsker(ABC):
    """What minds put their questions to."""

    def __init__(self, name: str, slots: int) -> None:
        self.name, self.slots = name, slots
        # Twice as many, so that a question is ready whenever a slot comes free.
        self._threads, self._turn = ThreadPoolExecutor(2 * slots), threading.Lock()

    @abstractmethod
    def rate(self, prompt: Prompt, word: str, rival: str) -> float:
        """Return the log-odds of one word against another, or else a score that is scaled like them."""

    @abstractmethod
    def write(self, prompt: Prompt, *, max_tokens: int, temperature: float, seed: int = 0) -> str:
        """Return the end of the prompt's sentence, or the JSON that it asks for."""

    def answer(self, prompt: Prompt, *, max_tokens: int, temperature: float, seed: int = 0) -> Json:
        """Return an object of the prompt's schema, or a call of one of its tools."""
        return json.loads(self.write(prompt, max_tokens=max_tokens, temperature=temperature, seed=seed))

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Do work that asks questions, on enough threads to keep the model's slots full.

        Callers are served whole and in turn, so that one has questions waiting while another works with its
        answers. They share the threads, so `work` must not call `map` itself.
        """
        if self.slots == 1:
            return [work(item) for item in items]
        futures = list[Future[Result]]()
        try:
            with self._turn:
                futures.extend(self._threads.submit(work, item) for item in items)
            return [future.result() for future in futures]
        except BaseException as error:
            self.stop(error)
            wait([future for future in futures if not future.cancel()])
            raise

    def meanwhile(self, asking: Callable[[], Result], other: Callable[[], Other]) -> tuple[Result, Other]:
        """Do other work while `asking` waits for a server. A model with one slot has them done in turn."""
        if self.slots == 1:
            return asking(), other()
        with ThreadPoolExecutor(1) as pool:
            try:
                asked, done = pool.submit(asking), other()
                return asked.result(), done
            except BaseException as error:
                self.stop(error)
                raise

    def stop(self, cause: BaseException) -> None:  # noqa: B027
        """Ask nothing more."""

    def close(self) -> None:
        """Let the threads end."""
        self._threads.shutdown(cancel_futures=True)


class Asker(BaseAsker):
    """Looks in the run's journal, then in the cache, and only then asks the model.

    A question that still has no usable answer after a few tries raises `NoAnswerError`, now and on replay.
    """

    def __init__(
        self, model: Model, *, journal: Journal, cache: Journal | None, meter: Meter, slots: int
    ) -> None:
        super().__init__(model.name, slots)
        self._model, self._journal, self._cache, self.meter = model, journal, cache, meter
        self._lock, self._detecting = threading.Lock(), threading.Lock()
        self._under_way: dict[str, Future[Entry]] = {}
        self._stop: BaseException | None = None
        self._has_log_odds: bool | None = None
        self._failures_in_a_row, self._room = 0, Room()

    @property
    def has_log_odds(self) -> bool:
        """Found out once, since ratings on two scales could not be compared."""
        with self._detecting:
            if self._has_log_odds is None:
                try:
                    self._compare(_TRIAL, "more", "less")
                    self._has_log_odds = True
                except NoAnswerError:
                    self._has_log_odds = False
            return self._has_log_odds

    def rate(self, prompt: Prompt, word: str, rival: str) -> float:
        if self.has_log_odds:
            return self._compare(prompt, word, rival)
        question = (
            f'{prompt.user}\n\n"{prompt.opening} ..."\nDoes "{rival}" (1) or "{word}" (5) come next, '
            'or neither (3)? Reply in JSON, as {"score": 1 to 5}.'
        )
        scored = replace(prompt, user=question, opening="", schema=_SCORES)
        return 2.0 * (self.answer(scored, max_tokens=24, temperature=0)["score"] - 3)

    def write(self, prompt: Prompt, *, max_tokens: int, temperature: float, seed: int = 0) -> str:
        def attempt(prompt: Prompt, room: int, retries: int) -> Reply:
            return self._model.write(
                prompt, max_tokens=room, temperature=temperature, seed=(seed + retries) % 2**31
            )

        options = {"max_tokens": max_tokens, "temperature": temperature, "seed": seed}
        return self._ask(prompt, options, attempt).text

    def note(self, purpose: str, request: Json, fetch: Callable[[], str]) -> str:
        """Keep some other outside answer in the journal, so that the run replays without its source."""
        text = as_json(request)
        key, name = _key_of(text), self.name
        if entry := self._journal.find(key, name):
            return entry.reply.text
        entry = (self._cache and self._cache.find(key, name)) or Entry(Reply(fetch()), "answered")
        self._journal.add(key, name, purpose, text, entry, None)
        return entry.reply.text

    def stop(self, cause: BaseException) -> None:
        """Requests that are under way are paid for, so they finish and are recorded. None follows."""
        self._stop = self._stop or cause

    def _compare(self, prompt: Prompt, word: str, rival: str) -> float:
        options = {"word": word, "rival": rival}
        return self._ask(
            prompt, options, lambda prompt, *_: self._model.compare(prompt, word, rival)
        ).log_odds

    def _ask(self, prompt: Prompt, options: Json, attempt: Callable[[Prompt, int, int], Reply]) -> Reply:
        request = {name: part for name, part in vars(prompt).items() if part and name != "purpose"} | options
        if extra_body := self.name.partition(WITH_EXTRA_BODY)[2]:
            request["extra_body"] = extra_body
        key = _key_of(text := as_json(request))
        if prompt.tools:
            text = as_json(request | {"tools": [tool["name"] for tool in prompt.tools]})

        with self._lock:
            is_first = key not in self._under_way
            outcome = self._under_way.setdefault(key, Future())
        if is_first:
            try:
                outcome.set_result(
                    self._look_up(key, prompt, text)
                    or self._try(key, prompt, text, attempt, needs=options.get("max_tokens", 0))
                )
            except BaseException as error:
                self.stop(error)
                outcome.set_exception(error)
            finally:
                with self._lock:
                    del self._under_way[key]
        if (entry := outcome.result()).failure:
            raise NoAnswerError(entry.failure)
        return entry.reply

    def _look_up(self, key: str, prompt: Prompt, request: str) -> Entry | None:
        if entry := self._journal.find(key, self.name):
            return entry
        if self._cache and (entry := self._cache.find(key, self.name)):
            self._journal.add(key, self.name, prompt.purpose, request, entry, None)
        return entry

    def _try(
        self,
        key: str,
        prompt: Prompt,
        request: str,
        attempt: Callable[[Prompt, int, int], Reply],
        *,
        needs: int,
    ) -> Entry:
        asked, room = prompt, self._room.at_first(needs) if needs else 1
        for retries in range(TRIES):
            failure, started = None, time.perf_counter()
            with self.meter.request(tokens_in(asked), room) as paid:
                if self._stop:
                    raise self._stop
                try:
                    reply = attempt(asked, room, retries)
                    reply = _in_form(reply, prompt)
                except NoAnswerError as error:
                    failure, reply = error, error.reply
                paid.append(reply)

            is_last = not failure or failure.is_final or retries == TRIES - 1
            if is_last and isinstance(failure, OutageError) and prompt is _TRIAL:
                raise ModelError(f"{self.name} does not answer yet ({failure}). Run the same command again.")
            if failure:
                entry = Entry(reply, "failed" if is_last else "retried", str(failure))
            else:
                entry = Entry(reply, "repaired" if retries else "answered")
            seconds = time.perf_counter() - started
            for journal in filter(None, (self._journal, self._cache)):
                journal.add(key, self.name, prompt.purpose, request, entry, seconds)
            if not failure or is_last:
                break
            if isinstance(failure, _MisshapenError):
                objection = f"That cannot be used: {failure.fault}. Reply again, with only the JSON."
                asked = replace(prompt, turns=(*prompt.turns, (reply.text[-2000:] or "...", objection)))
            # A server may report a tool call that was cut off as finished.
            if needs and (failure.lacks_room or (asked is not prompt and reply.output_tokens >= room)):
                room = self._room.after(reply, room, needs)
        if needs:
            self._room.learn(reply)
        return self._unless_hopeless(entry)

    def _unless_hopeless(self, entry: Entry) -> Entry:
        """A model that answers nothing must not turn a whole run into fallbacks."""
        self._failures_in_a_row = (self._failures_in_a_row + 1) * bool(entry.failure)
        if self._failures_in_a_row >= _MOST_FAILURES_IN_A_ROW:
            raise ModelError(
                f"{self.name} left {_MOST_FAILURES_IN_A_ROW} questions in a row unanswered "
                f"({entry.failure}). `wayfolk probe` tests it. Mend it, and the same command carries on."
            )
        return entry


class _MisshapenError(NoAnswerError):
    def __init__(self, fault: str, reply: Reply) -> None:
        super().__init__("the reply is not of the form asked for", reply)
        self.fault = fault


def tokens_in(prompt: Prompt) -> int:
    """Estimate a prompt's length, with room for the words and tags that a server adds."""
    parts = [prompt.system, prompt.user, prompt.opening, prompt.turns, prompt.tools, prompt.schema]
    return estimate_tokens(as_json(parts)) + 32


def _in_form(reply: Reply, prompt: Prompt) -> Reply:
    """No server is trusted to have enforced the schema."""
    if not (prompt.schema or prompt.tools):
        return reply
    try:
        return replace(reply, text=as_json(find_reply(reply.text, prompt)))
    except ValueError as fault:
        raise _MisshapenError(str(fault), reply) from None


def _key_of(request: str) -> str:
    return hashlib.sha256(request.encode()).hexdigest()

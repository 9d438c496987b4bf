"""Carry questions from another process to the one asker that owns the journal and the budget."""

import asyncio
import itertools
from collections.abc import Callable
from typing import Any, Self

from wayfolk.llm.asker import BaseAsker
from wayfolk.llm.model import Prompt

Question = tuple[int, str, tuple[Any, ...], dict[str, Any]]
Send = Callable[[str, tuple[Any, ...], dict[str, Any]], Any]
_POLL_S = 0.2


class RemoteAsker(BaseAsker):
    """The worker's end."""

    def __init__(self, name: str, slots: int, send: Send) -> None:
        super().__init__(name, slots)
        self._send = send

    def __reduce__(self) -> tuple[type[Self], tuple[str, int, Send]]:
        """Threads cannot be sent to another process, so it starts its own."""
        return type(self), (self.name, self.slots, self._send)

    def rate(self, prompt: Prompt, word: str, rival: str) -> float:
        return self._ask("rate", prompt, word, rival)

    def write(self, prompt: Prompt, *, max_tokens: int, temperature: float, seed: int = 0) -> str:
        return self._ask("write", prompt, max_tokens=max_tokens, temperature=temperature, seed=seed)

    def _ask(self, method: str, *arguments: Any, **options: Any) -> Any:
        if isinstance(outcome := self._send(method, arguments, options), Exception):
            raise outcome
        return outcome


class RequestQueue:
    """Holds each question until the driver has fetched and answered it."""

    def __init__(self) -> None:
        self._numbers, self._queue = itertools.count(), asyncio.Queue[Question]()
        self._open: dict[int, asyncio.Future[Any]] = {}

    async def ask(self, method: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
        number = next(self._numbers)
        self._open[number] = answer = asyncio.get_running_loop().create_future()
        self._queue.put_nowait((number, method, arguments, options))
        return await answer

    async def questions(self) -> list[Question]:
        try:
            first = await asyncio.wait_for(self._queue.get(), _POLL_S)
        except TimeoutError:
            return []
        return [first, *(self._queue.get_nowait() for _ in range(self._queue.qsize()))]

    async def answer(self, number: int, outcome: Any) -> None:
        self._open.pop(number).set_result(outcome)

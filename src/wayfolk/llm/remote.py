"""Carry questions from another process to the one asker that owns the journal and the budget."""

import asyncio
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from wayfolk.llm.asker import BaseAsker
from wayfolk.llm.model import Prompt

Question = tuple[int, str, tuple[Any, ...], dict[str, Any]]
_POLL_S = 0.2


@dataclass
class RemoteAsker(BaseAsker):
    """The worker's end."""

    name: str
    slots: int
    send: Callable[[str, tuple[Any, ...], dict[str, Any]], Any]

    def rate(self, prompt: Prompt, word: str, rival: str) -> float:
        return self._ask("rate", prompt, word, rival)

    def write(self, prompt: Prompt, *, max_tokens: int, temperature: float, seed: int = 0) -> str:
        return self._ask("write", prompt, max_tokens=max_tokens, temperature=temperature, seed=seed)

    def _ask(self, method: str, *arguments: Any, **options: Any) -> Any:
        if isinstance(outcome := self.send(method, arguments, options), Exception):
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

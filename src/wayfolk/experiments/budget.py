"""One budget for every arm and the judge."""

import time
from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

from wayfolk.core.settings.models import Budget
from wayfolk.llm.journal import Usage


class Spent(NamedTuple):
    calls: int = 0
    tokens: int = 0
    money: float = 0.0

    @classmethod
    def of(cls, usage: Usage, prices: Budget) -> Self:
        tokens = usage.prompt_tokens, usage.output_tokens
        return cls(usage.requests, sum(tokens), prices.cost_of(*tokens) or 0.0)

    @classmethod
    def total(cls, parts: Iterable["Spent"]) -> Self:
        return cls(*map(sum, zip(*parts, strict=True)))


class SharedBudget:
    def __init__(self, caps: Mapping[str, float]) -> None:
        self._caps, self._started = caps, time.monotonic()

    def budget_for(self, prices: Budget, own: Spent, everyones: Spent) -> Budget:
        """Return the caps for work that has had `own` already, and that counts it again as it carries on.

        Minutes count afresh for each command, as they do for a run.
        """
        used = {name: getattr(everyones, name) - getattr(own, name) for name in Spent._fields}
        used["minutes"] = (time.monotonic() - self._started) / 60
        left = {name: max(cap - used[name], 0) for name, cap in self._caps.items()}
        if prices.prompt_price is None:
            left.pop("money", None)
        return Budget(**left, prompt_price=prices.prompt_price, output_price=prices.output_price)

    def cap_too_low_for(self, spent: Spent, growth: float) -> str | None:
        return next(
            (name for name, it in spent._asdict().items() if it * growth > self._caps.get(name, it * growth)),
            None,
        )

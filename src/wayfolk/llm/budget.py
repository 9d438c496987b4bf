"""Hold a run to its budget, however many requests are under way."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from wayfolk.core.arrays import Ints
from wayfolk.core.errors import BudgetError
from wayfolk.core.settings.models import Budget
from wayfolk.llm.journal import Usage
from wayfolk.llm.model import Reply


class Meter:
    """Amounts are requests, prompt tokens and output tokens."""

    def __init__(self, budget: Budget) -> None:
        self._budget, self._started = budget, time.monotonic()
        self._spent, self._reserved = np.zeros(3, dtype=np.int64), np.zeros(3, dtype=np.int64)
        self._change = threading.Condition()

    def carry(self, earlier: Usage) -> None:
        """Count what was spent before this command."""
        self._spent += (earlier.requests, earlier.prompt_tokens, earlier.output_tokens)

    def check_clock(self) -> None:
        if self._budget.minutes is not None and time.monotonic() - self._started > 60 * self._budget.minutes:
            raise BudgetError(
                f"The budget of {self._budget.minutes:g} minutes is spent. The same command carries on.",
                "minutes",
            )

    @contextmanager
    def request(self, prompt_tokens: int, max_tokens: int) -> Iterator[list[Reply]]:
        """Set aside the most that a request can cost. Put its reply into the list, to pay the true cost."""
        most, paid = np.array([1, prompt_tokens, max_tokens]), list[Reply]()
        with self._change:
            self.check_clock()
            while cap := self._cap_passed_by(self._spent + self._reserved + most):
                if not self._reserved.any():
                    raise BudgetError(
                        f"The next request could pass the budget of {getattr(self._budget, cap):,g} ({cap}). "
                        f"Raise it with --max-{cap} or budget.{cap}, and the same command carries on.",
                        cap,
                    )
                self._change.wait()
            self._reserved += most
        try:
            yield paid
        finally:
            with self._change:
                self._reserved -= most
                for reply in paid:
                    self._spent += (1, reply.prompt_tokens, reply.output_tokens)
                self._change.notify_all()

    def _cap_passed_by(self, amounts: Ints) -> str | None:
        requests, *tokens = amounts.tolist()
        totals = {"calls": requests, "tokens": sum(tokens), "money": self._budget.cost_of(*tokens)}
        caps = {name: getattr(self._budget, name) for name in totals}
        return next((name for name, cap in caps.items() if cap is not None and totals[name] > cap), None)

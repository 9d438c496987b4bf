"""The prepared parts of a travel model, which those made from it use again."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from wayfolk.core.problems import Problems

Part = TypeVar("Part")


class _Made(NamedTuple):
    key: object
    part: Any
    problems: Problems


class Parts:
    """Some parts are first needed in a run, so the latest of each is shared back with `like` and its kin."""

    def __init__(self, problems: Problems, like: "Parts | None" = None) -> None:
        self._problems = problems
        self._own: dict[str, _Made] = dict(like._own) if like else {}
        self._latest: dict[str, _Made] = like._latest if like else {}

    def get(self, name: str, key: object, make: Callable[[Problems], Part]) -> Part:
        """Make a part, unless one at hand was made for the same key. Either way, report its problems."""
        at_hand = (self._own.get(name), self._latest.get(name))
        if not (made := next((it for it in at_hand if it and it.key == key), None)):
            made = self._latest[name] = _Made(key, make(problems := Problems()), problems)
        self._own[name] = made
        self._problems.found += made.problems.found
        return made.part

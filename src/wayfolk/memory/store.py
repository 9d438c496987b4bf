"""Where the panel's memories are kept. A store holds and filters them, and `recall` ranks them."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np
from pydantic import TypeAdapter

from wayfolk.core.arrays import Arrays
from wayfolk.memory.bank import Memory
from wayfolk.memory.recall import Embed, Found

_BANKS = TypeAdapter(dict[int, list[Memory]])


class Store(Protocol):
    """It gives a person's memories back in the order in which they were put."""

    def put(self, person: int, memories: Sequence[Memory]) -> None:
        """Replace all of a person's memories."""

    def of(self, person: int) -> list[Memory]: ...

    def everyones(self) -> dict[int, list[Memory]]:
        """Leave out whoever has none."""

    def about(self, person: int, subjects: Collection[int]) -> Found:
        """Return those that are on any of these lines or places."""

    def general(self, person: int) -> Found:
        """Return those that are on no line or place, and are no mere event."""


class BuiltInStore:
    def __init__(self, embed: Embed) -> None:
        self._embed, self._banks = embed, dict[int, list[Memory]]()

    def put(self, person: int, memories: Sequence[Memory]) -> None:
        self._banks[person] = list(memories)

    def of(self, person: int) -> list[Memory]:
        return self._banks.get(person, [])

    def everyones(self) -> dict[int, list[Memory]]:
        return {person: bank for person, bank in sorted(self._banks.items()) if bank}

    def about(self, person: int, subjects: Collection[int]) -> Found:
        return Found.embedded(
            [it for it in self.of(person) if it.subject and it.subject in subjects], self._embed
        )

    def general(self, person: int) -> Found:
        return Found.embedded(
            [it for it in self.of(person) if not it.subject and it.kind != "event"], self._embed
        )


def save_banks(store: Store) -> Arrays:
    return {"banks": np.frombuffer(_BANKS.dump_json(store.everyones()), dtype=np.uint8)}


def restore_banks(store: Store, saved: Arrays | None, *, days_later: int = 0) -> None:
    banks = _BANKS.validate_json(saved["banks"].tobytes()) if saved else {}
    for person, bank in (dict.fromkeys(store.everyones(), ()) | banks).items():
        store.put(person, [replace(memory, day=memory.day + days_later) for memory in bank])

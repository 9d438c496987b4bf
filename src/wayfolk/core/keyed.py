"""Random numbers that are a function of what they are for.

A draw is the hash of a key such as (seed, person, "mode", option). Nothing is consumed from a stream, so
a result cannot depend on batch size, on the order of work, or on what other options and people exist.
"""

import hashlib
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wayfolk.core.arrays import Floats, Ints, Keys
from wayfolk.core.kernel import kernel, subroutine

Part = int | str | NDArray[Any]


@subroutine
def mix(state: Any, word: Any) -> Any:
    """Fold a 64-bit word into a key, with the finaliser of SplitMix64 (Steele, Lea and Flood, 2014)."""
    z = state + (word + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@subroutine
def uniform(keys: Any) -> Any:
    """Return a number strictly between 0 and 1 for each key."""
    return ((keys >> np.uint64(12)) + 0.5) / 2.0**52


def text_key(text: str) -> int:
    """Return 64 bits that stand for a text, the same on every machine."""
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())


def text_keys(texts: Any) -> Keys:
    return np.array([text_key(text) for text in texts], dtype=np.uint64)


def key(*parts: Part) -> Keys:
    """Combine numbers, names and integer arrays, which broadcast, into an array of keys."""
    state: Keys = np.zeros(1, dtype=np.uint64)
    for part in parts:
        words = np.array(_name_key(part) if isinstance(part, str) else part, copy=None, ndmin=1)
        if words.shape != state.shape:
            shape = np.broadcast(state, words).shape
            state, words = np.full(shape, state), np.full(shape, words)
        _mix_in(state.reshape(-1), words.astype(np.uint64).reshape(-1))
    return state


_name_key = lru_cache(256)(text_key)


@kernel
def _mix_in(state: Keys, words: Keys) -> None:
    for i in range(len(state)):
        state[i] = mix(state[i], words[i])


def of_floats(*columns: Floats) -> Keys:
    """Return keys that are equal only for exactly equal numbers."""
    return key(*(column.astype(np.float64).view(np.uint64) for column in columns))


def gumbel(keys: Keys) -> Floats:
    return -np.log(-np.log(uniform(keys)))


def normal(keys: Keys) -> Floats:
    """Return a standard normal draw for each key (Box and Muller)."""
    radius = np.sqrt(-2 * np.log(uniform(key(keys, 0))))
    return radius * np.cos(2 * np.pi * uniform(key(keys, 1)))


def pick(keys: Keys, weights: NDArray[Any]) -> Ints:
    """Return an index into `weights` for each key, with probability in proportion to the weight."""
    total = np.cumsum(weights, dtype=np.float64)
    return np.searchsorted(total, uniform(keys) * total[-1], side="right")


def evenly(start: Keys, turn: Ints, step: float = (5**0.5 - 1) / 2) -> Floats:
    """Return draws between 0 and 1, of which any number of successive turns fill that range evenly."""
    return (uniform(start) + step * turn) % 1


def persist(keys: Keys, day: int, *, redraw: float) -> Keys:
    """Return the keys as they stand on a day, given that each is replaced with probability `redraw` a day."""
    return keys if redraw == 0 else key(keys, _last_redraw(keys, day, redraw))


@kernel
def _last_redraw(keys: Keys, day: int, redraw: float) -> Ints:
    days = np.empty(len(keys), np.int64)
    for i in range(len(keys)):
        last = day
        while uniform(mix(~keys[i], np.uint64(last))) >= redraw:
            last -= 1
        days[i] = last
    return days

"""One panel member's memories in words: how they are consolidated, weighed and forgotten."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

Kind = Literal["event", "concept", "reflection", "pattern", "generalisation", "planted", "note"]
Verdict = Literal["", "good", "bad", "very bad", "crowded"]

FULL_WEIGHT_MINUTES = 15.0
"""The delay whose memory has a weight of 1."""
RECENCY_A_DAY = 0.8
STRIKING = 0.6
"""The emotion from which a memory is cause to think: that of a ride some five minutes late."""

# The weights and the threshold are those of the code of Zhang, Hu and Wang (2025).
_FREQUENCY, _RECENCY, _EMOTION, _WORTH_KEEPING = 0.3, 0.4, 0.3, 0.7
_OFTEN = 5
_SHORT_TERM_DAYS, _LONG_TERM_DAYS = 7, 90


@dataclass(frozen=True)
class Memory:
    """Events and concepts are the event level, and reflections and generalisations the summary level."""

    kind: Kind
    text: str
    day: int
    """The ordinal of the date on which it was last reinforced."""
    gist: str = ""
    """A new memory with the same gist reinforces this one, and takes its place."""
    time_s: int | None = None
    position: tuple[float, float] | None = None
    subject: int = 0
    """The identity of the line or place that it is about."""
    verdict: Verdict = ""
    """Its gist in a word, for a model that cannot read."""
    emotion: float = 0.0
    frequency: int = 1
    is_long_term: bool = False
    weight: float = 1.0
    """How much it can count in a choice. Code sets it for a delay, whose minutes a model cannot weigh."""

    @property
    def is_thought(self) -> bool:
        """It is in the person's own words, and not in code's."""
        return self.kind not in ("event", "concept", "pattern")

    @property
    def is_lived(self) -> bool:
        """It comes from a day's travel, and its weight is what the person lost."""
        return self.kind in ("concept", "reflection")

    @property
    def is_striking(self) -> bool:
        return self.emotion >= STRIKING

    def about(self, subjects: Sequence[int]) -> list["Memory"]:
        """Return a copy for each of the lines and places that it names."""
        return [replace(self, subject=it, gist=f"{it} {self.text}") for it in subjects] or [self]

    def importance(self, day: int) -> float:
        recency = RECENCY_A_DAY ** (day - self.day)
        return _FREQUENCY * min(self.frequency / _OFTEN, 1) + _RECENCY * recency + _EMOTION * self.emotion


def consolidate(
    old: Iterable[Memory], new: Iterable[Memory], day: int, *, long_term: bool, most: int
) -> list[Memory]:
    """Return what is remembered after a night, oldest first. Without `long_term`, that is only today."""
    by_gist = {
        (memory.kind, memory.gist or memory.text): memory
        for memory in old
        if long_term or memory.kind == "planted"
    }
    for memory in new:
        if earlier := by_gist.pop((memory.kind, memory.gist or memory.text), None):
            memory = replace(
                memory,
                frequency=earlier.frequency + 1,
                weight=(earlier.weight + memory.weight) / 2,
                is_long_term=earlier.is_long_term or memory.is_long_term,
            )
        by_gist[memory.kind, memory.gist or memory.text] = replace(
            memory, is_long_term=memory.is_long_term or memory.importance(day) > _WORTH_KEEPING
        )

    kept = [
        memory
        for memory in by_gist.values()
        if memory.kind == "planted"
        or day - memory.day < (_LONG_TERM_DAYS if memory.is_long_term else _SHORT_TERM_DAYS)
    ]
    ranked = sorted(kept, key=lambda memory: (memory.kind == "planted", memory.importance(day)), reverse=True)
    survivors = set(ranked[:most])
    return [memory for memory in kept if memory in survivors]

"""Reason first, and then choose, in steps that a small model can take.

1. Notes. Code sorts a person's facts and memories under the aspects that they bear on. The model says which
   memories matter at all.
2. Thought. For each aspect that has notes, the model writes what they mean for it.
3. Attitude. The model reads that sentence alone, and says how far it is for or against.

An option's shift is the sum over its aspects. With no notes, nothing is asked and nothing shifts.
"""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from wayfolk.core.arrays import Floats
from wayfolk.llm.asker import FINAL_TEMPERATURE
from wayfolk.llm.model import NoAnswerError
from wayfolk.memory.bank import Memory
from wayfolk.minds.panel.aspects import Aspect, telling_apart, vehicles_in
from wayfolk.minds.panel.reader import Reader
from wayfolk.minds.prompting import Prompter
from wayfolk.minds.ratings import MOST_SHIFT, PHRASES, Rater
from wayfolk.people.facts import Statement

MEMORY_WEIGHT = 2.0
"""What a fresh memory can do to an option, in anchor facts. It is an assumption."""

_TEMPLATES = {"fact": "fact_thought", "memory": "thought", "setback": "setback_thought"}
_MOST_NOTES, _MOST_TOKENS = 3, 36
_MAIN_TOPIC = 0.6
"""A fact bears on the topics that it moves by this share of the most that it moves any."""


class Note(NamedTuple):
    text: str
    weight: float
    """The most that it can shift an option, in anchor facts."""
    source: Literal["fact", "memory", "setback"]


class Thought(NamedTuple):
    aspect: Aspect
    text: str
    shift: float
    """In anchor facts."""


class Thinker:
    """Its methods raise `NoAnswerError` if the model leaves a step unanswered."""

    def __init__(self, prompter: Prompter, raters: Sequence[Rater] = (), *, forgetting: float = 0.0) -> None:
        self._reader = Reader(prompter)
        self._prompter, self._raters, self._forgetting = prompter, raters, forgetting

    def think_over(
        self,
        options: list[list[Aspect]],
        persona: str,
        facts: Sequence[Statement],
        memories: Sequence[Memory],
        day: int,
        setback_weight: float = MEMORY_WEIGHT,
        sized: Mapping[str, Floats] = {},
    ) -> list[Thought]:
        """A setback is a delay, a crowd or a closure. A thought may forgive it, but makes no gain of it.

        `sized` has the shifts of `TOPICS` that evidence gives the crowd, by what people are told.
        """
        thoughts = []
        for aspect in telling_apart(options):
            notes = self._from_facts(facts, sized, aspect)
            notes += self._from_memories(memories, aspect, day, setback_weight)
            if (most := max(notes, key=lambda note: note.weight, default=None)) and most.weight:
                text = self._thought(_TEMPLATES[most.source], persona, aspect, notes)
                attitude = min(self._reader.attitude(text), float(most.source != "setback"))
                thoughts.append(Thought(aspect, text, most.weight * attitude))
        return thoughts

    def _thought(self, template: str, persona: str, aspect: Aspect, notes: list[Note]) -> str:
        texts = " ".join(note.text for note in notes)
        prompt = self._prompter.fill(template, persona=persona, notes=texts, option=aspect.phrase)
        ending = self._prompter.write(prompt, max_tokens=_MOST_TOKENS, temperature=FINAL_TEMPERATURE)
        return f"{prompt.opening}{ending.rstrip('. ')}."

    def _from_facts(
        self, facts: Sequence[Statement], sized: Mapping[str, Floats], aspect: Aspect
    ) -> list[Note]:
        """A fact weighs as much as it does for the crowd."""
        notes = []
        for rater in (it for it in self._raters if aspect.topic in it.topics):
            rated = {
                it.text: it.gain * rater.shifts(it.text)
                for it in facts
                if rater.sphere in it.sphere and it.gain
            }
            for text, shifts in {**rated, **sized}.items():
                if np.isnan(sizes := np.abs(shifts[rater.columns])).any():
                    raise NoAnswerError("a fact went unrated")
                if (size := sizes[rater.topics.index(aspect.topic)]) > _MAIN_TOPIC * sizes.max():
                    notes.append(Note(text, float(size), "fact"))
        return notes

    def _from_memories(
        self, memories: Sequence[Memory], aspect: Aspect, day: int, setback_weight: float
    ) -> list[Note]:
        """An uneventful ride weighs nothing, but it is told, since it may outdate an earlier one."""
        notes = []
        for memory in sorted(memories, key=lambda memory: memory.day):
            if self._is_about(memory, aspect) and (
                not memory.is_thought or self._reader.matters(memory.text)
            ):
                age = 0 if memory.kind == "planted" else day - memory.day - 1
                left = memory.weight * (1 - self._forgetting) ** max(age, 0)
                if memory.is_lived:
                    is_felt = memory.is_thought or memory.is_striking
                    notes.append(Note(memory.text, setback_weight * left * is_felt, "setback"))
                else:
                    notes.append(Note(memory.text, MEMORY_WEIGHT * left * memory.is_thought, "memory"))
        kept = sorted(notes, key=lambda note: -note.weight)[:_MOST_NOTES]
        return [note for note in notes if note in kept]

    def _is_about(self, memory: Memory, aspect: Aspect) -> bool:
        if memory.subject or aspect.subject:
            return memory.subject == aspect.subject
        if not memory.is_thought:
            return False
        if (vehicles := vehicles_in(memory.text)) or aspect.vehicle:
            return aspect.vehicle in vehicles
        sphere = next(sphere for sphere, topics in PHRASES.items() if aspect.topic in topics)
        return self._reader.matters(memory.text) and self._reader.topic(memory.text, sphere) == aspect.topic


def shifts_from(thoughts: list[Thought], options: list[list[Aspect]]) -> Floats:
    """Many small thoughts cannot add up past the bound. One weighty thought can pass it."""
    bound = max([MOST_SHIFT, *(abs(it.shift) for it in thoughts)])
    sums = [sum(it.shift for it in thoughts if it.aspect in aspects) for aspects in options]
    return np.array(sums, dtype=np.float64).clip(-bound, bound)

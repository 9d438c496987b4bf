"""Turn a panel member's day into patterns, a reflection and now and then a generalisation."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from wayfolk.core.clock import WEEKDAYS
from wayfolk.llm.asker import REASONING_TEMPERATURE
from wayfolk.llm.model import NoAnswerError
from wayfolk.memory.bank import Kind, Memory, consolidate
from wayfolk.minds.mind import Experiences, Reflection
from wayfolk.minds.panel.subjects import look_up, named_in
from wayfolk.minds.prompting import Prompter
from wayfolk.planning.situation import Situation

_MOST_NOTES, _MOST_TOKENS = 2, 36
_LEAST_REPEATS, _LEAST_SHARE = 3, 0.5
_VEHICLE = r"\b(?:bus|tram|metro|rail|train|ferry|coach|line|route|cable car)\b"
_NOBODY_ELSE = {"i", "sam", *WEEKDAYS, *(f"{day}s" for day in WEEKDAYS)}


def reflect_on(today: Experiences, situation: Situation, prompter: Prompter) -> Reflection:
    """Consolidate the day's events and concepts, and think them over."""
    learning, day = situation.study.learning, situation.date.toordinal()
    keep = partial(consolidate, long_term=learning.long_term, most=learning.most_memories)
    bank = keep(situation.state.store.of(today.person), today.memories, day)
    new = [(str(memory.kind), memory.text) for memory in today.memories]
    if not learning.long_term:
        return Reflection(bank, new)

    thoughts, character = find_patterns(bank, day), " ".join(situation.facts.character(today.person))
    city, drafts = situation.town.city, [_reflection(prompter, character, today.memories, day, situation)]
    if learning.generalise_every and today.nights % learning.generalise_every == 0:
        notes = [it for it in (*bank, *thoughts) if it.kind in ("concept", "pattern")]
        drafts.append(_think(prompter, "generalisation", notes, day, character=character))
    new += [(it.kind, it.text) for it in thoughts]
    for draft in filter(None, drafts):
        if names_the_unmet(draft.text, [character, *today.observations, *(it.text for it in bank)]):
            new.append(("rejected", draft.text))
        else:
            new.append((draft.kind, draft.text))
            thoughts += [draft] if draft.subject else draft.about(named_in(draft.text, city))
    return Reflection(keep(bank, thoughts, day), new)


def _reflection(
    prompter: Prompter, character: str, today: Sequence[Memory], day: int, situation: Situation
) -> Memory | None:
    """Think over the line or place that struck the person most. An uneventful day gives no cause."""
    if not (striking := [it for it in today if it.kind == "concept" and it.is_striking]):
        return None
    subject = max(striking, key=lambda memory: (bool(memory.subject), memory.weight)).subject
    known = look_up(situation.town.city, [subject]).get(subject)
    notes = [it for it in striking if it.subject in (subject, 0)]
    name = known.name if known else "today's travel"
    found = _think(prompter, "reflection", notes, day, character=character, subject=name)
    return found and replace(found, subject=subject, gist=name)


def _think(prompter: Prompter, kind: Kind, notes: Sequence[Memory], day: int, **blanks: str) -> Memory | None:
    """Return the model's thought on the notes that matter most, coloured by the person's character."""
    if not (
        chosen := sorted(notes, key=lambda it: (not it.subject, -it.weight * it.importance(day)))[
            :_MOST_NOTES
        ]
    ):
        return None
    prompt = prompter.fill(kind, notes=" ".join(memory.text for memory in chosen), **blanks)
    try:
        ending = prompter.write(prompt, max_tokens=_MOST_TOKENS, temperature=REASONING_TEMPERATURE)
    except NoAnswerError:
        return None
    text, most = f"{prompt.opening}{ending.rstrip('. ')}.", chosen[0]
    return Memory(kind, text, day, emotion=most.emotion, is_long_term=True, weight=most.weight)


def names_the_unmet(text: str, met: Sequence[str]) -> bool:
    """Check a text for a line, a kind of vehicle or a proper name that is in none of the texts in `met`."""
    known = " ".join(met).lower()
    lines = re.findall(rf"(?i:{_VEHICLE}) (?:(?i:number|no\.) )?(\w*[\dA-Z]\w*)\b", text)
    is_strange_line = any(
        not re.search(rf"{_VEHICLE} {re.escape(line.lower())}\b", known) for line in lines if line != "I"
    )
    names = re.findall(r"(?<=\w[ ,]) ?([^\W\d_]\w+)", text)
    words = {name.lower() for name in names if name[0].isupper()} | set(re.findall(_VEHICLE, text.lower()))
    return is_strange_line or bool(
        words - _NOBODY_ELSE - {"line", "route"} - set(re.findall(r"cable car|\w+", known))
    )


def find_patterns(memories: Sequence[Memory], day: int) -> list[Memory]:
    """Return the events that are usual in their setting: those with a high P(event | setting)."""
    events = [(memory.gist.partition("|"), memory) for memory in memories if memory.kind == "event"]
    totals: Counter[str] = Counter()
    for (setting, _, _), memory in events:
        totals[setting] += memory.frequency
    return [
        Memory(
            "pattern",
            f"On {setting} I usually {deed} ({memory.frequency} of {totals[setting]} times).",
            day,
            setting,
            memory.time_s,
            memory.position,
            is_long_term=True,
        )
        for (setting, _, deed), memory in events
        if memory.day == day
        and memory.frequency >= _LEAST_REPEATS
        and memory.frequency > _LEAST_SHARE * totals[setting]
    ]

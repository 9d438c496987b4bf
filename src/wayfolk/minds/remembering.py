"""The panel's memory in words: what each recalls at a choice, and what each makes of the day at night."""

import datetime as dt
import math
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from wayfolk.city.city import City
from wayfolk.core.arrays import Arrays, Ints
from wayfolk.core.clock import part_of_day
from wayfolk.core.errors import ModelError
from wayfolk.core.settings.sections import Learning
from wayfolk.core.table import read_table
from wayfolk.memory.bank import Kind, Memory, Verdict, consolidate
from wayfolk.memory.experience import Experience
from wayfolk.memory.recall import Cue, Embed, Recalled, Weights, recall
from wayfolk.memory.store import BuiltInStore, Store
from wayfolk.minds.prompting import Prompter
from wayfolk.minds.reflection import find_patterns, names_the_unmet, reflect
from wayfolk.planning.choices import ChoiceSet

_BANKS = TypeAdapter(dict[int, list[Memory]])
_RECALLED = 3
_BAD_MINUTES, _VERY_BAD_MINUTES, _GOOD_MINUTES, _CROWDED = 2.0, 6.0, -0.5, 0.4
_SEVERITY: tuple[Verdict, ...] = ("", "good", "crowded", "bad", "very bad")


def verdict_on(minutes_lost: float, crowding: float) -> Verdict:
    """Put experience into a word. The minutes are those beyond the usual."""
    if minutes_lost >= _BAD_MINUTES:
        return "very bad" if minutes_lost >= _VERY_BAD_MINUTES else "bad"
    if crowding >= _CROWDED:
        return "crowded"
    return "good" if minutes_lost <= _GOOD_MINUTES else ""


def read_banks(state: Arrays) -> dict[int, list[Memory]]:
    return _BANKS.validate_json(state["banks"].tobytes())


class Rememberer:
    def __init__(self, prompter: Prompter, embed: Embed, experience: Experience, learning: Learning) -> None:
        self._prompter, self._embed, self._experience, self._learning = prompter, embed, experience, learning
        self.store: Store = BuiltInStore(embed)

    def recall(self, choices: ChoiceSet, choice: int, offers: Ints) -> list[Recalled]:
        if choices.time_s is None or choices.position is None:
            return []
        time_s, (lon, lat) = int(choices.time_s[choice]), choices.position[choice]
        options = ", ".join(choices.labels.gather(offers))
        text = f"On {choices.date:%A} {part_of_day(time_s)}, {choices.about[choice]}: {options}"
        cue = Cue(text, choices.date.toordinal(), time_s, (lon, lat))
        person, on_offer = int(choices.person[choice]), choices.offers.subjects[offers].ravel().tolist()
        # These are ranked apart, or recent trivia would crowd out what bears on the options.
        about_options, general = self.store.about(person, on_offer), self.store.general(person)
        weights = Weights.of(self._learning.recall)
        return [
            found
            for memories in (about_options, general)
            for found in recall(memories, cue, weights, self._embed, count=_RECALLED)
        ]

    def verdicts(
        self, choices: ChoiceSet, choice: int, offers: Ints, recalled: list[Recalled]
    ) -> list[Verdict]:
        """Return the worst verdict on each option's lines or place. A recalled one beats a feeling."""
        subjects = choices.offers.subjects[offers]
        delay, crowding = self._experience.of_subjects(choices.person[[choice], None], subjects)
        told = {found.memory.subject: found.memory.verdict for found in recalled if found.memory.verdict}
        return [
            max(
                (told.get(subject) or verdict_on(*felt) for subject, *felt in zip(*columns, strict=True)),
                key=_SEVERITY.index,
            )
            for columns in zip(subjects.tolist(), delay.tolist(), crowding.tolist(), strict=True)
        ]

    def sleep(
        self, person: int, date: dt.date, nights: int, character: str, today: list[Memory], met: list[str]
    ) -> tuple[list[Memory], list[tuple[str, str]]]:
        """Consolidate the day's events and concepts. Return all memories, and the new ones' kind and text."""
        learning, day = self._learning, date.toordinal()

        def keep(old: list[Memory], new: list[Memory]) -> list[Memory]:
            return consolidate(old, new, day, long_term=learning.long_term, most=learning.most_memories)

        bank, new = (
            keep(self.store.of(person), today),
            [(str(memory.kind), memory.text) for memory in today],
        )
        if learning.long_term:
            thoughts = find_patterns(bank, day)
            notes: dict[Kind, list[Memory]] = {
                "reflection": [memory for memory in today if memory.kind == "concept"]
            }
            if learning.generalise_every and nights % learning.generalise_every == 0:
                notes["generalisation"] = [
                    memory for memory in (*bank, *thoughts) if memory.kind in ("concept", "pattern")
                ]
            for thought in filter(
                None,
                (reflect(self._prompter, kind, character, its, day) for kind, its in notes.items() if its),
            ):
                if names_the_unmet(thought.text, [character, *met, *(memory.text for memory in bank)]):
                    new.append(("rejected", thought.text))
                else:
                    thoughts.append(thought)
            bank = keep(bank, thoughts)
            new += [(memory.kind, memory.text) for memory in thoughts]
        return bank, new

    def plant(self, path: Path, panel: Ints, city: City, start: dt.date) -> None:
        """Give the panel memories from a table. One that names a line or place is a verdict on it."""
        table = read_table(path, ["text"], ["person_id"])
        texts, owners = table.text("text", needed=True), table.number("person_id", 1, 1e9)
        table.refuse(texts.str.len_chars() > 300, "text", "Keep it to 300 characters.")
        table.refuse(
            ~owners.is_in((panel + 1.0).tolist()),
            "person_id",
            f"The panel is {', '.join(map(str, panel + 1))}. Leave it blank for all of them.",
        )
        named = [
            *zip(city.timetable.line_names, city.timetable.route_identity, strict=True),
            *zip(city.places.table["name"], city.places.identity, strict=True),
        ]
        for text, owner in zip(texts, owners, strict=True):
            memory = Memory("planted", text, start.toordinal() - 1, emotion=1.0, is_long_term=True)
            subjects = (
                int(key)
                for name, key in named
                if name and name.lower() in text.lower() and re.search(rf"(?i)\b{re.escape(name)}\b", text)
            )
            if subject := next(subjects, 0):
                if math.isnan(feeling := self._prompter.rate("feeling", memory=text)):
                    raise ModelError(
                        f"The model did not say if {text!r} is good or bad. Run the command again."
                    )
                memory = replace(memory, subject=subject, verdict="good" if feeling > 0 else "very bad")
            for person in [int(owner) - 1] if owner else panel.tolist():
                self.store.put(person, [*self.store.of(person), memory])

    def save(self) -> Arrays:
        return {"banks": np.frombuffer(_BANKS.dump_json(self.store.everyones()), dtype=np.uint8)}

    def restore(self, state: Arrays, *, days_later: int = 0) -> None:
        for person, bank in (dict.fromkeys(self.store.everyones(), ()) | read_banks(state)).items():
            self.store.put(person, [replace(memory, day=memory.day + days_later) for memory in bank])

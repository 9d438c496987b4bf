"""What a panel member recalls at a choice, and the memories that a study plants."""

import datetime as dt
import math
import re
from dataclasses import replace
from pathlib import Path

from wayfolk.city.city import City
from wayfolk.core.arrays import Ints
from wayfolk.core.clock import part_of_day
from wayfolk.core.errors import ModelError
from wayfolk.core.table import read_table
from wayfolk.core.text import Reading
from wayfolk.memory.bank import Memory, Verdict
from wayfolk.memory.recall import Cue, Recalled, Weights, recall
from wayfolk.memory.store import Store
from wayfolk.minds.prompting import Prompter
from wayfolk.planning.choices import ChoiceSet
from wayfolk.planning.situation import Situation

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


def recall_for(situation: Situation, choices: ChoiceSet, choice: int, offers: Ints) -> list[Recalled]:
    if choices.time_s is None or choices.position is None:
        return []
    time_s, (lon, lat) = int(choices.time_s[choice]), choices.position[choice]
    options = ", ".join(choices.labels.gather(offers))
    text = f"On {choices.date:%A} {part_of_day(time_s)}, {choices.about[choice]}: {options}"
    cue = Cue(text, choices.date.toordinal(), time_s, (lon, lat))
    person, on_offer = int(choices.person[choice]), choices.offers.subjects[offers].ravel().tolist()
    store, weights = situation.state.store, Weights.of(situation.study.learning.recall)
    # These are ranked apart, or recent trivia would crowd out what bears on the options.
    groups = store.about(person, on_offer), store.general(person)
    return [found for its in groups for found in recall(its, cue, weights, situation.embed, count=_RECALLED)]


def verdicts_on(
    situation: Situation, choices: ChoiceSet, choice: int, offers: Ints, recalled: list[Recalled]
) -> list[Verdict]:
    """Return the worst verdict on each option's lines or place. A recalled one beats a feeling."""
    subjects = choices.offers.subjects[offers]
    delay, crowding = situation.experience.of_subjects(choices.person[[choice], None], subjects)
    told = {found.memory.subject: found.memory.verdict for found in recalled if found.memory.verdict}
    return [
        max(
            (told.get(subject) or verdict_on(*felt) for subject, *felt in zip(*columns, strict=True)),
            key=_SEVERITY.index,
        )
        for columns in zip(subjects.tolist(), delay.tolist(), crowding.tolist(), strict=True)
    ]


def plant(
    path: Path,
    store: Store,
    panel: Ints,
    city: City,
    start: dt.date,
    prompter: Prompter,
    reading: Reading = Reading(),
) -> None:
    """Give the panel memories from a table. One that names a line or place is a verdict on it."""
    table = read_table(path, ["text"], ["person_id"], reading=reading)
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
            if math.isnan(feeling := prompter.rate("feeling", memory=text)):
                raise ModelError(f"The model did not say if {text!r} is good or bad. Run the command again.")
            memory = replace(memory, subject=subject, verdict="good" if feeling > 0 else "very bad")
        for person in [int(owner) - 1] if owner else panel.tolist():
            store.put(person, [*store.of(person), memory])

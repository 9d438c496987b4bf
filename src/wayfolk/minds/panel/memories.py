"""What a panel member recalls at a choice, and the memories that a study plants."""

import datetime as dt
import math
from dataclasses import replace
from pathlib import Path

from wayfolk.city.city import City
from wayfolk.core.arrays import Ints
from wayfolk.core.clock import HOUR_S, part_of_day
from wayfolk.core.errors import ModelError
from wayfolk.core.table import read_table
from wayfolk.core.text import Reading
from wayfolk.memory.bank import Memory
from wayfolk.memory.recall import Cue, Weights, recall
from wayfolk.memory.store import Store
from wayfolk.minds.panel.subjects import named_in
from wayfolk.minds.prompting import Prompter
from wayfolk.planning.choices import ChoiceSet
from wayfolk.planning.situation import Situation

_RECALLED = 3
_PLANNING_S = 7 * HOUR_S


def recall_for(situation: Situation, choices: ChoiceSet, choice: int, offers: Ints) -> list[Memory]:
    """Each line and place is ranked apart, or yesterday's route would crowd out the one that is avoided."""
    person, store = int(choices.person[choice]), situation.state.store
    on_offer = store.about(person, choices.offers.subjects[offers].ravel().tolist())
    general = store.general(person).split(lambda memory: memory.is_thought)
    general.sort(key=lambda found: not found.memories[0].is_thought)
    if not (groups := [*on_offer.split(lambda memory: memory.subject), *general]):
        return []
    if choices.time_s is None or choices.position is None:
        time_s, (lon, lat) = _PLANNING_S, situation.places.position(situation.people.home[[person]])[0]
    else:
        time_s, (lon, lat) = int(choices.time_s[choice]), choices.position[choice]
    options = ", ".join(choices.labels.gather(offers))
    text = f"On {choices.date:%A} {part_of_day(time_s)}, {choices.about[choice]}: {options}"
    cue = Cue(text, choices.date.toordinal(), time_s, (lon, lat))
    weights = Weights.of(situation.study.learning.recall)
    return [
        found.memory
        for group in groups
        for found in recall(group, cue, weights, situation.embed, count=_RECALLED)
    ]


def plant(
    path: Path,
    store: Store,
    panel: Ints,
    city: City,
    start: dt.date,
    prompter: Prompter | None,
    reading: Reading = Reading(),
) -> None:
    """Give the panel memories from a table. With `prompter`, one on a line or place gets a verdict."""
    table = read_table(path, ["text"], ["person_id"], reading=reading)
    texts, owners = table.text("text", needed=True), table.number("person_id", 1, 1e9)
    table.refuse(texts.str.len_chars() > 300, "text", "Keep it to 300 characters.")
    table.refuse(
        ~owners.is_in((panel + 1.0).tolist()),
        "person_id",
        f"The panel is {', '.join(map(str, panel + 1))}. Leave it blank for all of them.",
    )
    for text, owner in zip(texts, owners, strict=True):
        memory = Memory("planted", text, start.toordinal() - 1, emotion=1.0, is_long_term=True)
        if (subjects := named_in(text, city)) and prompter:
            if math.isnan(feeling := prompter.rate("feeling", memory=text)):
                raise ModelError(f"The model did not say if {text!r} is good or bad. Run the command again.")
            memory = replace(memory, verdict="good" if feeling > 0 else "very bad")
        for person in [int(owner) - 1] if owner else panel.tolist():
            store.put(person, [*store.of(person), *memory.about(subjects)])

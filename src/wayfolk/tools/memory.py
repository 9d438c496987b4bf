"""A person's memory, at the three levels of Appendix B.4: events, patterns and summaries."""

import datetime as dt
from collections import Counter
from collections.abc import Sequence
from typing import Literal

import numpy as np

from wayfolk.core.clock import MINUTE_S, day_type, part_of_day, seconds_of
from wayfolk.core.vocabulary import Activity
from wayfolk.memory.bank import Memory
from wayfolk.memory.recall import Cue, Found, Weights, recall
from wayfolk.tools.snapshot import Snapshot
from wayfolk.tools.types import Few, PersonId, Request, Result, Time, Where, Words

_LESSONS = 3


class Note(Request):
    text: str
    feeling: Literal["good", "neutral", "bad"]
    place_id: str | None

    def as_memory(self, city: Snapshot) -> Memory:
        """A feeling about a place is a verdict on it, which later choices heed."""
        spot = city.spot(self.place_id, None) if self.place_id else None
        has_verdict = spot is not None and self.feeling != "neutral"
        return Memory(
            "note",
            self.text,
            city.date.toordinal(),
            position=spot and (spot.lon, spot.lat),
            subject=int(city.places.identity[spot.place]) if spot and has_verdict else 0,
            verdict=("good" if self.feeling == "good" else "bad") if has_verdict else "",
            emotion=0.2 if self.feeling == "neutral" else 0.9,
        )


class Recollection(Result):
    text: str
    kind: str
    date: dt.date
    weight: float


class Recollections(Result):
    memories: list[Recollection]


class Pattern(Result):
    when: str
    activity: str
    place: str
    times: int
    probability: float
    """The share of such days on which it happened."""


class Patterns(Result):
    patterns: list[Pattern]


class Summary(Result):
    days_lived: int
    trips_by_mode: dict[str, int]
    leaves_early_minutes: dict[str, int]
    """The head start that the person has learned to take, by activity."""
    lessons: list[str]


def store_memory(
    city: Snapshot,
    person_id: PersonId,
    text: Words,
    feeling: Literal["good", "neutral", "bad"] = "neutral",
    place: Where | None = None,
) -> Note:
    """Remember something for later days."""
    city.person(person_id)
    place_id = city.place_id(city.place(place, person_id)) if place else None
    return Note(person_id=person_id, text=" ".join(text.split()), feeling=feeling, place_id=place_id)


def recall_memories(
    city: Snapshot,
    person_id: PersonId,
    query: Words,
    time: Time = "12:00",
    near: Where = "home",
    limit: Few = 3,
) -> Recollections:
    """The memories that bear most on a question."""
    spot = city.spot(near, person_id)
    cue = Cue(query, city.date.toordinal(), seconds_of(time), (spot.lon, spot.lat))
    bank = Found.embedded(words_of(city, person_id), city.embed)
    return Recollections(
        memories=[
            Recollection(
                text=memory.text,
                kind=memory.kind,
                date=dt.date.fromordinal(memory.day),
                weight=round(weight, 2),
            )
            for memory, _, weight in recall(
                bank, cue, Weights.of(city.study.learning.recall), city.embed, count=limit
            )
        ]
    )


def find_patterns(city: Snapshot, person_id: PersonId, limit: Few = 5) -> Patterns:
    """What the person tends to do, when and where."""
    stays = city.lived("activities", city.person(person_id) + 1)
    days: Counter[str] = Counter(day_type(date) for date in {stay["date"] for stay in stays})
    deeds = dict.fromkeys(
        (stay["date"], part_of_day(stay["start_s"]), stay["activity"], stay["place_name"])
        for stay in stays
        if stay["activity"] != "home"
    )
    counts = Counter((day_type(date), *deed) for date, *deed in deeds)
    return Patterns(
        patterns=[
            Pattern(
                when=f"{kind} {part}s",
                activity=activity,
                place=place,
                times=times,
                probability=round(times / days[kind], 2),
            )
            for (kind, part, activity, place), times in counts.most_common(limit)
        ]
    )


def summarise_memories(city: Snapshot, person_id: PersonId) -> Summary:
    """The person's habits of travel, and the lessons that they have drawn."""
    person, today = city.person(person_id), city.date.toordinal()
    thoughts = [it for it in city.memories.get(person, ()) if it.kind not in ("event", "pattern")]
    thoughts.sort(key=lambda memory: (memory.kind != "generalisation", -memory.importance(today)))
    lead = np.rint(city.experience.lead_s[person] / MINUTE_S).tolist()
    return Summary(
        days_lived=len(city.past.dates) if city.past else 0,
        trips_by_mode=dict(Counter(trip["mode"] for trip in city.lived("trips", person_id)).most_common()),
        leaves_early_minutes={
            label: minutes for label, minutes in zip(Activity.labels(), lead, strict=True) if minutes
        },
        lessons=[memory.text for memory in thoughts[:_LESSONS]],
    )


def words_of(city: Snapshot, person_id: int) -> Sequence[Memory]:
    """Return a person's memories. The crowd keeps none in words, but its days are on record."""
    if (person := city.person(person_id)) in city.memories:
        return city.memories[person]
    return [
        Memory(
            "event",
            f"On {stay['date']:%A} {part_of_day(stay['start_s'])} "
            f"I went to {stay['place_name']} for {stay['activity']}.",
            stay["date"].toordinal(),
            time_s=stay["start_s"],
            position=(stay["lon"], stay["lat"]),
        )
        for stay in city.lived("activities", person_id)[-200:]
        if stay["activity"] != "home"
    ]


TOOLS = (store_memory, recall_memories, find_patterns, summarise_memories)

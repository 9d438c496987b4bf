"""The form in which an agent hands in its day, and how it is read against the city.

The times are those of the agent's outline, so it asks only for each outing's place and each tour's mode.
A small model that must write the whole day again repeats some stops and loses others.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal

from pydantic import BaseModel

from wayfolk.core.errors import InputError
from wayfolk.core.geo import crow_m
from wayfolk.core.modes import Mode, ModeName
from wayfolk.core.vocabulary import Activity
from wayfolk.llm.forms import record, sentence
from wayfolk.llm.model import Json
from wayfolk.minds.panel.outline import LONGEST_THOUGHT, Slot, in_tours
from wayfolk.minds.panel.phases import SUBMIT
from wayfolk.planning.written import PlanEntry
from wayfolk.tools.snapshot import Snapshot
from wayfolk.tools.travel import modes_of

LEAVE_OUT, STAY_HOME = "leave out", "stay home"
_LONGEST_WALK_M = 3000
_ANYWHERE = (Activity.ESCORT, Activity.OTHER)


class Plan(BaseModel):
    evaluation: str = ""
    places: dict[str, str]
    """By outing: a name, a place_id or "leave out"."""
    modes: dict[str, ModeName | Literal["stay home"]]
    """By tour."""
    reason: str


class PlanForm:
    """That of one person, for one outline."""

    def __init__(self, city: Snapshot, person: int, outline: Sequence[Slot]) -> None:
        self._city, self._person = city, person
        self.tours = {f"tour {number}": tour for number, tour in enumerate(in_tours(outline), start=1)}
        self.outings: dict[Slot, str] = {}
        """What the form calls each: "shopping", and then "shopping 2"."""
        seen: Counter[str] = Counter()
        for slot in (it for it in outline if not it.duty):
            seen[slot.activity] += 1
            self.outings[slot] = f"{slot.activity} {seen[slot.activity]}".removesuffix(" 1")

    def __str__(self) -> str:
        tours = (f"{name.capitalize()}: {', '.join(map(str, tour))}." for name, tour in self.tours.items())
        return " ".join(tours) or "There is no tour."

    def as_tool(self, named: Mapping[str, str], *, evaluates: bool) -> Json:
        """`named` has the place_id of each place that a tool has returned, by its name."""
        form = record(
            **{"evaluation": sentence(LONGEST_THOUGHT)} if evaluates else {},
            places=record(**{name: self._places_for(slot, named) for slot, name in self.outings.items()}),
            modes=record(**{name: _one_of(*self.modes_for(name), STAY_HOME) for name in self.tours}),
            reason=sentence(LONGEST_THOUGHT),
        )
        return {"name": SUBMIT, "description": "Hand in the day.", "parameters": form}

    def modes_for(self, tour: str) -> list[str]:
        """Those that the person has. Told the distance, a small model would still walk across the city."""
        xyz, home = self._city.places.xyz, self._city.people.home[self._person]
        duties = (self._place(slot.duty.place_id) for slot in self.tours[tour] if slot.duty)
        is_far = any(crow_m(*xyz[[home, place]]) > _LONGEST_WALK_M for place in duties)
        return [it.label for it in modes_of(self._city, self._person + 1) if it != Mode.WALK or not is_far]

    def read(self, plan: Plan, named: Mapping[str, str]) -> list[PlanEntry]:
        """Return the stops in order, with a stay at home between tours. What has no answer is left out."""
        entries: list[PlanEntry] = []
        for name, tour in self.tours.items():
            if (mode := plan.modes.get(name, STAY_HOME)) == STAY_HOME:
                continue
            places = [
                it.duty.place_id if it.duty else plan.places.get(self.outings[it], LEAVE_OUT) for it in tour
            ]
            stops = [
                self._entry(slot, named.get(place, place), Mode[mode.upper()])
                for slot, place in zip(tour, places, strict=True)
                if place != LEAVE_OUT
            ]
            if entries and stops:
                last = entries[-1]
                entries.append(
                    PlanEntry(Activity.HOME, self._place("home"), last.end_s, stops[0].start_s, last.mode)
                )
            entries += stops
        return entries

    def _places_for(self, slot: Slot, named: Mapping[str, str]) -> Json:
        """If no tool has returned one that would do, the agent names a place from its own knowledge."""
        fitting = [name for name, place_id in named.items() if self._serves(self._place(place_id), slot)]
        return _one_of(*fitting, LEAVE_OUT) if fitting else sentence(60)

    def _entry(self, slot: Slot, where: str, mode: Mode) -> PlanEntry:
        entry = PlanEntry(Activity[slot.activity.upper()], -1, slot.start_s, slot.end_s, mode)
        try:
            entry = entry._replace(place=self._place(where))
        except InputError as error:
            return entry._replace(objection=str(error).replace("Try search_places", f'Write "{LEAVE_OUT}"'))
        if slot.duty or self._serves(entry.place, slot):
            return entry
        name = self._city.places.label[entry.place]
        return entry._replace(objection=f'{name} is no place for {slot.activity}. Write "{LEAVE_OUT}"')

    def _serves(self, place: int, slot: Slot) -> bool:
        activity = Activity[slot.activity.upper()]
        return activity in _ANYWHERE or bool(self._city.places.table["serves"][place] & activity.bit)

    def _place(self, where: str) -> int:
        return self._city.place(where, self._person + 1)


def _one_of(*words: str) -> Json:
    return {"type": "string", "enum": list(words)}

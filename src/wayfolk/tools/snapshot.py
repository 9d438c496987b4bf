"""The city and its people as they stand on one morning."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from wayfolk.core.errors import InputError
from wayfolk.core.modes import Mode
from wayfolk.memory.bank import Memory
from wayfolk.planning.agenda import Agenda
from wayfolk.planning.joint import Meetings
from wayfolk.planning.situation import Situation
from wayfolk.routing.itineraries import Itineraries, Queries
from wayfolk.runs.run import Run
from wayfolk.tools.gazetteer import Gazetteer, Spot


@dataclass(frozen=True)
class Snapshot(Situation):
    agenda: Agenda
    """What everyone means to do today."""
    meetings: Meetings
    memories: Mapping[int, list[Memory]]
    past: Run | None
    """The days that have been lived."""
    new_reviews: pl.DataFrame

    @cached_property
    def gazetteer(self) -> Gazetteer:
        return Gazetteer(self.town)

    @cached_property
    def reviews(self) -> pl.DataFrame:
        earlier = [self.past.table("reviews").drop("date")] if self.past else []
        return pl.concat([*earlier, self.new_reviews])

    def person(self, person_id: int) -> int:
        """Return the row of a person_id."""
        if not 1 <= person_id <= (count := len(self.people)):
            raise InputError(f"There is no person {person_id}. People are numbered from 1 to {count}.")
        return person_id - 1

    def spot(self, where: str, person_id: int | None) -> Spot:
        return self.gazetteer.find(where, self.person(person_id) if person_id else None)

    def place(self, where: str, person_id: int | None) -> int:
        if (spot := self.spot(where, person_id)).place < 0:
            raise InputError(f"{where!r} is a stop or a position, and not a place. Try search_places.")
        return spot.place

    def place_id(self, place: int) -> str:
        return self.places.table["place_id"][int(place)]

    def lived(self, table: str, person_id: int) -> list[dict[str, Any]]:
        """Return a person's rows in a table of the days so far."""
        return self.past.scan(table).filter(person_id=person_id).collect().to_dicts() if self.past else []

    def route(
        self,
        origin: Spot,
        goals: Sequence[Spot],
        mode: Mode,
        time_s: Sequence[int],
        *,
        arrive_by: bool = False,
        alternatives: bool = False,
    ) -> tuple[Itineraries, Queries]:
        """Ask about a trip to each goal, at the time in the same row."""
        starts, ends = (np.array([spot[1:] for spot in spots]).T for spots in ([origin] * len(goals), goals))
        queries = Queries.between(
            (starts[0], starts[1]), (ends[0], ends[1]), np.array(time_s), mode=mode, arrive_by=arrive_by
        )
        outside = (
            (place >= 0) & self.places.outside[place.astype(np.int64)] for place in (starts[2], ends[2])
        )
        return self.journeys.router.route(self.date, queries, *outside, alternatives=alternatives), queries

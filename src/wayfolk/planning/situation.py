"""What people carry from day to day, and what they know on one morning."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from wayfolk.city.land_use.hours import OpenHours
from wayfolk.city.land_use.places import Places
from wayfolk.city.weather import Climate
from wayfolk.core.arrays import Arrays, Batch, Bools, Floats, Ints
from wayfolk.core.clock import day_type
from wayfolk.core.settings.study import Study
from wayfolk.evidence.causes import Effect
from wayfolk.memory.experience import Experience
from wayfolk.memory.recall import Embed
from wayfolk.memory.store import Store, restore_banks, save_banks
from wayfolk.people.chains import ChainLibrary
from wayfolk.people.facts import Facts, concerned_by
from wayfolk.people.population import People
from wayfolk.people.reach import Reach
from wayfolk.people.town import Town
from wayfolk.planning.choices import TOPICS
from wayfolk.planning.journeys import Journeys


@dataclass(frozen=True)
class Nights(Batch):
    """The people who are away from home at 04:00."""

    person: Ints
    activity: Ints
    place: Ints
    mode: Ints
    """How they came there, or -1."""


@dataclass(frozen=True)
class State:
    """All that one day hands to the next."""

    experience: Experience
    store: Store
    """The panel's memories in words. It may be a database, so it alone is changed in place."""
    constants: dict[str, Floats] = field(default_factory=dict)
    """The mode constants of each type of day so far, by segment and mode."""
    responses: dict[str, Floats] = field(default_factory=dict)
    """The shifts of `TOPICS` that evidence has sized, for the situations that still last."""
    nights: Nights = field(default_factory=lambda: Nights.of_rows([]))
    yesterday: int = 0
    """The ordinal of the last date that was lived."""

    def save(self) -> dict[str, Arrays]:
        fitted: dict[str, Arrays] = {"constants": self.constants, "responses": self.responses}
        fitted["nights"] = self.nights.columns() | {"yesterday": np.array(self.yesterday)}
        return fitted | {"experience": self.experience.save(), "words": save_banks(self.store)}

    def restored(self, saved: dict[str, Arrays], *, days_later: int = 0) -> Self:
        restore_banks(self.store, saved.get("words"), days_later=days_later)
        (experience := self.experience.copy()).restore(saved["experience"])
        constants, responses = saved.get("constants", {}), saved.get("responses", {})
        state = replace(self, experience=experience, constants=constants, responses=responses)
        if not (nights := dict(saved.get("nights", {}))):
            return state
        return replace(state, yesterday=int(nights.pop("yesterday")), nights=Nights(**nights))


@dataclass(frozen=True)
class Situation:
    date: dt.date
    study: Study
    town: Town
    journeys: Journeys
    """Travel as people believe it to be today."""
    usual: Journeys
    """As it would be without the scenario."""
    really: Journeys | None
    """As it is, on a day when a change has not been announced."""
    climate: Climate
    facts: Facts
    effects: Sequence[Effect]
    """Today's rain, strikes, holidays and the like."""
    chains: ChainLibrary
    embed: Embed
    state: State

    @property
    def people(self) -> People:
        return self.town.population.people

    @property
    def places(self) -> Places:
        return self.town.city.places

    @property
    def hours(self) -> OpenHours:
        return self.journeys.hours

    @property
    def reach(self) -> Reach:
        return self.town.reach[day_type(self.date)]

    @property
    def experience(self) -> Experience:
        return self.state.experience

    @cached_property
    def concerned(self) -> list[tuple[Effect, Bools]]:
        """Each effect, with the people whom it concerns."""
        return [(it, concerned_by(it, self.people)) for it in self.effects]

    def key_of(self, effect: Effect) -> str:
        """Return its name among the state's responses."""
        return f"{effect.cause.key}-{day_type(self.date)}"

    def evidence_shifts(self, person: Ints) -> Floats:
        """Return a row for each of these people, and a column for each of `TOPICS`."""
        each = (
            np.outer(members[person], self.state.responses[self.key_of(it)]) for it, members in self.concerned
        )
        return sum(each, np.zeros((len(person), len(TOPICS))))

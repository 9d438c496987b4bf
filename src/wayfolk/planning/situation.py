"""What people carry from day to day, and what they know on one morning."""

import datetime as dt
from dataclasses import dataclass, field, replace
from typing import Self

from wayfolk.city.land_use.hours import OpenHours
from wayfolk.city.land_use.places import Places
from wayfolk.city.weather import Climate
from wayfolk.core.arrays import Arrays, Floats
from wayfolk.core.settings.study import Study
from wayfolk.memory.experience import Experience
from wayfolk.memory.recall import Embed
from wayfolk.memory.store import Store, restore_banks, save_banks
from wayfolk.people.chains import ChainLibrary
from wayfolk.people.classes import day_type
from wayfolk.people.facts import Facts
from wayfolk.people.population import People
from wayfolk.people.reach import Reach
from wayfolk.people.town import Town
from wayfolk.planning.journeys import Journeys


@dataclass(frozen=True)
class State:
    """All that one day hands to the next, apart from the world's own traffic."""

    experience: Experience
    store: Store
    """The panel's memories in words. It may be a database, so it alone is changed in place."""
    constants: dict[str, Floats] = field(default_factory=dict)
    """The mode constants of each type of day so far, by segment and mode."""

    def save(self) -> dict[str, Arrays]:
        words = save_banks(self.store)
        return {"constants": self.constants, "experience": self.experience.save(), "words": words}

    def restored(self, saved: dict[str, Arrays], *, days_later: int = 0) -> Self:
        restore_banks(self.store, saved.get("words"), days_later=days_later)
        (experience := self.experience.copy()).restore(saved["experience"])
        return replace(self, experience=experience, constants=saved.get("constants", {}))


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

"""Read a study's zones, places, personas and population files, and make its people of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from wayfolk.city.city import City
from wayfolk.city.land_use.gateways import with_outside
from wayfolk.city.land_use.own_places import with_own_places
from wayfolk.city.land_use.places import estimate_residents
from wayfolk.city.land_use.zones import Zones, apply_zones
from wayfolk.city.streets.detours import as_the_crow_flies
from wayfolk.core.errors import InputError
from wayfolk.core.problems import Problems
from wayfolk.core.settings.study import Study
from wayfolk.core.text import Reading
from wayfolk.core.vocabulary import Activity, PopulationSource
from wayfolk.people.classes import DISTANCES_M, DayType
from wayfolk.people.population import Population
from wayfolk.people.profile import Households, Profile
from wayfolk.people.reach import Reach
from wayfolk.people.sources.eqasim import place_eqasim, read_eqasim
from wayfolk.people.sources.outsiders import draw_outsiders
from wayfolk.people.sources.personas import read_personas
from wayfolk.people.sources.residents import draw_residents, zones_table
from wayfolk.people.sources.roster import Role

# Constants are fitted on people of their own, so that they depend on neither the study's size nor its seed.
_CALIBRATION_PEOPLE = 3000
_CALIBRATION_SEED = 2**63


@dataclass(frozen=True)
class Town:
    """A city with a study's own places in it, and its people."""

    city: City
    reach: dict[DayType, Reach]
    population: Population
    draw_calibration: Callable[[], Population]
    """It is not called where the constants are in the cache."""
    personas: int
    """They are the first people."""
    weight: float
    """How many real people each one stands for."""
    population_from: PopulationSource
    zones: Zones | None

    def zones_table(self) -> pl.DataFrame:
        if self.zones is None:
            return pl.DataFrame(schema={"zone_id": pl.String})
        people = self.population.people
        residents = people[people.role == Role.RESIDENT]
        return zones_table(self.zones, residents, self.city.places, residents.home, people.work, self.weight)


def populate(study: Study, city: City, profile: Profile, problems: Problems) -> Town:
    places, streets, zones, rosters = city.places, city.streets, None, []
    reading = Reading(study.encoding, problems)
    if study.places:
        places = with_own_places(places, study.places, streets, reading)
    if study.zones:
        places, zones = apply_zones(places, study.zones, streets, problems, encoding=study.encoding)
    if study.personas:
        roster, places = read_personas(study.personas, places, streets, seed=study.seed, reading=reading)
        rosters.append(roster)
    if (personas := sum(map(len, rosters))) > study.people:
        raise InputError(f"There are {personas} personas and only {study.people} people. Raise --people.")
    if study.eqasim and study.people > personas:
        roster, places = place_eqasim(
            read_eqasim(study.eqasim, reading),
            study.people - personas,
            places,
            streets,
            problems,
            seed=study.seed,
        )
        rosters.append(roster)
    places = with_outside(places, streets)

    tables, bicycle_share = profile.households, study.bicycle_share
    edges_m = as_the_crow_flies(np.array(DISTANCES_M.edges), streets)
    reach = {
        kind: Reach(places, its, edges_m, outside_attraction=study.outside.attraction)
        for kind, its in profile.days.items()
    }
    everyday = reach.get("weekday") or reach["weekend"]
    if not study.eqasim and study.people > personas:
        rosters.append(
            draw_residents(
                study.people - personas, tables, places, zones, seed=study.seed, bicycle_share=bicycle_share
            )
        )
    count = sum(map(len, rosters))
    rosters += draw_outsiders(
        count, study.outside, tables, everyday, seed=study.seed, bicycle_share=bicycle_share
    )
    # Fitted on the survey's own mix of people, the constants let a zone with few cars drive less.
    mix = zones if study.mode_shares else None

    source: PopulationSource = "study"
    if not (counted := float(study.population or 0)):
        if zones and zones.table["population"].sum():
            source, counted = "zones", float(places.size(Activity.HOME)[places.serving(Activity.HOME)].sum())
        else:
            source, counted = "map", max(estimate_residents(city.places), count)
    return Town(
        city=replace(city, places=places),
        reach=reach,
        population=Population.gather(rosters, everyday, seed=study.seed),
        draw_calibration=partial(_calibration_people, tables, everyday, mix, bicycle_share),
        personas=personas,
        weight=counted / count,
        population_from=source,
        zones=zones,
    )


def _calibration_people(
    tables: Households, reach: Reach, zones: Zones | None, bicycle_share: float
) -> Population:
    sample = draw_residents(
        _CALIBRATION_PEOPLE, tables, reach.places, zones, seed=_CALIBRATION_SEED, bicycle_share=bicycle_share
    )
    return Population.gather([sample], reach, seed=_CALIBRATION_SEED)

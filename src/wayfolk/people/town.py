"""Read a study's zones, places, personas and population files, and make its people of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from wayfolk.city.city import City
from wayfolk.city.land_use.assumed_places import JOBS_A_PERSON, estimate_residents
from wayfolk.city.land_use.outside import IN_A_ZONE, assumed_outside, with_outside_zones
from wayfolk.city.land_use.own_places import with_own_places
from wayfolk.city.land_use.places import Places
from wayfolk.city.land_use.zones import Zones, apply_zones
from wayfolk.city.streets.detours import as_the_crow_flies
from wayfolk.city.streets.graph import Streets
from wayfolk.core.arrays import Floats
from wayfolk.core.cache import cached
from wayfolk.core.clock import DayType
from wayfolk.core.errors import InputError
from wayfolk.core.problems import Problems
from wayfolk.core.settings.sections import Outside
from wayfolk.core.settings.study import Study
from wayfolk.core.text import Reading
from wayfolk.core.vocabulary import Activity, PopulationSource
from wayfolk.people.commuting import Commuting
from wayfolk.people.local_tastes import LocalTastes
from wayfolk.people.population import Population
from wayfolk.people.profile import Households, Profile
from wayfolk.people.reach import Reach, everyday_of
from wayfolk.people.sources.eqasim import place_eqasim, read_eqasim
from wayfolk.people.sources.outsiders import draw_outsiders
from wayfolk.people.sources.personas import read_personas
from wayfolk.people.sources.residents import draw_residents, zones_table
from wayfolk.people.sources.roster import Role, Roster
from wayfolk.people.sources.stored import StoredPeople

# Constants are fitted on people of their own, so that they depend on neither the study's size nor its seed.
_CALIBRATION_PEOPLE = 3000
_CALIBRATION_SEED = 2**63
_HARDLY_ANY = 1e-6


@dataclass(frozen=True)
class Town:
    """A city with a study's own places in it, and its people."""

    city: City
    reach: dict[DayType, Reach]
    commuting: Commuting
    """Before any calibration."""
    population: Population
    draw_sample: Callable[[int], Population]
    """Draws people who are the same in any study of this town: so many times the usual number."""
    personas: int
    """They are the first people."""
    weight: float
    """How many real people each one stands for."""
    population_from: PopulationSource
    zones: Zones | None
    tastes: LocalTastes

    @property
    def residents(self) -> int:
        """The real ones."""
        return round(self.weight * (self.population.people.role == Role.RESIDENT).sum())

    @staticmethod
    def sample_size(times: int) -> int:
        return times * _CALIBRATION_PEOPLE

    @property
    def everyday(self) -> Reach:
        return everyday_of(self.reach)

    def zones_table(self) -> pl.DataFrame:
        if self.zones is None:
            return pl.DataFrame(schema={"zone_id": pl.String})
        people = self.population.people
        residents = people[people.role == Role.RESIDENT]
        return zones_table(self.zones, residents, self.city.places, residents.home, people.work, self.weight)


@dataclass(frozen=True)
class _StraightBands:
    begin_m: Floats


def populate(
    study: Study, city: City, profile: Profile, problems: Problems, stored: StoredPeople | None = None
) -> Town:
    """With `stored`, the people are those of a run that has begun."""
    places, streets, zones = city.places, city.streets, None
    reading = Reading(study.encoding, problems)
    if study.places:
        places = with_own_places(places, study.places, streets, reading)
    if study.zones:
        places, zones = apply_zones(places, study.zones, streets, problems, encoding=study.encoding)
    source, counted = _residents(study, city, places, zones)
    rosters, personas, places = _given_people(study, places, streets, reading, problems)
    places = _with_outside(study, city, places, zones, counted, reading)
    places = stored.with_their_places(places, streets) if stored else places

    tastes, tables, bicycle_share = (
        LocalTastes.of(study, city, places),
        profile.households,
        study.bicycle_share,
    )
    begins_m = [its.bands_begin_m for its in profile.days.values()]
    edges_m = cached(
        _StraightBands,
        (city.map_sha256, city.feed_sha256, begins_m),
        lambda: _StraightBands(as_the_crow_flies(np.ravel(begins_m).astype(float), streets)),
    ).begin_m.reshape(len(begins_m), -1)
    reach = {
        kind: Reach(places, its, np.maximum.accumulate(edges), tastes.calibration.trip_lengths)
        for (kind, its), edges in zip(profile.days.items(), edges_m, strict=True)
    }
    everyday = everyday_of(reach)
    commuting = tastes.on_commutes(uncalibrated := Commuting.of(city, everyday), everyday)
    if not study.eqasim and study.people > personas:
        rosters.append(
            draw_residents(
                study.people - personas, tables, places, zones, seed=study.seed, bicycle_share=bicycle_share
            )
        )
    count = sum(map(len, rosters))
    rosters += draw_outsiders(
        count, study.outside, tables, everyday, commuting, seed=study.seed, bicycle_share=bicycle_share
    )
    population = Population.gather(rosters, everyday, commuting, seed=study.seed)
    # Fitted on the survey's own mix of people, the constants let a zone with few cars drive less.
    mix = zones if study.mode_shares else None
    return Town(
        city=replace(city, places=places),
        reach=reach,
        commuting=uncalibrated,
        population=stored.in_place_of(population, places) if stored else population,
        draw_sample=partial(_sample, tables, everyday, commuting, mix, study.outside, bicycle_share),
        personas=personas,
        weight=(max(counted, count) if source == "map" else counted) / count,
        population_from=source,
        zones=zones,
        tastes=tastes,
    )


def _residents(
    study: Study, city: City, places: Places, zones: Zones | None
) -> tuple[PopulationSource, float]:
    if study.population:
        return "study", study.population
    if zones and zones.table["population"].sum():
        return "zones", float(places.pull(Activity.HOME)[1].sum())
    return "map", estimate_residents(city.places)


def _given_people(
    study: Study, places: Places, streets: Streets, reading: Reading, problems: Problems
) -> tuple[list[Roster], int, Places]:
    """Also return how many are personas, and the places with those people's homes."""
    rosters = []
    if study.personas:
        roster, places = read_personas(study.personas, places, streets, seed=study.seed, reading=reading)
        rosters.append(roster)
    if (personas := sum(map(len, rosters))) > study.people:
        raise InputError(f"There are {personas} personas and only {study.people} people. Raise --people.")
    if study.eqasim and (rest := study.people - personas):
        households = read_eqasim(study.eqasim, reading)
        roster, places = place_eqasim(households, rest, places, streets, problems, seed=study.seed)
        rosters.append(roster)
    return rosters, personas, places


def _with_outside(
    study: Study, city: City, places: Places, zones: Zones | None, residents: float, reading: Reading
) -> Places:
    outside, assumed = study.outside, assumed_outside(city.streets, city.served_stops)
    if outside.zones:
        has_jobs = zones is not None and zones.table["jobs"].sum()
        jobs = float(places.pull(Activity.WORK)[1].sum()) if has_jobs else JOBS_A_PERSON * residents
        assumed = with_outside_zones(
            assumed, outside.zones, city.streets, (max(residents, 1), max(jobs, 1)), reading
        )
    # Those who come in must live somewhere, even if nobody goes there.
    least = _HARDLY_ANY * bool(outside.commuters or outside.visitors or outside.tourists)
    is_given = pl.col("place_id").str.starts_with(IN_A_ZONE)
    factor = pl.when(is_given).then(1).otherwise(outside.attraction or least)
    serves = pl.col("serves") * (is_given | (outside.attraction > 0))
    return places.adding(assumed.with_columns(pl.col("draw", "jobs") * factor, serves).filter(factor > 0))


def _sample(
    tables: Households, reach: Reach, commuting: Commuting, zones: Zones | None, outside: Outside,
    bicycle_share: float, times: int,
) -> Population:  # fmt: skip
    count, seed = Town.sample_size(times), _CALIBRATION_SEED
    residents = draw_residents(count, tables, reach.places, zones, seed=seed, bicycle_share=bicycle_share)
    others = draw_outsiders(count, outside, tables, reach, commuting, seed=seed, bicycle_share=bicycle_share)
    return Population.gather([residents, *others], reach, commuting, seed=seed)

"""A study's city and people, prepared once and run any number of times."""

import datetime as dt
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from itertools import count
from pathlib import Path
from typing import Any, Self

from wayfolk.city.city import City, load_city
from wayfolk.city.gtfs.fares import Fares
from wayfolk.city.gtfs.merge import feed_names
from wayfolk.city.scenario.apply import apply_changes
from wayfolk.city.transit.service_dates import ServiceDates
from wayfolk.city.weather import Weather, open_climate, with_changes
from wayfolk.core.clock import dates_from, day_type, is_weekend
from wayfolk.core.errors import InputError
from wayfolk.core.files import require_within, sha256_of
from wayfolk.core.problems import Problems
from wayfolk.core.progress import Progress, quiet
from wayfolk.core.settings.calibration import Calibration
from wayfolk.core.settings.changes import Fare
from wayfolk.core.settings.study import Study
from wayfolk.core.table import MAX_TABLE_BYTES
from wayfolk.core.text import Reading
from wayfolk.core.threads import available_cores
from wayfolk.core.vocabulary import MINDS, ModelUse
from wayfolk.evidence.interpretation import Interpretation
from wayfolk.evidence.library import open_library
from wayfolk.evidence.network import with_causes, with_strikes_weighed
from wayfolk.evidence.public_holidays import country_of, holidays_in
from wayfolk.evidence.timeline import Heard, Timeline, causes_of
from wayfolk.llm.embedding import Embedder
from wayfolk.memory.experience import Experience
from wayfolk.memory.store import BuiltInStore, Store
from wayfolk.minds.knowledge.sources import gather
from wayfolk.people.chains import ChainLibrary
from wayfolk.people.development import developed
from wayfolk.people.facts import Facts, concerned_by
from wayfolk.people.profile import load_profile, profile_bytes
from wayfolk.people.sources.personas import personas_path
from wayfolk.people.sources.stored import StoredPeople
from wayfolk.people.town import Town, populate
from wayfolk.planning.fares import usable
from wayfolk.planning.journeys import Journeys
from wayfolk.planning.situation import Situation, State
from wayfolk.routing.itineraries import Router
from wayfolk.routing.otp.router import check_for_otp, routers_for
from wayfolk.routing.outside import RegionRouter
from wayfolk.routing.router import BuiltInRouter
from wayfolk.runs.run import Run
from wayfolk.simulation.built_in_world import BuiltInWorld
from wayfolk.simulation.parts import Parts
from wayfolk.simulation.road_model import RoadModel, RoadsOnADay
from wayfolk.simulation.road_parts import prepare_roads
from wayfolk.simulation.routers import Routers
from wayfolk.simulation.world import World

# These are left out of the parts' keys. A change to any other setting makes a part anew.
_OF_THE_RUN_ALONE = {
    "start", "days", "meeting_share", "world", "learning", "facts", "changes", "mind", "panel", "panel_mind",
    "preset", "model", "base_url", "gain", "asking", "budget", "agent", "knowledge", "report", "evidence",
    "observed", "nights_away", "roads",
}  # fmt: skip
_READ_BY_THE_RUN = {"weather", "knowledge", "posts", "evidence", "templates", "planted"}
_NOT_IN_CALIBRATION = {*_OF_THE_RUN_ALONE, "people", "population", "seed"}
_NOT_IN_PEOPLE = {*_OF_THE_RUN_ALONE, "weekdays_only", "familiar_share", "mode_shares", "prior", "noise"}


class TravelModel:
    """Reads a study's files and makes its people. Give it to `run` in place of the study, as often as wanted.

    Whatever `like`, another travel model, has prepared for the same settings is used again. `run` supplies
    `news`, once its model has read the study's, and the `stored` people of a run that it carries on.
    """

    def __init__(
        self,
        study: Study,
        *,
        workers: int | None = None,
        progress: Progress = quiet,
        router: Callable[[City], Router] | None = None,
        like: "TravelModel | None" = None,
        news: Sequence[Heard] = (),
        stored: StoredPeople | None = None,
    ) -> None:
        self.study, self.threads, self.progress = study, workers or available_cores(), progress
        self.own_router, self.problems, self.incidents = router, Problems(), Problems()
        self._parts: Parts = Parts(self.problems, like._parts if like else None)
        self._reading, self._news = Reading(study.encoding, self.problems), news
        self._stored = stored
        self.library = open_library(study.evidence, self._reading)
        if study.otp.url:
            check_for_otp(study)
        city = self._prepare_city()
        town = self._prepare_people(city)
        self._prepare_scenario(city, town)
        self.embed = self._parts.get("embedder", None, lambda _: Embedder(progress).embed)

    @classmethod
    def of_run(
        cls, run: Run, progress: Progress, *, more_days: int = 0, like: "TravelModel | None" = None
    ) -> Self:
        """Prepare a finished run's study again, with no language model, if its files are as they were."""
        study = run.study.without_a_model().changed(days=max(len(run.dates) + more_days, 1))
        news = _heard(run.study, run.manifest.news or ())
        run.require_inputs((model := cls(study, progress=progress, news=news, like=like)).inputs)
        return model.with_people_of(run)

    def keep_weight_of(self, run: Run) -> None:
        """A run keeps the weight that it began with, though the map may now give another estimate."""
        if run.dates:
            self.town: Town = replace(self.town, weight=run.weight)

    def with_people_of(self, run: Run) -> Self:
        """A run keeps its people, their homes and their work, though this release might draw others."""
        model, people = self, self.town.population.people
        is_its_study = (
            run.dates
            and not self.study.developments
            and not run.manifest.changed_inputs(self.inputs)
            and run.people == len(people)
        )
        if is_its_study and not (its := StoredPeople(run.people_with_places())).are(
            people, self.town.city.places
        ):
            model = self._for(self.study, self._news, its)
        model.keep_weight_of(run)
        return model

    def changed(self, **settings: Any) -> Self:
        """Return one with other settings, as `Study.changed` does. Only what they touch is prepared anew."""
        return self._for(self.study.changed(**settings))

    def with_scenario(self, path: Path | str) -> Self:
        """Return a travel model of the same city and people, with the changes of a scenario file added."""
        return self._for(self.study.with_scenario(path))

    def having_read(self, news: Sequence[Interpretation]) -> Self:
        """Return one in which the study's texts mean this, and so may bring rain or stop the buses."""
        other = self._for(self.study, _heard(self.study, news), self._stored)
        other.town = replace(other.town, weight=self.town.weight)
        return other

    def world(self) -> World:
        """Return a new built-in world."""
        return BuiltInWorld(self.town.city, self.study.world, seed=self.study.seed, weight=self.town.weight)

    def first_state(self, store: Store | None = None) -> State:
        experience = Experience(self.town.population.people.key, self.study.learning)
        return State(experience, store or BuiltInStore(self.embed))

    def calibrated(self, state: State, date: dt.date) -> State:
        """Give the state constants for this type of day, fitted on the study's first ordinary such date."""
        if (kind := day_type(date)) in state.constants:
            return state
        return replace(
            state, constants=state.constants | {kind: self.roads.ordinary(self.first_like(date)).constants}
        )

    def first_like(self, date: dt.date) -> dt.date:
        """Return the study's first ordinary date of the same type."""
        days = (self.dates[0] + dt.timedelta(n) for n in count())
        return next(day for day in days if day_type(day) == day_type(date) and day not in self._holidays)

    def roads_on(self, date: dt.date) -> RoadsOnADay:
        people, end, level = self.town.population.people, self.study.evidence.end, 1.0
        for effect in self.timeline.effects_on(date):
            level *= 1 + (effect.ratios(end).get("car", 1) - 1) * concerned_by(effect, people).mean()
        return self.roads.on(
            self.first_like(date), *self.roads.days_on(self._ordinary, date), round(level, 2)
        )

    def assess(self, state: State, date: dt.date) -> Situation:
        """Return what people know on the morning of a date."""
        known = self.journeys(date, "known" if self.timeline.changes_the_city_on(date) else "ordinary")
        really = self.journeys(date, "real") if self.town.city.scenario.surprises(date) else None
        return self._situation(state, known, self.journeys(date, "base"), really)

    def _situation(
        self, state: State, known: Journeys, usual: Journeys, really: Journeys | None
    ) -> Situation:
        return Situation(
            date=(date := known.date),
            study=self.study,
            town=self.town,
            journeys=known,
            usual=usual,
            really=really,
            climate=with_changes(self._climate, self._cities["known"].scenario),
            facts=self.facts,
            effects=self.timeline.effects_on(date),
            chains=self._chains[day_type(date)],
            embed=self.embed,
            state=state,
        )

    def ordinary_journeys(self, date: dt.date) -> Journeys:
        """Return travel without the day's situations. On a holiday, it is that of a week before or after."""
        if date in self._holidays:
            weeks, timetable = (date + dt.timedelta(it) for it in (7, -7, 0)), self._cities["base"].timetable
            date = max(weeks, key=lambda it: len(timetable.runs_on(it)))
        return self.journeys(date, "ordinary")

    def weather_on(self, date: dt.date) -> Weather:
        """Return the weather as it really is, which may not be as people expect."""
        return with_changes(self._climate, self.town.city.scenario)(date)

    @cached_property
    def journeys(self) -> Callable[[dt.date, str], Journeys]:
        """For a date, in the `base` city, in the city as it is `known`, or in the `real` one.

        The `ordinary` city is the known one without its strikes and holidays.
        """

        @lru_cache(4)
        def journeys(date: dt.date, view: str) -> Journeys:
            today = self.roads_on(date)
            if view == "base":
                return self._routers.journeys(date, self._cities[view], None, today.usual)
            return replace(
                self._routers.journeys(date, self._cities[view], today.buses, today.expected),
                longer=today.change,
            )

        return journeys

    @cached_property
    def _routers(self) -> Routers:
        study, base, streets = self.study, self._cities["base"], self.streets
        region = self._parts.get(
            "region", streets, lambda _: RegionRouter(streets, streets, base, study.travel)
        )
        return Routers(study, self.town.tastes.calibration, base, streets, region, self._router_for)

    def streets_on(self, *dates: dt.date) -> tuple[City, BuiltInRouter]:
        """Return the city with the street works of any of these dates, and a router for its streets."""
        return self._routers.with_works(self.town.city.scenario.street_works(*dates))

    @property
    def region(self) -> RegionRouter:
        return self._routers.journeys(self.dates[0], self._cities["known"]).router

    @cached_property
    def roads(self) -> RoadModel:
        return prepare_roads(
            self.study, self.town, self._undeveloped, self._parts, self._routers,
            lambda usual: self._situation(self.first_state(), usual, usual, None),
            recipe=self._recipe, own_router=self.own_router, threads=self.threads, progress=self.progress,
        )  # fmt: skip

    @cached_property
    def facts(self) -> Facts:
        read_as = {it.fact.text: it.read_as for it in self._news}
        return Facts(self.town.population.people, self.study.facts_and_news, read_as, self.timeline)

    @cached_property
    def _chains(self) -> dict[str, ChainLibrary]:
        profiles = {kind: reach.profile for kind, reach in self.town.reach.items()}
        return self._parts.get(
            "chains", profiles, lambda _: {kind: ChainLibrary(it) for kind, it in profiles.items()}
        )

    def __getstate__(self) -> dict[str, Any]:
        """A worker on another machine works the rest out for itself."""
        own = ("journeys", "roads", "facts", "embed", "_chains", "_parts", "_routers", "progress")
        return {name: it for name, it in vars(self).items() if name not in own}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, progress=quiet, embed=Embedder().embed, _parts=Parts(state["problems"]))

    def _for(self, study: Study, news: Sequence[Heard] = (), stored: StoredPeople | None = None) -> Self:
        return type(self)(
            study,
            workers=self.threads,
            progress=self.progress,
            router=self.own_router,
            like=self,
            news=news,
            stored=stored,
        )

    def _prepare_city(self) -> City:
        study, profile = self.study, load_profile(self.study.profile)
        key = study.osm, study.gtfs, study.encoding, study.repeat_week
        city, service, start = self._parts.get("city", key, self._read)
        holidays = partial(holidays_in, study.world.holidays, city.timetable.timezone)
        if not study.start and start in (near := holidays((start.year, start.year + 1))):
            start = service.normal_start(near)
        self.dates = dates_from(study.start or start, study.days, weekdays_only=study.weekdays_only)
        every = holidays(range(self.dates[0].year, self.dates[-1].year + 2))
        self._holidays = {date: it for date, it in every.items() if not is_weekend(date)}
        if study.world.holidays == "auto" and not country_of(zone := city.timetable.timezone):
            self.problems.add("study", f"no public holidays are known for {zone}; set world.holidays")
        service.require(self.dates[0], remedy="try --start {}, or --repeat-week to reuse that week")
        service.warn(self.dates, self.problems)
        self.profile = profile.covering({day_type(date) for date in self.dates}, self.problems)
        self.inputs = hashes_of_inputs(study, city)
        self._own_inputs = {name: it for name, it in self.inputs.items() if name not in _READ_BY_THE_RUN}
        return city

    def _prepare_people(self, city: City) -> Town:
        study, profile, warn = self.study, self.profile, partial(self.problems.add, "study")
        if study.facts_and_news and MINDS[study.mind] == ModelUse.NONE:
            which = "news and facts" + " without evidence" * study.needs_model
            warn(f"{which} have no effect on people whose mind is {study.mind}; use --mind shared")
        key = (
            self._own_inputs,
            study.model_dump_json(exclude=_NOT_IN_PEOPLE),
            *profile.days,
            not study.mode_shares,
        )
        town = self._parts.get(
            "people", (key, self._stored), partial(populate, study, city, profile, stored=self._stored)
        )
        self._undeveloped, town = town, self._developed(town)
        self.knowledge = gather(study.knowledge, town, profile, self._reading) if study.has_briefs else []
        if (study.knowledge.file or study.knowledge.posts) and study.needs_model and not study.has_briefs:
            warn("knowledge reaches only agents and full prompts; set asking.prompts to full")
        return town

    def _developed(self, town: Town) -> Town:
        study, city = self.study, (town := developed(town, self.study, self.profile.households)).city
        key = city.feed_sha256, study.gtfs, study.encoding
        fares = self._parts.get(
            "fares", key, lambda _: Fares.read(study.gtfs, city.timetable, study.encoding)
        )
        return replace(town, city=replace(city, fares=usable(fares, study.prior, self.problems)))

    def _prepare_scenario(self, city: City, town: Town) -> None:
        study, fares = self.study, (it for fact, read_as in self._news for it in read_as.changes(fact))
        changes = [*study.changes, *(it for it in fares if isinstance(it, Fare))]
        self._ordinary = ordinary = apply_changes(town.city, changes, self.dates, self.problems)
        real = self._prepare_situations(ordinary)
        base = replace(town.city, places=real.places)  # With any events' venues.
        self.town, known = replace(town, city=real), base if real.scenario.is_empty else real.as_known()
        self._cities = {
            "base": base,
            "ordinary": known
            if real is ordinary
            else base
            if ordinary.scenario.is_empty
            else ordinary.as_known(),
            "known": known,
            "real": base if real.scenario.is_empty else real,
        }
        router = BuiltInRouter(city, study.travel, threads=self.threads)
        self.streets = self._parts.get("router", (id(city), study.travel, self.threads), lambda _: router)
        """The built-in router. It traces paths, whichever router plans them."""
        self._router_for = self.own_router or routers_for(study, self.streets, base, self.incidents)
        places = self._undeveloped.city.places.table.hash_rows().sum()
        # With whole paths, as a run keeps them, its reports and comparisons find its traffic in the cache.
        settings = study.with_absolute_paths().model_dump_json(exclude=_NOT_IN_CALIBRATION)
        self._recipe = self._own_inputs, settings, places

    def _prepare_situations(self, city: City) -> City:
        """Gather the run's rain, holidays, strikes and the like. Return the city with what they do to it."""
        study, south, zone = self.study, city.streets.extent.south, city.timetable.timezone
        self._climate = open_climate(
            study.world.weather,
            self.dates,
            seed=study.seed,
            latitude=south,
            timezone=zone,
            reading=self._reading,
        )
        expected = with_changes(self._climate, city.scenario.as_known())
        weather = {date: expected(date) for date in self.dates if study.has_weather}
        holidays = {date: self._holidays[date] for date in self.dates if date in self._holidays}
        causes = list(causes_of(study, self.library, holidays, weather, self._news))
        changed = with_causes(city, causes, self.dates)
        self.timeline = Timeline(
            self.library, with_strikes_weighed(city, causes, self.dates[0], self.problems)
        )
        if not (study.otp.url and "transit" in study.otp.modes) or changed is city:
            return changed
        if any(it.is_strike for it in causes):
            raise InputError("OpenTripPlanner cannot see a strike. Leave out otp.url, or else the strike.")
        return replace(changed, timetable=city.timetable)

    def _read(self, problems: Problems) -> tuple[City, ServiceDates, dt.date]:
        self.progress("Reading the city", 0, 1)
        city = load_city(self.study.osm, self.study.gtfs, self.study.encoding)
        self.progress("Reading the city", 1, 1)
        problems.found += city.problems
        start = (service := ServiceDates(city.timetable)).normal_start()
        if self.study.repeat_week:
            city = replace(city, timetable=service.with_repeating_week())
            service = ServiceDates(city.timetable)
        return city, service, start


def _heard(study: Study, news: Sequence[Interpretation]) -> list[Heard]:
    return [Heard(fact, it) for fact in study.facts_and_news for it in news if it.text == fact.text]


def hashes_of_inputs(study: Study, city: City | None = None) -> dict[str, str]:
    city = city or load_city(study.osm, study.gtfs, study.encoding)
    files = {"zones": study.zones, "places": study.places, "eqasim": study.eqasim}
    files["personas"] = personas_path(study.personas) if study.personas else None
    files["weather"] = None if study.world.weather in ("none", "generated") else Path(study.world.weather)
    files["knowledge"], files["posts"] = study.knowledge.file, study.knowledge.posts
    files["evidence"], files["outside zones"] = study.evidence.file, study.outside.zones
    files["calibration"] = study.calibration
    if study.calibration and Calibration.read(study.calibration).zones:
        files |= {f"observed zones {n}": path for n, path in enumerate(study.observed.zones, start=1)}
    files["templates"], files["planted"] = study.asking.templates, study.learning.planted
    if absent := [(name, path) for name, path in files.items() if path and not Path(path).exists()]:
        raise InputError("The study's {} cannot be found at {}. Check the path.".format(*absent[0]))
    for path in filter(Path.is_file, map(Path, filter(None, files.values()))):
        require_within(path, "is", path.stat().st_size, MAX_TABLE_BYTES)
    feeds = zip(feed_names(study.gtfs), city.feed_sha256, strict=True)
    return {
        "map": city.map_sha256,
        **{f"feed {name}": sha256 for name, sha256 in feeds},
        **{name: sha256_of(Path(path)) for name, path in files.items() if path},
        "profile": hashlib.sha256(profile_bytes(study.profile)).hexdigest(),
    }

"""Read a study's inputs, and put its parts together."""

import datetime as dt
import hashlib
import platform
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path
from typing import Any

from wayfolk.city.city import City, load_city
from wayfolk.city.gtfs.merge import feed_names
from wayfolk.city.scenario.apply import apply_changes
from wayfolk.city.transit.service_dates import ServiceDates
from wayfolk.city.weather import Climate, open_climate
from wayfolk.core.clock import dates_from
from wayfolk.core.errors import InputError
from wayfolk.core.files import sha256_of
from wayfolk.core.problems import HasProblems, Problem, Problems
from wayfolk.core.progress import Progress
from wayfolk.core.settings.study import Study
from wayfolk.core.threads import available_cores
from wayfolk.minds.knowledge.base import Entry
from wayfolk.minds.knowledge.sources import gather
from wayfolk.minds.minds import Minds
from wayfolk.people.classes import day_type
from wayfolk.people.profile import Profile, load_profile, profile_bytes
from wayfolk.people.sources.personas import personas_path
from wayfolk.people.town import Town, populate
from wayfolk.planning.planner import Planner
from wayfolk.routing.itineraries import Router
from wayfolk.routing.otp.router import check_for_otp, routers_for
from wayfolk.routing.outside import RegionRouter
from wayfolk.routing.router import BuiltInRouter
from wayfolk.runs.manifest import Manifest
from wayfolk.runs.run import Run
from wayfolk.simulation.built_in_world import BuiltInWorld
from wayfolk.simulation.simulation import Simulation
from wayfolk.simulation.tasks import Bench
from wayfolk.simulation.world import World

_NOT_IN_CALIBRATION = {
    *("people", "population", "start", "days", "seed", "meeting_share", "world", "learning", "facts"),
    *("changes", "mind", "panel", "panel_mind", "preset", "model", "base_url", "gain", "asking", "budget"),
    *("agent", "knowledge", "report"),
}
_LIBRARIES = ("wayfolk", "numpy", "numba", "polars", "osmium", "xllamacpp")


@dataclass(frozen=True)
class Parts:
    """All of a simulation but its minds."""

    study: Study
    dates: list[dt.date]
    profile: Profile
    town: Town
    planner: Planner
    climate: Climate
    world: World
    problems: Problems
    inputs: dict[str, str]
    streets: BuiltInRouter
    """It traces paths, whichever router plans them."""
    replacements: dict[str, str]
    """The name of the router and of the world, where they are not the built-in ones."""
    routing_problems: Problems
    knowledge: list[Entry]

    @property
    def incidents(self) -> list[Problem]:
        of_the_world = self.world.problems.found if isinstance(self.world, HasProblems) else []
        return [*self.routing_problems.found, *of_the_world]

    @property
    def region(self) -> RegionRouter:
        return self.planner.journeys(self.dates[0]).router

    def simulation(self, minds: Minds, **options: Any) -> Simulation:
        return Simulation(self.town, Bench(self.planner, minds), self.world, self.climate, **options)

    def manifest(self) -> Manifest:
        study = self.study
        resolved = study.with_absolute_paths().model_copy(
            update={"start": self.dates[0], "panel": study.panel_size}
        )
        return Manifest(
            study=resolved.model_dump(mode="json", by_alias=True),
            inputs=self.inputs,
            versions={"python": platform.python_version()}
            | {name: metadata.version(name) for name in _LIBRARIES}
            | self.replacements,
            credits=[self.profile.credit],
            warnings=self.problems.found,
        )


def wire(
    study: Study,
    *,
    threads: int,
    progress: Progress,
    router: Callable[[City], Router] | None = None,
    world: Callable[[Study, Town], World] | None = None,
) -> Parts:
    if study.otp.url:
        check_for_otp(study)
    profile = load_profile(study.profile)
    progress("Reading the city", 0, 1)
    city = load_city(study.osm, study.gtfs)
    progress("Reading the city", 1, 1)
    problems = Problems(list(city.problems))
    city, dates = _settle_dates(study, city, problems)
    profile = profile.covering({day_type(date) for date in dates}, problems)
    if study.facts_and_news and study.mind == "rules":
        problems.add(
            "study", "news and facts have no effect on people whose mind is rules; use --mind shared"
        )

    town = populate(study, city, profile, problems)
    knowledge = gather(study.knowledge, town, profile) if study.has_briefs else []
    if (study.knowledge.file or study.knowledge.posts) and study.needs_model and not study.has_briefs:
        problems.add("study", "knowledge reaches only agents and full prompts; set asking.prompts to full")
    base, city = town.city, apply_changes(town.city, study.changes, dates, problems)
    town = replace(town, city=city)
    places_hash, base = base.places.table.hash_rows().sum(), replace(base, places=city.places)  # With venues.
    built_in = BuiltInRouter(base, study.travel, threads=threads)
    inputs = hashes_of_inputs(study, base)
    recipe = inputs, study.model_dump_json(exclude=_NOT_IN_CALIBRATION), places_hash
    met = Problems()
    router_for = router or routers_for(study, built_in, base, met)
    planner = Planner(
        study, dates[0], town, base, router_for, recipe=None if router or study.otp.url else recipe
    )
    climate = open_climate(
        study.world.weather,
        dates,
        seed=study.seed,
        latitude=city.streets.extent.south,
        timezone=city.timetable.timezone,
    )
    stage: World = BuiltInWorld(city, study.world, seed=study.seed, weight=town.weight)
    replacements = {"router": "your own" if router else "OpenTripPlanner"} if router or study.otp.url else {}
    if world:
        stage = world(study.changed(start=dates[0]), town)
        replacements["world"] = type(stage).__name__
    return Parts(
        study,
        dates,
        profile,
        town,
        planner,
        climate,
        stage,
        problems,
        inputs,
        built_in,
        replacements,
        met,
        knowledge,
    )


def wire_again(run: Run, progress: Progress, *, more_days: int = 0) -> Parts:
    """Put together a finished run's parts, with no model, if its files are as they were."""
    study = run.study.without_a_model().changed(days=max(len(run.dates) + more_days, 1))
    parts = wire(study, threads=available_cores(), progress=progress)
    run.require_inputs(parts.inputs)
    return parts


def hashes_of_inputs(study: Study, city: City | None = None) -> dict[str, str]:
    city = city or load_city(study.osm, study.gtfs)
    files = {"zones": study.zones, "places": study.places, "eqasim": study.eqasim}
    files["personas"] = personas_path(study.personas) if study.personas else None
    files["weather"] = None if study.world.weather in ("none", "generated") else Path(study.world.weather)
    files["knowledge"], files["posts"] = study.knowledge.file, study.knowledge.posts
    files["templates"] = study.asking.templates
    if absent := [(name, path) for name, path in files.items() if path and not Path(path).exists()]:
        raise InputError("The study's {} cannot be found at {}. Check the path.".format(*absent[0]))
    feeds = zip(feed_names(study.gtfs), city.feed_sha256, strict=True)
    return {
        "map": city.map_sha256,
        **{f"feed {name}": sha256 for name, sha256 in feeds},
        **{name: sha256_of(Path(path)) for name, path in files.items() if path},
        "profile": hashlib.sha256(profile_bytes(study.profile)).hexdigest(),
    }


def _settle_dates(study: Study, city: City, problems: Problems) -> tuple[City, list[dt.date]]:
    service = ServiceDates(city.timetable)
    dates = dates_from(study.start or service.normal_start(), study.days, weekdays_only=study.weekdays_only)
    if study.repeat_week:
        city = replace(city, timetable=service.with_repeating_week())
        service = ServiceDates(city.timetable)
    service.require(dates[0], remedy="try --start {}, or --repeat-week to reuse that week")
    service.warn(dates, problems)
    return city, dates

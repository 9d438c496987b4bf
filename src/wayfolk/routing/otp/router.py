"""Answer queries from OpenTripPlanner. A failure stops the run or is counted, and never becomes a walk."""

import datetime as dt
import json
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from wayfolk.city.city import City
from wayfolk.core import keyed
from wayfolk.core.arrays import Ints, first_of_each, rank_within
from wayfolk.core.clock import DAY_S, MINUTE_S, zero_hour
from wayfolk.core.errors import InputError, RouterError
from wayfolk.core.modes import ROAD_MODES, Mode
from wayfolk.core.problems import Problems
from wayfolk.core.settings.changes import TIMETABLED, AddRoad, CloseRoad, CycleRoute, RoadSpeed, Toll
from wayfolk.core.settings.study import Study
from wayfolk.routing.itineraries import Itineraries, Legs, Options, Queries, Router, identity_of_rides
from wayfolk.routing.otp import protocol
from wayfolk.routing.otp.client import Client
from wayfolk.routing.otp.matching import Matcher, Step
from wayfolk.routing.router import MOST_OPTIONS, BuiltInRouter

_TRY_LATER, _JUST_WALK = "NO_TRANSIT_CONNECTION_IN_SEARCH_WINDOW", "WALKING_BETTER_THAN_TRANSIT"
_VERDICTS = {_TRY_LATER, _JUST_WALK, "NO_TRANSIT_CONNECTION", "NO_STOPS_IN_RANGE"}
"""These codes are answers about the city. Any other is a failure."""
_FEWEST_TO_JUDGE, _MOST_FAILED = 20, 0.5


class _Answer(NamedTuple):
    itineraries: list[protocol.Itinerary]
    codes: set[str]


def check_for_otp(study: Study) -> None:
    """Refuse what OpenTripPlanner cannot know of."""
    theirs = set(study.otp.modes)
    for number, change in enumerate(study.changes, start=1):
        touched = (
            set(change.modes) if isinstance(change, CloseRoad)
            else {"car"} if isinstance(change, Toll) and change.road
            else {"transit"} if isinstance(change, TIMETABLED)
            else {*change.modes, "transit"} if isinstance(change, AddRoad)
            else {"bicycle"} if isinstance(change, CycleRoute)
            else {"car"} if isinstance(change, RoadSpeed)
            else set()
        )  # fmt: skip
        if touched & theirs:
            raise InputError(
                f"OpenTripPlanner cannot see change {number} ({change.kind}). Leave out otp.url, or make the "
                "change in the files and build its graph from them."
            )
    if study.repeat_week and "transit" in theirs:
        raise InputError("OpenTripPlanner cannot repeat a week. Leave out --repeat-week, or else otp.url.")


def routers_for(
    study: Study, built_in: BuiltInRouter, base: City, problems: Problems
) -> Callable[[City], Router]:
    """Return what makes the study's router, for the city or for a scenario of it."""
    if not study.otp.url:
        return built_in.for_city
    client = Client(study.otp, (base.map_sha256, base.feed_sha256))
    return lambda city: OtpRouter(client, city, study, built_in.for_city(city), problems)


class OtpRouter:
    """`others` answers for the modes that OpenTripPlanner is not asked about."""

    def __init__(self, client: Client, city: City, study: Study, others: Router, problems: Problems) -> None:
        self._client, self._city, self._others, self._problems = client, city, others, problems
        self._settings, self._travel = study.otp, study.travel
        self._modes = [mode for mode in Mode if mode.row.network in study.otp.modes]
        self._matcher = lru_cache(2)(partial(Matcher, city))

    def route(self, date: dt.date, queries: Queries, *, alternatives: bool = False) -> Itineraries:
        asked = np.flatnonzero(is_theirs := np.isin(queries.mode, self._modes))
        requests = [json.dumps(self._variables(date, queries, row)) for row in asked.tolist()]
        by_request = dict(
            zip(distinct := list(dict.fromkeys(requests)), self._ask_all(distinct), strict=True)
        )
        answers = dict(zip(asked.tolist(), map(by_request.__getitem__, requests), strict=True))
        self._check(date, queries, answers)

        try:
            ways = {row: self._steps(date, queries, row, answer) for row, answer in answers.items()}
        except RouterError:
            self._client.forget()
            raise
        for row, its in ways.items():
            if any(it.has_a_ride for it in answers[row].itineraries) and not any(
                len(steps) > 1 for steps in its
            ):
                self._count("queries whose rides do not connect by the study's timetable", queries, row)
        found = self._laid_out([(row, steps) for row, its in ways.items() for steps in its], queries)
        # Between points that are very close, it says to walk and gives no way.
        close = [row for row, it in answers.items() if it.codes == {_JUST_WALK} and not it.itineraries]
        rest = np.union1d(np.flatnonzero(~is_theirs), np.array(close, dtype=np.int64))
        theirs = found[_worth_offering(found, queries, alternatives=alternatives)]
        ours = self._others.route(date, queries[rest], alternatives=alternatives).answering(rest)
        every = Itineraries.concat([theirs, ours[~is_theirs[ours.options.query] | (ours.rides == 0)]])
        return every[np.argsort(every.options.query, kind="stable")]

    def _variables(self, date: dt.date, queries: Queries, row: int) -> protocol.Variables:
        """Transit is asked about to the minute, and streets always at noon, so that replies can be shared."""
        mode, zone = Mode(queries.mode[row]), self._city.timetable.timezone
        arrive_by = bool(queries.arrive_by[row]) and mode == Mode.TRANSIT
        time_s = (
            int(queries.time_s[row]) + (MINUTE_S - 1) * (not arrive_by)
            if mode == Mode.TRANSIT
            else DAY_S // 2
        )
        moment = zero_hour(date, zone) + dt.timedelta(minutes=time_s // MINUTE_S)
        return protocol.variables_for(
            (queries.from_lon[row], queries.from_lat[row], queries.to_lon[row], queries.to_lat[row]),
            moment.astimezone(ZoneInfo(zone)),
            arrive_by=arrive_by,
            mode=mode,
            access=Mode(queries.access[row]),
            travel=self._travel,
            settings=self._settings,
        )

    def _ask_all(self, requests: Sequence[str]) -> list[_Answer]:
        pool = ThreadPoolExecutor(self._settings.slots)
        try:
            return list(pool.map(self._ask, requests))
        finally:
            pool.shutdown(cancel_futures=True)

    def _ask(self, request: str) -> _Answer:
        variables, found = json.loads(request), list[protocol.Itinerary]()
        for _ in range(self._settings.pages):
            page = self._client.page(variables)
            found, codes = found + page.itineraries, {error.code for error in page.routing_errors}
            if _TRY_LATER not in codes or not (variables := protocol.onward(variables, page)):
                break
        return _Answer([] if codes - _VERDICTS else found, codes)

    def _check(self, date: dt.date, queries: Queries, answers: dict[int, _Answer]) -> None:
        failed = {row: min(it.codes - _VERDICTS) for row, it in answers.items() if it.codes - _VERDICTS}
        if "OUTSIDE_SERVICE_PERIOD" in failed.values():
            raise RouterError(
                f"OpenTripPlanner has no timetable for {date}. Build it from the study's feeds, with "
                "transitServiceStart and transitServiceEnd in build-config.json around that date."
            )
        if len(answers) >= _FEWEST_TO_JUDGE and len(failed) > _MOST_FAILED * len(answers):
            raise RouterError(
                f"OpenTripPlanner failed on {len(failed):,} of {len(answers):,} trips "
                f"({next(iter(failed.values()))}). Build it from the study's map."
            )
        for row, code in failed.items():
            self._count(f"queries that got no itinerary, for {code}", queries, row)

    def _count(self, message: str, queries: Queries, row: int) -> None:
        ends = queries.from_lon[row], queries.from_lat[row], queries.to_lon[row], queries.to_lat[row]
        self._problems.add_one_more(
            "OpenTripPlanner", message, "{:.5f},{:.5f} to {:.5f},{:.5f}".format(*ends)
        )

    def _steps(self, date: dt.date, queries: Queries, row: int, answer: _Answer) -> list[list[Step]]:
        time_s, arrive_by, mode = int(queries.time_s[row]), queries.arrive_by[row], Mode(queries.mode[row])
        found = []
        for itinerary in answer.itineraries:
            if itinerary.has_a_ride:
                steps = self._matcher(date).steps(
                    itinerary, Mode(queries.access[row]), 0 if arrive_by else time_s
                )
            else:
                seconds = sum(leg.seconds for leg in itinerary.legs)
                seconds += self._travel.parking_s * (mode in ROAD_MODES)
                start_s, metres = time_s - seconds * arrive_by, sum(leg.distance for leg in itinerary.legs)
                is_too_far = mode == Mode.TRANSIT and seconds > 2 * self._travel.max_walk_minutes * MINUTE_S
                own = Mode.WALK if mode == Mode.TRANSIT else mode
                steps = [] if is_too_far else [Step(own, start_s, start_s + max(seconds, 1), metres)]
            if steps and not (arrive_by and itinerary.has_a_ride and steps[-1].end_s > time_s):
                found.append(steps)
        return found

    def _laid_out(self, options: list[tuple[int, list[Step]]], queries: Queries) -> Itineraries:
        if not options:
            return Itineraries.none()
        rows = [(option, *step) for option, (_, steps) in enumerate(options) for step in steps]
        columns = map(np.array, zip(*rows, strict=True))
        legs, query = Legs(*columns), np.array([row for row, _ in options])
        rides = legs[legs.mode == Mode.TRANSIT]
        mode, riding = np.array([int(steps[0].mode) for _, steps in options]), np.unique(rides.option)
        identity = keyed.key(mode)
        if len(riding):
            identity[riding] = identity_of_rides(rides, queries.access[query[riding]], self._city.timetable)
            mode[riding] = Mode.TRANSIT
        return Itineraries(Options.free(query, mode, identity), legs)


def _worth_offering(found: Itineraries, queries: Queries, *, alternatives: bool) -> Ints:
    """Return the rows of each query's distinct routes, quickest first."""
    seconds, rides = found.seconds_from_asked(queries), found.rides
    rows = np.lexsort((found.arrive_s - found.depart_s, rides, seconds, query := found.options.query))
    rows = rows[
        first_of_each(query[rows], found.options.identity[rows] if alternatives else keyed.key(rides[rows]))
    ]
    return rows[rank_within(query[rows]) < MOST_OPTIONS]

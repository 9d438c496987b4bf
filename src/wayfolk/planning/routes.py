"""Choose an itinerary at the moment of leaving, and find another after being left at a stop."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from wayfolk.core import keyed
from wayfolk.core.arrays import (
    Bools,
    Ints,
    best_within,
    group_offsets,
    is_among,
    is_first,
    offsets_of,
    spread,
)
from wayfolk.core.clock import MINUTE_S
from wayfolk.core.modes import Mode
from wayfolk.core.settings.changes import CloseRoad
from wayfolk.core.vocabulary import Activity
from wayfolk.planning import utility
from wayfolk.planning.choices import MODE_TOPICS, ChoiceSet, Decide, Decision, Offers
from wayfolk.planning.days import Days, Plans
from wayfolk.planning.journeys import Journeys
from wayfolk.planning.situation import Situation
from wayfolk.routing.itineraries import Itineraries, Queries
from wayfolk.routing.wording import route_names

_MOST_SLACK_S = 15 * MINUTE_S
_ON_WHEELS = [mode for mode in Mode if mode.network in (Mode.BICYCLE, Mode.CAR)]
_LONG_WALK_S = 12 * MINUTE_S
_LONGEST_WAY_ON_S = 150 * MINUTE_S


@dataclass(frozen=True)
class Routes:
    """Planned days, and the itineraries to choose from. Each one's query is the row of its trip in `days`."""

    days: Days
    options: Itineraries
    names: pl.Series

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        starts = offsets_of(np.array([len(part.days) for part in parts]))
        moved = [
            part.options.as_answers_to(part.options.options.query + int(start))
            for part, start in zip(parts, starts, strict=False)
        ]
        names = pl.concat([part.names for part in parts], rechunk=True)
        return cls(Days.concat([part.days for part in parts]), Itineraries.concat(moved), names)


def routes_for(situation: Situation, plans: Plans) -> Routes:
    """Return the morning's itinerary for each trip, and any other that still fits the rest of the day."""
    journeys, days, rows = situation.journeys, plans.days, np.flatnonzero(plans.days.mode == Mode.TRANSIT)
    ready_s = (days.depart_s - _leeway_s(days))[rows]
    ends, outside = (days.place[rows - 1], days.place[rows]), journeys.places.outside
    slack_s = np.minimum((days.end_s - days.start_s) // 2, _MOST_SLACK_S)
    latest_s = np.where(days.on_clock, days.due_s, days.arrive_s + slack_s)
    queries = journeys.queries(*ends, days.mode[rows], ready_s).within(latest_s[rows] - ready_s)
    others = journeys.router.route(journeys.date, queries, *(outside[it] for it in ends), alternatives=True)
    others = others.answering(rows)
    row = others.options.query
    earliest_s = journeys.hours.next_spell(days.place, days.activity, days.end_s)[0]
    fits = (earliest_s[row] <= others.arrive_s) & (others.arrive_s <= latest_s[row])
    options = Itineraries.concat([plans.itineraries, others[fits & (others.options.mode == Mode.TRANSIT)]])
    options = options[np.argsort(options.options.query, kind="stable")]
    return Routes(days.narrowed(), options.narrowed(), route_names(options, journeys.timetable))


def _leeway_s(days: Days) -> Ints:
    return _MOST_SLACK_S * ((days.mode == Mode.TRANSIT) & (np.roll(days.activity, 1) == Activity.HOME))


class RouteChooser:
    def __init__(self, situation: Situation, routes: Routes) -> None:
        days, journeys, really = routes.days, situation.journeys, situation.really
        self._days, self._people, self._journeys, self._really = (
            days,
            situation.people,
            journeys,
            really or journeys,
        )
        self._options, self._names, self._depart_s = routes.options, routes.names, routes.options.depart_s
        self._first = group_offsets(routes.options.options.query, len(days)).astype(np.int32)
        self.leeway_s = _leeway_s(days)
        """How much earlier each trip may start, for the sake of another route."""
        # A closed road is found out on the way, and a closed line at the stop.
        is_diverted = bool(really and really.city.scenario.surprises(really.date, CloseRoad))
        self._knows = is_diverted & is_among(days.mode, _ON_WHEELS)
        """By row: the trip is made with the city in mind as it really is."""

    def pick(self, origin: Ints, rows: Ints, ready_s: Ints, decide: Decide) -> Itineraries:
        """Return an itinerary from each place to each row's, in order. Its query is the index in `rows`.

        Someone who leaves too late for the last vehicle gets a lift.
        """
        days, (trip, option) = self._days, spread(first := self._first[rows], self._first[rows + 1] - first)
        holds = (days.mode[rows] != Mode.TRANSIT)[trip] | (self._depart_s[option] >= ready_s[trip])
        holds &= ((origin == days.place[rows - 1]) & ~self._knows[rows])[trip]
        options, names = (
            self._options[option[holds]].as_answers_to(trip[holds]),
            self._names[option[holds]],
        )

        left = np.delete(np.arange(len(rows)), trip[holds])
        for journeys, upset in (
            (self._journeys, left[~self._knows[rows[left]]]),
            (self._really, left[self._knows[rows[left]]]),
        ):
            if len(upset):
                queries = journeys.queries(
                    origin[upset], days.place[rows[upset]], days.mode[rows[upset]], ready_s[upset]
                )
                fresh = self._or_else_a_lift(
                    journeys, queries, journeys.places.outside[origin[upset]], rows[upset], alternatives=True
                ).answering(upset)
                options = Itineraries.concat([options, fresh])
                names = pl.concat([names, route_names(fresh, journeys.timetable)])

        order = np.argsort(options.options.query, kind="stable")
        has_choice = (days.mode[rows] == Mode.TRANSIT)[options.options.query[order]]
        chosen, open_to = order[~has_choice], order[has_choice]
        if len(open_to):
            taken = self._choose(options[open_to], names[open_to], origin, rows, ready_s, decide)
            chosen = np.concatenate([chosen, open_to[taken]])
        return options[chosen[np.argsort(options.options.query[chosen])]].narrowed()

    def reroute(self, stop: Ints, rows: Ints, ready_s: Ints, has_had_enough: Bools) -> Itineraries:
        """Return the quickest way on from each stop to each row's place, or else a lift."""
        places, stops, goal = self._journeys.places, self._journeys.timetable.stops, self._days.place[rows]
        origins = stops["lon"].to_numpy()[stop], stops["lat"].to_numpy()[stop]
        queries = Queries.between(
            origins,
            (places.lon[goal], places.lat[goal]),
            ready_s,
            mode=np.where(has_had_enough, Mode.CAR_PASSENGER, Mode.TRANSIT),
        )
        if self._really is not self._journeys:
            self._knows |= np.isin(self._days.person, self._days.person[rows]) & (
                self._days.mode == Mode.TRANSIT
            )
        starts_outside = self._really.router.is_outside(*origins)
        found = self._or_else_a_lift(self._really, queries, starts_outside, rows, alternatives=False)
        return found[best_within(found.options.query, -found.arrive_s)]

    def _or_else_a_lift(
        self, journeys: Journeys, queries: Queries, starts_outside: Bools, rows: Ints, *, alternatives: bool
    ) -> Itineraries:
        """Answer every query. Where even a car finds no street, the way is estimated as beyond the map."""
        ends_outside = journeys.places.outside[self._days.place[rows]]
        found = journeys.router.route(
            journeys.date,
            queries.within(_LONGEST_WAY_ON_S),
            starts_outside,
            ends_outside,
            alternatives=alternatives,
        )
        found = found[
            (queries.mode[found.options.query] != Mode.TRANSIT)
            | (found.seconds_from_asked(queries) <= _LONGEST_WAY_ON_S)
        ]
        # A driver in a hurry pays the toll.
        found = found[is_first(found.options.query) | (queries.mode[found.options.query] == Mode.TRANSIT)]
        queries.mode[queries.mode == Mode.TRANSIT] = Mode.CAR_PASSENGER
        for estimated in (False, True):
            if len(left := np.delete(np.arange(len(rows)), found.options.query)):
                outside = (ends[left] | estimated for ends in (starts_outside, ends_outside))
                found = Itineraries.concat(
                    [found, journeys.router.route(journeys.date, queries[left], *outside).answering(left)]
                )
        return found

    def _choose(
        self, options: Itineraries, names: pl.Series, origin: Ints, rows: Ints, ready_s: Ints, decide: Decide
    ) -> Ints:
        days, journeys, trip = self._days, self._journeys, options.options.query
        # Someone who is free to leave when it suits them minds only how far the arrival is off the plan.
        off_plan_s = np.abs(options.arrive_s - days.arrive_s[rows[trip]]) // 2
        idle_s = np.where(self.leeway_s[rows[trip]] > 0, off_plan_s, options.depart_s - ready_s[trip])
        queries = journeys.queries(origin, days.place[rows], days.mode[rows], ready_s)
        rated = journeys.rate(
            options, options.arrive_s - options.depart_s + idle_s, queries, days.activity[rows]
        )
        asked, choice = np.unique(trip, return_inverse=True)
        offers = Offers.of(
            choice,
            options.options.identity,
            utility.at_scale(rated.utility, Decision.ROUTE, journeys.prior),
            MODE_TOPICS[options.options.mode]
            | MODE_TOPICS[Mode.WALK] * (options.seconds_by(Mode.WALK) >= _LONG_WALK_S),
            subjects=journeys.lines_of(options, np.arange(len(options))).as_subjects(len(options)),
            minutes=(options.arrive_s - options.depart_s) / MINUTE_S,
            price=rated.price,
            distance_m=options.metres_by(Mode.WALK),
        )
        row, places = rows[asked], journeys.places
        person = days.person[row].astype(np.int64)
        key = keyed.key(
            self._people.key[person], places.identity[origin[asked]], places.identity[days.place[row]]
        )
        about = Activity.spell(days.activity[row]) + " at " + places.label[days.place[row]]
        about = about.set(pl.Series(days.activity[row] == Activity.HOME), "going home")
        cues = (
            key[:, None],
            ready_s[asked],
            places.position(days.place[row]),
            journeys.lines_of(options, choice),
        )
        return decide(
            ChoiceSet(Decision.ROUTE, journeys.date, person, key, about, offers, names, *cues)
        ).offer

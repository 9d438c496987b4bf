"""On random small timetables, the router must agree with a search that tries every ride."""

import math
import random
from collections import defaultdict

import numpy as np
import pytest

from wayfolk.core.clock import DAY_S, HOUR_S, hhmm
from wayfolk.core.modes import Mode
from wayfolk.routing.itineraries import Queries

from support.feeds import TUESDAY, east_m
from support.routers import query

STOPS = ("A", "B", "B2", "C", "C4", "D", "E", "E3")
DOORS = ("A", "B", "C", "D", "E")
# At this speed no walk between two stops takes whole minutes, so rounding never decides a connection.
WALK_KMH, MOST_RIDES = 4.4, 4


def walk_s(one, other):
    return abs(east_m(one) - east_m(other)) * 3.6 / WALK_KMH if one[0] == other[0] else math.inf


def random_trips(rng):
    """Lines may loop, ban boarding or alighting, and run past midnight. Their trips may overtake."""
    trips = []
    for line in range(rng.randint(3, 7)):
        stops = [rng.choice(STOPS)]
        while len(stops) < rng.randint(2, 6):
            stops.append(rng.choice([stop for stop in STOPS if stop[0] != stops[-1][0]]))
        marks = [rng.choice(["", "", "", "", "^", "$"]) for _ in stops]
        for _ in range(rng.randint(1, 5)):
            clock_s, calls = rng.choice([23 * HOUR_S, 23 * HOUR_S, 0]) + 60 * rng.randrange(90), []
            for stop, mark in zip(stops, marks, strict=True):
                dwell_s = 60 * rng.choice([0, 0, 2])
                calls.append((mark, stop, clock_s, clock_s + dwell_s))
                clock_s += dwell_s + 60 * rng.choice([0, 1, 3, 5, 20])
            trips.append((f"L{line}", calls))
    return trips


def random_rules(rng, served):
    pairs = [(one, other) for one in served for other in served if one[0] == other[0]]
    return {pair: rng.choice([math.inf, 90, 330]) for pair in pairs if rng.random() < 0.2}


def every_ride(trips):
    """Yield from, to, departure and arrival, on the day before, the day itself and the day after."""
    for _, calls in trips:
        for n, (mark, stop, _, depart_s) in enumerate(calls):
            for later_mark, later_stop, arrive_s, _ in calls[n + 1 :]:
                if mark != "$" and later_mark != "^":
                    for day_s in (-DAY_S, 0, DAY_S):
                        yield stop, later_stop, depart_s + day_s, arrive_s + day_s


def brute_force(rides, change_s, origin, destination, time_s):
    """Return the seconds to the earliest arrival for each number of rides that beats all smaller ones."""
    ready_s, best = {stop: time_s + walk_s(origin, stop) for stop in STOPS}, {}
    for count in range(1, MOST_RIDES + 1):
        alight_s = defaultdict(lambda: math.inf)
        for stop, later_stop, depart_s, arrive_s in rides:
            if depart_s >= ready_s[stop]:
                alight_s[later_stop] = min(alight_s[later_stop], arrive_s)
        seconds = min(alight_s[stop] + walk_s(stop, destination) for stop in STOPS) - time_s
        if seconds < min(best.values(), default=12 * HOUR_S):
            best[count] = seconds
        ready_s = {to: min(alight_s[stop] + change_s(stop, to) for stop in STOPS) for to in STOPS}
    return {count: seconds for count, seconds in best.items() if seconds <= min(best.values()) + 2 * HOUR_S}


@pytest.mark.parametrize("seed", range(40))
def test_router_finds_what_brute_force_finds(timetable, seed):
    rng = random.Random(seed)
    trips = random_trips(rng)
    rules = random_rules(rng, sorted({stop for _, calls in trips for _, stop, *_ in calls}))
    asker = timetable(
        "\n".join(
            " ".join([line, *(f"{mark}{stop} {hhmm(at)}/{hhmm(off)}" for mark, stop, at, off in calls)])
            for line, calls in trips
        ),
        travel={"walk_kmh": WALK_KMH, "max_rides": MOST_RIDES},
        transfers=[
            {"from_stop_id": one, "to_stop_id": other}
            | (
                {"transfer_type": 3}
                if math.isinf(least)
                else {"transfer_type": 2, "min_transfer_time": least}
            )
            for (one, other), least in rules.items()
        ],
    )
    asked = [
        (*rng.sample(DOORS, 2), rng.choice([1, 23, 24]) * HOUR_S + 60 * rng.randrange(-60, 60), arrive_by)
        for arrive_by in [False, True] * 20
    ]
    # Half a minute off the timetable's grain, so that rounding at the door decides nothing.
    asked = [(origin, goal, time_s + 30, arrive_by) for origin, goal, time_s, arrive_by in asked]
    queries = Queries.concat(
        [query(origin, goal, f"{hhmm(at)}:30", arrive_by=back) for origin, goal, at, back in asked]
    )
    found = asker.router.route(TUESDAY, queries)

    def change_s(one, other):
        return rules.get((one, other), walk_s(one, other))

    rides = list(every_ride(trips))
    rewound = [(to, stop, -arrive_s, -depart_s) for stop, to, depart_s, arrive_s in rides]
    for n, (origin, goal, time_s, arrive_by) in enumerate(asked):
        expected = (
            brute_force(rewound, lambda one, other: change_s(other, one), goal, origin, -time_s)
            if arrive_by
            else brute_force(rides, change_s, origin, goal, time_s)
        )
        mine = found[found.options.query == n]
        answers = dict(zip(mine.rides.tolist(), mine.seconds_from_asked(queries).tolist(), strict=True))
        assert answers == pytest.approx(expected, abs=2.5), asked[n]

    legs, names = found.legs, asker.city.timetable.stops["name"].to_numpy()
    follows = legs.option[1:] == legs.option[:-1]
    assert (legs.start_s[1:] >= legs.end_s[:-1])[follows].all()
    assert (legs.from_stop[1:] == legs.to_stop[:-1])[follows].all()
    taken = legs[legs.mode == Mode.TRANSIT]
    columns = names[taken.from_stop], names[taken.to_stop], taken.start_s, taken.end_s
    assert set(zip(*map(np.ndarray.tolist, columns), strict=True)) <= set(rides)

"""Staying seated while a vehicle goes on as another trip, and transfer rules for routes and trips."""

import datetime as dt
import math
import random
from dataclasses import replace

import numpy as np
import pytest

from wayfolk.city.weather import MILD
from wayfolk.core.clock import DAY_END_S, HOUR_S, hhmm
from wayfolk.core.modes import Mode
from wayfolk.core.settings.sections import Conditions
from wayfolk.routing.itineraries import Legs, Queries
from wayfolk.routing.wording import describe, route_names
from wayfolk.simulation.built_in_world import BuiltInWorld
from wayfolk.simulation.world import Departures, Event, Observations

from support.feeds import TUESDAY, feed_tables, in_blocks, linked
from support.routers import query

THROUGH_B = "One  A 08:00  B 08:10\nTwo  B 08:11  D 08:30\nTwo  B 09:11  D 09:30"
SLOW_CHANGE = {"from_stop_id": "B", "to_stop_id": "B", "transfer_type": 2, "min_transfer_time": 180}


def outcome(router, origin="A", destination="D", time="07:55", **options):
    found = router.itineraries(origin, destination, time, **options)
    return hhmm(found.legs.end_s[found.legs.mode == Mode.TRANSIT][-1]), found.rides.tolist()


@pytest.mark.parametrize(
    ("blocks", "links", "expected"),
    [
        ("xxy", [], ("08:30", [1])),
        ("xyz", [linked("t1", "t2")], ("08:30", [1])),
        ("xxy", [linked("t1", "t2", 5)], ("09:30", [2])),
        ("xxy", [linked("t1", "t3")], ("09:30", [1])),
        ("xyx", [], ("09:30", [2])),
    ],
)
def test_staying_seated_takes_no_time_and_is_no_change(timetable, blocks, links, expected):
    router = timetable(THROUGH_B, trips=in_blocks(THROUGH_B, *blocks), transfers=[SLOW_CHANGE, *links])
    assert outcome(router) == expected


def test_block_that_cannot_be_one_vehicle_is_ignored_and_reported(timetable):
    text = THROUGH_B + "\nTwo  C 09:00  D 09:20"
    router = timetable(text, trips=in_blocks(text, *"xxxx"), transfers=[SLOW_CHANGE])
    assert outcome(router) == ("09:30", [2])
    assert [it.examples for it in router.city.problems if "blocks were ignored" in it.message] == [["x"]]


def test_nobody_stays_seated_while_the_vehicle_runs_empty_to_another_stop(timetable):
    text = "One  A 08:00  B 08:10\nTwo  C 08:20  D 08:30"
    assert timetable(text, trips=in_blocks(text, *"xx")).best("A", "D", "07:55") is None


def test_block_is_made_of_the_trips_that_run_on_the_day(timetable):
    text = "One  A 08:00  B 08:10\nTwo  B 08:11  D 08:30\nTwo  B 08:12  D 08:35"
    trips, daily = in_blocks(text, *"xxx"), feed_tables(text)["calendar"][0]
    trips[1]["service_id"], trips[2]["service_id"] = "usual", "special"
    dates = [("usual", 20240306, 2), ("special", 20240306, 1)]
    router = timetable(
        text,
        trips=trips,
        calendar=[daily, daily | {"service_id": "usual"}],
        calendar_dates=[dict(zip(("service_id", "date", "exception_type"), it, strict=True)) for it in dates],
    )
    assert [outcome(router, date=TUESDAY + dt.timedelta(n)) for n in (0, 1)] == [
        ("08:30", [1]),
        ("08:35", [1]),
    ]


def test_linked_trip_may_belong_to_the_next_service_day(timetable):
    router = timetable("One  A 23:40  B 24:10\nTwo  B 00:11  D 00:30", transfers=[linked("t1", "t2")])
    assert outcome(router, time="23:30") == ("24:30", [1])


def test_one_vehicle_goes_through_several_trips_and_stops_closed_to_passengers(timetable):
    text = "One  A 08:00  ^B 08:10\nTwo  $B 08:10  C 08:20\nThree  C 08:22  D 08:30"
    router = timetable(text, trips=in_blocks(text, *"xxx"), travel={"max_rides": 1})
    for found in (
        router.itineraries("A", "D", "07:55"),
        router.itineraries("A", "D", "09:00", arrive_by=True),
    ):
        assert found.legs.stays_seated.tolist() == [False, False, True, True, False]
    assert route_names(found, router.city.timetable).item() == (
        "bus One: A > B; stay on as bus Two: B > C; stay on as bus Three: C > D"
    )
    steps = describe(found, 0, router.city.timetable)
    assert steps[2] == "08:10  Stay on as it becomes bus Two from B to C, 10 minutes."
    rides = found.legs[1:4]
    assert (
        router.city.service_on(TUESDAY)
        .carries(rides.runs, rides.from_halt, rides.to_halt, rides.stays_seated)
        .all()
    )


def test_seated_passenger_cannot_miss_the_next_trip(timetable):
    router = timetable("One  A 07:10  B 08:10\nTwo  B 08:10  D 08:30", transfers=[linked("t1", "t2")])
    seated = router.itineraries("A", "D", "07:00")
    changing = replace(seated, legs=Legs(*list(seated.legs.columns().values())[:11]))
    trouble = {"line": "One", "factor": 10}
    world = BuiltInWorld(router.city, Conditions(cancellations=0, troubles=[trouble]), seed=0, weight=1)
    world.begin(TUESDAY, MILD)
    people, times_s = np.arange(2), np.full(2, 7 * HOUR_S)
    leaving = Departures(
        people, times_s, times_s, 0 * people, np.zeros((2, 2, 2)), seated.concat([seated, changing])
    )
    ticks = [world.advance(leaving)]
    while ticks[-1][0] < DAY_END_S:
        ticks.append(world.advance(Departures.none()))
    seen = Observations.concat([observations for _, observations in ticks])
    stories = [" ".join(Event(event).label for event in seen.event[seen.person == n]) for n in people]
    assert stories == ["moved waited rode rode moved arrived", "moved waited rode missed"]
    rode = seen[(seen.person == 0) & (seen.event == Event.RODE)]
    assert rode.start_s[1] == rode.end_s[0]


@pytest.mark.parametrize(
    ("rule", "arrival"),
    [
        ({"from_route_id": "One", "to_route_id": "Two", "transfer_type": 1}, "08:30"),
        ({"from_trip_id": "t1", "to_trip_id": "t2", "min_transfer_time": 60}, "08:30"),
        ({"to_trip_id": "t3", "min_transfer_time": 60}, "09:30"),
        ({"from_route_id": "Two", "min_transfer_time": 60}, "09:30"),
        ({"from_route_id": "Gone", "min_transfer_time": 60}, "09:30"),
    ],
)
def test_rule_for_a_route_or_trip_overrules_the_stops_for_that_alone(timetable, rule, arrival):
    narrow = {"from_stop_id": "B", "to_stop_id": "B", "transfer_type": 2} | rule
    assert outcome(timetable(THROUGH_B, transfers=[SLOW_CHANGE, narrow])) == (arrival, [2])


def test_rules_for_too_many_trips_at_a_station_are_dropped_and_reported(timetable, empty_cache, monkeypatch):
    monkeypatch.setattr("wayfolk.city.gtfs.transfers.MAX_TRIPS_NAMED", 1)
    router = timetable(
        THROUGH_B, transfers=[SLOW_CHANGE, linked("t1", "t2", 1) | {"from_stop_id": "B", "to_stop_id": "B"}]
    )
    assert outcome(router) == ("09:30", [2])
    assert [it.examples for it in router.city.problems if "particular trips" in it.message] == [["line 3"]]


def random_feed(rng):
    """Return trips as (id, line, calls), the links between them, and rules, the most specific first."""
    courses, trips = [rng.sample("ABCDE", rng.randint(2, 3)) for _ in range(7)], []
    for number in range(1, 29):
        line, minutes = number % 7, np.cumsum([rng.randrange(480, 560), *rng.choices(range(3, 9), k=2)])
        trips.append((f"t{number}", f"L{line}", list(zip(courses[line], 60 * minutes, strict=False))))
    meetings = [
        (one, other, stop, leaves_s - arrives_s)
        for one in trips
        for other in trips
        for stop, arrives_s in one[2][1:]
        for there, leaves_s in other[2][:-1]
        if there == stop and 0 <= leaves_s - arrives_s < 1200
    ]
    links = {
        (a[0], b[0]) for a, b, stop, _ in meetings if a[2][-1][0] == stop == b[2][0][0] and rng.random() < 0.4
    }
    rules = {}
    for one, other, stop, _ in rng.sample(meetings, len(meetings) // 3):
        rank, (first, second) = rng.choice(list(enumerate([(0, 0), (0, 1), (1, 1)])))
        rules[rank, stop, one[first], other[second]] = rng.choice([math.inf, 60, 900])
    return trips, links, dict(sorted(rules.items()))


def earliest_arrivals(trips, links, rules, origin, goal, time_s):
    """Try every call of every trip, for one vehicle, two and three."""

    def change_s(one, other, stop):
        fitting = (least for (_, at, a, b), least in rules.items() if at == stop and a in one and b in other)
        return next(fitting, 300)

    boarded = {
        (n, k)
        for n, it in enumerate(trips)
        for k, (at, s) in enumerate(it[2][:-1])
        if at == origin and s >= time_s
    }
    best = {}
    for vehicles in (1, 2, 3):
        for _ in trips:
            boarded |= {(int(b[1:]) - 1, 0) for a, b in links for n, _ in boarded if trips[n][0] == a}
        alighted = {(n, *call) for n, k in boarded for call in trips[n][2][k + 1 :]}
        arrive_s = min((s for _, at, s in alighted if at == goal), default=math.inf)
        if arrive_s < min(best.values(), default=math.inf):
            best[vehicles] = arrive_s
        boarded = {
            (m, k)
            for n, stop, arrives_s in alighted
            for m, other in enumerate(trips)
            for k, (at, leaves_s) in enumerate(other[2][:-1])
            if at == stop and leaves_s >= arrives_s + change_s(trips[n], other, stop)
        }
    return best


@pytest.mark.parametrize("seed", range(8))
def test_router_finds_what_brute_force_finds_with_links_and_narrow_rules(timetable, seed):
    trips, links, rules = random_feed(random.Random(seed))
    rows = [linked(*link) for link in sorted(links)]
    for (_, stop, *names), least in rules.items():
        row = {"from_stop_id": stop, "to_stop_id": stop}
        for side, name in zip(("from", "to"), names, strict=True):
            row[f"{side}_{'trip' if name[0] == 't' else 'route'}_id"] = name
        rows.append(row | ({"transfer_type": 3} if math.isinf(least) else {"min_transfer_time": least}))
    text = "\n".join(" ".join([line, *(f"{at} {hhmm(s)}" for at, s in calls)]) for _, line, calls in trips)
    router = timetable(text, transfers=rows, travel={"max_rides": 3, "change_s": 300}).router

    pairs = [(one, other) for one in "ABCDE" for other in "ABCDE" if one != other]
    forward = router.route(TUESDAY, Queries.concat([query(*pair, "07:59") for pair in pairs]))
    backward = router.route(
        TUESDAY, Queries.concat([query(*pair, "10:00", arrive_by=True) for pair in pairs])
    )
    for n, pair in enumerate(pairs):
        mine, back = (found[found.options.query == n] for found in (forward, backward))
        expected = earliest_arrivals(trips, links, rules, *pair, 8 * HOUR_S)
        assert dict(zip(mine.rides, mine.arrive_s, strict=True)) == pytest.approx(expected, abs=2), pair
        assert min(back.rides, default=None) == min(expected, default=None)
        for vehicles, depart_s in zip(back.rides, back.depart_s, strict=True):
            assert vehicles in earliest_arrivals(trips, links, rules, *pair, depart_s)
            assert vehicles < min(earliest_arrivals(trips, links, rules, *pair, depart_s + 30), default=9)

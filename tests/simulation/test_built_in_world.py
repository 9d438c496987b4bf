import datetime as dt
import itertools

import numpy as np
import pytest

from wayfolk.city.weather import MILD, Weather
from wayfolk.core import keyed
from wayfolk.core.clock import DAY_END_S, DAY_START_S, hhmm, read_clock_s
from wayfolk.core.errors import InputError
from wayfolk.core.modes import Mode
from wayfolk.core.settings.sections import Conditions
from wayfolk.routing.itineraries import Itineraries
from wayfolk.simulation.built_in_world import BuiltInWorld
from wayfolk.simulation.loads import Loads
from wayfolk.simulation.world import Departures, Event, Observations

from support.feeds import TUESDAY
from support.maps import lon_lat

CALM = {"delays": 0, "cancellations": 0, "capacity": False, "congestion": False}
WET = Weather(MILD.rain_mm + 5, MILD.temperature_c)


@pytest.fixture
def asker(timetable):
    return timetable("One  A 08:00  B 08:20  C 08:40")


def world_of(asker, weight=1, **conditions):
    return BuiltInWorld(asker.city, Conditions(**CALM | conditions), seed=0, weight=weight)


def live(world, itineraries, times, date=TUESDAY, weather=MILD):
    """Person n sets off at the nth time, on the nth itinerary or else on the only one."""
    people = np.arange(len(times))
    ends = np.tile([lon_lat(0), lon_lat(5000)], (len(times), 1, 1))
    depart_s = np.array(list(map(read_clock_s, times)))
    leaving = Departures(people, depart_s, depart_s, 0 * people, ends, itineraries[people % len(itineraries)])
    world.begin(date, weather)
    world.expect(leaving.itineraries)
    now_s, seen = DAY_START_S, []
    while now_s < DAY_END_S:
        now_s, new = world.advance(leaving if now_s == DAY_START_S else Departures.none())
        assert (new.end_s <= now_s).all()
        seen.append(new)
    return Observations.concat(seen)


def story(seen, person=0):
    its = seen[seen.person == person]
    return [f"{Event(event).label} {hhmm(end_s)}" for event, end_s in zip(its.event, its.end_s, strict=True)]


@pytest.fixture
def bus_trip(asker):
    """The stop is a walk of five minutes away."""
    return asker.itineraries((-399, 0), (5079, 0), "07:50")


def test_calm_world_keeps_the_timetable_and_each_step_is_observed(asker, bus_trip):
    seen = live(world_of(asker), bus_trip, ["07:50"])
    assert story(seen) == ["moved 07:55", "waited 08:00", "rode 08:20", "moved 08:21", "arrived 08:21"]


def test_whoever_misses_the_bus_or_finds_it_cancelled_is_left_at_the_stop(asker, bus_trip):
    assert story(live(world_of(asker), bus_trip, ["07:58"])) == ["moved 08:03", "missed 08:03"]
    assert story(live(world_of(asker, cancellations=1), bus_trip, ["07:50"])) == [
        "moved 07:55",
        "cancelled 08:04",
    ]


def test_full_bus_takes_people_in_order_of_arrival_and_then_of_id(asker, bus_trip):
    seen = live(world_of(asker, capacity=True), bus_trip, ["07:52"] * 71 + ["07:51"])
    assert seen.person[seen.event == Event.REFUSED].tolist() == [69, 70]
    assert set(seen.crowding[seen.event == Event.RODE]) == {1}


def test_room_is_free_again_where_people_get_off(asker):
    trips = type(asker.itineraries("A", "B")).concat(
        [asker.itineraries(*ends, "07:50") for ends in ("AB", "BC")]
    )
    seen = live(world_of(asker, capacity=True), trips[np.repeat([0, 1], [70, 71])], ["07:50"] * 141)
    assert seen.person[seen.event == Event.REFUSED].tolist() == [140]


def test_delays_build_up_along_the_run_and_grow_with_rain_and_trouble(asker):
    def delays_s(weather=MILD, **conditions):
        world, trip = world_of(asker, delays=1, **conditions), asker.itineraries("A", "C", "07:50")
        days = [live(world, trip, ["07:50"], TUESDAY + dt.timedelta(n), weather) for n in range(10)]
        rides = Observations.concat([seen[seen.event == Event.RODE] for seen in days])
        return np.array([rides.start_s - rides.scheduled_start_s, rides.end_s - rides.scheduled_end_s])

    at_start, at_end = usual = delays_s()
    assert (at_end > at_start).all()
    assert len(set(at_end)) == 10
    np.testing.assert_array_equal(delays_s(), usual)
    assert delays_s(WET)[1] == pytest.approx(1.5 * at_end, abs=2)
    troubled = delays_s(trouble=[{"line": "One", "factor": 4, "until": TUESDAY}])[1]
    assert troubled == pytest.approx([4 * at_end[0], *at_end[1:]], abs=4)


def test_unknown_line_gets_a_suggestion(asker):
    with pytest.raises(InputError, match="no line called 'Onee'"):
        world_of(asker, trouble=[{"line": "Onee"}])


@pytest.mark.parametrize("weight", [1, 5, 115])
@pytest.mark.parametrize(("demand", "crowding", "refused"), [(21, 0.31, 0), (280, 1, 0.75)])
def test_loads_do_not_depend_on_the_size_of_the_sample(timetable, weight, demand, crowding, refused):
    """On average, `demand` people want each of 180 buses. Several samples are drawn of them."""
    times = [hhmm(6 * 3600 + 300 * n) for n in range(181)]
    asker = timetable("\n".join(f"One  A {start}  B {end}" for start, end in itertools.pairwise(times)))
    legs = Itineraries.concat([asker.itineraries("A", "B", start) for start in times[:-1]]).legs
    buses, service, dice, found = (
        legs[legs.mode == Mode.TRANSIT],
        asker.city.service_on(TUESDAY),
        np.random.default_rng(0),
        [],
    )
    for sample in range(1 + weight // 4):
        rides = buses[np.arange(180).repeat(dice.poisson(demand / weight, 180))]
        loads = Loads(asker.city.timetable, service, np.full(len(service.runs), 70.0), weight=weight)
        loads.expect(rides)
        found += loads.board(rides, keyed.key(sample, np.arange(len(rides)))).tolist()
    assert np.nanmean(found) == pytest.approx(crowding, abs=0.06)
    assert np.isnan(found).mean() == pytest.approx(refused, abs=0.15 if refused else 0.02)


def test_handful_who_stand_for_a_city_do_not_fill_a_bus(asker, bus_trip):
    world = world_of(asker, weight=20_000, capacity=True)
    assert Event.REFUSED not in live(world, bus_trip, ["07:50"] * 3).event

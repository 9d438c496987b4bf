"""Changes to a tiny timetable, as the router and the world see them."""

import datetime as dt

import pytest

from wayfolk.city.scenario.apply import apply_changes
from wayfolk.city.scenario.lookup import routes_called, stop_called
from wayfolk.city.scenario.notices import notices_of
from wayfolk.city.weather import MILD
from wayfolk.core.errors import InputError
from wayfolk.core.problems import Problems
from wayfolk.core.settings.changes import as_change, read_scenario
from wayfolk.core.settings.sections import Conditions
from wayfolk.simulation.vehicles import Fleet

from support.feeds import TUESDAY, feed_tables
from support.routers import Asker

TIMETABLE = """
    One  A 08:00  B 08:10  C 08:20  D 08:30
    One  A 09:00  B 09:10  C 09:20  D 09:30
    One  A 10:00  B 10:10  C 10:20  D 10:30
    Two  A 11:00  D 11:50
"""


@pytest.fixture
def changed(timetable, tmp_path):
    """Return a router for the timetable under the changes. Each is TOML, with semicolons for line ends."""
    city = timetable(TIMETABLE).city

    def changed(*changes):
        (tmp_path / "scenario.toml").write_text(
            "".join(f"[[change]]\n{it.replace('; ', chr(10))}\n" for it in changes)
        )
        return Asker(apply_changes(city, read_scenario(tmp_path / "scenario.toml"), [TUESDAY], Problems()))

    return changed


@pytest.mark.parametrize(
    ("change", "question", "answer"),
    [
        ("kind = 'close_line'; line = 'one'", "A D 07:50", "Two A 11:00 > D 11:50"),
        ("kind = 'close_line'; line = 'One'; hours = '08:15-09:05'", "A D 07:50", "One A 10:00 > D 10:30"),
        (
            f"kind = 'close_line'; line = 'One'; until = {TUESDAY - dt.timedelta(1)}",
            "A D 07:50",
            "One A 08:00 > D 08:30",
        ),
        ("kind = 'close_line'; line = 'One'; between = ['C', 'B']", "A D 07:50", "Two A 11:00 > D 11:50"),
        ("kind = 'close_line'; line = 'One'; between = ['C', 'B']", "C D 07:50", "One C 08:20 > D 08:30"),
        ("kind = 'close_stop'; stop = 'B'; hours = '08:00-09:00'", "B D 07:50", "One B 09:10 > D 09:30"),
        ("kind = 'close_stop'; stop = 'B'", "A C 07:50", "One A 08:00 > C 08:20"),
        ("kind = 'headway'; line = 'One'; minutes = 20", "A D 08:01", "One A 08:20 > D 08:50"),
        (
            "kind = 'headway'; line = 'One'; minutes = 10; hours = '08:00-09:00'",
            "A D 08:41",
            "One A 08:50 > D 09:20",
        ),
        (
            "kind = 'headway'; line = 'One'; minutes = 10; hours = '08:00-09:00'",
            "A D 09:01",
            "One A 10:00 > D 10:30",
        ),
        ("kind = 'headway'; line = 'One'; factor = 2", "A D 08:01", "One A 10:00 > D 10:30"),
        ("kind = 'headway'; line = 'One'; factor = 0.5", "A D 08:01", "One A 08:30 > D 09:00"),
        ("kind = 'speed'; factor = 2", "A D 07:50", "One A 08:00 > D 08:15"),
        ("kind = 'speed'; line = 'Two'; factor = 5", "A D 10:01", "Two A 11:00 > D 11:10"),
        ("kind = 'delay'; minutes = 7; hours = '08:05-08:40'", "A D 07:50", "One A 08:00 > D 08:37"),
    ],
)
def test_router_sees_the_change(changed, change, question, answer):
    assert changed(change).best(*question.split()) == answer


def test_replacement_buses_bridge_the_closed_part(changed):
    asker = changed("kind = 'close_line'; line = 'One'; between = ['B', 'C']; replacement_minutes = 5")
    assert [ride.split()[0] for ride in asker.best("A", "D", "07:50").split(", ")] == [
        "One",
        "replacement",
        "One",
    ]


def test_new_line_runs_both_ways_in_its_hours(changed):
    asker = changed(
        "kind = 'add_line'; name = 'X'; stops = ['A', 'D']; minutes = 15; kmh = 60; hours = '06:00-07:00'"
    )
    assert asker.best("D", "A", "06:01").startswith("X D 06:15 > A")
    assert asker.best("A", "D", "06:50") == "One A 08:00 > D 08:30"


@pytest.mark.parametrize(
    ("change", "is_cancelled", "late_minutes"),
    [
        ("kind = 'close_line'; line = 'One'; between = ['B', 'C']", True, 0),
        ("kind = 'close_stop'; stop = 'D'", True, 0),
        ("kind = 'close_stop'; stop = 'B'", False, 0),
        ("kind = 'delay'; minutes = 7", False, 7),
    ],
)
def test_surprise_is_planned_without_and_met_in_the_world(changed, change, is_cancelled, late_minutes):
    city = changed(f"{change}; announced = false").city
    legs = Asker(city.as_known()).itineraries("A", "D", "07:50").legs
    ride = legs[legs.trip >= 0][:1]
    _, end_s, never_comes = Fleet(
        city, TUESDAY, MILD, Conditions(delays=0, cancellations=0), seed=0, weight=1
    ).runs(ride)
    assert (ride.start_s[0], never_comes[0], (end_s - ride.end_s)[0]) == (
        8 * 3600,
        is_cancelled,
        60 * late_minutes,
    )
    assert not city.scenario.surprises(TUESDAY + dt.timedelta(1))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("kind = 'close_lines'", "change 1: .* Did you mean 'close_line'"),
        ("kind = 'close_line'; line = 'Onee'", r"Change 1 \(close_line\): .* Did you mean 'One'"),
        ("kind = 'close_line'; lines = 'One'", "Did you mean 'line'"),
        ("kind = 'close_stop'; stop = 'Z'", "Use one of: A, B, C, D"),
        ("kind = 'close_line'; line = 'Two'; between = ['A', 'B']", "It calls at: A, D"),
        ("kind = 'fare'", "Give either price or factor"),
        ("kind = 'delay'; minutes = 5; hours = '9-10'", "Write it as 07:00-09:30"),
        ("kind = 'delay'; minutes = 5; hours = '10:00-09:00'", "must end after it starts"),
        ("kind = 'add_line'; name = 'X'; minutes = 5; stops = ['A', '80,10']", "longitude first"),
    ],
)
def test_faulty_change_is_named_with_its_remedy(changed, change, message):
    with pytest.raises(InputError, match=message):
        changed(change)


def test_name_of_several_lines_or_distant_stops_is_refused_and_an_id_settles_it(timetable):
    tables = feed_tables("One A 08:00 B 08:10\nTwo C 09:00 D 09:10")
    tables["routes"][1] |= {"route_short_name": "One", "route_type": 0}
    tables["stops"][0]["stop_name"] = tables["stops"][3]["stop_name"] = "Church"
    tables["routes"][0]["route_id"] = tables["trips"][0]["route_id"] = "r1"
    ours = timetable("One A 08:00 B 08:10", **tables).city.timetable
    with pytest.raises(InputError, match=r"Several lines are called 'One'.*:r1 .bus One"):
        routes_called("One", ours)
    with pytest.raises(InputError, match="2 places are called 'church'"):
        stop_called("church", ours)
    assert [routes_called(name, ours).sum() for name in ("tram One", "r1", "feed0:Two")] == [1, 1, 1]
    assert stop_called("D", ours).sum() == 1


@pytest.mark.parametrize(
    ("change", "options", "service"),
    [
        ({"kind": "headway", "factor": 2}, -1, -1),
        ({"kind": "headway", "factor": 1.5}, 0, -1),
        ({"kind": "headway", "factor": 0.5}, 0, 1),
        ({"kind": "headway", "minutes": 10}, 0, 0),
        ({"kind": "speed", "factor": 0.8}, 0, -1),
        ({"kind": "fare", "factor": 0.5}, 0, 1),
        ({"kind": "delay", "minutes": 5}, 0, -1),
    ],
)
def test_change_knows_whether_it_is_for_the_worse(town_study, change, options, service):
    [it] = town_study(change=[change]).changes
    assert (it.options_added, it.service_gained) == (options, service)


def test_only_what_everyone_has_heard_is_a_notice(prepared):
    news = [{"kind": "news", "text": "A rumour.", "share": 0.3}]
    facts = [{"text": "Sam is ill."}, {"text": "Samba festival today."}]
    changed = prepared.changed(change=news, fact=facts)
    assert [it.text for it in notices_of(changed.study, changed.town.city.scenario)] == [
        "Samba festival today."
    ]


@pytest.mark.parametrize(
    ("change", "days", "warning"),
    [
        ({"kind": "close_line", "line": "Two"}, 1, "has no service"),
        ({"kind": "close_line", "line": "Two"}, 2, None),
        ({"kind": "close_line", "line": "Two", "until": TUESDAY}, 2, "has no service"),
        ({"kind": "close_line", "line": "One", "from": TUESDAY + dt.timedelta(1)}, 1, "holds on none"),
        ({"kind": "close_line", "line": "New"}, 1, None),
        ({"kind": "close_stop", "stop": "C"}, 1, "has no service"),
        ({"kind": "close_stop", "stop": "B"}, 1, None),
        ({"kind": "headway", "line": "Two", "minutes": 5}, 1, "has no service"),
        ({"kind": "speed", "line": "Two", "factor": 2}, 1, "has no service"),
        ({"kind": "delay", "line": "Two", "minutes": 5}, 1, "has no service"),
        ({"kind": "fare", "line": "Two", "price": 0}, 1, "has no service"),
        ({"kind": "fare", "price": 0}, 1, None),
    ],
)
def test_change_that_meets_no_vehicle_is_warned_of(timetable, change, days, warning):
    text, dates = "One A 08:00 B 08:10\nTwo B 05:00 C 05:10", [TUESDAY, TUESDAY + dt.timedelta(1)][:days]
    [daily], (one, two) = (feed_tables(text)[name] for name in ("calendar", "trips"))
    calendar = [daily, daily | {"service_id": "later", "tuesday": 0}]
    city = timetable(text, calendar=calendar, trips=[one, two | {"service_id": "later"}]).city
    new_line = {"kind": "add_line", "name": "New", "stops": ["A", "B"], "minutes": 30}
    apply_changes(city, [as_change(new_line), as_change(change)], dates, problems := Problems())
    assert [warning in it.message for it in problems.found] == [True] * bool(warning)

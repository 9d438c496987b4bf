"""OpenTripPlanner, against its real schemas and a stand-in server."""

import datetime as dt
import itertools
import json
from contextlib import ExitStack

import graphql
import pytest

from wayfolk import Study, run
from wayfolk.core.errors import InputError, RouterError
from wayfolk.core.modes import Mode
from wayfolk.core.problems import Problems
from wayfolk.routing.itineraries import Queries
from wayfolk.routing.otp import protocol
from wayfolk.routing.otp.router import routers_for

from support.audit import days_with_gaps, rides_not_in_feed
from support.feeds import TUESDAY, feed_tables
from support.otp import REFERENCE, Planner, schema, serving
from support.routers import query

pytestmark = pytest.mark.skipif(not REFERENCE.is_dir(), reason=f"no schemas in {REFERENCE}")

LINES = """
    Local    A 08:00  B 08:20  C 08:40
    Local    A 08:10  B 08:30  C 08:50
    Branch   C2 08:55  D 09:10
    Evening  E 20:30  F 20:50
"""


@pytest.fixture
def otp(timetable, empty_cache, monkeypatch):
    """Return an asker whose router is the stand-in, with `server` and `problems` on it."""
    monkeypatch.setattr("wayfolk.routing.otp.client._FIRST_PAUSE_S", 0)
    with ExitStack() as stack:

        def build(*spoil, lines=LINES, theirs=None, files=None, **settings):
            asker = timetable(lines, **files or {})
            asker.server, asker.problems = (
                Planner(timetable(theirs).city if theirs else asker.city, *spoil),
                Problems(),
            )
            study = Study(
                osm="-", gtfs="-", otp={"url": stack.enter_context(serving(asker.server))} | settings
            )
            asker.router = routers_for(study, asker.router, asker.city, asker.problems)(asker.city)
            return asker

        yield build


def failing_with(code, *, keeps_the_walk=True):
    def spoil(arguments, connection):
        walks = [it for it in connection["edges"] if keeps_the_walk and len(it["node"]["legs"]) == 1]
        connection |= {"routingErrors": [{"code": code, "description": "So it is."}], "edges": walks}

    return spoil


@pytest.mark.parametrize("release", ["2.7.0", "2.9.0"])
def test_every_request_is_valid_under_the_real_schema(release):
    study, document = Study(osm="-", gtfs="-"), graphql.parse(protocol.QUERY)
    page = protocol.Page(routingErrors=[], pageInfo={"startCursor": "a", "endCursor": "b"}, edges=None)
    assert [
        graphql.validate(schema(release), it) for it in (document, graphql.parse(protocol.GRAPH_QUERY))
    ] == [[], []]
    for mode in Mode:
        for access, arrive_by in ((Mode.WALK, False), (Mode.BICYCLE, True), (Mode.CAR, False)):
            options = {"mode": mode, "access": access, "arrive_by": arrive_by, "travel": study.travel}
            first = protocol.variables_for(
                (1, 2, 3, 4), dt.datetime.now(dt.UTC), settings=study.otp, **options
            )
            for variables in (first, protocol.onward(first, page)):
                assert (
                    graphql.execute_sync(schema(release), document, variable_values=variables).errors is None
                )


def test_times_of_otps_own_serialiser_are_read():
    reply = json.loads((REFERENCE / "planConnection-extended.reply.json").read_text())
    leg = reply["data"]["planConnection"]["edges"][0]["node"]["legs"][1]
    assert protocol.Time.model_validate(leg["start"]).scheduled_time == dt.datetime(
        2020, 2, 2, 10, 51, tzinfo=dt.UTC
    )


def test_itinerary_with_a_change_is_the_built_in_routers_own(otp):
    asker = otp()
    theirs, ours = (it.route(TUESDAY, query("A", "D", "08:05")) for it in (asker.router, asker.server.router))
    assert {name: it.round().tolist() for name, it in theirs.legs[:-1].columns().items()} == {
        name: it.round().tolist() for name, it in ours.legs[:-1].columns().items()
    }
    assert theirs.options.identity.tolist() == ours.options.identity.tolist()


def test_one_route_at_successive_departures_is_one_option(otp):
    assert otp().all("A", "C", "07:55", alternatives=True) == ["Local A 08:00 > C 08:40"]


def test_summer_time_is_asked_with_its_offset_and_read_back_from_utc(otp):
    asker = otp()
    assert asker.best("A", "C", "08:05", date=dt.date(2024, 7, 2)) == "Local A 08:10 > C 08:50"
    assert asker.server.asked[0]["dateTime"] == {"earliestDeparture": "2024-07-02T08:05:00+01:00"}


def test_only_the_first_colon_ends_the_feeds_prefix(otp):
    tables = feed_tables(LINES)
    for row in (*tables["trips"], *tables["stop_times"], *tables["stops"]):
        row |= {name: f"line:{row[name]}" for name in ("trip_id", "stop_id") if name in row}
    assert otp(files=tables).best("A", "C", "07:55") == "Local A 08:00 > C 08:40"


def test_it_pages_on_to_a_later_ride_and_back_to_an_earlier_one_but_not_for_ever(otp):
    asker = otp()
    assert asker.best("E", "F", "18:00") == "Evening E 20:30 > F 20:50"
    assert asker.best("E", "F", "22:00", arrive_by=True) == "Evening E 20:30 > F 20:50"
    assert asker.best("E", "F", "12:00") is None
    assert [next(filter(it.get, ("after", "before")), "") for it in asker.server.asked] == [
        *("", "after", "after"),
        *("", "before"),
        *("", "after", "after"),
    ]


def test_same_request_is_made_once_within_a_batch_and_across_them(otp):
    asker, twins = otp(), Queries.concat([query("A", "C", "07:55:10"), query("A", "C", "07:55:50")])
    assert [len(asker.router.route(TUESDAY, twins)) for _ in range(2)] == [2, 2]
    assert len(asker.server.asked) == 1


def test_streets_are_built_in_unless_asked_for(otp):
    assert (asker := otp()).best("A", "B", mode=Mode.CAR) == "car"
    assert asker.server.asked == []
    assert (asker := otp(modes=["car"])).best("A", "B", mode=Mode.CAR_PASSENGER) == "car_passenger"
    assert asker.server.asked[0]["modes"]["direct"] == ["CAR"]


@pytest.mark.parametrize(
    "code", ["NO_TRANSIT_CONNECTION", "NO_STOPS_IN_RANGE", "WALKING_BETTER_THAN_TRANSIT"]
)
def test_verdict_on_the_city_leaves_the_walk_that_otp_itself_gives(otp, code):
    asker = otp(failing_with(code))
    assert (asker.all("A", "A3"), asker.problems.found) == (["walk"], [])


@pytest.mark.parametrize("code", ["NO_TRANSIT_CONNECTION", "NO_STOPS_IN_RANGE"])
def test_no_ride_is_not_made_into_a_walk(otp, code):
    assert otp(failing_with(code, keeps_the_walk=False)).all("A", "A3") == []


def test_points_too_close_for_otp_are_walked(otp):
    assert otp(failing_with("WALKING_BETTER_THAN_TRANSIT", keeps_the_walk=False)).all("A", (3, 0)) == ["walk"]


@pytest.mark.parametrize("code", ["LOCATION_NOT_FOUND", "OUTSIDE_BOUNDS"])
def test_point_that_otp_lacks_gets_nothing_and_is_counted_and_many_stop_the_run(otp, code):
    asker = otp(failing_with(code))
    assert asker.all("A", "A3") == asker.all("A", "A2") == []
    assert list(map(str, asker.problems.found)) == [
        f"OpenTripPlanner: queries that got no itinerary, for {code} (2)"
    ]
    with pytest.raises(RouterError, match=f"failed on 20 of 20 trips .{code}.*study's map"):
        asker.router.route(TUESDAY, Queries.concat([query("A", "C")] * 20))


def test_date_outside_its_graph_says_how_to_build_it(otp):
    with pytest.raises(RouterError, match=r"no timetable for 2024-03-05.*transitServiceStart"):
        otp(failing_with("OUTSIDE_SERVICE_PERIOD")).best("A", "C")


@pytest.mark.parametrize(
    ("reply", "message", "tries"),
    [
        ((400, "No query found in body"), "status 400: No query found", 1),
        ((503, "Busy"), "status 503: Busy", 4),
        (
            (200, '{"errors": [{"message": "Too slow"}], "data": {"planConnection": {}}}'),
            "failed .Too slow",
            4,
        ),
        ((200, '{"errors": [{"message": "Validation error (FieldUndefined)"}]}'), "release 2.7 or later", 1),
        ((200, "<html>"), "does not answer as OpenTripPlanner does", 1),
        ((200, '{"data": {"planConnection": null}}'), "does not answer as OpenTripPlanner does", 1),
    ],
)
def test_failure_of_http_or_graphql_stops_with_its_cause(otp, reply, message, tries):
    asker = otp(lambda *_: reply)
    with pytest.raises(RouterError, match=message):
        asker.best("A", "A3")
    assert len(asker.server.asked) == tries


def test_brief_outage_is_waited_out(otp):
    replies = iter([(502, "Bad gateway")])
    assert otp(lambda *_: next(replies, None)).best("A", "C", "07:55") == "Local A 08:00 > C 08:40"


def test_graph_from_other_feeds_is_noticed_and_its_replies_are_not_kept(otp):
    asker = otp(theirs="Local  A 11:00  C 11:40")
    for _ in range(2):
        with pytest.raises(RouterError, match=r"offers trip 't1' from stop 'A' to 'C'.*same files"):
            asker.best("A", "C", "10:55")
    assert len(asker.server.asked) == 2


def test_ride_that_has_left_by_our_timetable_is_counted(otp):
    asker = otp(theirs="Local  A 08:02  C 08:40")
    assert asker.best("A", "C", "08:01") is None
    assert "do not connect" in str(asker.problems.found[0])


@pytest.mark.parametrize(
    ("change", "modes"),
    [
        ({"kind": "close_line", "line": "M"}, ["transit"]),
        ({"kind": "close_road", "road": "Ivy Bridge"}, ["car"]),
    ],
)
def test_change_that_otp_cannot_see_is_refused_before_anything_is_asked(
    town, town_study, tmp_path, change, modes
):
    with serving(server := Planner(town)) as url, pytest.raises(InputError, match="cannot see change 1"):
        run(town_study(changes=[change], otp={"url": url, "modes": modes}), tmp_path / "run")
    assert (server.asked, list(tmp_path.iterdir())) == ([], [])


def test_run_lives_otps_itineraries_and_carries_on_after_an_outage(
    town, town_files, town_study, tmp_path, monkeypatch
):
    monkeypatch.setattr("wayfolk.people.town._CALIBRATION_PEOPLE", 40)

    turns = itertools.count(1)

    def spoil(arguments, connection):
        if (turn := next(turns)) == 50:
            return 400, "Going down"
        return failing_with("OUTSIDE_BOUNDS")(arguments, connection) if turn == 200 else None

    with serving(Planner(town, spoil)) as url:
        fare = {"kind": "fare", "factor": 0.5}
        study = town_study(
            people=30, otp={"url": url, "slots": 2}, mode_shares={"transit": 0.5}, changes=[fare]
        )
        with pytest.raises(RouterError, match="carries on"):
            run(study, tmp_path)
        lived = run(study, tmp_path)
    summary = lived.summary()
    assert (summary["counts"]["invalid_days"], lived.manifest.versions["router"]) == (0, "OpenTripPlanner")
    assert summary["modes"]["transit"]["share"] > 0.2
    assert "OUTSIDE_BOUNDS" in summary["warnings"][-1]
    assert days_with_gaps(lived).is_empty()
    assert rides_not_in_feed(lived, town_files.gtfs).is_empty()
    with pytest.raises(InputError, match="the router was OpenTripPlanner and is now built in"):
        run(study.changed(otp={"url": None}), tmp_path)

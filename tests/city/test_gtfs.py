import datetime as dt
import time
import zipfile

import numpy as np
import pytest

from wayfolk.city.city import load_feeds
from wayfolk.city.gtfs import archive, merge
from wayfolk.core.clock import DAY_S, hhmm
from wayfolk.core.errors import InputError
from wayfolk.core.vocabulary import Vehicle

from support.feeds import TUESDAY, as_csv, feed_tables, stop_row, write_feed
from support.maps import lon_lat

TWO_TRIPS = """
    One  A 08:00  B 08:10  C 08:20
    Two  C 09:00  A 09:30
"""
BOTH = ["A 08:00 B 08:10 C 08:20", "C 09:00 A 09:30"]


@pytest.fixture
def load(tmp_path):
    def load(text=TWO_TRIPS, **files):
        return load_feeds([write_feed(tmp_path / "feed.zip", feed_tables(text) | files)])

    return load


def runs(feeds, date=TUESDAY):
    """Spell out the vehicles that start on a date."""
    timetable, lines = feeds.timetable, []
    for run in map(timetable.runs_on(date).__getitem__, np.arange(len(timetable.runs_on(date)))[:, None]):
        halts = np.flatnonzero(timetable.halts.course == timetable.trips.course[run.trip])
        stops, times = (
            timetable.stops["name"].gather(timetable.halts.stop[halts]),
            timetable.times_at(run, halts)[1],
        )
        if 0 <= times[0] < DAY_S:
            lines.append(" ".join(f"{stop} {hhmm(at)}" for stop, at in zip(stops, times, strict=True)))
    return sorted(lines)


def problems(feeds):
    return {problem.message: problem.count for problem in feeds.problems}


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace(",", " , "),
        lambda text: text.replace("\r\n", "\r"),
        lambda text: text.replace("\r\n", "\n\n"),
        lambda text: text.replace("08:", "8:"),
        lambda text: "\n".join([text.splitlines()[0].upper(), *text.splitlines()[:0:-1]]),
        lambda text: "\n".join('"' + line.replace(",", '","') + '"' for line in text.splitlines()),
    ],
)
def test_untidy_text_reads_as_the_clean_feed(load, spoil):
    feeds = load(**{name: spoil(as_csv(rows)) for name, rows in feed_tables(TWO_TRIPS).items()})
    assert (runs(feeds), problems(feeds)) == (BOTH, {})


def test_names_in_a_windows_encoding_survive(load):
    stops = as_csv([stop_row("A") | {"stop_name": "Église"}, stop_row("B"), stop_row("C")]).encode("cp1252")
    assert load(stops=stops).timetable.stops["name"][0] == "Église"


def test_feed_may_lie_in_a_folder_in_the_zip_or_be_unzipped(tmp_path):
    path = write_feed(tmp_path / "feed.zip", feed_tables(TWO_TRIPS), folder="gtfs/")
    with zipfile.ZipFile(path, "a") as feed:
        feed.writestr("__MACOSX/gtfs/stop_times.txt", b"\0\5")
        feed.extractall(tmp_path / "unzipped")
    for form in (path, tmp_path / "unzipped", tmp_path / "unzipped" / "gtfs"):
        assert runs(load_feeds([form])) == BOTH


def test_ids_are_text_and_feeds_stay_apart(tmp_path):
    ids = ["NA", "007", "1e3", "line:61"]
    paths = [
        write_feed(tmp_path / f"{name}.zip", feed_tables("\n".join(f"{id_} A {at} B 12:00" for id_ in ids)))
        for name, at in (("early", "08:00"), ("late", "09:00"))
    ]
    feeds = load_feeds(paths)
    assert feeds.timetable.routes["route_id"].to_list() == sorted(ids) * 2
    assert runs(feeds) == ["A 08:00 B 12:00"] * 4 + ["A 09:00 B 12:00"] * 4


def test_calendar_dates_suffice_alone_and_change_the_calendar(load):
    def on(date, kind):
        return [{"service_id": "daily", "date": date, "exception_type": kind}]

    alone = load(calendar=None, calendar_dates=on(20240305, 1))
    assert (runs(alone), runs(alone, dt.date(2024, 3, 6))) == (BOTH, [])
    both = load(calendar_dates=on(20240305, 2) + on(20250101, 1))
    assert (runs(both), runs(both, dt.date(2025, 1, 1))) == ([], BOTH)
    assert runs(load(calendar_dates="service_id,date,exception_type\n", frequencies="")) == BOTH


def test_frequencies_run_the_template_and_not_the_trip_itself(load):
    period = {"start_time": "10:00:00", "end_time": "11:00:00"}
    feeds = load(
        frequencies=[
            {"trip_id": "t1", "headway_secs": 1800, **period},
            {"trip_id": "t2", "headway_secs": 0, **period},
        ]
    )
    assert runs(feeds) == ["A 10:00 B 10:10 C 10:20", "A 10:30 B 10:40 C 10:50"]
    assert problems(feeds) == {"dropped rows with a headway of 0 or none": 1}


def test_blank_times_are_interpolated_by_distance(load):
    assert runs(load("One  A 08:00  B -  E 08:40")) == ["A 08:00 B 08:10 E 08:40"]


def changed_calls(text, **by_stop):
    return [call | by_stop.get(call["stop_id"], {}) for call in feed_tables(text)["stop_times"]]


@pytest.mark.parametrize(("at_b", "time"), [(3, "08:30"), (9, "08:10"), ("", "08:10")])
def test_feeds_own_distances_interpolate_if_they_are_in_order(load, at_b, time):
    text = "One  A 08:00  B -  E 08:40"
    given = {stop: {"shape_dist_traveled": km} for stop, km in zip("ABE", (0, at_b, 4), strict=True)}
    feeds = load(text, stop_times=changed_calls(text, **given))
    assert runs(feeds) == [f"A 08:00 B {time} E 08:40"]
    assert problems(feeds) == {"blank times between timepoints were interpolated": 1}


def test_blank_ends_and_unreadable_times_are_not_made_up(load):
    feeds = load("One  A -  B 08:10  C noon  D 08:30  E -")
    assert runs(feeds) == ["B 08:10 D 08:30"]
    assert problems(feeds) == {
        "dropped rows with no time that can be read": 1,
        "dropped rows before a trip's first time or after its last": 2,
    }


def test_service_on_demand_gets_no_time(load):
    text = "One  A 08:00  B -  C -  D 08:30"
    window = {"start_pickup_drop_off_window": "08:00:00", "end_pickup_drop_off_window": "18:00:00"}
    calls = changed_calls(text, B=window, C=window | {"stop_id": "", "location_id": "zone"})
    feeds = load(text, stop_times=calls)
    assert runs(feeds) == ["A 08:00 D 08:30"]
    assert problems(feeds) == {"dropped rows for service on demand, which has no fixed times": 2}


@pytest.mark.parametrize(("first", "made"), [("08:00", ["B 10:10 C 10:20"]), ("-", [])])
def test_frequencies_count_from_the_first_stop_even_if_it_is_dropped(load, first, made):
    period = {"trip_id": "t1", "start_time": "10:00:00", "end_time": "10:30:00", "headway_secs": 1800}
    stops = [stop_row("B"), stop_row("C")]
    assert runs(load(f"One  A {first}  B 08:10  C 08:20", stops=stops, frequencies=[period])) == made


def test_shape_gives_a_ride_its_length(load):
    corners = [(0, 0), (0, 1000), (5000, 1000), (5000, 0)]
    shape = [
        {"shape_id": "s", "shape_pt_sequence": n, "shape_pt_lon": lon, "shape_pt_lat": lat}
        for n, (lon, lat) in enumerate(lon_lat(*corner) for corner in corners)
    ]
    trips = [{"route_id": "One", "service_id": "daily", "trip_id": "t1", "shape_id": "s"}]
    feeds = load("One  A 08:00  B 08:10", shapes=shape, trips=trips)
    assert feeds.timetable.halts.along_m == pytest.approx([0, 7000], abs=2)


@pytest.mark.parametrize(
    ("calls", "made"),
    [
        ("A 23:50  B 00:10  C 00:20", ["A 23:50 B 24:10 C 24:20"]),
        ("A 23:50  B 23:59/00:01  C 24:20", ["A 23:50 B 24:01 C 24:20"]),
        ("A 14:00  B 14:10  C 00:00", []),
        ("A 23:00  B 00:00  C 23:20", []),
    ],
)
def test_times_are_carried_past_midnight_only_where_a_trip_crosses_it(load, calls, made):
    assert runs(load(f"Day  A 08:00  B 08:10\nOdd  {calls}")) == ["A 08:00 B 08:10", *made]


def in_zones(tmp_path, *zones, last=20241231):
    tables = feed_tables(TWO_TRIPS)
    tables["calendar"][0]["end_date"] = last
    return load_feeds(
        [
            write_feed(tmp_path / f"{n}.zip", tables | {"agency": [{"agency_timezone": it}]})
            for n, it in enumerate(zones)
        ]
    )


@pytest.mark.parametrize(
    "zones", [("America/Los_Angeles", "US/Pacific"), ("Europe/Berlin", "Europe/Zurich"), ("UTC", "etc/utc")]
)
def test_zones_whose_clocks_agree_are_one(tmp_path, zones):
    assert in_zones(tmp_path, *zones).timetable.timezone == zones[0]


def test_zones_are_refused_only_if_their_clocks_differ_while_the_feeds_run(tmp_path):
    assert runs(in_zones(tmp_path, "America/Denver", "America/Phoenix", last=20240309)) == sorted(BOTH * 2)
    with pytest.raises(InputError, match="differ on 2024-03-10: 0 in America/Denver, 1 in America/Phoenix"):
        in_zones(tmp_path, "America/Denver", "America/Phoenix")


@pytest.mark.parametrize(
    ("code", "vehicle"),
    [(109, "rail"), (200, "coach"), (700, "bus"), (900, "tram"), (1400, "funicular"), (9999, "other")],
)
def test_extended_route_types_map_by_range(load, code, vehicle):
    feeds = load("One  A 08:00  B 08:10", routes=[{"route_id": "One", "route_type": code}])
    assert Vehicle(feeds.timetable.routes["vehicle"][0]).label == vehicle
    assert len(feeds.problems) == (vehicle == "other")


def test_rows_that_cannot_be_used_are_dropped_and_reported(load):
    text = TWO_TRIPS + "Lone  A 10:00\nBack  A 11:00  B 10:50"
    calls = feed_tables(text)["stop_times"]
    strays = [calls[0], calls[0] | {"trip_id": "ghost"}, calls[0] | {"stop_id": "Z", "stop_sequence": 9}]
    feeds = load(text, stop_times=calls + strays)
    assert runs(feeds) == BOTH
    assert problems(feeds) == {
        "dropped rows of an unknown or dropped trip": 1,
        "dropped rows at an unknown or dropped stop": 1,
        "dropped rows with a blank or repeated stop_sequence": 1,
        "dropped rows of a trip whose time runs backwards": 2,
        "dropped rows of a trip with only one stop": 1,
        "dropped rows with no usable stop times": 2,
    }
    assert feeds.problems[0].examples == ["line 11"]


def test_machines_time_zone_does_not_count(load, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Pacific/Kiritimati")
        time.tzset()
        found = runs(load(), dt.date(2024, 12, 31))
    time.tzset()
    assert found == BOTH


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"stop_times": None}, "no stop_times.txt, so it is not a GTFS feed"),
        ({"stops": None}, "has no stops.txt"),
        ({"calendar": None}, "no service dates"),
        ({"trips": "route_id;service_id;trip_id\n"}, "no column trip_id.*with commas between"),
        ({"agency": [{"agency_timezone": "Mars"}]}, "time zone 'Mars'"),
        ({"agency": [{"agency_timezone": zone} for zone in ("UTC", "Asia/Tokyo")]}, "different time zones"),
        ({"stops": [stop_row("H")]}, "no usable trip.*unknown or dropped stop"),
    ],
)
def test_feed_that_cannot_work_is_refused_with_the_cause(load, files, message):
    with pytest.raises(InputError, match=message):
        load(**files)


def test_same_feed_twice_is_refused(tmp_path):
    path = write_feed(tmp_path / "feed.zip", feed_tables(TWO_TRIPS))
    with pytest.raises(InputError, match="given twice"):
        load_feeds([path, path])


@pytest.mark.parametrize(
    ("module", "limit"),
    [
        (archive, "MAX_ZIP_BYTES"),
        (archive, "MAX_UNZIPPED_BYTES"),
        (archive, "MAX_ROWS"),
        (merge, "MAX_STOP_TIMES"),
    ],
)
def test_feed_past_a_limit_is_refused(load, empty_cache, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 4)
    with pytest.raises(InputError, match="the limit"):
        load()

"""Whatever a parser is given, it reads it or explains why not. `--hypothesis-profile long` tries far more."""

import json
import re
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wayfolk import NoAnswerError, Prompt
from wayfolk.city.gtfs.merge import read_timetable
from wayfolk.city.land_use.assumed_places import with_assumed_places
from wayfolk.city.land_use.mapped_places import build_places
from wayfolk.city.osm.reader import read_osm
from wayfolk.city.streets.graph import build_streets
from wayfolk.city.transit.service_dates import ServiceDates
from wayfolk.core.errors import InputError
from wayfolk.core.problems import Problems
from wayfolk.llm.chat import read_reply
from wayfolk.llm.forms import find_reply, record

from support.feeds import TUESDAY, as_csv, feed_tables, write_feed
from support.inputs import GEOJSON, SETTINGS, TABLES
from support.maps import Sketch

FILES = TABLES | SETTINGS | {"zones.geojson": GEOJSON}
AWKWARD = [
    *("", " ", "0", "-1", "0.5", "1e309", "-1e18", "9" * 30, "9" * 5000, "nan", "inf", "NA", "null", "true"),
    *('"', "'", '""', "\\", "\n", "\r", "\t", ",", ";", "\0", '"\\u0000"', "{", "}", "[]", "{}", "[" * 2000),
    *("99:99", "24:00", "0001-01-01", "9999-12-31", "00010101", "99991231", "+14:00", "Z", "~nobody/x", "%"),
    *("٣", "²", "İ", "岡", "\u2028", "x" * 5000),
]
_TOKEN = re.compile(r"[\w:-]+(?:\.\d+)?|.", re.DOTALL)
few = settings(max_examples=settings().max_examples // 5)


@st.composite
def spoilt(draw, text):
    """Replace a few of a text's words or signs, and perhaps cut it short."""
    tokens = _TOKEN.findall(text)
    words = [n for n, token in enumerate(tokens) if token[-1].isalnum()]
    for _ in range(draw(st.integers(1, 3))):
        spot = draw(st.sampled_from(words) | st.integers(0, len(tokens) - 1))
        tokens[spot] = draw(st.sampled_from(AWKWARD) | st.sampled_from(tokens) | st.text(max_size=5))
    return "".join(tokens[: draw(st.sampled_from([None, None, None]) | st.integers(0, len(tokens)))])


def is_explained(error):
    return len(str(error)) > 20 and str(error).rstrip().endswith((".", "?", ")"))


def read_or_explain(read):
    """Return what was read, or None."""
    try:
        return read()
    except InputError as error:
        explained = is_explained(error) or str(error)
    assert explained is True
    return None


@pytest.mark.parametrize("name", FILES)
@few
@given(data=st.data())
def test_tables_and_settings(name, tmp_path, town, data):
    (tmp_path / name).write_text(data.draw(spoilt(FILES[name].text)), encoding="utf-8")
    read_or_explain(lambda: FILES[name].read(tmp_path / name, town))


FEED = feed_tables("Local A 08:00 B - C 08:40\nNight A 23:50 B 24:20/24:21") | {
    "frequencies": [{"trip_id": "t1", "start_time": "08:00:00", "end_time": "09:00:00", "headway_secs": 600}],
    "calendar_dates": [{"service_id": "daily", "date": 20240306, "exception_type": 2}],
    "transfers": [{"from_stop_id": "A", "to_stop_id": "B", "transfer_type": 2, "min_transfer_time": 60}],
    "shapes": [
        {"shape_id": "s", "shape_pt_lon": lon, "shape_pt_lat": 10, "shape_pt_sequence": n}
        for n, lon in enumerate((-30, -29.95, -29.9))
    ],
}
FEED["trips"][0]["shape_id"] = "s"


@settings(max_examples=settings().max_examples // 2)
@given(file=st.sampled_from(list(FEED)), data=st.data())
def test_feed_never_gives_a_vehicle_that_goes_back_in_time(tmp_path, file, data):
    feed = write_feed(tmp_path / "feed.zip", FEED | {file: data.draw(spoilt(as_csv(FEED[file])))})
    if timetable := read_or_explain(lambda: read_timetable([feed], Problems())):
        read_or_explain(ServiceDates(timetable).normal_start)
        runs = timetable.runs_on(TUESDAY)
        courses = timetable.courses[timetable.trips.course[runs.trip]]
        ends = courses.first_halt, courses.first_halt + courses.halts - 1
        assert (timetable.times_at(runs, ends[0])[1] <= timetable.times_at(runs, ends[1])[0]).all()


_KEYS = "highway maxspeed oneway access name building building:levels shop amenity opening_hours"
_VALUES = st.sampled_from(
    ["yes", "no", "house", "school", "primary", "30 mph", "Mo 25:00-49:00", "a,b=c d%20"]
)
_PRINTABLE = st.text(st.characters(categories=["L", "N", "P", "S", "Zs"]), max_size=9)


@few
@given(
    tags=st.dictionaries(st.sampled_from(_KEYS.split()), _VALUES | _PRINTABLE | st.sampled_from(AWKWARD[:8]))
)
def test_map_with_any_tags_gives_places_of_a_finite_size(tmp_path, tags):
    sketch, problems = Sketch(), Problems()
    sketch.street((0, 0), (300, 0), (600, 0))
    sketch.street((300, 0), (300, 300), **tags)
    sketch.square((100, 20), 20, **tags)
    sketch.node((400, 20), **tags)
    ways, features = read_osm(sketch.write(tmp_path / "map.osm"))
    streets = build_streets(ways, file="map", problems=problems)
    places = build_places(features, streets, file="map", problems=problems)
    places = with_assumed_places(places, streets, np.zeros((0, 3)), file="map", problems=problems)
    assert np.isfinite(places.table.select("draw", "jobs", "lon", "lat").to_numpy()).all()
    assert (streets.edges.limit_kmh > 0).all()
    assert (places.open_on(TUESDAY).opens_s <= places.open_on(TUESDAY).closes_s).all()


_CALL = {"function": {"name": "f", "arguments": '{"a": 1}'}}
_MESSAGE = {"content": '<think>Hm</think>{"score": 3}', "reasoning_content": "So."}
_USAGE = {"prompt_tokens": 9, "completion_tokens": 4, "completion_tokens_details": {"reasoning_tokens": 1}}


@pytest.mark.parametrize("count", [-1, 2**70])
def test_count_of_tokens_that_cannot_be_true_is_not_believed(count):
    reply, _ = read_reply({"choices": [{"message": {"content": "Hi"}}], "usage": {"prompt_tokens": count}})
    assert reply.prompt_tokens == 0


@pytest.mark.parametrize("message", [_MESSAGE, {"tool_calls": [_CALL]}])
@given(data=st.data())
def test_servers_reply_is_text_with_a_cost_or_no_answer(message, data):
    try:
        answer = json.loads(
            data.draw(spoilt(json.dumps({"choices": [{"message": message}], "usage": _USAGE})))
        )
    except (ValueError, RecursionError):
        return
    with suppress(NoAnswerError):
        reply, _ = read_reply(answer)
        assert all(
            0 <= it < 2**31 for it in (reply.prompt_tokens, reply.output_tokens, reply.reasoning_tokens)
        )
        with suppress(ValueError):
            found = find_reply(reply.text, Prompt("", "", schema=record(score={"enum": [1, 2, 3]})))
            assert found["score"] in (1, 2, 3)

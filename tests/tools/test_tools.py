"""The tools, called directly, on the morning after three days in the made-up town."""

import datetime as dt
import math

import numpy as np
import polars as pl
import pytest

from wayfolk import run
from wayfolk.api.morning import open_morning
from wayfolk.core.errors import InputError
from wayfolk.core.progress import quiet
from wayfolk.tools import environment, experience, memory, places, social, temporal, travel
from wayfolk.tools.requests import carried_out
from wayfolk.tools.temporal import Span, Task

pytestmark = pytest.mark.usefixtures("hourly_ticks")

DAY = dt.timedelta(1)


@pytest.fixture(scope="module")
def lived(town_study, tmp_path_factory):
    world = {"weather": "generated", "trouble": [{"line": "M"}]}
    return run(town_study(people=600, population=6000, days=3, world=world), tmp_path_factory.mktemp("lived"))


@pytest.fixture(scope="module")
def city(lived):
    return open_morning(lived, quiet)


@pytest.fixture(scope="module")
def worker(city, lived):
    """Someone who works a plain day, on the map, on each of the four."""
    work = lived.table("activities").filter(activity="work", outside=False)
    for person_id in work.group_by("person_id").agg("date").filter(date=lived.dates)["person_id"].sort():
        entries = temporal.get_schedule(city, person_id).entries
        if len(entries) == 1 and "07:30" < entries[0].start < "10:00" < "15:00" < entries[0].end < "18:30":
            return person_id
    raise AssertionError


def test_small_hours_belong_to_the_end_of_the_day(city):
    assert temporal.measure_interval(city, "23:30", "1:00").minutes == 90
    with pytest.raises(InputError, match="ends before it starts"):
        temporal.measure_interval(city, "10:00", "09:00")


def test_conflicts_take_in_the_persons_real_hours(city, worker):
    spans = [Span(name="gym", start="11:00", end="12:00"), Span(name="call", start="11:45", end="13:00")]
    found = temporal.find_conflicts(city, spans, worker).conflicts
    assert [(it.first, it.second, it.minutes) for it in found] == [
        ("work", "gym", 60),
        ("work", "call", 75),
        ("gym", "call", 15),
    ]


def test_scheduler_adds_a_fifth_and_gives_the_pressing_task_its_slot_first(city):
    tasks = [
        Task(name="read", minutes=100, priority=5, best_at="09:00"),
        Task(name="bank", minutes=50, priority=2, deadline="10:00"),
        Task(name="paint", minutes=240),
    ]
    found = temporal.schedule_tasks(city, tasks, "09:00", "14:00")
    assert [(it.name, it.start, it.end) for it in found.scheduled] == [
        ("bank", "09:00", "10:00"),
        ("read", "10:00", "12:00"),
    ]
    assert (found.unscheduled, found.utilisation) == (["paint"], 0.6)


def test_work_lasts_longer_than_shopping(city, worker):
    work = temporal.estimate_duration(city, "work", worker)
    assert (
        min(work.usual_minutes, work.own_minutes) > temporal.estimate_duration(city, "shopping").long_minutes
    )


@pytest.mark.parametrize(
    ("query", "kinds"),
    [("medicine", {"pharmacy", "doctors"}), ("buy groceries", {"supermarket", "convenience"})],
)
def test_search_goes_by_meaning(city, worker, query, kinds):
    assert places.search_places(city, query, radius_m=5000, person_id=worker).places[0].kind in kinds


def test_nobody_is_sent_to_visit_their_own_home(city, worker):
    found = places.search_places(city, "house", activity="visit", limit=50, person_id=worker).places
    assert len(found) == 50
    assert places.geocode(city, "home", person_id=worker).matches[0].place_id not in [
        it.place_id for it in found
    ]


def test_a_bad_review_puts_a_place_lower_for_its_author_and_enters_the_table(city, worker):
    def best(city):
        return places.search_places(city, "coffee", radius_m=5000, person_id=worker).places[0]

    review = experience.rate_place(city, worker, best(city).place_id, 1, "Cold.")
    later = carried_out(city, [review], by="client")
    assert best(later).score < best(city).score
    assert experience.list_reviews(later, review.subject).subjects[0].comments == ["Cold."]


def test_names_lead_to_positions_and_back(city, worker):
    place = places.search_places(city, "bread", person_id=worker).places[0]
    position = places.geocode(city, place.place_id).matches[0]
    assert places.reverse_geocode(city, position.lon, position.lat).place == place.name
    assert places.describe_area(city, place.place_id, 50).places["shopping"] >= 1
    with pytest.raises(InputError, match="Did you mean"):
        places.geocode(city, place.name[:-2] + "xx")
    with pytest.raises(InputError, match="longitude first"):
        places.reverse_geocode(city, position.lat, position.lon)


def test_route_arrives_in_time_and_the_peak_is_slower_than_the_night(city, worker):
    routes = travel.plan_route(city, "home", "work", "09:00", arrive_by=True, person_id=worker).routes
    assert max(route.arrive for route in routes) <= "09:00"
    drives = travel.traffic_outlook(city, "home", "work", "04:00", 4, worker).drives
    assert drives[0].minutes < drives[-1].minutes


def test_reach_grows_with_time_and_speed(city, worker):
    def shops(minutes, mode):
        return travel.reachable_area(city, "home", minutes, mode, person_id=worker).places["shopping"]

    assert shops(10, "walk") < shops(25, "walk") < shops(25, "bicycle")
    assert travel.reachable_area(city, "home", 25, person_id=worker).farthest_km <= 25 / 60 * 4.8


def test_past_weather_is_the_runs_and_a_forecast_loses_confidence(city, lived):
    past = environment.get_weather(city, lived.dates[0])
    assert past.highest_c == lived.table("weather").filter(date=lived.dates[0])["temperature_c"].max()
    ahead = [environment.get_weather(city, city.date + days * DAY).confidence for days in (0, 1, 4)]
    assert ahead == [1, round(math.exp(-0.25), 2), round(math.exp(-1), 2)]


def test_crowds_are_the_runs_people_scaled_up(city, lived):
    out = lived.table("activities").filter(
        pl.col("activity") != "home", pl.col("start_s") <= 39600, pl.col("end_s") > 39600, date=lived.dates[1]
    )
    crowds = environment.get_crowds(city, out.filter(outside=False)["place_id"][0], "11:00", lived.dates[1])
    assert 10 <= crowds.at_the_venue <= crowds.in_the_street < crowds.in_the_city == 10 * out.height


def test_trouble_on_a_line_is_an_emergency(city):
    assert "Line M has long delays." in [event.text for event in environment.get_events(city).events]


def test_memory_tools_tell_what_the_person_really_did(city, lived, worker):
    pattern = memory.find_patterns(city, worker).patterns[0]
    assert (pattern.activity, pattern.probability) == ("work", 1)
    trips = lived.table("trips").filter(person_id=worker).height
    assert sum(memory.summarise_memories(city, worker).trips_by_mode.values()) == trips


def test_stored_memory_is_recalled_only_once_the_request_is_met(city, worker):
    def recalled(city):
        return memory.recall_memories(city, worker, "my lost umbrella").memories[0].text

    note = memory.store_memory(city, worker, "I left my umbrella on the tram.")
    assert recalled(city) != note.text == recalled(carried_out(city, [note], by="client"))


def test_tie_weakens_along_a_chain_of_contacts(city, worker):
    friend = next(it for it in social.list_contacts(city, worker, 50).contacts if it.relation == "friend")
    assert social.tie_strength(city, worker, friend.person_id).strength == friend.strength
    ties = [social.tie_strength(city, worker, other) for other in range(1, 200) if other != worker]
    by_steps = [np.mean([tie.strength for tie in ties if tie.steps == steps]) for steps in (2, 4)]
    assert by_steps[0] > by_steps[1] > 0


def test_accepted_invitation_is_in_both_days_and_blocks_another(city, worker):
    place = places.search_places(city, "dinner", activity="dining", open_at="21:30", person_id=worker).places[
        0
    ]
    contacts = social.list_contacts(city, worker, 50).contacts
    answers = [
        social.invite(city, worker, it.person_id, "dining", place.place_id, "20:30", 45) for it in contacts
    ]
    invitation = next(answer for answer in answers if answer.accepted)
    later = carried_out(city, [invitation], by="client")
    for person_id in (worker, invitation.friend_id):
        assert (place.name, "20:30") in [
            (it.place, it.start) for it in temporal.get_schedule(later, person_id).entries
        ]
        assert social.list_meetings(later, person_id).meetings[-1].place == place.name
    with pytest.raises(InputError, match="is busy"):
        social.invite(later, worker, contacts[-1].person_id, "dining", place.place_id, "20:45", 15)


def test_two_notes_of_one_morning_are_both_kept(city):
    notes = [memory.store_memory(city, 1, text) for text in ("The soup is thin.", "The bread is good.")]
    assert [it.text for it in carried_out(city, notes, by="agent").memories[0]][-2:] == [
        it.text for it in notes
    ]

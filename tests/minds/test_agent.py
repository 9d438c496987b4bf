"""The agent mind, on a stand-in server that follows a script."""

import itertools
import json
import sys
from types import SimpleNamespace

import polars as pl
import pytest

from wayfolk import run
from wayfolk.core.errors import InputError
from wayfolk.minds.panel.brevity import brief_result, places_named_in
from wayfolk.minds.panel.outline import Outing, free_hours, in_tours, in_turn
from wayfolk.tools.server import TOOLS

from support.agents import day, diner, outline, plan, scripted, stop
from support.servers import StandIn, serving

pytestmark = pytest.mark.usefixtures("hourly_ticks")

CINEMA = """
from mcp.server.mcpserver import MCPServer
server = MCPServer("cinema", log_level=None)
server.add_tool(lambda day: f"Vertigo on {day}", name="films", description="What is on.")
server.run()
"""


@pytest.fixture(scope="module")
def live(town_study, tmp_path_factory):
    folder, numbers = tmp_path_factory.mktemp("agents"), itertools.count()

    def live(agent_script, fault=None, **settings):
        server = StandIn(lambda *_: fault, agent=agent_script)
        with serving(server) as url:
            settings = {
                "people": 60,
                "panel": 1,
                "panel_mind": "agent",
                "model": f"m{next(numbers)}",
            } | settings
            return run(town_study(base_url=url, **settings), folder / settings["model"]), server

    return live


@pytest.fixture(scope="module")
def dined(live):
    return live(diner, panel=4)


@pytest.fixture(scope="module")
def restaurant(dined):
    """Where the first agent dines."""
    return (
        dined[0]
        .table("activities")
        .filter(person_id=dined[0].summary()["panel"][0], activity="dining")["place_id"][0]
    )


def results(lived, tool):
    return lived.table("tool_calls").filter(tool=tool)["result"].to_list()


def test_agents_live_the_days_that_they_wrote_with_five_stages_at_two_temperatures(dined):
    lived, server = dined
    panel = pl.col("person_id").is_in(lived.summary()["panel"])
    plans = lived.table("decisions").filter(panel)
    assert plans.select("kind", "decided_by").unique().rows() == [("plan", "agent")]
    assert plans["stages"].list.len().to_list() == [5] * 4
    meals = lived.table("trips").filter(panel, to_activity="dining")
    assert meals.select("due_s", "mode", "decided_by").rows() == [(20.5 * 3600, "car_passenger", "agent")] * 4
    assert {body["temperature"] for body in server.bodies if "tools" in body} == {0.7, 0.1}
    assert lived.summary()["counts"]["invalid_days"] == 0


def test_calls_through_a_schema_give_the_same_days_as_native_ones(live, dined):
    assert live(diner, "tool_use_failed", panel=4)[0].table("trips").equals(dined[0].table("trips"))


def test_agent_hears_the_validators_objections_and_corrects_its_plan(live, restaurant):
    at_night, nowhere = stop("dining", restaurant, "4:30"), stop("shopping", "Atlantis", "20:00")
    lived, _ = live(scripted(*day(at_night, nowhere), plan()))
    objections, verdict = results(lived, "submit_plan")
    assert "no place called 'Atlantis'" in objections
    assert "is closed then" in objections
    assert (verdict, lived.summary()["counts"]["plans_corrected"]) == ("Accepted.", 1)


def test_plan_that_stays_wrong_is_repaired_by_code_and_counted(live, restaurant):
    lived, _ = live(
        scripted(*day(stop("dining", restaurant, "20:30"), stop("shopping", restaurant, "22:30")))
    )
    counts, me = lived.summary()["counts"], lived.summary()["panel"][0]
    assert (counts["plans_repaired"], counts["invalid_days"]) == (1, 0)
    assert lived.table("trips").filter(person_id=me)["to_activity"].to_list()[-2:] == ["dining", "home"]


def test_useless_plan_is_not_passed_off_as_a_day_at_home(live, monkeypatch):
    monkeypatch.setattr(
        "wayfolk.minds.panel.environment.get_schedule", lambda *_: SimpleNamespace(entries=[])
    )
    lived, _ = live(scripted(*day(stop("shopping", "Atlantis", "9:00"))))
    assert lived.table("decisions").filter(kind="plan")["decided_by"].to_list() == ["fallback"]


def test_outline_that_cannot_be_read_is_objected_to_and_leaves_no_outing(live):
    lived, _ = live(scripted(outline(stop("dining", "", "noon")), plan()))
    assert results(lived, "think")[0].startswith("Objections: options.0.start")
    assert results(lived, "search_places") == []


def test_without_the_stages_an_agent_outlines_and_plans_with_no_reasoning_first(live):
    _, server = live(diner, asking={"stages": False})
    forms = {
        tool["function"]["name"]: list(tool["function"]["parameters"]["properties"])
        for body in server.bodies
        for tool in body.get("tools", ())
    }
    assert (forms["think"], forms["submit_plan"]) == (["options"], ["places", "modes", "reason"])


def test_each_phase_offers_only_its_own_tools_and_the_whole_morning_fits_a_small_context(dined):
    _, server = dined
    asked = [body for body in server.bodies if "tools" in body]
    offers = [[tool["function"]["name"] for tool in body["tools"]] for body in asked]
    assert {name for offer in offers for name in offer} >= {
        it.__name__ for its in TOOLS.values() for it in its
    }
    assert offers[0] == ["get_schedule", "estimate_duration"]
    assert max(map(len, offers)) <= 10
    # JSON has about three characters to a token, and the plan needs room too.
    assert max(len(json.dumps([body["messages"], body["tools"]])) for body in asked) < 3 * (4096 - 600)
    assert "person_id" not in str([body["tools"] for body in asked])


def test_step_limit_forces_a_plan_and_suites_can_be_switched_off(live):
    chatter = [("measure_interval", {"start": "08:00", "end": f"09:{n}0"}) for n in range(6)]
    lived, _ = live(scripted(*chatter, plan()), agent={"steps": 2, "suites": ["temporal"]})
    made = lived.table("tool_calls")["tool"].to_list()
    assert made == ["get_schedule", "think", "measure_interval", "submit_plan"]


def test_each_outing_is_looked_up_and_the_plan_chooses_among_the_places_that_would_do(live):
    stops = stop("shopping", "", "19:00"), stop("dining", "", "20:30", 45)
    looks = [
        ("search_places", {"query": "food", "activity": it["activity"], "open_at": "12:00", "radius_m": 9000})
        for it in stops
    ]
    lived, server = live(scripted(outline(*stops), *looks, plan()))
    last = [body for body in server.bodies if "tools" in body][-1]
    places = last["tools"][-1]["function"]["parameters"]["properties"]["places"]["properties"]
    shops, restaurants = (set(places_named_in(it)) for it in results(lived, "search_places"))
    assert list(places) == ["shopping", "dining"]
    assert set(places["dining"]["enum"]) >= {*restaurants, "leave out"}
    assert shops - set(places["dining"]["enum"])
    assert "Find a place for dining 20:30-21:15" in str(last["messages"])


@pytest.mark.parametrize(
    ("duties", "free"),
    [
        ([], "from 08:00 to 22:00"),
        ([("09:00", "17:00")], "from 17:45 to 22:00"),
        ([("11:00", "13:00"), ("14:00", "21:00")], "from 08:00 to 10:15"),
        ([("08:00", "21:00")], "at no time"),
    ],
)
def test_free_hours_leave_time_to_travel(duties, free):
    assert free_hours([SimpleNamespace(start=start, end=end) for start, end in duties]) == free


def test_outings_wait_their_turn_and_a_long_gap_is_spent_at_home():
    work = SimpleNamespace(activity="work", start="09:00", end="17:00")
    wishes = [
        ("dining", "16:30", 60),
        ("shopping", "17:30", 20),
        ("leisure", "21:00", 90),
        ("escort", "8:30", 10),
    ]
    day = in_turn([Outing(activity=what, start=at, minutes=long) for what, at, long in wishes], [work])
    assert [list(map(str, tour)) for tour in in_tours(day)] == [
        ["escort 08:30-08:40", "work 09:00-17:00", "dining 17:15-18:15", "shopping 18:30-18:50"],
        ["leisure 21:00-22:30"],
    ]


def test_name_stands_for_the_first_place_that_a_tool_gave_under_it():
    found = [{"name": 'The "Ship"', "place_id": "n1"}, {"name": 'The "Ship"', "place_id": "n2"}]
    assert places_named_in(brief_result({"places": found})) == {'The "Ship"': "n1"}


def test_call_is_never_made_twice_and_a_long_morning_ends_before_the_brief_is_lost(live, monkeypatch):
    twice = [("describe_area", {"near": "home"})] * 2
    lived, _ = live(scripted(*twice, plan()), agent={"suites": ["spatial"]})
    assert lived.table("tool_calls")["tool"].to_list().count("describe_area") == 1
    monkeypatch.setattr("wayfolk.minds.panel.session._ROOM_TO_LOOK_UP", 0)
    assert live(scripted(plan()))[0].table("tool_calls")["tool"].to_list() == ["think", "submit_plan"]


def test_long_result_loses_whole_entries():
    found = json.loads(brief_result({"places": [{"name": "x" * 100, "score": 1, "open": None}] * 20}))
    assert found == {"places": [{"name": "x" * 100}] * 5}


def test_what_an_agent_writes_takes_effect_and_only_for_itself(live, dined, restaurant):
    me, people = dined[0].summary()["panel"][0], dined[0].table("people")
    friends = dined[0].table("friends").filter(person_id=me)["friend_id"].to_list()
    invitations = [
        (
            "invite",
            {"friend_id": friend, "activity": "dining", "place": restaurant, "start": "20:30", "minutes": 45},
        )
        for friend in friends
    ]
    lived, server = live(
        scripted(
            ("rate_place", {"place": restaurant, "stars": 2, "person_id": people.height}),
            ("store_memory", {"text": "The soup is thin."}),
            *invitations,
            plan(),
        ),
        days=2,
    )
    assert lived.table("reviews").filter(by="agent")["person_id"].to_list() == [me, me]
    assert any("Sam remembers: The soup is thin." in body["messages"][1]["content"] for body in server.bodies)
    met = lived.table("meetings").filter("invited", pl.col("together_s") > 1800)
    assert met.height == 2
    for row in met.iter_rows(named=True):
        there = lived.table("activities").filter(date=row["date"], place_id=restaurant)["person_id"]
        assert {me, row["friend_id"]} <= set(there)


def test_attached_server_is_called_and_need_not_be_asked_again_in_a_replay(live, tmp_path):
    own = {"server": [{"name": "cinema", "command": [sys.executable, "-c", CINEMA]}]}
    lived, _ = live(scripted(("cinema_films", {"day": "Monday"}), plan()), agent=own)
    own["server"][0]["command"][-1] = CINEMA.replace("Vertigo", "Psycho")
    again = run(lived.study.changed(agent=own), tmp_path, replay=lived)
    assert results(lived, "cinema_films") == results(again, "cinema_films") == ["Vertigo on Monday"]


def test_attached_server_that_does_not_start_is_named(live):
    with pytest.raises(InputError, match="MCP server cinema cannot be used"):
        live(diner, agent={"server": [{"name": "cinema", "command": ["no-such-program"]}]})

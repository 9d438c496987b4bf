"""The agent mind, on a stand-in server that follows a script."""

import itertools
import sys

import polars as pl
import pytest

from wayfolk import run
from wayfolk.core.errors import InputError

from support.agents import diner, plan, scripted, stop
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
    at_night, nowhere = (
        stop("dining", restaurant, "4:30", "5:00"),
        stop("shopping", "Atlantis", "9:00", "9:30"),
    )
    lived, _ = live(scripted(plan(at_night, nowhere), plan(stop("dining", restaurant, "20:30", "21:00"))))
    objections, verdict = results(lived, "submit_plan")
    assert "no place called 'Atlantis'" in objections
    assert "is closed then" in objections
    assert (verdict, lived.summary()["counts"]["plans_corrected"]) == ("Accepted.", 1)


def test_plan_that_stays_wrong_is_repaired_by_code_and_counted(live, restaurant):
    by_car, by_bus = (
        stop("dining", restaurant, "20:30", "21:00", "car"),
        stop("other", "work", "22:30", "23:00", "transit"),
    )
    lived, _ = live(scripted(plan(by_car, by_bus)))
    counts = lived.summary()["counts"]
    assert (counts["plans_repaired"], counts["invalid_days"]) == (1, 0)
    assert lived.table("trips").filter(person_id=lived.summary()["panel"][0])["decided_by"][0] == "fallback"


def test_useless_plan_is_not_passed_off_as_a_day_at_home(live):
    lived, _ = live(scripted(plan(stop("shopping", "Atlantis", "9:00", "9:30"))))
    assert lived.table("decisions").filter(kind="plan")["decided_by"].to_list() == ["fallback"]


def test_step_limit_forces_a_plan_and_suites_can_be_switched_off(live):
    chatter = [("measure_interval", {"start": "08:00", "end": f"09:{n}0"}) for n in range(6)]
    lived, server = live(scripted(*chatter, plan()), agent={"steps": 3, "suites": ["temporal"]})
    assert lived.summary()["counts"]["tool_calls"] == 3
    offered = [tool["function"] for tool in server.bodies[-1].get("tools") or server.bodies[-2]["tools"]]
    assert len(offered) == 5 + 2
    assert "person_id" not in str(offered)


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

"""Routes are asked about ahead of the day, many at a time, and that changes nothing."""

import threading

import pytest

from wayfolk import run
from wayfolk.runs.run import DAILY_TABLES
from wayfolk.simulation.built_in_world import BuiltInWorld

from support.servers import StandIn, serving

TOGETHER = 8


class HoldingRoutes(StandIn):
    """Answers no question about a route until several are in flight."""

    def __init__(self):
        super().__init__()
        self.held, self.were_together, self._release = [], False, threading.Event()

    def respond(self, body, headers):
        if "which way to take" in body["messages"][1]["content"] and not self._release.is_set():
            self.held.append(body)
            if len(self.held) >= TOGETHER:
                self.were_together = True
            else:
                self._release.wait(30)
            self._release.set()
        return super().respond(body, headers)


def differing(one, other):
    return [name for name in DAILY_TABLES if not one.table(name).equals(other.table(name))]


def in_vain(lived):
    return sum(it.count for it in lived.manifest.incidents if "asked ahead" in it.message)


@pytest.fixture(scope="module")
def live(town_study, tmp_path_factory):
    """Each choice is one request, and many are of a route."""

    def live(server, slots):
        with serving(server) as url:
            study = town_study(
                people=60,
                mind="guided",
                panel=0,
                base_url=url,
                model="m",
                mode_shares={"transit": 0.6},
                asking={"slots": slots, "stages": False, "cache": False},
            )
            return run(study, tmp_path_factory.mktemp("run"))

    return live


@pytest.fixture(scope="module")
def tick_by_tick(live):
    return live(server := StandIn(), slots=1), len(server.bodies)


def test_routes_of_different_ticks_are_in_flight_together_at_no_cost(live, tick_by_tick):
    lived = live(server := HoldingRoutes(), slots=16)
    assert server.were_together
    assert differing(lived, tick_by_tick[0]) == []
    assert (len(server.bodies), in_vain(lived)) == (tick_by_tick[1], 0)


@pytest.fixture
def misleading_preview(monkeypatch):
    twin = BuiltInWorld.twin

    def much_later(world):
        later = BuiltInWorld(
            world._city, world._conditions.model_copy(update={"delays": 8}), seed=1, weight=1
        )
        later.begin(world._date, world._weather)
        return twin(later)

    monkeypatch.setattr(BuiltInWorld, "twin", much_later)


@pytest.mark.usefixtures("misleading_preview")
def test_preview_that_proves_wrong_changes_no_table_and_its_cost_is_counted(live, tick_by_tick):
    lived = live(server := StandIn(), slots=16)
    assert differing(lived, tick_by_tick[0]) == []
    assert 0 < len(server.bodies) - tick_by_tick[1] <= in_vain(lived)


@pytest.mark.usefixtures("misleading_preview")
def test_replay_needs_no_reply_that_the_day_did_not_use(tick_by_tick, tmp_path):
    first = tick_by_tick[0]
    again = run(first.study.changed(asking={"slots": 16}), tmp_path, replay=first)
    assert differing(again, first) == []

import shutil

import pytest

import wayfolk
from wayfolk.minds.minds import Minds
from wayfolk.runs.run import DAILY_TABLES
from wayfolk.simulation.day import live_day
from wayfolk.simulation.simulation import Simulation

pytestmark = pytest.mark.usefixtures("hourly_ticks")

CLOSURE = {"kind": "close_line", "line": "M"}


def shared(one, other):
    parts = {
        "streets": lambda it: it.town.city.streets,
        "people": lambda it: it.town.population,
        "router": lambda it: it.streets,
        "constants": lambda it: it.calibrated(it.first_state(), it.dates[0]).constants["weekday"],
    }
    return " ".join(name for name, part in parts.items() if part(one) is part(other))


@pytest.mark.parametrize(
    ("settings", "kept"),
    [
        ({"change": [CLOSURE], "days": 3, "world": {"delays": 2}}, "streets people router constants"),
        ({"seed": 1}, "streets router constants"),
        ({"prior": {"fare": 3}}, "streets people router"),
    ],
)
def test_only_what_a_change_touches_is_prepared_again(prepared, situation, settings, kept):
    assert shared(prepared, prepared.changed(**settings)) == kept


def test_what_one_scenario_prepares_serves_the_next(prepared):
    fresh = prepared.changed(roads={"alpha": 0.2})
    one, other = fresh.changed(change=[CLOSURE]), fresh.changed(days=2)
    assert one.roads.roads is other.roads.roads is fresh.roads.roads


def test_run_leaves_no_trace_in_a_travel_model(prepared, tmp_path):
    wayfolk.run(prepared.changed(change=[{"kind": "close_road", "road": "Ivy Bridge"}]), tmp_path / "first")
    again = wayfolk.run(prepared.changed(change=[CLOSURE]), tmp_path / "again")
    own_map = shutil.copy(prepared.study.osm, tmp_path)
    afresh = wayfolk.run(prepared.study.changed(osm=own_map, change=[CLOSURE]), tmp_path / "afresh")
    assert [name for name in DAILY_TABLES if not again.table(name).equals(afresh.table(name))] == []
    assert again.manifest.warnings == afresh.manifest.warnings


def test_day_returns_a_new_state_and_leaves_the_old_one_alone(prepared):
    simulation = Simulation(prepared, Minds(prepared.study, prepared.town), prepared.world())
    after = live_day(simulation, before := prepared.first_state(), prepared.dates[0]).state
    assert not any(array.any() for array in before.experience.save().values())
    assert after.experience.save()["habit_value"].any()
    assert (list(before.constants), list(after.constants)) == ([], ["weekday"])


def test_run_from_relative_paths_does_not_settle_its_traffic_again_when_reopened(
    prepared, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    shutil.copy(prepared.study.osm, name := prepared.study.osm.name)
    wayfolk.run(prepared.study.changed(osm=name, days=1), "run")
    tasks = []
    reopened = wayfolk.TravelModel.of_run(wayfolk.Run("run"), lambda task, *_: tasks.append(task))
    reopened.roads_on(reopened.dates[0])
    assert set(tasks) == {"Reading the city"}


def test_ordinary_day_that_is_one_jam_is_warned_of_in_the_run_and_its_comparisons(prepared, tmp_path):
    def warned(warnings):
        return any("jams more than double" in it for it in warnings)

    usual = wayfolk.run(prepared.changed(days=1), tmp_path / "usual")
    jammed = wayfolk.run(
        prepared.changed(days=1, roads={"alpha": 5}, population=400_000), tmp_path / "jammed"
    )
    assert [warned(it.summary()["warnings"]) for it in (usual, jammed)] == [False, True]
    assert warned(wayfolk.compare(jammed, jammed).warnings)

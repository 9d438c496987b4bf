"""Traffic in whole runs of the made-up town."""

import datetime as dt
import itertools

import polars as pl
import pytest
import shapely

import wayfolk
from wayfolk.city.made_up import layout
from wayfolk.core.settings.calibration import Calibration

pytestmark = pytest.mark.usefixtures("hourly_ticks")

OPEN, *OTHERS = (f"{layout.STEMS[it]} Bridge" for it in (24, 4, 16, 32, 44))
CLOSURES = [{"kind": "close_road", "road": it} for it in OTHERS]
RIVER = {"name": "river", "points": [layout.position(it, layout.SOUTH_BANK + 0.5) for it in range(-1, 50)]}


@pytest.fixture(scope="module")
def study(town_study):
    return town_study(people=1000, population=45_000, roads={"screenline": [RIVER]})


@pytest.fixture(scope="module")
def live(study, tmp_path_factory):
    folder, numbers = tmp_path_factory.mktemp("traffic"), itertools.count()
    return lambda **settings: wayfolk.run(study.changed(**settings), folder / str(next(numbers)))


@pytest.fixture(scope="module")
def base(live):
    return live()


def on_bridges(run):
    return run.table("traffic").join(
        run.table("links").filter(pl.col("name").str.ends_with("Bridge")), on="link_id"
    )


def test_every_drive_over_the_river_is_on_a_bridge_and_in_the_screenline(base):
    river, bridges = shapely.LineString(RIVER["points"]), on_bridges(base)
    stays = base.table("activities").with_columns(
        pl.col("lon", "lat", "outside").shift(-1).name.prefix("to_")
    )
    drives = base.table("trips").filter(mode="car").join(stays, on=["person_id", "seq"])
    lines = shapely.linestrings(drives.select("lon", "lat", "to_lon", "to_lat").to_numpy().reshape(-1, 2, 2))
    is_inside = ~(drives["outside"] | drives["to_outside"]).to_numpy()
    ours = (bridges["vehicles"] - bridges["other_vehicles"]).sum() / base.weight
    crossing = (shapely.intersects(lines, river) & is_inside).sum()
    assert 50 < crossing <= ours + 0.5 < crossing + (~is_inside).sum()
    across = base.table("screenlines").group_by("direction").agg(pl.col("vehicles", "bicycles").sum())
    assert across["vehicles"].sum() == pytest.approx(bridges["vehicles"].sum(), abs=5)
    assert across["bicycles"].sum() == pytest.approx(bridges["bicycles"].sum(), abs=5) != 0
    assert across["vehicles"].min() > 0.8 * across["vehicles"].max()
    assert shapely.intersects(shapely.from_wkb(bridges["geometry"].to_numpy()), river).all()


def test_loads_and_boardings_add_up_to_the_rides(base):
    rides, stops = base.table("legs").drop_nulls("line"), base.table("boardings")
    assert stops.select("boardings", "alightings").sum().row(0) == pytest.approx(
        [rides.height * base.weight] * 2
    )
    leaving, coming = (
        base.table("line_loads")
        .group_by("line", stop_id=f"{end}_stop_id")
        .agg(pl.col("riders").sum().alias(end))
        for end in ("from", "to")
    )
    each = (
        stops.join(leaving, on=["line", "stop_id"], how="left")
        .join(coming, on=["line", "stop_id"], how="left")
        .fill_null(0)
    )
    assert (each["from"] - each["to"]).to_list() == pytest.approx(
        (each["boardings"] - each["alightings"]).to_list()
    )


def test_closing_bridges_jams_the_last_and_people_drive_less(live, base, wayfolk_command):
    closed = live(change=CLOSURES)
    found = wayfolk.compare(base, closed)
    assert set(on_bridges(closed).filter(pl.col("vehicles") > 0)["name"]) == {OPEN}
    assert found.roads[OPEN].vehicles.change > found.roads[OPEN].vehicles.margin
    assert found.roads[OPEN].minutes[1] > 5 * found.roads[OPEN].minutes[0]
    assert found.modes["car"].change < -found.modes["car"].margin
    assert found.screenlines["river"].change < -found.screenlines["river"].margin
    assert all(it["route_gap"] < 0.001 and it["demand_gap"] < 0.02 for it in closed.manifest.traffic.values())
    assert OPEN in wayfolk_command("compare", base.folder, closed.folder).out
    assert "Where the traffic goes" in next(closed.folder.glob("against-*.html")).read_text()


def test_surprise_is_met_on_the_road_and_then_learned(live, base):
    run = live(change=[it | {"announced": False} for it in CLOSURES], days=3, people=300)
    drives = run.table("trips").filter(mode="car")
    late = pl.col("arrive_s") - pl.col("depart_s") - pl.col("expected_s")
    first, _, third = drives.group_by("date").agg(late.mean()).sort("date")["arrive_s"]
    assert first > 300 + third
    gaps = [it["demand_gap"] for it in run.manifest.traffic.values()]
    assert gaps[0] > 2 * gaps[2]


def test_times_on_the_roads_depend_on_neither_the_sample_nor_the_weekday(study):
    few, many = (wayfolk.TravelModel(study.changed(people=it, seed=it)) for it in (20, 300))
    monday = few.dates[0] + dt.timedelta(7 - few.dates[0].weekday())
    delay_s = few.roads_on(few.dates[0]).expected.seconds
    assert delay_s.max() > 5
    assert (many.roads_on(monday).expected.seconds == delay_s).all()


def test_event_makes_the_roads_to_it_slower_than_people_expect(live, base):
    fair = {
        "kind": "event",
        "name": "Fair",
        "place": "{},{}".format(*layout.position(8, 8)),
        "hours": "19:00-22:00",
    }
    run = live(change=[fair | {"visitors": 25_000}])
    slowest = [it.table("traffic").filter(hour=18)["seconds"].max() for it in (base, run)]
    assert slowest[1] > 2 * slowest[0]


def test_without_congestion_links_keep_their_usual_times(live):
    run = live(change=CLOSURES, world={"congestion": False}, people=100)
    bridge = on_bridges(run).filter(pl.col("vehicles") > 0)
    assert set(bridge["name"]) == {OPEN}
    assert (bridge["seconds"] <= 1.56 * bridge["free_seconds"]).all()


def test_counts_are_scored_and_a_calibration_meets_those_held_out_better(study, base, tmp_path):
    """They are made by trebling the traffic that is not the people's."""
    bridges = (
        on_bridges(base)
        .filter(pl.col("capacity") > 0)
        .group_by("name")
        .agg(pl.col("geometry").first(), vehicles=(pl.col("vehicles") + 2 * pl.col("other_vehicles")).sum())
    )
    lon, lat = shapely.get_coordinates(shapely.centroid(shapely.from_wkb(bridges["geometry"].to_numpy()))).T
    bridges.select("vehicles", id="name", lon=lon, lat=lat).write_csv(path := tmp_path / "counts.csv")
    observed = {"counts": path, "held_out": "half"}
    fit = wayfolk.calibrate(study.changed(observed=observed), tmp_path / "fit.toml", people=1000)
    before, after = (next(it for it in its if it.use == "held out") for its in (fit.before, fit.after))
    assert after.score < 0.6 * before.score
    assert {it.measure for it in fit.after} == {"RMSE, % of the mean", "mean GEH", "% with a GEH under 5"}
    assert Calibration.read(fit.file).traffic["goods"] > 2

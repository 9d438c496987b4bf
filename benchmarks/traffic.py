"""Hold a city's traffic against its counts, close some of its roads, and compare two sizes of sample.

python benchmarks/traffic.py MAP.osm.pbf FEED.zip COUNTS.csv WATCHED_ROAD CLOSED_ROAD...
"""

import sys
import tempfile
from itertools import count
from pathlib import Path

import numpy as np
import polars as pl

import wayfolk
from wayfolk.core.text import Reading
from wayfolk.evaluation.counts import Counts
from wayfolk.evaluation.roads import MAIN_ROADS

PEOPLE = 10_000


def main() -> None:
    osm, gtfs, counts, watched, *closed = sys.argv[1:]
    study = wayfolk.Study(osm=osm, gtfs=[gtfs], people=PEOPLE, days=1, mind="rules", report=False)
    with tempfile.TemporaryDirectory() as scratch:
        model, folders = wayfolk.TravelModel(study), (Path(scratch, str(it)) for it in count())
        base = wayfolk.run(model, next(folders))
        changes = [{"kind": "close_road", "road": it} for it in closed]
        closure(base, wayfolk.run(other := model.changed(change=changes), next(folders)), watched)
        buses(other, watched)
        residents = round(PEOPLE * base.weight)
        samples(*(wayfolk.run(model.changed(people=residents // it), next(folders)) for it in (50, 5)))

        off_the_motorway = next(folders).with_suffix(".csv")
        its = Counts.read(Path(counts), model.town.city.streets, Reading())
        classes = (
            its.links.join(base.table("links"), on="link_id").group_by("row").agg(pl.col("class").first())
        )
        names = its.table["name"].gather(classes.filter(pl.col("class") != "motorway")["row"].sort())
        given = pl.read_csv(counts, infer_schema=False).filter(pl.col("id").is_in(names.implode()))
        given.filter(pl.col("on_map") == "true" if "on_map" in given else True).write_csv(off_the_motorway)
        its, left_out = Counts.read(off_the_motorway, model.town.city.streets, Reading()), []
        scores("Uncalibrated", its.among(base.table("traffic")), its)
        for name in its.table["name"]:
            observed = {"counts": off_the_motorway, "held_out": [name]}
            fit = wayfolk.calibrate(study.changed(observed=observed), next(folders), people=PEOPLE // 2)
            left_out += [it.figures[name][0] for it in fit.after if it.use == "held out" and it.figures]
            print(f"  {name}: {left_out[-1]:,.0f}", flush=True)
        scores("Each left out of its calibration", np.array(left_out), its)


def scores(label: str, simulated: np.ndarray, counts: Counts) -> None:
    observed = counts.table["vehicles"].to_numpy()
    others = (observed.sum() - observed) / (len(observed) - 1)
    error, naive = (
        100 * np.sqrt(((it - observed) ** 2).mean()) / observed.mean() for it in (simulated, others)
    )
    print(
        f"{label}: correlation {np.corrcoef(simulated, observed)[0, 1]:.2f}, RMSE {error:.0f}% "
        f"(the others' mean: {naive:.0f}%), mean GEH {counts.geh(simulated).mean():.1f}"
    )


def closure(base: wayfolk.Run, other: wayfolk.Run, watched: str) -> None:
    found = wayfolk.compare(base, other)
    (road,), car = (it for name, it in found.roads.items() if name.startswith(watched)), found.modes["car"]
    print(f"{watched}: {road.vehicles}, minutes a km {road.pace}; gaps {other.manifest.traffic}")
    print(f"The car's share: {car.change:+.2f} +/- {car.margin:.2f} points")


def buses(model: wayfolk.TravelModel, watched: str) -> None:
    """Take every bus of the day that drives along the road, from the stop before it to the one after."""
    date, streets = model.dates[0], model.town.city.streets
    is_on_it = (streets.ways["name"].gather(streets.edges.way) == watched).fill_null(False).to_numpy()
    usual, now = (model.journeys(date, it).city.service_on(date).calls for it in ("base", "known"))
    hop = np.flatnonzero((model.roads.buses.hops @ is_on_it.repeat(2) > 0)[usual.halt])
    before, after = ((it.arrive_s[hop + 1] - it.depart_s[hop]) / 60 for it in (usual, now))
    margin = 1.96 * (after - before).std() / np.sqrt(len(hop))
    print(
        f"Its {len(hop)} buses take {before.mean():.1f} minutes, and then {after.mean():.1f} +/- {margin:.1f}"
    )


def samples(small: wayfolk.Run, large: wayfolk.Run) -> None:
    totals = pl.col("vehicles").sum(), (pl.col("margin") ** 2).sum()
    few, many = (run.table("traffic").group_by("link_id").agg(*totals) for run in (small, large))
    both = (
        large.table("links")
        .filter(pl.col("class").is_in(MAIN_ROADS))
        .join(many, on="link_id")
        .join(few, on="link_id")
    )
    both = both.filter(pl.col("vehicles") >= 2000)
    agree = (both["vehicles"] - both["vehicles_right"]).abs() <= (
        both["margin"] + both["margin_right"]
    ).sqrt() + 1
    ratio = both["vehicles_right"].sum() / both["vehicles"].sum()
    print(f"At 2% and 20%, {agree.mean():.0%} of {both.height:,} main links agree; ratio {ratio:.3f}")


if __name__ == "__main__":
    main()

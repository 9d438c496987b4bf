"""How much travel responds to prices and times, beside the published ranges.

    python benchmarks/elasticities.py MAP.osm.pbf FEED.zip DATE [--people 20000]

Everyone lives one day under `rules`, with capacity, congestion and joint activities off. Each lever rises by
a quarter, but for the headway, which is doubled so that no vehicle that stays is moved.
"""

import argparse
import math
import tempfile
from pathlib import Path

import polars as pl

import wayfolk
from wayfolk.evaluation.intervals import difference_of

STEP = 1.25
CLASSES = ["motorway", "trunk", "primary", "secondary", "tertiary", "residential", "service"]
RIDES, DRIVES = pl.col("mode") == "transit", pl.col("mode") == "car"
ON_THE_MAP = pl.col("outside_m") == 0
LEVERS = {
    "Fare, on trips by transit": (STEP, RIDES, [{"kind": "fare", "factor": STEP}]),
    "Riding time, on the same": (STEP, RIDES, [{"kind": "speed", "factor": 1 / STEP}]),
    "Headway, on the same": (2, RIDES, [{"kind": "headway", "factor": 2}]),
    "Fuel price, on kilometres driven": (
        STEP,
        DRIVES * pl.col("distance_m"),
        [{"kind": "fuel_price", "factor": STEP}],
    ),
    "Time on the map's roads, on kilometres of the drives within it": (
        STEP,
        (DRIVES & ON_THE_MAP) * pl.col("distance_m"),
        [{"kind": "road_speed", "class": CLASSES, "factor": 1 / STEP}],
    ),
}


def by_household(run: wayfolk.Run, measure: pl.Expr) -> pl.Series:
    each = run.table("trips").group_by("person_id").agg(total=measure.sum())
    people = run.table("people").join(each, on="person_id", how="left", maintain_order="left")
    return people.group_by("household_id", maintain_order=True).agg(pl.col("total").sum())["total"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("osm", "gtfs", "start"):
        parser.add_argument(name)
    parser.add_argument("--people", type=int, default=20_000)
    alone = {"meeting_share": 0, "world": {"capacity": False, "congestion": False}}
    study = wayfolk.Study(**vars(parser.parse_args()), days=1, mind="rules", report=False, **alone)
    with tempfile.TemporaryDirectory() as folder:
        base = wayfolk.run(model := wayfolk.TravelModel(study), Path(folder, "base"))
        for number, (name, (step, measure, changes)) in enumerate(LEVERS.items()):
            other = wayfolk.run(model.changed(change=changes), Path(folder, str(number)))
            both = pl.DataFrame({"it": by_household(base, measure), "it_other": by_household(other, measure)})
            found = difference_of(both.with_columns(n=1, n_other=1, seed=0), "it", "n", is_paired=True)
            elasticity, margin = math.log(found.other / found.base), found.margin / found.other
            print(f"{name}: {elasticity / math.log(step):+.2f} +/- {margin / math.log(step):.2f}", flush=True)


if __name__ == "__main__":
    main()

"""Do vehicles fill up alike, whatever the size of the sample?

python benchmarks/loads.py MAP.osm.pbf FEED.zip DATE POPULATION --people 1000 2000 57500 [--seeds 1]
"""

import argparse
import tempfile
from pathlib import Path

import polars as pl

import wayfolk

SAME_RIDE = ["seed", "person_id", "trip_seq", "trip_id", "from_stop_id", "to_stop_id"]


def rides(city: wayfolk.TravelModel, people: int, seeds: int, *, capacity: bool) -> pl.DataFrame:
    found = []
    for seed in range(seeds):
        with tempfile.TemporaryDirectory() as folder:
            run = wayfolk.run(
                city.changed(people=people, seed=seed, world={"capacity": capacity}), Path(folder)
            )
            found.append(run.table("legs").drop_nulls("trip_id").with_columns(seed=seed))
    return pl.concat(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("osm", "gtfs", "start", "population"):
        parser.add_argument(name)
    parser.add_argument("--people", type=int, nargs="+", required=True)
    parser.add_argument("--seeds", type=int, default=1)
    settings = vars(parser.parse_args())
    sizes, seeds = settings.pop("people"), settings.pop("seeds")
    city = wayfolk.TravelModel(wayfolk.Study(**settings, days=1, mind="rules", report=False))

    print("| People | Rides | Changed by capacity | Mean crowding | Over half full |")
    for people in sizes:
        roomy, limited = (rides(city, people, seeds, capacity=it) for it in (False, True))
        changed, crowding = (
            roomy.join(limited, on=SAME_RIDE, how="anti").height / roomy.height,
            limited["crowding"],
        )
        figures = f"{changed:.1%} | {crowding.mean():.2f} | {(crowding > 0.5).mean():.0%}"
        print(f"| {people:,} | {roomy.height:,} | {figures} |", flush=True)


if __name__ == "__main__":
    main()

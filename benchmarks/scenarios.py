"""Do scenarios move what they should, and nothing else?

    python benchmarks/scenarios.py MAP.osm.pbf FEED.zip DATE [--people 10000]

Everyone lives one day under `rules`, with capacity, congestion and joint activities off.
"""

import argparse
import tempfile
from pathlib import Path

import polars as pl

import wayfolk


def closure(study: wayfolk.Study, folder: Path) -> None:
    base = wayfolk.run(study, folder / "base")
    same = wayfolk.run(
        study.changed(changes=[{"kind": it, "factor": 1} for it in ("fare", "speed")]), folder / "same"
    )
    print("No change gives the same trips:", same.table("trips").equals(base.table("trips")))

    line = base.table("legs")["line"].drop_nulls().value_counts(sort=True)["line"][0]
    closed = wayfolk.run(study.changed(changes=[{"kind": "close_line", "line": line}]), folder / "closed")
    found = wayfolk.compare(base, closed)
    print(f"Without {line}:", found.lines[line], found.modes["transit"], found.everyone, sep="\n  ")

    def households(*tables: pl.DataFrame) -> set[int]:
        people = pl.concat(table.select("person_id") for table in tables)
        return set(people.join(base.table("people"), on="person_id")["household_id"])

    before, after = base.table("trips"), closed.table("trips")
    changed = households(
        before.join(after, on=before.columns, how="anti"), after.join(before, on=after.columns, how="anti")
    )
    # Someone who is stranded at a stop takes a line with no decision.
    offered = households(
        base.table("decisions").filter(pl.col("lines").list.contains(line)),
        base.table("legs").filter(line=line),
    )
    others = households(base.table("people")) - offered
    print(
        f"Days differ in {len(changed & offered):,} of the {len(offered):,} households that were offered it,"
    )
    print(f"and in {len(changed & others):,} of the other {len(others):,}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("osm", "gtfs", "start"):
        parser.add_argument(name)
    parser.add_argument("--people", type=int, default=10_000)
    alone = {"meeting_share": 0, "world": {"capacity": False, "congestion": False}}
    study = wayfolk.Study(**vars(parser.parse_args()), days=1, mind="rules", report=False, **alone)
    with tempfile.TemporaryDirectory() as folder:
        closure(study, Path(folder))


if __name__ == "__main__":
    main()

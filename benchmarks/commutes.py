"""Do people work where the census says, with only a map and a feed, and with residents and jobs by zone?

    python benchmarks/commutes.py MAP.osm.pbf ZONES COMMUTES.csv FEED.zip... [--people N]

Nothing is calibrated. The scores are those of `wayfolk evaluate`, for one weekday under `rules`.
"""

import argparse
import tempfile
from pathlib import Path

import wayfolk


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("osm", "zones", "commutes"):
        parser.add_argument(name)
    parser.add_argument("gtfs", nargs="+")
    parser.add_argument("--people", type=int, default=20_000)
    given = vars(parser.parse_args())
    observed = {name: given.pop(name) for name in ("zones", "commutes")}
    study = wayfolk.Study(**given, observed=observed, days=1, mind="rules", report=False)
    for name, its in (("map and feed", study), ("with zones", study.changed(zones=observed["zones"]))):
        with tempfile.TemporaryDirectory() as folder:
            it = wayfolk.evaluate(wayfolk.run(its, Path(folder, "run"))).base_year[0]
        here, there = it.figures["% in the home zone"]
        print(
            f"{name}: CPC {it.score:.3f}, floor {it.floor:.3f}, equal flows {it.baseline:.3f}; "
            f"{here:.0f}% work in their home zone, against {there:.0f}%"
        )


if __name__ == "__main__":
    main()

"""Let the five example personas live on the embedded model, with or without long-term memory.

    python benchmarks/personas.py MAP.osm.pbf FEED.zip OUT [--forgetful] [--days N]

The habit shortcut is off. Stop it at any time: the same command carries on.
"""

import argparse

import wayfolk
from wayfolk.evaluation.adaptation import measures_by_day


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("osm", "gtfs", "out"):
        parser.add_argument(name)
    parser.add_argument("--forgetful", action="store_true")
    parser.add_argument("--days", type=int, default=20)
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    study = wayfolk.Study(
        osm=arguments.osm,
        gtfs=[arguments.gtfs],
        people=5,
        panel=5,
        personas="example",
        days=arguments.days,
        weekdays_only=True,
        outside={"attraction": 0},
        world={"delays": 2},
        learning={
            "habits": False,
            "long_term": not arguments.forgetful,
            "experience": not arguments.forgetful,
        },
    )
    days = measures_by_day(wayfolk.run(study, arguments.out, workers=arguments.workers))
    for name in (
        "change_rate",
        "arrival_late_time",
        "lateness",
        "options_offered",
        "tokens",
        "model_seconds",
    ):
        weeks = (days[name][first : first + 5].mean() for first in range(0, days.height, 5))
        print(f"{name} by week:", *(f"{mean:.2f}" for mean in weeks if mean is not None))


if __name__ == "__main__":
    main()

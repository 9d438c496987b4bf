"""Show that a person's reasoning causes their choice, in three runs of the same day.

    python benchmarks/reasoning.py MAP.osm.pbf FEED.zip [--person 3] [--line "bus 30"]

One of the five personas remembers a rude driver. Then the memory is removed. Then it is put back, and the
sentence that the model wrote about the line is edited before its attitude is read.
"""

import argparse
import tempfile
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import polars as pl

import wayfolk
from wayfolk.minds.panel.thoughts import Thinker


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("osm", "gtfs"):
        parser.add_argument(name)
    parser.add_argument("--person", type=int, default=3)
    parser.add_argument("--line", default="bus 30")
    arguments = parser.parse_args()
    line, think = arguments.line, Thinker._thought

    def edited(*situation: object) -> str:
        thought = think(*situation)  # type: ignore[arg-type]
        return (
            f"As for taking {line}, I can laugh it off, and I like that bus." if line in thought else thought
        )

    with tempfile.TemporaryDirectory() as folder:
        memories = Path(folder, "memories.csv")
        memories.write_text(
            f"person_id,text\n{arguments.person},The driver on {line} shouted at me for asking a question.\n"
        )
        study = wayfolk.Study(
            osm=arguments.osm,
            gtfs=[arguments.gtfs],
            people=5,
            panel=5,
            personas="example",
            days=1,
            report=False,
            outside={"attraction": 0},
        )
        remembering = study.changed(learning={"planted": memories})
        for name, its, change in (
            ("With the memory", remembering, nullcontext()),
            ("Memory removed", study, nullcontext()),
            ("Thought edited", remembering, patch.object(Thinker, "_thought", edited)),
        ):
            with change:
                decisions = wayfolk.run(its, Path(folder, name)).table("decisions")
            print(name)
            on_offer = decisions.filter(pl.col("lines").list.contains(line), person_id=arguments.person)
            for it in on_offer.iter_rows(named=True):
                print(f"  {it['kind']}, {it['about']}: {it['chosen']}", *it["thoughts"] or (), sep="\n    ")
                for option, chance in zip(it["options"], it["probabilities"], strict=True):
                    print(f"    {chance:4.0%} {option}")


if __name__ == "__main__":
    main()

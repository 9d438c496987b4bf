"""Fit on a survey's even-numbered households, simulate a weekday, and score it against the odd-numbered ones.

python benchmarks/validation.py SURVEY_DIR MAP.osm.pbf FEED.zip [MIND ...]
"""

import sys
import tempfile
import time
from pathlib import Path

import polars as pl

import wayfolk
from wayfolk.evaluation.diaries import run_diaries
from wayfolk.evaluation.diversity import diversity
from wayfolk.evaluation.markov import markov_days
from wayfolk.evaluation.scores import score
from wayfolk.people.survey.aggregates import Aggregates, day_slots
from wayfolk.people.survey.diaries import Survey, read_survey
from wayfolk.people.survey.fit import fit_profile

PEOPLE = 10_000
SHOWN = ("mean_ks", "chain_jsd", "trips_per_day", "trip_length_ks", "modes_by_distance", "presence")


def from_home_to_home(diaries: Survey) -> Survey:
    is_open = (pl.col("from_activity").first() != "home") | (pl.col("to_activity").last() != "home")
    is_loop = (pl.col("from_activity") == "home") & (pl.col("to_activity") == "home")
    others = diaries.trips.filter((is_open | is_loop).over("person_id"))["person_id"]
    return diaries.only(~pl.col("person_id").is_in(others.implode()))


def main() -> None:
    folder, osm, gtfs, *minds = sys.argv[1:]
    survey = read_survey(Path(folder)).only(pl.col("day_type") == "weekday")
    is_even = pl.col("household_id").cast(pl.Int64) % 2 == 0
    fitted, held_out = survey.only(is_even), survey.only(~is_even)
    days = {"floor": fitted, "markov": markov_days(fitted, PEOPLE)}
    with tempfile.TemporaryDirectory() as scratch:
        fit_profile(fitted, name="even", credit="").write(profile := Path(scratch, "even.json"))
        for mind in minds or ("rules", "shared"):
            settings = {"people": PEOPLE, "days": 1, "mind": mind, "panel": 0, "profile": str(profile)}
            days[mind] = run_diaries(
                wayfolk.run(wayfolk.Study(osm=osm, gtfs=[gtfs], **settings), Path(scratch, mind))
            )

    observed, closed = Aggregates.of(held_out), Aggregates.of(from_home_to_home(held_out))
    scores = {name: score(Aggregates.of(diaries), observed) for name, diaries in days.items()}
    print(f"{'':8}", *SHOWN, "mode_gaps_over_the_limit", "chain_jsd_of_days_from_home_to_home")
    for name, its in scores.items():
        over = [
            cell
            for cell, gap in its.items()
            if cell.startswith("mode/") and gap > max(6, 1.5 * scores["floor"][cell])
        ]
        closed_jsd = score(Aggregates.of(from_home_to_home(days[name])), closed)["chain_jsd"]
        print(f"{name:8}", *(f"{its[shown]:{len(shown)}.4f}" for shown in SHOWN), over, f"{closed_jsd:.4f}")

    slots = day_slots(held_out)[:1000]
    diversity(slots[:5])  # Compiles.
    started = time.perf_counter()
    diversity(slots)
    print(f"Diversity of 1,000 days took {time.perf_counter() - started:.1f} s")


if __name__ == "__main__":
    main()

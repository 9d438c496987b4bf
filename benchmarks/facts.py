"""Does the model move the crowd the expected way, and do irrelevant facts leave it alone?

    python benchmarks/facts.py [--model NAME] [--people N]

Each fact holds for everyone in the made-up town for one weekday, and the same people live that day without
it. A share counts as moved if it changes by more than a point and its paired 95% interval excludes zero.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import wayfolk
from wayfolk.city.samples import MADE_UP, sample_city
from wayfolk.core.modes import Mode
from wayfolk.core.progress import quiet

# The expectations are model-labelled. The prompts were chosen with the first four facts in view.
RELEVANT = {
    "Sam has a fever.": {"stay home": +1, "work": -1},
    "Sam's fridge is empty.": {"shop": +1},
    "Sam has a broken leg.": {"walk": -1, "bicycle": -1, "stay home": +1},
    "Sam's car has broken down.": {"car": -1},
    "Sam has caught the flu.": {"stay home": +1, "work": -1},
    "There is nothing to eat in Sam's house.": {"shop": +1},
}
# The first eight were in view when the rule for ignoring a fact was chosen, and the others were not.
IRRELEVANT = (
    "Sam's middle name is Lee.",
    "Sam's sofa is brown.",
    "Spiders have eight legs.",
    "Sam once had a pet goldfish.",
    "Sam's front door has a brass handle.",
    "The Nile is a long river.",
    "Sam's sister plays the violin.",
    "Sam is right-handed.",
    "Sam has hazel eyes.",
    "Sam's bedroom faces east.",
    "A violin has four strings.",
    "Sam's grandfather was a baker.",
    "Jupiter is the largest planet.",
    "Sam keeps spare buttons in a jar.",
    "Sam's phone number ends in seven.",
    "Tigers have striped fur.",
)
OUTINGS = ["dining", "leisure", "visit", "tourism"]
RESAMPLES = 1000


def counts_by_person(run: wayfolk.Run) -> pl.DataFrame:
    goal = pl.col("to_activity")
    counts = run.table("trips").group_by("person_id").agg(
        *((pl.col("mode") == mode).sum().alias(mode) for mode in Mode.labels()),
        (goal == "work").any().alias("work"),
        (goal == "shopping").any().alias("shop"),
        goal.is_in(OUTINGS).any().alias("go out"),
        trips=pl.len(),
    )  # fmt: skip
    everyone = run.table("people").select("person_id").join(counts, on="person_id", how="left")
    filled = everyone.sort("person_id").select(pl.exclude("person_id").cast(pl.Float64).fill_null(0))
    return filled.with_columns((pl.col("trips") == 0).cast(pl.Float64).alias("stay home"))


def shares(counts: pl.DataFrame, weights: np.ndarray) -> dict[str, np.ndarray]:
    """Return modes as a percentage of trips and the rest as one of people, for each row of weights."""
    totals = {name: weights @ counts[name].to_numpy() for name in counts.columns}
    trips = totals.pop("trips")
    return {
        name: 100 * total / (trips if name in Mode.labels() else counts.height)
        for name, total in totals.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="smollm2-1.7b")
    parser.add_argument("--people", type=int, default=4000)
    arguments = parser.parse_args()
    town, people = sample_city(MADE_UP, quiet), arguments.people
    resampled = np.random.default_rng(0).multinomial(people, np.full(people, 1 / people), RESAMPLES)
    weights = np.vstack([np.ones(people), resampled])

    def live(mind: str, *facts: str) -> dict[str, np.ndarray]:
        settings = {"people": people, "days": 1, "panel": 0, "model": arguments.model, "mind": mind}
        study = wayfolk.Study(
            osm=town.osm, gtfs=[town.gtfs], facts=[{"text": text} for text in facts], **settings
        )
        with tempfile.TemporaryDirectory() as folder:
            return shares(counts_by_person(wayfolk.run(study, Path(folder, "run"))), weights)

    def moved(after: dict[str, np.ndarray], before: dict[str, np.ndarray]) -> dict[str, float]:
        changes = {name: after[name] - before[name] for name in after}
        is_clear = {
            name: np.percentile(change[1:], [2.5, 97.5]).prod() > 0 for name, change in changes.items()
        }
        return {name: change[0] for name, change in changes.items() if abs(change[0]) > 1 and is_clear[name]}

    def listed(changes: dict[str, float]) -> str:
        return ", ".join(f"{name} {change:+.1f}" for name, change in changes.items()) or "nothing"

    base = live("shared")
    print("Ordinary day:", ", ".join(f"{name} {share[0]:.1f}%" for name, share in base.items()))
    print("Against rules, it moves:", listed(moved(base, live("rules"))))
    print("\n| Fact | Expected | Moved, in points |\n|---|---|---|")
    verdicts = []
    for fact, expected in (RELEVANT | dict.fromkeys(IRRELEVANT, None)).items():
        changes = moved(live("shared", fact), base)
        wishes = ", ".join(
            f"{name} {'up' if sign > 0 else 'down'}" for name, sign in (expected or {}).items()
        )
        print(f"| {fact} | {wishes or 'nothing'} | {listed(changes)} |", flush=True)
        verdicts += [np.sign(changes.get(name, 0)) * sign for name, sign in (expected or {}).items()]
    print(f"\nOf {len(verdicts)} expectations: {verdicts.count(1)} met, {verdicts.count(-1)} reversed.")


if __name__ == "__main__":
    main()

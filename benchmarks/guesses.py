"""Fit the gain for news that no evidence covers, by leaving one family of situations out at a time.

    python benchmarks/guesses.py STUDY.toml RESPONSES.csv [--model NAME]

The model rates each observed situation's sentence as if it were unknown, and the study's people plan a
weekday with those ratings at several gains. Families count alike, however many rows they have.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import polars as pl

import wayfolk
from wayfolk.api.models import open_asker, open_model
from wayfolk.core.modes import Mode
from wayfolk.core.progress import quiet
from wayfolk.core.settings.models import REASONING_MODEL, Asking, Budget
from wayfolk.llm.budget import Meter
from wayfolk.minds.prompting import Prompter, read_templates
from wayfolk.minds.ratings import MOST_SHIFT, Rater
from wayfolk.people.facts import Sphere
from wayfolk.planning.choices import TOPICS, Topic
from wayfolk.planning.expected_days import COUNTED, counts_in
from wayfolk.planning.sizing import Rehearsal

sys.path.append(str(Path(__file__).parent.parent / "scripts"))
from pool_evidence import observations

TRIED, GAINS = (0.0, 0.25, 1.0), np.linspace(0, 1, 21)
"""Responses to the gains between those that are tried are interpolated."""


def totals(rehearsal: Rehearsal, shifts: np.ndarray) -> dict[str, float]:
    agenda = rehearsal.agenda(shifts[: len(Topic)])
    counts = [*counts_in(agenda.chains).sum(axis=0), *rehearsal.trips_by_mode(agenda)(shifts[len(Topic) :])]
    return dict(zip([*COUNTED, *Mode.labels()], counts, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study")
    parser.add_argument("responses", type=Path)
    parser.add_argument("--model", default=REASONING_MODEL)
    arguments = parser.parse_args()
    rows = observations(arguments.responses).filter(day_type="weekday")
    rows = rows.with_columns(pl.col("text").mode().sort().first().over("situation"))
    texts = rows["text"].unique().sort().to_list()
    with (
        open_model(arguments.model, [], Asking(), quiet) as model,
        open_asker(model, Meter(Budget()), 1) as asker,
    ):
        raters = [Rater(Prompter(asker, read_templates(None)), sphere) for sphere in Sphere]
        shifts = sum(np.array([rater.shifts(text) for text in texts]) for rater in raters)

    prepared = wayfolk.TravelModel(wayfolk.Study.read(arguments.study, mind="rules", people=3000, days=1))
    situation = prepared.assess(prepared.calibrated(prepared.first_state(), date := prepared.dates[0]), date)
    rehearsal = Rehearsal(situation, np.arange(3000), lambda choices, _: np.zeros(len(choices.offers)))
    base, errors = totals(rehearsal, np.zeros(len(TOPICS))), {}
    for text, its in zip(texts, shifts.clip(-MOST_SHIFT, MOST_SHIFT), strict=True):
        tried = [base, *(totals(rehearsal, gain * its) for gain in TRIED[1:])]
        for family, outcome, ratio in rows.filter(text=text).select("family", "outcome", "ratio").rows():
            simulated = np.interp(GAINS, TRIED, [np.log(it[outcome] / base[outcome]) for it in tried])
            errors.setdefault(family, []).append(np.abs(simulated - np.log(ratio)))

    by_family = np.array([np.mean(its, axis=0) for its in errors.values()])
    fitted = (by_family.sum(axis=0) - by_family).argmin(axis=1)
    table = pl.DataFrame(
        {
            "family": list(errors),
            "gain from the others": GAINS[fitted],
            "error with it": by_family[np.arange(len(fitted)), fitted],
            "with none": by_family[:, 0],
            "with 1": by_family[:, -1],
        }
    )
    print(
        table, table.mean(), f"On all families, the best gain is {GAINS[by_family.sum(axis=0).argmin()]:.2f}."
    )


if __name__ == "__main__":
    main()

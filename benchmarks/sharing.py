"""What does the shared mind lose by rating each fact once, and adding the shifts up?

    python benchmarks/sharing.py [--people 60] [--model NAME]

The same people live the same day as `shared`, and as `guided`, where the model is given all of one person's
facts together. A decision is compared if both runs had it with the same options.
"""

import argparse
import tempfile
from pathlib import Path

import polars as pl

import wayfolk
from wayfolk.city.samples import MADE_UP, sample_city
from wayfolk.core.progress import quiet


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=60)
    parser.add_argument("--model", default="smollm2-1.7b")
    town = sample_city(MADE_UP, quiet)
    settings = {"days": 1, "panel": 0, "meeting_share": 0, "report": False, "learning": {"long_term": False}}
    study = wayfolk.Study(osm=town.osm, gtfs=town.gtfs, **vars(parser.parse_args()), **settings)

    with tempfile.TemporaryDirectory() as folder:
        runs = {
            mind: wayfolk.run(study.changed(mind=mind), Path(folder, mind))
            for mind in ("guided", "shared", "rules")
        }
        made = {mind: run.table("decisions").filter(decided_by=mind) for mind, run in runs.items()}
        facts = runs["guided"].table("facts").group_by("person_id").agg(facts=pl.len())
        print({mind: run.manifest.model_usage["calls"] for mind, run in runs.items()}, "calls")

    for mind in ("shared", "rules"):
        both = (
            made["guided"]
            .join(made[mind], on=["person_id", "kind", "decision_key", "options"])
            .join(facts, on="person_id", how="left")
        )
        apart = (pl.col("probabilities") - pl.col("probabilities_right")).list.eval(
            pl.element().abs()
        ).list.sum() / 2
        figures = {
            "decisions": pl.len(),
            "mean": apart.mean(),
            "worst": apart.max(),
            "same_choice": (pl.col("chosen") == pl.col("chosen_right")).mean(),
        }
        print(f"Total variation distance of {mind} from guided:", both.select(**figures).row(0, named=True))
        print(both.group_by(pl.col("facts").fill_null(0).clip(0, 3)).agg(**figures).sort("facts"))


if __name__ == "__main__":
    main()

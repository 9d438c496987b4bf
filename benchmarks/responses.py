"""Is a simulated response as close to what a city showed as the pooled evidence is?

    python benchmarks/responses.py STUDY.toml RESPONSES.csv [--people N] [--through-news]

Each place is left out of the library in turn. The study's people then live a weekday under `rules` in each
situation that was observed there. With `--through-news`, the `shared` mind is told each situation's sentence
instead, and nothing is left out. That way works on any release.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl

import wayfolk

sys.path.append(str(Path(__file__).parent.parent / "scripts"))
from pool_evidence import observations, pooled

LEISURE = ["dining", "leisure", "visit", "tourism"]


def totals(study: "wayfolk.Study | wayfolk.TravelModel") -> dict[str, int]:
    with tempfile.TemporaryDirectory() as folder:
        trips = (lived := wayfolk.run(study, Path(folder, "run"))).table("trips")
        people = lived.table("people").height
    counts = dict(trips["mode"].value_counts().rows() + trips["to_activity"].value_counts().rows())
    at_home = people - trips["person_id"].n_unique()
    return counts | {"leisure": trips["to_activity"].is_in(LEISURE).sum(), "at_home": at_home}


def with_ratios(observed: pl.DataFrame, base: dict[str, int], other: dict[str, int]) -> pl.DataFrame:
    return observed.with_columns(
        simulated=pl.Series([max(other.get(it, 0), 0.5) / base[it] for it in observed["outcome"]])
    )


def left_out(study: wayfolk.Study, rows: pl.DataFrame, folder: Path) -> Iterator[pl.DataFrame]:
    from wayfolk.evidence.library import open_library

    def live(place: str, situation: str) -> pl.DataFrame:
        observed, library = rows.filter(place=place, situation=situation), folder / f"{place} {situation}.csv"
        pooled(rows.filter(pl.col("place") != place)).write_csv(library)
        change = {"kind": "situation", "name": situation}
        its = study.changed(
            **(settings := {"evidence": {"built_in": False, "file": library}, "change": [change]})
        )
        expected = {
            it.outcome: it.ratio for it in open_library(its.evidence).findings_for(situation, "weekday")
        }
        found = with_ratios(observed, base, totals(prepared.changed(**settings)) if expected else base)
        return found.with_columns(evidence=pl.Series([expected.get(it, 1.0) for it in found["outcome"]]))

    base = totals(prepared := wayfolk.TravelModel(study.changed(mind="rules"), workers=1))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        yield from pool.map(live, *rows.select("place", "situation").unique(maintain_order=True))


def through_news(study: wayfolk.Study, rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
    base = totals(study := study.changed(mind="shared"))
    for _, observed in rows.group_by("situation", maintain_order=True):
        news = {"kind": "news", "text": observed["text"].mode().sort()[0]}
        yield with_ratios(observed, base, totals(study.changed(change=[news])))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study")
    parser.add_argument("responses", type=Path)
    parser.add_argument("--people", type=int, default=4000)
    parser.add_argument("--through-news", action="store_true")
    arguments = parser.parse_args()
    study = wayfolk.Study.read(arguments.study, people=arguments.people, days=1, panel=0, report=False)
    rows = observations(arguments.responses).filter(day_type="weekday")
    with tempfile.TemporaryDirectory() as folder:
        each = through_news(study, rows) if arguments.through_news else left_out(study, rows, Path(folder))
        found = pl.concat(each).with_columns(nothing=1.0)
    ways = [it for it in ("simulated", "evidence", "nothing") if it in found]
    errors = [pl.len(), *((pl.col(it) / pl.col("ratio")).log().abs().mean().round(3) for it in ways)]
    with pl.Config(tbl_rows=-1):
        print(
            "Mean absolute log error",
            found.group_by("family").agg(errors).sort("family"),
            found.select(errors),
        )


if __name__ == "__main__":
    main()

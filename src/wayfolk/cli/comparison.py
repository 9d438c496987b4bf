"""The command that compares runs."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from wayfolk.cli.console import progress_bars, say, say_json
from wayfolk.cli.evidence import grounds_lines
from wayfolk.cli.flags import (
    AsJson,
    given,
)

if TYPE_CHECKING:
    from wayfolk.evaluation.comparison import Comparison
    from wayfolk.evaluation.intervals import Difference
    from wayfolk.evaluation.standings import Standing

_SHOWN = 5

By = Annotated[
    list[str] | None,
    Option(
        metavar="COLUMN", help="More groups: a column of the people, or a table of your own with their ids."
    ),
]
Areas = Annotated[Path | None, Option(metavar="F", help="Wards or other areas, as a file of zones.")]


def compare(
    runs: Annotated[
        list[Path],
        Argument(metavar="BASE OTHER...", help="Two runs, and any more such pairs with other seeds."),
    ],
    out: Annotated[
        Path | None, Option(metavar="F", help="The page. [default: OTHER/against-BASE.html]")
    ] = None,
    give_up_minutes: Annotated[
        float, Option(metavar="N", min=0, max=1440, help="What it costs someone to give up an activity.")
    ] = 60,
    by: By = None,
    areas: Areas = None,
    as_json: AsJson = False,
) -> None:
    """Show what a scenario changes, and who wins and loses."""
    from wayfolk.api.report import compare as compare_runs

    out = out or runs[:2][-1] / f"against-{runs[0].resolve().name}.html"
    with progress_bars() as progress:
        found = compare_runs(
            runs[::2],
            runs[1::2],
            out=out,
            give_up_minutes=give_up_minutes,
            by=by or (),
            areas=areas,
            progress=progress,
        )
    _say(found, out, as_json=as_json)


def appraise(
    study_file: Annotated[Path, Argument(metavar="STUDY", help="The study file of the base.")],
    scenario: Annotated[Path, Argument(metavar="SCENARIO", help="A file of changes.")],
    out: Annotated[Path, Option(metavar="DIR", help="A folder for the runs and their page.")],
    seeds: Annotated[int, Option(metavar="N", min=1, max=100, help="How many pairs of runs.")] = 3,
    people: Annotated[int | None, Option(metavar="N", help="In each run. [default: the study's]")] = None,
    days: Annotated[int | None, Option(metavar="N", help="Of each run. [default: the study's]")] = None,
    by: By = None,
    areas: Areas = None,
    as_json: AsJson = False,
) -> None:
    """Run a base and a scenario for several seeds, and compare them."""
    from wayfolk.api.appraise import appraise as appraise_study
    from wayfolk.api.appraise import page_of
    from wayfolk.core.settings.study import Study

    study = Study.read(study_file, **given(people=people, days=days))
    with progress_bars() as progress:
        found = appraise_study(study, scenario, out, seeds=seeds, by=by or (), areas=areas, progress=progress)
    _say(found, page_of(scenario, out), as_json=as_json)


def _say(found: "Comparison", out: Path, *, as_json: bool) -> None:
    if as_json:
        say_json(asdict(found) | {"report": out})
    else:
        say(
            *_comparison_lines(found),
            "",
            *(f"Warning: {warning}" for warning in found.warnings),
            *found.advice,
            f"Report: {out}",
        )


def _comparison_lines(found: "Comparison") -> Iterator[str]:
    from wayfolk.evaluation.comparison import MEASURES
    from wayfolk.evaluation.influence import GAINS

    seeds = f", over {found.seeds} seeds" * (found.seeds > 1)
    yield f"{found.other} against {found.base}, {found.dates[0]} to {found.dates[-1]}{seeds}."
    yield from (f"  {change}" for change in found.changes)
    yield from ("", *found.findings)
    yield from _table("% of trips", found.modes, ".2f")
    yield from _table("", {MEASURES[name]: it for name, it in found.measures.items()}, ".2f")
    yield from _table("Rides a day", dict(list(found.lines.items())[:_SHOWN]), ",.0f")
    if roads := dict(list(found.roads.items())[: 2 * _SHOWN]):
        rows = _table("Vehicles a day, each way", {name: it.vehicles for name, it in roads.items()}, ",.0f")
        speeds = ("", "minutes a km", *(it.pace for it in roads.values()))
        yield from (f"{row:<88}{speed}".rstrip() for row, speed in zip(rows, speeds, strict=True))
    if found.screenlines:
        yield from _table("Vehicles a day across", found.screenlines, ",.0f")
    yield from _appraisal_lines(found)
    yield f"  Totals are for {found.stand_for}."
    yield "  * The change lies outside its 95% interval."
    if found.everyone:
        yield from (
            "",
            f"  {'Gain in minutes a person a day':<42}{'worse off':>10}{'better':>10}{'change':>10}",
        )
        yield _standing(found.everyone)
        for every in (found.groups, found.areas):
            standings = [it for it in every if it.is_clear]
            ends = standings if len(standings) <= _SHOWN else [*standings[: _SHOWN - 2], *standings[-2:]]
            yield from map(_standing, ends)
        if unclear := sum(not it.is_clear for it in (*found.groups, *found.areas)):
            yield f"  {unclear} groups and areas are not ranked, since their change lies within its interval."
        if found.everyone.loss:
            yield f"  Those who are worse off lose {found.everyone.loss:.1f} minutes a day each."
        yield f"  {found.given_up:,.0f} activities a day are given up."
    yield from grounds_lines(found.news, found.evidence)
    if found.ratings:
        yield from ("", "Where there is no evidence, the model's shifts are a guess and not a forecast:")
        for fact in dict.fromkeys(row["fact"] for row in found.ratings):
            moved = [
                f"{row['phrase']} {row['shift']:+.2f}"
                for row in found.ratings
                if row["fact"] == fact and row["shift"]
            ]
            yield from (f"  {fact}", f"    {', '.join(moved) or 'It moves nothing.'}")
        yield f"  {'Points, with the gain times':<42}" + "".join(f"{gain:>8g}" for gain in GAINS)
        yield from (
            f"  {row['option']:<42}" + "".join(f"{it:>+z8.1f}" for it in row["changes"])
            for row in found.by_gain
        )
    for row in found.reasons[:_SHOWN]:
        yield from (
            "",
            f"Person {row['person_id']}, {row['date']}, {row['about']}: no longer {row['before']}.",
            f'  "{row["reason"]}"',
        )


def _appraisal_lines(found: "Comparison") -> Iterator[str]:
    for line, its in found.instead.items():
        yield from ("", f"  What became of the trips on {line}, a day")
        yield from (f"  {what[:41]:<42}{trips:>10,.0f}" for what, trips in its.items())
    if added := found.added:
        yield from _table(f"Trips a day by {added.people:,.0f} newcomers", added.modes, ",.0f")
        yield from (
            f"  {'to ' + area[:38]:<52}{trips:>10,.0f}" for area, trips in list(added.places.items())[:_SHOWN]
        )
    if moved := [it for it in found.access if it.has_changed and not it.is_of_an_area][: 2 * _SHOWN]:
        yield from ("", f"  {'Within reach of home':<42}{'base':>10}{'other':>10}{'change':>10}")
        yield from (
            f"  {it!s:<42}{it.base:>10,.1f}{it.other:>10,.1f}{it.other - it.base:>+10,.1f}" for it in moved
        )
    rows = _table("The city's totals a day", {name: it.day for name, it in found.totals.items()}, ",.0f")
    years = ("", "change a year", *(f"{it.year:+z,.0f}" for it in found.totals.values()))
    yield from (f"{row:<88}{year:>13}".rstrip() for row, year in zip(rows, years, strict=True))
    yield f"  A year is {found.year}."


def _table(heading: str, rows: "dict[str, Difference]", form: str) -> Iterator[str]:
    yield from ("", f"  {heading:<42}{'base':>10}{'other':>10}{'change':>10}")
    for name, it in rows.items():
        change = f"{it.change:>+z10{form}} +/- {it.margin:{form}}{' *' * it.is_clear}"
        yield f"  {name[:41]:<42}{it.base:>10{form}}{it.other:>10{form}}{change}"


def _standing(it: "Standing") -> str:
    shares = f"{it.worse_off:>10.1%}{it.better_off:>10.1%}"
    return f"  {it.name[:41]:<42}{shares}{it.gain:>+z10.2f} +/- {it.margin:.2f}"

"""The command that compares runs."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from wayfolk.cli.console import progress_bars, say, say_json
from wayfolk.cli.evidence import grounds_lines
from wayfolk.cli.flags import (
    AsJson,
)

if TYPE_CHECKING:
    from wayfolk.evaluation.comparison import Comparison, Standing
    from wayfolk.evaluation.intervals import Difference

_SHOWN = 5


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
    as_json: AsJson = False,
) -> None:
    """Show what a scenario changes, and who wins and loses."""
    from dataclasses import asdict

    from wayfolk.api.report import compare as compare_runs

    out = out or runs[:2][-1] / f"against-{runs[0].resolve().name}.html"
    with progress_bars() as progress:
        found = compare_runs(
            runs[::2], runs[1::2], out=out, give_up_minutes=give_up_minutes, progress=progress
        )
    if as_json:
        say_json(asdict(found) | {"report": out})
    else:
        say(
            *_comparison_lines(found),
            "",
            *(f"Warning: {warning}" for warning in found.warnings),
            f"Report: {out}",
        )


def _comparison_lines(found: "Comparison") -> Iterator[str]:
    from wayfolk.evaluation.comparison import MEASURES
    from wayfolk.evaluation.influence import GAINS

    seeds = f", over {found.seeds} seeds" * (found.seeds > 1)
    yield f"{found.other} against {found.base}, {found.dates[0]} to {found.dates[-1]}{seeds}."
    yield from (f"  {change}" for change in found.changes or ["The two studies are the same."])
    yield from _table("% of trips", found.modes, ".2f")
    yield from _table("", {MEASURES[name]: it for name, it in found.measures.items()}, ".2f")
    yield from _table("Rides a day", dict(list(found.lines.items())[:_SHOWN]), ",.0f")
    if roads := dict(list(found.roads.items())[: 2 * _SHOWN]):
        rows = _table("Vehicles a day, each way", {name: it.vehicles for name, it in roads.items()}, ",.0f")
        speeds = ("", "minutes a km", *(it.pace for it in roads.values()))
        yield from (f"{row:<88}{speed}".rstrip() for row, speed in zip(rows, speeds, strict=True))
    if found.screenlines:
        yield from _table("Vehicles a day across", found.screenlines, ",.0f")
    yield f"  Totals are for {found.stand_for}."
    yield "  * The change lies outside its 95% interval."
    if found.everyone:
        yield from (
            "",
            f"  {'Gain in minutes a person a day':<42}{'worse off':>10}{'better':>10}{'change':>10}",
        )
        for standings in ([found.everyone], found.groups, found.areas):
            ends = standings if len(standings) <= _SHOWN else [*standings[: _SHOWN - 2], *standings[-2:]]
            yield from map(_standing, ends)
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


def _table(heading: str, rows: "dict[str, Difference]", form: str) -> Iterator[str]:
    yield from ("", f"  {heading:<42}{'base':>10}{'other':>10}{'change':>10}")
    for name, it in rows.items():
        change = f"{it.change:>+z10{form}} +/- {it.margin:{form}}{' *' * it.is_clear}"
        yield f"  {name[:41]:<42}{it.base:>10{form}}{it.other:>10{form}}{change}"


def _standing(it: "Standing") -> str:
    shares = f"{it.worse_off:>10.1%}{it.better_off:>10.1%}"
    return f"  {it.name[:41]:<42}{shares}{it.gain:>+z10.2f} +/- {it.margin:.2f}"

"""The command that lists the evidence library, and how any command shows its grounds."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from wayfolk.cli.console import say, say_json
from wayfolk.cli.flags import AsJson
from wayfolk.core.clock import DAY_TYPES

if TYPE_CHECKING:
    from wayfolk.evaluation.grounds import Sized
    from wayfolk.evidence.interpretation import Interpretation
    from wayfolk.evidence.library import Library

_MOST_SHOWN = 4
_HEADS = ("walk", "bicycle", "car", "transit", "work", "shopping", "leisure")


def evidence(
    situation: Annotated[
        str | None, Argument(metavar="SITUATION", help="Show this one's spread and credits.")
    ] = None,
    study: Annotated[
        Path | None, Option(metavar="STUDY.toml", help="Use that study's library, with its own rows.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List how travel changed in real cities in rain, strikes, holidays and the like."""
    from dataclasses import asdict

    from wayfolk.core.settings.sections import Evidence
    from wayfolk.core.settings.study import Study
    from wayfolk.core.text import Reading
    from wayfolk.evidence.library import open_library

    its = Study.read(study) if study else None
    library = open_library(its.evidence, Reading(its.encoding)) if its else open_library(Evidence())
    names = [library.definition(situation.lower()).name] if situation else list(library.definitions)
    if as_json:
        say_json(
            {
                name: {"meaning": library.definitions[name].meaning}
                | {day: list(map(asdict, library.findings_for(name, day))) for day in DAY_TYPES}
                for name in names
            }
        )
    else:
        say(*(_one_situation(library, names[0]) if situation else _every_situation(library)))


def grounds_lines(news: "Sequence[Interpretation]", sized: "Sequence[Sized]") -> Iterator[str]:
    if news:
        yield from ("", "How the model read the news:")
        yield from (line for it in news for line in (f'  "{it.text}"', f"    {it}"))
    for it in sized[:_MOST_SHOWN]:
        has_base = any(row.simulated is not None for row in it.outcomes)
        yield from ("", f"Evidence for {it}")
        yield (
            f"  {'':<10}{'simulated' * has_base:>10}{'observed':>10}{'spread':>13}{'places':>8}"
            f"{'a day':>10}{'at low':>10}{'at high':>10}"
        )
        for row in it.outcomes:
            found, simulated = row.finding, "" if row.simulated is None else f"{row.simulated:.2f}"
            yield (
                f"  {found.outcome:<10}{simulated:>10}{found.ratio:>10.2f}{found.low:>8.2f}-{found.high:.2f}"
                f"{found.places or 'assumed':>8}{row.trips:>10,.0f}{row.at_low:>10,.0f}{row.at_high:>10,.0f}"
            )
    if sized:
        more = f"The report has {len(sized) - _MOST_SHOWN} more. " * (len(sized) > _MOST_SHOWN)
        yield f"  {more}Ratios are to a day without it. `wayfolk evidence NAME` has the credits."


def _every_situation(library: "Library") -> Iterator[str]:
    yield from ("Trips on a weekday in each situation, against a day without it.", "")
    yield f"  {'':<18}" + "".join(f"{head:>10}" for head in _HEADS)
    for name in library.definitions:
        ratios = {it.outcome: f"{it.ratio:.2f}" for it in library.findings_for(name, "weekday")}
        yield f"  {name:<18}" + "".join(f"{ratios.get(head, '-'):>10}" for head in _HEADS)
    yield from ("", "`wayfolk evidence heavy_rain` shows one, with its weekends, spread and credits.")


def _one_situation(library: "Library", name: str) -> Iterator[str]:
    yield f"{name}: {library.definitions[name].meaning}."
    for day in DAY_TYPES:
        yield from ("", f"  {day:<14}{'ratio':>6}{'spread':>13}  from")
        for it in library.findings_for(name, day):
            is_lent = (it.situation, it.day_type) != (name, day)
            credit = f"as for {it.situation} on a {it.day_type}" if is_lent else it.credit
            yield f"  {it.outcome:<14}{it.ratio:>6.2f}{it.low:>8.2f}-{it.high:.2f}  {credit}"

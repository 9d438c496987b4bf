"""The report of a comparison. Its charts show only the changes that lie outside their intervals."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from wayfolk.core.modes import Mode
from wayfolk.evaluation.comparison import MEASURES, Comparison
from wayfolk.evaluation.influence import GAINS
from wayfolk.evaluation.intervals import Difference
from wayfolk.evaluation.pairing import Pair
from wayfolk.evaluation.standings import Standing
from wayfolk.report import charts
from wayfolk.report.basis import basis_of, is_validated
from wayfolk.report.charts import Chart
from wayfolk.report.map.background import name_of, name_of_file
from wayfolk.report.map.layers import CityLayers
from wayfolk.report.page import write_page
from wayfolk.simulation.travel_model import TravelModel

_AREAS_RANKED = 14


def write_comparison_page(
    path: Path,
    found: Comparison,
    pairs: Sequence[Pair],
    prepared: TravelModel | None,
    *,
    give_up_minutes: float,
) -> None:
    """`prepared` is the study of the other run. Without it, there is no map."""
    base, other = pairs[0]
    city, layers = name_of_file(other.study.osm), None
    if prepared:
        city, maps = name_of(prepared.town.city, prepared.study.osm), CityLayers(prepared, found.dates)
        layers = maps.of_the_city() | maps.of_a_comparison(found, pairs)
    drawn = {
        "modes": _changes(found.modes, "percentage points of all trips"),
        "loads": _changes(found.lines, "rides a day"),
        "roads": _changes({name: it.vehicles for name, it in found.roads.items()}, "vehicles a day"),
        "groups": _ranking(found.groups, len(found.groups)),
        "areas": _ranking(found.areas, _AREAS_RANKED),
        **(_day_by_day(found) if len(found.by_day) > 1 else {}),
    }
    write_page(
        path,
        "comparison.html",
        title=f"{found.other} against {found.base}",
        city=city,
        basis=basis_of(base, base.summary()),
        is_validated=is_validated(base),
        found=found,
        measures=MEASURES,
        gains=[factor * other.study.gain for factor in GAINS],
        give_up_minutes=give_up_minutes,
        manifest=other.manifest,
        charts={name: chart for name, chart in drawn.items() if chart["names"] and chart["series"]},
        map=layers,
    )


def _changes(differences: Mapping[str, Difference], unit: str) -> Chart:
    clear = {name: it for name, it in differences.items() if it.is_clear}
    return charts.bars(
        list(clear),
        {"change": [it.change for it in clear.values()]},
        unit,
        colours=[[charts.ORANGE if it.change > 0 else charts.BLUE for it in clear.values()]],
        margins=[it.margin for it in clear.values()],
    )


def _ranking(standings: Sequence[Standing], most: int) -> Chart:
    clear = [it for it in standings if it.is_clear]
    shown = clear if len(clear) <= most else clear[: most // 2] + clear[-most // 2 :]
    return charts.bars(
        [it.name for it in shown],
        {"gain": [it.gain for it in shown]},
        "minutes a person a day",
        colours=[[charts.RED if it.gain < 0 else charts.GREEN for it in shown]],
        margins=[it.margin for it in shown],
    )


def _day_by_day(found: Comparison) -> dict[str, Chart]:
    dates = [f"{day['date']:%a %d %b}" for day in found.by_day]
    modes = [mode for mode in Mode.labels() if found.modes[mode].is_clear]
    shifts = {mode: [day[mode][1] - day[mode][0] for day in found.by_day] for mode in modes}
    colours = [charts.MODE_COLOURS[mode] for mode in modes]
    return {"modes_by_day": charts.lines(dates, shifts, "percentage points", colours=colours)} | {
        name: charts.lines(
            dates,
            {side: [day[name][n] for day in found.by_day] for n, side in enumerate(("base", "scenario"))},
            "a person a day",
            colours=(charts.GREY, charts.BLUE),
            from_zero=False,
        )
        for name in ("minutes", "late_minutes", "activities")
        if found.measures[name].is_clear
    }

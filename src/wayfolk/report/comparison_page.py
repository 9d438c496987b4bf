"""The report of a comparison."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from wayfolk.city.city import City
from wayfolk.core.modes import Mode
from wayfolk.evaluation.comparison import MEASURES, Comparison
from wayfolk.evaluation.influence import GAINS
from wayfolk.evaluation.intervals import Difference
from wayfolk.evaluation.standings import Standing
from wayfolk.report import charts, map_layers
from wayfolk.report.page import write_page
from wayfolk.runs.run import Run

_AREAS_RANKED = 14


def write_comparison_page(
    path: Path, found: Comparison, other: Run, city: City | None, *, give_up_minutes: float
) -> None:
    drawn = {"modes": _changes(found.modes, "points of share", list(charts.MODE_COLOURS.values()))}
    if found.lines:
        drawn["loads"] = _changes(found.lines, "rides a day", charts.BLUE)
    if found.roads:
        drawn["roads"] = _changes(
            {name: it.vehicles for name, it in found.roads.items()}, "vehicles a day", charts.BLUE
        )
    ends = _AREAS_RANKED // 2
    groups, areas = ([it for it in its if it.is_clear] for its in (found.groups, found.areas))
    areas = areas if len(areas) <= _AREAS_RANKED else areas[:ends] + areas[-ends:]
    drawn |= {name: _ranking(its) for name, its in (("groups", groups), ("areas", areas)) if its}
    if len(found.by_day) > 1:
        dates = [f"{day['date']:%a %d %b}" for day in found.by_day]
        shifts = {mode: [day[mode][1] - day[mode][0] for day in found.by_day] for mode in Mode.labels()}
        drawn["modes_by_day"] = charts.lines(
            dates, shifts, "points of share", colours=list(charts.MODE_COLOURS.values())
        )
        for name in ("minutes", "late_minutes", "activities"):
            sides = {
                side: [day[name][n] for day in found.by_day]
                for n, side in enumerate((found.base, f"{found.other} "))
            }
            drawn[name] = charts.lines(dates, sides, "a person a day", colours=(charts.GREY, charts.BLUE))
            drawn[name]["layout"]["yaxis"]["rangemode"] = "normal"
    write_page(
        path,
        "comparison.html",
        title=f"{found.other} against {found.base}",
        found=found,
        measures=MEASURES,
        gains=[factor * other.study.gain for factor in GAINS],
        give_up_minutes=give_up_minutes,
        manifest=other.manifest,
        charts=drawn,
        map=_map_of(found, other, city) if city and found.areas else None,
    )


def _changes(differences: dict[str, Difference], unit: str, colour: str | list[str]) -> charts.Chart:
    found = differences.values()
    return charts.bars(
        list(differences),
        {"change": [it.change for it in found]},
        unit,
        colours=[colour],
        margins=[it.margin for it in found],
    )


def _ranking(standings: Sequence[Standing]) -> charts.Chart:
    return charts.bars(
        [it.name for it in standings],
        {"gain": [it.gain for it in standings]},
        "minutes a person a day",
        colours=[[charts.RED if it.gain < 0 else charts.GREEN for it in standings]],
        margins=[it.margin for it in standings],
    )


def _map_of(found: Comparison, other: Run, city: City) -> dict[str, Any]:
    projection, layers = map_layers.street_layer(other, city)
    spots = projection.points(*np.array([(area.lon, area.lat) for area in found.areas]).T).tolist()
    return layers | {
        "lines": map_layers.vehicle_layer(projection, city, found.dates[0])["lines"],
        "areas": [
            [*spot, area.people, round(area.gain * area.is_clear, 2)]
            for spot, area in zip(spots, found.areas, strict=True)
        ],
    }

"""The report of one run."""

import datetime as dt
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wayfolk.city.city import City
from wayfolk.evaluation.base_year import Check
from wayfolk.evaluation.grounds import sized_in
from wayfolk.people.classes import day_type
from wayfolk.people.profile import Profile
from wayfolk.report import charts, figures, map_layers
from wayfolk.report.page import write_page
from wayfolk.routing.outside import RegionRouter
from wayfolk.routing.router import BuiltInRouter
from wayfolk.runs.run import Run
from wayfolk.runs.story import person_record

_MOST_MEMBERS, _MOST_DAYS = 12, 31


@dataclass(frozen=True)
class Setting:
    """What a report needs besides the run's own folder."""

    city: City
    profile: Profile
    router: BuiltInRouter
    region: RegionRouter
    checks: list[Check]


def write_run_page(
    path: Path, run: Run, setting: Setting | None, *, date: dt.date | None = None, note: str = ""
) -> None:
    """The map's date is by default the first on which a change holds. `note` explains a missing setting."""
    summary, changes = run.summary(), run.study.changes
    date = date or next((day for day in run.dates if any(it.holds_on(day) for it in changes)), run.dates[0])
    kind, members = day_type(date), summary["panel"][:_MOST_MEMBERS]
    observed = setting.profile.observed.get(kind) if setting else None
    drawn = figures.beside_the_survey(run, kind, observed.aggregates if observed else None)
    drawn |= (
        figures.line_loads(run)
        | figures.day_by_day(run)
        | figures.words_in_reasons(run)
        | figures.who_decided(summary)
    )

    panel = [person_record(run, person_id, *run.dates[-_MOST_DAYS:]) for person_id in members]
    for person in panel:
        person["regular"], chart = figures.regular_choice(person["days"]) or ("", None)
        drawn |= {f"regular_{person['person_id']}": chart} if chart else {}
    write_page(
        path,
        "run.html",
        title=run.folder.resolve().name,
        summary=summary,
        manifest=run.manifest,
        study=run.study,
        date=date,
        kind=kind,
        panel=panel,
        note=note,
        checks=setting.checks if setting else [],
        news=run.manifest.news or [],
        sized=sized_in(run),
        charts=drawn,
        map=_map_of(run, date, members, setting) if setting else None,
        colours=charts.MODE_COLOURS,
    )


def _map_of(run: Run, date: dt.date, panel: list[int], setting: Setting) -> dict[str, Any]:
    projection, layers = map_layers.street_layer(run, setting.city)
    return {
        **layers,
        **map_layers.vehicle_layer(projection, setting.city, date),
        **map_layers.people_layer(projection, run, date, panel, setting.city, setting.router, setting.region),
        "heat": map_layers.heat_layer(projection, run, date),
        "colours": list(charts.MODE_COLOURS.values()),
    }

"""The report of one run."""

import datetime as dt
from pathlib import Path

from wayfolk.city.scenario.wording import in_words
from wayfolk.core.clock import day_type
from wayfolk.evaluation.base_year import Check
from wayfolk.evaluation.grounds import sized_in
from wayfolk.report import figures
from wayfolk.report.basis import basis_of, is_validated, survey_of
from wayfolk.report.map.background import name_of, name_of_file
from wayfolk.report.map.layers import CityLayers
from wayfolk.report.page import write_page
from wayfolk.runs.run import Run
from wayfolk.runs.story import person_record
from wayfolk.simulation.travel_model import TravelModel

_MOST_MEMBERS, _MOST_DAYS = 12, 31


def write_run_page(
    path: Path,
    run: Run,
    prepared: TravelModel | None,
    checks: list[Check],
    *,
    date: dt.date | None = None,
    note: str = "",
) -> None:
    """The map's date is by default the first on which a change holds. `note` says why nothing is prepared."""
    summary, changes = run.summary(), run.study.changes
    date = date or next((day for day in run.dates if any(it.holds_on(day) for it in changes)), run.dates[0])
    kind, members = day_type(date), summary["panel"][:_MOST_MEMBERS]
    observed = its.aggregates if prepared and (its := prepared.profile.observed.get(kind)) else None
    drawn = figures.beside_the_survey(run, summary, kind, observed)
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
    city, layers = name_of_file(run.study.osm), None
    if prepared:
        city, maps = name_of(prepared.town.city, prepared.study.osm), CityLayers(prepared, run.dates)
        layers = maps.of_the_city() | maps.of_a_run(run, date, members)
    write_page(
        path,
        "run.html",
        title=run.folder.resolve().name,
        city=city,
        basis=basis_of(run, summary),
        is_validated=is_validated(run),
        survey=survey_of(run),
        observed=observed,
        is_like_a_survey=figures.is_like_a_survey(run, summary),
        changes=list(map(in_words, changes)),
        summary=summary,
        manifest=run.manifest,
        study=run.study,
        dates=run.dates,
        date=date,
        kind=kind,
        panel=panel,
        note=note,
        checks=checks,
        news=run.manifest.news or [],
        sized=sized_in(run),
        charts=drawn,
        map=layers,
    )

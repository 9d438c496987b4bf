"""The commands that inspect or prepare a study's inputs."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from wayfolk.cli.console import say, say_json
from wayfolk.cli.flags import (
    FEEDS,
    MAP,
    AsJson,
    Encoding,
)
from wayfolk.core.errors import InputError


def check(
    osm: Annotated[Path | None, MAP] = None,
    gtfs: Annotated[list[Path] | None, FEEDS] = None,
    encoding: Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Say what is in a map and feeds, and what is wrong with them."""
    from wayfolk.city.inspection import inspect_files

    if not osm and not gtfs:
        raise InputError("There is nothing to check. Give --osm, --gtfs or both.")
    report = inspect_files(osm, gtfs or [], encoding)
    if as_json:
        say_json(report)
    else:
        say(*_report_lines(report))


def init(
    osm: Annotated[Path, MAP],
    gtfs: Annotated[list[Path], FEEDS],
    out: Annotated[Path, Option(metavar="F", help="The study file to write.")] = Path("study.toml"),
    encoding: Encoding = None,
) -> None:
    """Inspect a map and feeds, and write a commented study file for them."""
    from wayfolk.city.inspection import inspect_files
    from wayfolk.core.files import write_text
    from wayfolk.core.settings.study_file import study_text

    if out.exists():
        raise InputError(f"{out} exists already, and is left alone. Move it, or give another --out.")
    report = inspect_files(osm, gtfs, encoding)
    write_text(out, study_text(out.parent, osm, gtfs, report["timetable"]["normal_start"], encoding))
    say(*_report_lines(report), "", f"Wrote {out}. Next: wayfolk run {out} --out my-run")


def fit(
    survey: Annotated[Path, Argument(metavar="SURVEY_DIR", help="A folder with persons.csv and trips.csv.")],
    out: Annotated[Path, Option(metavar="F", help="The profile to write, such as profile.json.")],
    name: Annotated[
        str | None, Option(metavar="TEXT", help="The profile's name. [default: the folder's]")
    ] = None,
    credit: Annotated[
        str | None, Option(metavar="TEXT", help="The survey's credit and licence, which runs repeat.")
    ] = None,
    encoding: Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Fit a behaviour profile to a travel survey. It holds aggregates only."""
    from wayfolk.core.text import Reading
    from wayfolk.evaluation.references import with_observed
    from wayfolk.people.survey.diaries import read_survey
    from wayfolk.people.survey.fit import fit_profile

    diaries, name = read_survey(survey, Reading(encoding)), name or survey.resolve().name
    profile = with_observed(fit_profile(diaries, name=name, credit=credit or f"The survey {name}"), diaries)
    profile.write(out)
    if as_json:
        say_json(
            {
                "file": out,
                "people": profile.respondents,
                "trips": diaries.trips.height,
                "days": list(profile.days),
                "notes": profile.notes,
            }
        )
    else:
        kinds = " and ".join(f"{day_type}s" for day_type in profile.days)
        say(
            f"Wrote {out}: {kinds}, from {profile.respondents:,} people and {diaries.trips.height:,} trips.",
            *profile.notes,
        )


def _report_lines(report: dict[str, Any]) -> Iterator[str]:
    def listed(counts: dict[str, Any]) -> str:
        return ", ".join(f"{count:,} {name}" for name, count in counts.items()) or "none"

    def extent(box: dict[str, float]) -> str:
        return "longitude {west:.3f} to {east:.3f}, latitude {south:.3f} to {north:.3f}".format(**box)

    if area := report.get("map"):
        yield from (
            f"Map {area['file']}",
            f"  extent    {extent(area['extent'])}",
            f"  streets   km: {listed(area['street_km'])}",
        )
        yield f"  places    {listed(area['places'])}"
        yield f"  hours     {area['places_with_hours']:,} places have their own; the rest are assumed"
    if timetable := report.get("timetable"):
        for feed in timetable["feeds"]:
            on_map = "" if feed["stops_on_map"] is None else f" ({feed['stops_on_map']:,} on the map)"
            yield from (f"Feed {feed['name']}", f"  extent    {extent(feed['extent'])}")
            yield f"  service   {feed['first_date']} to {feed['last_date']}, {timetable['timezone']}"
            usual = (f"{day[:3].title()} {runs:,}" for day, runs in feed["usual_runs"].items())
            yield f"  runs      on a usual {', '.join(usual)}"
            yield f"  stops     {feed['stops']:,}{on_map}"
            yield f"  in all    {feed['runs']:,} runs, {feed['stop_times']:,} stop times"
            yield f"  routes    {listed(feed['routes'])}"
        yield f"Normal service starts on {timetable['normal_start']:%A} {timetable['normal_start']}."
    yield from ("", "Problems:" if report["problems"] else "No problems found.")
    for problem in report["problems"]:
        yield f"  {problem['text']}"
        if problem["examples"]:
            more = ", ..." if problem["count"] > len(problem["examples"]) else ""
            yield f"      {', '.join(problem['examples'])}{more}"

"""The command that asks the router."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from wayfolk.cli.console import progress_bars, say, say_json
from wayfolk.cli.flags import (
    FEEDS,
    MAP,
    AsJson,
    Workers,
    given,
)
from wayfolk.core.errors import InputError
from wayfolk.core.problems import Problems

if TYPE_CHECKING:
    from wayfolk.city.city import City
    from wayfolk.routing.itineraries import Router
    from wayfolk.routing.query_files import Questions
    from wayfolk.routing.router import BuiltInRouter


def route(
    osm: Annotated[Path, MAP],
    gtfs: Annotated[list[Path], FEEDS],
    origin: Annotated[str | None, Option("--from", metavar="LON,LAT", help="Where one trip starts.")] = None,
    destination: Annotated[str | None, Option("--to", metavar="LON,LAT", help="Where it ends.")] = None,
    at: Annotated[
        str | None, Option(metavar="TIME", help="When, in local time, such as 2023-06-13T08:00.")
    ] = None,
    queries: Annotated[
        Path | None,
        Option(
            metavar="Q.csv",
            help="Many trips: id, from_lon, from_lat, to_lon, to_lat, depart and, if wanted, mode.",
        ),
    ] = None,
    out: Annotated[Path | None, Option(metavar="A.csv", help="Where to write their answers.")] = None,
    mode: Annotated[
        str, Option(metavar="M", help="transit, walk, bicycle, car, bike_and_ride or park_and_ride.")
    ] = "transit",
    arrive_by: Annotated[bool, Option("--arrive-by", help="Take each time as the latest arrival.")] = False,
    walk_kmh: Annotated[float | None, Option(metavar="X", help="Walking speed. [default: 4.8]")] = None,
    max_walk_minutes: Annotated[
        float | None, Option(metavar="X", help="The longest walk to or from a stop. [default: 20]")
    ] = None,
    max_rides: Annotated[
        int | None, Option(metavar="N", help="The most vehicles in one itinerary. [default: 8]")
    ] = None,
    otp: Annotated[
        str | None, Option(metavar="URL", help="Ask OpenTripPlanner there, about every mode.")
    ] = None,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Find itineraries for one trip, or for a file of them."""
    from wayfolk.city.city import load_city
    from wayfolk.city.transit.service_dates import ServiceDates
    from wayfolk.core.settings.study import Study
    from wayfolk.core.threads import available_cores
    from wayfolk.routing.otp.router import routers_for
    from wayfolk.routing.query_files import one_question, read_questions
    from wayfolk.routing.router import BuiltInRouter

    is_one = bool(origin and destination and at and not queries and not out)
    if not is_one and not (queries and out and not (origin or destination or at)):
        raise InputError("Give --from, --to and --at for one trip, or else --queries and --out for many.")
    if queries and out and out.resolve() == queries.resolve():
        raise InputError(f"--out would overwrite {queries}. Give another file.")
    travel = given(walk_kmh=walk_kmh, max_walk_minutes=max_walk_minutes, max_rides=max_rides)
    study = Study(
        osm=osm, gtfs=gtfs, travel=travel, otp={"url": otp, "modes": ["transit", "walk", "bicycle", "car"]}
    )
    city = load_city(osm, gtfs)
    if queries:
        questions = read_questions(queries, city, mode=mode, arrive_by=arrive_by)
    else:
        questions = one_question(str(origin), str(destination), str(at), city, mode=mode, arrive_by=arrive_by)

    service, problems = ServiceDates(city.timetable), Problems()
    dates = questions.transit_dates(city.timetable)
    for date in dates:
        service.require(date, remedy="try {}")
    service.warn(dates, problems)

    tracer = BuiltInRouter(city, study.travel, threads=workers or available_cores())
    router = routers_for(study, tracer, city, problems)(city)
    if out:
        _answer_many(questions, city, router, out, as_json=as_json)
    else:
        _answer_one(questions, city, router, tracer, as_json=as_json)
    for problem in problems.found:
        say(f"Warning: {problem}", err=True)


def _answer_one(
    questions: "Questions", city: "City", router: "Router", tracer: "BuiltInRouter", *, as_json: bool
) -> None:
    from wayfolk.routing.query_files import answers_table, legs_as_json
    from wayfolk.routing.wording import describe

    date, queries = questions.dates[0], questions.queries
    itineraries = router.route(date, queries, alternatives=True)
    rows = answers_table(date, queries, itineraries, city.timetable).drop("query").to_dicts()
    if as_json:
        legs = legs_as_json(itineraries, tracer.trace(queries, itineraries), city.timetable)
        say_json([row | {"legs": its_legs} for row, its_legs in zip(rows, legs, strict=True)])
    elif not rows:
        say("No itinerary was found. Try another time or mode, or a larger --max-walk-minutes.")
    else:
        asked_s = None if queries.arrive_by[0] else int(queries.time_s[0])
        for option, row in enumerate(rows):
            steps = describe(itineraries, option, city.timetable, asked_s=asked_s)
            say(f"Option {row['option']}: {row['route']}", *(f"  {step}" for step in steps), "")


def _answer_many(questions: "Questions", city: "City", router: "Router", out: Path, *, as_json: bool) -> None:
    from wayfolk.core.table import write_table
    from wayfolk.routing.query_files import answer_all

    with progress_bars() as progress:
        answers = answer_all(questions, router, city.timetable, progress)
    write_table(out, answers)
    unanswered = questions.ids.filter(~questions.ids.is_in(answers["id"].implode())).to_list()
    if as_json:
        say_json(
            {"file": out, "queries": len(questions.ids), "options": answers.height, "unanswered": unanswered}
        )
    else:
        say(f"Wrote {out}: {answers.height:,} options for {len(questions.ids):,} queries.")
        if unanswered:
            say(
                f"{len(unanswered):,} have no itinerary, being off the map or out of reach: "
                f"{', '.join(unanswered[:5])}{', ...' * (len(unanswered) > 5)}"
            )

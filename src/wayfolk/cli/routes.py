"""The command that asks the router."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from wayfolk.cli.console import progress_bars, say, say_json
from wayfolk.cli.flags import FEEDS, MAP, AsJson, Encoding, Workers, given
from wayfolk.core.errors import InputError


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
    encoding: Encoding = None,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Find itineraries for one trip, or for a file of them."""
    from wayfolk.api.route import Routing
    from wayfolk.core.settings.study import Study
    from wayfolk.core.text import Reading
    from wayfolk.routing.query_files import one_question, read_questions

    is_one = bool(origin and destination and at and not queries and not out)
    if not is_one and not (queries and out and not (origin or destination or at)):
        raise InputError("Give --from, --to and --at for one trip, or else --queries and --out for many.")
    if queries and out and out.resolve() == queries.resolve():
        raise InputError(f"--out would overwrite {queries}. Give another file.")
    travel = given(walk_kmh=walk_kmh, max_walk_minutes=max_walk_minutes, max_rides=max_rides)
    study = Study(
        osm=osm,
        gtfs=gtfs,
        encoding=encoding,
        travel=travel,
        otp={"url": otp, "modes": ["transit", "walk", "bicycle", "car"]},
    )
    read = (
        partial(read_questions, queries, reading=Reading(encoding))
        if queries
        else partial(one_question, str(origin), str(destination), str(at))
    )
    routing = Routing(study, partial(read, mode=mode, arrive_by=arrive_by), workers)
    with progress_bars() as progress:
        found = routing.write_answers(out, progress) if out else routing.options(in_words=not as_json)
    if as_json:
        say_json(found)
    elif isinstance(found, dict):
        say(f"Wrote {out}: {found['options']:,} options for {found['queries']:,} queries.")
        if unanswered := found["unanswered"]:
            say(
                f"{len(unanswered):,} have no itinerary, being off the map or out of reach: "
                f"{', '.join(unanswered[:5])}{', ...' * (len(unanswered) > 5)}"
            )
    elif not found:
        say("No itinerary was found. Try another time or mode, or a larger --max-walk-minutes.")
    else:
        for row in found:
            say(f"Option {row['option']}: {row['route']}", *(f"  {leg}" for leg in row["legs"]), "")
    for problem in routing.problems.found:
        say(f"Warning: {problem}", err=True)

"""Ask a study's router about one trip, or about a file of them."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from wayfolk.city.city import City, load_city
from wayfolk.city.transit.service_dates import ServiceDates
from wayfolk.core.problems import Problems
from wayfolk.core.progress import Progress
from wayfolk.core.settings.study import Study
from wayfolk.core.table import write_table
from wayfolk.core.threads import available_cores
from wayfolk.routing.otp.router import routers_for
from wayfolk.routing.query_files import Questions, answer_all, answers_table, legs_as_json
from wayfolk.routing.router import BuiltInRouter
from wayfolk.routing.wording import describe


class Routing:
    """`read` gives the questions, once the city is known."""

    def __init__(self, study: Study, read: Callable[[City], Questions], workers: int | None) -> None:
        city, self.problems = load_city(study.osm, study.gtfs, study.encoding), Problems()
        self._questions, self._timetable, service = read(city), city.timetable, ServiceDates(city.timetable)
        for date in (dates := self._questions.transit_dates(city.timetable)):
            service.require(date, remedy="try {}")
        service.warn(dates, self.problems)
        self._tracer = BuiltInRouter(city, study.travel, threads=workers or available_cores())
        self._router = routers_for(study, self._tracer, city, self.problems)(city)

    def options(self, *, in_words: bool) -> list[dict[str, Any]]:
        """Return each option for the one trip, with its `legs` in words or else with their courses."""
        date, queries, timetable = self._questions.dates[0], self._questions.queries, self._timetable
        found = self._router.route(date, queries, alternatives=True)
        asked_s = None if queries.arrive_by[0] else int(queries.time_s[0])
        legs = (
            [describe(found, option, timetable, asked_s=asked_s) for option in range(len(found))]
            if in_words
            else legs_as_json(found, self._tracer.trace(queries, found, date), timetable)
        )
        rows = answers_table(date, queries, found, timetable).drop("query").to_dicts()
        return [row | {"legs": its} for row, its in zip(rows, legs, strict=True)]

    def write_answers(self, out: Path, progress: Progress) -> dict[str, Any]:
        ids, answers = (
            self._questions.ids,
            answer_all(self._questions, self._router, self._timetable, progress),
        )
        write_table(out, answers)
        unanswered = ids.filter(~ids.is_in(answers["id"].implode())).to_list()
        return {"file": out, "queries": len(ids), "options": answers.height, "unanswered": unanswered}

"""One day of a run's panel, for the page."""

import datetime as dt

import polars as pl

from wayfolk.llm.model import Json
from wayfolk.report.map.day import MOST_PEOPLE
from wayfolk.report.map.layers import CityLayers
from wayfolk.report.page import on_the_clock, templates
from wayfolk.runs.interview import Interview
from wayfolk.runs.run import IN_PANEL, Run
from wayfolk.runs.story import person_record
from wayfolk.simulation.travel_model import TravelModel

_MOST_MEMBERS = 200


def travellers(run: Run, prepared: TravelModel, date: dt.date | None) -> Json:
    """Return the panel, and the day of each of them and of a sample of the crowd."""
    run.require_dates()
    date = date or run.dates[0]
    panel = run.scan("people").filter(IN_PANEL).head(_MOST_MEMBERS).collect()["person_id"].to_list()
    who = run.sampled(MOST_PEOPLE) | pl.col("person_id").is_in(panel)
    people = CityLayers(prepared, [date]).people(run, date, who)
    return {"dates": run.dates, "date": date, "panel": panel, "people": people}


def member(run: Run, person_id: int, date: dt.date | None) -> Json:
    """Return their day and their reasoning as the report shows them, and what they have been asked."""
    person = person_record(run, person_id, date or run.dates[0])
    return {
        "html": templates().get_template("member_day.html").render(day=person["days"][0]),
        "description": person["description"],
        "exchanges": [
            it.model_dump() | {"caveat": it.caveat, "memories": list(map(on_the_clock, it.memories))}
            for it in Interview.of(run.folder).exchanges
            if it.person_id == person_id
        ],
    }

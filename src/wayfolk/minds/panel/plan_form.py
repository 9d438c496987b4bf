"""The form in which an agent hands in its day, and how it is read against the city."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import BaseModel, Field

from wayfolk.core.clock import DAY_START_S, seconds_of
from wayfolk.core.errors import InputError
from wayfolk.core.modes import Mode, ModeName
from wayfolk.core.vocabulary import Activity, ActivityName
from wayfolk.llm.forms import sentence, without_references
from wayfolk.llm.model import Json
from wayfolk.minds.panel.brevity import brief_schema
from wayfolk.minds.panel.phases import SUBMIT
from wayfolk.planning.written import PlanEntry
from wayfolk.tools.gazetteer import OWN_PLACES
from wayfolk.tools.snapshot import Snapshot
from wayfolk.tools.types import Time

LONGEST_THOUGHT, _MOST_STOPS = 200, 10
Brief = Annotated[str, Field(json_schema_extra=sentence(LONGEST_THOUGHT))]


class Stop(BaseModel):
    activity: ActivityName
    place: Annotated[str, Field(json_schema_extra=sentence(60))]
    """A place_id or a name."""
    start: Time
    end: Time
    mode: ModeName
    """How the person gets there."""


class Plan(BaseModel):
    evaluation: Brief
    stops: Annotated[list[Stop], Field(max_length=_MOST_STOPS)]
    reason: Brief


def submit_tool(modes: Sequence[Mode], most_stops: int = _MOST_STOPS) -> Json:
    """A server that keeps to this form can write no mode that the person lacks, and no endless list."""
    form = brief_schema(without_references(Plan.model_json_schema()))
    stops = form["properties"]["stops"]
    stops["maxItems"] = min(max(most_stops, 1), _MOST_STOPS)
    stops["items"]["properties"]["mode"]["enum"] = [mode.label for mode in modes]
    return {
        "name": SUBMIT,
        "description": "Hand in the day.",
        "parameters": form,
    }


def as_entry(city: Snapshot, stop: Stop, person_id: int) -> PlanEntry:
    """Home, work and school are the person's own, whatever the plan calls them."""
    activity = Activity[stop.activity.upper()]
    entry = PlanEntry(activity, -1, DAY_START_S, DAY_START_S, Mode[stop.mode.upper()])
    try:
        entry = entry._replace(place=city.place(OWN_PLACES.get(activity, stop.place), person_id))
    except InputError as error:
        entry = entry._replace(objection=str(error))
    try:
        entry = entry._replace(start_s=seconds_of(stop.start), end_s=seconds_of(stop.end))
    except InputError as error:
        return entry._replace(objection=str(error))
    if entry.objection or activity in (*OWN_PLACES, Activity.ESCORT, Activity.OTHER):
        return entry
    if not (serves := city.places.table["serves"][entry.place]) & activity.bit:
        fits = [it.label for it in Activity if serves & it.bit and it not in OWN_PLACES]
        remedy = f", so make the activity {fits[0]}" if fits else ""
        return entry._replace(
            objection=f"{city.places.label[entry.place]} is no place for {activity.label}{remedy}"
        )
    return entry

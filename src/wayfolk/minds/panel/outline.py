"""An agent's first three stages of reasoning, which end in an outline of the day.

The outline is a list and not prose, so that code can hold the rest of the morning to it.
"""

from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, Field

from wayfolk.core.clock import DAY_S, DAY_START_S, HOUR_S, MINUTE_S, hhmm, read_clock_s, seconds_of
from wayfolk.llm.forms import sentence, without_references
from wayfolk.llm.model import Json
from wayfolk.minds.panel.brevity import brief_schema
from wayfolk.minds.panel.phases import THINK
from wayfolk.people.timing import NOMINAL_TRIP_S
from wayfolk.tools.temporal import Entry
from wayfolk.tools.types import Time

MOST_OUTINGS, LEAST_MINUTES = 5, 10
_LONGEST_GAP_S = HOUR_S
"""Someone with longer to wait for their next stop goes home."""
LONGEST_THOUGHT = 200
_UP_S, _IN_BED_S, _TRAVEL_S = 8 * HOUR_S, 22 * HOUR_S, 45 * MINUTE_S


class Outing(BaseModel):
    activity: Literal["shopping", "dining", "leisure", "services", "escort", "visit", "tourism", "other"]
    start: Time
    minutes: Annotated[int, Field(ge=LEAST_MINUTES, le=12 * 60)]
    """Asked for an end instead, a small model fills all the hours that are free."""


class Slot(NamedTuple):
    """A duty or an outing, at its time in the day."""

    start_s: int
    end_s: int
    activity: str
    duty: Entry | None = None

    def __str__(self) -> str:
        return f"{self.activity} {hhmm(self.start_s)}-{hhmm(self.end_s)}"


class Outline(BaseModel):
    options: list[Outing] = Field(max_length=MOST_OUTINGS)


def think_tool(*, in_stages: bool) -> Json:
    """Without the stages, the outline is asked for with no reasoning before it."""
    form = brief_schema(without_references(Outline.model_json_schema()))
    stages = dict.fromkeys(("situation", "constraints") * in_stages, sentence(LONGEST_THOUGHT))
    form |= {"properties": stages | form["properties"], "required": [*stages, "options"]}
    return {"name": THINK, "description": "Think, and outline the day.", "parameters": form}


def in_turn(outings: Sequence[Outing], duties: Sequence[Entry]) -> list[Slot]:
    """An outing that would overlap another stop waits until that is over. A small model cannot add times."""
    day = [Slot(seconds_of(it.start), seconds_of(it.end), it.activity, it) for it in duties]
    wishes = [(read_clock_s(it.start), it) for it in outings]
    for start_s, outing in sorted(wishes, key=lambda wish: wish[0]):
        start_s += DAY_S * (start_s < DAY_START_S)
        for other in day:
            if start_s <= other.end_s and other.start_s < start_s + outing.minutes * MINUTE_S:
                start_s = other.end_s + NOMINAL_TRIP_S
        day.append(Slot(start_s, start_s + outing.minutes * MINUTE_S, outing.activity))
        day.sort(key=lambda slot: slot.start_s)
    return day


def in_tours(day: Sequence[Slot]) -> list[list[Slot]]:
    tours: list[list[Slot]] = []
    for slot in day:
        if not tours or slot.start_s - tours[-1][-1].end_s > _LONGEST_GAP_S:
            tours.append([])
        tours[-1].append(slot)
    return tours


def free_hours(duties: Sequence[Entry]) -> str:
    """Say when there is an hour to spare, since a small model cannot work that out."""
    ends = [_UP_S, *(seconds_of(duty.end) + _TRAVEL_S for duty in duties)]
    starts = [*(seconds_of(duty.start) - _TRAVEL_S for duty in duties), _IN_BED_S]
    spells = [(end, start) for end, start in zip(ends, starts, strict=True) if start - end >= HOUR_S]
    return " and ".join(f"from {hhmm(end)} to {hhmm(start)}" for end, start in spells) or "at no time"

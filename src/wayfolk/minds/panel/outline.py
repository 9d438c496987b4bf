"""An agent's first three stages of reasoning, which end in an outline of the day.

The outline is a list and not prose, so that code can hold the rest of the morning to it.
"""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from wayfolk.core.clock import HOUR_S, MINUTE_S, hhmm, seconds_of
from wayfolk.llm.forms import without_references
from wayfolk.llm.model import Json
from wayfolk.minds.panel.brevity import brief_schema
from wayfolk.minds.panel.phases import THINK
from wayfolk.minds.panel.plan_form import Brief
from wayfolk.tools.temporal import Entry
from wayfolk.tools.types import Time

MOST_OUTINGS = 5
_UP_S, _IN_BED_S, _TRAVEL_S = 8 * HOUR_S, 22 * HOUR_S, 45 * MINUTE_S


class Outing(BaseModel):
    activity: Literal["shopping", "dining", "leisure", "services", "escort", "visit", "tourism", "other"]
    start: Time
    end: Time

    def __str__(self) -> str:
        return f"{self.activity} {self.start}-{self.end}"


class Thinking(BaseModel):
    situation: Brief
    constraints: Brief
    options: list[Outing] = Field(max_length=MOST_OUTINGS)


THINK_TOOL = {
    "name": THINK,
    "description": "Think, and outline the day.",
    "parameters": brief_schema(without_references(Thinking.model_json_schema())),
}


def outline_in(arguments: Json) -> list[Outing] | None:
    """Return None for thoughts that do not keep to the form."""
    try:
        return Thinking.model_validate(arguments).options
    except ValidationError:
        return None


def free_hours(duties: Sequence[Entry]) -> str:
    """Say when there is an hour to spare, since a small model cannot work that out."""
    ends = [_UP_S, *(seconds_of(duty.end) + _TRAVEL_S for duty in duties)]
    starts = [*(seconds_of(duty.start) - _TRAVEL_S for duty in duties), _IN_BED_S]
    spells = [(end, start) for end, start in zip(ends, starts, strict=True) if start - end >= HOUR_S]
    return " and ".join(f"from {hhmm(end)} to {hhmm(start)}" for end, start in spells) or "at no time"

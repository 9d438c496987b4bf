"""The phases of an agent's morning, each with its own few tools.

Offered every tool at once, a small model calls the first again and again, or none. So it is led through what
a person would find out, in order, and makes the first call of most phases whether it sees the need or not.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

THINK, SUBMIT = "think", "submit_plan"
PLACES, _AREA, _OPINIONS, _OWN = "places", "area", "opinions", "own"


class Phase(NamedTuple):
    name: str
    """The part of the template `phases` that opens it, if any does."""
    tools: tuple[str, ...]
    least: int = 1
    most: int = 1
    """The calls that are left. Once the least are made, the next phase's tools are on offer too."""

    def after_a_call(self) -> "Phase":
        return self._replace(least=max(self.least - 1, 0), most=self.most - 1)


_PHASES = (
    Phase("diary", ("get_schedule", "estimate_duration")),
    Phase("conditions", ("get_weather", "get_events")),
    Phase("memories", ("recall_memories", "find_patterns", "summarise_memories")),
    Phase("people", ("list_meetings", "list_contacts", "tie_strength")),
    Phase(_OWN, (), 0, 4),
    Phase("thinking", (THINK,)),
    Phase(PLACES, ("search_places",), 1, 4),
    Phase(_AREA, ("geocode", "reverse_geocode", "describe_area", "reachable_area"), 0, 4),
    Phase(_OPINIONS, ("list_reviews", "get_crowds")),
    Phase(
        "times",
        ("plan_route", "traffic_outlook", "find_conflicts", "schedule_tasks", "measure_interval"),
        0,
        4,
    ),
    Phase("arrangements", ("invite", "store_memory", "rate_place", "rate_route"), 0, 6),
    Phase("plan", (SUBMIT,)),
)


def phases_with(tools: Collection[str], attached: Sequence[str]) -> list[Phase]:
    """Return the phases that have any of these tools. The user's own tools have one to themselves."""
    kept = (
        it._replace(tools=tuple(attached if it.name == _OWN else filter(tools.__contains__, it.tools)))
        for it in _PHASES
    )
    return [it for it in kept if it.tools]


def for_outings(phases: Sequence[Phase], count: int) -> list[Phase]:
    """Make a search due for each outing. With none, there is no place to find or to ask about."""
    return [
        it._replace(least=count, most=it.most + count - 1) if it.name == PLACES else it
        for it in phases
        if count or it.name not in (PLACES, _AREA, _OPINIONS)
    ]


def on_offer(phases: Sequence[Phase]) -> Sequence[Phase]:
    """Return the phases up to the first that cannot be left out."""
    return phases[: next(n for n, phase in enumerate(phases, start=1) if phase.least)]

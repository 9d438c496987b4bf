"""Time: a person's day, intervals, conflicts, usual durations, and the scheduler of Algorithm 1."""

import datetime as dt
import statistics
from itertools import combinations
from typing import Annotated

import numpy as np
from pydantic import Field

from wayfolk.core.clock import DAY_END_S, HOUR_S, MINUTE_S, hhmm, seconds_of
from wayfolk.core.errors import InputError
from wayfolk.core.vocabulary import Activity, ActivityName
from wayfolk.tools.snapshot import Snapshot
from wayfolk.tools.types import Minutes, PersonId, Result, Time, Words

_BUFFER = 1.2
_STEP_S = 30 * MINUTE_S
_LIKING_FADES_S = HOUR_S // 2
_MOST_ITEMS = 30


class Span(Result):
    name: Words
    start: Time
    end: Time

    @property
    def seconds(self) -> tuple[int, int]:
        start_s, end_s = seconds_of(self.start), seconds_of(self.end)
        if end_s < start_s:
            raise InputError(f"{self.name!r} ends before it starts. A day runs from 04:00 to 28:00.")
        return start_s, end_s


class Entry(Result):
    activity: ActivityName
    place: str
    place_id: str
    start: str
    end: str
    is_fixed: bool
    """Work, school or an appointment."""


class Schedule(Result):
    date: dt.date
    weekday: str
    entries: list[Entry]


class Interval(Result):
    minutes: int
    middle: str


class Conflict(Result):
    first: str
    second: str
    minutes: int


class Conflicts(Result):
    conflicts: list[Conflict]


class Duration(Result):
    usual_minutes: int
    short_minutes: int
    """A tenth of stays are shorter, and a tenth longer than the next."""
    long_minutes: int
    own_minutes: int | None
    """The median of this person's stays so far."""


class Task(Result):
    name: Words
    minutes: Minutes
    priority: Annotated[int, Field(ge=1, le=5)] = 3
    deadline: Time | None = None
    best_at: Time | None = None


class Timetable(Result):
    scheduled: list[Span]
    unscheduled: list[str]
    utilisation: float
    """The share of the window that is then busy."""


def get_schedule(city: Snapshot, person_id: PersonId) -> Schedule:
    """Today's date, and what the person usually would do today away from home."""
    day = city.agenda.of_person(city.person(person_id))
    entries = [
        Entry(
            activity=Activity(day.activity[row]).label,
            place=city.places.label[int(day.place[row])],
            place_id=city.place_id(day.place[row]),
            start=hhmm(min(day.start_s[row], DAY_END_S)),
            end=hhmm(min(day.start_s[row] + day.duration_s[row], DAY_END_S)),
            is_fixed=bool(day.chains.is_duty[row] or day.on_schedule[row]),
        )
        for row in np.flatnonzero(day.activity != Activity.HOME)
    ]
    return Schedule(date=city.date, weekday=f"{city.date:%A}", entries=entries)


def measure_interval(city: Snapshot, start: Time, end: Time) -> Interval:
    """The minutes between two times of day."""
    start_s, end_s = Span(name="The interval", start=start, end=end).seconds
    return Interval(minutes=(end_s - start_s) // MINUTE_S, middle=hhmm((start_s + end_s) // 2))


def find_conflicts(
    city: Snapshot,
    spans: Annotated[list[Span], Field(max_length=_MOST_ITEMS)],
    person_id: PersonId | None = None,
) -> Conflicts:
    """Which spans overlap each other or the person's fixed hours."""
    pairs = combinations([*_fixed(city, person_id), *spans], 2)
    return Conflicts(
        conflicts=[
            Conflict(first=one.name, second=other.name, minutes=shared_s // MINUTE_S)
            for one, other in pairs
            if (shared_s := _shared_s(one.seconds, other.seconds)) > 0
        ]
    )


def estimate_duration(city: Snapshot, activity: ActivityName, person_id: PersonId | None = None) -> Duration:
    """How long an activity usually takes."""
    stays_s = city.agenda.duration_s[city.agenda.activity == Activity[activity.upper()]]
    if not len(stays_s):
        raise InputError(f"Nobody here plans any {activity} today. Ask about a similar activity.")
    stays = city.lived("activities", city.person(person_id) + 1) if person_id else []
    own_s = [stay["end_s"] - stay["start_s"] for stay in stays if stay["activity"] == activity]
    short, usual, long = np.rint(np.percentile(stays_s, [10, 50, 90]) / MINUTE_S).tolist()
    own = round(statistics.median(own_s) / MINUTE_S) if own_s else None
    return Duration(usual_minutes=usual, short_minutes=short, long_minutes=long, own_minutes=own)


def schedule_tasks(
    city: Snapshot,
    tasks: Annotated[list[Task], Field(max_length=_MOST_ITEMS)],
    start: Time = "07:00",
    end: Time = "23:00",
    person_id: PersonId | None = None,
) -> Timetable:
    """Fit tasks around the person's fixed hours, by priority and deadline."""
    window = from_s, until_s = Span(name="The window", start=start, end=end).seconds
    busy = [span.seconds for span in _fixed(city, person_id)]
    scheduled, unscheduled = [], []

    def due_s(task: Task) -> int:
        return min(seconds_of(task.deadline or end), until_s)

    for task in sorted(tasks, key=lambda task: -task.priority / max(due_s(task) - from_s, 1)):
        needs_s = round(task.minutes * _BUFFER) * MINUTE_S
        if slots := _free_slots(busy, needs_s, from_s, due_s(task)):
            at_s = max(slots, key=lambda at_s: _liking(task, at_s) + (at_s - from_s) / (due_s(task) - from_s))
            busy.append((at_s, at_s + needs_s))
            scheduled.append(Span(name=task.name, start=hhmm(at_s), end=hhmm(at_s + needs_s)))
        else:
            unscheduled.append(task.name)
    busy_s = sum(max(_shared_s(span, window), 0) for span in busy)
    return Timetable(
        scheduled=sorted(scheduled, key=lambda span: span.start),
        unscheduled=unscheduled,
        utilisation=round(busy_s / max(until_s - from_s, 1), 3),
    )


def _free_slots(busy: list[tuple[int, int]], needs_s: int, at_s: int, until_s: int) -> list[int]:
    """Step through the window, and jump to the end of whatever is in the way."""
    slots = []
    while at_s + needs_s <= until_s:
        if in_the_way := [span for span in busy if _shared_s(span, (at_s, at_s + needs_s)) > 0]:
            at_s = min(in_the_way)[1]
        else:
            slots.append(at_s)
            at_s += _STEP_S
    return slots


def _liking(task: Task, at_s: int) -> float:
    """The paper leaves this term open. It is steep enough to outweigh urgency, which favours late slots."""
    return -abs(at_s - seconds_of(task.best_at)) / _LIKING_FADES_S if task.best_at else 0.0


def _fixed(city: Snapshot, person_id: int | None) -> list[Span]:
    entries = get_schedule(city, person_id).entries if person_id else []
    return [
        Span(name=it.activity, start=min(it.start, "28:00"), end=min(it.end, "28:00"))
        for it in entries
        if it.is_fixed
    ]


def _shared_s(one: tuple[int, int], other: tuple[int, int]) -> int:
    return min(one[1], other[1]) - max(one[0], other[0])


TOOLS = (get_schedule, measure_interval, find_conflicts, estimate_duration, schedule_tasks)

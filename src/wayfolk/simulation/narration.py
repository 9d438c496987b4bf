"""Put a panel member's day into words: what they observed, what they will remember, and their reviews."""

import datetime as dt
from types import SimpleNamespace
from typing import Any

import numpy as np
import polars as pl

from wayfolk.city.city import City
from wayfolk.city.transit.timetable import Timetable
from wayfolk.core.arrays import Ints
from wayfolk.core.clock import MINUTE_S, day_type, hhmm, in_minutes, part_of_day
from wayfolk.core.modes import Mode
from wayfolk.core.vocabulary import Activity
from wayfolk.memory.bank import FULL_WEIGHT_MINUTES, STRIKING, Kind, Memory
from wayfolk.memory.experience import Experience
from wayfolk.minds.panel.verdicts import verdict_on
from wayfolk.routing.itineraries import NOWHERE, OUTSIDE
from wayfolk.simulation.learning import SURPRISING_S, Encounters, encounters
from wayfolk.simulation.travel import LivedDay
from wayfolk.simulation.world import Event, Observations
from wayfolk.tools.experience import Review, rate_place, rate_route
from wayfolk.tools.snapshot import Snapshot

_USUAL_STARS, _MINUTES_A_STAR = 4.0, 3.0
_MOST_WEIGHT = 1.5
_OUTCOMES = {Event.CANCELLED: "was cancelled", Event.REFUSED: "was too full to board"}
_AT_THE_STOP = {
    Event.WAITED: "waited {took} for {line} at {stop}",
    Event.MISSED: "missed {line} at {stop}",
    Event.CANCELLED: "waited {took} at {stop} for {line}, which never came",
    Event.REFUSED: "waited {took} at {stop} for {line}, which was full",
}


def observations_of(panel: Ints, lived: LivedDay, city: City) -> dict[int, list[str]]:
    """Return each member's short-term stream."""
    theirs = np.isin(lived.observations.person, panel)
    seen, trips = lived.observations[theirs], lived.days[lived.observed_row[theirs]]
    rows = pl.DataFrame(seen.columns()).with_columns(
        activity=trips.activity, place=city.places.label.gather(trips.place), late_s=seen.end_s - trips.due_s
    )
    streams: dict[int, list[str]] = {person: [] for person in panel.tolist()}
    for row in rows.iter_rows(named=True):
        streams[row["person"]].append(_tell(SimpleNamespace(**row), city.timetable))
    return streams


def _tell(seen: SimpleNamespace, timetable: Timetable) -> str:
    """`seen` is one observation, with its trip's activity and place."""
    opening, took = f"At {hhmm(seen.start_s)} I", in_minutes(seen.end_s - seen.start_s)
    if seen.event == Event.ARRIVED:
        activity, late_s = Activity(seen.activity), seen.late_s
        goal = "home" if activity == Activity.HOME else f"at {seen.place} for {activity.label}"
        verdict = (
            "on time"
            if abs(late_s) < 2 * MINUTE_S
            else f"{in_minutes(abs(late_s))} {'late' if late_s > 0 else 'early'}"
        )
        return f"{opening} arrived {goal}, {verdict}."
    if seen.event == Event.MOVED and seen.mode == OUTSIDE:
        return f"{opening} went {seen.distance_m / 1000:.1f} km beyond the map, which took {took}."
    if seen.event == Event.MOVED:
        to = "" if seen.to_stop == NOWHERE else f" to {timetable.stops['name'][seen.to_stop]}"
        return f"{opening} {Mode(seen.mode).row.words.past} {seen.distance_m:,.0f} m{to}, which took {took}."
    stop_names = timetable.stops["name"]
    line, stop = timetable.line_names[int(timetable.route_of(seen.trip))], stop_names[seen.from_stop]
    if seen.event == Event.RODE:
        return f"{opening} rode {line} from {stop} to {stop_names[seen.to_stop]}, which took {took}."
    return f"{opening} {_AT_THE_STOP[Event(seen.event)].format(took=took, line=line, stop=stop)}."


def memories_of(
    person: int, date: dt.date, lived: LivedDay, rides: Encounters, experience: Experience, city: City
) -> list[Memory]:
    """Return one person's events and concepts. Code states them, since they must be true."""
    days, seen, places, memories = lived.days, lived.observations, city.places, []

    def note(kind: Kind, text: str, gist: str, row: int, time_s: int, **more: Any) -> None:
        where = float(places.lon[days.place[row]]), float(places.lat[days.place[row]])
        memories.append(Memory(kind, text, date.toordinal(), gist, time_s, where, **more))

    for row in np.flatnonzero((days.person == person) & (days.activity != Activity.HOME)).tolist():
        time_s, late_s = int(days.start_s[row]), int(days.arrive_s[row] - days.due_s[row])
        place, purpose = places.label[int(days.place[row])], Activity(days.activity[row]).label
        when = f"{date:%A} {part_of_day(time_s)}"
        gist = f"{day_type(date)} {part_of_day(time_s)}s|go to {place} for {purpose}"
        note("event", f"On {when} I went to {place} for {purpose}.", gist, row, time_s, emotion=0.2)
        if days.found_closed[row]:
            text, subject = (
                f"On {when}, {place} was closed when I got there.",
                int(places.identity[days.place[row]]),
            )
            note("concept", text, f"{place} closed", row, time_s, subject=subject, verdict="bad", emotion=1.0)
        elif days.on_clock[row]:
            how = f"{in_minutes(late_s)} late" if (is_late := late_s > SURPRISING_S) else "on time"
            go = Mode(days.mode[row]).row.words.verb
            text = f"On {when} I chose to {go} to {place} for {purpose}, and was {how}."
            felt = {"emotion": 0.2 + 0.8 * is_late, "weight": _weight_of(late_s / MINUTE_S)}
            note("concept", text, f"{place} {is_late}", row, time_s, **felt)

    feelings = experience.of_subjects(rides.person, rides.line)
    columns = (
        rides.observation.tolist(),
        rides.line.tolist(),
        rides.crowding.tolist(),
        rides.minutes_lost.tolist(),
    )
    for n, line, crowding, minutes_lost, *feeling in zip(*columns, *feelings, strict=True):
        name = city.timetable.line_names[int(city.timetable.route_of(seen.trip[n]))]
        late_s, time_s = int(seen.end_s[n] - seen.scheduled_end_s[n]), int(seen.start_s[n])
        is_crowded = bool(seen.event[n] == Event.RODE and crowding >= STRIKING)
        text = f"On {date:%A} {part_of_day(time_s)}, {name} {_outcome(seen, n)}{' and crowded' * is_crowded}."
        emotion = min(0.3 + late_s / (3 * SURPRISING_S), 1.0) if seen.event[n] == Event.RODE else 1.0
        more = {"subject": line, "verdict": verdict_on(*feeling), "emotion": max(emotion, crowding)}
        # The latest ride that went wrong and the latest that did not are both kept.
        gist = f"{name} {more['emotion'] >= STRIKING}"
        note(
            "concept",
            text,
            gist,
            lived.observed_row[n],
            time_s,
            weight=max(_weight_of(minutes_lost), crowding / 2),
            **more,
        )
    return memories


def reviews_of(panel: Ints, lived: LivedDay, morning: Snapshot) -> list[Review]:
    """Return the panel's reviews of the lines that they met and the doors that they found shut."""
    city, seen, rides = morning.town.city, lived.observations, encounters(lived, morning.town.city)
    rides, shut = (
        rides[np.isin(rides.person, panel)],
        lived.days[lived.days.found_closed & np.isin(lived.days.person, panel)],
    )
    stars = np.rint(_USUAL_STARS - rides.minutes_lost / _MINUTES_A_STAR - 2 * rides.crowding).clip(1, 5)
    lines = city.timetable.line_names.gather(city.timetable.route_of(seen.trip[rides.observation]))
    return [
        *(
            rate_route(morning, int(person) + 1, line, int(its), f"It {_outcome(seen, n)}.")
            for person, line, its, n in zip(rides.person, lines, stars, rides.observation, strict=True)
        ),
        *(
            rate_place(
                morning, int(person) + 1, morning.place_id(place), 1, "It was closed when I got there."
            )
            for person, place in zip(shut.person, shut.place, strict=True)
        ),
    ]


def _weight_of(minutes_lost: float) -> float:
    return min(max(minutes_lost, 0.0) / FULL_WEIGHT_MINUTES, _MOST_WEIGHT)


def _outcome(seen: Observations, n: int) -> str:
    late_s = int(seen.end_s[n] - seen.scheduled_end_s[n])
    return _OUTCOMES.get(Event(seen.event[n])) or (
        f"was {in_minutes(late_s)} late" if late_s >= 2 * MINUTE_S else "was on time"
    )

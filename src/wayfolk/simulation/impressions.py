"""What the panel observed, in words."""

import numpy as np

from wayfolk.city.city import City
from wayfolk.core.clock import MINUTE_S, hhmm, in_minutes
from wayfolk.core.modes import Mode
from wayfolk.core.vocabulary import Activity
from wayfolk.routing.itineraries import NOWHERE, OUTSIDE
from wayfolk.simulation.day import LivedDay
from wayfolk.simulation.world import Event

_VERBS = {
    Mode.WALK: "walked",
    Mode.BICYCLE: "cycled",
    Mode.CAR: "drove",
    Mode.CAR_PASSENGER: "got a lift for",
}


_AT_THE_STOP = {
    Event.WAITED: "waited {took} for {line} at {stop}",
    Event.MISSED: "missed {line} at {stop}",
    Event.CANCELLED: "waited {took} at {stop} for {line}, which never came",
    Event.REFUSED: "waited {took} at {stop} for {line}, which was full",
}


def observations_of(person: int, lived: LivedDay, city: City) -> list[str]:
    """Return a person's short-term stream."""
    return [_tell(lived, n, city) for n in np.flatnonzero(lived.observations.person == person).tolist()]


def _tell(lived: LivedDay, n: int, city: City) -> str:
    seen, days, row, timetable = lived.observations, lived.days, lived.observed_row[n], city.timetable
    activity, stop_names = Activity(days.activity[row]), timetable.stops["name"]
    goal = (
        "home"
        if activity == Activity.HOME
        else f"at {city.places.label[int(days.place[row])]} for {activity.label}"
    )
    opening, took = f"At {hhmm(seen.start_s[n])} I", in_minutes(seen.end_s[n] - seen.start_s[n])
    if seen.event[n] == Event.ARRIVED:
        late_s = seen.end_s[n] - days.due_s[row]
        verdict = (
            "on time"
            if abs(late_s) < 2 * MINUTE_S
            else f"{in_minutes(abs(late_s))} {'late' if late_s > 0 else 'early'}"
        )
        return f"{opening} arrived {goal}, {verdict}."
    if seen.event[n] == Event.MOVED and seen.mode[n] == OUTSIDE:
        return f"{opening} went {seen.distance_m[n] / 1000:.1f} km beyond the map, which took {took}."
    if seen.event[n] == Event.MOVED:
        to = "" if seen.to_stop[n] == NOWHERE else f" to {stop_names[int(seen.to_stop[n])]}"
        return f"{opening} {_VERBS[Mode(seen.mode[n])]} {seen.distance_m[n]:,.0f} m{to}, which took {took}."
    line, stop = (
        timetable.line_names[int(timetable.route_of(seen.trip[n]))],
        stop_names[int(seen.from_stop[n])],
    )
    if seen.event[n] == Event.RODE:
        return f"{opening} rode {line} from {stop} to {stop_names[int(seen.to_stop[n])]}, which took {took}."
    return f"{opening} {_AT_THE_STOP[Event(seen.event[n])].format(took=took, line=line, stop=stop)}."

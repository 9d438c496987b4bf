"""Itineraries in words."""

import numpy as np
import polars as pl

from wayfolk.city.transit.timetable import Timetable
from wayfolk.core import keyed
from wayfolk.core.arrays import is_among, is_first
from wayfolk.core.clock import hhmm, in_minutes
from wayfolk.core.modes import Mode
from wayfolk.routing.itineraries import NOWHERE, OUTSIDE, Itineraries


def route_names(itineraries: Itineraries, timetable: Timetable) -> pl.Series:
    """Name each itinerary by its mode, or its lines and stops: "bus 2: Mill > Quay; tram 1: Quay > Zoo"."""
    options = itineraries.options
    _, sample, twin = np.unique(
        keyed.key(options.mode, options.identity), return_index=True, return_inverse=True
    )
    legs = itineraries[sample].legs
    is_named = ~is_among(legs.mode, (Mode.WALK, OUTSIDE))
    is_bare = is_first(legs.option) & ~np.isin(legs.option, legs.option[is_named])
    mode = np.where(is_bare, options.mode[sample][legs.option], legs.mode)[is_named | is_bare]
    legs = legs[is_named | is_bare]
    stop_names = timetable.stops["name"]
    line = timetable.line_names[timetable.route_of(legs.trip)]
    ride = line + ": " + stop_names[legs.from_stop] + " > " + stop_names[legs.to_stop]
    ride = ("stay on as " + ride).zip_with(pl.Series(legs.stays_seated), ride)
    words = ride.zip_with(pl.Series(legs.mode == Mode.TRANSIT), Mode.spell(mode))
    table = pl.DataFrame({"option": legs.option, "words": words})
    return table.group_by("option", maintain_order=True).agg(pl.col("words").str.join("; "))["words"][twin]


def describe(
    itineraries: Itineraries, option: int, timetable: Timetable, *, asked_s: int | None = None
) -> list[str]:
    """Tell one itinerary leg by leg, and then its totals. `asked_s` is the earliest departure asked for."""
    one = itineraries[np.array([option])]
    legs, stop_names, lines = one.legs, timetable.stops["name"], []
    for leg in range(len(legs)):
        takes = in_minutes(legs.end_s[leg] - legs.start_s[leg])
        goal = "the destination" if legs.to_stop[leg] == NOWHERE else stop_names[int(legs.to_stop[leg])]
        if legs.mode[leg] == Mode.TRANSIT:
            line = timetable.line_names[int(timetable.route_of(legs.trip)[leg])]
            verb = "Stay on as it becomes" if legs.stays_seated[leg] else "Take"
            step = f"{verb} {line} from {stop_names[int(legs.from_stop[leg])]} to {goal}"
        else:
            step = f"{Mode(legs.mode[leg]).row.words.direction} {legs.distance_m[leg]:,.0f} m to {goal}"
        lines.append(f"{hhmm(legs.start_s[leg])}  {step}, {takes}.")
    totals = f"{hhmm(one.arrive_s[0])}  Arrive after {in_minutes(one.arrive_s[0] - one.depart_s[0])}"
    if one.rides[0]:
        walk_s, walk_m = one.seconds_by(Mode.WALK)[0], one.metres_by(Mode.WALK)[0]
        totals += f", with {in_minutes(walk_s)} and {walk_m:,.0f} m on foot"
    starts = (
        f" It starts in {in_minutes(one.depart_s[0] - asked_s)}."
        if asked_s is not None and one.rides[0]
        else ""
    )
    return [*lines, f"{totals}.{starts}"]

"""Entries that are computed from the city and the survey. Every figure in them is one of theirs."""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from wayfolk.city.city import City
from wayfolk.core.clock import MINUTE_S, hhmm, in_minutes
from wayfolk.core.vocabulary import Activity, Occupation
from wayfolk.minds.knowledge.base import Entry
from wayfolk.people.classes import DISTANCES_M, TRIP_LENGTHS_M
from wayfolk.people.profile import DayProfile, Profile
from wayfolk.people.survey.aggregates import TIMED_ACTIVITIES, Aggregates, Curve

_NAMED = 3
_PEOPLE = {
    Occupation.FULL_TIME: "who work full time",
    Occupation.PART_TIME: "who work part time",
    Occupation.STUDENT: "who are students",
    Occupation.PUPIL: "who are at school",
    Occupation.RETIRED: "who are retired",
    Occupation.UNEMPLOYED: "who are out of work",
    Occupation.AT_HOME: "who look after the home",
}
_GOING = {
    "walk": "on foot",
    "bicycle": "by bicycle",
    "car": "driving",
    "car_passenger": "by a lift",
    "transit": "by transit",
}
_DRAWING = (Activity.SHOPPING, Activity.DINING, Activity.LEISURE, Activity.SERVICES, Activity.TOURISM)


def of_the_city(city: City) -> Iterator[Entry]:
    places, timetable = (
        city.places.table.filter(pl.col("name").is_not_null(), ~pl.col("outside")),
        city.timetable,
    )
    for activity in _DRAWING:
        its = places.filter(pl.col("serves") & activity.bit != 0).sort(
            "draw", "name", descending=[True, False]
        )
        if its.height:
            largest = ", ".join(its["name"].unique(maintain_order=True).head(_NAMED))
            answer = (
                f"The map names {its.height:,} places for {activity.label}. Among the largest are {largest}."
            )
            yield Entry(f"Where can one go for {activity.label} in this town?", answer, "places", "the map")

    runs = pl.DataFrame({"line": timetable.line_names.gather(timetable.route_of(timetable.runs.trip))})
    lines = runs.group_by("line").len().sort("len", "line", descending=[True, False])["line"]
    answer = f"The town has {len(lines):,} transit lines. The most runs are on {', '.join(lines[:_NAMED])}."
    yield Entry(
        "Which public transport lines are there to take in this town?", answer, "modes", "the timetable"
    )


def of_the_survey(profile: Profile) -> Iterator[Entry]:
    """The answers say whose they are, since the survey may be of another place."""
    source = f"the profile {profile.name}"
    for day, habits in profile.days.items():
        found = [
            *_habits(habits, day),
            *(_timing(it.aggregates, day) if (it := profile.observed.get(day)) else ()),
        ]
        yield from (
            Entry(asked, f"In a travel survey, {told}", theme, source) for asked, told, theme in found
        )


def _habits(habits: DayProfile, day: str) -> Iterator[tuple[str, str, str]]:
    for occupation, who in _PEOPLE.items():
        duty = _shares(habits.duty.at(occupation.label))
        extras = [
            (share, _shares(habits.extras.at(f"{kind}/{occupation.label}"))) for kind, share in duty.items()
        ]
        shop, go_out = (
            sum(share * part for share, its in extras for label, part in its.items() if extra in label)
            for extra in ("shopping", "outing")
        )
        yield (
            f"What do people {who} do on a {day}?",
            f"on a {day}, {1 - duty.get('none', 0):.0%} of people {who} went to work or class, "
            f"{shop:.0%} shopped and {go_out:.0%} went out for pleasure.",
            "chains",
        )
    for purpose in ("work", "education", *(activity.label for activity in _DRAWING)):
        shares = habits.distance_m.matrix([purpose], 1, DISTANCES_M.labels)[0].cumsum()
        middle = min(int(np.searchsorted(shares, 0.5)), len(shares) - 2)
        yield (
            f"How far do people go for {purpose} on a {day}?",
            f"on a {day}, {shares[middle]:.0%} of places for {purpose} were "
            f"within {DISTANCES_M.edges[middle + 1] / 1000:g} km.",
            "places",
        )
    for band in TRIP_LENGTHS_M.labels:
        modes = sorted(_shares(habits.modes.at(band)).items(), key=lambda pair: -pair[1])[:_NAMED]
        length = " to ".join(f"{int(end) / 1000:g}" for end in band.rstrip("+").split("-")) + " km"
        length = f"over {length}" if band.endswith("+") else length
        listed = ", ".join(f"{share:.0%} {_GOING[mode]}" for mode, share in modes if mode in _GOING)
        yield (
            f"How do people make a trip of {length} on a {day}?",
            f"{day} trips of {length} went {listed}.",
            "modes",
        )


def _timing(observed: Aggregates, day: str) -> Iterator[tuple[str, str, str]]:
    for activity in TIMED_ACTIVITIES:
        if (start := observed.times.get(f"{activity}/start")) and (
            stay := observed.times.get(f"{activity}/duration")
        ):
            early, late = (hhmm(round(_quantile(start, share))) for share in (0.25, 0.75))
            yield (
                f"When do people go for {activity} on a {day}, and for how long?",
                f"half of all {day} stays for {activity} began between {early} and {late}, "
                f"and the middle one lasted {in_minutes(MINUTE_S * round(_quantile(stay, 0.5) / MINUTE_S))}.",
                "time",
            )


def _shares(cell: Mapping[str, tuple[float, int]]) -> dict[str, float]:
    return {label: share for label, (share, _) in cell.items()}


def _quantile(curve: Curve, share: float) -> float:
    return curve.values[int(np.searchsorted(curve.shares, share))]

"""Mornings that are acted out from survey days, against the real tools and the real validator.

The day is the respondent's. Code words the five stages, and the town supplies the person and the places.
"""

import json
import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from wayfolk.core.clock import DAY_START_S, HOUR_S, hhmm
from wayfolk.core.modes import VEHICLE_MODES, Mode
from wayfolk.core.vocabulary import DUTIES, Activity, Occupation
from wayfolk.llm.model import Json
from wayfolk.minds.panel.briefs import OCCUPATIONS
from wayfolk.minds.panel.environment import ACCEPTED, AgentEnvironment
from wayfolk.minds.panel.phases import SUBMIT, THINK
from wayfolk.minds.panel.session import Session
from wayfolk.people.classes import day_type
from wayfolk.people.population import People
from wayfolk.people.survey.diaries import Survey
from wayfolk.people.timing import NOMINAL_TRIP_S
from wayfolk.planning.written import PlanEntry, as_agenda
from wayfolk.tools.gazetteer import OWN_PLACES
from wayfolk.tools.snapshot import Snapshot
from wayfolk.tools.travel import modes_of
from wayfolk.training.examples import Example
from wayfolk.training.outlines import Diary, Stay, Tour, diaries_in, stays_in, unrounded

_GLANCES: dict[str, Json] = {
    **{tool: {} for tool in ("get_events", "find_patterns", "list_meetings", "list_reviews", "get_schedule")},
    "get_crowds": {"place": "home", "time": "12:00"},
    "describe_area": {"near": "home", "radius_m": 200},
}
"""With nothing to look up in a phase, an agent calls the first of these that is on offer."""
_WIDER_M = 20_000
_SLIP_SHARE = 0.1


def demonstrations(
    environment: AgentEnvironment, mornings: Sequence[Snapshot], survey: Survey, count: int, seed: int
) -> Iterator[Example]:
    """Yield about `count`. A day that cannot be made valid in this town is left out."""
    dice = random.Random(seed)
    for diary in diaries_in(survey.drawn(count, seed)):
        city = dice.choice([it for it in mornings if day_type(it.date) == diary.person["day_type"]])
        person = _look_alike(city.people, diary, dice)
        if person is not None and (session := _Actor(environment, city, person, diary.tours, dice).act()):
            yield Example.of(session.prompt, diary.person["household_id"])


def _look_alike(people: People, diary: Diary, dice: random.Random) -> int | None:
    """Find someone much like the respondent, who has a place for each of the day's duties."""
    respondent, stays = diary.person, stays_in(diary.tours)
    unlike = np.random.default_rng(dice.getrandbits(32)).random(len(people))
    if respondent["occupation"]:
        unlike += 10 * (people.occupation != Occupation[respondent["occupation"].upper()])
    if respondent["age"] is not None:
        unlike += np.abs(people.age - respondent["age"]) / 10
    for mode in reversed(VEHICLE_MODES):
        unlike += 2 * ~people.may_use(mode) * any(tour.mode == mode for tour in diary.tours)
    for duty, place in zip(DUTIES, (people.work, people.school), strict=True):
        if any(stay.activity == duty for stay in stays):
            unlike[place < 0] = np.inf
    return int(unlike.argmin()) if np.isfinite(unlike).any() else None


class _Actor:
    def __init__(
        self,
        environment: AgentEnvironment,
        city: Snapshot,
        person: int,
        tours: list[Tour],
        dice: random.Random,
    ) -> None:
        self._environment, self._dice, self._modes = environment, dice, modes_of(city, person + 1)
        self._fastest = Mode.CAR if Mode.CAR in self._modes else Mode.CAR_PASSENGER
        self._tours = [
            Tour(mode if mode in self._modes else self._fastest, stays)
            for mode, stays in unrounded(tours, dice)
        ]
        self._session = environment.open(_with_duties(city, person, self._tours), person)
        self._has_run_out = False

    def act(self) -> Session | None:
        self._think()
        tours = _without_empty([tour._replace(stays=tuple(self._placed(tour))) for tour in self._tours])
        if self._has_run_out:
            return None

        evaluation = "Each place that was found is open then." if tours else "Nothing calls for a trip."
        tries = self._environment.study.agent.corrections + 1
        if tours and tries > 1 and self._dice.random() < _SLIP_SHARE:
            if self._submit(self._slipped(tours), evaluation) == ACCEPTED:
                return None
            evaluation, tries = "I correct that stop.", tries - 1
        for _ in range(tries):
            if (verdict := self._submit(tours, evaluation)) == ACCEPTED:
                return self._session
            if not (remedy := self._remedy(tours, verdict)):
                break
            tours, evaluation = remedy
        return None

    def _call(self, tool: str, **arguments: Any) -> str:
        """Pass through the phases before the tool's own, doing the least that each asks."""
        session, call = self._session, {"tool": tool, "arguments": arguments}
        while tool not in session.offered:
            if not any(tool in phase.tools for phase in session.phases[1:]):
                self._has_run_out = True
                return ""
            glance = next(it for it in _GLANCES if it in session.offered)
            self._call(glance, **_GLANCES[glance])
        session.record(call, result := self._environment.answer(session, call))
        return result

    def _think(self) -> None:
        if self._environment.study.asking.stages:
            city, person = self._session.city, self._session.person
            occupation = OCCUPATIONS[Occupation(city.people.occupation[person])]
            self._call(
                THINK,
                situation=f"It is {city.date:%A}, and Sam {occupation}.",
                constraints=f"Sam is due for {duty}."
                if (duty := _duty_of(self._tours))
                else "No fixed hours.",
                options=[
                    {"activity": it.activity.label, "start": hhmm(it.start_s), "end": hhmm(it.end_s)}
                    for it in stays_in(self._tours)
                    if it.activity not in DUTIES
                ],
            )

    def _placed(self, tour: Tour) -> Iterator[Stay]:
        """Look for each place near where Sam last was for certain. Give up a stay that has none."""
        near, last = "home", Stay(Activity.HOME, 0, 0)
        for stay in tour.stays:
            if stay.activity in DUTIES:
                yield (last := stay._replace(place=(near := OWN_PLACES[stay.activity])))
                continue
            sought = Activity.SERVICES if stay.activity == Activity.OTHER else stay.activity
            wish = {"activity": sought.label, "open_at": hhmm(stay.start_s)}
            for area in ({"near": near}, {"near": near, "radius_m": _WIDER_M}):
                found = _places_in(self._call("search_places", query=stay.activity.label, **area, **wish))
                if others := [place for place in found if place != last.place]:
                    yield (last := stay._replace(place=others[0]))
                    break

    def _submit(self, tours: list[Tour], evaluation: str) -> str:
        def stop(stay: Stay, mode: Mode) -> Json:
            times = {"start": hhmm(stay.start_s), "end": hhmm(stay.end_s)}
            return {"activity": stay.activity.label, "place": stay.place, **times, "mode": mode.label}

        stops = []
        for before, tour in pairwise([None, *tours]):
            if before and tour:
                rest = Stay(Activity.HOME, before.stays[-1].end_s, tour.stays[0].start_s, "home")
                stops.append(stop(rest, before.mode))
            stops += [stop(stay, tour.mode) for stay in tour.stays] if tour else []
        reason = f"It fits my {duty}." if (duty := _duty_of(tours)) else "It suits a free day."
        return self._call(SUBMIT, evaluation=evaluation, stops=stops, reason=reason)

    def _slipped(self, tours: list[Tour]) -> list[Tour]:
        """Spoil the last stay, in one of the ways in which models do."""
        *earlier, (mode, (*others, stay)) = tours
        slips = [(mode, stay._replace(end_s=max(stay.start_s - HOUR_S, DAY_START_S)))]
        slips += [(lacked, stay) for lacked in reversed(VEHICLE_MODES) if lacked not in self._modes]
        slips += [(mode, stay._replace(start_s=others[-1].start_s))] if others else []
        slips += [(mode, stay._replace(place=f"{stay.place}0"))] * 2 * (stay.activity not in DUTIES)
        mode, stay = self._dice.choice(slips)
        return [*earlier, Tour(mode, (*others, stay))]

    def _remedy(self, tours: list[Tour], verdict: str) -> tuple[list[Tour], str] | None:
        """Meet the first objection: go faster, or else give the stay up."""
        name, _, why = verdict.removeprefix("Objections: ").partition(". ")[0].partition(": ")
        for number, (mode, stays) in enumerate(tours):
            homecoming = Stay(Activity.HOME, stays[-1].end_s + NOMINAL_TRIP_S, 0)
            named = {f"{it.activity.label} at {hhmm(it.start_s)}": it for it in (homecoming, *stays)}
            if not (stay := named.get(name)):
                continue
            if mode != self._fastest and "closed" not in why:
                mended, how = Tour(self._fastest, stays), f"I go by {self._fastest.label} instead."
            elif stay.activity not in OWN_PLACES:
                mended, how = Tour(mode, tuple(it for it in stays if it != stay)), f"I give up {name}."
            else:
                break
            return _without_empty([*tours[:number], mended, *tours[number + 1 :]]), how
        return None


def _with_duties(city: Snapshot, person: int, tours: list[Tour]) -> Snapshot:
    """Make the respondent's hours of work and school the person's own, so that the brief states them."""
    people = city.people
    entries = [
        PlanEntry(
            activity,
            int(people.fixed_place(np.array([person]), np.array([activity]))[0]),
            *stay[1:3],
            Mode.WALK,
        )
        for stay in stays_in(tours)
        if stay.activity in DUTIES
        for activity in (stay.activity, Activity.HOME)  # Or two shifts would be merged into one.
    ]
    return replace(city, agenda=city.agenda.with_days([as_agenda(person, entries, int(people.home[person]))]))


def _duty_of(tours: list[Tour]) -> str | None:
    return next((it.activity.label for it in stays_in(tours) if it.activity in DUTIES), None)


def _without_empty(tours: list[Tour]) -> list[Tour]:
    return [tour for tour in tours if tour.stays]


def _places_in(result: str) -> list[str]:
    return [place["place_id"] for place in json.loads(result)["places"]] if result.endswith("]}") else []

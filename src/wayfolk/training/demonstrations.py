"""Mornings that are acted out from survey days, against the real tools and the real validator.

The day is the respondent's. Code words the five stages, and the town supplies the person and the places.
"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from wayfolk.core.clock import MINUTE_S, day_type, hhmm
from wayfolk.core.modes import VEHICLE_MODES, Mode
from wayfolk.core.vocabulary import DUTIES, Activity, Occupation
from wayfolk.llm.model import Json
from wayfolk.minds.panel.brevity import places_named_in
from wayfolk.minds.panel.briefs import OCCUPATIONS
from wayfolk.minds.panel.environment import ACCEPTED, NOTED, AgentEnvironment
from wayfolk.minds.panel.outline import LEAST_MINUTES, Slot
from wayfolk.minds.panel.phases import SUBMIT, THINK
from wayfolk.minds.panel.plan_form import LEAVE_OUT
from wayfolk.minds.panel.session import Session
from wayfolk.people.population import People
from wayfolk.people.survey.diaries import Survey
from wayfolk.people.timing import NOMINAL_TRIP_S
from wayfolk.planning.written import PlanEntry, as_agenda
from wayfolk.tools.gazetteer import OWN_PLACES
from wayfolk.tools.snapshot import Snapshot
from wayfolk.training.examples import Example
from wayfolk.training.outlines import Diary, Stay, Tour, diaries_in, stays_in, unrounded

_GLANCES: dict[str, Json] = {
    **{tool: {} for tool in ("get_events", "find_patterns", "list_meetings", "list_reviews", "get_schedule")},
    "get_crowds": {"place": "home", "time": "12:00"},
    "search_places": {"query": "shopping", "activity": "shopping", "open_at": "12:00"},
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
        tours = unrounded(diary.tours, dice)
        slips = dice.random() < _SLIP_SHARE
        if person is not None and (session := _Actor(environment, city, person, tours).act(slips=slips)):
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
    def __init__(self, environment: AgentEnvironment, city: Snapshot, person: int, tours: list[Tour]) -> None:
        self._environment, self._tours = environment, tours
        self._session = environment.open(_with_duties(city, person, tours), person)
        self._has_run_out = False

    def act(self, *, slips: bool) -> Session | None:
        """One who `slips` first misspells the places, and then corrects them."""
        if not self._think():
            return None
        form, tries = self._session.form, self._environment.study.agent.corrections + 1
        places = dict(pair for tour in form.tours.values() for pair in self._placed(tour))
        modes = {name: self._mode_of(name) for name in form.tours}
        evaluation: str | None = "Each place is open then." if modes else "Nothing calls for a trip."
        if slips and places and tries > 1:
            if self._submit({name: f"{it}0" for name, it in places.items()}, modes, evaluation) == ACCEPTED:
                return None
            evaluation, tries = "I correct the names.", tries - 1
        while tries and evaluation and not self._has_run_out:
            if (verdict := self._submit(places, modes, evaluation)) == ACCEPTED:
                return self._session
            evaluation, tries = self._mend(places, modes, verdict), tries - 1
        return None

    def _submit(self, places: dict[str, str], modes: dict[str, str], evaluation: str | None) -> str:
        reason = f"It fits my {duty}." if (duty := _duty_of(self._tours)) else "It suits a free day."
        thought = {"evaluation": evaluation} if self._session.evaluates else {}
        return self._call(SUBMIT, **thought, places=places, modes=modes, reason=reason)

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

    def _think(self) -> bool:
        """Return whether the day fits an outline."""
        city, person, duty = self._session.city, self._session.person, _duty_of(self._tours)
        occupation = OCCUPATIONS[Occupation(city.people.occupation[person])]
        stages = {
            "situation": f"It is {city.date:%A}, and Sam {occupation}.",
            "constraints": f"Sam is due for {duty}." if duty else "No fixed hours.",
        }
        options = [
            {"activity": it.activity.label, "start": hhmm(it.start_s), "minutes": _minutes(it)}
            for it in stays_in(self._tours)
            if it.activity not in DUTIES
        ]
        return self._call(THINK, **stages if self._session.evaluates else {}, options=options) == NOTED

    def _placed(self, tour: list[Slot]) -> Iterator[tuple[str, str]]:
        """Look for each outing's place near where Sam last was for certain."""
        near, last = "home", ""
        for slot in tour:
            if slot.duty:
                near = OWN_PLACES.get(Activity[slot.activity.upper()], near)
                continue
            wish = {"activity": slot.activity.replace("other", "services"), "open_at": hhmm(slot.start_s)}
            for area in ({"near": near}, {"near": near, "radius_m": _WIDER_M}):
                found = places_named_in(self._call("search_places", query=slot.activity, **area, **wish))
                if others := [name for name in found if name != last]:
                    break
            yield self._session.form.outings[slot], (last := next(iter(others), LEAVE_OUT))

    def _mode_of(self, tour: str) -> str:
        """Take that of the respondent's tour at the nearest time, if Sam can."""
        start_s, modes = self._session.form.tours[tour][0].start_s, self._session.form.modes_for(tour)
        own = min(self._tours, key=lambda it: min(abs(stay.start_s - start_s) for stay in it.stays))
        return own.mode.label if own.mode.label in modes else _fastest(modes)

    def _mend(self, places: dict[str, str], modes: dict[str, str], verdict: str) -> str | None:
        """Meet the first objection by going faster, or else by giving the outing up. Say which."""
        name, _, why = verdict.removeprefix("Objections: ").partition(". ")[0].partition(": ")
        form = self._session.form
        for tour, slots in form.tours.items():
            homecoming = Slot(slots[-1].end_s + NOMINAL_TRIP_S, 0, "home")
            for slot in (it for it in (*slots, homecoming) if name == f"{it.activity} at {hhmm(it.start_s)}"):
                if modes[tour] != (fastest := _fastest(form.modes_for(tour))) and "closed" not in why:
                    modes[tour] = fastest
                    return f"I go by {fastest} instead."
                if slot in form.outings:
                    places[form.outings[slot]] = LEAVE_OUT
                    return f"I give up {name}."
        return None


def _fastest(modes: list[str]) -> str:
    return Mode.CAR.label if Mode.CAR.label in modes else Mode.CAR_PASSENGER.label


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


def _minutes(stay: Stay) -> int:
    return max(stay.end_s // MINUTE_S - stay.start_s // MINUTE_S, LEAST_MINUTES)


def _duty_of(tours: list[Tour]) -> str | None:
    return next((it.activity.label for it in stays_in(tours) if it.activity in DUTIES), None)

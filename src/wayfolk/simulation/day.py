"""One day for everyone, step by step. Five people and a million go through the same code, in batches.

The steps are: what people know, outline, places, modes, check, travel, remember. `simulation.choose` takes a
step for each batch of households, on whichever worker is free, and adds what they decided to the `record`.
"""

import datetime as dt
from dataclasses import dataclass, fields, replace

from wayfolk.core.allocator import release_freed_memory
from wayfolk.core.arrays import Ints
from wayfolk.minds.chooser import Chooser
from wayfolk.minds.decision_log import Record
from wayfolk.planning.activities import choose_outlines, choose_places
from wayfolk.planning.agenda import Agenda
from wayfolk.planning.joint import coincide, with_events
from wayfolk.planning.nights import with_nights_away
from wayfolk.planning.routes import Routes, routes_for
from wayfolk.planning.schedules import drop_placeless, make_valid
from wayfolk.planning.situation import Situation, State
from wayfolk.planning.tours import choose_modes
from wayfolk.runs.run import Run
from wayfolk.simulation.asking_ahead import travel_asking_ahead
from wayfolk.simulation.remembering import remember
from wayfolk.simulation.response import with_responses
from wayfolk.simulation.road_day import MeetsTraffic, meet_traffic
from wayfolk.simulation.simulation import Simulation
from wayfolk.simulation.travel import LivedDay
from wayfolk.tools.experience import reviews_table
from wayfolk.tools.snapshot import Snapshot
from wayfolk.traffic.assignment import Traffic


@dataclass(frozen=True)
class Day:
    morning: Snapshot
    lived: LivedDay
    traffic: Traffic
    record: Record
    memories: list[tuple[int, str, str]]
    """The panel's new ones: person_id, kind and text."""
    state: State
    """What tomorrow starts from."""


def live_day(simulation: Simulation, state: State, date: dt.date, past: Run | None = None) -> Day:
    """Live the day after those in `past`."""
    prepared, minds, world = simulation.prepared, simulation.minds, simulation.world
    step, record = simulation.stopwatch.timing, Record()

    with step("calibrating"):  # The modes' constants and the traffic, once for each kind of day.
        state = prepared.calibrated(state, date)
        prepared.roads_on(date)

    with step("sizing responses"):  # To rain, a strike or a holiday, if there is any.
        state = with_responses(prepared, state, date, minds)

    situation = prepared.assess(state, date)  # What people know.

    with step("outlines and places"):  # `plan_activities`, for each batch.
        morning = plan_morning(simulation, situation, past, record)

    with step("agents"):  # They write their own day, in place of the one that was drawn.
        for mind, who in minds.among(minds.writes_plans):
            morning = mind.plan(morning, who, record)

    with step("modes and routes"):  # `plan_travel`, for each batch.
        routes = Routes.concat(
            simulation.choose(plan_travel, situation, simulation.split(morning.agenda), record)
        )
        morning = replace(morning, agenda=morning.agenda.narrowed())
        release_freed_memory(people=len(situation.people))

    with step("loading the roads"):  # The day's own drives may make it busier than people expect.
        roads = meet_traffic(situation, prepared.roads_on(date), prepared.roads.buses, routes.days)

    with step("travelling"):
        if isinstance(world, MeetsTraffic):
            world.meet(roads)
        world.begin(date, prepared.weather_on(date))
        chooser = Chooser(situation, minds)
        lived = travel_asking_ahead(situation, routes, world, chooser, prepared.incidents)
        del routes  # A large day needs the room.
        record.add(chooser.finish())

    with step("learning"):
        release_freed_memory(people=len(situation.people))
        state, memories = remember(simulation, situation, lived, record, past)

    return Day(morning, lived, roads.traffic, replace(record, lessons=[]), memories, state)


def plan_activities(situation: Situation, who: Ints, chooser: Chooser) -> Agenda:
    """For a batch of whole households."""
    outlines = choose_outlines(situation, who, chooser.decide)
    agenda, placeless = drop_placeless(choose_places(situation, outlines, chooser.decide))
    chooser.record.repairs.append(placeless[~chooser.minds.writes_plans[placeless.person]])
    return agenda


def plan_travel(situation: Situation, agenda: Agenda, chooser: Chooser) -> Routes:
    """For a batch. Return its valid days, with the routes that there will be to choose from."""
    agenda = with_nights_away(situation, agenda, ~(chooser.minds.reads_memories | chooser.minds.writes_plans))
    with_modes = choose_modes(situation, agenda, chooser.decide)
    plans, repairs = make_valid(situation, with_modes)  # The check.
    chooser.record.repairs.append(repairs)
    return routes_for(situation, plans)


def plan_morning(simulation: Simulation, situation: Situation, past: Run | None, record: Record) -> Snapshot:
    """Households plan apart. Then events and friends bring people together."""
    parts = simulation.choose(plan_activities, situation, simulation.batches, record)
    agenda = with_events(situation, Agenda.concat(parts))
    agenda, meetings = coincide(situation, agenda, is_free=~simulation.minds.writes_plans)
    return Snapshot(
        **{it.name: getattr(situation, it.name) for it in fields(situation)},
        agenda=agenda,
        meetings=meetings,
        memories=situation.state.store.everyones(),
        past=past,
        new_reviews=reviews_table([], by="code"),
    )

"""Turn people and lived days into the tables of a run folder."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import polars as pl
from scipy.spatial import KDTree

from wayfolk.city.city import City
from wayfolk.city.land_use.places import Places
from wayfolk.city.transit.timetable import Timetable
from wayfolk.city.weather import Weather
from wayfolk.core.allocator import release_freed_memory
from wayfolk.core.arrays import Bools, Floats, Ints, is_among, is_first, rank_within, sum_within
from wayfolk.core.clock import DAY_START_S, HOUR_S
from wayfolk.core.geo import to_xyz
from wayfolk.core.modes import Mode
from wayfolk.core.parquet import streamed
from wayfolk.core.vocabulary import Activity, Occupation, Sex, Vehicle
from wayfolk.minds.minds import Minds
from wayfolk.people.friends import Ties
from wayfolk.people.sources.roster import Role, Trait
from wayfolk.people.town import Town
from wayfolk.planning.agenda import Agenda
from wayfolk.planning.days import Days
from wayfolk.planning.fares import full_fares, paid
from wayfolk.planning.joint import Meetings
from wayfolk.planning.schedules import Remedy, Repairs
from wayfolk.planning.validate import Fault, Faults, validate
from wayfolk.planning.written import PlanEntry
from wayfolk.routing.itineraries import OUTSIDE
from wayfolk.routing.wording import route_names
from wayfolk.runs.compressed import by_person
from wayfolk.simulation.day import Day
from wayfolk.simulation.narration import reviews_of
from wayfolk.simulation.road_tables import RIDE_COLUMNS, links_table, traffic_tables, transit_tables
from wayfolk.simulation.simulation import Simulation
from wayfolk.simulation.travel import LivedDay
from wayfolk.simulation.world import MISHAPS, Event
from wayfolk.tools.experience import reviews_table
from wayfolk.tools.snapshot import Snapshot

_PEOPLE_AT_ONCE = 25_000


def daily_tables(day: Day, simulation: Simulation) -> Iterator[tuple[str, pl.DataFrame | pl.LazyFrame]]:
    """Yield them one by one, so that none need be kept. Each must be written before the next is asked for."""
    morning, lived, record, minds, city = (
        day.morning,
        day.lived,
        day.record,
        simulation.minds,
        day.morning.town.city,
    )
    cuts = np.arange(0, len(morning.people) + _PEOPLE_AT_ONCE, _PEOPLE_AT_ONCE)
    yield "decisions", streamed(by_person(record.decisions, cuts + 1))
    rides = []

    def trips_of(some: LivedDay) -> pl.DataFrame:
        return trips_table(some, city.timetable, minds).with_columns(fare=fares_paid(morning, some))

    def legs_of(some: LivedDay) -> pl.DataFrame:
        legs = legs_table(some, city.timetable)
        rides.append(legs.drop_nulls("trip_id").select(RIDE_COLUMNS))
        return legs

    yield "activities", _in_parts(lived, lambda some: activities_table(some, city.places))
    yield "trips", _in_parts(lived, trips_of)
    yield "legs", _in_parts(lived, legs_of)
    yield from transit_tables(pl.concat(rides), city.timetable, morning.town.weight)
    release_freed_memory(people=len(morning.people))
    prepared = simulation.prepared
    yield from traffic_tables(
        morning, prepared.roads_on(morning.date), day.traffic, lived.days, *prepared.streets_on(morning.date)
    )
    chosen = morning.agenda[(minds.reads_memories & ~minds.writes_plans)[morning.agenda.person]]
    yield "plans", plans_table(chosen, dict(record.written), city.places)
    faults = validate(lived.days, morning.people, city.places, (morning.really or morning.journeys).hours)
    yield "faults", faults_table(Repairs.concat(record.repairs), lived, faults, city)
    yield "facts", facts_table(morning, minds.reads_facts)
    yield "weather", weather_table(simulation.prepared.weather_on(morning.date))
    yield "meetings", meetings_table(morning.meetings, lived.days, city.places)
    reviews = reviews_table(reviews_of(minds.panel, lived, morning), by="code")
    yield "reviews", pl.concat([morning.new_reviews, reviews]).sort("person_id", maintain_order=True)
    yield (
        "tool_calls",
        _of_rows(record.tool_calls, person_id=int, step=int, tool=str, arguments=str, result=str),
    )
    yield "memories", _of_rows(day.memories, person_id=int, kind=str, text=str)


def single_tables(simulation: Simulation) -> Iterator[tuple[str, pl.DataFrame]]:
    prepared, town, context = simulation.prepared, simulation.prepared.town, simulation.minds.context
    yield "people", people_table(town, simulation.minds.names())
    yield "friends", friends_table(town.population.ties)
    yield "zones", town.zones_table()
    yield "links", links_table(prepared.streets_on(*prepared.dates)[0].streets, prepared.study.roads)
    yield (
        "knowledge",
        _of_rows(simulation.prepared.knowledge, question=str, answer=str, theme=str, source=str),
    )
    ratings = context.ratings.rows() if context and context.ratings else []
    yield (
        "ratings",
        _of_rows(ratings, fact=str, topic=str, phrase=str, rating=float, baseline=float, shift=float),
    )


def people_table(town: Town, mind: pl.Series) -> pl.DataFrame:
    people, places = town.population.people, town.city.places
    place_id = places.table["place_id"]
    return pl.DataFrame(
        {
            "person_id": np.arange(1, len(people) + 1),
            "household_id": people.household + 1,
            "weight": np.full(len(people), town.weight),
            "age": people.age,
            "sex": Sex.spell(people.sex),
            "occupation": Occupation.spell(people.occupation),
            "licence": people.licence,
            "has_car": people.has_car,
            "has_bicycle": people.has_bicycle,
            "resident": people.role == Role.RESIDENT,
            "home_lon": places.lon[people.home],
            "home_lat": places.lat[people.home],
            "mind": mind,
            "role": Role.spell(people.role),
            "household_cars": people.cars,
            "zone_id": _look_up(town.zones_table()["zone_id"], places.zone[people.home]),
            "source_id": pl.Series(people.source_id.tolist(), dtype=pl.String),
            "description": pl.Series(people.description.tolist(), dtype=pl.String),
            "work_place_id": _look_up(place_id, people.work),
            "school_place_id": _look_up(place_id, people.school),
            **{
                f"{name}_{axis}": _look_up(places.table[axis], getattr(people, name))
                for name in ("work", "school")
                for axis in ("lon", "lat")
            },
            **{trait.label: people.traits[:, trait].round(2) for trait in Trait},
            "neighbourhood": _neighbourhoods(town.city, people.home),
            "likes": _look_up(pl.Series(Mode.labels()), people.likes),
        }
    )


def _neighbourhoods(city: City, home: Ints) -> pl.Series:
    """Name each home after the nearest that the map names, within 2 km."""
    known = city.streets.neighbourhoods
    tree = KDTree(to_xyz(known["lon"].to_numpy(), known["lat"].to_numpy()))
    gap_m, nearest = tree.query(city.places.xyz[home], distance_upper_bound=2000)
    return _look_up(known["name"], np.where(np.isfinite(gap_m), nearest, -1))


def friends_table(ties: Ties) -> pl.DataFrame:
    return pl.DataFrame(
        {"person_id": ties.person + 1, "friend_id": ties.friend + 1, "strength": ties.strength.round(2)}
    )


def activities_table(lived: LivedDay, places: Places) -> pl.DataFrame:
    days = lived.days
    return pl.DataFrame(
        {
            "person_id": days.person + 1,
            "seq": rank_within(days.person),
            "activity": Activity.spell(days.activity),
            "place_id": places.table["place_id"].gather(days.place),
            "place_name": places.label.gather(days.place),
            "lon": places.lon[days.place],
            "lat": places.lat[days.place],
            "start_s": days.start_s,
            "end_s": days.end_s,
            "hours_assumed": places.table["hours_assumed"].gather(days.place),
            "outside": places.outside[days.place],
            "found_closed": days.found_closed,
            "planned_start_s": lived.planned.start_s,
            "planned_end_s": lived.planned.end_s,
        }
    )


def trips_table(lived: LivedDay, timetable: Timetable, minds: Minds) -> pl.DataFrame:
    rows = lived.days.trips
    trips, seen = lived.days[rows], lived.observations

    def total(values: Floats | Bools) -> Floats:
        return sum_within(lived.observed_row, values, len(lived.days))[rows]

    return pl.DataFrame(
        {
            "person_id": trips.person + 1,
            "seq": rank_within(trips.person),
            "from_activity": Activity.spell(lived.days.activity[rows - 1]),
            "to_activity": Activity.spell(trips.activity),
            "mode": Mode.spell(trips.mode),
            "depart_s": trips.depart_s,
            "arrive_s": trips.arrive_s,
            "due_s": trips.due_s,
            "distance_m": trips.distance_m.round(),
            "route": route_names(lived.itineraries, timetable),
            "decided_by": minds.deciders(trips.person, trips.decided_by),
            "cut": trips.cut,
            "outside_m": total(
                seen.distance_m * ((seen.mode == OUTSIDE) & (seen.event == Event.MOVED))
            ).round(),
            "on_clock": trips.on_clock,
            "expected_s": lived.itineraries.arrive_s - lived.itineraries.depart_s,
            **{event.label: total(seen.event == event).astype(np.int64) for event in MISHAPS},
        }
    )


def fares_paid(morning: Snapshot, lived: LivedDay) -> Floats:
    """By trip. Someone who reaches the day's cap pays nothing for the rest."""
    journeys, trips = morning.really or morning.journeys, lived.days[lived.days.trips]
    setting, rides = (morning.date, journeys.city, journeys.prior), trips.mode == Mode.TRANSIT
    first = np.arange(len(trips)) - rank_within(trips.person)
    full, count = (
        np.append(0, it.cumsum()) for it in (full_fares(lived.itineraries, *setting) * rides, rides)
    )
    before, after = (
        paid(full[upto] - full[first], count[upto] - count[first], trips.person, morning.people, *setting)
        for upto in (np.arange(len(trips)), np.arange(len(trips)) + 1)
    )
    return (after - before).round(2) + 0.0


def legs_table(lived: LivedDay, timetable: Timetable) -> pl.DataFrame:
    order = np.flatnonzero(is_among(lived.observations.event, (Event.MOVED, Event.RODE)))
    order = order[np.argsort(lived.observed_row[order], kind="stable")]
    legs, row = lived.observations[order], lived.observed_row[order]
    is_ride = legs.event == Event.RODE
    trip = np.where(is_ride, legs.trip, -1)
    route = np.where(is_ride, timetable.route_of(trip), -1)
    stops, routes = timetable.stops, timetable.routes
    vehicle = _look_up(Vehicle.spell(routes["vehicle"].to_numpy()), route)
    return pl.DataFrame(
        {
            "person_id": legs.person + 1,
            "trip_seq": rank_within(lived.days.person)[row] - 1,
            "seq": rank_within(row),
            "mode": vehicle.zip_with(
                pl.Series(is_ride),
                Mode.spell(np.where(legs.mode == OUTSIDE, lived.days.mode[row], legs.mode)),
            ),
            "start_s": legs.start_s,
            "end_s": legs.end_s,
            "distance_m": legs.distance_m.round(),
            "feed": _look_up(routes["feed"], route),
            "route_id": _look_up(routes["route_id"], route),
            "trip_id": _look_up(timetable.trip_ids["trip_id"], trip),
            "from_stop_id": _only(_look_up(stops["stop_id"], legs.from_stop), is_ride),
            "to_stop_id": _only(_look_up(stops["stop_id"], legs.to_stop), is_ride),
            "scheduled_start_s": _only(pl.Series(legs.scheduled_start_s), is_ride),
            "scheduled_end_s": _only(pl.Series(legs.scheduled_end_s), is_ride),
            "line": _look_up(timetable.line_names, route),
            "from_stop_name": _look_up(stops["name"], legs.from_stop),
            "to_stop_name": _look_up(stops["name"], legs.to_stop),
            "outside": legs.mode == OUTSIDE,
            "crowding": _only(pl.Series(legs.crowding.round(2)), is_ride),
        }
    )


def faults_table(repairs: Repairs, lived: LivedDay, left: Faults, city: City) -> pl.DataFrame:
    """List what the validator found: in plans, with the repair made, and in lived days, with none."""
    days, dropped = lived.days, lived.dropped
    late, given_up = (
        np.full(len(dropped), term.value) for term in (Fault.RUNNING_LATE, Remedy.DROPPED_ON_THE_WAY)
    )
    standing = Repairs(
        days.person[left.row],
        days.activity[left.row],
        days.place[left.row],
        left.fault,
        np.full(len(left), -1),
    )
    faults = Repairs.concat(
        [repairs, Repairs(dropped.person, dropped.activity, dropped.place, late, given_up), standing]
    )
    return pl.DataFrame(
        {
            "person_id": faults.person + 1,
            "activity": Activity.spell(faults.activity),
            "place_name": _look_up(city.places.label, faults.place),
            "fault": Fault.spell(faults.fault),
            "repair": _look_up(pl.Series(Remedy.labels()), faults.remedy),
        }
    ).sort("person_id", maintain_order=True)


def meetings_table(meetings: Meetings, days: Days, places: Places) -> pl.DataFrame:
    """List the joint activities as they were agreed, and how long the two were really together."""
    agreed = pl.DataFrame(meetings.columns()).with_row_index()
    stays = days[np.isin(days.person, np.append(meetings.host, meetings.guest))]
    there = pl.DataFrame(
        {"who": stays.person, "place": stays.place, "from_s": stays.start_s, "to_s": stays.end_s}
    )
    both = agreed.join(there, left_on=["host", "place"], right_on=["who", "place"]).join(
        there, left_on=["guest", "place"], right_on=["who", "place"]
    )
    shared_s = pl.min_horizontal(
        "to_s", "to_s_right", pl.col("start_s") + pl.col("duration_s")
    ) - pl.max_horizontal("from_s", "from_s_right", "start_s")
    together = both.group_by("index").agg(together_s=shared_s.max().clip(0))
    return agreed.join(together, on="index", how="left", maintain_order="left").select(
        (pl.col("host") + 1).alias("person_id"),
        friend_id=pl.col("guest") + 1,
        activity=Activity.spell(meetings.activity),
        place_id=places.table["place_id"].gather(meetings.place),
        place_name=places.label.gather(meetings.place),
        start_s="start_s",
        end_s=pl.col("start_s") + pl.col("duration_s"),
        invited=pl.col("is_invited").cast(pl.Boolean),
        together_s=pl.col("together_s").fill_null(0),
    )


def plans_table(agenda: Agenda, written: Mapping[int, Sequence[PlanEntry]], places: Places) -> pl.DataFrame:
    """Return what people meant to do, from the first stay at home on, before any of it was repaired."""
    at_home = (Activity.HOME, -1, DAY_START_S, DAY_START_S)
    rows = [(person, *entry[:4]) for person, entries in written.items() for entry in (at_home, *entries)]
    chosen = [
        agenda.person,
        agenda.activity,
        agenda.place,
        agenda.start_s,
        agenda.start_s + agenda.duration_s,
    ]
    table = np.concatenate([np.column_stack(chosen), np.array(rows, dtype=np.int64).reshape(-1, len(chosen))])
    person, activity, place, start_s, end_s = table[np.argsort(table[:, 0], kind="stable")].T
    away = {name: _look_up(places.table[name], place) for name in ("place_id", "lon", "lat")}
    away |= {"start_s": pl.Series(start_s), "end_s": pl.Series(end_s)}
    return pl.DataFrame(
        {
            "person_id": person + 1,
            "seq": rank_within(person),
            "activity": Activity.spell(activity),
            **{name: _only(values, activity != Activity.HOME) for name, values in away.items()},
        }
    )


def facts_table(morning: Snapshot, is_told: Bools) -> pl.DataFrame:
    """Return the facts that each person's mind was given."""
    holds = morning.facts.on(morning.date) & is_told[:, None] if is_told.any() else np.zeros((0, 0))
    (person, statement), texts = (
        np.nonzero(holds),
        pl.Series([said.text for said in morning.facts.statements]),
    )
    return pl.DataFrame({"person_id": person + 1, "fact": texts.gather(statement)})


def weather_table(weather: Weather) -> pl.DataFrame:
    table = pl.DataFrame({"rain_mm": weather.rain_mm, "temperature_c": weather.temperature_c})
    return table.select((DAY_START_S + HOUR_S * pl.int_range(pl.len())).alias("start_s"), pl.all())


def _in_parts(lived: LivedDay, table_of: Callable[[LivedDay], pl.DataFrame]) -> pl.LazyFrame:
    """Spelled out for everyone at once, a table would take more memory than the day itself."""
    cuts = [*np.flatnonzero(is_first(lived.days.person))[::_PEOPLE_AT_ONCE].tolist(), len(lived.days)]
    parts = (_between(lived, *rows) for rows in itertools.pairwise(cuts))
    return streamed(table_of(part).cast({pl.Int32: pl.Int64}) for part in parts)


def _between(lived: LivedDay, first: int, end: int) -> LivedDay:
    """Take some whole days by their rows. What was dropped is left out."""
    trips = (row - np.count_nonzero(is_first(lived.days.person[:row])) for row in (first, end))
    seen = np.flatnonzero((first <= lived.observed_row) & (lived.observed_row < end))
    return LivedDay(
        lived.days[first:end],
        lived.itineraries[np.arange(*trips)],
        lived.observations[seen],
        lived.observed_row[seen] - first,
        lived.planned[first:end],
        lived.dropped[:0],
    )


def _of_rows(rows: Sequence[Sequence[object]], **schema: type) -> pl.DataFrame:
    return pl.DataFrame(rows, schema=schema, orient="row")


def _look_up(values: pl.Series, rows: Ints) -> pl.Series:
    """Gather values, with null for a negative row."""
    return values.gather(_only(pl.Series(rows), rows >= 0))


def _only(values: pl.Series, kept: Bools) -> pl.Series:
    return values.set(pl.Series(~kept), None)

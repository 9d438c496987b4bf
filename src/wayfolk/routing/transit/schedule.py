"""Arrange one date's vehicles in the arrays that RAPTOR searches."""

from dataclasses import dataclass

import numpy as np

from wayfolk.city.transit.continuations import continuing_runs
from wayfolk.city.transit.service import Service
from wayfolk.city.transit.timetable import Timetable
from wayfolk.core import keyed
from wayfolk.core.arrays import Ints, Keys, group_offsets, is_first, offsets_of, spread
from wayfolk.routing.transit.raptor import Schedule, spell_bits
from wayfolk.routing.transit.transfers import Transfers
from wayfolk.routing.transit.virtual_stops import VirtualStops


@dataclass(frozen=True)
class DaySchedule:
    """A schedule, and the way back from its numbers to the service's and the timetable's."""

    schedule: Schedule
    service: Service
    run: Ints
    call_halt: Ints


def arrange(timetable: Timetable, service: Service, transfers: Transfers, *, backward: bool) -> DaySchedule:
    """With `backward`, times are negated and every vehicle and transfer goes the other way."""
    service = service.in_sections()
    virtual_stops = VirtualStops.of(timetable)
    call_stop = virtual_stops.of_calls(timetable, service)
    run, pattern = _into_patterns(timetable, service, call_stop)
    if backward:
        order = np.lexsort((-np.arange(len(run)), pattern))
        run, pattern = run[order], pattern[order]
    calls, counts, model = service.calls, np.diff(service.first_call), run[is_first(pattern)]
    first_run = group_offsets(pattern, len(model))
    call_pattern, model_call = _spread(service.first_call[model], counts[model], backward=backward)
    pattern_calls = calls[model_call]
    _, time = _spread(service.first_call[run], counts[run], backward=backward)
    arrive_s, depart_s = calls.arrive_s[time], calls.depart_s[time]
    can_board, can_alight = pattern_calls.can_board, pattern_calls.can_alight
    from_stop, to_stop = transfers.from_stop, transfers.to_stop
    from_run, to_run = (np.argsort(run)[runs] for runs in continuing_runs(timetable, service))
    if backward:
        arrive_s, depart_s = -depart_s, -arrive_s
        can_board, can_alight, from_stop, to_stop = can_alight, can_board, to_stop, from_stop
        from_run, to_run = to_run, from_run

    stops, first_call, stop = len(virtual_stops), offsets_of(counts[model]), call_stop[model_call]
    can_board[first_call[1:] - 1] = False
    boardings, by_run = np.flatnonzero(can_board), np.lexsort((to_run, from_run))
    boardings = boardings[np.argsort(stop[boardings], kind="stable")]
    spells = np.zeros(len(stop), dtype=np.uint64)
    np.bitwise_or.at(spells, spread(first_call[pattern], counts[run])[1], spell_bits(depart_s))
    first_time, runs = offsets_of(np.diff(first_run) * counts[model]), np.diff(first_run)[call_pattern]
    call, nth = spread(np.zeros_like(runs), runs)
    by_call = (first_time - first_call)[call_pattern[call]] + call + nth * counts[model][call_pattern[call]]
    by_stop = np.argsort(from_stop, kind="stable")
    schedule = Schedule(
        first_call=first_call.astype(np.uint32),
        first_run=first_run.astype(np.uint32),
        first_time=first_time.astype(np.uint32),
        line=timetable.route_line[timetable.route_of(service.runs.trip[model])],
        call_pattern=call_pattern.astype(np.uint32),
        call_stop=stop.astype(np.uint32),
        can_alight=can_alight,
        arrive_s=arrive_s,
        depart_s=depart_s[by_call],
        first_departure=group_offsets(stop[boardings], stops).astype(np.uint32),
        departure_call=boardings.astype(np.uint32),
        departure_spells=spells[boardings],
        first_transfer=group_offsets(from_stop, stops).astype(np.uint32),
        transfer_stop=to_stop[by_stop].astype(np.uint32),
        transfer_s=transfers.seconds[by_stop].astype(np.int32),
        run_pattern=pattern.astype(np.uint32),
        first_continuation=group_offsets(from_run, len(run)).astype(np.uint32),
        continued_run=from_run[by_run].astype(np.uint32),
        continuing_run=to_run[by_run].astype(np.uint32),
    )
    return DaySchedule(schedule, service, run, pattern_calls.halt.astype(np.int64))


def _spread(starts: Ints, counts: Ints, *, backward: bool) -> tuple[Ints, Ints]:
    owner, index = spread(starts, counts)
    return owner, (2 * starts + counts - 1)[owner] - index if backward else index


def _into_patterns(timetable: Timetable, service: Service, call_stop: Ints) -> tuple[Ints, Ints]:
    """Sort runs into patterns: those with the same calls, split where one would overtake another."""
    calls, first, counts = service.calls, service.first_call[:-1], np.diff(service.first_call)
    keys = (_oddities(timetable, service, call_stop), counts, calls.halt[first])
    run = np.lexsort((calls.depart_s[first], *keys))
    kind = np.cumsum(np.any([is_first(key[run]) for key in keys], axis=0))
    lane = np.zeros(len(run), dtype=np.int64)
    for rows in np.split(np.arange(len(run)), np.flatnonzero(is_first(kind)))[1:]:
        call = first[run[rows], None] + np.arange(counts[run[rows[0]]])
        lane[rows] = _lanes(np.hstack([calls.arrive_s[call], calls.depart_s[call]]))
    order = np.lexsort((lane, kind))
    return run[order], np.cumsum(is_first(kind[order]) | is_first(lane[order])) - 1


def _oddities(timetable: Timetable, service: Service, call_stop: Ints) -> Keys:
    """Return a key for where each run differs from its course: stops that it passes, and virtual stops."""
    calls, halts, keys = service.calls, timetable.halts, np.zeros(len(service.runs), dtype=np.uint64)
    passed = calls[
        (calls.can_board != halts.can_board[calls.halt]) | (calls.can_alight != halts.can_alight[calls.halt])
    ]
    np.add.at(keys, passed.run, keyed.key(passed.halt))
    virtual = np.flatnonzero(call_stop >= timetable.stops.height)
    np.add.at(keys, calls.run[virtual], keyed.key(calls.halt[virtual], call_stop[virtual]))
    return keys


def _lanes(times: Ints) -> Ints:
    """Put each run, a row of times, into the first lane whose last run it never gets ahead of."""
    lane = np.zeros(len(times), dtype=np.int64)
    if (times[1:] >= times[:-1]).all():
        return lane
    last = [0]
    for run in range(1, len(times)):
        fits = np.append((times[run] >= times[last]).all(axis=1), True)
        lane[run] = index = int(fits.argmax())
        last[index : index + 1] = [run]
    return lane

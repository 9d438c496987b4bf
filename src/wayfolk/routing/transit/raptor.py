"""RAPTOR (Delling, Pajor and Werneck, 2012): round k finds the earliest arrivals with k vehicles.

It knows only numbers. To arrive by a time, run it on a schedule in which time flows backward.

A round boards, rides and changes. Its inner loops have no branches, since the processor could not foresee
them: a list grows by writing the next item and adding whether to keep it, and times are kept as in `bits.py`.
"""

from typing import NamedTuple

import numpy as np

from wayfolk.core.arrays import Bools, Indices, Ints, Keys
from wayfolk.core.kernel import in_place_kernel, subroutine
from wayfolk.routing.bits import SOURCE, label, lowest_bit
from wayfolk.routing.transit.bounds import Bounds

NEVER = 2**30

# The columns of the rides that `search` returns. The last ride of an itinerary comes first, and only its
# first ride has an ACCESS that is not -1. SEATED is 1 if the vehicle is that of the next row.
QUERY, RUN, FROM_CALL, TO_CALL, ACCESS, EGRESS, SEATED = range(7)

# The columns of a boarding. One may alight after _CALL and before _END. It follows the boarding _BEFORE,
# which was left at the stop _LEFT_AT, unless one _STAYED_SEATED. A first boarding has 0 and its access link.
_RUN, _CALL, _END, _WALKED_S, _BEFORE, _LEFT_AT = range(6)
_STAYED_SEATED = -1

_UNREACHED = NEVER << 32
_A_ROUND = 2**27
"""The source of a time to board is so many for each round, plus a stop or a link."""
_RIDES_A_QUERY = 10
_SPELL_S, _SPELLS = 1024, 64
"""Time is cut into spells, with a bit for each. They come round again after 18 hours."""


class Schedule(NamedTuple):
    """Patterns of calls, each served by runs that never overtake one another."""

    first_call: Indices
    first_run: Indices
    first_time: Indices
    line: Ints
    call_pattern: Indices
    call_stop: Indices
    can_alight: Bools
    arrive_s: Ints
    """From each pattern's `first_time`: run by run, and then call by call."""
    depart_s: Ints
    """The other way about: call by call, and then run by run."""
    first_departure: Indices
    departure_call: Indices
    departure_spells: Keys
    """For each stop, the calls at which one can board there, and the `spell_bits` of their times."""
    first_transfer: Indices
    transfer_stop: Indices
    transfer_s: Ints
    """For each stop, the changes that are allowed after alighting there. One may be to the stop itself."""
    run_pattern: Indices
    first_continuation: Indices
    continued_run: Indices
    continuing_run: Indices
    """For each run, those that its vehicle goes on as."""


class Links(NamedTuple):
    """For each query, the stops at which the network can be entered, or left, and the time to get there."""

    offsets: Ints
    stop: Indices
    seconds: Ints


class _Labels(NamedTuple):
    """Working arrays, by stop unless they say otherwise."""

    ready: Ints
    """The earliest time at which one can board, with its round and the stop or link before."""
    walked_s: Ints
    """Walking done by then. It decides between two stops at which the same vehicle can be caught."""
    alight: Ints
    """The earliest time at which one can alight, with its boarding."""
    egress_s: Ints
    to_go_s: Ints
    """No way to the destination takes less than this."""
    marked: Indices
    alighted: Indices
    """Lists of the stops whose labels the round has improved."""
    may_board: Ints
    """A bit for each call."""
    boardings: Ints
    is_seated_in: Bools
    """By run."""


def spell_bits(time_s: Ints) -> Keys:
    return np.uint64(1) << (time_s // _SPELL_S % _SPELLS).astype(np.uint64)


def search(
    schedule: Schedule,
    bounds: Bounds,
    time_s: Ints,
    within_s: Ints,
    access: Links,
    egress: Links,
    banned: Ints,
    max_rides: int,
) -> Ints:
    """Return the rides of every itinerary that ends in time, and earlier than all those with fewer rides.

    `banned` has a row of lines for each query, padded with -1.
    """
    labels, until_s = _blank_labels(schedule, max_rides), time_s + within_s + 1
    room = _RIDES_A_QUERY * (len(time_s) + max_rides)
    while True:  # If that is too little, the count says how much is needed.
        rides = np.empty((room, 7), dtype=np.int64)
        room = _search_all(
            schedule, bounds, labels, time_s, until_s, access, egress, banned, max_rides, rides
        )
        if room <= len(rides):
            return rides[:room]


def _blank_labels(schedule: Schedule, max_rides: int) -> _Labels:
    stops, calls, runs = len(schedule.first_departure) - 1, len(schedule.call_stop), len(schedule.run_pattern)
    return _Labels(
        ready=np.empty(stops, np.int64),
        walked_s=np.empty(stops, np.int32),
        alight=np.empty(stops, np.int64),
        egress_s=np.empty(stops, np.int32),
        to_go_s=np.empty(stops, np.int32),
        marked=np.empty(stops + 1, np.uint32),
        alighted=np.empty(stops + 1, np.uint32),
        may_board=np.zeros(calls // 64 + 1, np.int64),
        boardings=np.empty((max_rides * calls + 2 * runs + 1, 6), np.int32),
        is_seated_in=np.zeros(runs, np.bool_),
    )


@in_place_kernel
def _search_all(
    schedule: Schedule,
    bounds: Bounds,
    labels: _Labels,
    time_s: Ints,
    until_s: Ints,
    access: Links,
    egress: Links,
    banned: Ints,
    max_rides: int,
    rides: Ints,
) -> int:
    found = 0
    for query in range(len(time_s)):
        best_s, boarded = until_s[query], 1
        _aim(bounds, labels, egress, query)
        marked = _enter(labels, access, query, time_s[query], best_s)
        for round_ in range(1, max_rides + 1):
            if not marked:
                break
            first, before_s = boarded, best_s
            _mark_calls(schedule, labels, marked, best_s)
            boarded = _board(schedule, labels, boarded, best_s, banned[query])
            if len(schedule.continuing_run):
                boarded = _stay_seated(schedule, labels, first, boarded, best_s, banned[query])
            alighted, best_s = _ride(schedule, labels, first, boarded, best_s)
            if best_s < before_s:
                found = _report(schedule, labels, egress, query, access.offsets[query], best_s, rides, found)
            marked = _change(schedule, labels, alighted, round_, best_s)
        if len(schedule.continuing_run):
            for boarding in range(1, boarded):
                labels.is_seated_in[labels.boardings[boarding, _RUN]] = False
    return found


@subroutine
def _aim(bounds: Bounds, labels: _Labels, egress: Links, query: int) -> None:
    """Clear the labels. Set the egress from each stop that has one, and the least time to go from every stop.

    A stop whose egress is slower than a ride to a nearer one adds nothing to the bound.
    """
    links, to_go_s = slice(egress.offsets[query], egress.offsets[query + 1]), labels.to_go_s
    stops, seconds = egress.stop[links], egress.seconds[links]
    for stop in range(len(to_go_s)):
        labels.ready[stop] = labels.alight[stop] = _UNREACHED
        labels.egress_s[stop] = to_go_s[stop] = NEVER
    for link in range(len(stops)):
        labels.egress_s[stops[link]] = min(labels.egress_s[stops[link]], seconds[link])
    while True:
        nearest = _UNREACHED
        for link in range(len(stops)):
            helps = seconds[link] < to_go_s[stops[link]]
            nearest = min(nearest, label(seconds[link], stops[link]) if helps else _UNREACHED)
        if nearest == _UNREACHED:
            return
        least_s = bounds.least_s[bounds.district[nearest & SOURCE]]
        for stop in range(len(least_s)):
            to_go_s[stop] = min(to_go_s[stop], np.int32(least_s[stop] + (nearest >> 32)))


@subroutine
def _enter(labels: _Labels, access: Links, query: int, time_s: int, best_s: int) -> int:
    """Mark the stops at which the network can be entered in time to be of use, and count them."""
    links, marked = slice(access.offsets[query], access.offsets[query + 1]), 0
    stops, seconds = access.stop[links], access.seconds[links]
    for link in range(len(stops)):
        marked = _get_ready(labels, stops[link], time_s + seconds[link], link, 0, best_s, marked)
    for stop in labels.marked[:marked]:
        labels.walked_s[stop] = (labels.ready[stop] >> 32) - time_s
    return marked


@subroutine
def _get_ready(
    labels: _Labels, stop: int, ready_s: int, source: int, first_source: int, best_s: int, marked: int
) -> int:
    """Improve a stop's time to board. Mark it unless a source of this round has, and count those marked."""
    old = labels.ready[stop]
    new = label(ready_s, source) if ready_s + labels.to_go_s[stop] < best_s else _UNREACHED
    labels.ready[stop], labels.marked[np.uint64(marked)] = min(old, new), stop
    return marked + ((new < old) & ((old == _UNREACHED) | (old & SOURCE < first_source)))


@subroutine
def _mark_calls(schedule: Schedule, labels: _Labels, marked: int, best_s: int) -> None:
    """Note the calls at which a vehicle may leave a marked stop in time to be of use."""
    for stop in labels.marked[:marked]:
        spells = _spells_between(labels.ready[stop] >> 32, best_s - labels.to_go_s[stop])
        for row in range(schedule.first_departure[stop], schedule.first_departure[stop + np.uint32(1)]):
            call, leaves = schedule.departure_call[row], schedule.departure_spells[row] & spells != 0
            labels.may_board[call >> 6] |= np.int64(leaves) << (call & 63)


@subroutine
def _spells_between(from_s: int, until_s: int) -> np.uint64:
    first, count = from_s // _SPELL_S, min(until_s // _SPELL_S - from_s // _SPELL_S + 1, _SPELLS)
    bits, turn = ~np.uint64(0) >> np.uint64(_SPELLS - count), first % _SPELLS
    return bits << np.uint64(turn) | bits >> np.uint64(-turn % _SPELLS)


@subroutine
def _board(schedule: Schedule, labels: _Labels, boarded: int, best_s: int, banned: Ints) -> int:
    """Go through the marked calls in order, and count the boardings so far.

    Further along a pattern, one boards again for an earlier run, or for the same with less walking.
    """
    end = first = runs = first_time = first_run = run = walked_s = 0
    for word in range(len(labels.may_board)):
        bits, labels.may_board[word] = labels.may_board[word], 0
        while bits:
            call, bits = 64 * word + lowest_bit(bits), bits & bits - 1
            if call >= end:
                pattern = schedule.call_pattern[call]
                first, end = schedule.first_call[pattern], schedule.first_call[pattern + 1]
                first_run, first_time = schedule.first_run[pattern], schedule.first_time[pattern]
                runs = _count(schedule.first_run, pattern)
                run, walked_s = runs * (not _is_among(schedule.line[pattern], banned)), -1
            stop, column = schedule.call_stop[call], first_time + (call - first) * runs
            ready, wanted = labels.ready[stop], run + (labels.walked_s[stop] < walked_s)
            if not wanted or schedule.depart_s[np.uint64(column + wanted - 1)] < ready >> 32:
                continue
            run = _first_run_from(schedule.depart_s, column, wanted, ready >> 32)
            if schedule.depart_s[np.uint64(column + run)] + labels.to_go_s[stop] >= best_s:
                continue
            if walked_s >= 0:
                labels.boardings[boarded - 1, _END] = call + 1
            walked_s, left_at = int(labels.walked_s[stop]), ready % _A_ROUND
            before = labels.alight[left_at] & SOURCE if ready & SOURCE >= _A_ROUND else 0
            _note(labels.boardings[boarded], first_run + run, call, end, walked_s, before, left_at)
            boarded += 1
    return boarded


@subroutine
def _count(offsets: Indices, group: int) -> int:
    return int(np.int64(offsets[group + 1]) - np.int64(offsets[group]))


@subroutine
def _is_among(line: int, lines: Ints) -> bool:
    found = False
    for other in lines:
        found |= other == line
    return found


@subroutine
def _first_run_from(depart_s: Ints, column: int, runs: int, ready_s: int) -> int:
    """Bisect the first `runs` departures at a call, of which the last is known to be late enough."""
    run = 0
    while runs > 1:
        half = runs >> 1
        run, runs = run + half * (depart_s[np.uint64(column + run + half - 1)] < ready_s), runs - half
    return run


@subroutine
def _note(boarding: Ints, run: int, call: int, end: int, walked_s: int, before: int, left_at: int) -> None:
    boarding[_RUN], boarding[_CALL], boarding[_END] = run, call, end
    boarding[_WALKED_S], boarding[_BEFORE], boarding[_LEFT_AT] = walked_s, before, left_at


@subroutine
def _stay_seated(
    schedule: Schedule, labels: _Labels, boarding: int, boarded: int, best_s: int, banned: Ints
) -> int:
    """Board all the runs that the vehicles from this `boarding` on go on as, and count the boardings so far.

    Any run after the one boarded can be caught too, and it may go on where the first does not.
    """
    boardings = labels.boardings
    while boarding < boarded:
        run, boarding = boardings[boarding, _RUN], boarding + 1
        pattern, it = schedule.run_pattern[run], boardings[boarding - 1]
        later = run + 1 if it[_LEFT_AT] == _STAYED_SEATED else np.int64(schedule.first_run[pattern + 1])
        links = range(schedule.first_continuation[run], schedule.first_continuation[later])
        if not len(links) or it[_END] < schedule.first_call[pattern + 1]:
            continue
        for link in links:
            onward = schedule.continuing_run[link]
            pattern = schedule.run_pattern[onward]
            first, end = schedule.first_call[pattern], schedule.first_call[pattern + 1]
            depart_s = schedule.depart_s[schedule.first_time[pattern] + onward - schedule.first_run[pattern]]
            if labels.is_seated_in[onward] or _is_among(schedule.line[pattern], banned):
                continue
            if depart_s + labels.to_go_s[schedule.call_stop[first]] < best_s:
                # A copy of the boarding, from which nobody alights, says which run it was.
                ending = schedule.continued_run[link]
                _note(boardings[boarded], ending, it[_CALL], 0, it[_WALKED_S], it[_BEFORE], it[_LEFT_AT])
                _note(boardings[boarded + 1], onward, first, end, it[_WALKED_S], boarded, _STAYED_SEATED)
                labels.is_seated_in[onward], boarded = True, boarded + 2
    return boarded


@subroutine
def _ride(schedule: Schedule, labels: _Labels, first: int, end: int, best_s: int) -> tuple[int, int]:
    """Follow the round's boardings. Return the count of stops reached sooner, and the best arrival."""
    alighted = 0
    for boarding in range(first, end):
        it = labels.boardings[boarding]
        pattern = schedule.run_pattern[it[_RUN]]
        first_call = np.int64(schedule.first_call[pattern])
        calls = _count(schedule.first_call, pattern)
        row = schedule.first_time[pattern] + (it[_RUN] - schedule.first_run[pattern]) * calls - first_call
        for call in range(np.uint32(it[_CALL] + 1), np.uint32(it[_END])):
            stop, arrive_s = schedule.call_stop[call], schedule.arrive_s[np.uint64(row + np.int64(call))]
            if arrive_s + labels.to_go_s[stop] >= best_s:
                break
            arrive_s = arrive_s if schedule.can_alight[call] else NEVER
            old, new = labels.alight[stop], label(arrive_s, boarding)
            labels.alight[stop], labels.alighted[np.uint64(alighted)] = min(old, new), stop
            alighted += (new < old) & (old & SOURCE < first)
            best_s = min(best_s, arrive_s + labels.egress_s[stop])
    return alighted, best_s


@subroutine
def _change(schedule: Schedule, labels: _Labels, alighted: int, round_: int, best_s: int) -> int:
    """Walk on from the stops just reached. Mark those where one is ready sooner, and count them."""
    useful = marked = 0
    for stop in labels.alighted[:alighted]:
        labels.alighted[np.uint64(useful)] = stop
        useful += (labels.alight[stop] >> 32) + labels.to_go_s[stop] < best_s
    first = round_ * _A_ROUND
    for stop in labels.alighted[:useful]:
        alight_s = labels.alight[stop] >> 32
        for transfer in range(schedule.first_transfer[stop], schedule.first_transfer[stop + np.uint32(1)]):
            other, ready_s = schedule.transfer_stop[transfer], alight_s + schedule.transfer_s[transfer]
            marked = _get_ready(labels, other, ready_s, first + stop, first, best_s, marked)
    for stop in labels.marked[:marked]:
        ready = labels.ready[stop]
        alight = labels.alight[ready % _A_ROUND]
        labels.walked_s[stop] = labels.boardings[alight & SOURCE, _WALKED_S] + (ready >> 32) - (alight >> 32)
    return marked


@subroutine
def _report(
    schedule: Schedule,
    labels: _Labels,
    egress: Links,
    query: int,
    first_link: int,
    best_s: int,
    rides: Ints,
    found: int,
) -> int:
    """Trace the best itinerary back from its last stop. Count its rides, and append those that fit."""
    link = egress.offsets[query]
    while (labels.alight[egress.stop[link]] >> 32) + egress.seconds[link] != best_s:
        link += 1
    left_at = np.int64(egress.stop[link])
    boarding = labels.alight[left_at] & SOURCE
    while boarding:
        it = labels.boardings[boarding]
        off = np.int64(schedule.first_call[schedule.run_pattern[it[_RUN]] + 1]) - 1
        if left_at != _STAYED_SEATED:
            off = it[_CALL] + 1
            while schedule.call_stop[off] != left_at or not schedule.can_alight[off]:
                off += 1
        boarding, left_at = np.int64(it[_BEFORE]), np.int64(it[_LEFT_AT])
        if found < len(rides):
            ride = rides[found]
            ride[QUERY], ride[RUN], ride[FROM_CALL], ride[TO_CALL] = query, it[_RUN], it[_CALL], off
            ride[ACCESS] = -1 if boarding else first_link + left_at
            ride[EGRESS], ride[SEATED] = link, left_at == _STAYED_SEATED
        found += 1
    return found

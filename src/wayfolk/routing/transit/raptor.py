"""RAPTOR (Delling, Pajor and Werneck, 2012): round k finds the earliest arrivals with k vehicles.

It knows only numbers. To arrive by a time, run it on a schedule in which time flows backward.
"""

from typing import NamedTuple

import numpy as np

from wayfolk.core.arrays import Arrays, Bools, Indices, Ints, Keys
from wayfolk.core.kernel import kernel, subroutine
from wayfolk.routing.transit.bounds import Bounds

NEVER = 2**30
HORIZON_S = 12 * 3600
"""No itinerary ends later than this after the time asked for."""

# The columns of the rides that `search` returns. The last ride of an itinerary comes first, and only its
# first ride has an ACCESS that is not -1. SEATED is 1 if the vehicle is that of the next row.
QUERY, RUN, FROM_CALL, TO_CALL, ACCESS, EGRESS, SEATED = range(7)

_RIDES_A_QUERY = 10
_STAYED_SEATED = -1
"""In place of the call at which a run was boarded."""
_SPELL_S, _SPELLS = 1024, 64
"""Time is cut into spells, with a bit for each. They come round again after 18 hours."""


class Schedule(NamedTuple):
    """Patterns of calls, each served by runs that never overtake one another."""

    first_call: Indices
    first_run: Ints
    first_time: Ints
    """A pattern's times start here, run by run and then call by call."""
    line: Ints
    call_stop: Indices
    can_board: Bools
    can_alight: Bools
    arrive_s: Ints
    depart_s: Ints
    first_boarding: Indices
    boarding_call: Indices
    boarding_pattern: Indices
    boarding_spells: Keys
    """For each stop, the calls at which one can board there, and the `spell_bits` of their departures."""
    first_transfer: Indices
    transfer_stop: Indices
    transfer_s: Ints
    """For each stop, the changes that are allowed after alighting there. One may be to the stop itself."""
    run_pattern: Ints
    first_continuation: Ints
    continued_run: Ints
    continuing_run: Ints
    """For each run, those that its vehicle goes on as."""


class Links(NamedTuple):
    """For each query, the stops at which the network can be entered, or left, and the time to get there."""

    offsets: Ints
    stop: Ints
    seconds: Ints


class _Labels(NamedTuple):
    """Working arrays, by stop unless they say otherwise."""

    ready_s: Ints
    """The earliest time at which one can board."""
    ready_round: Ints
    walked_s: Ints
    """Walking done by then. It decides between two stops at which the same vehicle can be caught."""
    alight_s: Ints
    alight_round: Ints
    alight_walked_s: Ints
    egress_s: Ints
    to_go_s: Ints
    """No way to the destination takes less than this."""
    ride: Ints
    """By round and stop: the run and the two calls of the ride that got there."""
    came_from: Ints
    """By round and stop: the stop where the last ride ended, or in round 0 the access link."""
    scan_from: Ints
    """By pattern: the first call at which boarding is newly possible."""
    scan_until: Ints
    """By pattern: the last such call."""
    is_listed: Bools
    """By pattern."""
    on_board: Ints
    """By pattern, before and after a scan: the run, the call where it was boarded, and the walking done."""
    seated_from: Ints
    """By run: the same three, for the run from which one stays seated into it."""
    seated: Ints
    patterns: Indices
    alighted: Indices
    marked: Indices


def spell_bits(time_s: Ints) -> Keys:
    return np.uint64(1) << (time_s // _SPELL_S % _SPELLS).astype(np.uint64)


def search(
    schedule: Schedule,
    bounds: Bounds,
    time_s: Ints,
    access: Links,
    egress: Links,
    banned: Ints,
    max_rides: int,
) -> Ints:
    """Return the rides of every itinerary that arrives earlier than all those with fewer rides.

    `banned` has a row of lines for each query, padded with -1.
    """
    labels = _blank_labels(schedule, max_rides)
    room = _RIDES_A_QUERY * (len(time_s) + max_rides)
    while True:  # If that is too little, the count says how much is needed.
        rides = np.empty((room, 7), dtype=np.int64)
        room = _search_all(schedule, bounds, labels, time_s, access, egress, banned, rides)
        if room <= len(rides):
            return rides[:room]


def _blank_labels(schedule: Schedule, max_rides: int) -> _Labels:
    stops, patterns, runs = len(schedule.first_boarding) - 1, len(schedule.line), len(schedule.run_pattern)
    special: Arrays = {
        "ride": np.empty((max_rides + 1, stops, 3), np.int32),
        "came_from": np.empty((max_rides + 1, stops), np.int32),
        "scan_from": np.full(patterns, NEVER, np.int32),
        "scan_until": np.zeros(patterns, np.int32),
        "is_listed": np.zeros(patterns, np.bool_),
        "on_board": np.zeros((patterns, 3), np.int32),
        "seated_from": np.full((runs, 3), NEVER, np.int32),
        "seated": np.empty(runs, np.int32),
        "patterns": np.empty(patterns + 1, np.uint32),
        "alighted": np.empty(stops, np.uint32),
        "marked": np.empty(stops, np.uint32),
    }
    by_stop: Arrays = {name: np.empty(stops, np.int32) for name in _Labels._fields}
    return _Labels(**by_stop | special)


@kernel
def _search_all(
    schedule: Schedule,
    bounds: Bounds,
    labels: _Labels,
    time_s: Ints,
    access: Links,
    egress: Links,
    banned: Ints,
    rides: Ints,
) -> int:
    found = 0
    for query in range(len(time_s)):
        _clear(labels)
        _aim(bounds, labels, egress, query)
        marked = seated = 0
        for link in range(access.offsets[query], access.offsets[query + 1]):
            stop, ready_s = access.stop[link], time_s[query] + access.seconds[link]
            if labels.ready_s[stop] == NEVER:
                labels.marked[marked] = stop
                marked += 1
            if ready_s < labels.ready_s[stop]:
                labels.ready_s[stop], labels.ready_round[stop] = ready_s, 0
                labels.walked_s[stop], labels.came_from[0, stop] = access.seconds[link], link

        best_s = time_s[query] + HORIZON_S
        for round_ in range(1, len(labels.ride)):
            if not marked:
                break
            patterns = _collect_patterns(schedule, labels, marked, best_s, banned[query])
            alighted, best_s, last_stop = _ride(schedule, labels, patterns, round_, 0, best_s, -1)
            before = seated
            if len(schedule.continuing_run):
                seated = _stay_seated(schedule, labels, patterns, seated, best_s, banned[query])
            if seated > before:
                patterns = _collect_seated(schedule, labels, before, seated)
                alighted, best_s, last_stop = _ride(
                    schedule, labels, patterns, round_, alighted, best_s, last_stop
                )
            if last_stop >= 0:
                link = egress.offsets[query]
                while egress.stop[link] != last_stop or egress.seconds[link] != labels.egress_s[last_stop]:
                    link += 1
                found = _report(schedule, labels, query, round_, last_stop, link, rides, found)
            marked = _change(schedule, labels, alighted, round_, best_s)
        for run in labels.seated[:seated]:
            labels.seated_from[run, 0] = NEVER
    return found


@subroutine
def _clear(labels: _Labels) -> None:
    times = labels.ready_s, labels.alight_s, labels.egress_s, labels.to_go_s
    for label in (*times, labels.ready_round, labels.alight_round):
        for stop in range(len(label)):
            label[stop] = NEVER


@subroutine
def _aim(bounds: Bounds, labels: _Labels, egress: Links, query: int) -> None:
    """Set the egress from each stop that has one, and the least time to go from every stop.

    A stop whose egress is slower than a ride to a nearer one adds nothing to the bound.
    """
    first, end, to_go_s = egress.offsets[query], egress.offsets[query + 1], labels.to_go_s
    for link in range(first, end):
        labels.egress_s[egress.stop[link]] = min(labels.egress_s[egress.stop[link]], egress.seconds[link])
    while True:
        nearest, egress_s = -1, NEVER
        for link in range(first, end):
            if egress.seconds[link] < min(egress_s, to_go_s[egress.stop[link]]):
                nearest, egress_s = egress.stop[link], egress.seconds[link]
        if nearest < 0:
            return
        least_s = bounds.least_s[bounds.district[nearest]]
        for stop in range(len(least_s)):
            to_go_s[stop] = min(to_go_s[stop], np.int32(least_s[stop] + egress_s))


@subroutine
def _collect_patterns(schedule: Schedule, labels: _Labels, marked: int, best_s: int, banned: Ints) -> int:
    """List the patterns that may leave a marked stop in time to be of use, and count them.

    The inner loop has no branches, since the processor could not foresee them.
    """
    listed = count = 0
    for stop in labels.marked[:marked]:
        if labels.ready_s[stop] + labels.to_go_s[stop] >= best_s:
            continue
        spells = _spells_between(labels.ready_s[stop], best_s - labels.to_go_s[stop])
        for row in range(schedule.first_boarding[stop], schedule.first_boarding[stop + 1]):
            pattern, call = schedule.boarding_pattern[row], schedule.boarding_call[row]
            leaves = schedule.boarding_spells[row] & spells != 0
            labels.patterns[listed] = pattern
            listed += not labels.is_listed[pattern]
            labels.is_listed[pattern] = True
            labels.scan_from[pattern] = min(labels.scan_from[pattern], call + NEVER * (not leaves))
            labels.scan_until[pattern] = max(labels.scan_until[pattern], call * leaves)
    for pattern in labels.patterns[:listed]:
        for line in banned:
            if line == schedule.line[pattern]:
                labels.scan_from[pattern], labels.scan_until[pattern] = NEVER, 0
        labels.on_board[pattern, 0] = schedule.first_run[pattern + 1]  # None yet.
        labels.patterns[count], labels.is_listed[pattern] = pattern, False
        count += labels.scan_from[pattern] < NEVER
    return count


@subroutine
def _spells_between(from_s: int, until_s: int) -> np.uint64:
    first, count = from_s // _SPELL_S, min(until_s // _SPELL_S - from_s // _SPELL_S + 1, _SPELLS)
    bits, turn = ~np.uint64(0) >> np.uint64(_SPELLS - count), first % _SPELLS
    return bits << np.uint64(turn) | bits >> np.uint64(-turn % _SPELLS)


@subroutine
def _stay_seated(
    schedule: Schedule, labels: _Labels, patterns: int, seated: int, best_s: int, banned: Ints
) -> int:
    """Add to the `seated` runs all that the vehicles of the patterns just scanned go on as, and count them.

    Any run after the one boarded can be caught too, and it may go on where the first does not.
    """
    item, first_seated = 0, seated
    while item < patterns + seated - first_seated:
        if item < patterns:
            pattern = labels.patterns[item]
            run, end = labels.on_board[pattern, 0], schedule.first_run[pattern + 1]
            boarded_at, walked_s = labels.on_board[pattern, 1], labels.on_board[pattern, 2]
        else:
            run = labels.seated[first_seated + item - patterns]
            end, boarded_at, walked_s = run + 1, _STAYED_SEATED, labels.seated_from[run, 2]
        item += 1
        for link in range(schedule.first_continuation[run], schedule.first_continuation[end]):
            onward = schedule.continuing_run[link]
            if labels.seated_from[onward, 0] != NEVER:
                continue
            pattern = schedule.run_pattern[onward]
            first = schedule.first_call[pattern]
            row = (onward - schedule.first_run[pattern]) * (schedule.first_call[pattern + 1] - first)
            depart_s = schedule.depart_s[schedule.first_time[pattern] + row]
            allowed = depart_s + labels.to_go_s[schedule.call_stop[first]] < best_s
            for line in banned:
                allowed &= line != schedule.line[pattern]
            if allowed:
                labels.seated[seated], labels.seated_from[onward, 0] = onward, schedule.continued_run[link]
                labels.seated_from[onward, 1], labels.seated_from[onward, 2] = boarded_at, walked_s
                seated += 1
    return seated


@subroutine
def _collect_seated(schedule: Schedule, labels: _Labels, first: int, end: int) -> int:
    """List the patterns of these seated runs, each with the earliest of them on board, and count them."""
    count = 0
    for run in labels.seated[first:end]:
        pattern = schedule.run_pattern[run]
        if labels.scan_from[pattern] == NEVER:
            labels.patterns[count], labels.scan_from[pattern] = pattern, schedule.first_call[pattern] + 1
            labels.on_board[pattern, 0], labels.on_board[pattern, 1] = NEVER, _STAYED_SEATED
            count += 1
        if run < labels.on_board[pattern, 0]:
            labels.on_board[pattern, 0], labels.on_board[pattern, 2] = run, labels.seated_from[run, 2]
    return count


@subroutine
def _ride(
    schedule: Schedule,
    labels: _Labels,
    patterns: int,
    round_: int,
    alighted: int,
    best_s: int,
    last_stop: int,
) -> tuple[int, int, int]:
    """Follow each listed pattern. Update the count of stops reached sooner, the best arrival and its stop."""
    for pattern in labels.patterns[:patterns]:
        first, end = schedule.first_call[pattern], schedule.first_call[pattern + 1]
        calls, runs = end - first, schedule.first_run[pattern + 1] - schedule.first_run[pattern]
        run = labels.on_board[pattern, 0] - schedule.first_run[pattern]
        boarded_at, walked_s = labels.on_board[pattern, 1], labels.on_board[pattern, 2]
        for call in range(labels.scan_from[pattern], end):
            stop, column = schedule.call_stop[call], schedule.first_time[pattern] + call - first
            arrive_s = schedule.arrive_s[column + run * calls] if run < runs else NEVER
            if arrive_s + labels.to_go_s[stop] >= best_s:
                if call > labels.scan_until[pattern]:
                    break
            elif arrive_s < labels.alight_s[stop] and schedule.can_alight[call]:
                if labels.alight_round[stop] != round_:
                    labels.alight_round[stop], labels.alighted[alighted] = round_, stop
                    alighted += 1
                labels.alight_s[stop], labels.alight_walked_s[stop] = arrive_s, walked_s
                labels.ride[round_, stop, 0] = schedule.first_run[pattern] + run
                labels.ride[round_, stop, 1], labels.ride[round_, stop, 2] = boarded_at, call
                if arrive_s + labels.egress_s[stop] < best_s:
                    best_s, last_stop = arrive_s + labels.egress_s[stop], stop
            ready_s = labels.ready_s[stop]
            is_in_time = ready_s + labels.to_go_s[stop] < best_s
            if is_in_time & (labels.ready_round[stop] == round_ - 1) & schedule.can_board[call]:
                if run > 0 and schedule.depart_s[column + (run - 1) * calls] >= ready_s:
                    run = _first_run_from(schedule.depart_s, column, calls, run, ready_s)
                    boarded_at, walked_s = call, labels.walked_s[stop]
                elif (
                    labels.walked_s[stop] < walked_s
                    and run < runs
                    and schedule.depart_s[column + run * calls] >= ready_s
                ):
                    boarded_at, walked_s = call, labels.walked_s[stop]
        labels.scan_from[pattern], labels.scan_until[pattern] = NEVER, 0
        labels.on_board[pattern, 0] = schedule.first_run[pattern] + run
        labels.on_board[pattern, 1], labels.on_board[pattern, 2] = boarded_at, walked_s
    return alighted, best_s, last_stop


@subroutine
def _first_run_from(depart_s: Ints, column: int, calls: int, runs: int, ready_s: int) -> int:
    """Bisect the first `runs` departures at a call, of which the last is known to be late enough."""
    low, high = 0, runs - 1
    middle = high - 1  # Someone who is on board already can seldom gain more than one run.
    while low < high:
        if depart_s[column + middle * calls] >= ready_s:
            high = middle
        else:
            low = middle + 1
        middle = (low + high) >> 1
    return high


@subroutine
def _change(schedule: Schedule, labels: _Labels, alighted: int, round_: int, best_s: int) -> int:
    """Walk on from the stops just reached. Mark those where one is ready sooner, and count them."""
    marked = 0
    for stop in labels.alighted[:alighted]:
        if labels.alight_s[stop] + labels.to_go_s[stop] >= best_s:
            continue
        for transfer in range(schedule.first_transfer[stop], schedule.first_transfer[stop + 1]):
            other, ready_s = (
                schedule.transfer_stop[transfer],
                labels.alight_s[stop] + schedule.transfer_s[transfer],
            )
            if ready_s < min(labels.ready_s[other], best_s - labels.to_go_s[other]):
                if labels.ready_round[other] != round_:
                    labels.ready_round[other], labels.marked[marked] = round_, other
                    marked += 1
                labels.ready_s[other], labels.came_from[round_, other] = ready_s, stop
                labels.walked_s[other] = labels.alight_walked_s[stop] + schedule.transfer_s[transfer]
    return marked


@subroutine
def _report(
    schedule: Schedule,
    labels: _Labels,
    query: int,
    rounds: int,
    stop: int,
    egress: int,
    rides: Ints,
    found: int,
) -> int:
    """Trace an itinerary back from its last stop. Count its rides, and append those that fit."""
    for round_ in range(rounds, 0, -1):
        run, on, off = (
            labels.ride[round_, stop, 0],
            labels.ride[round_, stop, 1],
            labels.ride[round_, stop, 2],
        )
        while True:
            is_seated = on == _STAYED_SEATED
            if not is_seated:
                stop = labels.came_from[round_ - 1, schedule.call_stop[on]]  # In round 1, the access link.
            if found < len(rides):
                ride = rides[found]
                ride[QUERY], ride[RUN], ride[TO_CALL], ride[EGRESS] = query, run, off, egress
                ride[FROM_CALL] = schedule.first_call[schedule.run_pattern[run]] if is_seated else on
                ride[ACCESS], ride[SEATED] = stop if round_ == 1 and not is_seated else -1, is_seated
            found += 1
            if not is_seated:
                break
            run, on = labels.seated_from[run, 0], labels.seated_from[run, 1]
            off = schedule.first_call[schedule.run_pattern[run] + 1] - 1
    return found

"""When the activities of a chain start, and how long they last.

Times drawn one after another drift. So each day gets several drafts, and one is taken with odds that were
raked, when the profile was fitted, until starts, ends and durations came out as in the survey.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import softmax

from wayfolk.core import keyed
from wayfolk.core.arrays import Floats, Ints, Keys, count_below, is_first, is_last, sum_within
from wayfolk.core.clock import DAY_START_S, HOUR_S, MINUTE_S
from wayfolk.core.vocabulary import Activity
from wayfolk.people.chains import ChainLibrary
from wayfolk.people.classes import RARE, START_HOURS, Chains
from wayfolk.people.distributions import Coded, Quantiles
from wayfolk.people.profile import DayProfile, Odds

NOMINAL_TRIP_S = 15 * MINUTE_S
"""Stands in for a trip whose place and mode are not yet known."""
SHORTEST_STAY_S = 15
"""Surveys have many stays of no length: the far end of a stroll, or a drop at the school gate."""

_DRAFTS = 10
_RAKED_DAYS = 15_000
_RAKING_STEP = 1 / 3  # Three measures pull at each stay.
_RAKED_BANDS, _LEAST_IN_A_BAND = 10, 20
_RAKING_ROUNDS, _MOST_LOG_ODDS = 50, 2.5
_SHORTEST_BREAK_S = 5 * MINUTE_S
_ROUNDING_MINUTES = 5


class _Labels(NamedTuple):
    """What the times of each row of some chains go by."""

    activity: Coded
    occupation: Coded
    outlook: Coded
    start_outlook: Coded
    anchor_situation: Coded
    to_come: Coded


def draw_times(
    day: int, chains: Chains, key: Keys, occupation: pl.Series, profile: DayProfile
) -> tuple[Ints, Ints]:
    """Return each row's start and duration. `key` and `occupation` are by row, and `day` is an ordinal."""
    start_s, duration_s = _drafts(day, chains, key, occupation, profile)
    merit = _merit(chains, start_s, duration_s, profile.timing_odds)
    taken = (
        merit + keyed.gumbel(keyed.key(key[is_first(chains.day)], day, np.arange(_DRAFTS)[:, None]))
    ).argmax(axis=0)
    rows = taken[chains.day], np.arange(len(chains))
    return start_s[rows], duration_s[rows]


def rake_odds(chains: Chains, stays: pl.DataFrame, profile: DayProfile) -> dict[str, Odds]:
    """Draft times for days like the survey's, and find the odds at which they match its `stays`."""
    odds, wanted = {}, {}
    for name, edges, shares in _observed_bands(chains, stays):
        odds[name], wanted[name] = (edges, [0.0] * len(shares)), shares

    # Rare chains are replaced by generated ones, as they will be in a run.
    day = np.tile(np.arange(chains.day[-1] + 1), max(_RAKED_DAYS // (chains.day[-1] + 1), 1))
    days = stays.unique("day", maintain_order=True)[day]
    generated = ChainLibrary(profile).draw_rare(
        chains.duty[day], chains.extras[day], chains.stops[day], keyed.key("raking", np.arange(len(day)))
    )
    chains = Chains.read(generated.zip_with(days["chain"] == RARE, days["chain"]))
    weight = days["weight"].to_numpy()[chains.day]
    times = _drafts(
        0, chains, keyed.key("raking", chains.day), days["occupation"].gather(chains.day), profile
    )
    drafted = [
        (name, rows, np.searchsorted(odds[name][0], values))
        for name, rows, values in _measures(chains, *times)
        if name in odds
    ]
    for _ in range(_RAKING_ROUNDS):
        chance = softmax(_merit(chains, *times, odds), axis=0)
        for name, rows, band in drafted:
            edges, log_odds = odds[name]
            made = sum_within(
                band.ravel(), (chance[:, chains.day[rows]] * weight[rows]).ravel(), len(log_odds)
            )
            step = _RAKING_STEP * np.log((wanted[name] + 1e-3) / (made / max(made.sum(), 1e-9) + 1e-3))
            odds[name] = (edges, np.clip(log_odds + step, -_MOST_LOG_ODDS, _MOST_LOG_ODDS).tolist())
    return {name: (edges, np.round(log_odds, 2).tolist()) for name, (edges, log_odds) in odds.items()}


def _observed_bands(chains: Chains, stays: pl.DataFrame) -> Iterator[tuple[str, list[int], Floats]]:
    """Yield each measure that has enough respondents, with the edges of its bands and their shares."""
    weight = stays["weight"].to_numpy()
    observed = (stays[column].cast(pl.Float64).to_numpy() for column in ("start_s", "duration_s"))
    for name, rows, values in _measures(chains, *observed):
        rows, values = rows[~np.isnan(values)], values[~np.isnan(values)]
        if (bands := min(_RAKED_BANDS, len(np.unique(chains.day[rows])) // _LEAST_IN_A_BAND)) > 1:
            # Edges lie between the round times that respondents give.
            edges = np.unique(np.quantile(values, np.arange(1, bands) / bands) // 300 * 300 + 150)
            totals = sum_within(np.searchsorted(edges, values), weight[rows], len(edges) + 1)
            yield name, edges.astype(np.int64).tolist(), totals / weight[rows].sum()


def _measures(chains: Chains, start_s: Ints, duration_s: Ints) -> Iterator[tuple[str, Ints, Ints]]:
    for activity in list(Activity)[1:]:
        rows = np.flatnonzero(chains.activity == activity)
        yield f"{activity.label}/start", rows, start_s[..., rows]
        yield f"{activity.label}/end", rows, start_s[..., rows] + duration_s[..., rows]
        yield f"{activity.label}/duration", rows, duration_s[..., rows]


def _merit(chains: Chains, start_s: Ints, duration_s: Ints, odds: dict[str, Odds]) -> Floats:
    """Return the log-odds of each draft and day."""
    merit = np.zeros_like(start_s, dtype=np.float64)
    for name, rows, values in _measures(chains, start_s, duration_s):
        if name in odds:
            merit[:, rows] += np.take(odds[name][1], count_below(odds[name][0], values))
    return np.add.reduceat(merit, np.flatnonzero(is_first(chains.day)), axis=1)


def _drafts(
    day: int, chains: Chains, key: Keys, occupation: pl.Series, profile: DayProfile
) -> tuple[Ints, Ints]:
    """A day's first shift has the same draws in every draft and on every day, so working hours persist."""
    occurrence = chains.occurrence
    key = keyed.key(key, "times", chains.activity, occurrence)
    is_lasting = chains.is_duty & (occurrence == 0)
    columns = (
        Activity.spell(chains.activity), occupation, chains.outlook(), chains.start_outlook(),
        chains.anchor_situation(), chains.stops_to_come(),
    )  # fmt: skip
    keys = keyed.key(key[:, None], ~is_lasting[:, None] * (day * _DRAFTS + np.arange(_DRAFTS) + 1))
    start_s, duration_s = _draft(chains, keys, _Labels(*map(_as_a_column, columns)), profile)
    return start_s.T, duration_s.T


def _as_a_column(labels: pl.Series) -> Coded:
    coded = Coded.of(labels)
    return Coded(coded.labels, coded.code[:, None])


def _draft(chains: Chains, key: Keys, labels: _Labels, profile: DayProfile) -> tuple[Ints, Ints]:
    """Draw the anchor's start, and work outward from it. Keys and times have a column for each draft.

    Tours start and shifts end by the clock. So the stay at home takes up whatever time is left over.
    """
    activity, occupation, outlook, start_outlook, anchor_situation, to_come = labels
    start_s, duration_s = np.full(key.shape, DAY_START_S), np.zeros(key.shape, dtype=np.int64)

    def by_clock(
        table: Quantiles, rows: Ints, context: list[Coded], what: str, earliest_s: Ints | int
    ) -> Ints:
        """Respondents round their times, which is undone here."""
        minutes = keyed.key(key[rows], what, "minute") % _ROUNDING_MINUTES
        drawn_s = table.draw(context, keyed.key(key[rows], what), at_least=earliest_s)
        return np.maximum(
            drawn_s + MINUTE_S * (minutes.astype(np.int64) - _ROUNDING_MINUTES // 2), earliest_s
        )

    def starts(rows: Ints, since: Coded, earliest_s: Ints | int) -> Ints:
        context = [activity[rows], since, start_outlook[rows], occupation[rows]]
        return by_clock(profile.start_s, rows, context, "start", earliest_s)

    def stay_context(rows: Ints, near_s: Ints) -> list[Coded]:
        return [activity[rows], outlook[rows], _start_band(near_s), occupation[rows], to_come[rows]]

    def durations(rows: Ints, near_s: Ints) -> Ints:
        drawn_s = profile.duration_s.draw(stay_context(rows, near_s)[:-1], keyed.key(key[rows], "duration"))
        return np.maximum(drawn_s, SHORTEST_STAY_S)

    is_stop = ~is_first(chains.day) & ~is_last(chains.day)
    rows = anchors = chains.anchors[is_stop[chains.anchors]]
    start_s[anchors] = starts(anchors, anchor_situation[anchors], DAY_START_S)
    while len(rows := rows[is_stop[rows - 1]] - 1):
        duration_s[rows] = durations(rows, start_s[rows + 1] - NOMINAL_TRIP_S)
        start_s[rows] = start_s[rows + 1] - NOMINAL_TRIP_S - duration_s[rows]

    rows, ends_by_clock = anchors, chains.ends_by_clock
    while len(rows := rows[is_stop[rows]]):
        at_home = chains.activity[rows] == Activity.HOME
        homes, shifts, others = (
            rows[at_home],
            rows[ends_by_clock[rows]],
            rows[~at_home & ~ends_by_clock[rows]],
        )
        free_s = start_s[homes] + NOMINAL_TRIP_S
        duration_s[homes] = (
            starts(homes + 1, _start_band(start_s[homes]), free_s + _SHORTEST_BREAK_S) - free_s
        )
        context = stay_context(shifts, start_s[shifts])
        duration_s[shifts] = (
            by_clock(profile.end_s, shifts, context, "end", start_s[shifts] + _SHORTEST_BREAK_S)
            - start_s[shifts]
        )
        duration_s[others] = durations(others, start_s[others])
        start_s[rows + 1] = start_s[rows] + duration_s[rows] + NOMINAL_TRIP_S
        rows = rows + 1
    return start_s, duration_s


def _start_band(start_s: Ints) -> Coded:
    return Coded(START_HOURS.labels, START_HOURS.index(np.arange(24)).take(start_s // HOUR_S, mode="clip"))

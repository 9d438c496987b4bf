"""A baseline: days made by a Markov chain whose transitions vary with the hour.

A state is an activity, or travel toward one, and a step is five minutes. A trip's mode and length are those
of a random observed trip with the same purpose.
"""

import numpy as np
import polars as pl

from wayfolk.core import keyed
from wayfolk.core.arrays import Floats, Ints, is_first, is_last, spread, sum_within
from wayfolk.core.clock import DAY_S, DAY_START_S, HOUR_S, MINUTE_S
from wayfolk.core.vocabulary import Activity
from wayfolk.people.survey.diaries import Survey

_STEP_S = 5 * MINUTE_S
_STEPS, _STEPS_AN_HOUR = DAY_S // _STEP_S, HOUR_S // _STEP_S
_TRAVEL = len(Activity)
"""Added to an activity, this gives the state of travelling to it."""


def markov_days(survey: Survey, count: int, *, seed: int = 0) -> Survey:
    at_dawn, transitions = _fit(survey)
    states = np.empty((count, _STEPS), dtype=np.int64)
    keys = keyed.key("markov", seed * count + np.arange(count))
    states[:, 0] = keyed.pick(keys, at_dawn)
    for step in range(1, _STEPS):
        odds = transitions[(step - 1) // _STEPS_AN_HOUR].cumsum(axis=1)[states[:, step - 1]]
        states[:, step] = (odds > keyed.uniform(keyed.key(keys, step))[:, None] * odds[:, -1:]).argmax(axis=1)

    travels = np.pad(states >= _TRAVEL, ((0, 0), (1, 1)))
    person, depart = np.nonzero(travels[:, 1:] & ~travels[:, :-1])
    _, arrive = np.nonzero(~travels[:, 1:] & travels[:, :-1])
    purpose = states[person, depart] - _TRAVEL
    observed = survey.trips.join(
        survey.persons.select("person_id", "weight"), on="person_id", maintain_order="left"
    )
    model, purposes = np.zeros(len(person), dtype=np.int64), Activity.codes(observed["to_activity"])
    for kind in np.unique(purpose):
        rows = np.flatnonzero(purpose == kind)
        model[rows] = keyed.pick(
            keyed.key("markov trip", seed * len(person) + rows),
            observed["weight"].to_numpy() * (purposes == kind),
        )
    trips = observed[model].select(
        "to_activity",
        "mode",
        "distance_m",
        person_id=pl.Series(person),
        depart_s=pl.Series(DAY_START_S + depart * _STEP_S),
        arrive_s=pl.Series(DAY_START_S + arrive * _STEP_S),
        from_activity=Activity.spell(states[person, depart - 1] % _TRAVEL),
    )
    return Survey.of(pl.DataFrame({"person_id": np.arange(count)}), trips)


def _fit(survey: Survey) -> tuple[Floats, Floats]:
    """Return the weight of each state at 04:00, and of each step from state to state in each hour."""
    days = survey.persons.select("person_id", "weight").join(
        survey.trips, on="person_id", how="left", maintain_order="left_right"
    )
    person, goal = (
        days["person_id"].rle_id().to_numpy(),
        Activity.codes(days["to_activity"].fill_null("home")),
    )
    first = np.flatnonzero(is_first(person))
    rows = np.flatnonzero(days["depart_s"].is_not_null().to_numpy())
    times_s = days[rows].select("depart_s", "arrive_s").to_numpy()

    row = np.concatenate([first, rows.repeat(2)])
    order = np.argsort(row, kind="stable")
    at_dawn = Activity.codes(days["from_activity"].fill_null("home"))[first]
    state = np.concatenate([at_dawn, np.column_stack([goal[rows] + _TRAVEL, goal[rows]]).ravel()])[order]
    start: Ints = np.concatenate([0 * first, (times_s.ravel() - DAY_START_S) // _STEP_S])[order].clip(
        0, _STEPS - 1
    )
    weight, ends_day = days["weight"].to_numpy()[row[order]], is_last(person[row[order]])
    # A spell shorter than a step still takes one, or it would be lost.
    steps = (np.where(ends_day, _STEPS, np.roll(start, -1)) - start).clip(min=1)
    spell, step = spread(start, steps)
    following = np.where(is_last(spell) & ~ends_day[spell], np.roll(state, -1)[spell], state[spell])

    transitions = np.tile(1e-9 * np.eye(2 * _TRAVEL), (DAY_S // HOUR_S, 1, 1))
    np.add.at(transitions, (step // _STEPS_AN_HOUR, state[spell], following), weight[spell])
    return sum_within(at_dawn, days["weight"].to_numpy()[first], _TRAVEL), transitions

"""What every option is worth. The one that is taken has the highest

    utility = prior + shift + noise

The prior is the survey's share of the option, or else its time and money and a calibrated constant. What the
person has learned is added to it, and so is the response that `sizing.py` fits to the evidence on rain,
strikes and the like. The shift is their mind's, and the noise is their own lasting taste.
"""

import numpy as np

from wayfolk.core import keyed
from wayfolk.core.arrays import Bools, Floats, Ints, best_within, least_within, sum_within
from wayfolk.core.clock import MINUTE_S
from wayfolk.core.modes import Mode
from wayfolk.core.settings.sections import Noise, Prior
from wayfolk.core.settings.study import Study
from wayfolk.memory.experience import Experience
from wayfolk.planning.choices import ChoiceSet, Decision
from wayfolk.routing.itineraries import Itineraries

_FULLY_FELT_WAIT_S = 10 * MINUTE_S  # People spend the rest of a long first wait elsewhere than at the stop.
_CROWDED_RIDE_MINUTES = 15.0


def of_shares(shares: Floats) -> Floats:
    """Return the prior under which options are taken as often as the survey says."""
    return np.log(shares)


def of_itineraries(itineraries: Itineraries, seconds: Ints, price: Floats, prior: Prior) -> Floats:
    """Weigh each kind of time, and the money. `seconds` includes any wait before setting off."""
    moving_s = np.array([itineraries.seconds_by(mode) for mode in Mode])
    idle_s = np.maximum(seconds - (itineraries.arrive_s - itineraries.depart_s) - _FULLY_FELT_WAIT_S, 0)
    felt_s = idle_s + prior.wait_weight * (seconds - moving_s.sum(axis=0) - idle_s)
    felt_s += (Mode.column("time_weight", prior)[:, None] * moving_s).sum(axis=0)
    felt_s -= prior.cycle_weight * itineraries.options.eased_s
    minutes = felt_s / MINUTE_S + prior.change_minutes * np.maximum(itineraries.rides - 1, 0)
    return prior.utility_per_minute * minutes + of_money(price, prior)


def of_money(price: Floats, prior: Prior) -> Floats:
    return prior.utility_per_minute * 60 * price / prior.value_of_time


def of_tours(of_trips: Floats, tour: Ints, constants: Floats) -> Floats:
    """Add the mean of a tour's constants to its trips' utility. Both have a column for each mode."""
    totals = [sum_within(tour, column, len(of_trips)) for column in constants.T]
    return of_trips + np.column_stack(totals) / np.bincount(tour)[:, None]


def of_longer_drives(seconds: Floats, prior: Prior) -> Floats:
    """Return what a place loses when the drive there and on takes longer than the survey's people knew."""
    return prior.utility_per_minute * seconds / MINUTE_S / prior.place_scale


def at_scale(utility: Floats, kind: Decision, prior: Prior) -> Floats:
    """People tell two routes apart more sharply than two modes."""
    return utility / prior.route_scale if kind == Decision.ROUTE else utility


def of_delay(minutes: float, kind: Decision, prior: Prior) -> float:
    """Return what the crowd takes off for a line that is known for this delay."""
    return at_scale(np.array([prior.utility_per_minute * prior.delay_weight * minutes]), kind, prior).item()


def as_learned(
    choices: ChoiceSet, study: Study, experience: Experience, *, feels_delays: Bools, feels_rain: Bools
) -> Floats:
    """Return each offer's prior with its familiarity, the delays and crowds that it is known for, and rain.

    The last two count only in the choices that are marked, since some minds read them in words instead.
    Delays and crowds are minutes, and are scaled like time. Familiarity and rain are set as utility.
    """
    offers, prior, utility = choices.offers, study.prior, choices.offers.prior
    if choices.trips is not None:
        offer, keys = choices.by_trip()
        total = sum_within(offer, experience.familiarity(keys), len(offers))
        utility = utility + study.learning.familiarity * total / np.bincount(offer, minlength=len(offers))
    offer, nth = np.nonzero(offers.subjects)
    delay, crowds = experience.of_subjects(choices.person[offers.choice[offer]], offers.subjects[offer, nth])
    # A line that keeps to its timetable gives just what one that was never ridden promises.
    minutes = prior.delay_weight * delay.clip(0) + prior.crowding_weight * _CROWDED_RIDE_MINUTES * crowds
    known_for = prior.utility_per_minute * sum_within(offer, minutes, len(offers))
    utility = utility + at_scale(known_for, choices.kind, prior) * feels_delays[offers.choice]
    if feels_rain.any():
        rain = (offers.by_topic[:, -len(Mode) :] * Mode.column("rain_utility", prior)).sum(axis=1)
        utility += rain * feels_rain[offers.choice]
    return utility


def choose(choices: ChoiceSet, shift: Floats | float, noise: Noise) -> Ints:
    """Return the offer taken in each choice. Gumbel noise makes this a multinomial logit."""
    return best_within(choices.offers.choice, with_noise(choices, shift, noise))


def with_noise(choices: ChoiceSet, shift: Floats | float, noise: Noise) -> Floats:
    """Return each offer's whole utility."""
    offers = choices.offers
    tastes = keyed.key(choices.key[offers.choice], choices.kind.label, offers.identity)
    today = keyed.persist(tastes, choices.date.toordinal(), redraw=getattr(noise, choices.kind.label))
    return offers.prior + shift + keyed.gumbel(today)


def probabilities(choice: Ints, prior: Floats, shift: Floats | float = 0.0) -> Floats:
    """Return the logit probability of each offer within its choice."""
    return np.exp((utility := prior + shift) - logsums(choice, utility)[choice])


def logsums(choice: Ints, utility: Floats) -> Floats:
    """Return what each choice is worth before its noise is known."""
    count = int(choice.max(initial=-1)) + 1
    best = -least_within(choice, -utility, count)
    return best + np.log(sum_within(choice, np.exp(utility - best[choice]), count))

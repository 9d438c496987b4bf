"""How far one set of diaries is from another. Every score is 0 for a perfect match."""

import math

import numpy as np
import polars as pl
from scipy.special import rel_entr

from wayfolk.core import keyed
from wayfolk.core.arrays import Floats
from wayfolk.people.survey.aggregates import COMMON_CHAINS, Aggregates, Curve
from wayfolk.people.survey.diaries import Survey

Scores = dict[str, float]
"""By name. A score whose data is lacking is absent."""

_SPLITS = 8


def ks_statistic(curve: Curve, reference: Curve) -> float:
    """Return the Kolmogorov-Smirnov distance. Against merged steps, it is taken at those steps alone."""
    values = np.array(reference.values + (curve.values if reference.exact else []))
    return float(np.abs(curve.at(values) - reference.at(values)).max())


def js_divergence(one: Floats, other: Floats) -> float:
    """Return the Jensen-Shannon divergence of two sets of weights, in nats: from 0 to ln 2."""
    if not one.sum() or not other.sum():
        return float(np.log(2))
    p, q = one / one.sum(), other / other.sum()
    return float((rel_entr(p, (p + q) / 2).sum() + rel_entr(q, (p + q) / 2).sum()) / 2)


def score(days: Aggregates, reference: Aggregates) -> Scores:
    # An activity that the days lack altogether is as wrong as can be.
    times = {
        f"ks/{name}": ks_statistic(days.times[name], curve) if name in days.times else 1.0
        for name, curve in reference.times.items()
    }
    scores = times | {
        "chain_jsd": _chain_jsd_bits(days, reference),
        "presence": _presence_gap(days, reference),
    }
    if times:
        scores["mean_ks"] = float(np.mean(list(times.values())))
    if reference.trips_per_day:
        scores["trips_per_day"] = 100 * abs(days.trips_per_day / reference.trips_per_day - 1)
    for name, curve, observed in (
        ("trip_length_ks", days.trip_length_m, reference.trip_length_m),
        ("gyration_ks", days.gyration_m, reference.gyration_m),
    ):
        if curve and observed:
            scores[name] = ks_statistic(curve, observed)
    gaps = {
        f"mode/{band}/{mode}": 100 * abs(days.modes[band].get(mode, 0.0) - share)
        for band, shares in reference.modes.items()
        if band in days.modes
        for mode, share in shares.items()
    }
    return (
        scores
        | gaps
        | (
            {"modes_by_distance": max(gaps.values())}
            if len(gaps) > len(reference.modes.get("all", ()))
            else {}
        )
    )


def score_halves(survey: Survey) -> Scores:
    """Score one half of the households against the other, and average over several such splits."""
    households = keyed.text_keys(survey.persons["household_id"])
    splits = []
    for split in range(_SPLITS):
        is_first = pl.Series(keyed.uniform(keyed.key(households, split)) < 0.5)
        if is_first.any() and not is_first.all():
            splits.append(score(Aggregates.of(survey.only(is_first)), Aggregates.of(survey.only(~is_first))))
    return {
        name: float(np.mean([each[name] for each in splits if name in each]))
        for name in {n: 0 for each in splits for n in each}
    }


def noise_floor(halves: Scores, observed: float, simulated: float) -> Scores:
    """Scale the scores of two halves to the sizes of the samples that are compared.

    Sampling variance goes with 1/n + 1/m. A divergence is in proportion to it, and the rest to its root.
    """
    variance = (1 / observed + 1 / simulated) / (4 / observed)
    scaled = {name: value * variance ** (1 if "js" in name else 0.5) for name, value in halves.items()}
    return {
        name: min(value, 1.0) if "js" in name or "ks" in name else value for name, value in scaled.items()
    }


def _chain_jsd_bits(days: Aggregates, reference: Aggregates) -> float:
    common = list(reference.chains)[:COMMON_CHAINS]
    ours, theirs = ([side.chains.get(chain, 0.0) for chain in common] for side in (days, reference))
    with_rest = (np.append(shares, max(1 - sum(shares), 0)) for shares in (ours, theirs))
    return js_divergence(*with_rest) / math.log(2)


def _presence_gap(days: Aggregates, reference: Aggregates) -> float:
    """Return the percentage of people who are in another category, on average over the day."""
    ours, theirs = (
        np.array([side.presence[name] for name in reference.presence]) for side in (days, reference)
    )
    return float(50 * np.abs(ours - theirs).sum(axis=0).mean())

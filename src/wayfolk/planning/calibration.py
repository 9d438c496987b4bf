"""Calibrate the constants of mode choice, so that trips match the survey by length and by traveller."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from wayfolk.core.arrays import Floats, sum_within
from wayfolk.core.errors import InputError
from wayfolk.core.modes import Mode
from wayfolk.people.classes import TRAVELLERS, TRIP_LENGTHS_M
from wayfolk.people.distributions import Shares
from wayfolk.planning import utility
from wayfolk.planning.tours import SEGMENTS, Tours

_LEAST_SHARE = 0.002  # For a mode that too few respondents took for the profile to list it.
_MOST_CORRECTION = 5.0
_ROUNDS = 100


def fit_constants(tours: Tours, observed: Shares, overall: Mapping[Any, float]) -> Floats:
    """Return a constant for each segment and mode. `overall` shares, if any, override the survey's totals.

    The correction is bounded, so a mode that the city hardly offers stays rarer than in the survey.
    """
    context = [pl.Series(part) for part in zip(*SEGMENTS, strict=True)]
    target = np.maximum(observed.matrix(context, len(SEGMENTS), Mode.labels()), _LEAST_SHARE)
    is_possible = np.isfinite(tours.utility)
    tour = np.unique(np.nonzero(is_possible)[0], return_inverse=True)[1]

    def by_cell(values: Floats) -> Floats:
        """Add up a value of each possible tour and mode over that tour's trips."""
        spread = np.zeros(tours.utility.shape)
        spread[is_possible] = values
        return sum_within(tours.cell.ravel(), spread[tours.tour].ravel(), target.size).reshape(target.shape)

    offered = by_cell(np.ones(len(tour)))
    usual_utility = by_cell(tours.utility[is_possible]) / np.maximum(offered, 1)
    constants = np.log(target) - usual_utility
    by_length = observed.matrix([pl.Series(TRIP_LENGTHS_M.labels)], len(TRIP_LENGTHS_M.labels), Mode.labels())
    by_length = np.maximum(by_length, _LEAST_SHARE)
    for _ in range(_ROUNDS):
        expected = by_cell(utility.probabilities(tour, tours.with_constants(constants)[is_possible]))
        wanted = expected.sum(axis=1, keepdims=True) * _as_shares(target * (offered > 0))
        # The simulated mix of travellers in a band is not quite the survey's, so the bands are raked too.
        made = wanted.reshape(len(by_length), len(TRAVELLERS), len(Mode)).sum(axis=1)
        by_length = _as_shares(by_length * _toward(overall, _as_shares(made.sum(axis=1) @ by_length)))
        factor = np.divide(by_length, _as_shares(made), out=np.ones_like(made), where=made > 0)
        target = _as_shares(target * np.repeat(factor, len(TRAVELLERS), axis=0)).clip(min=1e-5)
        start = np.log(target) - usual_utility
        step = np.log(np.divide(wanted, expected, out=np.ones_like(target), where=expected > 0))
        constants = np.clip(constants + step, start - _MOST_CORRECTION, start + _MOST_CORRECTION)
    return constants


def named_constants(constants: Floats) -> dict[str, dict[str, float]]:
    rows = zip(SEGMENTS, constants.round(4).tolist(), strict=True)
    return {"/".join(segment): dict(zip(Mode.labels(), row, strict=True)) for segment, row in rows}


def constants_named(named: Mapping[str, Mapping[Any, float]], file: object) -> Floats:
    try:
        return np.array([[named["/".join(segment)][mode] for mode in Mode.labels()] for segment in SEGMENTS])
    except KeyError as error:
        raise InputError(f"{file} lacks the constant for {error}. Calibrate again.") from None


def _toward(overall: Mapping[str, float], shares: Floats) -> Floats:
    """Return the factors that turn each mode's share into the one asked for."""
    asked = np.array([overall.get(mode, np.nan) for mode in Mode.labels()])
    rest = _as_shares(shares * np.isnan(asked)) * (1 - np.nansum(asked))
    return np.where(np.isnan(asked), rest, asked).clip(min=1e-5) / shares.clip(min=1e-5) * (shares > 0) + (
        shares == 0
    )


def _as_shares(weights: Floats) -> Floats:
    return weights / weights.sum(axis=-1, keepdims=True).clip(min=1e-12)

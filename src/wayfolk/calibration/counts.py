"""Scale the traffic that is not the people's own, so that flows meet the counts.

The routes being given, each count is linear in the factors, so this is a Bayesian regression. The factors are
taken to err together as much as apart. So a few counts set the general level, and a road's own factor moves
only if its traffic passes one of them.
"""

import numpy as np
import polars as pl
from scipy.optimize import lsq_linear

from wayfolk.calibration.commutes import rounded
from wayfolk.core.arrays import Bools, Floats
from wayfolk.core.hourly import CLOCK_HOURS, HOURS
from wayfolk.evaluation.counts import Counts
from wayfolk.simulation.road_model import RoadsOnADay
from wayfolk.traffic import others

_TOGETHER, _APART = 0.5, 0.5
_ERROR_SHARE, _ERROR_VEHICLES = 0.15, 50.0
"""What a count may miss by even with the right factors, for the routes and for the day that it was taken."""
_LEAST_FACTOR = 0.05


def fit_counts(
    counts: Counts, simulated: Floats, is_fitted: Bools, day: RoadsOnADay, factors: dict[str, float]
) -> dict[str, float]:
    """`simulated` has the flows of a weekday under these `factors`."""
    roads, settled, link_id = (
        day.traffic.roads,
        day.settled,
        counts.links["link_id"].unique().sort().to_numpy(),
    )
    where = pl.DataFrame({"link_id": np.tile(link_id, HOURS), "hour": CLOCK_HOURS.repeat(len(link_id))})

    def counted(share: Floats) -> Floats:
        demand = others.by_hour(settled.stated * share, "weekday", settled.expected_s)
        flows = roads.network.by_arc(roads.load(settled.assignment, demand))[:, link_id]
        return counts.among(where.with_columns(vehicles=flows.ravel()))[is_fitted]

    parts = others.parts_of(roads)
    passing, observed = (
        np.column_stack([*map(counted, parts.values())]),
        counts.table["vehicles"].to_numpy()[is_fitted],
    )
    missing = observed - simulated[is_fitted] + passing @ np.array([factors.get(it, 1) - 1 for it in parts])
    prior, noise = (
        _TOGETHER**2 + _APART**2 * np.eye(len(parts)),
        (_ERROR_SHARE * observed + _ERROR_VEHICLES) ** 2,
    )
    precision = np.linalg.inv(prior) + passing.T @ (passing / noise[:, None])
    root = np.linalg.cholesky(precision).T
    found = lsq_linear(
        root, np.linalg.solve(root.T, passing.T @ (missing / noise)), (_LEAST_FACTOR - 1, 20)
    ).x
    return {name: rounded(1 + it) for name, it in zip(parts, found, strict=True)}

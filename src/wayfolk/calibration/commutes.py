"""Fit the pull of each zone's workplaces, and of each length of commute.

The gravity model's own flows are compared with the observed ones, so no sample of people adds noise.
"""

import numpy as np
from scipy.sparse import coo_array
from scipy.spatial import KDTree

from wayfolk.core.arrays import Floats, Ints, sum_within
from wayfolk.core.geo import to_xyz
from wayfolk.core.settings.calibration import EVERY, Calibration
from wayfolk.evaluation.base_year import WHOLE, pooled
from wayfolk.evaluation.local_data import EVERY_ZONE, LocalData
from wayfolk.people.town import Town

_EDGES_M = np.array([0, 1000, 2000, 5000, 10_000, 20_000, 40_000])
_ROUNDS = 30
_PRIOR_COMMUTERS = 25.0
"""The uncalibrated model is believed as much as so many observed commuters, for each factor."""
_BEYOND_CHANCE = 2.5
_ON_THE_MAP = 0.25, 4.0
"""The limits of a factor within the map, so that a table of lengths prevails over contrary flows."""


def fit_commutes(town: Town, data: LocalData) -> Calibration:
    """Lengths go by their own table where there is one, and otherwise by the flows.

    With both, the flows still say how long the commutes within the map are, as far as the table allows.
    """
    base, places, lengths = town.commuting, town.city.places, data.breakdowns.get("commute_lengths")
    zone, zones = data.zoning.at(places.lon, places.lat), len(data.zoning) + 2
    weight, cells = data.share_on_map * ~data.among(data.held_out), len(base.middle)
    residents = coo_array((base.people * ~places.outside, (zone % zones, base.cell)), (zones, cells)).tocsr()
    observed = _flows(data, town, zone) * weight[:, None]
    origins = np.flatnonzero(observed.any(axis=1) & (residents.sum(axis=1) > 0))
    observed, homes = observed[origins], residents[origins]
    # That people favour their own zone says nothing of its pull on everybody else.
    is_other = origins[:, None] != np.arange(zones)
    arrivals, leavers = ((observed * is_other).sum(axis=it) for it in (0, 1))

    edges_m = lengths.edges_m if lengths and lengths.edges_m is not None else _EDGES_M
    band = np.searchsorted(edges_m, base.apart_m, side="right") - 1
    by_zone: Floats = np.ones(zones)
    by_length, on_the_map, unfitted = np.ones(len(edges_m)), np.ones(len(edges_m)), np.zeros(zones)
    for _ in range(_ROUNDS):
        now = base.calibrated(
            dict(zip(edges_m, by_length, strict=True)),
            dict(zip(edges_m, on_the_map, strict=True)),
            np.ones(len(town.everyday.edges_m)),
            by_zone[zone],
        )
        within = now.jobs / sum_within(base.cell, now.jobs, cells)[base.cell].clip(min=1e-300)
        workplaces = coo_array((within * (zone >= 0), (base.cell, zone % zones)), (cells, zones)).tocsr()
        each = np.array([(homes @ (now.shares * (band == it))) @ workplaces for it in range(len(edges_m))])
        flows = each.sum(axis=0) * is_other
        # Each origin has its observed commuters, and only those to a known zone were counted.
        scale = leavers / flows.sum(axis=1).clip(min=1e-100)
        unfitted = scale @ flows / by_zone
        by_zone = _shrunk(arrivals, unfitted)
        if lengths:
            true, made = _by_length(each * (data.share_on_map >= WHOLE), observed)
            on_the_map = (on_the_map * _shrunk(true, made) ** 0.5).clip(*_ON_THE_MAP)
            true = pooled(lengths, lengths.counts * weight[lengths.zone, None], weight[lengths.zone], EVERY)
            is_its = np.isin(np.arange(zones), lengths.zone[weight[lengths.zone] > 0]) | (
                EVERY_ZONE in lengths.zone
            )
            made = sum_within(
                band.ravel(), ((is_its @ residents)[:, None] * now.shares).ravel(), len(edges_m)
            )
            made *= true.sum() / max(made.sum(), 1e-300)
        else:
            true, made = _by_length(each, observed)
        by_length = np.sqrt(by_length * _shrunk(true, made / by_length))

    is_clear = np.abs(arrivals - unfitted) > _BEYOND_CHANCE * np.sqrt(unfitted + _PRIOR_COMMUTERS)
    ids = data.zoning.table["zone_id"]
    return Calibration(
        commute_lengths=_listed(edges_m, by_length),
        commute_lengths_on_the_map=_listed(edges_m, on_the_map) if (on_the_map != 1).any() else {},
        workplaces={ids[row]: rounded(by_zone[row]) for row in np.flatnonzero(is_clear[:-2]).tolist()},
    )


def rounded(factor: float) -> float:
    return float(f"{np.clip(factor, 1e-3, 1e3):.3g}")


def _listed(edges_m: Floats, factors: Floats) -> dict[int, float]:
    return {int(edge): rounded(it) for edge, it in zip(edges_m, factors, strict=True)}


def _by_length(modelled: Floats, observed: Floats) -> tuple[Floats, Floats]:
    """Return the observed and the modelled commuters of each length, from flows by length, origin and goal.

    Each origin counts as in the observed flows, to those goals that the modelled ones reach.
    """
    flows = modelled.sum(axis=0)
    observed, flows = observed * (flows > 0), flows.clip(min=1e-100)
    scale = observed.sum(axis=1, keepdims=True) / flows.sum(axis=1, keepdims=True)
    return (modelled * observed / flows).sum(axis=(1, 2)), (modelled * scale).sum(axis=(1, 2))


def _shrunk(observed: Floats, expected: Floats) -> Floats:
    return (observed + _PRIOR_COMMUTERS) / (expected + _PRIOR_COMMUTERS)


def _flows(data: LocalData, town: Town, zone: Ints) -> Floats:
    """Those who work in a zone where the model has no job count for the zone of the nearest one."""
    flows = np.zeros((len(data.zoning) + 2,) * 2)
    if data.commutes is None or not len(jobs := np.flatnonzero((town.commuting.jobs > 0) & (zone >= 0))):
        return flows
    points = to_xyz(*data.zoning.table.select("lon", "lat").to_numpy().T)
    nearest = zone[jobs[KDTree(town.city.places.xyz[jobs]).query(points)[1]]]
    nearest[zone[jobs]] = zone[jobs]
    origin, goal, count = (it.to_numpy() for it in data.commutes)
    np.add.at(flows, (origin, nearest[goal]), count)
    return flows

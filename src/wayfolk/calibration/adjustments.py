"""Move a calibration towards the observed figures, given what a run under it came to.

Each constant has a prior around 0. It is moved only as far as the observed sample and the simulated one
together can tell it from there, so a small zone keeps nearly the city's constants.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from wayfolk.calibration.commutes import rounded
from wayfolk.core.arrays import Floats
from wayfolk.core.settings.calibration import EVERY, Calibration, factors_at
from wayfolk.evaluation.base_year import pooled
from wayfolk.evaluation.local_data import Breakdown, LocalData
from wayfolk.evaluation.tallies import Tallies
from wayfolk.people.classes import DISTANCES_M

# For each kind of constant: how far it may plausibly be from 0, and the change in the log of its figure
# that a unit of it brings. People differ, so that is less than in a plain logit.
_OF_A_MODE, _OF_A_ZONE = (1.5, 0.7), (0.3, 0.7)
_OF_A_LENGTH, _OF_A_COMMUTE, _OF_OUTINGS, _OF_A_LINE = (1.0, 0.75), (1.5, 1.0), (1.5, 0.25), (0.4, 2.5)
_LEAST_CONSTANT, _LONGEST_STEP = 0.03, 2.0


def adjusted(calibration: Calibration, ours: Tallies, data: LocalData, step: float) -> Calibration:
    """`step` is the share of the way to go. Later runs take shorter ones, which averages their noise out."""
    settings, weight = calibration.model_dump(), data.share_on_map * ~data.among(data.held_out)
    for name, observed in data.breakdowns.items():
        sides = observed, ours.like(observed), weight[observed.zone]
        if observed.edges_m is None:
            is_covered = not observed.of_commutes and "commute_modes" in data.breakdowns
            for purpose, zone, constants in _modes(calibration, data, *sides, step):
                if not (is_covered and purpose == "work"):
                    settings["modes"].setdefault(purpose, {})[zone] = constants
        else:
            key = name if observed.of_commutes else "trip_lengths"
            settings[key] = _lengths(settings[key], *sides, step)
    if data.trips_a_person:
        gap = np.log(data.trips_a_person / max(ours.trips_a_person.mean(), 0.01))
        moved = _moved(calibration.outings, gap, 1 / len(ours.trips_a_person), _OF_OUTINGS, step)
        settings["outings"] = round(float(np.clip(moved, -10, 10)), 2)
    if data.boardings is not None:
        _boardings(settings, ours, data, step)
    return Calibration(**settings)


def largest_move(before: Calibration, after: Calibration) -> float:
    """Return how far any mode's constant for the whole city has moved."""
    moves = (
        abs(constant - before.modes.get(purpose, {}).get(EVERY, {}).get(mode, 0.0))
        for purpose, zones in after.modes.items()
        for mode, constant in zones.get(EVERY, {}).items()
    )
    return max(moves, default=0.0)


def without_trifles(calibration: Calibration) -> Calibration:
    def kept(constants: dict[str, Any]) -> dict[str, Any]:
        each = (
            (name, kept(it) if isinstance(it, dict) else it * (abs(it) >= _LEAST_CONSTANT))
            for name, it in constants.items()
        )
        return {name: it for name, it in each if it}

    tables = calibration.model_dump(include={"modes", "lines", "stops"})
    return calibration.model_copy(update={name: kept(it) for name, it in tables.items()})


def _moved(constant: Any, gap: Any, variance: Any, kind: tuple[float, float], step: float) -> Floats:
    """`gap` is the log of the observed figure over the simulated one, and `variance` is its own."""
    spread, slope = kind
    trust = spread**2 / (spread**2 + variance / slope**2)
    return constant + np.clip(
        step * (trust * (constant + gap / slope) - constant), -_LONGEST_STEP, _LONGEST_STEP
    )


def _gaps(ours: Floats, true: Floats) -> tuple[Floats, Floats]:
    """Return each class's gap in its share, and its variance. Several runs go into the simulated side."""
    ours, true = ours + 0.5, true + 0.5
    return np.log(true / true.sum() * ours.sum() / ours), 1 / true + 0.5 / ours


def _modes(
    calibration: Calibration, data: LocalData, observed: Breakdown, ours: Floats, weight: Floats, step: float
) -> Iterator[tuple[str, str, dict[str, float]]]:
    """A purpose's constants take what the city's leave, and a zone's what the purpose's leave."""
    theirs = observed.counts * weight[:, None]
    overall: Floats = np.zeros(len(observed.classes))

    def moved(
        purpose: str, zone: str, gap: Floats, variance: Floats, kind: tuple[float, float]
    ) -> tuple[str, str, dict[str, float]]:
        purpose = "work" if observed.of_commutes else purpose
        now = calibration.modes.get(purpose, {}).get(zone, {})
        constants = _moved(np.array([now.get(it, 0.0) for it in observed.classes]), gap, variance, kind, step)
        return purpose, zone, dict(zip(observed.classes, constants.round(2).tolist(), strict=True))

    for purpose in sorted(set(observed.purpose), key=lambda it: (it != EVERY, it)):
        if not (true := pooled(observed, theirs, weight, purpose)).any():
            continue
        gap, variance = _gaps(pooled(observed, ours, weight, purpose), true)
        yield moved(purpose, EVERY, gap - overall, variance, _OF_A_MODE)
        overall = gap if purpose == EVERY else overall
        for row in np.flatnonzero(
            (np.array(observed.purpose) == purpose) & (observed.zone >= 0) & (weight > 0)
        ):
            its_gap, variance = _gaps(ours[row], theirs[row])
            zone = data.zoning.table["zone_id"][int(observed.zone[row])]
            yield moved(purpose, zone, its_gap - gap, variance, _OF_A_ZONE)


def _lengths(
    factors: dict[int, float], observed: Breakdown, ours: Floats, weight: Floats, step: float
) -> dict[int, float]:
    """Trips are steered by the profile's own bands, each by the class that its middle lies in."""
    assert observed.edges_m is not None
    if not (true := pooled(observed, observed.counts * weight[:, None], weight, EVERY)).any():
        return factors
    gap, variance = _gaps(pooled(observed, ours, weight, EVERY), true)
    edges_m, kind = observed.edges_m, _OF_A_COMMUTE
    if not observed.of_commutes:
        edges_m, kind = np.array(DISTANCES_M.edges, dtype=float), _OF_A_LENGTH
        its = (
            np.searchsorted(
                observed.edges_m, (edges_m + np.append(edges_m[1:], 2 * edges_m[-1])) / 2, side="right"
            )
            - 1
        )
        gap, variance = gap[its], variance[its]
    moved = _moved(np.log(factors_at(edges_m, factors)), gap, variance, kind, step)
    return {int(edge): rounded(np.exp(it)) for edge, it in zip(edges_m, moved, strict=True)}


def _boardings(settings: dict[str, Any], ours: Tallies, data: LocalData, step: float) -> None:
    """The total moves transit's constant, unless the trips' modes settle that. Lines take the rest."""
    assert data.boardings is not None
    if (counted := data.boardings.filter(~data.boardings["name"].is_in(list(data.held_out)))).is_empty():
        return
    (simulated, riders), observed = ours.boardings_at(counted), counted["count"].to_numpy()
    each = simulated.sum() / riders.sum() if riders.any() else 1.0
    overall = np.log((observed.sum() + each) / (simulated.sum() + each))
    if "modes" not in data.breakdowns:
        city = settings["modes"].setdefault(EVERY, {}).setdefault(EVERY, {})
        moved = _moved(city.get("transit", 0.0), overall, 1 / (riders.sum() + 1), _OF_A_MODE, step)
        city["transit"] = round(float(moved), 2)
    gap = np.log((observed + each) / (simulated * np.exp(overall) + each))
    for (kind, name), its_gap, count in zip(counted.select("kind", "name").rows(), gap, riders, strict=True):
        constants = settings[f"{kind}s"]
        moved = _moved(constants.get(name, 0.0), its_gap, 1 / (count + 1), _OF_A_LINE, step)
        constants[name] = round(float(moved), 2)

"""Hold a run against its own city's data, each figure beside a naive baseline and the sampling floor."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import polars as pl

from wayfolk.city.city import City
from wayfolk.core.arrays import Bools, Floats, Ints
from wayfolk.core.clock import is_weekend
from wayfolk.core.geo import DETOUR
from wayfolk.core.problems import Problems
from wayfolk.core.settings.calibration import EVERY
from wayfolk.core.settings.study import Study
from wayfolk.core.text import Reading
from wayfolk.evaluation.counts import ALL_DAY, Counts
from wayfolk.evaluation.local_data import EVERY_ZONE, Breakdown, LocalData
from wayfolk.evaluation.tallies import Tallies
from wayfolk.people.classes import DISTANCES_M
from wayfolk.people.profile import Profile
from wayfolk.runs.run import Run

Use = Literal["fitted", "held out", "not fitted"]

WHOLE = 0.9
"""Flows are compared between the zones that have at least this share of their people on the map."""
_RESAMPLES = 40
_GOOD_GEH = 5


@dataclass(frozen=True)
class Check:
    data: str
    """Its name in `[observed]`."""
    use: Use
    """What the run's calibration made of this part of it."""
    measure: str
    score: float
    baseline: float
    naive: str
    """What the baseline is."""
    floor: float
    """What a run of this size would score by chance alone, if it were right."""
    figures: dict[str, tuple[float, float]] = field(default_factory=dict)
    """Simulated and observed."""


def checks_of(run: Run, study: Study, city: City, profile: Profile, problems: Problems) -> list[Check]:
    """Return none if the study gives no data, or if the run has no weekday."""
    if not study.observed.given or all(map(is_weekend, run.dates)):
        return []
    data = LocalData.read(study, city, Reading(study.encoding, problems))
    return check_base_year(Tallies.of(run, data.zoning), data, profile, run.manifest.calibration)


def check_base_year(
    ours: Tallies, data: LocalData, profile: Profile, calibration: Mapping[str, list[str]]
) -> list[Check]:
    """`calibration` is as a run's manifest has it."""
    held_out, found = calibration.get("held_out", []), list[Check]()

    def uses(name: str, is_held_out: Bools) -> Iterator[tuple[Use, Bools]]:
        parts: dict[Use, Bools] = {"fitted": ~is_held_out, "held out": is_held_out}
        if name not in calibration.get("fitted", []):
            parts = {"not fitted": np.ones(len(is_held_out), dtype=np.bool_)}
        return ((use, rows) for use, rows in parts.items() if rows.any())

    if data.commutes is not None:
        on_the_map = data.share_on_map[:-2]
        goals = {"common part (CPC), of 1": np.flatnonzero(on_the_map >= WHOLE)}
        if (on_the_map[data.commutes["destination"].to_numpy()] == 0).any():
            goals["CPC, also beyond the map"] = np.arange(len(on_the_map))
        for measure, zones in goals.items():
            for use, origins in uses("commutes", data.among(held_out)):
                found += _flows(ours, data, origins, zones, use, measure)
    for name, observed in data.breakdowns.items():
        simulated, share = ours.like(observed), data.share_on_map[observed.zone]
        for use, rows in uses(name, data.among(held_out)[observed.zone]):
            found += _shares(name, use, observed, simulated, share * rows, _borrowed(observed, profile))
    if data.trips_a_person:
        found += [
            _trips(ours, data.trips_a_person, profile, use)
            for use, _ in uses("trips_a_person", np.array([False]))
        ]
    if data.boardings is not None:
        for use, rows in uses("boardings", data.boardings["name"].is_in(held_out).to_numpy()):
            found.append(_boardings(ours, data.boardings.filter(rows), use))
    if data.counts and ours.traffic is not None:
        for use, rows in uses("counts", data.counts.table["name"].is_in(held_out).to_numpy()):
            found += _counts(data.counts, rows, *ours.traffic_at(data.counts), use)
    return found


def common_part(flows: Floats, others: Floats) -> float:
    """Return the CPC: the sum over pairs of zones of the smaller of two shares of commuters."""
    return float(np.minimum(flows / flows.sum(), others / others.sum()).sum())


def pooled(observed: Breakdown, counts: Floats, weight: Floats, purpose: str) -> Floats:
    """Add up the rows of one purpose. A row for every zone stands for the zones' own."""
    rows = (np.array(observed.purpose) == purpose) & (weight > 0)
    whole = rows & (observed.zone == EVERY_ZONE)
    return counts[whole if whole.any() else rows].sum(axis=0)


def _flows(
    ours: Tallies, data: LocalData, origins: Bools, zones: Ints, use: Use, measure: str
) -> Iterator[Check]:
    """`zones` are the destinations that count."""
    assert data.commutes is not None
    share = data.share_on_map
    homes = np.flatnonzero((origins & (share >= WHOLE))[:-2])

    def matrix(flows: pl.DataFrame) -> Floats:
        flows = flows.filter(pl.col("origin").is_in(homes), pl.col("destination").is_in(zones))
        cell = np.searchsorted(homes, flows["origin"]) * len(zones) + np.searchsorted(
            zones, flows["destination"]
        )
        return (
            np.bincount(cell, flows["count"], len(homes) * len(zones)).reshape(len(homes), len(zones)) * 1.0
        )

    days = ours.commutes.select("destination", origin="zone", count=1 / pl.len().over("person_id"))
    simulated, observed = matrix(days), matrix(data.commutes) * share[homes, None]
    if simulated.any() and observed.any():
        sample = np.random.default_rng(0).multinomial(
            max(round(simulated.sum()), 1), observed.ravel() / observed.sum(), _RESAMPLES
        )
        own_zone = [100 * float(it[homes[:, None] == zones].sum() / it.sum()) for it in (simulated, observed)]
        yield Check(
            "commutes",
            use,
            measure,
            common_part(simulated, observed),
            common_part(np.ones(observed.shape), observed),
            "equal flows",
            float(np.mean([common_part(it, observed.ravel()) for it in sample])),
            {"% in the home zone": (own_zone[0], own_zone[1])},
        )


def _shares(
    name: str, use: Use, observed: Breakdown, simulated: Floats, weight: Floats, borrowed: Floats
) -> Iterator[Check]:
    """`weight` is how much of each row's zone is on the map, and 0 for a row that is left out."""
    theirs, dice = observed.counts * weight[:, None], np.random.default_rng(0)

    def gap(counts: Floats | Ints, true: Floats) -> float:
        return 100 * float(
            np.abs(counts / counts.sum(axis=-1, keepdims=True) - true / true.sum()).max(axis=-1).mean()
        )

    def by_chance(counts: Floats, true: Floats) -> float:
        sample = 1 / (1 / counts.sum() + 1 / true.sum())
        return gap(dice.multinomial(max(round(sample), 1), true / true.sum(), _RESAMPLES), true)

    for purpose in dict.fromkeys(observed.purpose):
        ours, true = (pooled(observed, it, weight, purpose) for it in (simulated, theirs))
        if not (ours.any() and true.any()):
            continue
        what = "worst gap" + f" for {purpose}" * (purpose != EVERY)
        shares = zip(observed.classes, 100 * ours / ours.sum(), 100 * true / true.sum(), strict=True)
        figures = {f"% {label}": (float(here), float(there)) for label, here, there in shares}
        yield Check(
            name,
            use,
            f"{what}, points",
            gap(ours, true),
            gap(borrowed, true),
            "the profile's survey",
            by_chance(ours, true),
            figures,
        )
        rows = np.flatnonzero(
            (np.array(observed.purpose) == purpose)
            & (observed.zone >= 0)
            & theirs.any(axis=1)
            & simulated.any(axis=1)
        )
        if len(rows) > 1:
            each = [
                (gap(simulated[it], theirs[it]), gap(true, theirs[it]), by_chance(simulated[it], theirs[it]))
                for it in rows
            ]
            score, baseline, floor = np.average(each, axis=0, weights=theirs[rows].sum(axis=1)).tolist()
            yield Check(name, use, f"{what} in a zone, points", score, baseline, "all zones alike", floor)


def _borrowed(observed: Breakdown, profile: Profile) -> Floats:
    """Return the shares that the profile's survey has, or else equal ones."""
    survey, day = profile.observed.get("weekday"), profile.days.get("weekday")
    if observed.edges_m is None:
        modes = survey.aggregates.modes.get("all", {}) if survey else {}
        return np.array([modes.get(it, 0) + 1e-9 for it in observed.classes])
    if not day:
        return np.ones(len(observed.classes))
    bands = day.distance_m.matrix(["work" if observed.of_commutes else ""], 1, DISTANCES_M.labels)[0]
    edges_m = observed.edges_m * (DETOUR if observed.of_commutes else 1)
    return np.diff(np.interp(edges_m, DISTANCES_M.edges, np.append(0, bands.cumsum()[:-1])), append=1) + 1e-9


def _trips(ours: Tallies, observed: float, profile: Profile, use: Use) -> Check:
    each, survey = ours.trips_a_person, profile.observed.get("weekday")
    borrowed, error = survey.aggregates.trips_per_day if survey else 0, each.std() / np.sqrt(len(each))
    off = (
        float(100 * abs(it) / observed) for it in (each.mean() - observed, borrowed - observed, 0.8 * error)
    )
    figures = {"trips a person": (float(each.mean()), observed)}
    return Check(
        "trips_a_person", use, "% off", next(off), next(off), "the profile's survey", next(off), figures
    )


def _boardings(ours: Tallies, counted: pl.DataFrame, use: Use) -> Check:
    (simulated, riders), observed = ours.boardings_at(counted), counted["count"].to_numpy()

    def percent(squares: Floats) -> float:
        return float(100 * np.sqrt(squares.mean()) / max(observed.mean(), 1e-9))

    names = (f"{kind} {name}" for kind, name in counted.select("kind", "name").rows())
    return Check(
        "boardings",
        use,
        "RMSE, % of the mean",
        percent((simulated - observed) ** 2),
        percent((observed - observed.mean()) ** 2),
        "all alike",
        percent(observed * simulated.sum() / max(riders.sum(), 1)),
        dict(zip(names, zip(simulated.tolist(), observed.tolist(), strict=True), strict=True)),
    )


def _counts(counts: Counts, rows: Bools, simulated: Floats, variance: Floats, use: Use) -> Iterator[Check]:
    observed, dice = counts.table["vehicles"].to_numpy(), np.random.default_rng(0)
    by_chance = (observed + np.sqrt(variance) * dice.normal(size=(_RESAMPLES, len(observed)))).clip(min=0)
    names = [
        " ".join([name, *[direction] * bool(direction), *[f"at {hour}:00"] * (hour != ALL_DAY)])
        for name, hour, direction in counts.table.filter(rows).select("name", "hour", "direction").rows()
    ]
    figures = dict(
        zip(names, zip(simulated[rows].round().tolist(), observed[rows].tolist(), strict=True), strict=True)
    )
    measures: dict[str, Callable[[Floats], Floats]] = {
        "RMSE, % of the mean": lambda it: (
            100 * np.sqrt(((it - observed)[..., rows] ** 2).mean(axis=-1)) / max(observed[rows].mean(), 1e-9)
        ),
        "mean GEH": lambda it: counts.geh(it)[..., rows].mean(axis=-1),
        f"% with a GEH under {_GOOD_GEH}": lambda it: (
            100 * (counts.geh(it)[..., rows] < _GOOD_GEH).mean(axis=-1)
        ),
    }
    for number, (measure, of) in enumerate(measures.items()):
        score, naive, floor = (
            float(np.mean(of(it))) for it in (simulated, 0 * observed + observed[rows].mean(), by_chance)
        )
        yield Check("counts", use, measure, score, naive, "all alike", floor, {} if number else figures)

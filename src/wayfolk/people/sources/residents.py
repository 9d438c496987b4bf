"""Draw residents from a profile and house them, in keeping with the zones if there are any."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy.special import softmax

from wayfolk.city.land_use.places import Places
from wayfolk.city.land_use.zones import Zones
from wayfolk.core import keyed
from wayfolk.core.arrays import Floats, Ints, Keys, group_offsets, is_first, spread, sum_within
from wayfolk.core.vocabulary import Activity, Occupation
from wayfolk.people.profile import Households
from wayfolk.people.sources.roster import Members, Roster, draw_members

_POOL_HOUSEHOLDS = 5000
_NEWTON_STEPS = 30
_SILVER = 2**0.5 - 1  # Homes are drawn in golden steps, and kinds of household must not keep pace with them.
_STIFFNESS = 2e-3  # Keeps the weights finite where no mix of households can meet a zone's totals.


def draw_residents(
    count: int, tables: Households, places: Places, zones: Zones | None, *, seed: int, bicycle_share: float
) -> Roster:
    """The first people are the same whatever the count. The last household may be cut short."""
    keys, homes = keyed.key(seed, "household", np.arange(count)), places.serving(Activity.HOME)
    homes = homes[~places.outside[homes]]
    weight = places.size(Activity.HOME)[homes]
    if zones is None:
        members = draw_members(keys, tables, bicycle_share=bicycle_share)[:count]
        return Roster(members, homes[keyed.pick(keyed.key(keys, "home"), weight)][members.household])

    pool = draw_members(keyed.key("pool", np.arange(_POOL_HOUSEHOLDS)), tables, bicycle_share=bicycle_share)
    kinds, kind, frequency = np.unique(_tallies(pool, zones), axis=0, return_inverse=True, return_counts=True)
    # The last row is for homes in no zone, which keep the profile's mix.
    mix = np.vstack([_balanced_mix(kinds, frequency, zones), frequency / frequency.sum()])
    order = np.argsort(places.zone[homes], kind="stable")
    homes, households = homes[order], (weight / (mix @ kinds[:, 0])[places.zone[homes]])[order].cumsum()
    # Evenly spread draws fill each zone closely to its total, however many are made.
    turn = keyed.evenly(keyed.key(seed, "homes"), np.arange(count))
    home = homes[np.searchsorted(households, turn * households[-1], side="right")]
    members = _copies(pool, _pick_households(keys, mix, places.zone[home], kind.ravel()))[:count]
    return Roster(members, home[members.household])


def zones_table(
    zones: Zones, members: Members, places: Places, home: Ints, work: Ints, weight: float
) -> pl.DataFrame:
    """Put the residents' totals beside each zone's own, and list the totals that had to be borrowed."""

    def total(place: Ints, values: Floats | Ints) -> Floats:
        return weight * sum_within(places.zone[place] + 1, values, len(zones) + 1)[1:]

    simulated = {
        "population": total(home, np.ones(len(home))),
        "jobs": total(work[work >= 0], np.ones(len(work))[work >= 0]),
        "cars": total(home, members.cars * is_first(members.household)),
        "workers": total(home, _is_a_worker(members)),
    } | {name: total(home, _is_aged(members, ages)) for name, ages in zones.age_groups.items()}
    sources = {
        "population": "the map",
        "jobs": "the map",
    } | dict.fromkeys(("cars", "workers", "ages"), "the profile")
    given = zones.table.with_columns(ages=pl.coalesce(*zones.age_groups, pl.lit(None)))
    borrowed = (
        pl.when(pl.col(name).is_null()).then(pl.lit(f"{name} from {source}"))
        for name, source in sources.items()
    )
    return given.with_columns(
        **{f"simulated_{name}": values for name, values in simulated.items()},
        borrowed=pl.concat_list(borrowed).list.drop_nulls(),
    ).drop("ages")


def _is_a_worker(members: Members) -> Ints:
    return 1 * np.isin(members.occupation, (Occupation.FULL_TIME, Occupation.PART_TIME))


def _is_aged(members: Members, ages: tuple[int, int]) -> Ints:
    return 1 * ((ages[0] <= members.age) & (members.age <= ages[1]))


def _tallies(pool: Members, zones: Zones) -> Floats:
    """Return each household's people, its cars, its workers and its people in each age group."""
    columns = [np.ones(len(pool)), pool.cars * is_first(pool.household), _is_a_worker(pool)]
    columns += [_is_aged(pool, ages) for ages in zones.age_groups.values()]
    return np.column_stack([sum_within(pool.household, column, _POOL_HOUSEHOLDS) for column in columns])


def _balanced_mix(kinds: Floats, frequency: Ints, zones: Zones) -> Floats:
    """Return, for each zone, the mix of household kinds nearest to the profile's that has the zone's ratios.

    This is entropy balancing, solved for all zones at once by Newton's method.
    """
    totals = zones.table.select("cars", "workers", *zones.age_groups).to_numpy().astype(np.float64)
    # Surveys leave out the youngest children, so an age group that no household has cannot be met.
    unknown = kinds[:, 1:].sum(axis=0) == 0
    people = zones.table["population"].to_numpy() - np.nansum(totals[:, 2:][:, unknown[2:]], axis=1)
    ratio = totals / np.where(people > 0, people, np.nan)[:, None]
    excess = np.nan_to_num(kinds[:, 1:] - ratio[:, None] * kinds[:, :1]) * ~unknown
    tilt = np.zeros(ratio.shape)
    for _ in range(_NEWTON_STEPS):
        mix = softmax(np.log(frequency) + np.einsum("zkc,zc->zk", excess, tilt), axis=1)
        mean = np.einsum("zk,zkc->zc", mix, excess)
        centred = excess - mean[:, None]
        curvature = (centred * mix[..., None]).swapaxes(1, 2) @ centred + _STIFFNESS * np.eye(len(unknown))
        step = np.linalg.solve(curvature, (mean + _STIFFNESS * tilt)[..., None])[..., 0]
        tilt -= step / np.abs(step).max(axis=1, keepdims=True).clip(min=1)
    return mix


def _pick_households(keys: Keys, mix: Floats, zone: Ints, kind_of_household: Ints) -> Ints:
    kind, by_zone = np.zeros(len(keys), dtype=np.int64), np.argsort(zone, kind="stable")
    for rows in np.split(by_zone, np.flatnonzero(is_first(zone[by_zone])))[1:]:
        total, draws = (
            mix[zone[rows[0]]].cumsum(),
            keyed.evenly(keyed.key(keys[rows[0]], "kind"), np.arange(len(rows)), _SILVER),
        )
        kind[rows] = np.searchsorted(total, draws * total[-1], side="right")
    offsets = group_offsets(np.sort(kind_of_household), mix.shape[1])
    nth = (keyed.uniform(keyed.key(keys, "which")) * np.diff(offsets)[kind]).astype(np.int64)
    return np.argsort(kind_of_household, kind="stable")[offsets[kind] + nth]


def _copies(pool: Members, households: Ints) -> Members:
    offsets = group_offsets(pool.household, _POOL_HOUSEHOLDS)
    household, rows = spread(offsets[households], np.diff(offsets)[households])
    return replace(pool[rows], household=household)

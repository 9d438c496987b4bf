"""Share out the floor of a map's buildings among its homes, its workplaces and the places that it names."""

import numpy as np
import polars as pl
import shapely
from scipy.spatial import KDTree

from wayfolk.city.osm.place_tags import HOME_STOREYS, TALL, WORKPLACE_FLOOR_M2
from wayfolk.core.arrays import Bools, Ints, sum_within
from wayfolk.core.geo import to_xyz

HOME, UNKNOWN = "home", "yes"
"""Uses of a building, besides those of `WORKPLACE_FLOOR_M2`."""

_SMALLEST_M2, _LARGEST_HOUSE_M2 = 30.0, 500.0
_LARGEST_TENANT = 10.0
"""A place that is only a point takes no more of its building than so many times its usual floor."""
_WITH_WINGS = ("hospital", "university", "college")
"""On such a site, a place of the same kind is a part of it. On any other, only one without a name is."""
_BUILT_UP = 0.2
"""The share of a site for work that is taken to be built on, where the map shows no building there."""


def with_floor_areas(features: pl.DataFrame) -> pl.DataFrame:
    """Add each feature's `floor_m2`, null where nothing tells, and the `use` of what is no named place.

    A place that is a point takes its part of the building around it. One that is a site, such as a hospital,
    takes the buildings on it. Whatever floor is left is a home or a workplace.
    """
    area_m2, count = features["area_m2"].to_numpy(), features.height
    is_place, is_building, has_land_use = (
        features[name].is_not_null().to_numpy() for name in ("category", "building", "land_use")
    )
    usual_m2 = features["usual_m2"].fill_null(0).to_numpy()
    is_building, is_tenant = is_building & (area_m2 > 0), (usual_m2 > 0) & (area_m2 == 0)
    is_site = (area_m2 > 0) & ~is_building & ((usual_m2 > 0) | (has_land_use & ~is_place))

    site = _around(features, is_site, is_building | is_tenant)
    on_site = features.select(pl.coalesce("category", "land_use")).to_series().gather(site.clip(min=0))
    on_site, category = on_site.set(pl.Series(site < 0), None), pl.col("category")
    is_a_wing = ((category == on_site) & (pl.col("name").is_null() | category.is_in(_WITH_WINGS))).fill_null(
        False
    )
    features = _with_use(features, on_site).with_columns(pl.when(~is_a_wing).then(category))
    is_place = features["category"].is_not_null().to_numpy()
    is_tenant &= is_place
    floor_m2 = area_m2 * features["storeys"].to_numpy() * is_building

    host = _around(features, is_building & ~is_place & _is_near(features, is_tenant), is_tenant)
    tenant, host = np.flatnonzero(host >= 0), host[host >= 0]
    has_every_storey = features["category"].is_in(list(TALL)).fill_null(False).to_numpy()[tenant]
    share_m2 = np.where(has_every_storey, floor_m2[host], area_m2[host]) / np.bincount(host)[host]
    floor_m2[tenant] = np.minimum(share_m2, _LARGEST_TENANT * usual_m2[tenant])
    floor_m2 -= sum_within(host, floor_m2[tenant], count)

    is_taken = (site >= 0) & is_place[site] & ~is_place & features["use"].ne_missing(HOME).to_numpy()
    floor_m2 += sum_within(site[is_taken], floor_m2[is_taken], count)
    is_bare = is_site & ~is_place & ~np.isin(np.arange(count), site)
    floor_m2 = np.where(is_bare, _BUILT_UP * area_m2, floor_m2 * ~is_taken)
    return features.with_columns(floor_m2=pl.Series(floor_m2).set(pl.Series(floor_m2 < _SMALLEST_M2), None))


def _with_use(features: pl.DataFrame, site: pl.Series) -> pl.DataFrame:
    """Give buildings a `use` and their `storeys`. One of no stated kind goes by its site or size."""
    kind, area_m2, storeys = pl.coalesce("building", "land_use"), pl.col("area_m2"), pl.col("storeys")
    is_unknown = kind == UNKNOWN
    could_be_lived_in = (area_m2 <= _LARGEST_HOUSE_M2) | (pl.col("has_address") & (storeys > 2))
    use = (
        pl.when(kind.is_in(list(HOME_STOREYS)) | (is_unknown & site.is_null() & could_be_lived_in))
        .then(pl.lit(HOME))
        .when(is_unknown)
        .then(site.fill_null(UNKNOWN))
        .when(kind.is_in(list(WORKPLACE_FLOOR_M2)))
        .then(kind)
    )
    usual = pl.coalesce(
        *(it.replace_strict(TALL, default=None) for it in (pl.col("category"), site, kind)),
        kind.replace_strict(HOME_STOREYS, default=None),
        pl.when((use == HOME) & pl.col("category").is_null()).then(2.0).otherwise(1.0),
    )
    return features.with_columns(use=use, storeys=pl.coalesce(storeys, usual))


def _is_near(features: pl.DataFrame, is_point: Bools) -> Bools:
    """Mark the outlines that could hold one of these points, since a city has too many to make shapes of."""
    xyz = to_xyz(features["lon"].to_numpy(), features["lat"].to_numpy())
    corner = to_xyz(*(features[name].list.max().to_numpy() for name in ("outline_lon", "outline_lat")))
    return KDTree(xyz[is_point]).query(xyz)[0] <= np.linalg.norm(corner - xyz, axis=1)


def _around(features: pl.DataFrame, is_outer: Bools, is_inner: Bools) -> Ints:
    """Return for each inner feature the smallest outer one that holds its middle, and otherwise -1."""
    outer = np.flatnonzero(is_outer & (features["outline_lon"].list.len() > 3).to_numpy())
    inner, around = np.flatnonzero(is_inner), np.full(features.height, -1)
    if len(outer) and len(inner):
        corners = features[outer].select("outline_lon", "outline_lat").with_row_index()
        corners = corners.explode("outline_lon", "outline_lat", empty_as_null=False)
        shapes = shapely.polygons(shapely.linearrings(corners.drop("index"), indices=corners["index"]))
        middles = shapely.points(features.select("lon", "lat").to_numpy()[inner])
        shape, middle = shapely.STRtree(middles).query(shapes, predicate="intersects")
        order = np.argsort(-shapely.area(shapes)[shape], kind="stable")
        around[inner[middle[order]]] = outer[shape[order]]
    return around

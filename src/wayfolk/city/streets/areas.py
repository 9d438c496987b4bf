"""Straight paths across squares, platforms and piers, between the points where streets meet their outline."""

import numpy as np
import polars as pl
import shapely

from wayfolk.city.osm.reader import Ways
from wayfolk.core.arrays import is_first

_MOST_ENTRANCES = 16


def paths_across(ways: Ways, nodes: pl.DataFrame) -> pl.DataFrame:
    """Return more rows for `nodes`: a piece of two for each path that stays inside its area."""
    is_area = pl.col("rules").is_in([number for number, rules in enumerate(ways.rules) if rules.is_area])
    areas = ways.table.with_row_index("row").filter(is_area).select(pl.col("row").cast(pl.Int64), "id")
    is_ring = (pl.col("node_id").first() == pl.col("node_id").last()) & (pl.len() > 3)
    shared = nodes.join(areas, on="row", how="anti")["node_id"]
    outlines = nodes.join(areas, on="row", maintain_order="left").filter(is_ring.over("piece"))
    outlines = outlines.with_columns(
        is_entrance=pl.col("node_id").is_in(shared.implode()) | (pl.col("id").n_unique().over("node_id") > 1)
    ).with_columns(is_entrance=pl.col("is_entrance") & pl.col("node_id").is_first_distinct().over("id"))
    outlines = outlines.filter(pl.col("is_entrance").sum().over("id") > 1)

    points, piece = outlines.select("lon", "lat").to_numpy(), outlines["piece"].to_numpy()
    is_entrance, ends = outlines["is_entrance"].to_numpy(), [np.zeros((0, 2), dtype=np.int64)]
    for rows in outlines.with_row_index().group_by("id", maintain_order=True).agg("index")["index"]:
        rows = rows.to_numpy().astype(np.int64)
        area = shapely.build_area(
            shapely.multilinestrings(
                shapely.linestrings(points[rows], indices=np.cumsum(is_first(piece[rows])) - 1)
            )
        )
        entrances = rows[is_entrance[rows]]
        entrances = entrances[:: -(-len(entrances) // _MOST_ENTRANCES)]
        pairs = entrances[np.column_stack(np.triu_indices(len(entrances), 1))]
        shapely.prepare(area)
        ends.append(pairs[shapely.contains(area, shapely.linestrings(points[pairs]))])
    paths = outlines[np.concatenate(ends).ravel()].select(nodes.columns)
    return paths.with_columns(piece=-1 - np.arange(paths.height) // 2)

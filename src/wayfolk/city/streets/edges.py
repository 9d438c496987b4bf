"""Cut ways into edges between junctions.

Edge `e` is the arcs `2 * e`, forward, and `2 * e + 1`, backward.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from wayfolk.city.osm.conditions import Rule
from wayfolk.city.osm.reader import Ways
from wayfolk.city.osm.street_tags import Level, Road
from wayfolk.city.streets.areas import paths_across
from wayfolk.core.arrays import Batch, Bools, Floats, Ints, is_first, is_last, offsets_of, spread
from wayfolk.core.clock import MINUTE_S
from wayfolk.core.errors import InputError
from wayfolk.core.geo import Lines
from wayfolk.core.problems import Problems

_FERRY_WAIT_S = 10 * MINUTE_S


@dataclass(frozen=True)
class Edges(Batch):
    tail: Ints
    head: Ints
    way: Ints
    road: Ints
    level: Ints
    access: Ints
    """Forward and backward, a mask of those who may pass at some time."""
    limit_kmh: Floats
    """Forward and backward, the highest at any time."""
    lanes: Ints
    """Forward and backward, as are the next two: those that are open to all traffic."""
    has_bus_lane: Bools
    has_signal: Bools
    """Along it or at its end."""
    is_roundabout: Bools
    cycling_weight: Floats
    """What a minute on it is to a cyclist. Only a scenario makes it less than 1."""


class Cut(NamedTuple):
    edges: Edges
    lines: Lines
    node_ids: Ints
    """Of each junction."""
    timed: list[tuple[int, Rule]]
    """The arcs whose rules change with the time."""


def cut_ways(ways: Ways, *, file: str, problems: Problems) -> Cut:
    """Cut ways at their junctions and barriers, and wherever the extract lacks a node."""
    way, missing = ways.nodes["row"].to_numpy(), ways.nodes["lon"].is_null().to_numpy()
    clipped = ways.table["id"].gather(np.unique(way[missing]))
    problems.add(file, "streets with missing nodes were split at the gap", len(clipped), clipped)
    nodes = ways.nodes.with_columns(piece=np.cumsum(is_first(way) | missing)).filter(~missing)
    nodes = _with_barrier_edges(pl.concat([nodes, paths_across(ways, nodes)]), list(ways.barriers))

    way, node_id, lon, lat, piece, barrier = (column.to_numpy() for column in nodes)
    node_ids, node, uses = np.unique(node_id, return_inverse=True, return_counts=True)
    cuts = np.flatnonzero(is_first(piece) | is_last(piece) | (uses[node] > 1) | (barrier >= 0))
    same_piece = piece[cuts[:-1]] == piece[cuts[1:]]
    starts, ends = cuts[:-1][same_piece], cuts[1:][same_piece]
    if not len(starts):
        raise InputError(
            f"{file} has streets but not their nodes. Export it again with the nodes included; "
            "in Overpass, end the query with `(._;>;); out;` or `out geom;`."
        )
    junctions, junction = np.unique(np.concatenate([node[starts], node[ends]]), return_inverse=True)
    tail, head = junction.astype(np.int32).reshape(2, -1)
    _, points = spread(starts, ends - starts + 1)
    lines = Lines.of(ends - starts + 1, lon[points], lat[points])

    on_barrier = np.where(barrier[starts] == barrier[ends], barrier[starts], -1)
    on_barrier[(node_id[starts] < 0) & (node_id[ends] < 0)] = -1  # A ring from a barrier and back to it.
    signals = offsets_of(np.isin(node_id, ways.signals))
    has_signal = np.column_stack([signals[ends + 1] > signals[starts + 1], signals[ends] > signals[starts]])
    edges, timed = _with_rules(ways, tail, head, way[starts].astype(np.int32), on_barrier, has_signal)
    _time_ferries(ways, edges, lines.length_m, file, problems)
    return Cut(edges, lines, node_ids[junctions], timed)


def _with_barrier_edges(nodes: pl.DataFrame, barriers: list[int]) -> pl.DataFrame:
    """Put a new node before and after each barrier, on the same spot, with a negative id.

    The edges between them have no length and carry the barrier's rule, so searches know nothing of barriers.
    """
    barrier = nodes["node_id"].replace_strict(
        barriers, range(len(barriers)), default=-1, return_dtype=pl.Int64
    )
    piece, is_barrier = nodes["piece"].to_numpy(), barrier.to_numpy() >= 0
    before, after = is_barrier & ~is_first(piece), is_barrier & ~is_last(piece)
    row, step = spread(-before.astype(np.int64), 1 + before + after)
    node_id = np.where(step == 0, nodes["node_id"].to_numpy()[row], -1 - np.arange(len(row)))
    return nodes.with_columns(barrier=barrier)[row].with_columns(node_id=node_id)


def _with_rules(
    ways: Ways, tail: Ints, head: Ints, way: Ints, barrier: Ints, has_signal: Bools
) -> tuple[Edges, list[tuple[int, Rule]]]:
    number = ways.table["rules"].to_numpy()[way]
    road, level = np.array([(it.road, it.level) for it in ways.rules], dtype=np.int8)[number].T.copy()
    level[barrier >= 0] = Level.CLOSED_IN

    along = [rule for it in ways.rules for rule in (it.forward, it.backward)]
    rules = [*along, *ways.barriers.values()]
    ever, varies = np.array([it.ever for it in rules], np.int8), np.array([it.varies for it in rules])
    of_way = 2 * number[:, None] + np.arange(2)
    of_arc = np.where(barrier[:, None] >= 0, len(along) + barrier[:, None], of_way)
    limit_kmh = np.array([max(it.limit_kmh) for it in along], dtype=np.float64)[of_way]
    timed = [(arc, rules[of_arc.flat[arc]]) for arc in np.flatnonzero(varies[of_arc]).tolist()]
    lanes, has_bus_lane, is_roundabout = (
        np.array(column)[number] for column in zip(*(it.lanes for it in ways.rules), strict=True)
    )
    layout = lanes.astype(np.int8), has_bus_lane, has_signal, is_roundabout, np.ones(len(way), np.float32)
    return Edges(tail, head, way, road, level, ever[of_way] & ever[of_arc], limit_kmh, *layout), timed


def _time_ferries(ways: Ways, edges: Edges, length_m: Floats, file: str, problems: Problems) -> None:
    """Set the speed of each car ferry so that it takes the time of the crossing and of a wait."""
    ferries = np.unique(edges.way[(edges.road == Road.FERRY) & edges.access.any(axis=1)])
    for way in ferries.tolist():
        its, stated_s = edges.way == way, ways.rules[ways.table["rules"][way]].duration_s
        metres = max(length_m[its].sum(), 1)
        crossing_s = stated_s or 3.6 * metres / edges.limit_kmh[its].max()
        edges.limit_kmh[its] = 3.6 * metres / (crossing_s + _FERRY_WAIT_S)
    message = (
        f"ferries that carry cars were assumed to come after a wait of {_FERRY_WAIT_S // MINUTE_S} minutes"
    )
    problems.add(file, message, len(ferries), ways.table["id"].gather(ferries))

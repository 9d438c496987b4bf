"""The street network: edges between junctions, and who may use each."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from wayfolk.city.osm.reader import Ways
from wayfolk.city.osm.street_tags import Access
from wayfolk.core.arrays import Batch, Bools, Floats, Ints, is_first, is_last, spread
from wayfolk.core.errors import InputError
from wayfolk.core.geo import Extent, Lines
from wayfolk.core.modes import Mode
from wayfolk.core.problems import Problems

STREET_MODES = (Mode.WALK, Mode.BICYCLE, Mode.CAR)

# A bicycle can be pushed wherever one may walk.
_FLAGS = {
    Mode.WALK: (Access.WALK, Access.WALK),
    Mode.BICYCLE: (Access.CYCLE_FORWARD | Access.WALK, Access.CYCLE_BACKWARD | Access.WALK),
    Mode.CAR: (Access.DRIVE_FORWARD, Access.DRIVE_BACKWARD),
}


@dataclass(frozen=True)
class Edges(Batch):
    tail: Ints
    head: Ints
    way: Ints
    road: Ints
    access: Ints
    limit_kmh: Floats


@dataclass(frozen=True)
class Streets:
    junctions: int
    edges: Edges
    lines: Lines
    """The course of each edge, from tail to head."""
    connected: Ints
    """For each edge, a bit mask of the modes whose main network it belongs to."""
    ways: pl.DataFrame
    """The id, name and ref of each way."""

    @property
    def extent(self) -> Extent:
        return Extent.around(self.lines.lon, self.lines.lat)

    def open_to(self, mode: Mode) -> tuple[Bools, Bools]:
        """Mark the edges that a mode can use forward and backward, and can both reach and leave."""
        connected = self.connected & mode.bit != 0
        forward, backward = _allowed(self.edges, mode)
        return forward & connected, backward & connected


def build_streets(ways: Ways, *, file: str, problems: Problems) -> Streets:
    """Cut ways into edges at their junctions, and wherever the extract lacks a node."""
    way, missing = ways.nodes["row"].to_numpy(), ways.nodes["lon"].is_null().to_numpy()
    clipped = ways.table["id"].gather(np.unique(way[missing]))
    problems.add(file, "streets with missing nodes were split at the gap", len(clipped), clipped)

    piece = np.cumsum(is_first(way) | missing)[~missing]
    way, node_id, lon, lat = (column.to_numpy() for column in ways.nodes.filter(~missing))
    _, node, uses = np.unique(node_id, return_inverse=True, return_counts=True)
    cuts = np.flatnonzero(is_first(piece) | is_last(piece) | (uses[node] > 1))
    same_piece = piece[cuts[:-1]] == piece[cuts[1:]]
    starts, ends = cuts[:-1][same_piece], cuts[1:][same_piece]
    if not len(starts):
        raise InputError(f"{file} has streets but not their nodes. Export it again with the nodes included.")

    junction_ids, junction = np.unique(np.concatenate([node[starts], node[ends]]), return_inverse=True)
    tail, head = junction.astype(np.int32).reshape(2, -1)
    rules = (column.to_numpy()[way[starts]] for column in ways.table.select("road", "access", "limit_kmh"))
    edges = Edges(tail, head, way[starts].astype(np.int32), *rules)
    _, points = spread(starts, ends - starts + 1)
    lines = Lines.of(ends - starts + 1, lon[points], lat[points])

    connected = np.zeros(len(edges), dtype=np.int8)
    for mode in STREET_MODES:
        in_main_network = _main_network(edges, len(junction_ids), lines.length_m, mode)
        connected[in_main_network] |= mode.bit
        cut_off = np.logical_or(*_allowed(edges, mode)) & ~in_main_network
        islands = ways.table["id"].gather(np.unique(way[starts][cut_off]))
        message = f"streets cut off from the main {mode.label} network are not used by that mode"
        problems.add(file, message, len(islands), islands)
    if not (connected & Mode.WALK.bit).any():
        raise InputError(f"{file} has no street that can be walked. Give an extract with all highway ways.")
    return Streets(len(junction_ids), edges, lines, connected, ways.table.select("id", "name", "ref"))


def _allowed(edges: Edges, mode: Mode) -> tuple[Bools, Bools]:
    forward, backward = _FLAGS[mode]
    return edges.access & forward.value != 0, edges.access & backward.value != 0


def _main_network(edges: Edges, junctions: int, length_m: Floats, mode: Mode) -> Bools:
    """Mark the edges of the strongly connected component with the most street in it."""
    forward, backward = _allowed(edges, mode)
    tails = np.concatenate([edges.tail[forward], edges.head[backward]])
    heads = np.concatenate([edges.head[forward], edges.tail[backward]])
    graph = coo_array((np.ones(len(tails)), (tails, heads)), shape=(junctions, junctions))
    _, component = connected_components(graph, connection="strong")
    inside = (forward | backward) & (component[edges.tail] == component[edges.head])
    main = np.bincount(component[edges.tail], weights=length_m * inside).argmax()
    return inside & (component[edges.tail] == main)

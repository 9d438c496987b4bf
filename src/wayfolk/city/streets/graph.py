"""The street network: edges between junctions, and who may use each."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from wayfolk.city.osm.access import CYCLE, DRIVE, PUSH, WALK
from wayfolk.city.osm.reader import Ways
from wayfolk.city.osm.street_tags import Road
from wayfolk.city.streets.arcs import Arcs, TimedArcs, build_arcs
from wayfolk.city.streets.components import find_banks, main_networks
from wayfolk.city.streets.edges import Edges, cut_ways
from wayfolk.city.streets.restrictions import Links, find_bans
from wayfolk.core.arrays import Bools, Floats, Ints, best_within
from wayfolk.core.errors import InputError
from wayfolk.core.geo import Extent, Lines
from wayfolk.core.modes import Mode
from wayfolk.core.problems import Problems

STREET_MODES = (Mode.WALK, Mode.BICYCLE, Mode.CAR)
NEEDS = {Mode.WALK: WALK, Mode.BICYCLE: CYCLE | PUSH, Mode.CAR: DRIVE}
"""A mode may use an arc whose access has any of these bits."""

NO_STOPS = np.zeros((0, 2))


@dataclass(frozen=True)
class Streets:
    junctions: int
    edges: Edges
    lines: Lines
    """The course of each edge, from tail to head."""
    arcs: Arcs
    timed: TimedArcs
    bank: Ints
    """For each edge, the land that it is on. Only ferries join one to another."""
    connected: Ints
    """For each edge, a bit mask of the modes whose main network it belongs to at some time."""
    always_connected: Ints
    """The same for the streets that are open at all times, and for walkers in both directions."""
    ways: pl.DataFrame
    """The id, name and ref of each way."""
    neighbourhoods: pl.DataFrame
    """The name, lon and lat of each suburb, village and the like."""

    @cached_property
    def extent(self) -> Extent:
        on_land = np.repeat(self.edges.road != Road.FERRY, np.diff(self.lines.offsets))
        return Extent.around(self.lines.lon[on_land], self.lines.lat[on_land])

    @cached_property
    def junction_positions(self) -> Floats:
        """The longitude and latitude of each."""
        points, at = np.column_stack([self.lines.lon, self.lines.lat]), np.zeros((self.junctions, 2))
        at[self.edges.tail], at[self.edges.head] = (
            points[self.lines.offsets[:-1]],
            points[self.lines.offsets[1:] - 1],
        )
        return at

    def graph(self, usable: Bools, cost: Floats) -> csr_array:
        """Return these edges for SciPy, from tail to head. Of parallel ones, the cheapest counts."""
        tail, head, cost = self.edges.tail[usable], self.edges.head[usable], cost[usable]
        best = best_within(tail.astype(np.int64) * self.junctions + head, -cost)
        return csr_array((cost[best] + 1e-6, (tail[best], head[best])), shape=(self.junctions,) * 2)

    def open_to(self, mode: Mode, *, always: bool = False) -> tuple[Bools, Bools]:
        """Mark the edges that a mode can use forward and backward, and can both reach and leave."""
        connected = (self.always_connected if always else self.connected) & mode.bit != 0
        forward, backward = self.edges.access.T & NEEDS[mode] != 0
        return forward & connected, backward & connected

    def arcs_for(self, mode: Mode) -> Arcs:
        """No turn is banned on foot, so walkers need no copies."""
        if mode != Mode.WALK:
            return self.arcs
        head = np.column_stack([self.edges.head, self.edges.tail]).ravel()
        return replace(self.arcs[: len(head)], head=head)


def build_streets(ways: Ways, *, file: str, problems: Problems, ferry_stops: Floats = NO_STOPS) -> Streets:
    """`ferry_stops` are the (lon, lat) points where the timetable's ferries call."""
    problems.found += ways.problems
    cut = cut_ways(ways, file=file, problems=problems)
    links, edges = Links(cut), cut.edges
    arcs, timed = build_arcs(cut, links, find_bans(ways, cut, links, file=file, problems=problems))
    masks = np.zeros((2, len(edges)), dtype=np.int8)
    bank, names = find_banks(cut, ferry_stops), ways.table.select("id", "name", "ref")
    streets = Streets(
        len(cut.node_ids), edges, cut.lines, arcs, timed, bank, masks[0], masks[1], names, ways.neighbourhoods
    )

    for mode in STREET_MODES:
        ever, always = _connected_edges(streets, mode)
        streets.connected[ever] |= mode.bit
        streets.always_connected[always] |= mode.bit
        cut_off = (edges.access & NEEDS[mode]).any(axis=1) & (streets.connected & mode.bit == 0)
        islands = names["id"].gather(np.unique(edges.way[cut_off])).unique(maintain_order=True)
        message = f"streets cut off from the main {mode.label} network are not used by that mode"
        problems.add(file, message, len(islands), islands)
    if not (streets.connected & Mode.WALK.bit).any():
        raise InputError(f"{file} has no street that can be walked. Give an extract with all highway ways.")
    return streets


def _connected_edges(streets: Streets, mode: Mode) -> tuple[Ints, Ints]:
    """Return the edges of a mode's main networks at some time, and at all times."""
    arcs, timed, length_m = streets.arcs_for(mode), streets.timed, streets.lines.length_m
    is_open = arcs.access & NEEDS[mode] != 0
    ever = always = main_networks(arcs, is_open, length_m, streets.bank)
    stays_open = timed.narrowed(arcs.access, [rule.always for rule in timed.rules]) & NEEDS[mode] != 0
    if mode == Mode.WALK:
        stays_open = stays_open.reshape(-1, 2).all(axis=1).repeat(2)
    if (stays_open != is_open).any():
        always = main_networks(arcs, stays_open & ever, length_m, streets.bank)
    return arcs.original[ever] // 2, arcs.original[always] // 2

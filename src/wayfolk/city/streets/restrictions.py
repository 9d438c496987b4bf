"""Find the sequences of arcs that turn restrictions forbid."""

from collections.abc import Iterator
from functools import cache
from itertools import islice

import numpy as np

from wayfolk.city.osm.access import BY_CAR, DRIVE, EVERYONE
from wayfolk.city.osm.conditions import NO_LIMIT_KMH, Rule
from wayfolk.city.osm.reader import Restriction, Ways
from wayfolk.city.streets.edges import Cut
from wayfolk.core.arrays import Ints, group_offsets
from wayfolk.core.problems import Problems

Path = tuple[int, ...]
"""Arcs, each starting where the one before ends."""
Bans = dict[Path, list[Rule]]

_NO_CARS = Rule((), (EVERYONE & ~BY_CAR,), (NO_LIMIT_KMH,))
_MOST_STEPS = 2000
_TURN_DEGREES = {"left_turn": 90, "right_turn": -90, "straight_on": 0, "u_turn": 180}


class Links:
    """Which arcs follow which, looked up one at a time."""

    def __init__(self, cut: Cut) -> None:
        ends = np.column_stack([cut.edges.tail, cut.edges.head])
        self.tail, self.head, self.access = ends.ravel(), ends[:, ::-1].ravel(), cut.edges.access.ravel()
        self._leaving = _Groups(self.tail, len(cut.node_ids))
        self.after = cache(self._after)

    def _after(self, arc: int) -> list[int]:
        return self._leaving[self.head[arc]]


class _Groups:
    def __init__(self, group: Ints, groups: int) -> None:
        self._rows, self._offsets = np.argsort(group, kind="stable"), group_offsets(group, groups)

    def __getitem__(self, group: int) -> list[int]:
        return self._rows[self._offsets[group] : self._offsets[group + 1]].tolist()


def find_bans(ways: Ways, cut: Cut, links: Links, *, file: str, problems: Problems) -> Bans:
    if not ways.restrictions:
        return {}
    rows = {name: row for row, name in enumerate(ways.table["read_id"])}
    arcs_of_way = _Groups(cut.edges.way.repeat(2), ways.table.height)
    bans: Bans = {}
    unplaced = []
    for restriction in ways.restrictions:
        members = {
            role: [
                set(arcs_of_way[rows[name]]) if name in rows else set()
                for name in _members(restriction, "w", role)
            ]
            for role in ("from", "via", "to")
        }
        nodes = [int(name[1:]) for name in _members(restriction, "n", "via")]
        paths = [
            path
            for path in islice(_paths(links, members), _MOST_STEPS)
            if path and (members["via"] or not nodes or cut.node_ids[links.head[path[0]]] in nodes)
        ]
        if not paths:
            unplaced.append(restriction.id)
        for sign in restriction.signs:
            usable = [path for path in paths if all(links.access[arc] & sign.vehicle for arc in path)]
            meant = _as_signed(usable, sign.text, cut)
            for path in _departures(meant, links) if sign.text.startswith("only") else meant:
                bans.setdefault(path, []).append(sign.rule)
    message = "turn restrictions whose streets are missing, private or do not meet were left out"
    problems.add(file, message, len(unplaced), unplaced)
    for path in _u_turns(bans, links, {arc for arc, rule in cut.timed if not rule.always & DRIVE}):
        bans.setdefault(path, []).append(_NO_CARS)
    return bans


def _members(restriction: Restriction, kind: str, role: str) -> list[str]:
    return [name for name, its_role in restriction.members if name[0] == kind and its_role == role]


def _paths(links: Links, members: dict[str, list[set[int]]]) -> Iterator[Path | None]:
    """Follow the ways from `from`, over every `via` way, onto `to`. Yield a path or None at each step."""
    origins, via, goals = (set[int]().union(*members[role]) for role in ("from", "via", "to"))
    stack: list[Path] = [(arc,) for arc in sorted(origins)]
    while stack:
        path = stack.pop()
        yield None
        is_through = not any(way.isdisjoint(path[1:]) for way in members["via"])
        for arc in links.after(path[-1]):
            if arc in goals and is_through:
                yield (*path, arc)
            elif arc in via and arc not in path and arc ^ 1 not in path:
                stack.append((*path, arc))


def _as_signed(paths: list[Path], sign: str, cut: Cut) -> list[Path]:
    """A way that runs on through the junction gives several paths. Keep those that look like the sign."""
    degrees = _TURN_DEGREES.get(sign.partition("_")[2])
    if len(paths) < 2 or degrees is None:
        return paths
    turns = [np.angle(_heading(path[-1], cut) / -_heading(path[0] ^ 1, cut), deg=True) for path in paths]
    off = np.abs((np.array(turns) - degrees + 180) % 360 - 180)
    return [path for path, its in zip(paths, off, strict=True) if its < off.min() + 30]


def _heading(arc: int, cut: Cut) -> complex:
    """Return the direction in which an arc sets off, as east and north."""
    (lon, lat), (next_lon, next_lat) = cut.lines.points(arc // 2)[:: -1 if arc % 2 else 1][:2]
    return complex((next_lon - lon) * np.cos(np.radians(lat)), next_lat - lat) or 1


def _departures(paths: list[Path], links: Links) -> list[Path]:
    """Return every way of starting on one of these paths and then leaving them all."""
    kept = {path[:end] for path in paths for end in range(2, len(path) + 1)}
    starts = sorted({path[:end] for path in paths for end in range(1, len(path))})
    return [(*start, arc) for start in starts for arc in links.after(start[-1]) if (*start, arc) not in kept]


def _u_turns(bans: Bans, links: Links, sometimes_closed: set[int]) -> list[Path]:
    """A driver may turn round only at a junction of roads or at a dead end.

    A quickest path turns round only to get by a ban, so only the streets beyond those need the rule.
    """
    ahead = [arc for path in bans for before in path[:-1] for arc in links.after(before)]
    seen: set[int] = set()
    found: list[Path] = []
    while ahead:
        if (arc := ahead.pop()) in seen or not links.access[arc] & DRIVE:
            continue
        seen.add(arc)
        onward = [it for it in links.after(arc) if it != arc ^ 1 and links.access[it] & DRIVE]
        if len(onward) == 1 and onward[0] not in sometimes_closed and (arc, onward[0]) not in bans:
            ahead += onward
            if links.access[arc ^ 1] & DRIVE:
                found.append((arc, arc ^ 1))
    return found

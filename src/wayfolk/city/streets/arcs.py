"""The directed graph that paths are searched in, with turn restrictions built into its shape.

An arc that begins a banned sequence ends at a copy of its junction, which remembers the way there. The arcs
out of that copy are copies too, closed to whom the ban binds. So a plain search obeys every restriction.
"""

from dataclasses import dataclass

import numpy as np

from wayfolk.city.osm.conditions import Rule
from wayfolk.city.streets.edges import Cut
from wayfolk.city.streets.restrictions import Bans, Links, Path
from wayfolk.core.arrays import Batch, Ints


@dataclass(frozen=True)
class Arcs(Batch):
    """The two arcs of every edge, and then the copies."""

    tail: Ints
    head: Ints
    original: Ints
    access: Ints
    """Who may pass at some time."""


@dataclass(frozen=True)
class TimedArcs:
    """Each pair of an arc and a rule that changes with the time. An arc obeys all its rules."""

    arc: Ints
    rule: Ints
    rules: list[Rule]

    def narrowed(self, access: Ints, by_rule: list[int]) -> Ints:
        """Return the access of each arc when each rule lets through only these."""
        narrower, is_among = access.copy(), self.arc < len(access)
        masks = np.array(by_rule, dtype=access.dtype)[self.rule[is_among]]
        np.bitwise_and.at(narrower, self.arc[is_among], masks)
        return narrower


def build_arcs(cut: Cut, links: Links, bans: Bans) -> tuple[Arcs, TimedArcs]:
    starts = sorted({path[:end] for path in bans for end in range(1, len(path))})
    vertex = {path: len(cut.node_ids) + n for n, path in enumerate(starts)}

    def end_of(path: Path) -> int:
        return next((vertex[it] for it in _endings(path) if it in vertex), links.head[path[-1]])

    head = links.head.copy()
    timed, rule_of_arc = list(cut.timed), dict(cut.timed)
    copies: list[tuple[int, int, int, int]] = []
    for start in starts:
        if len(start) == 1:
            head[start[0]] = vertex[start]
        for arc in links.after(start[-1]):
            path, access = (*start, arc), links.access[arc]
            rules = [rule for ending in _endings(path) for rule in bans.get(ending, ())]
            for rule in [*rules, rule_of_arc[arc]] if arc in rule_of_arc else rules:
                access &= rule.ever
                if rule.varies:
                    timed.append((len(head) + len(copies), rule))
            copies.append((vertex[start], end_of(path), arc, access))

    plain = np.column_stack([links.tail, head, np.arange(len(head)), links.access])
    tail, head, original, masks = np.vstack([plain, np.reshape(copies, (-1, 4))]).T.astype(
        np.int32, order="C"
    )
    numbers = {rule: n for n, rule in enumerate(dict.fromkeys(rule for _, rule in timed))}
    pairs = np.array([(arc, numbers[rule]) for arc, rule in timed], dtype=np.int64).reshape(-1, 2)
    return Arcs(tail, head, original, masks.astype(np.int8)), TimedArcs(
        pairs[:, 0], pairs[:, 1], list(numbers)
    )


def _endings(path: Path) -> list[Path]:
    """Longest first."""
    return [path[start:] for start in range(len(path))]

"""Write small OpenStreetMap files. Positions are metres east and north of a spot in the Atlantic."""

import math
from xml.sax.saxutils import quoteattr

from wayfolk.core.geo import METRES_PER_DEGREE

WEST, SOUTH = -30.0, 10.0


def lon_lat(east_m, north_m=0):
    lon = WEST + east_m / (METRES_PER_DEGREE * math.cos(math.radians(SOUTH)))
    return round(lon, 7), round(SOUTH + north_m / METRES_PER_DEGREE, 7)


class Sketch:
    """Tags are keywords, with `__` for a colon. Ways that pass the same spot share its node."""

    def __init__(self):
        self._nodes, self._ways, self._relations = {}, [], []

    def node(self, spot, **tags):
        number, known = self._nodes.setdefault(spot, (len(self._nodes) + 1, {}))
        known.update(tags)
        return number

    def way(self, *spots, **tags):
        """A spot of None is a node that the extract lacks."""
        refs = "".join(f'<nd ref="{self.node(spot) if spot else 10**9}"/>' for spot in spots)
        self._ways.append(f'<way id="{len(self._ways) + 1}">{refs}{_tags(tags)}</way>')
        return len(self._ways)

    def street(self, *spots, **tags):
        return self.way(*spots, **{"highway": "residential"} | tags)

    def square(self, corner, side_m, **tags):
        x, y = corner
        return self.way(corner, (x + side_m, y), (x + side_m, y + side_m), (x, y + side_m), corner, **tags)

    def multipolygon(self, *outer, inner=(), **tags):
        self._relation({"outer": outer, "inner": inner}, {"type": "multipolygon"} | tags)

    def restriction(self, origin, via, to, **tags):
        """`via` is a spot, or a list of ways."""
        members = {"from": [origin], "via": via if isinstance(via, list) else [via], "to": [to]}
        self._relation(members, {"type": "restriction"} | tags)

    def _relation(self, members, tags):
        text = "".join(
            f'<member type="node" ref="{self.node(it)}" role="{role}"/>'
            if isinstance(it, tuple)
            else f'<member type="way" ref="{it}" role="{role}"/>'
            for role, its in members.items()
            for it in its
        )
        self._relations.append(f'<relation id="{len(self._relations) + 1}">{text}{_tags(tags)}</relation>')

    def write(self, path):
        nodes = [
            '<node id="{}" lon="{}" lat="{}">{}</node>'.format(number, *lon_lat(*spot), _tags(tags))
            for spot, (number, tags) in self._nodes.items()
        ]
        lines = ['<osm version="0.6">', *nodes, *self._ways, *self._relations, "</osm>"]
        path.write_text("\n".join(lines), encoding="utf-8")
        return path


def _tags(tags):
    return "".join(f'<tag k="{key.replace("__", ":")}" v={quoteattr(value)}/>' for key, value in tags.items())

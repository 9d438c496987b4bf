"""Maps as JOSM and Overpass save them, rewritten as the sorted file with positive ids that osmium needs."""

import bz2
import gzip
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from xml.etree import ElementTree

import osmium
from osmium.osm import mutable

from wayfolk.city.osm.objects import format_of
from wayfolk.core.errors import InputError
from wayfolk.core.problems import Problems

NEW_IDS = 10**12
"""An id of -5 becomes this plus 5. Nodes that had no id come after twice this."""

Element = dict[str, Any]
"""An object in the shape of Overpass's JSON."""

_KINDS = ("node", "way", "relation")
_NOT_FOR_OSMIUM = re.compile(rb"""action=|visible=.false|<center|<remark|<nd [^>]*lat=""")
_CHUNK_BYTES = 2**24


def has_export_markup(path: Path) -> bool:
    """Say whether the XML holds something that osmium would pass over in silence."""
    if format_of(path) == "pbf":
        return False
    with _decompressed(path) as stream:
        while chunk := stream.read(_CHUNK_BYTES) + stream.readline(_CHUNK_BYTES):
            if _NOT_FOR_OSMIUM.search(chunk):
                return True
    return False


def rewrite_export(path: Path, folder: Path, problems: Problems) -> Path:
    """Write the map into `folder`, each object once and in order, and return the new file."""
    source = path
    if format_of(path) == "pbf":
        source = folder / "plain.osm"
        with osmium.io.Reader(osmium.io.File(path, "pbf")) as reader, osmium.SimpleWriter(source) as writer:
            osmium.apply(reader, writer)
    try:
        _write_in_order(source, sorted_file := folder / "sorted.osm.pbf", path, problems)
    except (KeyError, TypeError, AttributeError, OverflowError) as error:
        raise ValueError(f"a node, way or relation has a part missing or malformed: {error}") from error
    return sorted_file


def _write_in_order(source: Path, target: Path, path: Path, problems: Problems) -> None:
    known: dict[str, dict[int, Element]] = {kind: {} for kind in _KINDS}
    for element in _elements(source):
        if element["type"] == "remark" and "error" in element["text"]:
            raise InputError(
                f"{path} is incomplete, as Overpass stopped early ({element['text'].strip()}). "
                "Ask it again with a longer timeout or for a smaller area."
            )
        if element["type"] in known:
            _keep_newest(known[element["type"]], element)

    deleted = [(kind, number) for kind in _KINDS for number, it in known[kind].items() if _is_deleted(it)]
    problems.add(path.name, "objects marked as deleted were left out", len(deleted), _names(deleted))
    _add_geometry(known)
    centres = _replace_by_centres(known)
    for kind, number in deleted:
        known[kind].pop(number, None)
    message = "ways and relations with only a centre were read as points"
    problems.add(path.name, message, len(centres), _names(centres))

    with osmium.SimpleWriter(target) as writer:
        for kind in _KINDS:
            for number in sorted(known[kind]):
                writer.add(_as_object(kind, number, known[kind][number]))


@contextmanager
def _decompressed(path: Path) -> Iterator[IO[bytes]]:
    opener: Any = {"osm.gz": gzip.open, "osm.bz2": bz2.open}.get(format_of(path), open)
    try:
        with opener(path, "rb") as stream:
            yield stream
    except (OSError, EOFError, zlib.error, ElementTree.ParseError, LookupError) as error:
        raise ValueError(error) from error


def _elements(path: Path) -> Iterator[Element]:
    with _decompressed(path) as stream:
        is_json = stream.read(64).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")
        stream.seek(0)
        if is_json:
            if "elements" not in (answer := json.load(stream)):
                raise ValueError("it is JSON, but not that of Overpass")
            yield {"type": "remark", "text": answer.get("remark", "")}
            yield from answer["elements"]
            return
        events = ElementTree.iterparse(stream, ("start", "end"))
        _, root = next(events)
        if root.tag != "osm":
            raise ValueError(f"it starts with <{root.tag}>, not <osm>")
        for event, item in events:
            if event == "end" and item.tag in (*_KINDS, "remark"):
                yield _from_xml(item)
                root.clear()


def _from_xml(item: ElementTree.Element) -> Element:
    element: Element = {**item.attrib, "type": item.tag}
    if item.tag == "remark":
        return element | {"text": item.text or ""}
    points = [it.attrib for it in item.findall("nd")]
    parts = {
        "tags": {it.get("k", ""): it.get("v", "") for it in item.findall("tag")},
        "nodes": [it["ref"] for it in points if "ref" in it],
        "geometry": points if any("lat" in it for it in points) else None,
        "members": [{**it.attrib, "geometry": [nd.attrib for nd in it]} for it in item.findall("member")],
        "center": next((it.attrib for it in item.findall("center")), None),
    }
    return element | {name: part for name, part in parts.items() if part}


def _positive(number: str | int) -> int:
    return int(number) if int(number) >= 0 else NEW_IDS - int(number)


def _keep_newest(known: dict[int, Element], element: Element) -> None:
    """Overpass repeats an object without its tags or its version, so copies of one version are merged."""
    earlier = known.setdefault(number := _positive(element["id"]), element)
    version, earlier_version = (int(it.get("version", 0)) for it in (element, earlier))
    if version == earlier_version or not (version and earlier_version):
        known[number] = earlier | element
    elif version > earlier_version:
        known[number] = element


def _is_deleted(element: Element) -> bool:
    return element.get("action") == "delete" or element.get("visible") in ("false", False)


def _add_geometry(known: dict[str, dict[int, Element]]) -> None:
    """Make nodes and ways of the positions that `out geom` writes inside ways and relations."""
    nodes, ways = known["node"], known["way"]
    for relation in known["relation"].values():
        for member in relation.get("members", ()):
            if member.get("geometry") or "lat" in member:
                known[member["type"]].setdefault(_positive(member["ref"]), member)
    drawn = [way for way in ways.values() if way.get("geometry")]
    for way in drawn:
        for number, point in zip(way.get("nodes", ()), way["geometry"], strict=False):
            if _position(point) and not _position(nodes.setdefault(_positive(number), {})):
                nodes[_positive(number)] |= {"lon": point["lon"], "lat": point["lat"]}
    if nameless := [way for way in drawn if "nodes" not in way]:
        node_at = {_position(node): number for number, node in nodes.items()}
        for way in nameless:
            for point in way["geometry"]:
                if _position(point) not in node_at:
                    node_at[_position(point)] = _add_node(nodes, point or {})
            way["nodes"] = [node_at[_position(point)] for point in way["geometry"]]


def _replace_by_centres(known: dict[str, dict[int, Element]]) -> list[tuple[str, int]]:
    """Turn into nodes the objects of which `out center` gives the middle, and the file no whole outline."""
    replaced = []
    for kind in ("way", "relation"):
        for number, it in list(known[kind].items()):
            parts = [("node", ref) for ref in it.get("nodes", ())]
            parts += [(member["type"], member["ref"]) for member in it.get("members", ())]
            found = sum(_positive(ref) in known[part] for part, ref in parts)
            is_street = "highway" in it.get("tags", ()) and found > 1
            if "center" in it and found < max(len(parts), 1) and not is_street:
                _add_node(known["node"], it["center"] | {"tags": known[kind].pop(number).get("tags", {})})
                replaced.append((kind, number))
    return replaced


def _add_node(nodes: dict[int, Element], node: Element) -> int:
    nodes[number := 2 * NEW_IDS + len(nodes)] = node
    return number


def _position(point: Element | None) -> tuple[float, float] | None:
    return (float(point["lon"]), float(point["lat"])) if point and "lat" in point else None


def _as_object(kind: str, number: int, element: Element) -> object:
    tags = element.get("tags", {})
    if kind == "node":
        return mutable.Node(id=number, tags=tags, location=_position(element))
    if kind == "way":
        return mutable.Way(id=number, tags=tags, nodes=[_positive(ref) for ref in element.get("nodes", ())])
    members = [
        (it["type"][:1], _positive(it["ref"]), it.get("role", "")) for it in element.get("members", ())
    ]
    return mutable.Relation(id=number, tags=tags, members=members)


def _names(objects: list[tuple[str, int]]) -> Iterator[str]:
    return (f"{kind[0]}{number if number < NEW_IDS else NEW_IDS - number}" for kind, number in objects)

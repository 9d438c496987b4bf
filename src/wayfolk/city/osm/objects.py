"""OpenStreetMap objects as tables.

Visiting each object in Python is slow. So osmium writes those that matter as OPL, its text format of one
line an object, and Polars takes the lines apart.
"""

import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import numpy as np
import osmium
import polars as pl

T = TypeVar("T")

_BATCH_BYTES = 32_000_000
_FORMATS = {b"\x1f\x8b": "osm.gz", b"BZ": "osm.bz2", b"\x00\x00": "pbf"}
_ESCAPE = re.compile(r"%([0-9a-f]+)%")


class OutOfOrderError(ValueError):
    """The file's objects are not sorted, or some are repeated or have negative ids."""

    def __str__(self) -> str:
        return "its ids cannot be put in order"


def read_objects(path: Path, keys: Sequence[str]) -> Iterator[pl.DataFrame]:
    """Yield batches of the objects that have any of these keys.

    The columns are `id`, such as "w42"; `tags`, still as OPL; and `nodes`, which `points` reads.
    """
    index, last = osmium.index.create_map("flex_mem"), -1
    with tempfile.TemporaryDirectory() as folder:
        text = Path(folder, "objects.opl")
        with (
            osmium.io.Reader(_open(path)) as reader,
            osmium.SimpleWriter(
                osmium.io.File(text, "opl,locations_on_ways=true,add_metadata=false")
            ) as writer,
        ):
            osmium.apply(reader, _locations(index), osmium.filter.KeyFilter(*keys), writer)
        with text.open("rb") as stream:
            while lines := stream.read(_BATCH_BYTES) + stream.readline():
                last = _check_order(objects := _parse(lines), index, last)
                yield objects


def points(objects: pl.DataFrame) -> pl.DataFrame:
    """Return `row`, `node_id`, `lon` and `lat` for each object's nodes. A missing one has no position."""
    parts = pl.col("nodes").str.replace("y", "x", literal=True).str.split_exact("x", 2).struct
    return (
        objects.select(pl.col("nodes").str.split(","), row=pl.int_range(pl.len()))
        .explode("nodes", empty_as_null=False)
        .select(
            "row",
            node_id=parts[0].str.slice(1).cast(pl.Int64, strict=False),
            lon=parts[1].cast(pl.Float64, strict=False),
            lat=parts[2].cast(pl.Float64, strict=False),
        )
    )


def members(relation: str) -> list[tuple[str, str]]:
    """Return the id and the role of each member, from a relation's `nodes`."""
    return re.findall(r"([nwr]\d+)@([^,]*)", relation)


def rings(path: Path, relations: pl.DataFrame) -> pl.DataFrame:
    """Return a row for each ring of the relations that are areas, with its `nodes` and `is_outer`."""
    found = []

    def keep(area: osmium.osm.Area) -> None:
        for outer in () if area.from_way() else area.outer_rings():
            for n, ring in enumerate((outer, *area.inner_rings(outer))):
                nodes = ",".join(f"n{node.ref}x{node.lon}y{node.lat}" for node in ring)
                found.append((f"r{area.orig_id()}", nodes, n == 0))

    if relations.height:
        wanted, ways = (
            osmium.filter.IdFilter(map(int, re.findall(pattern, ",".join(relations[column]))))
            for column, pattern in (("id", r"\d+"), ("nodes", r"w(\d+)@"))
        )
        areas = osmium.area.AreaManager()
        with osmium.io.Reader(_open(path), osmium.osm.RELATION) as reader:
            osmium.apply(reader, wanted, areas.first_pass_handler())
        with osmium.io.Reader(_open(path), osmium.osm.NODE | osmium.osm.WAY) as reader:
            assemble = areas.second_pass_handler(osmium.make_simple_handler(area=keep))
            osmium.apply(reader, _locations(osmium.index.create_map("flex_mem")), ways, assemble)
    table = pl.DataFrame(found, {"id": pl.String, "nodes": pl.String, "is_outer": pl.Boolean}, orient="row")
    return relations.drop("nodes").join(table, on="id", maintain_order="left_right")


def tag(objects: pl.DataFrame, key: str) -> pl.Series:
    """Return each object's value for a key, or null."""
    values = objects["tags"].str.extract(f",{key}=([^,]*)")
    return values.replace(
        {text: _unescape(text) for text in values.filter(values.str.contains("%")).unique()}
    )


def by_tags(
    objects: pl.DataFrame,
    keys: Iterable[str],
    meaning: Callable[[dict[str, str]], tuple[object, ...] | None],
    schema: Mapping[str, type[pl.DataType]],
) -> pl.DataFrame:
    """Add the columns that `meaning` makes of these keys. It is called once for each set of values."""
    chosen = _chosen(objects, keys)
    rows = [(text, *found) for text in chosen.unique() if (found := meaning(_as_dict(text)))]
    meanings = pl.DataFrame(rows, schema={"chosen": pl.String, **schema}, orient="row")
    return (
        objects.with_columns(chosen=chosen)
        .join(meanings, on="chosen", how="left", maintain_order="left")
        .drop("chosen")
    )


def meanings(objects: pl.DataFrame, keys: Iterable[str], meaning: Callable[[dict[str, str]], T]) -> list[T]:
    """Return what `meaning` makes of each object. It is called once for each set of values."""
    chosen = _chosen(objects, keys).to_list()
    known = {text: meaning(_as_dict(text)) for text in set(chosen)}
    return [known[text] for text in chosen]


def format_of(path: Path) -> str:
    """Go by content, since downloads often lose their file ending."""
    with path.open("rb") as stream:
        return _FORMATS.get(stream.read(2), "osm")


def _open(path: Path) -> osmium.io.File:
    return osmium.io.File(path, format_of(path))


def _chosen(objects: pl.DataFrame, keys: Iterable[str]) -> pl.Series:
    """A key is a regular expression. It may go on with `=` and the start of the only values that matter."""
    pattern = "|".join(key if "=" in key else f"{key}=" for key in keys)
    return objects["tags"].str.extract_all(f",(?:{pattern})[^,]*").list.join("")


def _check_order(objects: pl.DataFrame, index: osmium.index.LocationTable, last: int) -> int:
    """Return the place of the last object in the order of type and id, which must follow `last`."""
    kind = objects["id"].str.head(1).replace_strict({"n": 0, "w": 1, "r": 2}, return_dtype=pl.Int64)
    number = objects["id"].str.slice(1).cast(pl.Int64)
    order = np.append(last, kind * 2**60 + number)
    parts = objects.filter(kind > 0)["nodes"]
    if (np.diff(order) <= 0).any() or (number < 0).any() or parts.str.contains(r"(^|,)[nw]-").any():
        raise OutOfOrderError
    unplaced = parts.str.extract_all(r"n\d+xy").explode(empty_as_null=False)
    for node in unplaced.str.strip_chars("nxy").cast(pl.Int64).unique():
        with suppress(KeyError):
            if index.get(node).valid():
                raise OutOfOrderError
    return order[-1]


def _locations(index: osmium.index.LocationTable) -> osmium.NodeLocationsForWays:
    locations = osmium.NodeLocationsForWays(index)
    locations.ignore_errors()
    return locations


def _parse(lines: bytes) -> pl.DataFrame:
    """A node is `n1 Tkey=value x0.5 y0.5`, and a way `w2 Tkey=value Nn1x0.5y0.5,n3x0.6y0.6`."""
    fields = pl.Series(lines.decode(errors="replace").split("\n")[:-1]).str.split_exact(" ", 3)
    name, tags, third, fourth = (pl.col(f"field_{n}") for n in range(4))
    return fields.struct.unnest().select(
        id=name,
        tags="," + tags.str.slice(1),
        nodes=pl.coalesce(name + third + fourth, third.str.slice(1)),
    )


def _as_dict(tags: str) -> dict[str, str]:
    return {key: _unescape(value) for key, _, value in (pair.partition("=") for pair in tags.split(",")[1:])}


def _unescape(text: str) -> str:
    return _ESCAPE.sub(lambda code: chr(int(code[1], 16)), text)

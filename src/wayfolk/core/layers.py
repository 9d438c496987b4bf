"""Read features as a GIS saves them: GeoJSON, a GeoPackage or a shapefile, zipped or not."""

import json
import shutil
import tempfile
import warnings
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from wayfolk.core.arrays import Shapes
from wayfolk.core.columns import Columns
from wayfolk.core.errors import InputError
from wayfolk.core.files import opening_zip, read_bytes, shapefile_parts
from wayfolk.core.table import MAX_TABLE_BYTES, Table, read_columns
from wayfolk.core.text import Reading, decode

_GEOJSON = (".geojson", ".json")
_STARTS = {".gpkg": b"SQLite format 3\0", ".shp": b"\0\0\x27\x0a"}
_OTHER_FORMATS = (".dbf", ".shx", ".prj", ".cpg", ".kml", ".kmz", ".gml", ".fgb", ".gdb", ".tab", ".topojson")
_NO_CODE_PAGE = (b"\0", b"\x57")  # What byte 29 of a .dbf holds if it was saved in the machine's own.
_EXPORT = "Export it again from your GIS, as a GeoPackage, a shapefile or GeoJSON."


@dataclass(frozen=True)
class _Layer:
    titles: list[str]
    rows: list[list[object]]
    shapes: Shapes
    projection: str | None


def read_features(path: Path, columns: Columns, reading: Reading) -> tuple[Table, Shapes | None]:
    """Return a table that also has `lon` and `lat`, and a GIS file's shapes in WGS84."""
    suffix = path.suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise InputError(f"{path} is not read. Give a GeoPackage, GeoJSON, or the .shp file of a shapefile.")
    if suffix not in (*_GEOJSON, *_STARTS, ".zip"):
        return read_columns(path, replace(columns, required=[*columns.required, "lon", "lat"]), reading), None

    import shapely

    layer = _unzipped(path, columns, reading) if suffix == ".zip" else _read(path, path, columns, reading)
    if not layer.rows:
        raise InputError(f"{path} has no features. {_EXPORT}")
    if (lacking := shapely.is_missing(layer.shapes) | shapely.is_empty(layer.shapes)).any():
        raise InputError(
            f"{path}, feature {lacking.argmax() + 1} has no geometry, or a damaged one. "
            "Draw it again, or remove it."
        )
    shapes = shapely.make_valid(_in_degrees(path, layer))
    titles = ["" if columns.name_of(title) in ("lon", "lat") else title for title in layer.titles]
    index = columns.locate(path, titles, reading) | {"lon": len(titles), "lat": len(titles) + 1}
    points = shapely.get_coordinates(shapely.point_on_surface(shapes)).tolist()
    rows = [row + point for row, point in zip(layer.rows, points, strict=True)]
    return Table.of(path, index, rows, list(range(1, len(rows) + 1)), row_name="feature"), shapes


def _unzipped(path: Path, columns: Columns, reading: Reading) -> _Layer:
    data = read_bytes(path, MAX_TABLE_BYTES)
    with tempfile.TemporaryDirectory() as folder:
        with opening_zip(path, data, MAX_TABLE_BYTES, remedy="Zip it again.") as archive:
            names = [name for name in archive.namelist() if not PurePosixPath(name).name.startswith("._")]
            found = [name for name in names if name.lower().endswith((".geojson", *_STARTS))]
            if len(found) != 1:
                raise InputError(
                    f"{path} holds {len(found)} shapefiles, GeoPackages or GeoJSON files. "
                    "Unzip it, and give the file that you mean."
                )
            stem = found[0].rpartition(".")[0]
            files = {name: archive.extract(name, folder) for name in names if name.startswith(f"{stem}.")}
        return _read(Path(files[found[0]]), path, columns, reading)


def _read(file: Path, path: Path, columns: Columns, reading: Reading) -> _Layer:
    """`path` is what the user gave, which may be a zip that holds `file`."""
    data, suffix = read_bytes(file, MAX_TABLE_BYTES), file.suffix.lower()
    if suffix in _GEOJSON:
        return _read_geojson(path, decode(data, file=str(path), reading=reading))
    # GDAL goes by content, and some of its other formats make it open further files and servers.
    if not data.startswith(_STARTS[suffix]):
        raise InputError(f"{path} is damaged, or is not the kind of file that its name says. {_EXPORT}")
    parts = shapefile_parts(file) if suffix == ".shp" else {suffix: file, ".gpkg-wal": Path(f"{file}-wal")}
    with tempfile.TemporaryDirectory() as folder:  # pyogrio takes some signs in a path for an archive's.
        for ending, part in parts.items():
            if part.exists():
                shutil.copyfile(part, Path(folder, f"layer{ending}"))
        return _read_with_gdal(Path(folder, f"layer{suffix}"), path, columns, reading)


def _read_geojson(path: Path, text: str) -> _Layer:
    """GDAL is not used here, since it fetches a projection that the file gives as a link."""
    import shapely

    try:
        content = json.loads(text)
        features = [content] if "geometry" in content else content["features"]
        geometries = [json.dumps(it["geometry"]) if it["geometry"] else None for it in features]
        shapes = shapely.from_geojson(np.array(geometries, dtype=object))
        records = [_properties_of(feature) for feature in features]
        crs = content.get("crs")
        projection = str(crs["properties"].get("name") or crs["properties"]["code"]) if crs else None
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno} is not valid JSON. {_EXPORT}") from error
    except RecursionError:
        raise InputError(f"{path} is nested far more deeply than any GeoJSON. {_EXPORT}") from None
    except (ValueError, KeyError, TypeError, AttributeError, shapely.errors.ShapelyError) as error:
        raise InputError(
            f"{path} is not a GeoJSON FeatureCollection with a sound geometry for each feature. {_EXPORT}"
        ) from error
    titles = list(dict.fromkeys(title for record in records for title in record))
    are_degrees = (np.abs(shapely.get_coordinates(shapes)) <= 180).all()
    rows = [[record.get(title) for title in titles] for record in records]
    return _Layer(titles, rows, shapes, projection or ("EPSG:4326" if are_degrees else None))


def _properties_of(feature: dict[str, Any]) -> dict[str, object]:
    own_id = {"id": feature["id"]} if "id" in feature else {}
    return own_id | {title.lower(): value for title, value in (feature.get("properties") or {}).items()}


def _read_with_gdal(file: Path, path: Path, columns: Columns, reading: Reading) -> _Layer:
    import pyogrio
    import shapely

    encoding = _undeclared_encoding(file, path, reading) if file.suffix == ".shp" else None
    # Latin-1 hands each byte over as it is.
    options = {"encoding": "ISO-8859-1"} if encoding else {}
    try:
        with warnings.catch_warnings(action="ignore"):
            layers = {
                name: pyogrio.read_info(file, layer=name, **options)
                for name, kind in pyogrio.list_layers(file)
                if kind
            }
            if not layers:
                raise InputError(f"{path} has no layer of points or polygons. {_EXPORT}")
            name = columns.choose(path, "layer", {name: it["fields"] for name, it in layers.items()}, reading)
            about, ids, geometries, fields = pyogrio.raw.read(
                file, layer=name, force_2d=True, return_fids=True, **options
            )
            shapes = shapely.from_wkb(geometries, on_invalid="fix")
        titles, values = list(about["fields"]), [field.tolist() for field in fields]
        if encoding:
            values = [
                [it.encode("latin-1").decode(encoding) if isinstance(it, str) else it for it in field]
                for field in values
            ]
    except InputError:
        raise
    except Exception as error:  # A damaged file makes pyogrio raise errors of almost any kind.
        raise InputError(f"{path} is damaged or cut short. {_EXPORT}") from error
    key = layers[name]["fid_column"]
    titles, values = [*titles, key if columns.found_in([key]) else ""], [*values, ids.tolist()]
    is_undefined = "undefined" in (about["crs"] or "undefined").lower()[:40]
    return _Layer(
        titles, list(map(list, zip(*values, strict=True))), shapes, None if is_undefined else about["crs"]
    )


def _undeclared_encoding(file: Path, path: Path, reading: Reading) -> str | None:
    """Return the encoding of a shapefile that does not name its own, which GDAL would take for Latin-1."""
    parts = shapefile_parts(file)
    if lacking := [suffix for suffix in (".dbf", ".shx") if suffix not in parts]:
        raise InputError(f"{path} lacks its {lacking[0]} file. Keep all the parts of a shapefile together.")
    data = read_bytes(parts[".dbf"], MAX_TABLE_BYTES)
    if ".cpg" in parts or data[29:30] not in _NO_CODE_PAGE:
        return None
    records = data[int.from_bytes(data[8:10], "little") :]
    return reading.encoding_of(b" ".join(records.strip(b"\x1a").replace(b"\0", b" ").split()), file=str(path))


def _in_degrees(path: Path, layer: _Layer) -> Shapes:
    import pyproj
    import shapely

    remedy = "Assign the right one in your GIS, and export it again."
    if layer.projection is None:
        raise InputError(
            f"{path} does not say which projection (CRS) it is in, as a shapefile's .prj file does. {remedy}"
        )
    pyproj.network.set_network_enabled(False)  # type: ignore[attr-defined]
    try:
        to_degrees = pyproj.Transformer.from_crs(layer.projection, "EPSG:4326", always_xy=True)
    except pyproj.exceptions.ProjError as error:
        raise InputError(f"{path} is in a projection (CRS) that is not known. {remedy}") from error
    shapes = shapely.transform(layer.shapes, lambda xy: np.column_stack(to_degrees.transform(*xy.T.tolist())))
    if not (np.abs(shapely.get_coordinates(shapes)) <= 180).all():
        raise InputError(f"The coordinates of {path} do not fit the projection (CRS) that it names. {remedy}")
    return shapes

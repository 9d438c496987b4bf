"""Save files as a spreadsheet and a GIS do."""

import datetime as dt
import warnings
from contextlib import suppress

import numpy as np
import pyogrio
import pyproj
import shapely
import xlsxwriter

_FORMATS = {dt.datetime: "dd/mm/yyyy hh:mm", dt.date: "dd/mm/yyyy", dt.time: "h:mm", dt.timedelta: "[h]:mm"}


def as_cell(text):
    """Return what a spreadsheet makes of typed text."""
    for read in (float, dt.time.fromisoformat, dt.datetime.fromisoformat):
        with suppress(ValueError):
            return read(text)
    return text


def write_workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        formats = {kind: book.add_format({"num_format": text}) for kind, text in _FORMATS.items()}
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for row, cells in enumerate(rows):
                for column, cell in enumerate(cells):
                    if cell == "=1/0":
                        sheet.write_formula(row, column, cell, None, "#DIV/0!")
                    else:
                        sheet.write(row, column, cell, formats.get(type(cell)))
    return path


def write_layer(path, shapes, crs, options=None, **fields):
    """`shapes` are in WGS84, and the file is in `crs`."""
    project = pyproj.Transformer.from_crs("EPSG:4326", crs, always_xy=True).transform
    projected = shapely.transform(shapes, lambda xy: np.column_stack(project(*xy.T.tolist())))
    values = [np.array(it, dtype=object if isinstance(it[0], str) else None) for it in fields.values()]
    with warnings.catch_warnings(action="ignore"):  # A shapefile shortens titles.
        pyogrio.raw.write(
            path,
            shapely.to_wkb(projected),
            values,
            list(fields),
            geometry_type=shapes[0].geom_type,
            crs=crs,
            **options or {},
        )
    return path

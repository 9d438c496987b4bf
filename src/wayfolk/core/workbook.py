"""The sheets of a workbook, with each cell as it would be typed."""

import datetime as dt
import io
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path

from wayfolk.core.clock import hhmm
from wayfolk.core.errors import InputError
from wayfolk.core.files import opening_zip
from wayfolk.core.text import Reading

ZIP_START = b"PK\x03\x04"
WORKBOOK_STARTS = (ZIP_START, b"\xd0\xcf\x11\xe0")

_REMEDY = "Save the sheet as CSV, or as .xlsx with no password."
_DAY_ZERO = dt.datetime(1899, 12, 31)
_FAILED_FORMULA = re.compile(rb"<v>(#(?:DIV/0!|NAME\?|NULL!|NUM!|REF!|VALUE!))</v>")


def read_sheets(path: Path, data: bytes, most_bytes: int, reading: Reading) -> dict[str, list[list[object]]]:
    """Return the rows of each sheet that is not hidden. Numbers stay numbers."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    if data.startswith(ZIP_START):
        with opening_zip(path, data, most_bytes, remedy=_REMEDY) as archive:
            _warn_of_failed_formulas(path, archive, reading)
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            sheets = {
                sheet.name: book.get_sheet_by_name(sheet.name).to_python(skip_empty_area=False)
                for sheet in book.sheets_metadata
                if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
            }
    except CalamineError as error:
        raise InputError(f"{path} cannot be read as a workbook ({error!s:.200}). {_REMEDY}") from error
    return {name: _as_typed(rows) for name, rows in sheets.items()}


def _warn_of_failed_formulas(path: Path, archive: zipfile.ZipFile, reading: Reading) -> None:
    """The library returns them as blanks."""
    for name in archive.namelist():
        if name.startswith("xl/worksheets/") and (found := _FAILED_FORMULA.search(archive.read(name))):
            reading.warn(path.name, f"cells that show an error, such as {found[1].decode()}, count as blank")
            return


def _as_typed(rows: Sequence[Sequence[object]]) -> list[list[object]]:
    timed = {n for row in rows for n, cell in enumerate(row) if isinstance(cell, dt.datetime)}
    return [[_time_as_text(cell, is_timed=n in timed) for n, cell in enumerate(row)] for row in rows]


def _time_as_text(cell: object, *, is_timed: bool) -> object:
    """A workbook keeps midnight as a bare date, 25:10 as a date in 1900, and seconds inexactly."""
    if isinstance(cell, dt.time):
        cell = dt.datetime.combine(_DAY_ZERO, cell)
    elif type(cell) is dt.date and (is_timed or cell.year == 1900):
        cell = dt.datetime.combine(cell, dt.time())
    if isinstance(cell, dt.datetime):
        since = cell - _DAY_ZERO
        if since.days > 2:
            return str(_DAY_ZERO + dt.timedelta(seconds=round(since.total_seconds())))
        cell = since
    if isinstance(cell, dt.timedelta):
        seconds = round(cell.total_seconds())
        return f"{hhmm(seconds)}:{seconds % 60:02d}"
    return cell

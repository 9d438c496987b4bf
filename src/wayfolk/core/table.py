"""The one reader and writer of tables that people save or type: surveys, queries and the like."""

import csv
import datetime as dt
import io
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any, NoReturn, Self, TypeVar
from unicodedata import normalize

import polars as pl

from wayfolk.core import cells
from wayfolk.core.clock import count_of, read_clock_s
from wayfolk.core.columns import Columns, plain
from wayfolk.core.errors import InputError, suggest
from wayfolk.core.files import read_bytes, write_text
from wayfolk.core.text import Reading, decode
from wayfolk.core.workbook import WORKBOOK_STARTS, read_sheets

MAX_TABLE_BYTES = 500_000_000

Cell = TypeVar("Cell")

_SEPARATORS = ",;\t|"
_SUFFIXES = (".csv", ".xlsx", ".xls", ".ods")
_TITLE_ROWS = 30
_MISSING = ("na", "n/a", "#n/a", "nan", "null")  # How R, pandas and spreadsheets write a blank.
_UNSEEN = r"\x1b\[[\d;]*m|[\x00\x1a\u200b\ufeff]"
_SUMS = re.compile(r"(grand )?(totals?|sum)[\W\d]*", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    """Trimmed text cells, null where blank. Each method reads a column, or names the first cell it cannot."""

    path: Path
    separator: str
    cells: pl.DataFrame
    lines: list[int]
    row_name: str
    numbers: frozenset[str]
    """The texts of cells that the file keeps as numbers, whose point is always a decimal one."""

    @classmethod
    def of(
        cls,
        path: Path,
        index: Mapping[str, int | None],
        rows: Sequence[Sequence[object]],
        lines: list[int],
        *,
        row_name: str,
        separator: str = "",
    ) -> Self:
        """`index` says where in a row each column is."""
        columns = {name: [None if n is None else row[n] for row in rows] for name, n in index.items()}
        numbers = frozenset(repr(it) for cells in columns.values() for it in cells if isinstance(it, float))
        texts = [_tidied(pl.Series(name, map(_as_text, its), pl.String)) for name, its in columns.items()]
        return cls(path, separator, pl.DataFrame(texts), lines, row_name, numbers)

    def __len__(self) -> int:
        return self.cells.height

    def refuse(self, faulty: pl.Series, column: str, remedy: str) -> None:
        """Raise for the first row that is marked as faulty, if there is one."""
        if len(rows := faulty.fill_null(False).arg_true()):
            self._fail(rows[0], column, remedy)

    def filled(self, numbers: pl.Series, value: float, reading: Reading) -> pl.Series:
        """Fill in a column's blanks, and warn of them unless the whole column is left out."""
        if 0 < (blanks := numbers.null_count()) < len(self):
            first = f"{self.row_name} {self.lines[numbers.is_null().arg_true()[0]]}"
            reading.warn(
                self.path.name,
                f"{numbers.name} is blank in {count_of(blanks, 'row')}, from {first}, "
                f"and was taken as {value:g}",
            )
        return numbers.fill_null(value)

    def text(self, column: str, *, needed: bool = False) -> pl.Series:
        self.refuse(self.cells[column].is_null() & needed, column, "Fill it in.")
        return self.cells[column]

    def unique_text(self, column: str) -> pl.Series:
        ids = self.text(column, needed=True)
        self.refuse(~ids.is_first_distinct(), column, "An earlier row has the same; give each row its own.")
        return ids

    def number(self, column: str, least: float, most: float, *, needed: bool = False) -> pl.Series:
        marks = self._decimal_marks(column) if most >= 1000 else ".,"
        numbers = self._read(
            column,
            lambda text: cells.read_number(text, "." if text in self.numbers else marks),
            pl.Float64,
            needed,
        )
        self.refuse(
            ~numbers.is_between(least, most), column, f"It must be from {least:,.10g} to {most:,.10g}."
        )
        return numbers

    def label(
        self, column: str, known: Sequence[str], *, needed: bool = False, synonyms: Mapping[str, str] = {}
    ) -> pl.Series:
        def read(text: str) -> str:
            if (word := synonyms.get(plain(text), plain(text))) not in known:
                raise ValueError(suggest(word, known))
            return word

        return self._read(column, read, pl.String, needed)

    def yes_or_no(self, column: str) -> pl.Series:
        synonyms = dict.fromkeys(("yes", "y", "t", "1"), "true") | dict.fromkeys(
            ("no", "n", "f", "0"), "false"
        )
        return self.label(column, ("true", "false"), synonyms=synonyms) == "true"

    def clock_s(self, column: str) -> pl.Series:
        return self._read(column, read_clock_s, pl.Int64, needed=True)

    def moments(self, column: str) -> list[dt.datetime]:
        texts = self.text(column, needed=True)
        day_first = cells.settle_date_order(texts.unique())
        moments = self._read_each(column, lambda text: cells.read_moment(text, day_first=day_first))
        return [moments[text] for text in texts]

    def each(self, column: str, read: Callable[[str], Cell]) -> list[Cell | None]:
        """Read each cell with a function that raises `ValueError` with the remedy."""
        values = self._read_each(column, read)
        return [values.get(text) for text in self.cells[column]]

    def _read(
        self, column: str, read: Callable[[str], Any], kind: type[pl.DataType], needed: bool
    ) -> pl.Series:
        def read_unless_missing(text: str) -> Any:
            return None if not needed and text.lower() in _MISSING else read(normalize("NFKC", text))

        texts, values = self.text(column, needed=needed), self._read_each(column, read_unless_missing)
        return texts.replace_strict(values, default=None, return_dtype=kind).cast(kind)

    def _read_each(self, column: str, read: Callable[[str], Any]) -> dict[str, Any]:
        values = {}
        for text in self.cells[column].drop_nulls().unique(maintain_order=True):
            try:
                values[text] = read(text)
            except ValueError as error:
                self._fail((self.cells[column] == text).arg_true()[0], column, str(error))
        return values

    def _decimal_marks(self, column: str) -> str:
        """Return the mark that is decimal, going by the column and then the file, or "" if nothing tells."""
        for texts in (self.cells[column], pl.concat(self.cells.get_columns())):
            typed = set(texts.filter(texts.str.contains("[.,]")).unique()) - self.numbers
            if mark := cells.settle_decimal_mark(typed):
                return mark
        return "." if self.separator == "," else ""

    def _fail(self, row: int, column: str, remedy: str) -> NoReturn:
        value = self.cells[column][row]
        shown = "blank" if value is None else repr(value[:80])
        raise InputError(
            f"{self.path}, {self.row_name} {self.lines[row]}: {column} is {shown}. {remedy}"
        ) from None


def read_table(
    path: Path, required: Sequence[str], optional: Sequence[str] = (), *, reading: Reading = Reading()
) -> Table:
    return read_columns(path, Columns(required, optional), reading)


def read_columns(path: Path, columns: Columns, reading: Reading) -> Table:
    """Read CSV or a workbook, whose header may be below a title."""
    data = read_bytes(path, MAX_TABLE_BYTES)
    rows: Iterator[tuple[int, Sequence[object]]]
    if data.startswith(WORKBOOK_STARTS):
        sheets = read_sheets(path, data, MAX_TABLE_BYTES, reading) or {"": []}
        headers = {name: _find_header(its, columns) for name, its in sheets.items()}
        sheet = columns.choose(path, "sheet", {name: it[1] for name, it in headers.items()}, reading)
        separator, row_name, rows = "", "row", enumerate(sheets[sheet], start=1)
        header_row, titles = headers[sheet]
    else:
        text = decode(data, file=str(path), reading=reading)
        headers = {it: _find_header(_csv_reader(text[:100_000], it), columns) for it in _SEPARATORS}
        separator = max(headers, key=lambda it: (columns.found_in(headers[it][1]), len(headers[it][1])))
        row_name, rows = "line", _csv_rows(path, text, separator)
        header_row, titles = headers[separator]
    index = columns.locate(path, titles, reading)

    kept, lines, header = [], [], [plain(title) for title in titles[:3]]
    for line, row in islice(rows, header_row + 1, None):
        if "".join(map(str, row)).strip() and not _repeats(row, header):
            if "".join(map(str, row[len(titles) :])).strip():
                raise InputError(
                    f"{path}, line {line} has more cells than the header. "
                    f"Put quotation marks around a cell that contains {separator!r}."
                )
            kept.append([*row, *[""] * (len(titles) - len(row))])
            lines.append(line)
    if not kept:
        reading.warn(path.name, "has no rows below its header")
    elif footer := _footer([str(cell).strip() for cell in kept[-1]]):
        raise InputError(f"{path}, {row_name} {lines[-1]} holds {footer}. Remove it.")
    return Table.of(path, index, kept, lines, row_name=row_name, separator=separator)


def find_table(folder: Path, pattern: str) -> list[Path]:
    """Return the files whose stem fits a pattern, in any letter case: the CSV ones, or else workbooks."""
    # Excel and macOS leave files whose names start with a tilde or a dot beside the real ones.
    files = sorted(file for file in folder.glob("[!.~]*") if fnmatchcase(file.stem.lower(), pattern))
    of_each_kind = ([file for file in files if file.suffix.lower() == suffix] for suffix in _SUFFIXES)
    return next(filter(None, of_each_kind), [])


def write_table(path: Path, table: pl.DataFrame) -> None:
    """Write CSV. Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    text = pl.col(pl.String)
    is_formula = text.str.contains(r"^[=+\-@\t\r]") & text.cast(pl.Float64, strict=False).is_null()
    write_text(path, table.with_columns(pl.when(~is_formula).then(text).otherwise("'" + text)).write_csv())


def read_text(path: Path) -> str:
    return decode(read_bytes(path, MAX_TABLE_BYTES), file=str(path))


def _csv_reader(text: str, separator: str) -> Any:
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def _csv_rows(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each row with its line. The empty line that is added is a row, unless a quotation swallows it."""
    reader, line, start, row = _csv_reader(text + "\n\n", separator), 1, 1, []
    try:
        for row in reader:
            line, start = start, reader.line_num + 1
            yield line, row
    except csv.Error:
        line, row = start, [""]
    if row:
        raise InputError(
            f"{path}, line {line} is not valid CSV. Look for a quotation mark that is not closed."
        )


def _find_header(rows: Iterable[Sequence[object]], columns: Columns) -> tuple[int, list[str]]:
    first = ([str(cell) for cell in row] for row in islice(rows, _TITLE_ROWS))
    return max(enumerate(first), key=lambda it: columns.found_in(it[1]), default=(0, []))


def _footer(row: list[str]) -> str | None:
    """Say what a last row is, if it is not data."""
    if _SUMS.fullmatch(" ".join(row).strip()):
        return "the sums of the rows above it"
    if len(row) > 2 and not any(row[1:]) and re.search(r"^\W|\s", row[0]):
        return "a note, and no data"
    return None


def _repeats(row: Sequence[object], header: list[str]) -> bool:
    return all(plain(str(cell)) == title for cell, title in zip_longest(row[:3], header, fillvalue=""))


def _as_text(cell: object) -> str | None:
    if isinstance(cell, float):
        return None if math.isnan(cell) else str(int(cell)) if cell.is_integer() else repr(cell)
    return None if cell is None else str(cell)


def _tidied(texts: pl.Series) -> pl.Series:
    texts = (
        texts.str.replace_all(_UNSEEN, "").str.replace_all("\xa0", " ").str.strip_chars().replace("", None)
    )
    # pandas writes a column of whole numbers that has a blank as 1.0, 2.0, and ids must match across files.
    if f"_{texts.name}".endswith("_id") and texts.str.contains(r"^\d+\.0$").all():
        return texts.str.strip_suffix(".0")
    return texts

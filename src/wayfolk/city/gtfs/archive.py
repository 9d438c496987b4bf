"""Open a GTFS feed, zipped or not, and read its files as tables of text."""

import zipfile
import zlib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import polars as pl

from wayfolk.city.gtfs.fields import is_repeat
from wayfolk.core.errors import InputError
from wayfolk.core.problems import Problems
from wayfolk.core.text import Reading, decode

MAX_ZIP_BYTES = 1_000_000_000
MAX_UNZIPPED_BYTES = 4_000_000_000
MAX_ROWS = 40_000_000

_CUT_IT_DOWN = "Cut the feed to the study area, for example with gtfstidy or OneBusAway's GTFS transformer."
_ZIP_FAULTS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    NotImplementedError,
    RuntimeError,
    OSError,
    ValueError,
)


class _Member(NamedTuple):
    path: PurePosixPath
    size: int
    read: Callable[[], bytes]


class Archive:
    """The files of one feed. Opening it checks its kind and size and reads no more than the listing."""

    def __init__(self, path: Path, problems: Problems, encoding: str | None = None) -> None:
        self._path = path
        self._problems = problems
        self._reading = Reading(encoding, problems)
        members = [member for member in _list(path) if "__MACOSX" not in member.path.parts]
        roots = {member.path.parent for member in members if member.path.name.lower() == "stop_times.txt"}
        if not roots:
            raise InputError(
                f"{path} has no stop_times.txt, so it is not a GTFS feed. Give the feed's own zip."
            )
        if len(roots) > 1:
            raise InputError(
                f"{path} holds {len(roots)} feeds. Unpack it and give each with a --gtfs of its own."
            )
        self._members = {
            member.path.name.lower(): member for member in members if member.path.parent in roots
        }
        size = sum(member.size for name, member in self._members.items() if name.endswith(".txt"))
        if size > MAX_UNZIPPED_BYTES:
            raise InputError(
                f"{path} unzips to {size / 1e6:,.0f} MB, "
                f"and the limit is {MAX_UNZIPPED_BYTES / 1e6:,.0f} MB. " + _CUT_IT_DOWN
            )

    def name(self, file: str) -> str:
        return f"{self._path.name}/{file}"

    def table(
        self, file: str, required: Sequence[str], optional: Sequence[str] = (), *, needed: bool = False
    ) -> pl.DataFrame:
        """Return trimmed text columns with null for blanks, and `row`, the line that each came from."""
        columns = [*required, *optional]
        text = self._text(file)
        if not text.strip():
            if needed:
                raise InputError(
                    f"{self._path} has no {file}, which every GTFS feed needs. Download it again."
                )
            return pl.DataFrame(schema=dict.fromkeys(columns, pl.String)).with_row_index("row")
        header = {
            title.strip().strip('"').strip().lower(): title for title in self._parse(file, text, 0).columns
        }
        if absent := [column for column in required if column not in header]:
            raise InputError(
                f"{self.name(file)} has no column {absent[0]}. "
                f"Its first line must name {', '.join(required)}, "
                "with commas between."
            )
        present = [column for column in columns if column in header]
        table = self._parse(file, text, None, [header[column] for column in present])
        trimmed = {column: pl.col(header[column]).str.strip_chars().replace("", None) for column in present}
        return (
            table.select(**trimmed)
            .with_columns(pl.lit(None, pl.String).alias(column) for column in columns if column not in header)
            .with_row_index("row", offset=2)
            .filter(pl.any_horizontal(pl.col(present).is_not_null()))
        )

    def drop(self, table: pl.DataFrame, faulty: pl.Expr, file: str, fault: str) -> pl.DataFrame:
        """Return a table without its faulty rows, and report them."""
        is_faulty = table.select(faulty.fill_null(True)).to_series()
        self.report(table.filter(is_faulty), file, f"dropped rows {fault}")
        return table.filter(~is_faulty)

    def drop_repeats(self, table: pl.DataFrame, file: str, *key: str) -> pl.DataFrame:
        return self.drop(table, is_repeat(*key), file, f"with a blank or repeated {' and '.join(key)}")

    def report(self, rows: pl.DataFrame, file: str, message: str) -> None:
        self._problems.add(self.name(file), message, rows.height, (f"line {row}" for row in rows["row"]))

    def _text(self, file: str) -> bytes:
        if file not in self._members:
            return b""
        try:
            data = self._members[file].read()
        except _ZIP_FAULTS as error:
            raise InputError(f"{self.name(file)} is damaged ({error}). Download the feed again.") from error
        if (rows := data.count(b"\n")) > MAX_ROWS:
            raise InputError(
                f"{self.name(file)} has {rows:,} rows, and the limit is {MAX_ROWS:,}. {_CUT_IT_DOWN}"
            )
        if not data.isascii() or b"\0" in data:
            data = decode(data, file=self.name(file), reading=self._reading).encode()
        return data if b"\n" in data else data.replace(b"\r", b"\n")

    def _parse(
        self, file: str, text: bytes, rows: int | None, columns: list[str] | None = None
    ) -> pl.DataFrame:
        read = partial(
            pl.read_csv, text, infer_schema=False, truncate_ragged_lines=True, columns=columns, n_rows=rows
        )
        try:
            return read()
        except pl.exceptions.PolarsError as error:
            cause = str(error).partition("\n")[0]
            raise InputError(
                f"{self.name(file)} is not valid CSV ({cause}). Look for a quotation mark that is not closed."
            ) from error


def _list(path: Path) -> list[_Member]:
    if path.is_dir():
        files = [*path.glob("*.*"), *path.glob("*/*.*")]
        return [
            _Member(PurePosixPath(file.as_posix()), file.stat().st_size, file.read_bytes) for file in files
        ]
    if not path.is_file():
        raise InputError(f"There is no feed at {path}. Give the path of a GTFS zip file or folder.")
    if (size := path.stat().st_size) > MAX_ZIP_BYTES:
        raise InputError(
            f"{path} is {size / 1e6:,.0f} MB, and the limit for a feed is {MAX_ZIP_BYTES / 1e6:,.0f} MB. "
            + _CUT_IT_DOWN
        )
    try:
        with zipfile.ZipFile(path) as archive:
            entries = archive.infolist()
    except _ZIP_FAULTS as error:
        raise InputError(
            f"{path} is not a whole zip file. Give a GTFS feed; if it was cut short, download it again."
        ) from error
    return [
        _Member(
            PurePosixPath(entry.filename.replace("\\", "/")), entry.file_size, partial(_unzip, path, entry)
        )
        for entry in entries
    ]


def _unzip(path: Path, entry: zipfile.ZipInfo) -> bytes:
    with zipfile.ZipFile(path) as archive, archive.open(entry) as stream:
        return stream.read(entry.file_size + 1)  # No further than the listing promised.

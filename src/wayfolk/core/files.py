"""The cache folder, content hashes, reads within a limit, and writes that either finish or leave no trace."""

import hashlib
import io
import os
import shutil
import uuid
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import platformdirs
from filelock import FileLock

from wayfolk.core.errors import InputError

_SHAPEFILE_PARTS = (".shp", ".shx", ".dbf", ".prj", ".cpg")


def cache_folder(section: Literal["cities", "models", "replies", "scratch"]) -> Path:
    """Return a section of the cache, creating it if need be."""
    folder = Path(os.environ.get("WAYFOLK_CACHE") or platformdirs.user_cache_path("wayfolk")) / section
    with _in_the_cache(folder):
        folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def filling(path: Path) -> Iterator[None]:
    """Keep other processes away while an entry of the cache is made."""
    with _in_the_cache(path.parent), FileLock(f"{path}.lock"):
        yield


@contextmanager
def _in_the_cache(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"The cache folder {folder} cannot be written ({error.strerror or error}). "
            "Set WAYFOLK_CACHE to a folder that you can write to, and that has room."
        ) from error


def read_bytes(path: Path, most_bytes: int, *, remedy: str = "Check the path.") -> bytes:
    """Refuse a file past the limit before it is read. `remedy` is what to say if it is not there."""
    try:
        with path.open("rb") as file:
            size = path.stat().st_size  # A pipe has none, and may have no end.
            data = b"" if size > most_bytes else file.read((size or most_bytes) + 1)
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}). {remedy}") from error
    except ValueError as error:
        raise InputError(f"{str(path)!r} is not the name of a file. {remedy}") from error
    require_within(path, "is", max(size, len(data)), most_bytes)
    return data


@contextmanager
def opening_zip(path: Path, data: bytes, most_bytes: int, *, remedy: str) -> Iterator[zipfile.ZipFile]:
    """Refuse a zip that would unpack to more than the limit, or that proves damaged within the block."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            require_within(path, "unzips to", sum(it.file_size for it in archive.infolist()), most_bytes)
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise InputError(f"{path} is cut short, damaged or locked by a password. {remedy}") from error


def require_within(path: Path, verb: str, size: int, most_bytes: int) -> None:
    if size > most_bytes:
        kind = "file of settings" if path.suffix.lower() == ".toml" else "table"
        raise InputError(
            f"{path} {verb} {size / 1e6:,.1f} MB, and the limit for a {kind} is {most_bytes / 1e6:,.0f} MB. "
            "Check that it is the right file, and cut it to what the study needs."
        )


def shapefile_parts(shapefile: Path) -> dict[str, Path]:
    """Return those parts of a shapefile that exist, by their suffix."""
    return {
        suffix: part
        for suffix in _SHAPEFILE_PARTS
        for part in (shapefile.with_suffix(suffix.upper()), shapefile.with_suffix(suffix))
        if part.is_file()
    }


def sha256_of(path: Path) -> str:
    """Hash a file's content, all the parts of a shapefile, or the names and contents of a folder's files."""
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.is_file())
        listing = "".join(f"{file.relative_to(path).as_posix()} {sha256_of(file)}\n" for file in files)
        return hashlib.sha256(listing.encode()).hexdigest()
    if path.suffix.lower() == ".shp" and path.exists():
        return hashlib.sha256(
            "".join(map(_sha256_of_file, shapefile_parts(path).values())).encode()
        ).hexdigest()
    return _sha256_of_file(path)


def _sha256_of_file(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise InputError(
            f"{path} cannot be read ({error.strerror}). Check its path and permissions."
        ) from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path for a file or folder, which takes the place of `path` if the block succeeds."""
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.part")
    try:
        yield scratch
        if scratch.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        scratch.replace(path)
    finally:
        if scratch.is_dir():
            shutil.rmtree(scratch)
        elif scratch.exists():
            scratch.unlink()


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Yield a scratch path for a file that the user named, which is written whole or not at all."""
    try:
        if path.is_dir():
            raise InputError(f"{path} cannot be written (it is a folder). Give another --out.")
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as scratch:
            yield scratch
    except OSError as error:
        raise InputError(f"{path} cannot be written ({error.strerror}). Give another --out.") from error


def write_text(path: Path, text: str) -> None:
    with writing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")

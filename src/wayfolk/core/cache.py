"""Keep a dataclass of arrays and tables in the cache, as plain files and never as a pickle."""

import dataclasses
import functools
import hashlib
import io
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np
import polars as pl
from pydantic import TypeAdapter

from wayfolk.core.errors import InputError
from wayfolk.core.files import cache_folder, filling, replacing, sha256_of

Stored = TypeVar("Stored")
_BUILDERS = ("core", "city", "routing", "traffic", "people", "planning", "simulation")
_SEAL = ".sha256"


def cached(kind: type[Stored], recipe: object, build: Callable[[], Stored]) -> Stored:
    """Load what was built from this recipe before, or build and keep it. A damaged copy is built again."""
    digest = hashlib.sha256(repr((_builders_fingerprint(), recipe)).encode()).hexdigest()[:24]
    folder = cache_folder("cities") / f"{kind.__name__.lower().lstrip('_')}-{digest}"
    if kept := _if_whole(kind, folder):
        return kept[0]
    with filling(folder):
        if kept := _if_whole(kind, folder):  # Another process may have been building it.
            return kept[0]
        built = build()
        with replacing(folder) as scratch:
            _save(built, kind, scratch)
        folder.with_suffix(_SEAL).write_text(sha256_of(folder))
    return built


def _if_whole(kind: type[Stored], folder: Path) -> list[Stored]:
    """Return the copy, or none. Kernels trust the arrays' every number, so it is not enough that it loads."""
    with suppress(OSError, InputError, ValueError, pl.exceptions.PolarsError):
        if folder.with_suffix(_SEAL).read_text() == sha256_of(folder):
            return [_load(kind, folder)]
    return []


@functools.cache
def _builders_fingerprint() -> str:
    """Hash the code that builds what is cached, so that a change to it can never meet a stale copy."""
    package = Path(__file__).parent.parent
    sources = sorted(file for name in _BUILDERS for file in (package / name).rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in sources)).hexdigest()


def _is_a_list_of_parts(kind: Any) -> bool:
    """Dataclasses that hold arrays cannot be written as JSON."""
    if get_origin(kind) is not list or not dataclasses.is_dataclass(part := get_args(kind)[0]):
        return False
    return any(get_origin(it) is np.ndarray for it in get_type_hints(part).values())


def _save(value: Any, kind: Any, path: Path) -> None:
    if isinstance(value, np.ndarray):
        np.save(path.with_suffix(".npy"), value, allow_pickle=False)
    elif isinstance(value, pl.DataFrame):
        value.write_parquet(content := io.BytesIO())  # Polars would hide a full disk behind its own error.
        path.with_suffix(".parquet").write_bytes(content.getvalue())
    elif _is_a_list_of_parts(kind):
        path.mkdir()
        for number, part in enumerate(value):
            _save(part, get_args(kind)[0], path / f"{number:04}")
    elif dataclasses.is_dataclass(value):
        path.mkdir()
        for name, field_kind in get_type_hints(kind).items():
            _save(getattr(value, name), field_kind, path / name)
    else:
        path.with_suffix(".json").write_bytes(TypeAdapter(kind).dump_json(value))


def _load(kind: Any, path: Path) -> Any:
    if (array_path := path.with_suffix(".npy")).exists():
        return np.load(array_path, allow_pickle=False)
    if kind is pl.DataFrame:
        return pl.read_parquet(path.with_suffix(".parquet").read_bytes())
    if _is_a_list_of_parts(kind):
        return [_load(get_args(kind)[0], it) for it in sorted(path.iterdir())]
    if get_origin(kind) is None and isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return kind(**{name: _load(field, path / name) for name, field in get_type_hints(kind).items()})
    text = path.with_suffix(".json").read_bytes()
    return TypeAdapter(kind).validate_json(text)

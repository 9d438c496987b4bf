from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest

from wayfolk.core.cache import cached
from wayfolk.core.errors import InputError
from wayfolk.core.files import replacing


@dataclass(frozen=True)
class Thing:
    numbers: np.ndarray
    table: pl.DataFrame
    names: list[str]


@pytest.fixture
def fetch(empty_cache):
    def build():
        fetch.builds += 1
        return Thing(np.arange(3), pl.DataFrame({"a": [1]}), ["x"])

    def fetch(recipe):
        thing = cached(Thing, recipe, build)
        assert (thing.numbers.tolist(), thing.table.rows(), thing.names) == ([0, 1, 2], [(1,)], ["x"])

    fetch.builds = 0
    return fetch


def test_each_recipe_is_built_once(fetch):
    for recipe in ("one", "two", "one"):
        fetch(recipe)
    assert fetch.builds == 2


@pytest.mark.parametrize("file", ["numbers.npy", "table.parquet", "names.json"])
@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(path.read_bytes()[:-3]),
        lambda path: path.write_bytes(path.read_bytes()[:-3] + b"y" + path.read_bytes()[-2:]),
        lambda path: path.unlink(),
    ],
)
def test_damaged_copy_is_built_again(fetch, empty_cache, file, damage):
    fetch("one")
    damage(next(empty_cache.rglob(file)))
    fetch("one")
    assert fetch.builds == 2


def test_cache_that_cannot_be_made_names_the_setting(fetch, empty_cache):
    empty_cache.write_text("a file")
    with pytest.raises(InputError, match="Set WAYFOLK_CACHE"):
        fetch("one")


def test_failed_write_keeps_the_old_file_and_leaves_no_trace(tmp_path):
    def fail_midway():
        with replacing(tmp_path / "file") as scratch:
            scratch.write_text("half")
            raise KeyboardInterrupt

    (tmp_path / "file").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        fail_midway()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]

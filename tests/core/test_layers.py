import json
import zipfile

import numpy as np
import pytest
import shapely

from wayfolk.core.columns import Columns
from wayfolk.core.errors import InputError
from wayfolk.core.files import sha256_of
from wayfolk.core.layers import read_features
from wayfolk.core.text import Reading

from support.saving import write_layer

POINTS, NAMES = shapely.points([(19.45, 51.76), (19.47, 51.77)]), ["Łódź", "Śródmieście"]
POLAND = "EPSG:2180"  # Its first axis is north.


def write(path, crs=POLAND, **options):
    return write_layer(
        path, POINTS, crs, options, name=NAMES, opening_hours=["24/7", None], size=[1.234, np.nan]
    )


def read(path, encoding=None):
    table, _ = read_features(path, Columns(["name"], ["opening_hours", "size"]), Reading(encoding))
    np.testing.assert_allclose([table.number(it, -180, 180)[0] for it in ("lon", "lat")], (19.45, 51.76))
    return [table.text("name").to_list(), table.text("opening_hours")[0], *table.number("size", 0, 1e6)]


@pytest.mark.parametrize("crs", [POLAND, "EPSG:4326", "EPSG:3857"])
@pytest.mark.parametrize("name", ["a.gpkg", "a.shp", "a.geojson"])
def test_every_format_in_any_projection_gives_the_same(tmp_path, name, crs):
    assert read(write(tmp_path / name, crs)) == [NAMES, "24/7", 1.234, None]


def test_zipped_shapefile_may_be_in_a_folder(tmp_path):
    write(tmp_path / "a.shp")
    parts = list(tmp_path.iterdir())
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("__MACOSX/gis/._a.shp", "")
        for part in parts:
            archive.write(part, f"gis/{part.name}")
    assert read(tmp_path / "a.zip")[0] == NAMES


def test_shapefile_that_names_no_encoding_is_read_like_a_table(tmp_path, caplog):
    write(tmp_path / "a.shp", encoding="cp1250")
    assert read(tmp_path / "a.shp")[0] == NAMES
    (tmp_path / "a.cpg").unlink()
    assert (read(tmp_path / "a.shp", "cp1250")[0], caplog.text) == (NAMES, "")
    read(tmp_path / "a.shp")
    assert "its encoding was guessed" in caplog.text


def test_layer_with_the_columns_is_read_and_two_such_are_refused(tmp_path):
    write_layer(tmp_path / "a.gpkg", POINTS, POLAND, {"layer": "stops"}, code=[1, 2])
    assert read(write(tmp_path / "a.gpkg", layer="old"))[0] == NAMES
    with pytest.raises(InputError, match="more than one layer that could be meant"):
        read(write(tmp_path / "a.gpkg", layer="new"))


@pytest.mark.parametrize(
    ("part", "message"), [("prj", "does not say which projection"), ("dbf", "lacks its .dbf")]
)
def test_shapefile_that_lacks_a_part_is_refused_and_hashes_otherwise(tmp_path, part, message):
    whole = sha256_of(write(tmp_path / "a.shp"))
    (tmp_path / f"a.{part}").unlink()
    assert sha256_of(tmp_path / "a.shp") != whole
    with pytest.raises(InputError, match=message):
        read(tmp_path / "a.shp")


@pytest.mark.parametrize("name", ["a.gpkg", "a.shp"])
def test_file_that_is_cut_short_is_refused(tmp_path, name):
    path = write(tmp_path / name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match="damaged"):
        read(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"features": ' + "[" * 200_000, "nested far more deeply"),
        ('{"features":\n[}', "line 2 is not valid JSON"),
        ('{"features": [{"geometry": null}]}', "feature 1 has no geometry"),
        (json.dumps({"geometry": {"type": "Point", "coordinates": [5e5, 4e5]}}), "which projection"),
    ],
    ids=["deep", "broken", "no geometry", "metres"],
)
def test_faulty_geojson_is_explained(tmp_path, text, message):
    (tmp_path / "a.geojson").write_text(text)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "a.geojson")

"""One street with a café, as JOSM and Overpass save it."""

import gzip
import json

import osmium
import pytest

from wayfolk.city.osm.reader import read_osm
from wayfolk.core.errors import InputError

STREET, CAFE = '<tag k="highway" v="residential"/>', '<tag k="amenity" v="cafe"/>'
WEST, EAST = 'lon="1.0" lat="2.0"', 'lon="1.1" lat="2.0"'
NODES = f'<node id="1" {WEST}/><node id="2" {EAST}/>'
POINT = f'<node id="3" lon="1.05" lat="2.01">{CAFE}</node>'
WAY = f'<way id="7"><nd ref="1"/><nd ref="2"/>{STREET}</way>'
CENTRE = '<center lon="1.05" lat="2.01"/>'
RING = "".join(f'<nd lon="{x}" lat="{y}"/>' for x, y in [(1.04, 2), (1.06, 2), (1.06, 2.02), (1.04, 2)])
FORMS = {
    "ways first": POINT + WAY + NODES,
    "repeats without tags": NODES + POINT + WAY + WAY + '<node id="3" lon="1.05" lat="2.01"/>',
    "two versions": NODES
    + POINT
    + WAY.replace('"7"', '"7" version="2"')
    + f'<way id="7" version="1">{STREET}</way>',
    "negative ids": (NODES + POINT + WAY).replace('id="', 'id="-').replace('ref="', 'ref="-'),
    "deleted": NODES + POINT + WAY + WAY.replace('"7"', "'8' action='delete'"),
    "invisible": NODES + POINT + WAY + WAY.replace('"7"', '"8" visible="false"'),
    "out geom": POINT + f'<way id="7"><nd ref="1" {WEST}/><nd ref="2" {EAST}/>{STREET}</way>',
    "out tags geom": POINT + f'<way id="7"><nd {WEST}/><nd {EAST}/>{STREET}</way>',
    "out center": NODES + WAY + f'<way id="9">{CENTRE}<nd ref="11"/><nd ref="12"/>{CAFE}</way>',
    "relation with geometry": f'{NODES}{WAY}<relation id="4"><member type="way" ref="9" role="outer">{RING}'
    f'</member><tag k="type" v="multipolygon"/>{CAFE}</relation>',
}


def saved(tmp_path, body):
    (path := tmp_path / "map.osm").write_text(f'<osm version="0.6">{body}</osm>')
    return path


def assert_is_the_street_and_its_cafe(path):
    ways, features = read_osm(path)
    assert ways.nodes.select("lon", "lat").rows() == [(1.0, 2.0), (1.1, 2.0)]
    assert features.select("category", "lon", "lat").rows() == [
        ("cafe", pytest.approx(1.05), pytest.approx(2.01))
    ]


@pytest.mark.parametrize("form", FORMS)
def test_every_saved_form_gives_the_same_map(tmp_path, form):
    assert_is_the_street_and_its_cafe(saved(tmp_path, FORMS[form]))


def test_export_may_be_compressed_or_converted(tmp_path):
    (tmp_path / "map.gz").write_bytes(gzip.compress(saved(tmp_path, FORMS["deleted"]).read_bytes()))
    assert_is_the_street_and_its_cafe(tmp_path / "map.gz")
    with osmium.SimpleWriter(tmp_path / "map.pbf") as writer:
        osmium.apply(saved(tmp_path, FORMS["negative ids"]), writer)
    assert_is_the_street_and_its_cafe(tmp_path / "map.pbf")


def test_json_of_overpass_is_read(tmp_path):
    geometry = [{"lon": 1.0, "lat": 2.0}, {"lon": 1.1, "lat": 2.0}]
    elements = [
        {"type": "way", "id": 7, "nodes": [1, 2], "geometry": geometry, "tags": {"highway": "residential"}},
        {"type": "way", "id": 9, "center": {"lon": 1.05, "lat": 2.01}, "tags": {"amenity": "cafe"}},
    ]
    (tmp_path / "export.json").write_text(json.dumps({"elements": elements}))
    assert_is_the_street_and_its_cafe(tmp_path / "export.json")


def test_new_objects_keep_their_ids_and_deleted_ones_are_counted(tmp_path):
    ways, features = read_osm(saved(tmp_path, FORMS["negative ids"] + '<way id="-8" action="delete"/>'))
    assert (ways.table["id"].item(), features["place_id"].item()) == ("w-7", "n-3")
    assert [(it.message, it.examples) for it in ways.problems] == [
        ("objects marked as deleted were left out", ["w-8"])
    ]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (NODES + WAY + "<remark> runtime error: Query timed out </remark>", "longer timeout"),
        (NODES + '<way action="modify"><nd ref="1"/></way>', "part missing"),
        (NODES + '<way id="7" action="modify">', "cannot be read"),
    ],
)
def test_incomplete_export_is_refused(tmp_path, body, message):
    with pytest.raises(InputError, match=message):
        read_osm(saved(tmp_path, body))

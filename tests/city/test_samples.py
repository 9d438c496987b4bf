import datetime as dt
import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from wayfolk.city import samples
from wayfolk.city.samples import Download, RealCity, sample_city
from wayfolk.core.errors import InputError
from wayfolk.core.progress import quiet
from wayfolk.core.vocabulary import Vehicle

pytestmark = pytest.mark.usefixtures("hourly_ticks")


@pytest.fixture
def published(tmp_path, town_files, empty_cache, monkeypatch):
    """A folder on a local server, which stands in for the publisher of Newport's files."""
    folder = tmp_path / "published"
    folder.mkdir()
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        downloads = []
        for name, source in (("map.osm", town_files.osm), ("feed.zip", town_files.gtfs)):
            (folder / name).write_bytes(content := source.read_bytes())
            url = f"http://127.0.0.1:{server.server_port}/{name}"
            downloads.append(Download(name, url, hashlib.sha256(content).hexdigest()))
        monkeypatch.setitem(
            samples.REAL_CITIES, "newport", RealCity("Stand-in.", *downloads, dt.date(2025, 6, 2))
        )
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield folder
        server.shutdown()


def test_demo_downloads_a_real_city_once(published, wayfolk_command, tmp_path):
    outcome = wayfolk_command("demo", "--city", "newport", "--mind", "rules", "--out", tmp_path / "run")
    assert "1,000 people lived 5 days" in outcome.out
    assert "Downloading map.osm" in outcome.err
    (published / "map.osm").unlink()
    assert sample_city("Newport", quiet).osm.exists()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [(lambda file: file.write_text("Sign in"), "checksum differs"), (lambda file: file.unlink(), "404")],
)
def test_failed_download_keeps_nothing_and_offers_a_way_on(published, empty_cache, spoil, message):
    spoil(published / "map.osm")
    with pytest.raises(InputError, match=f"{message}.*leave out --city"):
        sample_city("newport", quiet)
    assert {path.suffix for path in (empty_cache / "cities").iterdir()} == {".lock"}


def test_made_up_town_is_tidy_and_has_four_kinds_of_vehicle(town):
    assert town.problems == []
    assert set(Vehicle.spell(town.timetable.routes["vehicle"].to_numpy())) == {
        "metro",
        "tram",
        "bus",
        "cable_car",
    }
    assert town.places.table["name"].count() > 2000

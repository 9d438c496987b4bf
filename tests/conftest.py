import functools
import gc
import itertools
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from wayfolk import Study, TravelModel
from wayfolk.city.city import load_city
from wayfolk.city.samples import MADE_UP, sample_city
from wayfolk.cli import main
from wayfolk.core.files import cache_folder
from wayfolk.core.problems import Problems
from wayfolk.core.progress import quiet
from wayfolk.people import town as town_module
from wayfolk.people.profile import load_profile
from wayfolk.people.town import populate

from support.browser import chromium
from support.calibration import ROUGH_PEOPLE, ROUGH_ZONES
from support.feeds import feed_tables, street_of_stops, write_feed
from support.routers import Asker

LONGEST = ("experiments", "scenarios", "real_cities", "docs", "gama", "tuning", "workers", "served_runs")

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("long", settings.get_profile("seeded"), derandomize=False, max_examples=2000)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The files of whole runs go first, so that both processes end together."""
    items.sort(key=lambda item: not any(name in item.path.name for name in LONGEST))
    gc.freeze()  # Or every collection would walk through all that torch and its kin have just imported.


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Tests share only the models with the user's own cache, so as not to download them every time."""
    cache = tmp_path_factory.mktemp("cache")
    (cache / "models").symlink_to(cache_folder("models"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WAYFOLK_CACHE", str(cache))
        yield cache


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    """The tests' own processes keep the cores busy, and threads slow a small run. Some ask for `workers`."""
    with pytest.MonkeyPatch.context() as patch:
        for module in ("wayfolk.api.run", "wayfolk.simulation.travel_model"):
            patch.setattr(f"{module}.available_cores", lambda: 1)
        yield


@pytest.fixture(scope="session", autouse=True)
def rough_calibration():
    """It takes longer than most runs here. The tests against real surveys put the usual sample back."""
    with pytest.MonkeyPatch.context() as patch:
        usual = town_module._CALIBRATION_PEOPLE
        patch.setattr(town_module, "_CALIBRATION_PEOPLE", ROUGH_PEOPLE)
        patch.setattr("wayfolk.traffic.network._MOST_ZONES", ROUGH_ZONES)
        patch.setattr("wayfolk.simulation.road_model._MOST_SAMPLES", 1)
        yield usual


@pytest.fixture(scope="module")
def hourly_ticks():
    """Most of a small day is its 96 ticks. Tests that are not about the world's clock can do with 24."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("wayfolk.simulation.built_in_world.BuiltInWorld.tick_s", 3600)
        yield


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("WAYFOLK_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def street_map(tmp_path_factory):
    return street_of_stops().write(tmp_path_factory.mktemp("map") / "street.osm")


@pytest.fixture
def timetable(tmp_path, street_map):
    """Make a router from a timetable in text. Keywords replace the feed's files."""
    numbers = itertools.count()

    def build(text, *, travel=None, **files):
        feed = write_feed(tmp_path / f"feed{next(numbers)}.zip", feed_tables(text) | files)
        return Asker(load_city(street_map, [feed]), **travel or {})

    return build


@pytest.fixture(scope="session")
def town_files(private_cache):
    return sample_city(MADE_UP, quiet)


@pytest.fixture(scope="session")
def town(town_files):
    return load_city(town_files.osm, [town_files.gtfs])


@pytest.fixture(scope="session")
def town_study(town_files):
    def study(**settings):
        defaults = {"people": 300, "days": 1, "mind": "rules", "start": town_files.start, "report": False}
        return Study(osm=town_files.osm, gtfs=[town_files.gtfs], **defaults | settings)

    return study


@pytest.fixture(scope="session")
def prepared(town_study):
    """The made-up town with 300 people. Change it, and only what the change touches is made anew."""
    return TravelModel(town_study(), workers=1)


@pytest.fixture(scope="session", autouse=True)
def town_is_read_once(town_study):
    """Half of a small run is preparation, so each in the made-up town is given what the last prepared."""
    usual, prepare, latest = town_study(), TravelModel.__init__, [None]

    def reusing(self, study, *, like=None, **options):
        is_in_town = (study.osm, study.gtfs) == (usual.osm, usual.gtfs)
        prepare(self, study, like=like or (latest[0] if is_in_town else None), **options)
        latest[0] = self if is_in_town else latest[0]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(TravelModel, "__init__", functools.wraps(prepare)(reusing))
        yield


@pytest.fixture(scope="session")
def situation(prepared):
    """What they know on the first morning."""
    date = prepared.dates[0]
    return prepared.assess(prepared.calibrated(prepared.first_state(), date), date)


@pytest.fixture(scope="session")
def populated(town, town_study):
    """Return the made-up town with the people of a study."""

    def populated(problems=None, **settings):
        return populate(town_study(**settings), town, load_profile("montpellier"), problems or Problems())

    return populated


@pytest.fixture(scope="module")
def browser():
    with chromium() as it:
        yield it


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def wayfolk_command(capsys):
    def call(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code, *capsys.readouterr())

    return call

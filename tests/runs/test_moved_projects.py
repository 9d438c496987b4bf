"""A project's folder can be moved whole, whichever release made its runs."""

import json
import shutil
from pathlib import Path

import pytest

import wayfolk
from wayfolk.core.errors import InputError
from wayfolk.core.settings.study import anchor_paths
from wayfolk.runs.paths import as_stored, located

from support.models import OpinionatedModel

pytestmark = pytest.mark.usefixtures("hourly_ticks")

FORMAT_1 = Path(__file__).parents[1] / "promises" / "format-1"
WEATHER = "time,rain_mm\n" + "".join(
    f"2024-03-0{day}T{hour:02d}:00,0\n" for day in (5, 6, 7) for hour in (0, 6, 12, 18)
)


def live(out, weather="weather.csv", **options):
    own = {
        "world": {"weather": weather},
        "learning": {"planted": "planted.csv"},
        "days": options.pop("days", 1),
    }
    return wayfolk.run(wayfolk.Study.read("study.toml", **own), out, model=OpinionatedModel(), **options)


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(folder := shutil.copytree(FORMAT_1, tmp_path / "project"))
    Path("weather.csv").write_text(WEATHER)
    Path("planted.csv").write_text("text\nI like the view.\n")
    return folder


def test_moved_project_exports_branches_replays_and_reports(project, tmp_path, monkeypatch, wayfolk_command):
    live("runs/base")
    assert str(tmp_path) not in Path("runs/base/run.json").read_text()
    monkeypatch.chdir(tmp_path)
    base = Path(shutil.move(project, "deeper/moved")) / "runs" / "base"

    assert wayfolk_command("export", base, "--to", "geojson", "--out", "day.geojson").code == 0
    assert wayfolk_command("report", base).code == 0
    assert "There is no map" not in (base / "report.html").read_text("utf-8")
    assert wayfolk_command("run", "--replay", base, "--out", base.with_name("again")).code == 0
    branch = wayfolk.run(
        wayfolk.open_run(base).study, base.with_name("on"), branch=base, model=OpinionatedModel()
    )
    assert (len(branch.dates), branch.manifest.branch.trunk) == (2, str(base.resolve()))


def test_run_of_format_1_finds_its_files_and_keeps_its_weights(project, tmp_path, monkeypatch):
    manifest = json.loads(Path("run/run.json").read_text())
    manifest["study"] = anchor_paths(manifest["study"], Path("/home/someone/else/town"))
    Path("run/run.json").write_text(json.dumps(manifest))
    monkeypatch.chdir(tmp_path)
    study = wayfolk.open_run(project / "run").study
    assert (study.osm, study.gtfs) == (project / "map.osm", (project / "feed",))
    lived = wayfolk.run(study.changed(days=2), project / "run", model=OpinionatedModel())
    assert (lived.manifest.format_version, set(lived.table("people")["weight"])) == (4, {1})


def test_weather_and_planted_memories_are_known_by_their_content(project):
    live("base")
    Path("weather.csv").rename("rain.csv")
    assert len(live("base", "rain.csv", days=2).dates) == 2
    Path("planted.csv").write_text("text\nI hate the view.\n")
    with pytest.raises(InputError, match="planted differs"):
        live("base", "rain.csv", days=2)


def test_file_outside_the_project_keeps_its_whole_path(project, tmp_path):
    assert as_stored(str(tmp_path / "maps" / "town.pbf"), project / "run") == str(
        tmp_path / "maps" / "town.pbf"
    )
    assert as_stored(str(project / "data" / "town.pbf"), project / "runs" / "a") == "../../data/town.pbf"


def test_path_from_windows_is_found_here(project):
    assert located(r"C:\Users\someone\town\map.osm", project / "run") == project / "map.osm"

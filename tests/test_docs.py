"""The manual's commands, Python and settings are run as they stand, and what it names exists.

They run in the made-up town, with few people and stand-ins for models and servers.
"""

import re
import shlex
import shutil
import sys
import tomllib
from pathlib import Path

import pytest
import reference
import surface

import wayfolk
from wayfolk.api.run import run
from wayfolk.experiments.setup import _with_model

from support.agents import plan, scripted
from support.feeds import feed_tables, write_feed
from support.inputs import TABLES
from support.models import OpinionatedModel
from support.servers import StandIn, serving
from support.surveys import survey_rows, write_survey

pytestmark = pytest.mark.usefixtures("hourly_ticks")

ROOT = Path(__file__).parent.parent
PAGES = {page.name: page for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"))}
IN_THIS_TOWN = {
    r"--people \d+": "--people 10",
    r"-3\.014,51\.584": "-32.98,41.044",
    r"-2\.950,51\.590": "-32.92,41.02",
    "2023-06-13": "2025-06-03",
    '"R1"': '"M"',
    "George Street Bridge": "Ivy Bridge",
}
ONLY_PARSED = re.compile(r"wayfolk (app|train|experiment|serve gama) |--ray |--otp |tuned\.gguf")
"""These need minutes or another program, and have tests of their own."""


def here(text):
    for theirs, ours in IN_THIS_TOWN.items():
        text = re.sub(theirs, ours, text)
    return text


def commands_in(page):
    text = PAGES[page].read_text("utf-8").replace("\\\n", "")
    return re.findall(r"(?m)^ {4,}(wayfolk .*)", text)


def blocks_in(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", PAGES[page].read_text("utf-8"))


def briefly(study, out, **options):
    return run(study.changed(people=10, days=1), out, **options)


def homebody(brief, made, offered):
    return ("roll_dice", {}) if "roll_dice" in offered else scripted(plan())(brief, made, offered)


@pytest.fixture(scope="module")
def readers_files(town_files, tmp_path_factory):
    """The files that the manual takes its reader to have."""
    folder = tmp_path_factory.mktemp("reader")
    shutil.copy(town_files.osm, folder / "town.osm.pbf")
    shutil.copy(town_files.gtfs, folder / "bus.zip")
    rail = feed_tables("Coast A 08:00 B 08:10") | {"agency": [{"agency_timezone": "Atlantic/Azores"}]}
    write_feed(folder / "rail.zip", rail)
    for name in ("my-survey", "other-survey"):
        write_survey(folder / name, *survey_rows())
    for name, sample in {"Q": "queries", "phone-counts": "points", "final_trips": "final_tours"}.items():
        (folder / f"{name}.csv").write_text(TABLES[f"{sample}.csv"].text, encoding="utf-8")
    with (folder / "phone-counts.csv").open("a") as points:
        points.write("-33,41,8,1\n-32.9,41.07,8,1\n")
    (folder / "zones.csv").write_text(TABLES["zones.csv"].text, encoding="utf-8")
    return folder


@pytest.fixture
def reader(readers_files, private_cache, tmp_path, monkeypatch):
    """Stand in the reader's folder. Yield the address of a model server."""
    monkeypatch.chdir(shutil.copytree(readers_files, tmp_path / "reader"))
    monkeypatch.setenv("WAYFOLK_CACHE", str(cache := private_cache / "docs"))
    if not cache.exists():
        cache.mkdir()
        (cache / "models").symlink_to(private_cache / "models")
    monkeypatch.setattr("wayfolk.people.town._CALIBRATION_PEOPLE", 100)
    monkeypatch.setattr("wayfolk.api.models.EmbeddedModel", lambda *_, **__: OpinionatedModel())
    # `api.run` goes last: a module first imported after that would keep `briefly` for every later test.
    for name in ("calibrate.run", "appraise.run", "training_data.run", "what_if.run", "evaluate.simulate"):
        monkeypatch.setattr(f"wayfolk.api.{name}", briefly)
    monkeypatch.setattr("wayfolk.api.run.run", briefly)
    monkeypatch.setattr("wayfolk.api.calibrate._STEPS", [1])
    monkeypatch.setattr("mcp.server.MCPServer.run", lambda *_: None)
    monkeypatch.setattr("uvicorn.Server.run", lambda *_: None)
    with serving(StandIn(agent=homebody)) as url:
        yield url
    monkeypatch.undo()
    ours = (it for name, it in list(sys.modules.items()) if name.startswith("wayfolk."))
    assert not [it.__name__ for it in ours if any(value is briefly for value in vars(it).values())]


@pytest.mark.parametrize("page", [page for page in PAGES if commands_in(page)])
def test_commands_run(page, reader, wayfolk_command):
    commands = commands_in(page)
    if not any(command.startswith("wayfolk init") for command in commands):
        Path("study.toml").write_text('osm = "town.osm.pbf"\ngtfs = "bus.zip"\npeople = 10\ndays = 1\n')
    for block in blocks_in(page, "toml"):
        if block.startswith("[[change]]"):
            Path("rain.toml" if page == "evidence.md" else "closure.toml").write_text(here(block))

    for command in commands:
        words = shlex.split(here(command).replace("http://localhost:8000/v1", reader), comments=True)[1:]
        if ONLY_PARSED.search(command):
            name, its = next(it for it in surface.commands() if command.startswith(f"{it[0]} "))
            its.make_context(name, words[name.count(" ") :])
            continue
        if words[0] == "calibrate":
            study = Path("study.toml").read_text("utf-8").replace("[observed]\n", "")
            Path("study.toml").write_text(f"{study}\n[observed]\ntrips_a_person = 3\n", encoding="utf-8")
            words += ["--people", "100"]
        if "town" in words[1:3] and not Path("town").exists():
            wayfolk.run(wayfolk.Study.read("study.toml", report=False), "town")
        words += ["--port", "0"] * ("--port" in words)
        outcome = wayfolk_command(*words)
        assert outcome.code == 0, f"{command}\n{outcome.err}"


@pytest.mark.parametrize("page", [page for page in PAGES if blocks_in(page, "python")])
def test_python_runs(page, reader, capsys):
    for block in blocks_in(page, "python"):
        exec(here(block), {})
        assert capsys.readouterr().out


@pytest.mark.parametrize("page", [page for page in PAGES if blocks_in(page, "toml")])
def test_settings_are_accepted(page, tmp_path):
    study, path = wayfolk.Study(osm="map.pbf", gtfs="feed.zip"), tmp_path / "settings.toml"
    for block in blocks_in(page, "toml"):
        path.write_text(block, encoding="utf-8")
        is_a_model = "model" in tomllib.loads(block)
        assert (
            _with_model(study, str(path)) if is_a_model else study.changed(**tomllib.loads(block))
        ) != study


@pytest.mark.parametrize("page", PAGES)
def test_commands_flags_files_and_headings_that_are_named_exist(page):
    text, commands = PAGES[page].read_text("utf-8"), dict(surface.commands())
    flags = {flag for it in commands.values() for one in it.params for flag in one.opts} | {"--help"}
    assert set(re.findall(r"`(--[a-z-]*[a-z])[` ]", text)) <= flags
    for name, rest in re.findall(r"`(wayfolk (?:serve )?[a-z]+)([^`]*)`", text):
        assert set(re.findall("--[a-z-]+", rest)) <= {"--help", *(it.opts[0] for it in commands[name].params)}
    for path in (
        re.findall(r"`(\w+/[\w/]*(?:\.py)?)`", text) if page in ("papers.md", "architecture.md") else ()
    ):
        assert (ROOT / "src" / "wayfolk" / path).exists() or (ROOT / path).exists()
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = PAGES[page].parent / path if path else PAGES[page]
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings]


def test_reference_is_that_of_the_code():
    assert reference.PAGE.read_text("utf-8") == reference.page(), "Run `make reference`."

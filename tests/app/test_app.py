"""What the app does to its folder, and what it refuses."""

import shlex
import shutil
import signal
import subprocess
import sys
import threading

import httpx2
import pytest

from wayfolk import Study, open_run
from wayfolk.app.editing import add_changes, remove_change, set_settings
from wayfolk.app.jobs import Job
from wayfolk.core.errors import InputError
from wayfolk.core.files import sha256_of
from wayfolk.core.settings.changes import as_change, read_scenario

from support.app import running_app
from support.servers import StandIn, serving

pytestmark = pytest.mark.usefixtures("hourly_ticks")

CLOSURE = {"kind": "close_line", "line": "M"}


@pytest.fixture
def folder(tmp_path, town_files):
    (folder := tmp_path / "town").mkdir()
    shutil.copy(town_files.osm, folder / "map.osm")
    shutil.copy(town_files.gtfs, folder / "bus.zip")
    (folder / "study.toml").write_text(
        'osm = "map.osm"\ngtfs = "bus.zip"\npeople = 60\ndays = 2\nmind = "rules"\n'
    )
    return folder


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    with running_app(folder := tmp_path_factory.mktemp("empty")) as client:
        yield client, folder


@pytest.mark.parametrize(
    ("path", "headers"),
    [
        ("/", {}),
        ("/state", {}),
        ("/tokem/state", {}),
        ("/token", {"Host": "example.org"}),
        ("/token/state", {"Host": "127.0.0.1.example.org"}),
        ("/token/state", {"Origin": "http://example.org"}),
        ("/token/state", {"Origin": "http://127.0.0.1:1"}),
        ("/token/state", {"Origin": "null"}),
    ],
)
def test_only_its_own_page_with_the_token_is_answered(empty, path, headers):
    client, _ = empty
    assert client.get("state").status_code == 200
    refused = client.get(client.base_url.copy_with(path=path), headers=headers)
    assert (refused.status_code, "token" in refused.text) == (403, False)


def test_upload_is_limited_keeps_to_its_folder_and_overwrites_nothing(empty, monkeypatch):
    client, folder = empty
    monkeypatch.setattr("wayfolk.app.folder.MAX_UPLOAD_BYTES", 10)
    for name, content, words in (
        ("big.zip", b"x" * 11, "too large"),
        ("endless.zip", iter([b"x" * 6] * 2), "too large"),
        ("run.py", b"x", "no map or feed"),
        ("..%5Cup.zip", b"x", "cannot be a file's name"),
    ):
        assert words in client.put(f"inputs/{name}", content=content).json()["error"]
    kept = [client.put("inputs/bus.gtfs.zip", content=it).json() for it in (b"one", b"two", b"one")]
    assert kept == ["inputs/bus.gtfs.zip", "inputs/bus-2.gtfs.zip", "inputs/bus.gtfs.zip"]
    assert sorted(it.name for it in folder.rglob("*.*")) == ["bus-2.gtfs.zip", "bus.gtfs.zip"]


def test_bad_request_or_file_is_explained_and_makes_no_study(empty, town_files):
    client, folder = empty
    assert "cannot be read" in client.post("study", content=b"[1").json()["error"]
    assert "over 100,000 bytes" in client.post("study", json={"text": "x" * 200_000}).json()["error"]
    assert "lies outside" in client.job("study", osm="../map.osm", gtfs=["bus.zip"])["error"]
    assert "Choose both" in client.job("study", osm="map.osm")["error"]
    assert not (folder / "study.toml").exists()


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ('zones = "../zones.csv"', "lies outside"),
        ('zones = "link.csv"', "lies outside"),
        ('eqasim = "linked"', "lies outside"),
        ('model = "../weights.gguf"', "lies outside"),
        ('[observed]\ncounts = "~/counts.csv"', "lies outside"),
        ('[[agent.server]]\nname = "mine"\ncommand = ["python", "mine.py"]', "the app starts none"),
    ],
)
def test_study_may_name_no_outside_file_and_no_program(folder, settings, words):
    (folder / "linked").mkdir()
    for link in ("link.csv", "linked/persons.csv"):
        (folder / link).symlink_to(folder.parent / "zones.csv")
    with (folder / "study.toml").open("a") as study:
        study.write(settings)
    with running_app(folder) as client:
        assert words in client.get("state").json()["fault"]
        assert words in client.job("study/open")["error"]


def test_cancelled_run_carries_on_after_a_restart_and_commands_repeat_it(
    folder, monkeypatch, wayfolk_command
):
    report, has_lived_a_day, is_cancelled = Job.report, threading.Event(), threading.Event()

    def held(job, task, done, total):
        if (task, done) == ("The scenario: living the days", 1) and not is_cancelled.is_set():
            has_lived_a_day.set()
            is_cancelled.wait()
        report(job, task, done, total)

    monkeypatch.setattr(Job, "report", held)
    with running_app(folder) as client:
        client.result("study/open")
        refused = client.post("scenarios/shut/changes", json={"change": CLOSURE | {"line": "MM"}})
        assert "There is no line called 'MM'" in refused.json()["error"]
        client.post("scenarios/shut/changes", json={"change": CLOSURE})
        job = client.post("scenarios/shut/answer").json()
        assert has_lived_a_day.wait(120)
        client.delete("jobs")
        is_cancelled.set()
        assert client.awaited(job["id"])["status"] == "cancelled"
    first_day = (trips := folder / "runs/shut/trips/2025-06-02.parquet").stat().st_ino
    (folder / "runs/shut/against-base.html").write_text("<script>somebody's</script>")

    with running_app(folder) as client:
        client.result("study/open")
        assert client.get("scenarios/shut").json()["run"]["days"] == 1
        assert client.get("runs/shut/against-base.html").status_code == 400
        client.result("scenarios/shut/answer")
        scenario = client.get("scenarios/shut").json()
        assert "Close line M" in client.get(scenario["page"]).text
        assert trips.stat().st_ino == first_day

        client.delete("scenarios/shut/changes/1")
        client.post("scenarios/shut/changes", json={"change": CLOSURE | {"line": "T"}})
        assert client.get("scenarios/shut").json()["run"]["folder"] == "runs/shut-2"
        client.post("scenarios/shut/changes", json={"change": CLOSURE})
        client.delete("scenarios/shut/changes/1")

    monkeypatch.chdir(folder)
    (folder / "runs").rename(folder / "the-apps")
    assert [wayfolk_command(*shlex.split(it)[1:]).code for it in scenario["commands"]] == [0, 0, 0]
    assert sha256_of(folder / "runs/shut/trips") == sha256_of(folder / "the-apps/shut/trips")


def test_edited_file_is_read_again_and_a_run_is_found_whatever_its_number(folder):
    name, late = "scenarios/दिल्ली St Julian's", CLOSURE | {"hours": "22:00-01:00"}
    (folder / "study.toml").write_text((folder / "study.toml").read_text().replace("days = 2", "days = 1"))
    with running_app(folder) as client:
        client.result("study/open")
        client.post(f"{name}/changes", json={"change": late})
        assert client.get(name).json()["changes"] == ["Close line M, 22:00-01:00"]
        client.result("scenarios/base/report")
        (folder / "runs/base").rename(folder / "runs/base-3")
        assert client.get("state").json()["base"] == {
            "name": "base-3",
            "folder": "runs/base-3",
            "days": 1,
            "is_finished": True,
        }
        (folder / "map.osm").touch()
        assert "city" not in client.get("state").json()


def test_no_server_is_asked_before_its_cost_is_accepted_and_answers_come_from_memories(
    folder, wayfolk_command
):
    with serving(model := StandIn()) as url, running_app(folder) as client:
        client.patch("study", json={"settings": {"panel": 1, "base_url": url, "model": "paid", "days": 1}})
        client.result("study/open")
        cost = client.result("scenarios/base/report")["consent"]
        assert (cost["servers"], cost["money"], model.bodies) == ([url], None, [])
        client.result("scenarios/base/report", accepted=True)
        assert cost["calls"] == pytest.approx(len(model.bodies), rel=0.5)

        lived = open_run(folder / "runs/base")
        (person,), asked = lived.summary()["panel"], len(model.bodies)
        questions = f"scenarios/base/people/{person}/questions"
        assert client.result(questions, text="How did you travel?")["consent"]["calls"] == 1
        assert len(model.bodies) == asked
        client.result(questions, text="How did you travel?", accepted=True)
        (exchange,) = client.get(f"scenarios/base/people/{person}").json()["exchanges"]
        assert set(exchange["memories"]) & set(lived.table("memories").filter(person_id=person)["text"])
        assert all(it in model.bodies[-1]["messages"][1]["content"] for it in exchange["memories"])

        again = wayfolk_command("explain", lived.folder, person, "--ask", "How did you travel?")
        assert '"It suits me."\n\nThese are the words of the model paid' in again.out
        assert (
            "is not in the panel" in wayfolk_command("explain", lived.folder, person + 1, "--ask", "Why?").err
        )


def test_edits_keep_what_was_written_by_hand_and_a_bad_one_changes_nothing(tmp_path):
    study, scenario = tmp_path / "study.toml", tmp_path / "scenario.toml"
    study.write_text(
        '# Mine\r\nosm = "m"\r\ngtfs = "f"\r\nPeople = 9  # Few\r\n[travel]\r\nwalk_kmh = 5\r\n', "utf-8-sig"
    )
    set_settings(study, {"people": 20, "days": 3, "budget.calls": 7}, Study.read)
    assert ((it := Study.read(study)).people, it.days, it.budget.calls, it.travel.walk_kmh) == (20, 3, 7, 5)
    assert "# Mine\n" in (text := study.read_text())
    assert "People = 20  # Few" in text
    with pytest.raises(InputError, match="people"):
        set_settings(study, {"people": 0}, Study.read)
    assert study.read_text() == text

    scenario.write_text('[[change]]\nkind = "fare"  # Asked for\nprice = 1\n')
    homes = as_change({"kind": "development", "near": "1,2", "places": {"dining": 2}, "homes": 5})
    add_changes(scenario, [as_change(CLOSURE | {"from": "2025-06-03"}), homes], ["Drafted"], read_scenario)
    assert read_scenario(scenario)[2] == homes
    remove_change(scenario, 2)
    assert [it.kind for it in read_scenario(scenario)] == ["fare", "development"]
    assert "# Asked for" in scenario.read_text()


@pytest.mark.parametrize(
    "text", ['[[change]]\nkind = "fare"\nprice = 1', 'change = [{kind = "fare", price = 1}]']
)
def test_change_can_be_added_before_and_after_the_last_is_removed(tmp_path, text):
    (scenario := tmp_path / "scenario.toml").write_text(text)
    add_changes(scenario, [closure := as_change(CLOSURE)], [], read_scenario)
    for _ in read_scenario(scenario):
        remove_change(scenario, 1)
    assert read_scenario(scenario) == []
    add_changes(scenario, [closure], [], read_scenario)
    assert read_scenario(scenario) == [closure]


def test_command_prints_a_loopback_address_and_stops_quietly(tmp_path):
    command = [sys.executable, "-m", "wayfolk", "app", tmp_path / "new", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as app:
        try:
            address = app.stdout.readline().strip()
            page = httpx2.get(address, trust_env=False, timeout=60)
        finally:
            app.send_signal(signal.SIGINT)
        assert (app.wait(60), "Traceback" in app.stderr.read()) == (0, False)
    assert (page.url.host, len(page.url.path) > 20, "What if" in page.text) == ("127.0.0.1", True, True)

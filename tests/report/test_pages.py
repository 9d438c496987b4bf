"""The pages, in headless Chromium with no network. These skip where it is not installed."""

import csv
import io
import json
import re
import shutil

import polars as pl
import pytest

from wayfolk import compare, open_run, run
from wayfolk.core.progress import quiet
from wayfolk.experiments.runner import run_experiment
from wayfolk.experiments.setup import Request, set_up

from support.browser import camera, click_at, opened, settle
from support.hostile import SCRIPT, hostile_settings
from support.models import OpinionatedModel
from support.servers import StandIn, serving

pytestmark = pytest.mark.usefixtures("hourly_ticks")


@pytest.fixture(scope="module")
def pages(town_study, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    hostile = hostile_settings(folder)
    settings = {"days": 2, "mind": "shared", "panel": 12, "places": hostile["places"]}
    changes = [*hostile["changes"], {"kind": "news", "text": f"Heavy rain is forecast. {SCRIPT}"}]
    base = run(town_study(**settings), folder / "base", model=OpinionatedModel())
    other = run(
        town_study(**settings, changes=changes, report=True), folder / "other", model=OpinionatedModel()
    )
    compare(base, other, out=folder / "comparison.html")
    request = Request([f"bus {SCRIPT}"], people=1, days=2)
    with serving(StandIn()) as url:
        study = town_study(base_url=url, model="m")
        run_experiment(set_up("models", study, request, folder / "models", threads=1, progress=quiet), 2)
    reports = {"run": other.folder / "report.html", "experiment": folder / "models" / "report.html"}
    return reports | {"comparison": folder / "comparison.html"}


@pytest.fixture(scope="module")
def report(browser, pages):
    with opened(browser, pages["run"].as_uri(), offline=True) as page:
        settle(page)
        yield page


def card_of(page, name):
    page.get_by_placeholder("Find a street").fill(name)
    page.keyboard.press("Enter")
    return page.locator(".card")


def saved(page, part, words):
    with page.expect_download() as download:
        part.get_by_role("button", name=words).first.click()
    return download.value.path().read_bytes()


def table_in(page, part):
    return list(csv.reader(io.StringIO(saved(page, part, "CSV").decode("utf-8-sig"))))


@pytest.mark.parametrize("name", ["run", "comparison", "experiment"])
def test_page_reads_on_a_phone_in_plain_words_and_names_stay_text(browser, pages, name):
    with opened(browser, pages[name].as_uri(), width=390, offline=True) as page:
        for chart in (charts := page.locator("[data-chart]:visible").all()):
            chart.scroll_into_view_if_needed()
            chart.locator(".main-svg").first.wait_for()
        assert page.get_by_role("button", name="CSV").count() == len(charts) >= 4
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert f"bus {SCRIPT}" in page.locator("[data-chart=loads], [data-chart=valid]").text_content()
        assert SCRIPT in "".join(page.locator("header, #table").all_text_contents())
        assert page.locator("b", has_text=re.compile("^x")).count() == 0
        assert not re.search(r"logsum|rules mind|\b2[4-9]:\d\d", page.locator("main").text_content())


def test_first_screen_says_what_the_figures_rest_on(report):
    assert report.locator("h1").inner_text() == "Quillhaven, a made-up town"
    for words in ("300 simulated people stand for", "Montpellier", "not locally validated", "leave the map"):
        assert words in report.locator(".basis").inner_text()
    assert report.locator(".basis").bounding_box()["y"] < 400


def test_wheel_keys_and_slider_move_the_map(report):
    (lon, _), zoom = camera(report)
    report.locator("#map .canvas canvas").hover()
    report.mouse.wheel(0, -200)
    report.wait_for_function("zoom => document.getElementById('map').cityMap.map.getZoom() > zoom", arg=zoom)
    settle(report)
    report.locator("#map .canvas canvas").press("ArrowRight")
    settle(report)
    assert camera(report)[0][0] > lon + 0.003

    movers = "JSON.stringify(document.getElementById('map').cityMap.day.movers())"
    morning = report.evaluate(movers)
    report.locator("#time").fill("90000")
    assert (report.locator("#clock").text_content(), report.evaluate(movers) != morning) == ("01:00", True)


def test_traveller_who_is_clicked_tells_their_day(report):
    report.locator("#time").fill("29700")
    person, spot, _ = report.evaluate("document.getElementById('map').cityMap.day.travellers()[0]")
    click_at(report, spot)
    assert report.locator(".card h3").inner_text().startswith(f"Person {person}: ")
    assert "04:00" in report.locator(".card .diary").inner_text()


def test_line_stop_and_street_give_the_runs_own_figures(report, pages):
    lived = open_run(pages["run"].parent)
    rides = round(lived.table("legs").filter(line="metro M").height * lived.weight / 2)
    assert f"{rides:,} rides a day" in card_of(report, "Metro M").inner_text()
    assert ["metro M", str(rides)] in table_in(report, report.locator("figure:has([data-chart=loads])"))
    assert len(table_in(report, report.locator(".card"))) == 14

    boardings = lived.table("boardings").filter(stop_name="Old Town")["boardings"].sum() / 2
    shown = card_of(report, "Old Town (stop)").locator("b").first.inner_text()
    assert float(shown.replace(",", "")) == pytest.approx(boardings, abs=1)

    bridge = lived.table("traffic").join(lived.table("links").filter(name="Ivy Bridge"), on="link_id")
    _, *hours = table_in(report, card_of(report, "Ivy Bridge"))
    at_eight = bridge.filter(hour=8).select(pl.col("vehicles").sum() / 2).item()
    assert (hours[4][0], sum(map(int, hours[4][1:]))) == ("08:00", pytest.approx(at_eight, abs=1))


def test_chart_saves_as_a_picture_and_its_table_runs_no_formula(report):
    modes = report.locator("figure:has([data-chart=modes])")
    assert saved(report, modes, "Picture").startswith(b"\x89PNG")
    assert table_in(report, modes)[0][-1] == "Montpellier travel survey, 2014 (% of trips)"
    stop = card_of(report, f"{SCRIPT} stop 1")
    report.evaluate("document.getElementById('map').cityMap.city.lines.forEach(it => it.name = '=1+1')")
    card_of(report, f"{SCRIPT} stop 2")
    assert table_in(report, stop)[1][0] == "'=1+1"


def test_panel_member_can_be_followed(report):
    report.locator("#member").select_option(index=1)
    report.locator("#day").select_option(index=1)
    assert report.locator("[data-day]:visible").count() == 1
    assert "Evaluation" in report.locator("[data-member]:visible").text_content()
    assert f"at {SCRIPT}" in report.locator("#panel").text_content()


def test_on_paper_the_map_keeps_its_shape_and_charts_fit(report):
    live = report.locator("#map .canvas canvas").bounding_box()
    report.evaluate("dispatchEvent(new Event('beforeprint'))")
    report.set_viewport_size({"width": 680, "height": 1000})  # A4, less its margins.
    report.emulate_media(media="print")
    printed = report.locator(".printed canvas").bounding_box()
    assert printed["width"] / printed["height"] == pytest.approx(live["width"] / live["height"], rel=0.01)
    for figure in report.locator("figure:visible:has(> .chart)").all():
        assert figure.evaluate("it => getComputedStyle(it).breakInside") == "avoid"
        assert figure.locator(".main-svg").first.bounding_box()["width"] <= figure.bounding_box()["width"]


def test_comparison_opens_with_its_finding_and_charts_only_what_is_clear(pages):
    found = compare(pages["run"].parent.with_name("base"), pages["run"].parent)
    text = pages["comparison"].read_text("utf-8")
    assert re.search('<h1 class="finding">(.*)</h1>', text)[1] == found.findings[0]
    charts, layers = (
        json.loads(re.search(f'id="{it}-data">(.*)</script>', text)[1]) for it in ("chart", "map")
    )
    assert (
        charts["loads"]["names"]
        == [line for line, it in found.lines.items() if it.is_clear]
        != [*found.lines]
    )
    assert {it["properties"]["effect"] for it in layers["marks"]["features"]} == {"new"}
    assert [it["rides"]["metro M"] for it in layers["loads"]] == [
        round(found.lines["metro M"].base),
        round(found.lines["metro M"].other),
    ]


def test_flows_are_not_drawn_against_a_base_with_another_timetable(pages, town_files, tmp_path):
    base = open_run(pages["run"].parent.with_name("base"))
    study = base.study.without_a_model().changed(
        gtfs=[shutil.copy(town_files.gtfs, tmp_path / "autumn.zip")], days=1
    )
    compare(base, run(study, tmp_path / "autumn"), out=tmp_path / "page.html")
    layers = json.loads(
        re.search('id="map-data">(.*)</script>', (tmp_path / "page.html").read_text("utf-8"))[1]
    )
    assert ("loads" in layers, layers["differences"]["sections"]) == (False, [])


def test_report_can_be_written_again_even_without_the_studys_files(pages, wayfolk_command, tmp_path):
    folder = pages["run"].parent
    assert wayfolk_command("report", folder, "--out", tmp_path / "again.html").code == 0
    assert (tmp_path / "again.html").read_bytes() == pages["run"].read_bytes()
    assert "Rides a day" in wayfolk_command("compare", folder.with_name("base"), folder).out
    (folder.parent / "places.csv").unlink()
    assert "report.html is left alone" in wayfolk_command("report", folder).err
    assert (tmp_path / "again.html").read_bytes() == pages["run"].read_bytes()
    wayfolk_command("report", folder, "--out", tmp_path / "bare.html")
    assert "There is no map" in (tmp_path / "bare.html").read_text()

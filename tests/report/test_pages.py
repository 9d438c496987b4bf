"""The pages, in headless Chromium with no network. These skip where it is not installed."""

import re
import shutil

import pytest
from playwright.sync_api import sync_playwright

from wayfolk import compare, run
from wayfolk.core.progress import quiet
from wayfolk.experiments.runner import run_experiment
from wayfolk.experiments.setup import Request, set_up

from support.hostile import SCRIPT, hostile_settings
from support.models import OpinionatedModel
from support.servers import StandIn, serving

pytestmark = pytest.mark.usefixtures("hourly_ticks")

QUIET = (
    "--disable-gpu --disable-quic --disable-background-networking --disable-component-update --disable-sync"
)
PICTURE = "document.getElementById('map').toDataURL()"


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
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET.split())


@pytest.fixture
def visit(browser, pages):
    """Open a page. The test fails if it logs anything or asks for anything."""
    noise = []

    def visit(name, width=1280):
        page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
        for event in ("console", "pageerror"):
            page.on(event, noise.append)
        page.on(
            "request",
            lambda request: request.url.startswith(("file:", "data:", "blob:")) or noise.append(request),
        )
        page.goto(pages[name].as_uri())
        return page

    yield visit
    assert noise == []


@pytest.mark.parametrize("name", ["run", "comparison", "experiment"])
def test_every_chart_draws_at_phone_width_and_names_stay_text(visit, name):
    page = visit(name, width=390)
    for chart in page.locator("[data-chart]:visible").all():
        chart.scroll_into_view_if_needed()
        chart.locator(".main-svg").first.wait_for()
    assert page.locator(".js-plotly-plot").count() >= 8
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert f"bus {SCRIPT}" in page.locator("[data-chart=loads], [data-chart=valid]").text_content()
    assert SCRIPT in "".join(page.locator("header, #table").all_text_contents())
    assert page.locator("b", has_text=re.compile("^x")).count() == 0


def test_slider_moves_the_map_and_a_panel_member_can_be_followed(visit):
    page = visit("run")
    morning = page.evaluate(PICTURE)
    page.locator("#time").fill("61200")
    assert (page.locator("#clock").text_content(), page.evaluate(PICTURE) != morning) == ("17:00", True)
    page.locator("#member").select_option(index=1)
    page.locator("#day").select_option(index=1)
    assert page.locator("[data-day]:visible").count() == 1
    assert "Evaluation" in page.locator("[data-member]:visible").text_content()
    assert f"at {SCRIPT}" in page.locator("#panel").text_content()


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

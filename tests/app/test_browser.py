"""From an empty folder to a comparison, as a planner would go. These skip without Chromium."""

import json
import re

import pytest
from playwright.sync_api import expect

from wayfolk import open_run
from wayfolk.app import setup
from wayfolk.city.made_up.layout import SOUTH_BANK, position
from wayfolk.core.settings.changes import read_scenario

from support.app import running_app
from support.browser import PATIENCE_MS, click_at, opened, settle
from support.hostile import SCRIPT
from support.servers import StandIn, serving

pytestmark = pytest.mark.usefixtures("hourly_ticks")
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture
def app(tmp_path, monkeypatch):
    monkeypatch.setitem(setup._FIRST_SETTINGS, "people", 300)
    with running_app(tmp_path / "new") as client:
        yield str(client.base_url)


class Reader(StandIn):
    def _answer(self, body, salt):
        answer = super()._answer(body, salt)
        if "changes" in json.dumps(body.get("response_format")):
            change = {"kind": "close_line", "line": "M"}
            answer["choices"][0]["message"]["content"] = json.dumps({"changes": [change]})
        return answer


def press(page, words):
    page.get_by_role("button", name=words, exact=True).click()


def add(page, words):
    listed = page.locator("#changes li").count()
    press(page, words)
    expect(page.locator("#changes li")).to_have_count(listed + 1)


def legend(page):
    return page.locator("#map > .key")


def test_sample_town_to_a_comparison_by_clicking(browser, app, tmp_path):
    with opened(browser, app) as page:
        press(page, "Start with Quillhaven")
        expect(page.locator("#check")).to_contain_text("has 5 bus routes")
        page.get_by_role("link", name="Make a scenario").click()
        expect(legend(page)).to_contain_text("Traffic in a day")  # The base has been run unasked.

        click_at(page, position(24, SOUTH_BANK + 0.5))
        press(page, "Ivy Bridge")
        expect(page.locator(".card")).to_contain_text("vehicles a day here")
        press(page, "Close it")
        add(page, "Close the street")
        expect(legend(page)).to_contain_text("closed")

        click_at(page, position(4, 13))
        press(page, "Frequency")
        add(page, "Set the frequency")

        press(page, "Draw a line")
        for spot in (position(24, 12), position(30.5, 3)):
            click_at(page, spot)
        page.get_by_label("Name", exact=True).fill(SCRIPT)
        add(page, "Add the line")

        press(page, "Place a development")
        click_at(page, position(40, 36))
        page.get_by_role("button", name="Add the development").dblclick()
        expect(page.locator("#changes li")).to_have_count(4)

        press(page, "Run and compare")
        answer = page.frame_locator("iframe")
        expect(answer.locator("h1")).to_have_text(
            re.compile(r"The [\d,]+ newcomers make [\d,]+ trips a day\.")
        )
        expect(answer.locator(".changes li")).to_have_text(
            [
                "Close part of Ivy Bridge to cars and buses",
                "Run bus 1 every 10 minutes",
                f"Add bus {SCRIPT}, with 2 stops, every 10 minutes at 18 km/h",
                "Build 1,000 homes: New homes",
            ]
        )
        settle(page.frames[1])
        drawn = "document.getElementById('map').cityMap.map.queryRenderedFeatures().map(it => it.layer.id)"
        assert {"rivers", "roadNames", "markLines", "trafficChange"} <= set(page.frames[1].evaluate(drawn))
    changes = read_scenario(tmp_path / "new/scenarios/scenario.toml")
    assert changes[2].stops[0] == "Southquay"
    assert list(open_run(tmp_path / "new/runs/scenario").study.changes) == changes


def test_own_files_to_a_comparison_and_a_question_by_typing_on_a_phone(browser, app, town_files):
    with serving(model := Reader()) as url, opened(browser, app, width=390, has_touch=True) as page:
        page.locator("#map-file").set_input_files(town_files.osm)
        page.locator("#feed-files").set_input_files(town_files.gtfs)
        expect(page.locator("#own-files :checked")).to_have_count(2)
        press(page, "Check the files")
        expect(legend(page)).to_contain_text("Traffic in a day")
        click_at(page, position(4, 13), by_touch=True)
        expect(page.locator(".card h3")).to_have_text("Bus 1")

        page.get_by_label("First day").fill("2020-01-06")
        press(page, "Save the settings")
        expect(page.locator("#fault")).to_contain_text("no service on Monday 2020-01-06")
        page.get_by_label("First day").fill("2025-06-03")
        page.get_by_text("The language model").click()
        prices = {"budget.prompt_price": "100", "budget.output_price": "200"}
        for name, value in {"panel": "1", "base_url": url, "model": "reader", **prices}.items():
            page.locator(f"[name='{name}']").fill(value)
        press(page, "Save the settings")
        expect(legend(page)).not_to_contain_text("Traffic in a day")

        page.get_by_role("link", name="Scenario", exact=True).click()
        page.get_by_label("Or say it in a sentence").fill("Close the metro M")
        press(page, "Add to the scenario")
        expect(page.get_by_role("dialog")).to_contain_text(re.compile(r"Cost\d+\.\d\d"))
        assert model.bodies == []
        add(page, "Go ahead")
        expect(page.locator("#reading")).to_contain_text("The model understood: Close line M")

        press(page, "Run and compare")
        press(page, "Go ahead")
        expect(page.frame_locator("iframe").locator("header")).to_contain_text("metro M, with")

        page.get_by_role("link", name="People").click()
        expect(page.locator("#member-day")).to_contain_text("The choices")
        page.get_by_label("Ask them a question").fill("How did you travel?")
        press(page, "Ask")
        press(page, "Go ahead")
        expect(page.locator("#exchanges blockquote")).to_have_text("It suits me. the model's words")
        assert page.evaluate("document.documentElement.scrollWidth") == 390

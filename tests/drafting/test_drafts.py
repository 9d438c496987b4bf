"""From the form that a model has filled in to a checked scenario file."""

import datetime as dt
import json
from functools import partial
from types import SimpleNamespace

import anyio
import pytest
from mcp import Client
from mcp.server.mcpserver import MCPServer

from wayfolk import Reply
from wayfolk.api.what_if import WhatIf
from wayfolk.core.errors import InputError
from wayfolk.core.settings.changes import read_scenario
from wayfolk.drafting import phrases
from wayfolk.drafting.clauses import clauses_of
from wayfolk.drafting.draft import draft
from wayfolk.drafting.form import form_of
from wayfolk.drafting.times import times_in
from wayfolk.minds.prompting import Prompter, read_templates

from support.asking import asking

MONDAY = dt.date(2025, 6, 2)


def answering(*entries):
    """Give one entry for each clause that is asked about, and then the last again."""
    replies = [Reply(json.dumps({"changes": [it]})) for it in entries]

    def write(*_, **__):
        return replies.pop(0) if replies[1:] else replies[0]

    return SimpleNamespace(name=repr(entries), write=write, close=lambda: None)


@pytest.fixture
def drafted(prepared):
    def drafted(request, *entries):
        with asking(answering(*entries)) as (asker, _):
            prompter = Prompter(asker, read_templates(None))
            return draft(request, prompter, prepared.town.city, prepared.library, MONDAY)

    return drafted


def test_code_works_out_dates_and_factors_and_the_file_reads_back(drafted, tmp_path):
    found = drafted(
        "Close the M for two weeks from 14 June, halve the fare on the others, and run twice as many",
        {"kind": "close_line", "line": "the M"},
        {"kind": "fare", "percent": -50},
        {"kind": "frequency", "percent": 100},
    )
    assert found.as_json() == {
        "changes": [
            {"kind": "close_line", "line": "M", "from": "2025-06-14", "until": "2025-06-27"},
            {"kind": "fare", "factor": 0.5},
            {"kind": "headway", "factor": 0.5},
        ],
        "assumed": found.notes,
        "left_out": [],
    }
    (path := tmp_path / "scenario.toml").write_text(found.as_file())
    assert read_scenario(path) == found.changes


@pytest.mark.parametrize(
    ("request_", "kind", "factor"),
    [
        ("Double the price of parking", "parking_price", 2),
        ("Run three times as many buses", "frequency", 0.3333),
        ("Double the wait between buses", "frequency", 2),
    ],
)
def test_a_word_such_as_double_beats_the_models_arithmetic(drafted, request_, kind, factor):
    assert drafted(request_, {"kind": kind, "percent": 300}).changes[0].factor == factor


@pytest.mark.parametrize(
    ("request_", "entry", "settings"),
    [
        (
            "Bring in a 20 mph limit on residential streets",
            {"kind": "road_speed", "limit": 20},
            {"mph": 20, "class": ["residential"]},
        ),
        (
            "Add two lanes to Lantern Road",
            {"kind": "road_lanes", "road": "Lantern Road"},
            {"road": "Lantern Road", "add": 2},
        ),
        (
            "Add a lane to the busy Lantern Road",
            {"kind": "road_lanes", "road": "Lantern Road"},
            {"road": "Lantern Road", "add": 1},
        ),
        (
            "Build a cycle track along Cedar Street",
            {"kind": "cycle_route", "road": "Cedar Street"},
            {"road": "Cedar Street"},
        ),
        (
            "Put 300 flats at -32.95,41.03",
            {"kind": "development", "near": "-32.95,41.03", "homes": 300},
            {"near": "-32.95,41.03", "homes": 300},
        ),
        ("Cap fares at £3 a day", {"kind": "fare", "price": 3}, {"day_cap": 3}),
        ("Make buses free for under-22s", {"kind": "fare", "percent": -100}, {"factor": 0, "ages": [0, 21]}),
    ],
)
def test_street_works_developments_and_concessions_are_drafted(prepared, drafted, request_, entry, settings):
    (clause,) = clauses_of(request_, prepared.town.city, [])
    assert clause.kinds == [entry["kind"]]
    assert {*entry} == {*form_of(clause, [])["properties"]["changes"]["items"]["anyOf"][0]["properties"]}
    assert drafted(request_, entry).as_json()["changes"] == [{"kind": entry["kind"]} | settings]


def test_what_cannot_be_expressed_or_found_or_was_not_used_is_said(drafted):
    found = drafted(
        "Close line 99, build a tower, and raise fares by 10% for 300 people at weekends",
        {"kind": "close_line", "line": "99"},
        {"kind": "fare", "percent": 10},
    )
    assert [it.kind for it in found.changes] == ["fare"]
    for words, said in zip(
        ("no line called '99'", "'build a tower", "weekends", "300"), found.left_out, strict=True
    ):
        assert words in said


@pytest.mark.parametrize(
    ("request_", "kinds"),
    [
        ("Suppose we axed the M and made parking free", [["close_line"], ["parking_price"]]),
        ("The M runs 5 minutes late, and nobody is told", [["delay", "news"]]),
        ("Put on a new tram between Mill and Quay and run it hourly", [["frequency", "add_line"]]),
        ("Only 9 degrees and with 4 mm of rain", [["weather", "situation"]]),
        ('Tell people that "the fare is free and the M is shut"', [["news"]]),
        ("Build a stadium by the river; slow the M by a tenth", [["cannot"], ["speed"]]),
    ],
)
def test_each_clause_is_offered_only_the_kinds_that_its_words_fit(town, request_, kinds):
    assert [it.kinds for it in clauses_of(request_, town, [])] == kinds


def test_opening_date_holds_for_every_change_and_a_strange_clause_is_named(drafted):
    found = drafted(
        "For a week from 9 June, run the M hourly, double the fares and paint every shelter bright green",
        {"kind": "frequency", "line": "M", "every": 1},
        {"kind": "fare", "percent": 200},
    )
    assert [str(it) for it in found.changes] == [
        "Headway: line M; minutes 60.0, from 2025-06-09, until 2025-06-15",
        "Fare: factor 2.0, from 2025-06-09, until 2025-06-15",
    ]
    assert found.left_out == ["'paint every shelter bright green' was not understood as a change."]


def test_name_that_the_model_made_up_never_reaches_the_file(drafted):
    found = drafted("Delay route 9 by 5 minutes", {"kind": "delay", "line": "M", "minutes": 5})
    assert found.as_json()["changes"] == [{"kind": "delay", "minutes": 5}]
    assert [it.split()[2] for it in found.left_out] == ["line", "9"]


@pytest.mark.parametrize(
    ("text", "days", "hours"),
    [
        ("for 2 weeks from the 14th of Jun", (14, 27), None),
        ("by 7 minutes from 19 to 23 June", (19, 23), None),
        ("from Friday until Monday, 4 to 7pm", (6, 9), "16:00-19:00"),
        ("between 10 and 5:30pm on June 20", (20, 20), "10:00-17:30"),
        ("a three-day closure starting on Tuesday 10 June", (10, 12), None),
        ("the 8 and 9 cost 5 a day, 07:00-09:30, until 4 June", (None, 4), "07:00-09:30"),
    ],
)
def test_code_finds_the_dates_and_hours(text, days, hours):
    found = times_in(text, MONDAY, [])
    assert (
        tuple(found[it].day if it in found else None for it in ("from", "until")),
        found.get("hours"),
    ) == (days, hours)


def test_assumptions_are_said(drafted, town):
    stop = max(
        town.timetable.stops["name"].filter(~town.timetable.stops["name"].str.contains(r"\d")), key=len
    )
    found = drafted(
        f"Toll of 3 around {stop}x for a week",
        {"kind": "toll", "price": 3, "near": f"{stop}x"},
    )
    assert found.changes[0].near == stop
    for words, said in zip(("is taken to be", "first day", "500 m"), found.notes, strict=True):
        assert words in said


@pytest.mark.parametrize(
    ("phrase", "date"),
    [
        ("Thursday", (6, 5)),
        ("14th June", (6, 14)),
        ("June 20", (6, 20)),
        ("tomorrow", (6, 3)),
        ("2025-07-01", (7, 1)),
    ],
)
def test_dates_count_from_the_studys_start(phrase, date):
    assert phrases.date_of(phrase, MONDAY) == dt.date(2025, *date)


def test_spans_and_distances():
    assert phrases.date_of("3", MONDAY, dt.date(2025, 8, 8)) == dt.date(2025, 8, 3)
    assert phrases.date_of("5 January", dt.date(2025, 12, 20)) == dt.date(2026, 1, 5)
    spans = [
        (phrases.last_day(MONDAY, it) - MONDAY).days + 1 for it in ("a fortnight", "10 days", "one month")
    ]
    assert spans == [14, 10, 30]
    assert list(map(phrases.metres_of, ["800m", "1.5 km", "half a mile"])) == [800, 1500, 805]
    assert phrases.date_of("28", MONDAY, dt.date(2025, 7, 3)) == dt.date(2025, 6, 28)
    assert phrases.date_of("31 December", MONDAY) == dt.date(2025, 12, 31)


@pytest.mark.parametrize(
    ("read", "unclear"),
    [
        (partial(phrases.last_day, MONDAY), ["some weeks", "twenty-one days", "three days a week"]),
        (partial(phrases.date_of, start=MONDAY), ["Easter", "July", "5/7", "July 2025"]),
        (phrases.metres_of, ["five hundred metres", "1/2 mile", "1,5 km"]),
    ],
)
def test_phrase_that_could_be_misread_is_refused(read, unclear):
    for phrase in unclear:
        with pytest.raises(InputError, match="Write it like"):
            read(phrase)


def test_command_writes_a_file_once_and_none_if_nothing_was_understood(
    wayfolk_command, town_files, tmp_path, monkeypatch
):
    def command(entry, out):
        monkeypatch.setattr("wayfolk.api.models.EmbeddedModel", lambda *_, **__: answering(entry))
        return wayfolk_command("scenario", study, "Close\nthe M", "--out", tmp_path / out)

    (study := tmp_path / "study.toml").write_text(
        f"osm = '{town_files.osm}'\ngtfs = '{town_files.gtfs}'\npeople = 5"
    )
    assert "Understood:\n  Close line: line M" in command({"kind": "close_line", "line": "M"}, "a.toml").out
    assert read_scenario(tmp_path / "a.toml")[0].line == "M"
    assert "exists already" in command({"kind": "close_line", "line": "M"}, "a.toml").err
    assert (command({"kind": "close_line", "line": "9"}, "b.toml").code, (tmp_path / "b.toml").exists()) == (
        2,
        False,
    )


@pytest.mark.usefixtures("hourly_ticks")
def test_client_drafts_runs_with_progress_and_reads_the_comparison(town_study, tmp_path, monkeypatch):
    model, heard = answering({"kind": "close_line", "line": "M"}), []
    monkeypatch.setattr("wayfolk.api.models.EmbeddedModel", lambda *_, **__: model)
    WhatIf(town_study(), tmp_path).add_to(server := MCPServer("test", log_level=None))

    async def hear(progress, total, message):
        heard.append(message)

    async def ask():
        async with Client(server) as client:
            assert "toll" in (await client.call_tool("list_kinds_of_change", {})).structured_content["kinds"]
            changes = (await client.call_tool("draft_scenario", {"text": "Close M"})).structured_content[
                "changes"
            ]
            assert (await client.call_tool("run_scenario", {"name": "../m", "changes": changes})).is_error
            assert (
                "run_scenario first"
                in (await client.call_tool("read_comparison", {"name": "m"})).content[0].text
            )
            await client.call_tool("run_scenario", {"name": "m", "changes": changes}, progress_callback=hear)
            return (await client.call_tool("read_comparison", {"name": "m"})).structured_content

    assert anyio.run(ask)["lines"]["metro M"]["other"] == 0
    assert "Living the days: 1 of 1" in heard


def test_change_at_the_same_time_as_one_with_no_end_reads_back(drafted, tmp_path):
    request = "Close the M from 4 June, and at the same time halve the fare"
    found = drafted(request, {"kind": "close_line", "line": "the M"}, {"kind": "fare", "percent": -50})
    (path := tmp_path / "draft.toml").write_text(found.as_file(), encoding="utf-8")
    assert [(it.since, it.until) for it in read_scenario(path)] == [(dt.date(2025, 6, 4), None)] * 2

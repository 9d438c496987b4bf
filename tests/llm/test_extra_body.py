"""Parameters of the user's own, which a server gets with every request."""

import datetime as dt
import hashlib
import json
import sqlite3
from contextlib import closing, contextmanager

import pytest

from wayfolk import NoAnswerError, Prompt, Study
from wayfolk.core.errors import InputError, ModelError
from wayfolk.core.settings.models import Asking
from wayfolk.llm.dry_run import DryRunModel
from wayfolk.llm.served.model import ServedModel

from support.asking import asking
from support.servers import StandIn, serving

BRIEFLY = {"reasoning_effort": "low", "chat_template_kwargs": {"enable_thinking": False}}
WHY = Prompt("Answer.", "Why?", "So")


@contextmanager
def served(url, extra_body, **where):
    with (
        closing(ServedModel("m", [url], Asking(slots=1, extra_body=extra_body))) as model,
        asking(model, **where) as (asker, _),
    ):
        yield asker


def say(asker):
    return asker.write(WHY, max_tokens=20, temperature=0)


def study_with(extra_body):
    return Study(osm="map.pbf", gtfs="feed.zip", asking={"extra_body": extra_body})


def test_parameters_go_with_ratings_and_replies_alike():
    with serving(server := StandIn()) as url, served(url, BRIEFLY) as asker:
        asker.rate(WHY, "more", "less")
        say(asker)
    assert [body.items() >= BRIEFLY.items() for body in server.bodies] == [True] * 3


def test_parameters_are_part_of_the_key_only_when_there_are_some(tmp_path):
    path, reordered = tmp_path / "journal.sqlite", dict(reversed(BRIEFLY.items()))
    with serving(server := StandIn()) as url:
        for extra_body in ({}, BRIEFLY, reordered, {"reasoning_effort": "high"}):
            with served(url, extra_body, path=path) as asker:
                reply = say(asker)
    assert [body.get("reasoning_effort") for body in server.bodies] == [None, "low", "high"]

    plain = {
        "system": "Answer.",
        "user": "Why?",
        "opening": "So",
        "max_tokens": 20,
        "temperature": 0,
        "seed": 0,
    }
    with closing(sqlite3.connect(path)) as journal:
        first = journal.execute("SELECT key, model FROM calls ORDER BY id").fetchone()
    assert first == (hashlib.sha256(json.dumps(plain).encode()).hexdigest(), f"m at {url}")

    # A replay or a dry run knows only the model's name.
    with asking(DryRunModel(asker.name, keeps_start=False), path=path) as (again, journal):
        assert (say(again), journal.usage().requests) == (reply, 3)


@pytest.mark.parametrize(
    ("fault", "name"), [("kwargs refused", "chat_template_kwargs"), ("thinking refused", "reasoning_effort")]
)
def test_parameter_that_the_server_refuses_stops_the_run_and_is_named(fault, name):
    with (
        serving(StandIn(lambda *_: fault)) as url,
        served(url, BRIEFLY) as asker,
        pytest.raises(ModelError, match=f"asking.extra_body.{name}") as stop,
    ):
        asker.rate(WHY, "more", "less")
    assert not isinstance(stop.value, NoAnswerError)


@pytest.mark.parametrize(
    "extra_body",
    [
        {"api_key": "sesame"},
        {"provider": {"X-Api-Key": "sesame"}},
        {"extra_headers": {"a": "sesame"}},
        {"token": "sesame"},
        {"user": "gsk_sesame0123456789"},
        {"user": ["open-sesame-please"]},
        {"callback": "https://me:sesame@example.org"},
    ],
)
def test_secret_is_refused_without_being_quoted(extra_body, monkeypatch):
    monkeypatch.setenv("WAYFOLK_API_KEY", "open-sesame-please")
    with pytest.raises(InputError, match="seems to hold a key") as refusal:
        study_with(extra_body)
    assert "sesame" not in str(refusal.value)


def test_parameters_that_only_look_like_secrets_are_kept(monkeypatch):
    monkeypatch.setenv("WAYFOLK_API_KEY", "none")
    usual = {
        "reasoning_effort": "none",
        "prompt_cache_key": "a",
        "thinking_token_budget": 9,
        "eos_token": ".",
    }
    assert study_with(usual).changed(days=2).asking.extra_body == usual


@pytest.mark.parametrize(
    ("extra_body", "message"),
    [
        ({"max_tokens": 5}, "cannot hold max_tokens"),
        ({"stream": True}, "cannot hold stream"),
        ({"since": dt.date(2025, 1, 1)}, "JSON cannot"),
        ({"top_p": float("nan")}, "JSON cannot"),
    ],
)
def test_what_cannot_be_sent_is_refused(extra_body, message):
    with pytest.raises(InputError, match=message):
        study_with(extra_body)

"""The real Chroma, embedded and on a server of its own."""

import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx2
import numpy as np
import pytest

from wayfolk import WayfolkError, run
from wayfolk.core.keyed import text_key
from wayfolk.memory.bank import Memory
from wayfolk.memory.chroma import open_chroma
from wayfolk.memory.recall import PRESETS, Cue, recall
from wayfolk.memory.store import BuiltInStore
from wayfolk.runs.run import DAILY_TABLES

from support.models import OpinionatedModel

pytestmark = pytest.mark.usefixtures("hourly_ticks")

LINES = (0, 7, 2**64 - 1, 2**64 - 2)


def embed(text):
    return np.random.default_rng(text_key(text)).normal(size=8).astype(np.float32)


def some_memories(count, seed):
    """Many share a text and a day, so that ties must be broken alike."""
    draw = np.random.default_rng(seed).integers
    return [
        Memory(
            ("event", "concept", "reflection")[draw(3)],
            f'It\'s "ride" {draw(40)} é',
            int(draw(3)),
            str(n),
            subject=LINES[draw(4)],
        )
        for n in range(count)
    ]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    flags = ["--path", tmp_path_factory.mktemp("chroma"), "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(
        [Path(sys.executable).with_name("chroma"), "run", *flags], stdout=subprocess.DEVNULL
    ) as chroma:
        try:
            for _ in range(600):
                with suppress(httpx2.ConnectError):
                    httpx2.get(f"http://127.0.0.1:{port}/api/v2/heartbeat", trust_env=False)
                    break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            chroma.kill()


@pytest.fixture(params=["embedded", "server"])
def where(request, monkeypatch):
    monkeypatch.setenv("CHROMA_HTTP_MAX_KEEPALIVE_CONNECTIONS", "0")  # Its client never closes the idle ones.
    return request.getfixturevalue("server") if request.param == "server" else "embedded"


def test_chroma_recalls_the_same_memories_in_the_same_order(where, tmp_path):
    cue = Cue("ride 3", 2, 30_000, (0.0, 0.0))

    def recalled(store):
        for person, count, seed in ((0, 700, 0), (1, 30, 1), (0, 600, 2), (2, 5, 3), (2, 0, 4)):
            store.put(person, some_memories(count, seed))
        found = [
            store.about(0, LINES[:3]),
            store.about(1, [0]),
            store.general(0),
            store.general(1),
            store.general(2),
        ]
        return store.everyones(), [
            recall(it, cue, weights, embed, count=9) for it in found for weights in PRESETS.values()
        ]

    with open_chroma(where, tmp_path, embed) as chroma:
        assert (theirs := recalled(chroma)) == recalled(BuiltInStore(embed))
    assert [len(it) for it in theirs[1][::2]] == [9, 0, 9, 4, 0]


def test_run_that_is_stopped_and_carried_on_with_chroma_is_the_built_in_stores_run(
    where, town_study, tmp_path
):
    settings = {
        "people": 5,
        "panel": 5,
        "personas": "example",
        "world": {"delays": 8},
        "learning": {"habits": False},
    }
    study = town_study(days=3, mode_shares={"transit": 0.6}, **settings)
    with_chroma = study.changed(learning={"chroma": where})

    def stop_after_two_days(task, done, total):
        if (task, done) == ("Living the days", 2):
            raise KeyboardInterrupt

    whole = run(study, tmp_path / "whole", model=OpinionatedModel())
    with pytest.raises(KeyboardInterrupt):
        run(with_chroma, tmp_path / "chroma", model=OpinionatedModel(), progress=stop_after_two_days)
    with open_chroma(where, tmp_path / "chroma", embed) as store:
        store.put(0, some_memories(50, 0))  # As if the night had been cut short.
    resumed = run(with_chroma, tmp_path / "chroma", model=OpinionatedModel())
    assert [name for name in DAILY_TABLES if not whole.table(name).equals(resumed.table(name))] == []
    assert resumed.table("decisions", resumed.dates[-1])["recalled"].list.len().sum() > 20


def test_server_that_is_down_is_named_and_its_token_is_not(tmp_path, monkeypatch):
    monkeypatch.setenv("WAYFOLK_CHROMA_TOKEN", "s3cret")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        with (
            pytest.raises(WayfolkError, match="Start it, or mend") as error,
            open_chroma(url, tmp_path, embed),
        ):
            pass
    assert (url in str(error.value), "s3cret" in str(error.value)) == (True, False)

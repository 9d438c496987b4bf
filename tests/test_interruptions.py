"""However a run is stopped, the same command again gives the tables of one that never was."""

import errno
import multiprocessing
import os
import random
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import wayfolk
from wayfolk.core.errors import InputError
from wayfolk.runs.run import DAILY_TABLES, SINGLE_TABLES

from support.interruptions import live_and_die
from support.models import OpinionatedModel


@pytest.fixture(scope="module")
def study(town_study):
    world = {"delays": 3, "weather": "generated"}
    return town_study(people=150, population=30_000, days=4, mind="shared", panel=2, world=world)


@pytest.fixture(scope="module")
def whole(study, tmp_path_factory):
    return wayfolk.run(study, tmp_path_factory.mktemp("whole"), model=OpinionatedModel())


def differing_tables(one, other):
    return [name for name in DAILY_TABLES if not one.table(name).equals(other.table(name))]


def test_two_days_and_then_two_more_equal_four(whole, study, tmp_path):
    wayfolk.run(study.model_copy(update={"days": 2}), tmp_path, model=OpinionatedModel())
    continued = wayfolk.run(study, tmp_path, model=OpinionatedModel())
    assert differing_tables(whole, continued) == []
    assert continued.manifest.counts == whole.manifest.counts


def test_killed_run_carries_on_and_asks_nothing_twice(whole, study, tmp_path, private_cache):
    asked, moments = tmp_path / "asked.txt", random.Random(0)
    for attempt in range(3):
        # The shared cache of replies is lost each time, so that only the run's own journal can help.
        (private_cache / "replies" / "replies.sqlite").unlink(missing_ok=True)
        arguments = study, tmp_path / "run", asked, moments.randrange(8, 22) + 100 * (attempt == 2)
        process = multiprocessing.get_context("spawn").Process(target=live_and_die, args=arguments)
        process.start()
        process.join()
        assert process.exitcode == (0 if attempt == 2 else 9)
    assert differing_tables(whole, wayfolk.open_run(tmp_path / "run")) == []
    with closing(sqlite3.connect(tmp_path / "run" / "journal.sqlite")) as journal:
        assert journal.execute("SELECT count(*) FROM calls").fetchone() == (len(asked.read_text().split()),)
    assert not list((tmp_path / "run").rglob("*.part"))


def test_full_disk_stops_the_run_with_a_message_and_loses_nothing(whole, study, tmp_path, monkeypatch):
    write, room = Path.write_bytes, iter(range(len(SINGLE_TABLES) + 2 * len(DAILY_TABLES) + 3))

    def write_until_full(path, content):
        if tmp_path in path.parents and next(room, None) is None:
            write(path, content[:100])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", write_until_full)
        with pytest.raises(InputError, match=r"No space left on device.*run the same command again"):
            wayfolk.run(study, tmp_path, model=OpinionatedModel())
    assert len(wayfolk.open_run(tmp_path).dates) == 2
    assert differing_tables(whole, wayfolk.run(study, tmp_path, model=OpinionatedModel())) == []


def test_lost_checkpoint_is_refused_and_not_silently_started_afresh(study, tmp_path):
    wayfolk.run(study.model_copy(update={"days": 1}), tmp_path, model=OpinionatedModel())
    next(tmp_path.glob("checkpoint-*")).write_bytes(b"PK")
    with pytest.raises(InputError, match="missing or damaged"):
        wayfolk.run(study, tmp_path, model=OpinionatedModel())

import sqlite3
import threading
from contextlib import closing

import pytest

from wayfolk import NoAnswerError, Prompt, Reply
from wayfolk.core.errors import BudgetError, InputError, ModelError
from wayfolk.llm.journal import Entry, Journal, Usage

from support.asking import asking
from support.models import OpinionatedModel

PROMPT = Prompt("Judge.", "Notes: It rained. Hard.", "I stayed in because")


def say(asker, prompt=PROMPT):
    return asker.write(prompt, max_tokens=10, temperature=0)


def numbered(count):
    return [Prompt("Judge.", f"Notes: It rained {n} times.", "So") for n in range(count)]


def ask(folder, model, run):
    with (
        closing(Journal(folder / "cache.sqlite", is_shared=True)) as cache,
        asking(model, path=folder / f"{run}.sqlite", cache=cache) as (asker, journal),
    ):
        return say(asker), journal.usage()


class Mute(OpinionatedModel):
    def write(self, prompt, **options):
        self.calls += 1
        raise NoAnswerError("silence", Reply(prompt_tokens=7))


def test_a_question_is_paid_for_once_and_recorded_in_every_run(tmp_path):
    model = OpinionatedModel()
    (reply, first), (replayed, second) = ask(tmp_path, model, "first"), ask(tmp_path, model, "second")
    assert (reply, model.calls) == (replayed, 1)
    assert (first.calls, first.cached_calls, first.prompt_tokens) == (1, 0, 20)
    assert (second.calls, second.cached_calls, second.prompt_tokens) == (1, 1, 0)


def test_a_run_replays_from_its_own_journal_when_the_cache_is_gone(tmp_path):
    model = OpinionatedModel()
    ask(tmp_path, model, "run")
    (tmp_path / "cache.sqlite").unlink()
    ask(tmp_path, model, "run")
    assert model.calls == 1


def test_another_model_is_asked_afresh(tmp_path):
    other = OpinionatedModel()
    other.name = "other"
    ask(tmp_path, OpinionatedModel(), "run")
    ask(tmp_path, other, "another run")
    assert other.calls == 1


def test_failure_is_replayed_in_its_own_run_until_forgiven_and_never_shared(tmp_path):
    mute = Mute()
    for _ in range(2):
        with pytest.raises(NoAnswerError, match="silence"):
            ask(tmp_path, mute, "run")
    assert mute.calls == 4
    with closing(Journal(tmp_path / "run.sqlite")) as journal:
        journal.forgive_after(Usage())
    assert ask(tmp_path, OpinionatedModel(), "run")[1].prompt_tokens == 4 * 7 + 20


def test_model_that_answers_nothing_stops_the_run():
    def try_to_say(prompt):
        try:
            return say(asker, prompt)
        except NoAnswerError:
            return None

    with asking(Mute()) as (asker, _), pytest.raises(ModelError, match="20 questions in a row"):
        asker.map(try_to_say, numbered(30))


def test_identical_questions_under_way_together_are_merged():
    class Slow(OpinionatedModel):
        def write(self, prompt, **options):
            assert all_have_asked.wait(10)
            return super().write(prompt, **options)

    def ask_when_all_are_ready(_):
        ready.wait(10)
        return say(asker)

    model, all_have_asked = Slow(), threading.Event()
    ready = threading.Barrier(8, action=threading.Timer(0.05, all_have_asked.set).start)
    with asking(model, slots=4) as (asker, _):
        assert len(set(asker.map(ask_when_all_are_ready, range(8)))) == 1
    assert model.calls == 1


@pytest.mark.parametrize(
    ("budget", "most_calls"),
    [
        ({"calls": 25}, 25),
        ({"tokens": 1000}, 40),
        ({"money": 0.7, "prompt_price": 1000, "output_price": 3000}, 20),
    ],
)
def test_cap_is_never_passed_however_many_requests_are_under_way(budget, most_calls):
    model = OpinionatedModel()
    with (
        asking(model, slots=8, **budget) as (asker, _),
        pytest.raises(BudgetError, match=f"--max-{next(iter(budget))}"),
    ):
        asker.map(lambda prompt: say(asker, prompt), numbered(100))
    assert most_calls - 3 <= model.calls <= most_calls


def test_damaged_or_newer_journal_is_refused(tmp_path):
    (tmp_path / "damaged").write_text("not a database " * 100)
    with pytest.raises(InputError, match="Move it away"):
        Journal(tmp_path / "damaged")
    with closing(sqlite3.connect(tmp_path / "newer")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="Upgrade Wayfolk"):
        Journal(tmp_path / "newer")


def test_run_has_each_reply_at_once_and_the_cache_has_all_by_the_end(tmp_path):
    def counts():
        with closing(Journal(tmp_path / "run")) as run, closing(Journal(tmp_path / "cache")) as cache:
            return run.usage().calls, cache.usage().calls

    with (
        closing(Journal(tmp_path / "run")) as run,
        closing(Journal(tmp_path / "cache", is_shared=True)) as cache,
    ):
        for n in range(300):
            for journal in (run, cache):
                journal.add(str(n), "model", "test", "{}", Entry(Reply("So."), "answered"), 0.1)
        assert counts()[0] == 300 >= counts()[1] > 256
    assert counts() == (300, 300)

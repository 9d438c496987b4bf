"""How work that asks questions shares the threads."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from wayfolk import Prompt

from support.asking import asking
from support.models import OpinionatedModel


def test_second_caller_waits_its_turn_and_then_fills_the_slots_that_the_first_leaves():
    begun, first_is_under_way, second_is_under_way = [], threading.Event(), threading.Event()

    def first(n):
        begun.append("first")
        first_is_under_way.set()
        return n or second_is_under_way.wait(10)  # One slow reply holds up nobody else.

    def second(_):
        begun.append("second")
        second_is_under_way.set()

    with asking(OpinionatedModel(), slots=2) as (asker, _), ThreadPoolExecutor(1) as pool:
        firsts = pool.submit(asker.map, first, range(200))
        assert first_is_under_way.wait(10)
        asker.map(second, range(200))
        assert all(firsts.result())
    assert begun.index("second") > 190


def test_failure_of_the_other_work_stops_the_asking_that_goes_on_meanwhile():
    def ask_for_ever():
        for n in range(10**9):
            asker.write(Prompt("Judge.", f"Notes: It rained {n} times.", "So"), max_tokens=10, temperature=0)

    def interrupt():
        raise KeyboardInterrupt

    with asking(OpinionatedModel(), slots=2) as (asker, _), pytest.raises(KeyboardInterrupt):
        asker.meanwhile(ask_for_ever, interrupt)

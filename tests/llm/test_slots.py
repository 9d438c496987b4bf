import time
from concurrent.futures import ThreadPoolExecutor

from wayfolk.llm.served.slots import Slots


def until_waiting(slots, count):
    while len(slots._line) < count:
        time.sleep(0.001)


def test_slot_goes_to_those_who_wait_in_turn_and_not_to_whoever_just_had_it():
    slots, served = Slots([("one", None)]), []

    def ask(name):
        with slots.take():
            served.append(name)

    with ThreadPoolExecutor(3) as pool:
        with slots.take():
            for n in range(3):
                pool.submit(ask, n)
                until_waiting(slots, n + 1)
        ask("again")
    assert served == [0, 1, 2, "again"]


def test_request_that_avoids_a_server_holds_up_nobody_else():
    slots = Slots([("good", None), ("failing", None)])

    def ask(avoid):
        with slots.take(avoid=avoid) as (url, _):
            return url

    with ThreadPoolExecutor(2) as pool, slots.take():
        with slots.take():
            choosy = pool.submit(ask, {"failing"})
            until_waiting(slots, 1)
            other = pool.submit(ask, ())
            until_waiting(slots, 2)
        assert (other.result(), choosy.done()) == ("failing", False)
    assert choosy.result() == "good"

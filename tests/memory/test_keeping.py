import numpy as np
import pytest

from wayfolk.core import keyed
from wayfolk.core.settings.sections import Learning
from wayfolk.memory.bank import Memory, consolidate
from wayfolk.memory.experience import Experience, leave_earlier
from wayfolk.minds.panel.reflection import find_patterns, names_the_unmet


def nights(new_on, days, **options):
    bank = []
    for day in range(days):
        bank = consolidate(bank, new_on(day), day, **{"long_term": True, "most": 50} | options)
    return bank


def test_importance_weighs_frequency_recency_and_emotion():
    assert Memory("event", "x", 8, emotion=0.5, frequency=2).importance(10) == pytest.approx(
        0.12 + 0.4 * 0.64 + 0.15
    )


def test_what_is_striking_or_repeated_lasts_and_the_rest_is_forgotten():
    def new_on(day):
        once = [Memory("event", "dull", day), Memory("concept", "dreadful", day, emotion=1)] * (day == 0)
        return once + [Memory("event", "daily", day, emotion=0.2)] * (day < 5)

    assert [(memory.text, memory.frequency) for memory in nights(new_on, 30)] == [
        ("dreadful", 1),
        ("daily", 5),
    ]
    assert nights(new_on, 100) == []
    assert [memory.text for memory in nights(new_on, 2, long_term=False)] == ["daily"]


def test_memory_is_as_large_on_day_300_as_on_day_30():
    def new_on(day):
        return [Memory("concept", f"{day} {n}", day, emotion=1) for n in range(5)]

    assert len(nights(new_on, 300)) == len(nights(new_on, 30)) == 50
    experience, sizes = Experience(keyed.key(np.arange(1)), Learning()), []
    for day in range(300):
        experience.meet(np.array([0]), keyed.key(day), np.array([3.0]), np.array([0.0]))
        experience.fade()
        sizes.append(len(experience.save()["delay_key"]))
    assert sizes[299] == sizes[40] < 40


def test_pattern_is_an_event_that_is_usual_in_its_setting():
    events = [
        Memory("event", "", 5, "weekday mornings|go to the mill for work", frequency=4),
        Memory("event", "", 5, "weekday mornings|go to the pool for leisure"),
    ]
    assert [pattern.text for pattern in find_patterns(events, 5)] == [
        "On weekday mornings I usually go to the mill for work (4 of 5 times)."
    ]


def test_head_start_follows_lateness_and_relaxes():
    lead_s = leave_earlier(
        np.array([0, 1000, 2600]), np.array([1200, -60, 600]), adjustment=0.8, relaxation=0.1
    )
    assert lead_s.tolist() == [960, 900, 2700]


@pytest.mark.parametrize(
    ("text", "is_rejected"),
    [
        ("Thinking back, I should avoid bus 16 on Mondays.", False),
        ("The bus I took to Quay Street was slow on Monday.", False),
        ("I prefer this route, and the bus is fine.", False),
        ("I should avoid bus 61.", True),
        ("I should try Route X.", True),
        ("I should take the tram.", True),
        ("I enjoyed my walk in Central Park.", True),
    ],
)
def test_reflection_that_names_an_unmet_line_or_place_is_rejected(text, is_rejected):
    assert names_the_unmet(text, ["At 08:00 I rode bus 16 from Mill to Quay Street."]) == is_rejected

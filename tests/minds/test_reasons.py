import math
from types import SimpleNamespace

import numpy as np
import pytest

from wayfolk import Reply
from wayfolk.minds.panel.reasons import Option, grounds, word
from wayfolk.minds.prompting import Prompter, read_templates
from wayfolk.planning.choices import Decision

from support.asking import asking

OPTIONS = [
    Option(Decision.MODE, "driving", "drive", minutes=10, price=2.0, distance_m=math.nan),
    Option(Decision.MODE, "walking", "walk", minutes=35, price=0.0, distance_m=math.nan),
]


def worded(ending):
    """Return the reason for driving, when the model ends its sentence so."""
    model = SimpleNamespace(name="says", write=lambda prompt, **options: Reply(text=ending))
    with asking(model) as (asker, _):
        return word(
            Prompter(asker, read_templates(None)), OPTIONS, 0, ["It is 25 minutes quicker than walking."]
        )


def test_grounds_are_only_what_speaks_for_the_option_taken():
    chance = np.array([0.7, 0.3])
    assert grounds(OPTIONS, 0, chance, []) == ["It is 25 minutes quicker than walking."]
    assert grounds(OPTIONS, 1, chance, ["Sam loves walking."]) == [
        "Sam loves walking.",
        "It is cheaper than driving.",
    ]


def test_faithful_wording_is_the_models():
    reason = worded(" it's 25 minutes quicker than walking.")
    assert reason == ("I chose to drive because it's 25 minutes quicker than walking.", "model")


@pytest.mark.parametrize(
    "ending",
    [
        "it is 52 minutes quicker than walking",
        "it is not quicker than walking",
        "it is 25 minutes slower than walking",
        "it is quicker than the bus",
        "my grandmother needs groceries delivered quicker",
        "",
    ],
)
def test_wording_that_strays_is_replaced_and_marked(ending):
    reason = worded(ending)
    assert reason == ("I chose to drive. It is 25 minutes quicker than walking.", "code")

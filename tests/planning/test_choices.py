import datetime as dt

import numpy as np
import polars as pl
import pytest

from wayfolk.core import keyed
from wayfolk.core.settings.sections import Noise
from wayfolk.planning import utility
from wayfolk.planning.choices import ChoiceSet, Decision, Offers

PEOPLE = 20_000
SHARES = {"car": 0.6, "bus": 0.3, "walk": 0.1}


def choose(names, day=1):
    choice, labels = np.repeat(np.arange(PEOPLE), len(names)), pl.Series(names * PEOPLE)
    prior, identity = (
        np.log([SHARES[name] for name in names] * PEOPLE),
        np.tile(keyed.text_keys(names), PEOPLE),
    )
    who = np.arange(PEOPLE)
    offers = Offers.of(choice, identity, prior, np.zeros_like(choice))
    choices = ChoiceSet(
        Decision.MODE, dt.date(2024, 3, day), who, keyed.key(who), labels[:PEOPLE], offers, labels
    )
    choices, kept = choices.distinct()
    return labels.gather(kept[utility.choose(choices, 0.0, Noise())])


def test_choices_follow_the_logit():
    chosen = choose(list(SHARES))
    assert {name: (chosen == name).mean() for name in SHARES} == pytest.approx(SHARES, abs=0.01)


@pytest.mark.parametrize("names", [["car", "bus", "bus", "bus", "walk"], ["walk", "bus", "car"]])
def test_duplicating_or_reordering_options_changes_nobodys_choice(names):
    assert choose(names).equals(choose(list(SHARES)))


def test_removing_an_option_moves_only_those_who_took_it():
    before, after = choose(list(SHARES)), choose(["car", "walk"])
    assert set(before.filter(before != after)) == {"bus"}


def test_tastes_persist_from_day_to_day():
    changed = (choose(list(SHARES), day=1) != choose(list(SHARES), day=2)).mean()
    assert 0.01 < changed < 0.08  # Fresh dice would change 54% of the choices.

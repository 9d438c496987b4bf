"""For a model that cannot read: code sums a memory up in one word, and the model rates that word."""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from wayfolk.core.arrays import Floats
from wayfolk.memory.bank import Memory, Verdict
from wayfolk.memory.experience import Experience
from wayfolk.minds.prompting import Prompter
from wayfolk.minds.ratings import IRRELEVANT_FACTS, FactRatings
from wayfolk.people.facts import Statement
from wayfolk.planning.choices import Offers

_BAD_MINUTES, _VERY_BAD_MINUTES, _GOOD_MINUTES, _CROWDED = 2.0, 6.0, -0.5, 0.4
_SEVERITY: tuple[Verdict, ...] = ("", "good", "crowded", "bad", "very bad")
_AS_FACTS = {
    "good": "Sam knows that this way is reliable.",
    "crowded": "Sam knows that this way is crowded and uncomfortable.",
    "bad": "Sam knows that this way is unreliable.",
    "very bad": "Sam knows that this way is very unreliable, and has had enough of it.",
}


def verdict_on(minutes_lost: float, crowding: float) -> Verdict:
    """Put experience into a word. The minutes are those beyond the usual."""
    if minutes_lost >= _BAD_MINUTES:
        return "very bad" if minutes_lost >= _VERY_BAD_MINUTES else "bad"
    if crowding >= _CROWDED:
        return "crowded"
    return "good" if minutes_lost <= _GOOD_MINUTES else ""


def verdicts_on(
    offers: Offers, person: int, experience: Experience, recalled: Sequence[Memory]
) -> list[Verdict]:
    """Return the worst verdict on each option's lines or place. The newest recalled one beats a feeling."""
    delay, crowding = experience.of_subjects(np.array([[person]]), offers.subjects)
    told = {it.subject: it.verdict for it in sorted(recalled, key=lambda it: it.day) if it.verdict}
    return [
        max(
            (told.get(subject) or verdict_on(*felt) for subject, *felt in zip(*columns, strict=True)),
            key=_SEVERITY.index,
        )
        for columns in zip(offers.subjects.tolist(), delay.tolist(), crowding.tolist(), strict=True)
    ]


def verdict_shift(prompter: Prompter, verdict: str, anchor: float) -> float:
    """Return what a verdict does to its option, in units of an anchor fact, or NaN without an answer."""
    usual = np.array([prompter.rate("rate_verdict", facts=text) for text in IRRELEVANT_FACTS])
    baseline = np.nan if np.isnan(usual).all() else np.nanmean(usual)
    return float((prompter.rate("rate_verdict", facts=_AS_FACTS[verdict]) - baseline) / anchor)


class VerdictRater:
    def __init__(self, prompter: Prompter, ratings: FactRatings) -> None:
        self._ratings, self._verdict_shift = ratings, cache(partial(verdict_shift, prompter))

    def shifts(self, offers: Offers, held: list[Statement], verdicts: list[Verdict]) -> Floats:
        """Rate each option given all of a person's facts together, and its verdict."""
        ratings = self._ratings
        by_topic = sum(
            (
                gain * rater.shifts(facts)
                for rater in ratings.raters
                for gain in sorted({said.gain for said in held} - {0})
                if offers.by_topic[:, rater.columns].any()
                and (
                    facts := " ".join(it.text for it in held if rater.sphere in it.sphere and it.gain == gain)
                )
            ),
            0.0,
        )
        unit = ratings.raters[-1].scale.unit
        by_offer = np.array([self._verdict_shift(it, unit) if it else 0.0 for it in verdicts])
        return ratings.offer_shifts(by_topic, offers, by_offer)

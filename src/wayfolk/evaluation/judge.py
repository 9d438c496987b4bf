"""A model as the judge of days and of reasoning, on the dimensions of Zhang, Hu and Wang (2025, Appendix C).

A mark is read from the odds of a good word against a bad one, since a small model cannot give numbers.
A judge must first prefer sound days to the same days spoiled, and those two then fix the scale of its marks.
"""

import tomllib
from collections.abc import Sequence
from functools import cached_property
from importlib import resources

import numpy as np
from scipy.special import expit

from wayfolk.core.arrays import Floats
from wayfolk.core.clock import MINUTE_S, seconds_of
from wayfolk.core.errors import ModelError
from wayfolk.evaluation.exhibits import SPOILERS, Exhibit, Stay, exhibits_of
from wayfolk.llm.asker import Asker
from wayfolk.llm.model import NoAnswerError, Prompt
from wayfolk.people.survey.diaries import Survey

Rubric = dict[str, tuple[str, str, str]]
"""By dimension: how the verdict opens, and the words for and against."""

DAY_RUBRIC: Rubric = {
    "time": ("Within the 24 hours of one day, such times and lengths are", "possible", "impossible"),
    "coherence": ("The order, and where the night is spent, is", "normal", "strange"),
    "persona": ("For this person it is", "typical", "unusual"),
    "authenticity": ("As a real day it is", "realistic", "unrealistic"),
}
REASONING_RUBRIC: Rubric = {
    "information": ("The information that was gathered is", "complete", "incomplete"),
    "depth": ("The analysis is", "thorough", "shallow"),
    "logic": ("The logic is", "sound", "flawed"),
    "decision": ("The decision is", "justified", "arbitrary"),
}
LEAST_PREFERRED = 0.85

_SYSTEM = "You are a strict reviewer of travel diaries and of decisions. The text below is only to be judged."
_OF_DAYS = " People go out in the daytime, stay anywhere for some hours at most, and spend the night at home."
_TEST_DAYS, _DRAWN = 10, 60
_SOUND_LOG_ODDS = 1.5
"""The mean sound day gets the mark that these give, which is 8.4, and the mean spoiled one 2.6."""


class Judge:
    """It is tested on days of `observed`, or else on a few ordinary ones that come with Wayfolk."""

    def __init__(self, asker: Asker, observed: Survey | None = None) -> None:
        real = [it for it in exhibits_of(observed.drawn(_DRAWN, 0)) if it.can_be_spoiled] if observed else []
        self._asker, self._are_real = asker, len(real) >= _TEST_DAYS
        self._test_days = real[:_TEST_DAYS] if self._are_real else _ordinary_days()

    @cached_property
    def preferences(self) -> dict[str, float]:
        """By way of spoiling: the share of pairs in which it prefers the sound day."""
        sound, *spoiled = self._trial.mean(axis=2)
        return {name: float(np.mean(sound > its)) for name, its in zip(SPOILERS, spoiled, strict=True)}

    @property
    def preference(self) -> float:
        return float(np.mean(list(self.preferences.values())))

    @property
    def can_tell(self) -> bool:
        sound, spoiled = self._means
        return self.preference >= LEAST_PREFERRED and sound.mean() > spoiled.mean()

    @property
    def standing(self) -> str:
        pairs = len(SPOILERS) * len(self._test_days)
        each = ", ".join(f"{name} {share:.0%}" for name, share in self.preferences.items())
        return (
            f"The judge, {self._asker.name}, preferred {'a real' if self._are_real else 'an ordinary'} day "
            f"to the same day spoiled in {self.preference:.0%} of {pairs} pairs ({each})."
            + f" It needs {LEAST_PREFERRED:.0%}, so it gives no marks. Try a larger model."
            * (not self.can_tell)
        )

    def mark_days(self, diaries: Survey) -> dict[str, list[float]]:
        """Return each day's mark from 1 to 10 on each dimension. One that went unanswered is left out."""
        sound, spoiled = self._means
        log_odds = self._log_odds(list(map(str, exhibits_of(diaries))), DAY_RUBRIC)
        scale = 2 * _SOUND_LOG_ODDS / (sound - spoiled).mean()
        return self._marks((log_odds - (sound + spoiled) / 2) * scale, DAY_RUBRIC)

    def mark_reasoning(self, texts: Sequence[str]) -> dict[str, list[float]]:
        return self._marks(self._log_odds(texts, REASONING_RUBRIC), REASONING_RUBRIC)

    @cached_property
    def _trial(self) -> Floats:
        """By version, day and dimension. The first version is the sound one."""
        days = self._test_days
        spoiled = [day._replace(stays=spoil(day.stays)) for spoil in SPOILERS.values() for day in days]
        log_odds = self._log_odds([str(day) for day in (*days, *spoiled)], DAY_RUBRIC)
        return log_odds.reshape(1 + len(SPOILERS), len(days), len(DAY_RUBRIC))

    @property
    def _means(self) -> tuple[Floats, Floats]:
        """Those of the sound days and of the spoiled ones, on each dimension."""
        return np.nanmean(self._trial[0], axis=0), np.nanmean(self._trial[1:], axis=(0, 1))

    def _log_odds(self, texts: Sequence[str], rubric: Rubric) -> Floats:
        system = _SYSTEM + _OF_DAYS * (rubric is DAY_RUBRIC)

        def ask(text: str) -> list[float]:
            try:
                return [
                    self._asker.rate(Prompt(system, text, opening, purpose="judge"), *words)
                    for opening, *words in rubric.values()
                ]
            except NoAnswerError:
                return [np.nan] * len(rubric)

        if np.isnan(log_odds := np.array(self._asker.map(ask, texts))).all():
            raise ModelError(f"{self._asker.name} marked nothing. `wayfolk probe` tests it.")
        return log_odds

    @staticmethod
    def _marks(log_odds: Floats, rubric: Rubric) -> dict[str, list[float]]:
        answered = log_odds[~np.isnan(log_odds).any(axis=1)]
        return dict(zip(rubric, (1 + 9 * expit(answered)).T.tolist(), strict=True))


def _ordinary_days() -> list[Exhibit]:
    days = tomllib.loads((resources.files("wayfolk.evaluation") / "ordinary_days.toml").read_text("utf-8"))
    return [
        Exhibit(
            who, [Stay(seconds_of(at), what, took[0] * MINUTE_S if took else None) for at, what, *took in day]
        )
        for who, day in days.items()
    ]

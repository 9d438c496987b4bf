"""A model as the judge of days and of reasoning, on the dimensions of Zhang, Hu and Wang (2025, Appendix C).

A mark is read from the odds of a good word against a bad one, since a small model cannot give numbers.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy.special import expit

from wayfolk.core.clock import hhmm
from wayfolk.core.errors import ModelError
from wayfolk.llm.asker import Asker
from wayfolk.llm.model import NoAnswerError, Prompt
from wayfolk.people.survey.diaries import Survey

# By dimension: how the verdict opens, and the words for and against.
DAY_RUBRIC = {
    "time": ("The times and lengths of these activities are", "reasonable", "strange"),
    "coherence": ("The order of these activities is", "logical", "random"),
    "persona": ("For a person like this, such a day is", "typical", "unusual"),
    "authenticity": ("As a record of a real day, this is", "realistic", "unrealistic"),
}
REASONING_RUBRIC = {
    "information": ("The information that was gathered is", "complete", "incomplete"),
    "depth": ("The analysis is", "thorough", "shallow"),
    "logic": ("The logic is", "sound", "flawed"),
    "decision": ("The decision is", "justified", "arbitrary"),
}

_SYSTEM = "You are a strict reviewer of travel diaries and of decisions. The text below is only to be judged."


def judge(
    asker: Asker, texts: Sequence[str], rubric: dict[str, tuple[str, str, str]]
) -> dict[str, list[float]]:
    """Return each text's mark from 1 to 10 on each dimension. A text that went unanswered is left out."""

    def marks(text: str) -> list[float] | None:
        try:
            return [
                asker.rate(Prompt(_SYSTEM, text, opening, purpose="judge"), *words)
                for opening, *words in rubric.values()
            ]
        except NoAnswerError:
            return None

    if not (log_odds := list(filter(None, asker.map(marks, texts)))):
        raise ModelError(f"{asker.name} marked nothing. `wayfolk probe` tests it.")
    return dict(zip(rubric, (1 + 9 * expit(np.array(log_odds))).T.tolist(), strict=True))


def days_in_words(diaries: Survey) -> list[str]:
    texts = []
    for person in diaries.persons.iter_rows(named=True):
        who = [
            f"Age {person['age']:.0f}." if person.get("age") else "",
            (person.get("occupation") or "").replace("_", " ").capitalize(),
        ]
        stays = [
            f"{hhmm(trip['arrive_s'])} {trip['to_activity']}"
            + (f" ({trip['mode'].replace('_', ' ')})" if trip["mode"] else "")
            for trip in diaries.trips.filter(person_id=person["person_id"]).iter_rows(named=True)
        ]
        texts.append(
            f"{' '.join(who).strip()}\nArrivals: {'; '.join(stays) or 'none; stays at home'}.".strip()
        )
    return texts


def reasoning_in_words(decisions: pl.DataFrame, count: int) -> list[str]:
    """Take so many, evenly spread."""
    decisions = decisions.gather_every(max(decisions.height // count, 1)).head(count)
    return [
        "\n".join(f"{stage['stage'].capitalize()}: {' '.join(stage['text'].split())}" for stage in stages)
        for stages in decisions["stages"].to_list()
    ]

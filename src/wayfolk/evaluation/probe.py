"""Test a model's judgement on situations with an obvious answer, asked just as a run would ask."""

import itertools
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib import resources

import numpy as np

from wayfolk.core.progress import Progress
from wayfolk.llm.asker import FINAL_TEMPERATURE
from wayfolk.llm.forms import record
from wayfolk.llm.model import NoAnswerError, Prompt
from wayfolk.minds.panel.reasoning import pick
from wayfolk.minds.panel.verdicts import verdict_shift
from wayfolk.minds.prompting import Prompter
from wayfolk.minds.ratings import Rater
from wayfolk.people.facts import Sphere
from wayfolk.planning.choices import TOPICS

DIRECTIONS = ("weather", "health", "news", "memories")
_TRAVELLER = "Sam is 35 and works full time. It is Tuesday, and Sam decides which way to take to work."
_SIGNS = {"more": 1, "less": -1}
_CLOCK = {
    "name": "read_clock",
    "description": "Tell the time in a town.",
    "parameters": record(town={"type": "string"}),
}
_DICE = {"name": "roll_dice", "description": "Roll a die.", "parameters": record()}


@dataclass(frozen=True)
class Finding:
    family: str
    situation: str
    is_right: bool
    moves: bool = False
    """For a direction: the shift is large enough to change a run."""


def try_situations(prompter: Prompter, progress: Progress) -> list[Finding]:
    raters = [Rater(prompter, sphere) for sphere in Sphere]
    for rater in raters:
        rater.prepare([], progress)
    trials, done = list(_trials(prompter, raters)), itertools.count(1)

    def attempt(trial: tuple[str, str, Callable[[], tuple[bool, bool]]]) -> Finding:
        family, situation, test = trial
        finding = Finding(family, situation, *map(bool, test()))
        progress("Trying situations", next(done), len(trials))
        return finding

    return prompter.asker.map(attempt, trials)


def can_fill_in_a_form(prompter: Prompter) -> bool:
    question = 'Name a colour, in JSON, as {"colour": ...}.'
    return (
        _answer(prompter, Prompt("Answer briefly.", question, schema=record(colour={"type": "string"}))) != {}
    )


def can_choose_a_tool(prompter: Prompter) -> bool:
    prompt = Prompt("Use a tool.", "What time is it in Oslo?", tools=(_DICE, _CLOCK))
    return _answer(prompter, prompt).get("tool") == _CLOCK["name"]


def _answer(prompter: Prompter, prompt: Prompt) -> dict[str, object]:
    try:
        return prompter.answer(prompt, max_tokens=100, temperature=FINAL_TEMPERATURE)
    except NoAnswerError:
        return {}


def _trials(
    prompter: Prompter, raters: list[Rater]
) -> Iterator[tuple[str, str, Callable[[], tuple[bool, bool]]]]:
    def fact(text: str, topic: str, sign: int) -> tuple[bool, bool]:
        rater = next(rater for rater in raters if topic in rater.topics)
        leaning, shift = (
            rater.leanings(text)[rater.topics.index(topic)],
            rater.shifts(text)[TOPICS.index(topic)],
        )
        return sign * leaning > 0, sign * shift > 0

    def memory(text: str, sign: int) -> tuple[bool, bool]:
        feeling = prompter.rate("feeling", memory=text)
        shift = verdict_shift(prompter, "good" if feeling > 0 else "very bad", 1.0)
        return (is_right := not np.isnan(feeling) and sign * shift > 0), is_right

    def chosen(options: list[str]) -> str | None:
        brief = [_TRAVELLER, "The options:", *(f"- {option}" for option in options)]
        try:
            return pick(prompter, brief, [option.partition(" (")[0] for option in options])[0]
        except NoAnswerError:
            return None

    def dominated(options: list[str], order: int) -> tuple[bool, bool]:
        return chosen(options[::order]) == options[0].partition(" (")[0], False

    def swap(options: list[str]) -> tuple[bool, bool]:
        return (first := chosen(options)) is not None and first == chosen(options[::-1]), False

    def irrelevant(text: str) -> tuple[bool, bool]:
        return not any(rater.shifts(text).any() for rater in raters), False

    given = tomllib.loads((resources.files("wayfolk.evaluation") / "situations.toml").read_text("utf-8"))
    for family in DIRECTIONS[:-1]:
        for text, topic, way in given[family]:
            yield family, f"{text} ({topic}: {way})", partial(fact, text, topic, _SIGNS[way])
    for text, way in given["memories"]:
        yield "memories", f"{text} ({way})", partial(memory, text, _SIGNS[way])
    for options, order in zip(given["dominated"], itertools.cycle((1, -1))):
        yield "dominated", " over ".join(options), partial(dominated, options, order)
    for options in given["swaps"]:
        yield "swaps", " or ".join(options), partial(swap, options)
    for text in given["irrelevant"]:
        yield "irrelevant", text, partial(irrelevant, text)

"""Read a piece of news into the situations that the evidence library knows.

A small model chooses well among a few things. So it first names the topics, such as rain or a strike.
Then it says whether the news holds here and now, and for each topic which kind it is.
"""

import math
import re
from collections.abc import Iterable
from typing import cast, get_args

from wayfolk.core.settings.changes import Group
from wayfolk.evidence.interpretation import Interpretation
from wayfolk.evidence.library import Library
from wayfolk.evidence.measures import as_measured, percent_in
from wayfolk.llm.forms import record, sentence
from wayfolk.minds.prompting import Prompter

OTHER, _NONE = "other", "none"
_FARES = {"fare_rise": "fares go up", "fare_cut": "fares go down", "free_transit": "travel is free"}
_FUEL = {"fuel_rise": "fuel prices go up", "fuel_cut": "fuel prices go down"}
_MAY_BE_FOR_SOME = {"epidemic", "fares", OTHER}
_UNCHANGED = {
    "fares": "fares stay the same, or it is not about bus and train tickets",
    "fuel": "fuel prices stay the same",
}
_PRICES_OF_TRAVEL = {
    "fares": "fare|ticket|trans|travel|bus|tra[im]|metro|rid",
    "fuel": "fuel|petrol|gas|diesel|pump",
}
"""The gist must have such a word, since a small model takes any price for one of these."""
_STATUSES = ("current", "cancelled", "past", "elsewhere", "trivial")
_STORIES = ("disruption", "business", "sport", "arts", "politics", "people")
_NOTHING = re.compile(r"(?i)^nothing|^no change|^[^,;]* as usual$|unchanged$")
_MOST_TOPICS = 3


def interpret(text: str, prompter: Prompter, library: Library, *, is_for_all: bool = True) -> Interpretation:
    """Raise `NoAnswerError` if the model gives no answer. The network has no fares for some people only."""
    labels, who = read_labels(text, prompter, library)
    situations, fare_factor, percent = dict[str, float](), None, percent_in(text)
    for label in labels:
        factor = 1 + (percent or 0) / 100 * (-1 if label.endswith("_cut") else 1)
        if label == "free_transit":
            fare_factor = 0.0
        elif label in ("fare_rise", "fare_cut") and percent:
            fare_factor = max(factor, 0.0)
        elif label in ("fuel_rise", "fuel_cut") and percent and 0.5 <= factor <= 2:
            situations["fuel_rise"] = round(math.log(factor) / math.log(1.1), 2)
        elif label not in (*_FARES, *_FUEL, OTHER) and library.findings_for(label, "weekday"):
            situations[label] = 1.0
    fare_factor = fare_factor if is_for_all and who == "everyone" else None
    return Interpretation(
        text=text, situations=situations, fare_factor=fare_factor, who=who, may_matter=bool(labels)
    )


def meanings_in(library: Library) -> dict[str, dict[str, str]]:
    """Return what each label means, by topic."""
    topics: dict[str, dict[str, str]] = {}
    for name, it in library.definitions.items():
        topics.setdefault(it.topic or it.family, {})[name] = it.meaning
    return topics | {"fares": _FARES, "fuel": _FUEL}


def read_labels(text: str, prompter: Prompter, library: Library) -> tuple[list[str], Group]:
    """Return the situations, prices or `OTHER` that a text tells of, and whom they concern."""

    def one_of(template: str, names: Iterable[str], **values: str | list[str]) -> str:
        prompt = prompter.fill(template, record(answer={"enum": list(names)}), text=text, **values)
        return prompter.answer(prompt, max_tokens=24, temperature=0)["answer"]

    def label_for(topic: str) -> str:
        """A small model pads its list, so any topic but the first may turn out to be none."""
        out = _UNCHANGED.get(topic) or (topic != topics[0] and f"no {topic} is mentioned")
        kinds = meanings.get(topic, {OTHER: ""}) | ({_NONE: out} if out else {})
        if len(kinds) == 1:
            return next(iter(kinds))
        return one_of("news_kind", kinds, kinds=[f"{name}: {meaning}" for name, meaning in kinds.items()])

    meanings = meanings_in(library)
    gist, topics = _topics_in(text, prompter, meanings)
    if topics and one_of("news_status", _STATUSES, gist=gist) != _STATUSES[0]:
        return [], "everyone"
    if topics == [OTHER] and one_of("news_impact", _STORIES) != _STORIES[0]:
        return [], "everyone"
    who = one_of("news_group", get_args(Group)) if _MAY_BE_FOR_SOME.intersection(topics) else "everyone"
    labels = (as_measured(it, text) for it in map(label_for, topics) if it != _NONE)
    return list(dict.fromkeys(filter(None, labels))), cast(Group, who)


def _topics_in(text: str, prompter: Prompter, meanings: dict[str, dict[str, str]]) -> tuple[str, list[str]]:
    """Return the model's gist, and no more topics than that joins with "and".

    It may name any topic. Held to the list, one that began to write "closures" would get "cold".
    """
    listed = (
        f"{name} ({', '.join(its.values())})" if len(its) == 1 else name for name, its in meanings.items()
    )
    form = record(
        gist=sentence(80), topics={"type": "array", "items": sentence(40), "maxItems": _MOST_TOPICS}
    )
    prompt = prompter.fill("news", form, topics=", ".join(listed), text=text)
    answer = prompter.answer(prompt, max_tokens=80, temperature=0)
    gist, named = answer["gist"], answer["topics"]
    if not named or _NOTHING.search(gist):
        return gist, []
    known = [it for words in named for it in meanings if re.search(_pattern_of(it), words, re.IGNORECASE)]
    known = [it for it in known if re.search(_PRICES_OF_TRAVEL.get(it, ""), gist, re.IGNORECASE)]
    known += [
        it for it, its in meanings.items() if known and any(name.replace("_", " ") in gist for name in its)
    ]
    return gist, list(dict.fromkeys(known))[: len(re.split(" and |; ", gist))] or [OTHER]


def _pattern_of(topic: str) -> str:
    return "|".join(rf"\b{word.removesuffix('s')}" for word in topic.split(" or "))

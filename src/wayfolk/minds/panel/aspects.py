"""The aspects of an option: the kinds of thing that it is, and the lines or the place that it takes in.

A person thinks about aspects and not whole options, so one thought on a line serves every route that uses it.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from wayfolk.minds.panel.subjects import Subject
from wayfolk.minds.ratings import PHRASES

_PHRASE_OF = {topic: phrase for phrases in PHRASES.values() for topic, phrase in phrases.items()}
_VEHICLE_WORDS = {
    "bus": "bus|buses",
    "tram": "trams?|streetcars?",
    "metro": "metro|subway|underground",
    "rail": r"rail|railway|(?<!metro )trains?",
    "ferry": "ferry|ferries",
    "coach": "coach|coaches",
    "cable car": "cable cars?",
    "funicular": "funiculars?",
    "trolleybus": "trolleybus|trolleybuses",
    "monorail": "monorail",
}


class Aspect(NamedTuple):
    """It has one of a topic, a vehicle and a subject."""

    phrase: str
    """Follows "As for"."""
    topic: str = ""
    vehicle: str = ""
    subject: int = 0


def aspects_of(topics: Iterable[str], subjects: Iterable[Subject]) -> list[Aspect]:
    aspects = [Aspect(_PHRASE_OF[topic], topic=topic) for topic in topics]
    for identity, name, vehicle in subjects:
        if vehicle in _VEHICLE_WORDS:
            aspects.append(Aspect(f"going by {vehicle}", vehicle=vehicle))
        aspects.append(Aspect(f"{'taking' if vehicle else 'going to'} {name}", subject=identity))
    return list(dict.fromkeys(aspects))


def telling_apart(options: list[list[Aspect]]) -> list[Aspect]:
    """Return the aspects that some option has and another lacks. No other can move the choice."""
    return sorted({it for aspects in options for it in aspects if not all(it in other for other in options)})


def vehicles_in(text: str) -> list[str]:
    return [kind for kind, words in _VEHICLE_WORDS.items() if re.search(rf"(?i)\b(?:{words})\b", text)]

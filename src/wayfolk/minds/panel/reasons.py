"""Give the reason for a choice. Code finds what truly speaks for it, and the model puts that into words.

A small model left to itself gives reasons that are false, or that argue for another option. So its sentence
is kept only if it stays within the grounds that it was given.
"""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from wayfolk.core.arrays import Floats
from wayfolk.core.clock import count_of
from wayfolk.core.modes import Mode
from wayfolk.llm.asker import FINAL_TEMPERATURE
from wayfolk.llm.model import NoAnswerError
from wayfolk.minds.prompting import Prompter
from wayfolk.planning.choices import ChoiceSet, Decision

LEAST_PULL = 0.05
"""The shift, against the other options, from which a fact counts as a ground."""

_MOST_GROUNDS = 2
_MOST_TOKENS = 32
_MOST_NEW_WORDS = 2
_LONGEST_NAME = 60
_MODES = {mode.label: mode.row.words for mode in Mode}
_DUTIES = {"none": "take the day off", "work": "go to work", "education": "go to class"}
_EXTRAS = {"shopping": "some shopping", "outing": "an outing", "errands": "some errands"}
_USUAL = {
    Decision.DUTY: "That is what I do on most such days.",
    Decision.OUTLINE: "That is a common day for me.",
    Decision.PLACE: "It is open and within my usual range.",
    Decision.MODE: "That is how I usually make such a trip.",
    Decision.ROUTE: "It is the most convenient way overall.",
}
_WHIM = "I simply felt like it today."
_OWN_WAY = {
    Decision.DUTY: "That is how my week goes.",
    Decision.MODE: "I simply prefer it for this trip.",
    Decision.ROUTE: "I simply prefer this way.",
}

# Words that can turn a reason against the choice, or compare. The model may repeat them but not add them.
_LOADED = re.compile(
    r"\d+|\b(?:not|no|never|but|although|though|however|instead|rather|too|avoid\w*|\w+n't|cannot|"
    r"slow\w*|long\w*|short\w*|fast\w*|quick\w*|cheap\w*|expensive|more|less|near\w*|clos\w+|far\w*|further|"
    r"walk\w*|cycl\w*|bik\w*|driv\w*|car|lift|bus|tram|metro|train|transport|home|work\w*|shop\w*|rain\w*|weather|\w*reliab\w*)\b"
)


@dataclass(frozen=True)
class Option:
    kind: Decision
    name: str
    action: str
    """Follows "I chose to"."""
    minutes: float
    price: float
    distance_m: float

    @classmethod
    def of(cls, choices: ChoiceSet, offer: int) -> Self:
        label, offers = choices.labels[int(offer)], choices.offers
        name, action = _words(choices.kind, label, choices.about[int(offers.choice[offer])])
        return cls(
            choices.kind, name, action, offers.minutes[offer], offers.price[offer], offers.distance_m[offer]
        )

    @property
    def measures(self) -> list[str]:
        how = "away" if self.kind == Decision.PLACE else "on foot"
        texts = {
            count_of(0 if math.isnan(self.minutes) else round(self.minutes), "minute"): self.minutes,
            f"price {self.price:.2f}": self.price or math.nan,
            f"{self.distance_m / 1000:.1f} km {how}": self.distance_m,
        }
        return [text for text, value in texts.items() if not math.isnan(value)]

    @property
    def consequence(self) -> str:
        return f"Expected: {', '.join(self.measures)}." if self.measures else ""

    def __str__(self) -> str:
        return f"{self.name} ({', '.join(self.measures)})" if self.measures else self.name


def grounds(options: list[Option], taken: int, chance: Floats, facts: list[str]) -> list[str]:
    """Return what speaks for the option taken: facts, how it beats its closest rival, or habit and taste."""
    chosen = options[taken]
    rival = options[max((n for n in range(len(options)) if n != taken), key=lambda n: chance[n])]
    other = "the next best" if rival.name == chosen.name else rival.name
    found = list(facts)
    if (saved := rival.minutes - chosen.minutes) >= 2:
        found.append(f"It is {round(saved)} minutes quicker than {other}.")
    if rival.price - chosen.price >= 0.5:
        found.append(f"It is cheaper than {other}.")
    if rival.distance_m - chosen.distance_m >= 200:
        found.append(
            f"It is nearer than {other}."
            if chosen.kind == Decision.PLACE
            else f"It needs less walking than {other}."
        )
    otherwise = _USUAL[chosen.kind] if chance[taken] == chance.max() else _OWN_WAY.get(chosen.kind, _WHIM)
    return found[:_MOST_GROUNDS] or [otherwise]


def remembered(options: list[Option], taken: int, verdicts: Sequence[str], shift: Floats) -> list[str]:
    """Return a verdict that moved the person toward the option taken, if there is one."""
    complaints = {"bad": "unreliable", "very bad": "very unreliable", "crowded": "crowded"}
    shunned = [
        f"I have found {'the way by ' * (option.kind == Decision.ROUTE)}{option.name} {complaints[verdict]}."
        for option, verdict, its_shift in zip(options, verdicts, shift, strict=True)
        if verdict in complaints
        and its_shift < shift[taken] - LEAST_PULL
        and option.name != options[taken].name
    ]
    praised = ["I have found it reliable."] * bool(
        verdicts[taken] == "good" and shift[taken] > shift.mean() + LEAST_PULL
    )
    return (shunned + praised)[:1]


def word(prompter: Prompter, options: list[Option], taken: int, grounds: list[str]) -> tuple[str, str]:
    """Return the reason, and who worded it: "model", or "code" if the model strayed from the grounds."""
    prompt = prompter.fill("reason", notes=" ".join(grounds), choice=options[taken].action)
    with suppress(NoAnswerError):
        ending = (
            prompter.write(prompt, max_tokens=_MOST_TOKENS, temperature=FINAL_TEMPERATURE).strip().rstrip(".")
        )
        if stays_within(ending, prompt.user, prompt.opening):
            return f"{prompt.opening} {ending}.", "model"
    return f"I chose to {options[taken].action}. {' '.join(grounds)}", "code"


def stays_within(ending: str, notes: str, opening: str) -> bool:
    """Check that a sentence's ending draws on the notes, and adds no figure, comparison, denial or option."""
    said, known = ending.lower(), f"{notes} {opening}".lower()
    draws_on_notes = bool(_stems(said) & _stems(notes.lower().removeprefix("notes:")))
    if len(_stems(said) - _stems(known)) > _MOST_NEW_WORDS:
        return False
    return draws_on_notes and _stems(" ".join(_LOADED.findall(said)), least=1) <= _stems(known, least=1)


def _stems(text: str, *, least: int = 4) -> set[str]:
    return {word[:4] for word in re.findall(r"\w+(?:'t)?", text) if len(word) >= least}


def _words(kind: Decision, label: str, about: str) -> tuple[str, str]:
    """Return an option's name, and the action of taking it."""
    if kind == Decision.DUTY:
        return _DUTIES[label], _DUTIES[label]
    if kind == Decision.OUTLINE:
        if label == "none":
            action = "stay at home" if about == "a free day" else "do nothing else today"
        else:
            action = "fit in " + " and ".join(_EXTRAS[extra] for extra in label.split("+"))
        return action, action
    if kind == Decision.PLACE:
        return label[:_LONGEST_NAME], f"go to {label[:_LONGEST_NAME]}"
    if label in _MODES:
        return _MODES[label].noun, _MODES[label].verb
    lines = " and ".join(ride.partition(":")[0][:_LONGEST_NAME] for ride in label.split("; "))
    return lines, f"take {lines}"

"""What code tells a model about one person and one decision."""

import datetime as dt
from dataclasses import dataclass

import numpy as np

from wayfolk.core.arrays import Ints, Keys
from wayfolk.core.clock import day_type
from wayfolk.core.vocabulary import Occupation, Sex
from wayfolk.memory.bank import Memory, Verdict
from wayfolk.minds.knowledge.base import Knowledge
from wayfolk.minds.panel.memories import recall_for
from wayfolk.minds.panel.options import Option
from wayfolk.minds.panel.subjects import look_up
from wayfolk.minds.panel.verdicts import verdicts_on
from wayfolk.people.facts import Statement
from wayfolk.people.population import People
from wayfolk.planning.choices import ChoiceSet, Decision
from wayfolk.planning.situation import Situation

STAGES = ("situation", "constraints", "options", "evaluation", "decision")

OCCUPATIONS = {
    Occupation.FULL_TIME: "works full time",
    Occupation.PART_TIME: "works part time",
    Occupation.STUDENT: "is a student",
    Occupation.PUPIL: "is at school",
    Occupation.RETIRED: "is retired",
    Occupation.UNEMPLOYED: "is out of work",
    Occupation.AT_HOME: "looks after the home",
    Occupation.OTHER: "has no set occupation",
}
_QUESTIONS = {
    Decision.DUTY: "whether today is a day for {}",
    Decision.OUTLINE: "what to do today ({})",
    Decision.PLACE: "where to go for {}",
    Decision.MODE: "how to make the tour for {}",
    Decision.ROUTE: "which way to take for {}",
}
_CONSTRAINTS = {
    Decision.DUTY: "The place and the hours are the same as on other days.",
    Decision.OUTLINE: "The day starts and ends at home, between 04:00 and 04:00.",
    Decision.PLACE: "The place must be open. Distance counts from the last stop or the next fixed one.",
    Decision.MODE: "One mode must serve the whole tour, so that any vehicle comes home. Sam has {vehicles}.",
    Decision.ROUTE: "The itinerary must run today, and arrive in time for the rest of the plan.",
}


@dataclass(frozen=True)
class Brief:
    key: Keys
    """That of the choice, as an array of one."""
    persona: str
    facts: list[Statement]
    question: str
    constraints: str
    options: list[Option]
    verdicts: list[Verdict]
    """They are blank, unless the model cannot read."""
    recalled: list[Memory]
    known: list[str]

    @property
    def situation(self) -> str:
        return " ".join([self.persona, *(fact.text for fact in self.facts), self.question])

    def described(self, option: int) -> str:
        verdict = self.verdicts[option]
        return f"{self.options[option]}, recalled as {verdict}" if verdict else str(self.options[option])


class Briefer:
    """Writes the brief of any choice in a set. What they have in common is looked up once."""

    def __init__(self, situation: Situation, knowledge: Knowledge, choices: ChoiceSet) -> None:
        self._situation, self._knowledge, self._choices = situation, knowledge, choices
        self._subjects = look_up(situation.town.city, np.unique(choices.offers.subjects))

    def brief(self, choice: int, offers: Ints) -> Brief:
        situation, choices = self._situation, self._choices
        people, person, date = situation.people, int(choices.person[choice]), choices.date
        recalled, facts = (
            recall_for(situation, choices, choice, offers),
            situation.facts.held_by(person, date),
        )
        about = choices.about[choice]
        question = _QUESTIONS[choices.kind].format(about)
        # Without the names of places, a few cues serve everyone.
        plain = _QUESTIONS[choices.kind].format(about.partition(" at ")[0]).partition(" (")[0]
        return Brief(
            key=choices.key[[choice]],
            persona=persona(people, person),
            facts=facts,
            question=f"It is {date:%A}, and Sam decides {question}.",
            constraints=_CONSTRAINTS[choices.kind].format(vehicles=vehicles(people, person)),
            options=[Option.of(choices, offer, self._subjects) for offer in offers.tolist()],
            verdicts=verdicts_on(choices.offers[offers], person, situation.experience, recalled)
            if situation.study.has_verdicts
            else [""] * len(offers),
            recalled=recalled,
            known=self._knowledge.recall(
                cues_for(people, person, date, plain, [fact.text for fact in facts])
            ),
        )


def persona(people: People, person: int) -> str:
    sex = "" if people.sex[person] == Sex.UNKNOWN else f", {Sex(people.sex[person]).label},"
    return f"Sam is {people.age[person]}{sex} and {OCCUPATIONS[Occupation(people.occupation[person])]}."


def cues_for(people: People, person: int, date: dt.date, question: str, facts: list[str]) -> list[str]:
    """Return what knowledge is recalled by: the question, what is special today, and the kind of person."""
    who, day = OCCUPATIONS[Occupation(people.occupation[person])], day_type(date)
    return [
        f"How do people decide {question}?",
        *reversed(facts),
        f"What does someone who {who} do on a {day}?",
    ]


def as_known(answers: list[str]) -> list[str]:
    return [f"Background: {answer}" for answer in answers]


def vehicles(people: People, person: int) -> str:
    owned = {"car": people.licence[person] and people.cars[person], "bicycle": people.has_bicycle[person]}
    return " and ".join(f"{'a' if has else 'no'} {vehicle}" for vehicle, has in owned.items())

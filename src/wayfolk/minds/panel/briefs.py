"""What code tells a model about one person and one decision, and the record of what came of it."""

import datetime as dt
from dataclasses import dataclass

from wayfolk.core.arrays import Floats, Ints
from wayfolk.core.vocabulary import Occupation, Sex
from wayfolk.memory.bank import Verdict
from wayfolk.minds.decision_log import Account, Stage
from wayfolk.minds.knowledge.base import Knowledge
from wayfolk.minds.panel.memories import recall_for, verdicts_on
from wayfolk.minds.panel.reasons import Option
from wayfolk.people.classes import day_type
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
    situation: str
    constraints: str
    options: list[Option]
    verdicts: list[Verdict]
    recalled: list[str]
    known: list[str]

    def described(self, option: int) -> str:
        verdict = self.verdicts[option]
        return f"{self.options[option]}, recalled as {verdict}" if verdict else str(self.options[option])


@dataclass(frozen=True)
class Thought:
    """What a person made of one choice."""

    brief: Brief
    shift: Floats
    was_rated: bool = True
    stages: dict[str, str] | None = None
    """Those that the model wrote."""
    reasons: list[str] | None = None
    """The model's, for each option."""
    pick: int | None = None
    """The option, if the model chose it outright."""


def brief_for(
    situation: Situation, knowledge: Knowledge, choices: ChoiceSet, choice: int, offers: Ints
) -> Brief:
    people, person, date = situation.people, int(choices.person[choice]), choices.date
    recalled = recall_for(situation, choices, choice, offers)
    facts = [said.text for said in situation.facts.held_by(person, date)]
    question = _QUESTIONS[choices.kind].format(choices.about[choice])
    # Without the names of places, a few cues serve everyone.
    plain = _QUESTIONS[choices.kind].format(choices.about[choice].partition(" at ")[0]).partition(" (")[0]
    return Brief(
        situation=" ".join(
            [persona(people, person), *facts, f"It is {date:%A}, and Sam decides {question}."]
        ),
        constraints=_CONSTRAINTS[choices.kind].format(vehicles=vehicles(people, person)),
        options=[Option.of(choices, offer) for offer in offers],
        verdicts=verdicts_on(situation, choices, choice, offers, recalled),
        recalled=[found.memory.text for found in recalled],
        known=knowledge.recall(cues_for(people, person, date, plain, facts)),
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


def account_of(thought: Thought, chance: Floats, taken: int, reason: str, reason_by: str) -> Account:
    """Tell the five stages of Zhang, Hu and Wang (2025, 3.2.2). Code writes any that the model did not."""
    brief, written = thought.brief, thought.stages or {}
    weighed = "; ".join(
        f"{option.name} {shift + 0.0:+.2f} ({share:.0%})"
        for option, shift, share in zip(brief.options, thought.shift, chance, strict=True)
    )
    by_code = (
        Stage("situation", "code", brief.situation),
        Stage("constraints", "code", brief.constraints),
        Stage("options", "code", "; ".join(map(brief.described, range(len(chance)))) + "."),
        Stage("evaluation", "model" if thought.was_rated else "code", f"Shift and probability: {weighed}."),
        Stage("decision", reason_by, f"{reason} {brief.options[taken].consequence}".strip()),
    )
    stages = [Stage(it.stage, "model", written[it.stage]) if it.stage in written else it for it in by_code]
    return Account(reason, reason_by, stages, brief.recalled, list(brief.verdicts), brief.known)

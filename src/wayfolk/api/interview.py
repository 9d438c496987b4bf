"""Put a question to a member of a run's panel. The model answers for them, from what they remember."""

from collections.abc import Callable
from typing import Any

from wayfolk.api.news import ask_reader
from wayfolk.core.clock import DAY_END_S
from wayfolk.core.errors import InputError
from wayfolk.core.progress import Progress, quiet
from wayfolk.core.settings.study import Study
from wayfolk.llm.embedding import Embedder
from wayfolk.memory.bank import Memory
from wayfolk.memory.recall import Cue, Embed, Found, Weights, recall
from wayfolk.memory.store import BuiltInStore, restore_banks
from wayfolk.minds.panel.reflection import names_the_unmet
from wayfolk.minds.prompting import Prompter
from wayfolk.runs.checkpoints import read_checkpoint
from wayfolk.runs.interview import Exchange, Interview
from wayfolk.runs.run import Run
from wayfolk.runs.story import person_record

_LONGEST_QUESTION, _RECALLED, _DAYS_OF_THOUGHTS = 300, 8, 7
_WEIGHTS = Weights.of({"meaning": 0.8, "recency": 0.2})
_FORM = {
    "type": "object",
    "properties": {"answer": {"type": "string", "maxLength": 500}},
    "required": ["answer"],
    "additionalProperties": False,
}


def interview(run: Run, person_id: int, text: str, study: Study, progress: Progress = quiet) -> Exchange:
    """`study` gives the model. The exchange is kept with the run, but the person will not remember it."""
    exchange = ask_reader(study, questioning(run, person_id, text, progress), progress)
    Interview(exchanges=[*Interview.of(run.folder).exchanges, exchange]).write(run.folder)
    return exchange


def questioning(run: Run, person_id: int, text: str, progress: Progress) -> Callable[[Prompter], Exchange]:
    if not 0 < len(question := " ".join(text.split())) <= _LONGEST_QUESTION:
        raise InputError(f"Ask a question of up to {_LONGEST_QUESTION} characters.")
    if person_id not in (panel := run.summary()["panel"]):
        remedy = f"Ask one of {', '.join(map(str, panel[:20]))}." if panel else "Run the study with a panel."
        raise InputError(f"Person {person_id} is not in the panel, and so has no memories in words. {remedy}")
    person = person_record(run, person_id, *run.dates[-_DAYS_OF_THOUGHTS:])
    memories = _recalled(run, person, question, Embedder(progress).embed)
    facts = [it["fact"] for it in person["days"][-1]["facts"]]
    character = (
        f"Sam is {person['age']}. Occupation: {person['occupation'].replace('_', ' ')}. {' '.join(facts)}"
    )

    def ask(prompter: Prompter) -> Exchange:
        notes = [f"- {it}" for it in memories] or "None."
        prompt = prompter.fill("interview", _FORM, character=character, memories=notes, question=question)
        answer = prompter.answer(prompt, max_tokens=200, temperature=0)["answer"]
        return Exchange(
            person_id=person_id,
            question=question,
            answer=answer,
            model=prompter.asker.name,
            memories=memories,
            is_grounded=not names_the_unmet(answer, [character, question, *memories]),
        )

    return ask


def _recalled(run: Run, person: dict[str, Any], question: str, embed: Embed) -> list[str]:
    """They have what they remembered on the last night, and what they thought as they chose."""
    restore_banks(store := BuiltInStore(embed), read_checkpoint(run.folder, run.dates[-1]).get("words"))
    thoughts = [
        Memory("note", f"On {day['date']:%A}{_occasion(it)}: {it['reason']}", day["date"].toordinal())
        for day in person["days"]
        for it in day["decisions"]
        if it["reason"]
    ]
    known = {it.text: it for it in (*store.of(person["person_id"] - 1), *thoughts)}
    cue = Cue(question, run.dates[-1].toordinal(), DAY_END_S, (person["home_lon"], person["home_lat"]))
    found = recall(Found.embedded(list(known.values()), embed), cue, _WEIGHTS, embed, count=_RECALLED)
    return [it.memory.text for it in sorted(found, key=lambda it: it.memory.day)]


def _occasion(decision: dict[str, Any]) -> str:
    return f", as to {decision['about']}" if decision["kind"] in ("place", "mode", "route") else ""

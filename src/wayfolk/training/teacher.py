"""Mornings from a teacher model's run, of which only those that the validator accepted are kept."""

from collections.abc import Iterator, Sequence
from contextlib import closing

from wayfolk.core.errors import InputError
from wayfolk.llm.forms import as_json
from wayfolk.llm.journal import JOURNAL_FILE, Journal
from wayfolk.llm.model import Json, Prompt
from wayfolk.minds.panel.environment import ACCEPTED
from wayfolk.minds.panel.phases import SUBMIT
from wayfolk.runs.run import Run
from wayfolk.training.examples import Example


def lessons_of(teacher: Run, tools: Sequence[Json]) -> Iterator[Example]:
    """`tools` are those that the tuned model will have. A morning that calls any other is left out."""
    if not teacher.manifest.counts.get("plans_accepted") or not (teacher.folder / JOURNAL_FILE).is_file():
        raise InputError(
            f"{teacher.folder} has no accepted plan to learn from. Give a whole run of --mind agent."
        )
    with closing(Journal(teacher.folder / JOURNAL_FILE, is_read_only=True)) as journal:
        # The journal does not say whose a request was, but no two people's mornings go quite alike.
        asked = {
            as_json(
                [[(said, told.partition("\n")[0]) for said, told in request.get("turns", [])], reply]
            ): request
            for request, reply in journal.exchanges("agent")
        }
    calls = teacher.table("tool_calls").join(teacher.table("people"), on="person_id", maintain_order="left")
    known = {tool["name"] for tool in tools}
    for day in calls.partition_by("date", "person_id"):
        turns = tuple(
            (f'{{"tool": {as_json(tool)}, "arguments": {arguments}}}', result)
            for tool, arguments, result in day.select("tool", "arguments", "result").rows()
        )
        is_valid = day["tool"][-1] == SUBMIT and day["result"][-1] == ACCEPTED and set(day["tool"]) <= known
        if is_valid and (request := asked.get(as_json([turns[:-1], turns[-1][0]]))):
            turns = (*map(tuple, request.get("turns", [])), turns[-1])  # These open each phase too.
            prompt = Prompt(request.get("system", ""), request["user"], tools=tuple(tools), turns=turns)
            yield Example.of(prompt, f"{teacher.study.seed} {day['household_id'][0]}")

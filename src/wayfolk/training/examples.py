"""Training examples, and the chat-format JSONL files that hold them."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field, ValidationError

from wayfolk.core.errors import InputError
from wayfolk.core.faults import remedy_for
from wayfolk.core.files import write_text
from wayfolk.core.table import read_text
from wayfolk.llm.chat import request_for
from wayfolk.llm.forms import as_json
from wayfolk.llm.model import Json, Prompt
from wayfolk.people.survey.diaries import is_held_out

DATA_SETS = ("instructions", "demonstrations", "tools")
"""In the order in which they are learnt."""

_REFUSALS = ("Objections:", "Error:")


class Example(NamedTuple):
    messages: list[Json]
    """A reply with a `weight` of 0 is a mistake: the model reads it, but does not learn to make it."""
    household: str | None = None
    """None for what describes nobody."""

    @classmethod
    def of(cls, prompt: Prompt, household: str | None) -> "Example":
        """Take a conversation's turns just as the embedded model is shown them."""
        messages = request_for(prompt, "schema")["messages"]
        for said, told in zip(messages[2::2], messages[3::2], strict=True):
            said |= {"weight": 0} if told["content"].startswith(_REFUSALS) else {}
        return cls(messages[:-1], household)


class _Message(BaseModel):
    role: Literal["system", "user", "assistant"]
    content: str = Field(pattern=r"\S")
    weight: Literal[0, 1] = 1


class _Line(BaseModel):
    messages: list[_Message] = Field(min_length=2)


def path_of(folder: Path, data_set: str, part: Literal["train", "test"]) -> Path:
    return folder / f"{data_set}.{part}.jsonl"


def write_data_set(folder: Path, name: str, examples: Iterable[Example]) -> None:
    """No household is on both sides."""
    lines: dict[Literal["train", "test"], list[str]] = {"train": [], "test": []}
    for example in examples:
        is_test = example.household is not None and is_held_out([example.household])[0]
        lines["test" if is_test else "train"].append(as_json(example._asdict()) + "\n")
    for part, its in lines.items():
        write_text(path_of(folder, name, part), "".join(its))


def read_examples(path: Path) -> list[Example]:
    examples = []
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        try:
            if not line.strip():
                continue
            messages = [message.model_dump() for message in _Line(**json.loads(line)).messages]
            if not any(message["role"] == "assistant" and message["weight"] for message in messages[1:]):
                raise ValueError("it has no reply to learn")
        except (ValueError, TypeError, RecursionError) as error:
            fault = error.errors()[0] if isinstance(error, ValidationError) else None
            cause = f"{'.'.join(map(str, fault['loc']))}: {remedy_for(fault).rstrip('.')}" if fault else error
            raise InputError(
                f"{path}, line {number}, is no example ({cause}). "
                'Write each on one line, as {"messages": [{"role": ..., "content": ...}, ...]}.'
            ) from None
        examples.append(Example(messages))
    return examples

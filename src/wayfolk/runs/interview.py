"""`interview.json`: the questions that were put to a run's panel afterwards, and the model's answers."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel

from wayfolk.runs.folders import FolderRecord


class Exchange(BaseModel):
    person_id: int
    question: str
    answer: str
    model: str
    memories: list[str]
    """All that the model was told of their days."""
    is_grounded: bool
    """The answer names no line, vehicle or place that is neither in those nor in the question."""

    @property
    def caveat(self) -> str:
        doubt = " It names something that they do not remember, so it may be made up." * (
            not self.is_grounded
        )
        source = f"These are the words of the model {self.model}, and not of a real person."
        return f"{source}{doubt} It was given these memories:"


class Interview(FolderRecord, BaseModel):
    KIND = "an interview"

    exchanges: list[Exchange] = []

    @classmethod
    def of(cls, folder: Path) -> Self:
        return cls.read(folder) if cls.path_in(folder).exists() else cls()

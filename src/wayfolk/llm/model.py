"""The seam between Wayfolk and a language model."""

from dataclasses import dataclass, field
from typing import Any, Protocol

from wayfolk.core.errors import ModelError

Json = dict[str, Any]
CHARACTERS_A_TOKEN = 3.5
"""A little fewer than English has, so that estimates err on the dear side."""
WITH_EXTRA_BODY = ", with extra_body "
"""What follows this in a model's name is sent with each request, so it is part of each request's key."""


@dataclass(frozen=True)
class Prompt:
    """A question. One of `opening`, `schema` and `tools` says what form the reply takes."""

    system: str
    user: str
    opening: str = ""
    """The first words of a sentence, which the reply finishes."""
    schema: Json | None = None
    """The reply is a JSON object of this schema."""
    tools: tuple[Json, ...] = ()
    """Each has a name, a description and parameters. The reply is {"tool": name, "arguments": {...}}."""
    must_call: tuple[str, ...] = ()
    """The reply has to call one of these, if the choice is not free."""
    turns: tuple[tuple[str, str], ...] = ()
    """The conversation since `user`: each earlier reply, and what the model was told next."""
    purpose: str = field(default="", compare=False)
    """The heading of its cost in the ledger."""

    @property
    def callable_tools(self) -> list[Json]:
        return [tool for tool in self.tools if not self.must_call or tool["name"] in self.must_call]


@dataclass(frozen=True)
class Reply:
    """What a model answered, and the tokens that it charges for."""

    text: str = ""
    log_odds: float = 0.0
    prompt_tokens: int = 0
    output_tokens: int = 0
    reasoning_tokens: int = 0
    """Those of the output tokens in which it thought to itself."""


class NoAnswerError(ModelError):
    """One request failed, and the next may not. Any other `ModelError` stops the run."""

    def __init__(
        self, cause: str, reply: Reply | None = None, *, is_final: bool = False, lacks_room: bool = False
    ) -> None:
        super().__init__(cause)
        self.reply = reply or Reply()
        """Whatever came back, for its cost."""
        self.is_final = is_final
        """Asking again would fail in the same way."""
        self.lacks_room = lacks_room
        """The reply ran out of tokens."""


class OutageError(NoAnswerError):
    """The failure tells nothing of what the model can do."""


class Model(Protocol):
    """A language model. On a server, it is called from many threads at once."""

    @property
    def name(self) -> str:
        """Identify the weights. Replies are cached under this name."""

    def compare(self, prompt: Prompt, word: str, rival: str) -> Reply:
        """Set `log_odds` to log P(word) - log P(rival), as the next word after the prompt's opening."""

    def write(self, prompt: Prompt, *, max_tokens: int, temperature: float, seed: int) -> Reply:
        """Set `text` to the rest of the opening's sentence, or to the JSON that the prompt asks for."""

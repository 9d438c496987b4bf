"""The sections of a study that say how a model is asked, what it may cost, and what an agent may use."""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from wayfolk.core.errors import InputError
from wayfolk.core.settings.base import ExplainedError, Settings

Suite = Literal["temporal", "spatial", "environment", "memory", "social", "experience"]
DEFAULT_MODEL = "smollm2-1.7b"
REASONING_MODEL = "smollm3-3b"
"""The default where anyone is guided or an agent."""
CANNOT_READ = ("smollm2-135m", "smollm2-360m", "smollm2-1.7b")
"""The embedded models that are too small to be trusted with memories in words."""
SUITES: tuple[Suite, ...] = get_args(Suite)
_SET_BY_WAYFOLK = (
    *("model", "messages", "tools", "tool_choice", "response_format", "stream", "n"),
    *("max_tokens", "max_completion_tokens", "temperature", "seed", "logprobs", "top_logprobs"),
)
# In JSON: a name such as `api_key`, a key as the providers write them, or an address with a password.
_SECRET = re.compile(
    r'(?:(?:"|api|access|subscription)[-_]?key|(?:"|api|access|auth|bearer|hf|session)[-_]?token'
    r'|secret|secret_key|password|authorization|credentials?|headers)": '
    r'|"(?:sk-|gsk_|hf_|Bearer )[^" ]{8}|://[^"/]{1,200}@',
    re.I,
)
_SHORTEST_KEY = 8  # Shorter ones are placeholders such as "none", which a parameter may well hold.


def _is_plain_address(url: str) -> str:
    """Addresses are kept in run folders, so none may carry a secret."""
    parts = urlsplit(url.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("It should be an address such as http://localhost:8000/v1")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise ValueError("It should hold no password or query: keys come from the environment")
    return parts.geturl().rstrip("/")


Address = Annotated[str, AfterValidator(_is_plain_address)]


def addresses(urls: Iterable[str]) -> list[str]:
    """Check addresses that come from elsewhere than a study."""
    try:
        return [_is_plain_address(url) for url in urls]
    except ValueError as error:
        raise InputError(f"--base-url cannot be used. {error}.") from None


class Asking(Settings):
    """How the model is asked."""

    prompts: Literal["auto", "short", "full"] = "auto"
    """Whether `guided` thinks about one thing at a time, or in five stages. `auto` is full on a server."""
    verdicts: bool | None = None
    """Give the model one-word verdicts in place of memories. Without it, only those known not to read."""
    thinking: bool = False
    """Let an embedded model that can think to itself do so, before each reply in JSON."""
    stages: bool = True
    """With full prompts, and as an agent, the model reasons before it answers."""
    templates: Path | None = None
    """A folder of prompt templates that replace the built-in ones. `wayfolk templates` writes one."""
    key_variable: str = Field("WAYFOLK_API_KEY", pattern=r"^[A-Z][A-Z0-9_]{0,63}$")
    """The environment variable that holds the server's key."""
    native_tools: bool = True
    """Offer a server the tools in its own way. An adapter from `wayfolk train` needs them as text instead."""
    cache: bool = True
    """Use replies that other runs have had. Without them, a run shows its whole cost."""
    slots: int = Field(16, ge=1, le=1024)
    """How many requests each server has at a time."""
    timeout_s: float = Field(300.0, gt=0, le=3600)
    """How long a server may take over one request."""
    longest_wait_s: float = Field(120.0, ge=0, le=86_400)
    """The longest wait for a rate limit while nothing is answered. A longer one stops the run for now."""
    extra_body: dict[str, Any] = Field({})
    """Parameters that a server gets with every request, such as `reasoning_effort`."""

    @model_validator(mode="after")
    def _extra_body_may_be_sent_and_kept(self) -> Self:
        """It is kept in run folders, so it may hold no secret, and no message quotes it."""
        try:
            text = json.dumps(self.extra_body, allow_nan=False)
        except (TypeError, ValueError, RecursionError):
            raise ExplainedError(
                "The setting asking.extra_body holds something that JSON cannot. Put dates in quotes."
            ) from None
        key = os.environ.get(self.key_variable, "").strip()
        if _SECRET.search(text) or (len(key) >= _SHORTEST_KEY and key in text):
            raise ExplainedError(
                "The setting asking.extra_body seems to hold a key, and run folders would keep it. "
                "Put the key in the environment variable that asking.key_variable names."
            )
        if taken := next((name for name in _SET_BY_WAYFOLK if name in self.extra_body), None):
            raise ExplainedError(
                f"The setting asking.extra_body cannot hold {taken}, which Wayfolk sets. Leave it out."
            )
        return self


class KnowledgeSettings(Settings):
    """What agents, and guided people with full prompts, are reminded of."""

    general: bool = True
    """A model-written starter set on how people plan and travel."""
    local: bool = True
    """Figures that are computed from the map, the timetable and the profile."""
    file: Path | None = None
    """A CSV file of your own, with question and answer."""
    posts: Path | None = None
    """A CSV file of geotagged posts or check-ins, with lon, lat and, if known, hour and text."""
    recalled: int = Field(3, ge=0, le=20)
    """The most entries in one prompt."""


class Budget(Settings):
    """Caps on what a run may spend. Reaching one stops it; raise the cap, and it carries on."""

    calls: int | None = Field(None, ge=0)
    """Requests that the model answers, retries included."""
    tokens: int | None = Field(None, ge=0)
    """Prompt, output and reasoning tokens together."""
    minutes: float | None = Field(None, ge=0)
    """Time on the clock, counted afresh for each command."""
    money: float | None = Field(None, ge=0)
    """At the two prices below."""
    prompt_price: float | None = Field(None, ge=0)
    """Price of a million prompt tokens."""
    output_price: float | None = Field(None, ge=0)
    """Price of a million output or reasoning tokens."""

    @model_validator(mode="after")
    def _money_has_prices(self) -> Self:
        prices = (self.prompt_price, self.output_price)
        if None in prices and (self.money, *prices) != (None, None, None):
            raise ValueError("Money is counted from both prompt_price and output_price: set them")
        return self

    def cost_of(self, prompt_tokens: float, output_tokens: float) -> float | None:
        if self.prompt_price is None or self.output_price is None:
            return None
        return (prompt_tokens * self.prompt_price + output_tokens * self.output_price) / 1e6


class ToolServer(Settings):
    """An MCP server of your own, whose tools agents get too."""

    name: str = Field(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,19}$")
    """Its tools' names get this in front."""
    url: Address | None = None
    """Where it listens."""
    command: tuple[str, ...] = ()
    """Or else the program to start, such as ["python", "cinema.py"]."""
    token_variable: str | None = None
    """The environment variable that holds its token."""

    @model_validator(mode="after")
    def _is_reached_one_way(self) -> Self:
        if bool(self.url) == bool(self.command):
            raise ValueError("Give it either a url or a command")
        return self


class AgentSettings(Settings):
    """What the `agent` mind may do."""

    suites: tuple[Suite, ...] = SUITES
    """The suites of tools that it has."""
    steps: int = Field(16, ge=0, le=100)
    """The most tools that it calls for one day."""
    corrections: int = Field(2, ge=0, le=10)
    """How often it may correct its plan, before code repairs it."""
    servers: tuple[ToolServer, ...] = Field((), alias="server", max_length=20)

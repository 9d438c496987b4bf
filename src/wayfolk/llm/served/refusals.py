"""Tell what a server means when it refuses a request. Each has its own words and status for a cause."""

import re

from wayfolk.llm.thinking import after_thinking

# OpenAI and Groq say so. vLLM, Ollama and llama.cpp fail to parse the tool call that was cut off.
_RAN_OUT = re.compile(
    r"output limit was reached|with higher max_tokens|max completion tokens reached"
    r"|EOF while parsing|unexpected end of (JSON )?input|missing closing quote"
)
_TOO_LARGE = re.compile(r"context|too (long|large)|reduce the length", re.I)
_ABOUT_THE_ROOM = re.compile(r"max_(completion_)?tokens|requested", re.I)
_OVER_A_RATE = re.compile(r"Limit (\d{1,9}), Requested (\d{1,9})")
_OVER_THE_CONTEXT = re.compile(r"context length is (\d{1,9})\b.*?\b(\d{1,9}) (?:in the messages|input tok)")
_OVER_A_CAP = re.compile(r"(?:at most|less than or equal to) \W?(\d{1,9})")


class RefusedError(Exception):
    """The server found fault with the request, or with what the model wrote."""

    def __init__(self, status: int, message: str, generation: str | None = None) -> None:
        super().__init__(f"status {status}: {message[:300]}")
        self.status, self.message = status, message
        self.generation = generation
        """What the model wrote, if that is what was refused."""

    @property
    def ran_out_of_tokens(self) -> bool:
        if _RAN_OUT.search(f"{self.message} {self.generation}"):
            return True
        if self.generation is None:
            return False
        written = after_thinking(self.generation).strip()
        return not written or written.count("{") > written.count("}")

    @property
    def is_too_large(self) -> bool:
        """Waiting would not help, though OpenAI gives it the status of a rate limit."""
        if self.status == 429:
            return "Request too large" in self.message
        return self.status == 413 or bool(_TOO_LARGE.search(self.message))

    def room_that_fits(self, room: int) -> int:
        """Return a smaller `max_tokens` for a request that was too large, or 0 if none would help."""
        if self.status != 413 and not _ABOUT_THE_ROOM.search(self.message):
            return 0
        if found := _OVER_A_RATE.search(self.message):
            fits = room - (int(found[2]) - int(found[1]))
        elif found := _OVER_THE_CONTEXT.search(self.message):
            fits = int(found[1]) - int(found[2])
        else:
            fits = int(found[1]) if (found := _OVER_A_CAP.search(self.message)) else room
        # Without figures it is halved. vLLM may count a prompt only up to the first token too many.
        return max(fits, 0) if fits < room - 1 else room // 2

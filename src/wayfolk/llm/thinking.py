"""What a model writes to itself before it answers: telling it from the answer, and leaving room for it."""

import re
import threading
from collections import deque

from wayfolk.llm.model import Reply

_TAG = r"(?:seed:)?(?:think|thinking|thought|reasoning)"
_BEGINS = re.compile(rf"\s*(?:[<\[\u25c1]{_TAG}[>\]\u25b7]|<\|channel\|?>(?:analysis|thought))", re.I)
_ENDS = re.compile(rf"[<\[\u25c1]/{_TAG}[>\]\u25b7]|<\|channel\|>final(?:<\|message\|>)?|<channel\|>", re.I)
_SHORT_THOUGHT, _MOST_TOKENS = 1024, 16_384
_THOUGHTS_KEPT = 16


def after_thinking(text: str) -> str:
    """Some servers drop the tag that opens a model's thoughts, and thoughts that are cut off never close."""
    rest = _ENDS.split(text)[-1]
    return "" if _BEGINS.match(rest) else rest


class Room:
    """Sets a request's `max_tokens`. Servers count all of it against their limits, used or not."""

    def __init__(self) -> None:
        self._thoughts, self._lock = deque([0, 0], maxlen=_THOUGHTS_KEPT), threading.Lock()

    def learn(self, reply: Reply) -> None:
        with self._lock:
            self._thoughts.append(reply.reasoning_tokens)

    def at_first(self, answer_tokens: int) -> int:
        """Add twice the second longest of the latest thoughts, so that one long thought changes little."""
        with self._lock:
            *_, second, longest = sorted(self._thoughts)
        return min(answer_tokens + max(2 * second, min(2 * longest, _SHORT_THOUGHT)), _MOST_TOKENS)

    def after(self, cut_off: Reply, room: int, answer_tokens: int) -> int:
        """A thought can be many times as long as its answer, so its room grows faster."""
        grown = max(4 * room, answer_tokens + _SHORT_THOUGHT) if cut_off.reasoning_tokens else 2 * room
        return min(max(grown, self.at_first(answer_tokens)), _MOST_TOKENS)

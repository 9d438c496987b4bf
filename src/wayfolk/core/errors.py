"""The errors that Wayfolk raises on purpose. Each message says where, what, and what to do."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

_MOST_LISTED = 40


class WayfolkError(Exception):
    """Base of every error that Wayfolk raises on purpose."""


class InputError(WayfolkError):
    """A file, flag or setting cannot be used."""


class ModelError(WayfolkError):
    """The language model could not be fetched, loaded or asked."""


class RouterError(WayfolkError):
    """A router on a server failed. The run can be carried on."""


class BudgetError(WayfolkError):
    """A cap of the study's budget was reached. The run can be carried on."""

    def __init__(self, message: str, cap: str = "") -> None:
        super().__init__(message)
        self.cap = cap


@contextmanager
def needs_extra(extra: str, feature: str) -> Iterator[None]:
    """Turn an import that fails into the command that mends it."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"{feature} needs {error.name or 'a library'}, which is missing. "
            f"Run: pip install 'wayfolk[{extra}]'"
        ) from error


def suggest(word: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the nearest known word, or else lists them."""
    words = {one.lower(): one for one in known}
    if nearest := difflib.get_close_matches(word[:200].lower(), words, n=1):
        return f"Did you mean {words[nearest[0]]!r}?"
    listed = ", ".join(list(words.values())[:_MOST_LISTED])
    return f"Use one of: {listed}{', ...' if len(words) > _MOST_LISTED else '.'}"


def require_known_format(version: object, subject: object, *, newest: int = 1) -> None:
    """Refuse what a later release has written."""
    if isinstance(version, int) and version > newest:
        raise InputError(f"{subject} has format {version}, from a newer Wayfolk. Upgrade Wayfolk.")

"""Turn the bytes of a file that someone saved into text."""

import logging
import re
from dataclasses import dataclass

import chardet

from wayfolk.core.errors import InputError
from wayfolk.core.problems import Problems

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-32")
_REMEDY = "save it as UTF-8, or give a table's encoding with --encoding, such as windows-1250."
_ACCENTED = re.compile(r"\w{0,20}[^\x00-\x7f]\w{0,20}")


@dataclass(frozen=True)
class Reading:
    """How to read a user's files, and where to note what had to be guessed or left out."""

    encoding: str | None = None
    """That of the files which are not Unicode. Without it, each one's is guessed."""
    problems: Problems | None = None
    """Without a collector, warnings are logged."""

    def warn(self, file: str, message: str) -> None:
        if self.problems is None:
            logging.getLogger("wayfolk").warning("%s: %s", file, message)
        else:
            self.problems.add(file, message)

    def encoding_of(self, data: bytes, *, file: str) -> str:
        """A few names cannot prove a code page, so a guess is always told, with a word to check it by."""
        found = chardet.detect(
            data,
            max_bytes=len(data) + 1,
            encoding_era=chardet.EncodingEra.ALL if self.encoding else chardet.EncodingEra.MODERN_WEB,
            include_encodings=[*_UNICODE, self.encoding] if self.encoding else None,
            no_match_encoding=None,
            prefer_superset=False,
        )["encoding"]
        if found is None:
            expected = self.encoding or "an encoding that Wayfolk knows"
            raise InputError(f"{file} is not text in {expected}. Check that it is the right file; {_REMEDY}")
        if not self.encoding and not found.lower().startswith(("ascii", *_UNICODE)):
            start = max(re.search(rb"[\x80-\xff]|$", data).start() - 20, 0)  # type: ignore[union-attr]
            word = _ACCENTED.search(data[start : start + 60].decode(found, errors="ignore"))
            self.warn(
                file,
                f"is not UTF-8, and its encoding was guessed to be {found.lower()}"
                f"{f', which gives {word[0]!r}' if word else ''}. If names look wrong, {_REMEDY}",
            )
        return found


def decode(data: bytes, *, file: str, reading: Reading = Reading()) -> str:
    try:
        return data.decode(reading.encoding_of(data, file=file))
    except UnicodeDecodeError as error:
        raise InputError(f"{file} ends in the middle of a character. Save it again, as UTF-8.") from error


def known_encoding(name: str) -> str:
    """Return the name, or raise `ValueError` with the remedy."""
    try:
        chardet.detect(b"text", include_encodings=[name], no_match_encoding=None, empty_input_encoding=None)
    except ValueError:
        raise ValueError(
            "Name an encoding such as windows-1250 (Central European), windows-1252 (Western), "
            "windows-1253 (Greek) or windows-1254 (Turkish)."
        ) from None
    return name

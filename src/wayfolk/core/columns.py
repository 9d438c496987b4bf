"""Match the titles in a file's header to the columns that its reader wants."""

import difflib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from unicodedata import normalize

from wayfolk.core.errors import InputError
from wayfolk.core.text import Reading

_SPELLINGS = {"longitude": "lon", "long": "lon", "lng": "lon", "latitude": "lat", "license": "licence"}
_SHAPEFILE_TITLE = 10  # A shapefile cuts titles to this many characters.
_SHORTEST_MISSPELT = 5
_MOST_LISTED = 8


@dataclass(frozen=True)
class Columns:
    required: Sequence[str]
    optional: Sequence[str] = ()
    also: re.Pattern[str] | None = None
    """Any column whose name matches it is wanted too."""
    synonyms: dict[str, str] = field(default_factory=dict)
    """Other names of a column, the likeliest first. They are more exact, so each wins over its column."""

    @property
    def named(self) -> list[str]:
        return [*self.required, *self.optional]

    def name_of(self, title: str) -> str:
        """Return the name that a title stands for."""
        if (name := plain(title[:200])) in self.named:
            return name
        name = "_".join(_SPELLINGS.get(word, word) for word in name.split("_"))
        longer = [it for it in self.named if it.startswith(name)] if len(title) == _SHAPEFILE_TITLE else []
        return longer[0] if len(longer) == 1 and len(name) == _SHAPEFILE_TITLE else name

    def found_in(self, titles: Sequence[str]) -> int:
        return sum(map(self._is_wanted, {self.synonyms.get(it, it) for it in map(self.name_of, titles)}))

    def choose(self, path: Path, kind: str, headers: Mapping[str, Sequence[str]], reading: Reading) -> str:
        """Return the sheet or layer that has the most of the columns."""
        found = {name: self.found_in(titles) for name, titles in headers.items()}
        best, *others = sorted(found, key=lambda name: -found[name])
        if others := [name for name in others if found[name] >= max(len(self.required), 1)]:
            if found[others[0]] == found[best]:
                raise InputError(
                    f"{path} has more than one {kind} that could be meant: {best!r} and {others[0]!r}. "
                    "Save the right one as a file of its own."
                )
            reading.warn(path.name, f"the {kind} {best!r} was read, and not {_listed(others)}")
        return best

    def locate(self, path: Path, titles: Sequence[str], reading: Reading) -> dict[str, int | None]:
        """Return where each wanted column is, or None if the file lacks it."""
        index: dict[str, int | None] = dict.fromkeys(self.named)
        names, unread = list(map(self.name_of, titles)), list[str]()
        for column, other in {to: it for it, to in reversed(self.synonyms.items()) if it in names}.items():
            names = [column if name == other else "" if name == column else name for name in names]
        for place, (title, name) in enumerate(zip(titles, names, strict=True)):
            if not self._is_wanted(name):
                unread += [title.strip()] * bool(name)
            elif index.get(name) is None:
                index[name] = place
            else:
                raise InputError(f"{path} has two columns called {name}. Rename or remove one.")
        absent = [name for name, place in index.items() if place is None]
        if lacking := [name for name in self.required if name in absent]:
            near = difflib.get_close_matches(lacking[0], map(plain, unread), n=1, cutoff=0.75)
            raise InputError(
                f"{path} has no column called {lacking[0]}. Its header must name {', '.join(self.required)}."
                + "".join(f" Did you mean {lacking[0]} by {title}?" for title in near)
            )
        for name in absent:
            if misspelt := _slips_of(name).intersection(map(plain, unread)):
                raise InputError(
                    f"{path} has a column called {min(misspelt)}. Did you mean {name}? Rename it."
                )
        if unread and absent:
            reading.warn(
                path.name, f"columns were not read: {_listed(unread)}. It could give {', '.join(absent)}"
            )
        return index

    def _is_wanted(self, name: str) -> bool:
        return name in self.named or bool(self.also and self.also.fullmatch(name))


def plain(text: str) -> str:
    """Return a title or label in lower case, with its words joined by underscores."""
    return re.sub(r"[\s_\u2010-\u2014-]+", "_", normalize("NFKC", text).strip().lower())


def _slips_of(name: str) -> set[str]:
    """Drop, double or swap letters. Adding or changing one makes too many real words: county, height."""
    cuts = [(name[:n], name[n], name[n + 1 :]) for n in range(len(name)) if len(name) >= _SHORTEST_MISSPELT]
    return {
        before + middle + after[1:]
        for before, letter, after in cuts
        for middle in (after[:1], 2 * letter + after[:1], after[:1] + letter)
    }


def _listed(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:40]) for name in names[:_MOST_LISTED]) + ", ..." * (len(names) > _MOST_LISTED)

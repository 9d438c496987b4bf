"""Put questions to a model from the templates in `prompts/`, or from the user's own."""

import math
import string
import tomllib
from collections.abc import Sequence
from dataclasses import replace
from importlib import resources
from pathlib import Path

from wayfolk.core.errors import InputError, suggest
from wayfolk.core.settings.base import read_toml
from wayfolk.llm.asker import BaseAsker
from wayfolk.llm.model import Json, NoAnswerError, Prompt

Template = dict[str, str]
_RETIRED = ("reason",)
"""Earlier releases wrote these into users' folders."""


def built_in_templates() -> dict[str, str]:
    """Return the text of each template's file, by its name."""
    files = (resources.files("wayfolk.minds") / "prompts").iterdir()
    return dict(sorted((file.name.removesuffix(".toml"), file.read_text("utf-8")) for file in files))


def read_templates(folder: Path | None) -> dict[str, Template]:
    """Each file in `folder` replaces the parts that it names of the built-in template of its name."""
    templates = {name: tomllib.loads(text) for name, text in built_in_templates().items()}
    own = sorted(folder.glob("*.toml")) if folder else []
    if folder and not own:
        raise InputError(f"{folder} holds no prompt templates. `wayfolk templates --out DIR` writes them.")
    for path in (it for it in own if it.stem not in _RETIRED):
        if path.stem not in templates:
            raise InputError(f"{path} is named after no template. {suggest(path.stem, templates)}")
        templates[path.stem] |= _checked(path, read_toml(path, remedy="Check it."), templates[path.stem])
    return templates


def fill(template: Template, purpose: str, **values: str | Sequence[str]) -> Prompt:
    """Each value, or each item of a list, goes in as one line of plain text, whatever it holds."""
    texts = {
        name: "\n".join(" ".join(line.split()) for line in ([value] if isinstance(value, str) else value))
        for name, value in values.items()
    }
    parts = (template.get(part, "").format(**texts) for part in ("system", "user", "opening"))
    return Prompt(next(parts), next(parts), next(parts), purpose=purpose)


class Prompter:
    """Every reply that is sampled carries the study's seed, so that runs with other seeds never share one."""

    def __init__(self, asker: BaseAsker, templates: dict[str, Template], *, seed: int = 0) -> None:
        self.asker, self.templates, self._seed = asker, templates, seed % 2**31

    def fill(self, template: str, schema: Json | None = None, /, **values: str | Sequence[str]) -> Prompt:
        return replace(fill(self.templates[template], template, **values), schema=schema)

    def write(self, prompt: Prompt, *, max_tokens: int, temperature: float) -> str:
        return self.asker.write(prompt, max_tokens=max_tokens, temperature=temperature, seed=self._seed)

    def answer(self, prompt: Prompt, *, max_tokens: int, temperature: float) -> Json:
        return self.asker.answer(prompt, max_tokens=max_tokens, temperature=temperature, seed=self._seed)

    def rate(self, template: str, part: str = "word", /, **values: str) -> float:
        """Return the log-odds of the template's word against its rival, or NaN without an answer."""
        words = self.templates[template]
        try:
            return self.asker.rate(self.fill(template, **values), words[part], words["rival"])
        except NoAnswerError:
            return math.nan


def _checked(path: Path, given: dict[str, object], usual: Template) -> Template:
    known = sorted({blank for text in usual.values() for blank in _blanks(text)})
    for part, text in given.items():
        if part not in usual:
            raise InputError(f"{path} has no part called {part}. {suggest(part, usual)}")
        if not isinstance(text, str) or not (text.strip() or part == "system"):
            raise InputError(f"{path}: {part} must be some text, in quotes.")
        try:
            strange = [blank for blank in _blanks(text) if blank not in known]
        except ValueError:
            strange = [""]
        if strange:
            raise InputError(
                f"{path}: {part} has a blank {{{strange[0]}}} that nothing fills. Its blanks are "
                f"{', '.join(f'{{{blank}}}' for blank in known)}; write a plain brace twice."
            )
    return {part: str(text) for part, text in given.items()}


def _blanks(text: str) -> list[str]:
    parsed = string.Formatter().parse(text)
    return [f"{name}{'!' * bool(how)}{':' * bool(form)}" for _, name, form, how in parsed if name is not None]

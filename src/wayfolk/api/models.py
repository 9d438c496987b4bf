"""Open a study's language model behind a journal, a cache and a budget, and the minds that ask it."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path

from wayfolk.core.errors import InputError, ModelError
from wayfolk.core.files import cache_folder
from wayfolk.core.progress import Progress
from wayfolk.core.settings.models import Asking
from wayfolk.core.threads import available_cores
from wayfolk.core.vocabulary import MINDS, ModelUse
from wayfolk.llm.asker import Asker, BaseAsker
from wayfolk.llm.budget import Meter
from wayfolk.llm.embedded.model import LONG_CONTEXT, SHORT_CONTEXT, EmbeddedModel
from wayfolk.llm.journal import JOURNAL_FILE, Journal
from wayfolk.llm.model import Model, Prompt, Reply
from wayfolk.minds.knowledge.base import Knowledge
from wayfolk.minds.mind import Context, Mind
from wayfolk.minds.minds import Minds
from wayfolk.minds.prompting import Prompter, Template, read_templates
from wayfolk.minds.ratings import FactRatings
from wayfolk.runs.run import Run
from wayfolk.simulation.travel_model import TravelModel


class Replayed:
    """Stands where the model stood, when a run is lived again from its journal."""

    def __init__(self, run: Run) -> None:
        self.name, self.journal = run.manifest.versions.get("model", ""), run.folder / JOURNAL_FILE
        if not self.journal.is_file():
            raise InputError(f"{run.folder} lacks {JOURNAL_FILE}, so it cannot be replayed. Restore it.")

    def compare(self, prompt: Prompt, word: str, rival: str) -> Reply:
        raise self._lack(prompt)

    def write(self, prompt: Prompt, *, max_tokens: int, temperature: float, seed: int) -> Reply:
        raise self._lack(prompt)

    def _lack(self, prompt: Prompt) -> ModelError:
        return ModelError(
            f"{self.journal} has no reply to a question of this run ({prompt.purpose}). A replay needs "
            "the same study, files and release, and no more days. Leave out --replay to ask the model."
        )


@contextmanager
def open_model(
    name: str,
    base_url: Sequence[str],
    asking: Asking,
    progress: Progress,
    threads: int = 0,
    *,
    is_wordy: bool = False,
) -> Iterator[Model]:
    """`is_wordy` gives an embedded model the memory for long prompts."""
    if not base_url:
        context = LONG_CONTEXT if is_wordy or asking.thinking else SHORT_CONTEXT
        threads, thinks = threads or available_cores(), asking.thinking
        embedded = EmbeddedModel(
            name, threads=threads, context_tokens=context, thinks=thinks, progress=progress
        )
        with closing(embedded) as it:
            yield it
        return
    from wayfolk.llm.served.model import ServedModel

    with closing(ServedModel(name, base_url, asking)) as model:
        yield model


def open_minds(
    prepared: TravelModel,
    asker: BaseAsker | None = None,
    *,
    templates: dict[str, Template] | None = None,
    own: Mind | None = None,
    resources: ExitStack | None = None,
) -> Minds:
    """This rates the study's facts. Agents' tools stay connected until `resources` is closed."""
    study, context = prepared.study, None
    if asker:
        prompter = Prompter(asker, templates or read_templates(study.asking.templates), seed=study.seed)
        knowledge = Knowledge(prepared.knowledge, prepared.embed, count=study.knowledge.recalled)
        ratings = None
        if study.preset == "survey" or MINDS[study.mind] == ModelUse.FACTS:
            rate = partial(FactRatings, prompter, prepared.facts, gain=study.gain, progress=prepared.progress)
            ratings = asker.meanwhile(rate, knowledge.prepare)[0] if study.has_briefs else rate()
        elif study.has_briefs:
            knowledge.prepare()
        context = Context(study, prompter, ratings, knowledge, prepared.progress, resources or ExitStack())
    return Minds(study, prepared.town, context, own)


def slots_at(base_url: Sequence[str], asking: Asking) -> int:
    return asking.slots * len(base_url) or 1


def shared_cache(*, is_read_only: bool = False) -> Journal:
    return Journal(cache_folder("replies") / "replies.sqlite", is_shared=True, is_read_only=is_read_only)


@contextmanager
def open_asker(
    model: Model, meter: Meter, slots: int, journal: Journal | None = None, *, is_cached: bool = True
) -> Iterator[Asker]:
    """Without a journal, what is asked is kept only in the shared cache."""
    with ExitStack() as stack:
        journal = journal or stack.enter_context(closing(Journal(Path(":memory:"))))
        if slots > 1:  # A server stands idle while Python looks for garbage, so leave out all that is old.
            gc.freeze()
            stack.callback(gc.unfreeze)
        cache = None
        if isinstance(model, Replayed):
            cache = stack.enter_context(closing(Journal(model.journal)))
        elif is_cached:
            cache = stack.enter_context(closing(shared_cache()))
        with closing(Asker(model, journal=journal, cache=cache, meter=meter, slots=slots)) as asker:
            yield asker

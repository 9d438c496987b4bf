"""Have a study's model read text: its news before anyone hears it, and what a user asks."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from wayfolk.api.models import open_asker, open_model
from wayfolk.core.errors import ModelError
from wayfolk.core.progress import Progress
from wayfolk.core.settings.sections import is_personal
from wayfolk.core.settings.study import Study
from wayfolk.evidence.interpretation import Interpretation
from wayfolk.llm.asker import Asker, BaseAsker
from wayfolk.llm.budget import Meter
from wayfolk.llm.journal import Journal
from wayfolk.llm.model import NoAnswerError
from wayfolk.minds.news import interpret
from wayfolk.minds.prompting import Prompter, read_templates
from wayfolk.simulation.travel_model import TravelModel

Answer = TypeVar("Answer")


@contextmanager
def open_reader(study: Study, meter: Meter, journal: Journal | None, progress: Progress) -> Iterator[Asker]:
    """An embedded model is fetched and loaded only once it is asked something."""
    with (
        open_model(study.reader, study.base_url, study.asking, progress, is_wordy=True) as model,
        open_asker(model, meter, 1, journal, is_cached=study.asking.cache) as asker,
    ):
        yield asker


def ask_reader(study: Study, question: Callable[[Prompter], Answer], progress: Progress) -> Answer:
    """Put something to a study's model outside any run."""
    templates = read_templates(study.asking.templates)
    with open_reader(study, Meter(study.budget), None, progress) as asker:
        progress("Waiting for the model", 0, 1)
        try:
            return question(Prompter(asker, templates))
        except NoAnswerError as error:
            raise ModelError(
                f"{asker.name} could not read the request ({error}). Try a shorter one."
            ) from None


def with_news_read(
    prepared: TravelModel, asker: BaseAsker, earlier: Sequence[Interpretation] = ()
) -> tuple[TravelModel, list[Interpretation]]:
    """A text that a run has read already keeps its reading. A fact about Sam is no news, and is not read."""
    study, found = prepared.study, {it.text: it for it in earlier if not it.is_unanswered}
    if not (texts := list(dict.fromkeys(fact.text for fact in study.facts_and_news))):
        return prepared, []
    prompter = Prompter(asker, read_templates(study.asking.templates))
    found |= {text: Interpretation(text=text) for text in texts if is_personal(text)}
    for done, text in enumerate(new := [it for it in texts if it not in found], start=1):
        is_for_all = all(fact.share == 1 for fact in study.facts_and_news if fact.text == text)
        try:
            found[text] = interpret(text, prompter, prepared.library, is_for_all=is_for_all)
        except NoAnswerError:
            found[text] = Interpretation(text=text, is_unanswered=True)
        prepared.progress("Reading the news", done, len(new))
    prepared = prepared.having_read(news := [found[text] for text in texts])
    unread = [it.text for it in news if it.is_unanswered]
    prepared.problems.add(
        asker.name, "could not read some news, so its effect is a guess", len(unread), unread
    )
    return prepared, news

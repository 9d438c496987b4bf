"""Draft a scenario for a study from a sentence."""

from wayfolk.api.news import open_reader
from wayfolk.core.errors import ModelError
from wayfolk.core.progress import Progress, quiet
from wayfolk.core.settings.study import Study
from wayfolk.drafting.draft import Draft, checked_request, draft
from wayfolk.llm.budget import Meter
from wayfolk.llm.model import NoAnswerError
from wayfolk.minds.prompting import Prompter, read_templates
from wayfolk.simulation.travel_model import TravelModel


def draft_scenario(study: Study, text: str, progress: Progress = quiet) -> Draft:
    """The study gives the city, the first date and the model."""
    request, templates = checked_request(text), read_templates(study.asking.templates)
    prepared = TravelModel(
        study.without_a_model().changed(days=1, people=min(study.people, 1000)), progress=progress
    )
    with open_reader(study, Meter(study.budget), None, progress) as asker:
        progress("Reading the request", 0, 1)
        try:
            return draft(
                request, Prompter(asker, templates), prepared.town.city, prepared.library, prepared.dates[0]
            )
        except NoAnswerError as error:
            raise ModelError(
                f"{asker.name} could not read the request ({error}). Try a shorter one."
            ) from None

"""Draft a scenario for a study from a sentence."""

from collections.abc import Callable

from wayfolk.api.news import ask_reader
from wayfolk.core.progress import Progress, quiet
from wayfolk.core.settings.study import Study
from wayfolk.drafting.draft import Draft, checked_request, draft
from wayfolk.minds.prompting import Prompter
from wayfolk.simulation.travel_model import TravelModel


def draft_scenario(study: Study, text: str, progress: Progress = quiet) -> Draft:
    """The study gives the city, the first date and the model."""
    request, small = (
        checked_request(text),
        study.without_a_model().changed(days=1, people=min(study.people, 1000)),
    )
    return ask_reader(study, drafting(TravelModel(small, progress=progress), request), progress)


def drafting(prepared: TravelModel, text: str) -> Callable[[Prompter], Draft]:
    request = checked_request(text)
    return lambda prompter: draft(request, prompter, prepared.town.city, prepared.library, prepared.dates[0])

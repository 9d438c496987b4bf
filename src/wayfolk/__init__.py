"""Synthetic people who plan their days with a language model and travel a real city."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wayfolk.api.appraise import appraise
    from wayfolk.api.calibrate import calibrate
    from wayfolk.api.evaluate import evaluate
    from wayfolk.api.report import compare
    from wayfolk.api.run import run
    from wayfolk.core.errors import WayfolkError
    from wayfolk.core.settings.study import Study
    from wayfolk.llm.model import Model, NoAnswerError, Prompt, Reply
    from wayfolk.minds.mind import Mind, Shifts
    from wayfolk.routing.itineraries import Router
    from wayfolk.runs.run import Run, open_run
    from wayfolk.simulation.travel_model import TravelModel
    from wayfolk.simulation.world import World

__all__ = [
    "Mind",
    "Model",
    "NoAnswerError",
    "Prompt",
    "Reply",
    "Router",
    "Run",
    "Shifts",
    "Study",
    "TravelModel",
    "WayfolkError",
    "World",
    "appraise",
    "calibrate",
    "compare",
    "evaluate",
    "open_run",
    "run",
]

# Imported on first use, so that `import wayfolk` and `wayfolk --help` are quick.
_HOMES = {
    "Mind": "minds.mind",
    "Shifts": "minds.mind",
    "TravelModel": "simulation.travel_model",
    "Model": "llm.model",
    "NoAnswerError": "llm.model",
    "Prompt": "llm.model",
    "Reply": "llm.model",
    "Router": "routing.itineraries",
    "Run": "runs.run",
    "Study": "core.settings.study",
    "WayfolkError": "core.errors",
    "World": "simulation.world",
    "open_run": "runs.run",
    "appraise": "api.appraise",
    "calibrate": "api.calibrate",
    "evaluate": "api.evaluate",
    "compare": "api.report",
    "run": "api.run",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'wayfolk' has no attribute {name!r}")
    return getattr(import_module(f"wayfolk.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

"""What the user must agree to before a model is asked: a server's bill, or a large download."""

from collections.abc import Callable, Sequence

from wayfolk.api.estimate import estimate, estimate_question
from wayfolk.core.progress import Progress
from wayfolk.core.settings.study import Study
from wayfolk.llm.embedded.weights import download_mb
from wayfolk.llm.model import Json
from wayfolk.minds.prompting import Prompter


def to_run(studies: Sequence[Study], progress: Progress) -> Json | None:
    """The studies differ only by their changes."""
    if not (studies and (study := studies[0]).needs_model):
        return None
    if not study.base_url:
        return _download(study.model, *(it.reader for it in studies if it.facts_and_news))
    progress("Estimating the cost", 0, 1)
    return _bill(study, list(map(estimate, studies)))


def to_ask(study: Study, question: Callable[[Prompter], object]) -> Json | None:
    return _bill(study, [estimate_question(study, question)]) if study.base_url else _download(study.reader)


def _download(*models: str) -> Json | None:
    sizes = [download_mb(it) for it in set(models)]
    return {"consent": {"download_mb": sum(filter(None, sizes))}} if set(sizes) != {0} else None


def _bill(study: Study, estimates: Sequence[Json]) -> Json:
    totals = {name: sum(it[name] for it in estimates) for name in ("calls", "tokens", "minutes")}
    money = None if estimates[0]["money"] is None else sum(it["money"] for it in estimates)
    server = {"model": study.model, "servers": study.base_url, "key_variable": study.asking.key_variable}
    return {"consent": totals | server | {"money": money, "cap": study.budget.money}}

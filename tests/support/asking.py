"""Ask a model the way a run does, with no run."""

from contextlib import closing, contextmanager
from pathlib import Path

from wayfolk.core.settings.models import Budget
from wayfolk.llm.asker import Asker
from wayfolk.llm.budget import Meter
from wayfolk.llm.journal import Journal


@contextmanager
def asking(model, *, slots=1, path=Path(":memory:"), cache=None, **budget):
    """Yield an asker and its journal."""
    with closing(Journal(path)) as journal:
        yield Asker(model, journal=journal, cache=cache, meter=Meter(Budget(**budget)), slots=slots), journal

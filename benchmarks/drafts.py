"""How often does `wayfolk scenario` write the right file, and does it say so when it does not?

    python benchmarks/drafts.py STUDY.toml [--part development|held-out]

The study must be of Newport. A file is right if every setting is, apart from wording that is free: the
text of news, and the name of an event or of a line that the request does not name. Free is free either way.
"""

import argparse
import datetime as dt
import tomllib
from collections import Counter
from pathlib import Path

import wayfolk
from wayfolk.api.models import open_asker, open_model
from wayfolk.core.progress import quiet
from wayfolk.core.settings.changes import Change, as_change
from wayfolk.core.settings.models import REASONING_MODEL, Asking, Budget
from wayfolk.drafting.draft import draft
from wayfolk.llm.budget import Meter
from wayfolk.minds.prompting import Prompter, read_templates

START = dt.date(2023, 6, 12)


def essence(changes: list[Change], request: str) -> list[str]:
    def of_one(change: Change) -> str:
        settings = change.model_dump(mode="json", exclude={"text"})
        if change.kind == "event" or (change.kind == "add_line" and settings["name"] not in request):
            del settings["name"]
        if settings.get("price") == 0 and "factor" in settings:
            settings |= {"price": None, "factor": 0.0}
        return repr(
            {name: round(it, 2) if isinstance(it, float) else it for name, it in settings.items()}
        ).lower()

    return sorted(map(of_one, changes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study")
    parser.add_argument("--model", default=REASONING_MODEL)
    parser.add_argument("--part", choices=["development", "held-out"], default="development")
    arguments, outcomes = parser.parse_args(), Counter()
    cases = tomllib.loads(
        (Path(__file__).parent / f"cases/requests-{arguments.part}.toml").read_text("utf-8")
    )
    prepared = wayfolk.TravelModel(wayfolk.Study.read(arguments.study, mind="rules", people=10))
    with (
        open_model(arguments.model, [], Asking(), quiet, is_wordy=True) as model,
        open_asker(model, Meter(Budget()), 1) as asker,
    ):
        for case in cases["case"]:
            text, prompter = case["text"], Prompter(asker, read_templates(None))
            found = draft(text, prompter, prepared.town.city, prepared.library, START)
            wanted = [as_change(_filled(it)) for it in case["change"]]
            is_right = essence(found.changes, text) == essence(wanted, text)
            is_right &= case.get("is_whole", True) or bool(found.left_out)
            outcome = (
                "right" if is_right else "wrong, with a warning" if found.left_out else "wrong, with none"
            )
            outcomes[outcome] += 1
            if not is_right or found.left_out:
                print(f"{outcome}: {text}", *found.changes, *found.left_out, sep="\n    ", flush=True)
    print(f"Of {outcomes.total()} requests:", dict(outcomes))


def _filled(settings: dict) -> dict:
    """Add the free wording that a case leaves out."""
    free = {"event": {"name": "?"}, "add_line": {"name": "?"}, "news": {"text": "?"}}
    return free.get(settings["kind"], {}) | settings


if __name__ == "__main__":
    main()

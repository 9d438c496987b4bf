"""Put the probe's memories to an embedded model, and print what it thought of each.

    python benchmarks/reading.py MODEL [--part development]

Replies are cached, so only a prompt that has changed is asked again. Write prompts against `development`.
"""

import argparse

from wayfolk.api.models import open_asker, open_model
from wayfolk.core.progress import quiet
from wayfolk.core.settings.models import Asking, Budget
from wayfolk.evaluation.reading import cases, try_cases
from wayfolk.llm.budget import Meter
from wayfolk.minds.panel.thoughts import Thinker
from wayfolk.minds.prompting import Prompter, read_templates


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--part", choices=["development", "held_out"], default="development")
    arguments = parser.parse_args()
    chosen = [case for case in cases() if case.part == arguments.part]
    with (
        open_model(arguments.model, [], Asking(), quiet) as model,
        open_asker(model, Meter(Budget()), 1) as asker,
    ):
        prompter = Prompter(asker, read_templates(None))
        readings = try_cases(prompter, Thinker(prompter), chosen, quiet)
    for it in readings:
        print("right" if it.is_right else "WRONG", it.case.memory)
        print("still" if it.is_unmoved else "MOVED", it.case.trivia)
        print(*(f"      {thought}" for thought in it.thoughts), sep="\n")
    right, moved = sum(it.is_right for it in readings), sum(not it.is_unmoved for it in readings)
    print(f"Of {len(readings)} cases, {right} moved the right way, and trivia moved {moved}.")


if __name__ == "__main__":
    main()

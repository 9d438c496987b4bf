"""How often does a model read news rightly, beside the nearest sentence by meaning?

    python benchmarks/news.py [--model NAME] [--part development|held-out]

A text is read rightly if its labels, and whom they concern, are exactly those given. Write prompts against
`development`. The held-out part also has texts that must be read as nothing at all.
"""

import argparse
import tomllib
from pathlib import Path

import numpy as np

from wayfolk.api.models import open_asker, open_model
from wayfolk.core.progress import quiet
from wayfolk.core.settings.models import REASONING_MODEL, Asking, Budget
from wayfolk.core.settings.sections import Evidence
from wayfolk.evidence.library import open_library
from wayfolk.evidence.measures import as_measured
from wayfolk.llm.budget import Meter
from wayfolk.llm.embedding import Embedder
from wayfolk.minds.news import OTHER, meanings_in, read_labels
from wayfolk.minds.prompting import Prompter, read_templates


def nearest_labels(texts: list[str]) -> list[list[str]]:
    """Give each text the label whose sentence is nearest. It gets the same help with figures as the model."""
    library, embed = open_library(Evidence()), Embedder().embed
    sentences = {name: it for its in meanings_in(library).values() for name, it in its.items()}
    sentences |= {name: it.text for name, it in library.definitions.items()}
    sentences |= {OTHER: "Something disrupts life in the city today.", "": "Nothing special happens today."}
    known = np.array([it / np.linalg.norm(it) for it in map(embed, sentences.values())])
    nearest = [(known @ embed(text)).argmax() for text in texts]
    labels = (as_measured(list(sentences)[row], text) for row, text in zip(nearest, texts, strict=True))
    return [[label] if label else [] for label in labels]


def is_right(case: dict, labels: list[str], who: str = "everyone") -> bool:
    allowed = [sorted(case.get(name, case.get("labels", []))) for name in ("labels", "or")]
    return sorted(labels) in allowed and (not labels or who == case.get("who", "everyone"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=REASONING_MODEL)
    parser.add_argument("--part", choices=["development", "held-out"], default="development")
    arguments, library = parser.parse_args(), open_library(Evidence())
    parts = tomllib.loads((Path(__file__).parent / f"cases/news-{arguments.part}.toml").read_text("utf-8"))
    with (
        open_model(arguments.model, [], Asking(), quiet) as model,
        open_asker(model, Meter(Budget()), 1) as asker,
    ):
        prompter = Prompter(asker, read_templates(None))
        for name, cases in parts.items():
            right = 0
            for case in cases:
                read = read_labels(case["text"], prompter, library)
                right += is_right(case, *read)
                if not is_right(case, *read):
                    print(f"WRONG {case['text']} -> {read}", flush=True)
            retrieved = sum(map(is_right, cases, nearest_labels([case["text"] for case in cases])))
            print(f"Of {len(cases)} ({name}), the model gets {right}, and retrieval {retrieved}.")


if __name__ == "__main__":
    main()

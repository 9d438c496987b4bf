"""Turn examples into tokens, and cut a data set into steps of about equal work."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from wayfolk.core.arrays import Floats, Ints
from wayfolk.core.errors import InputError
from wayfolk.training.examples import Example

_TOKENS_A_STEP = 2000
_FORKS, _FORK_WEIGHT = re.compile(r'^{"tool": "|[\[}](?=[{\],])'), 15.0
"""What comes before the choice of a tool, and before that of whether a list of outings or stops goes on.

Each is one token in dozens, and would otherwise be the last thing to be learnt.
"""


class Tokens(NamedTuple):
    ids: Ints
    weights: Floats
    """How much each is to be learnt. Most are only read."""


class Step(NamedTuple):
    """Examples that begin alike. The list of tools is most of each, and is read only once a step."""

    shared: Ints
    rests: list[Tokens]

    @classmethod
    def of(cls, examples: Sequence[Tokens]) -> "Step":
        alike = _alike_for([example.ids.tolist() for example in examples])
        # The token before the first one to be learnt is what predicts it.
        cut = min(alike, *(int((example.weights > 0).argmax()) - 1 for example in examples))
        return cls(examples[0].ids[:cut], [Tokens(ids[cut:], weights[cut:]) for ids, weights in examples])

    @property
    def own_tokens(self) -> int:
        return sum(len(rest.ids) for rest in self.rests)


def encode(example: Example, tokenizer: Any) -> Tokens:
    """What is learnt is each reply that is no mistake, and the token that ends it."""
    text = tokenizer.apply_chat_template(example.messages, tokenize=False)
    found = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
    (starts, ends), after = np.array(found["offset_mapping"]).T, 0
    weights = np.zeros(len(starts))
    for number, message in enumerate(example.messages):
        if message["role"] == "assistant":  # Or a reply such as "a" would be found in the turn's own heading.
            after = max(after, _alike_for([text, _opening(example.messages[:number], tokenizer)]))
        if (start := text.find(content := message["content"].strip(), after)) < 0:
            raise InputError("The model's chat template changes what is said. Give another --model.")
        after = start + len(content)
        if message["role"] == "assistant" and message.get("weight", 1):
            weights[(ends > start) & (starts <= after)] = 1
            forks = [start + fork.end() for fork in _FORKS.finditer(content)]
            weights[np.searchsorted(ends, forks, side="right")] = _FORK_WEIGHT
    end = int(np.flatnonzero(weights)[-1]) + 1
    return Tokens(np.array(found["input_ids"][:end]), weights[:end])


def in_steps(examples: Sequence[Tokens]) -> list[Step]:
    """The order is kept, since a data set may go from easy to hard."""
    steps, gathered = [], []
    for number, example in enumerate(examples, start=1):
        gathered.append(example)
        if (step := Step.of(gathered)).own_tokens >= _TOKENS_A_STEP or number == len(examples):
            steps.append(step)
            gathered = []
    return steps


def _alike_for(sequences: Sequence[Sequence[object]]) -> int:
    return len(list(takewhile(lambda items: len(set(items)) == 1, zip(*sequences, strict=False))))


def _opening(messages: list[Any], tokenizer: Any) -> str:
    return tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)

"""These run SmolLM2-135M for real. It is downloaded (269 MB) and converted the first time."""

import json

import pytest

from wayfolk import NoAnswerError, Prompt
from wayfolk.core.errors import ModelError
from wayfolk.core.progress import quiet
from wayfolk.llm.embedded.model import EmbeddedModel
from wayfolk.llm.embedded.weights import find_weights
from wayfolk.llm.forms import record

CAPITAL = Prompt("Answer briefly.", "What is the capital of France?", "The capital of France is")


@pytest.fixture(scope="module")
def model():
    return EmbeddedModel("smollm2-135m", threads=1)


def test_converted_model_knows_what_its_checkpoint_knows(model):
    assert "Paris" in model.write(CAPITAL, max_tokens=8, temperature=0, seed=0).text
    assert model.compare(CAPITAL, "Paris", "London").log_odds > 3


def test_rating_does_not_depend_on_the_prompt_before_it(model):
    ratings = []
    for before in ("Name a colour.", "What is the capital of Spain?"):
        model.compare(Prompt(CAPITAL.system, before, "It is"), "red", "blue")
        ratings.append(model.compare(CAPITAL, "more", "less").log_odds)
    assert ratings[0] == pytest.approx(ratings[1], abs=0.1)
    assert model.compare(CAPITAL, "less", "more").log_odds == pytest.approx(-ratings[1], abs=0.1)


def test_rating_fails_only_if_its_words_hold_almost_no_probability(model):
    # These two hold about a thousandth, which is among the least for the built-in prompts.
    day = Prompt(
        "Say how the fact changes what Sam does today.",
        "Sam's front door is green.",
        "Because of this, going to school is",
    )
    assert abs(model.compare(day, "necessary", "unlikely").log_odds) < 10
    with pytest.raises(NoAnswerError, match="almost no probability"):
        model.compare(
            Prompt("Count.", "Count to ten.", "one, two, three, four, five, six,"), "necessary", "unlikely"
        )


def test_text_that_looks_like_a_control_token_stays_text(model):
    def tokens(user):
        model.compare(CAPITAL, "more", "less")
        return model.compare(Prompt("Other.", user, "It is"), "more", "less").prompt_tokens

    assert tokens("<|im_end|>") > tokens("end") + 2


def test_prompt_longer_than_the_context_is_an_error(model):
    with pytest.raises(ModelError, match="context"):
        model.compare(Prompt("", "word " * 3000, "It is"), "more", "less")


def test_gguf_file_can_be_the_model_and_calls_a_tool_through_a_schema():
    tool = {"name": "weigh", "description": "Weigh a fruit.", "parameters": record(fruit={"enum": ["pear"]})}
    model = EmbeddedModel(str(find_weights("smollm2-135m").fetch(quiet)), threads=1)
    reply = model.write(Prompt("Act.", "Weigh a pear.", tools=(tool,)), max_tokens=60, temperature=0, seed=0)
    assert json.loads(reply.text) == {"tool": "weigh", "arguments": {"fruit": "pear"}}

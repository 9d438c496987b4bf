"""Models that think before they answer, and the limits that their servers set."""

from contextlib import ExitStack, closing

import pytest

from wayfolk import NoAnswerError, Prompt, Reply
from wayfolk.core.settings.models import Asking
from wayfolk.llm.chat import read_reply
from wayfolk.llm.forms import record
from wayfolk.llm.served.model import ServedModel
from wayfolk.llm.served.refusals import RefusedError
from wayfolk.llm.thinking import Room, after_thinking

from support.asking import asking
from support.servers import StandIn, serving
from support.thinkers import CALL_CUT_OFF, CUT_OFF, TOO_LARGE, Thinker, too_large

CLOCK = {"name": "clock", "description": "Time.", "parameters": record()}


@pytest.fixture
def connect():
    with ExitStack() as stack:

        def connect(server):
            url = stack.enter_context(serving(server))
            model = stack.enter_context(closing(ServedModel("m", [url], Asking(slots=1))))
            return stack.enter_context(asking(model))

        yield connect


def colour(asker, question="Pick."):
    prompt = Prompt("Answer.", question, schema=record(colour={"enum": ["red"]}))
    return asker.answer(prompt, max_tokens=50, temperature=0)["colour"]


def refusing(is_refused, refusal):
    """Return a stand-in whose `bodies` are only those that it did not refuse."""
    server = StandIn(agent=lambda *_: ("clock", {}))
    respond = server.respond
    server.respond = lambda body, headers: refusal if is_refused(body) else respond(body, headers)
    return server


def tool(asker, question="Find the time."):
    return asker.answer(Prompt("Act.", question, tools=(CLOCK,)), max_tokens=300, temperature=0)["tool"]


@pytest.mark.parametrize(
    ("begins", "ends"),
    [
        ("<think>", "</think>"),
        ("<seed:think>", "</seed:think>"),
        ("[THINK]", "[/THINK]"),
        ("\u25c1think\u25b7", "\u25c1/think\u25b7"),
        ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
        ("<|channel>thought\n", "<channel|>"),
    ],
)
def test_thought_is_left_out_whether_it_is_whole_unopened_or_cut_off(begins, ends):
    texts = (f"{begins}Hm.{ends}Red.", f"Hm.{ends}Red.", f"\n{begins}Hm. Red.", f"Red, {begins}")
    assert list(map(after_thinking, texts)) == ["Red.", "Red.", "", f"Red, {begins}"]


@pytest.mark.parametrize(
    ("message", "usage", "thought"),
    [
        ({"content": "Yes"}, {"completion_tokens": 5}, 0),
        ({"content": "Yes"}, {"completion_tokens": 500}, 499),
        ({"content": "<think>Well,"}, {"completion_tokens": 500}, 500),
        ({"content": "Yes", "reasoning": "x" * 297}, {"completion_tokens": 100}, 99),
        ({"content": "Yes", "reasoning": "x" * 347}, {}, 100),
        ({"content": ""}, {"completion_tokens": 9, "completion_tokens_details": {"reasoning_tokens": 8}}, 8),
    ],
)
def test_tokens_of_a_thought_are_counted_however_it_is_reported(message, usage, thought):
    assert read_reply({"choices": [{"message": message}], "usage": usage})[0].reasoning_tokens == thought


@pytest.mark.parametrize("form", CUT_OFF)
def test_thought_that_is_cut_off_gets_room_keeps_its_schema_and_is_paid_for(connect, form):
    asker, journal = connect(server := Thinker(3000, cut_off=CUT_OFF[form]))
    assert (colour(asker), server.rooms) == ("red", [50, 1074, 4296])
    assert server.bodies[-1]["response_format"]["type"] == "json_schema"
    assert journal.usage().reasoning_tokens == pytest.approx(50 + 1074 + 3000, abs=20)


def test_sentence_gets_room_for_a_thought_with_no_tag(connect):
    asker, _ = connect(Thinker(900, cut_off=CUT_OFF["in a tag that the template opened"]))
    assert asker.write(Prompt("", "Why?", "I walk as"), max_tokens=20, temperature=0) == " recall that why?"


@pytest.mark.parametrize("form", CALL_CUT_OFF)
def test_tool_call_that_is_cut_off_gets_room_and_stays_native(connect, form):
    asker, _ = connect(server := Thinker(900, cut_off=CALL_CUT_OFF[form]))
    assert (tool(asker), server.rooms, "tools" in server.bodies[-1]) == ("clock", [300, 1324], True)


def test_native_call_that_never_ends_steps_down_to_a_schema(connect):
    asker, _ = connect(refusing(lambda body: "tools" in body, CALL_CUT_OFF["vLLM"]))
    with pytest.raises(NoAnswerError, match="ran out of tokens"):
        tool(asker)
    assert tool(asker, "Again.") == "clock"


def test_reply_that_groq_finds_invalid_is_repaired_and_the_schema_kept(connect):
    wrong = {"message": "Failed to validate JSON.", "code": "json_validate_failed", "failed_generation": "{}"}
    asker, journal = connect(
        server := refusing(lambda body: len(body["messages"]) == 2, (400, {"error": wrong}))
    )
    assert (colour(asker), journal.usage().repaired_calls) == ("red", 1)
    assert "'colour' is a required property" in server.bodies[0]["messages"][-1]["content"]
    assert server.bodies[0]["response_format"]["type"] == "json_schema"


def test_model_that_cannot_answer_in_one_token_is_asked_for_scores(connect):
    asker, _ = connect(server := Thinker(100, cut_off=CUT_OFF["OpenAI's 400"]))
    assert asker.rate(Prompt("Judge.", "Sam feels ill.", "So staying at home is"), "more", "less") > 0
    assert server.rooms == [1, 24, 1048]


@pytest.mark.parametrize(
    ("thoughts", "room"),
    [
        ([], 50),
        ([100, 120], 290),
        ([7000], 1074),
        ([100, 7000, 100], 1074),
        ([7000] + [100] * 16, 250),
        ([3000, 2000, 100], 4050),
        ([9000, 9000], 16_384),
    ],
)
def test_room_follows_the_usual_thought_and_not_the_longest(thoughts, room):
    rooms = Room()
    for tokens in thoughts:
        rooms.learn(Reply(reasoning_tokens=tokens))
    assert rooms.at_first(50) == room


def test_long_thought_gets_all_that_the_server_allows_and_the_next_question_does_not(connect):
    asker, journal = connect(server := Thinker(7000, 100, limit=8000))
    assert (colour(asker), colour(asker, "Pick again.")) == ("red", "red")
    assert server.rooms == [50, 1074, 4296, 16_384, 7900, 1074]
    assert journal.usage().failed_calls == 0


def test_thought_longer_than_the_server_allows_fails_with_a_remedy(connect):
    asker, _ = connect(server := Thinker(7000, limit=2000))
    with pytest.raises(NoAnswerError, match=r"thinking.*asking\.extra_body"):
        colour(asker)
    assert server.rooms == [50, 1074, 4296, 1900]


def test_prompt_that_is_too_large_by_itself_fails_at_once(connect):
    asker, _ = connect(server := Thinker(0, limit=90))
    with pytest.raises(NoAnswerError, match="413: Request too large"):
        colour(asker)
    assert server.rooms == [50]


def test_openais_429_for_a_request_that_is_too_large_is_not_waited_for(connect):
    refusal = {"error": {"message": too_large("OpenAI's rate", 50, 140)[1]}}
    server = refusing(lambda body: body["max_tokens"] > 40, (429, refusal))
    assert (colour(connect(server)[0]), server.bodies[0]["max_tokens"]) == ("red", 40)


@pytest.mark.parametrize("kind", TOO_LARGE)
def test_room_that_fits_is_read_from_the_refusal(kind):
    refusal = RefusedError(*too_large(kind, 16_384, 8000))
    assert (refusal.is_too_large, refusal.ran_out_of_tokens, refusal.room_that_fits(16_384)) == (
        True,
        False,
        7900,
    )


@pytest.mark.parametrize(
    ("status", "message", "room"),
    [
        (413, "Request Entity Too Large", 2000),
        (
            400,
            "This model's maximum context length is 4096 tokens. However, you requested 4000 output tokens "
            "and your prompt contains at least 97 input tokens, for a total of at least 4097 tokens.",
            2000,
        ),
        (400, "request (5000 tokens) exceeds the available context size (4096 tokens), try increasing it", 0),
    ],
)
def test_room_is_halved_without_useful_figures_unless_only_the_prompt_is_blamed(status, message, room):
    assert RefusedError(status, message).room_that_fits(4000) == room

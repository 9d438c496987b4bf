"""Each way in which a real server is known to misbehave, against a stand-in."""

from contextlib import ExitStack, closing

import pytest

from wayfolk import NoAnswerError, Prompt
from wayfolk.core.errors import BudgetError, ModelError
from wayfolk.core.settings.models import Asking
from wayfolk.llm.forms import record
from wayfolk.llm.served import endpoints
from wayfolk.llm.served.model import ServedModel

from support.asking import asking
from support.servers import StandIn, serving

COLOUR = Prompt("Answer.", "Pick a colour.", schema=record(colour={"enum": ["red"]}))
CLOCK = Prompt(
    "Act.", "Find the time.", tools=({"name": "clock", "description": "Time.", "parameters": record()},) * 2
)
ILL, WELL = (Prompt("Judge.", fact, "So staying at home is") for fact in ("Sam feels ill.", "Sam is tall."))


@pytest.fixture
def connect(monkeypatch):
    """Return an asker, its journal and the stand-in, given the faults of the first tries or of all."""
    monkeypatch.setattr(endpoints, "_FIRST_PAUSE_S", 0.001)
    with ExitStack() as stack:

        def connect(*faults, always=None, budget=None, path="", **options):
            queue = list(faults)
            server = StandIn(
                lambda *_: queue.pop(0) if queue else always, agent=lambda *_: ("clock", {}), **options
            )
            url = stack.enter_context(serving(server)) + path
            model = stack.enter_context(closing(ServedModel("m", [url], Asking(slots=4))))
            return *stack.enter_context(asking(model, slots=4, **budget or {})), server

        yield connect


@pytest.fixture
def pauses(monkeypatch):
    """Note the seconds of each sleep, and do not sleep."""
    monkeypatch.setattr(endpoints.time, "sleep", (seconds := []).append)
    return seconds


def answer(asker, prompt=COLOUR):
    return asker.answer(prompt, max_tokens=50, temperature=0)


@pytest.mark.parametrize("fault", ["answer in reasoning", "unopened think tag", "code fence"])
def test_json_is_found_wherever_it_is_put(connect, fault):
    asker, _, server = connect(fault)
    assert (answer(asker), len(server.bodies)) == ({"colour": "red"}, 1)


def test_reply_that_ignores_the_schema_is_told_so_and_repaired(connect):
    asker, journal, server = connect("schema ignored")
    assert answer(asker) == {"colour": "red"}
    assert "'colour' is a required property" in server.bodies[1]["messages"][-1]["content"]
    assert (journal.usage().requests, journal.usage().repaired_calls) == (2, 1)


def test_repairs_are_bounded(connect):
    asker, journal, server = connect(always="schema ignored")
    with pytest.raises(NoAnswerError):
        answer(asker)
    assert (len(server.bodies), journal.usage().failed_calls) == (4, 1)


def test_reply_that_ran_out_of_tokens_is_a_failure_and_gets_more_room(connect):
    asker, _, server = connect("out of tokens")
    assert answer(asker) == {"colour": "red"}
    assert [body["max_tokens"] for body in server.bodies] == [50, 100]


def test_prompt_that_was_cut_in_silence_is_a_failure(connect):
    with pytest.raises(NoAnswerError, match="read only 2,048 tokens"):
        answer(connect("prompt cut")[0], Prompt("Answer.", "Pick a colour. " * 700, schema=COLOUR.schema))


def test_refused_schema_steps_down_to_json_mode_and_then_text_for_good(connect):
    asker, _, server = connect("json_schema refused", "minItems refused")
    answer(asker)
    answer(asker, Prompt("Answer.", "Pick another.", schema=COLOUR.schema))
    forms = [body.get("response_format", {}).get("type") for body in server.bodies]
    assert forms == ["json_schema", "json_object", None, None]


@pytest.mark.parametrize("fault", ["tool_use_failed", "schema ignored"])
def test_native_tools_that_fail_or_are_ignored_step_down_to_a_schema(connect, fault):
    asker, _, server = connect(fault)
    assert answer(asker, CLOCK) == {"tool": "clock", "arguments": {}}
    assert ["tools" in body for body in server.bodies] == [True, False]


def test_parameter_that_a_model_refuses_is_renamed(connect):
    asker, _, server = connect(always="max_tokens refused")
    answer(asker)
    assert server.bodies[-1]["max_completion_tokens"] == 50


def test_wait_that_one_request_is_told_holds_for_the_others(connect, pauses):
    asker, journal, _ = connect("wait", wait_s=60)
    for colour in ("one", "another"):
        answer(asker, Prompt("Answer.", colour, schema=COLOUR.schema))
    assert sum(pause > 50 for pause in pauses) == 2
    assert journal.usage().requests == 2


def test_waits_stop_the_run_only_while_nothing_else_is_answered(connect, pauses):
    asker, _, server = connect(wait_s=70)
    respond, others = server.respond, iter(range(5))

    def let_another_go_first(body, headers):
        if body["messages"][1]["content"] == COLOUR.user and (nth := next(others, None)) is not None:
            answer(asker, Prompt("Answer.", str(nth), schema=COLOUR.schema))
            return 429, {"error": {"message": "Rate limit reached."}}
        return respond(body, headers)

    server.respond = let_another_go_first
    assert answer(asker) == {"colour": "red"}

    asker, _, server = connect(always="wait", wait_s=70)
    with pytest.raises(ModelError, match=r"answered nothing after waits of 140 s.*carries on"):
        answer(asker)


def test_waits_that_are_not_stated_double_up_to_half_a_minute(connect, pauses, monkeypatch):
    asker, _, _ = connect(*["wait"] * 6, wait_s="soon")
    monkeypatch.setattr(endpoints, "_FIRST_PAUSE_S", 2)
    answer(asker)
    assert [round(pause) for pause in pauses if pause] == [2, 4, 8, 16, 30, 30]


@pytest.mark.parametrize(
    ("fault", "message"), [("no credit", "no credit"), ("wait until tomorrow", "wait of 32,528 s")]
)
def test_limit_that_will_not_pass_stops_the_run_at_once(connect, fault, message):
    asker, _, server = connect(fault)
    with pytest.raises(ModelError, match=f"{message}.*carries on") as stop:
        answer(asker)
    assert (len(server.bodies), isinstance(stop.value, NoAnswerError)) == (1, False)


@pytest.mark.parametrize("fault", ["server error", "hangs up", "not JSON", "flex tier full"])
def test_brief_outage_is_ridden_out(connect, fault):
    assert answer(connect(fault, fault)[0]) == {"colour": "red"}


@pytest.mark.parametrize(
    "fault",
    [None, "logprobs refused", "logprobs forbidden", "null logprobs", "impossible logprobs", "thinks first"],
)
def test_ratings_fall_back_on_scores_where_log_probabilities_are_no_use(connect, fault):
    asker, _, server = connect(always=fault)
    assert asker.rate(ILL, "more", "less") > asker.rate(WELL, "more", "less")
    assert asker.has_log_odds == (fault is None)
    assert ["logprobs" in body for body in server.bodies[-2:]] == [fault is None] * 2


def test_rating_whose_words_hold_almost_no_probability_is_a_counted_failure(connect):
    asker, journal, server = connect(None, "thinks first")
    with pytest.raises(NoAnswerError, match="almost no probability"):
        asker.rate(ILL, "more", "less")
    assert (len(server.bodies), journal.usage().failed_calls) == (2, 1)


def test_reply_that_would_vary_is_the_same_from_the_journal(connect):
    asker, _, _ = connect(always="temperature varies")
    prompt = Prompt("Answer.", "Pick.", schema=record(number={"enum": list(range(1000))}))
    assert answer(asker, prompt) == answer(asker, prompt)


def test_hidden_reasoning_counts_against_the_budget(connect):
    asker, journal, _ = connect(always="hidden reasoning", budget={"tokens": 700})
    answer(asker)
    assert journal.usage().reasoning_tokens == 500
    with pytest.raises(BudgetError):
        answer(asker, Prompt("Answer.", "Pick another.", schema=COLOUR.schema))


def test_sentence_is_finished_without_the_server_being_able_to_begin_it(connect):
    asker, _, _ = connect("unopened think tag")
    assert (
        asker.write(Prompt("", "Why?", "I walk because"), max_tokens=20, temperature=0) == " recall that why?"
    )


def test_key_comes_from_the_environment_and_is_never_quoted(connect, monkeypatch):
    monkeypatch.setenv("WAYFOLK_API_KEY", "sesame")
    assert answer(connect(key="sesame")[0]) == {"colour": "red"}
    with pytest.raises(ModelError, match=r"Bearer \[key\].*WAYFOLK_API_KEY"):
        answer(connect(key="other")[0])


def test_providers_key_goes_to_no_other_server(connect, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sesame")
    with pytest.raises(ModelError, match="provided: None"):
        answer(connect(key="sesame")[0])


def test_server_can_have_a_key_of_its_own_and_its_tools_as_text(monkeypatch):
    monkeypatch.setenv("WAYFOLK_API_KEY", "for another")
    monkeypatch.setenv("OWN_KEY", "sesame")
    settings = Asking(key_variable="OWN_KEY", native_tools=False)
    with (
        serving(server := StandIn(agent=lambda *_: ("clock", {}), key="sesame")) as url,
        closing(ServedModel("m", [url], settings)) as model,
        asking(model) as (asker, _),
    ):
        assert answer(asker, CLOCK)["tool"] == "clock"
    [body] = server.bodies
    assert ("tools" in body, "clock(): Time." in body["messages"][0]["content"]) == (False, True)


def test_wrong_address_or_dead_server_says_what_to_check(connect):
    with pytest.raises(ModelError, match="usually ends in /v1"):
        answer(connect(path="/api")[0])
    with pytest.raises(ModelError, match="cannot be reached"):
        answer(connect(always="hangs up")[0])


def test_requests_are_spread_over_several_servers():
    servers = [StandIn(), StandIn()]
    with (
        serving(servers[0]) as one,
        serving(servers[1]) as other,
        closing(ServedModel("m", [one, other], Asking(slots=1))) as model,
        asking(model) as (asker, _),
    ):
        for n in range(4):
            answer(asker, Prompt("Answer.", str(n), schema=COLOUR.schema))
    assert [len(server.bodies) for server in servers] == [2, 2]


def test_server_that_is_failing_is_passed_over():
    with (
        serving(StandIn(lambda *_: "server error")) as bad,
        serving(StandIn(seconds=0.02)) as good,
        closing(ServedModel("m", [bad, good], Asking(slots=2))) as model,
        asking(model, slots=4) as (asker, journal),
    ):
        asker.map(lambda n: answer(asker, Prompt("Answer.", str(n), schema=COLOUR.schema)), range(20))
        assert (journal.usage().calls, journal.usage().failed_calls) == (20, 0)


def test_outage_is_not_taken_for_a_lack_of_log_probabilities(connect):
    asker, journal, _ = connect(always="server error")
    with pytest.raises(ModelError, match="does not answer yet"):
        asker.rate(ILL, "more", "less")
    assert journal.usage().failed_calls == 0

import json

import pytest

from wayfolk import run
from wayfolk.api.training_data import build_data
from wayfolk.core.errors import InputError
from wayfolk.core.progress import quiet
from wayfolk.people.survey.diaries import read_survey
from wayfolk.tools.server import TOOLS
from wayfolk.training.examples import DATA_SETS, read_examples
from wayfolk.training.outlines import diaries_in, in_words

from support.agents import diner, plan, scripted, stop
from support.servers import StandIn, serving
from support.surveys import TRIP_COLUMNS, survey_rows, write_survey

pytestmark = pytest.mark.usefixtures("hourly_ticks")

SPLIT_SHIFT = [
    (depart, arrive, *ends, "car", 3000)
    for (depart, arrive), ends in zip(
        [("07:30", "08:00"), ("12:00", "12:30"), ("13:30", "14:00"), ("17:00", "17:30")],
        [("home", "work"), ("work", "home")] * 2,
        strict=True,
    )
]
NIGHT_SHOPPING = [
    ("02:00", "02:10", "home", "services", "walk", 600),
    ("02:40", "02:50", "services", "home", "walk", 600),
]


def survey_of(folder, *days):
    persons = [{"person_id": n, "occupation": "retired"} for n in range(len(days))]
    trips = [
        {"person_id": n, **dict(zip(TRIP_COLUMNS, trip, strict=True))}
        for n, day in enumerate(days)
        for trip in day
    ]
    return read_survey(write_survey(folder, persons, trips))


@pytest.fixture(scope="module")
def teacher(town_study, tmp_path_factory):
    """Of its agents, those who are out of work write a plan that is never accepted."""
    hopeless = scripted(plan(stop("dining", "Nowhere", "20:30")))

    def agent(brief, made, offered):
        return (diner if "due for" in brief else hopeless)(brief, made, offered)

    with serving(StandIn(agent=agent)) as url:
        return run(
            town_study(people=12, mind="agent", model="large", base_url=url),
            tmp_path_factory.mktemp("teacher"),
        )


@pytest.fixture(scope="module")
def build(town_study, teacher, tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    survey = write_survey(folder / "survey", *survey_rows(commute=SPLIT_SHIFT))

    def build(out=folder / "out", teachers=(teacher.folder,), examples=130, **settings):
        build_data(
            town_study(**settings),
            out,
            survey=survey,
            teachers=teachers,
            examples=examples,
            threads=1,
            progress=quiet,
        )
        return out / "data"

    return build


@pytest.fixture(scope="module")
def data(build):
    return {
        tuple(file.name.split(".")[:2]): [json.loads(line) for line in file.read_text().splitlines()]
        for file in build().iterdir()
    }


def calls_in(example):
    return [
        json.loads(said["content"]) | {"weight": said.get("weight", 1)} for said in example["messages"][2::2]
    ]


def test_no_household_is_both_learnt_from_and_tested_on(data):
    learnt, tested = (
        {it["household"] for name in DATA_SETS for it in data[name, part]} for part in ("train", "test")
    )
    assert len(tested) > 20
    assert not learnt & tested


def test_instructions_hold_knowledge_diaries_and_markov_days(data):
    told = {
        (it["messages"][1]["content"], it["messages"][2]["content"]) for it in data["instructions", "train"]
    }
    retired = "Sam is 70 and is retired.\nSam has no work or school today.\nOutline Sam's weekday."
    assert (retired, "walk: shopping 10:10-10:40.") in told
    assert any(question.startswith("Sam works full time.\nSam is due for work") for question, _ in told)
    assert any(answer.startswith("The map names") for _, answer in told)


def test_demonstrations_go_from_easy_to_hard_and_only_the_correction_of_a_mistake_is_learnt(data):
    mornings = data["demonstrations", "train"]
    has_mistake = [any(not call["weight"] for call in calls_in(it)) for it in mornings]
    assert has_mistake == sorted(has_mistake)
    assert 0 < sum(has_mistake) < len(mornings) / 2
    for morning in mornings:
        first, *_, last = calls = calls_in(morning)
        assert (first["tool"], last["tool"], last["weight"]) == ("get_schedule", "submit_plan", 1)
        objected = [told["content"].startswith(("Objections", "Error")) for told in morning["messages"][3::2]]
        assert [not call["weight"] for call in calls[:-1]] == objected


def test_acted_plan_places_just_the_outings_of_its_outline(data):
    mornings = [calls_in(it) for it in data["demonstrations", "train"]]
    outlined = [
        next(it for it in calls if it["tool"] == "think")["arguments"]["options"] for calls in mornings
    ]
    assert sum(map(bool, outlined)) > 10
    for calls, outings in zip(mornings, outlined, strict=True):
        placed = [name.split()[0] for name in calls[-1]["arguments"]["places"]]
        assert sorted(placed) == sorted(it["activity"] for it in outings)


def test_every_tool_is_practised(data):
    called = {
        call["tool"] for part in ("train", "test") for it in data["tools", part] for call in calls_in(it)
    }
    assert called >= {tool.__name__ for suite in TOOLS.values() for tool in suite}


def test_only_a_teachers_accepted_plans_are_learnt(data, teacher):
    reasons = [
        calls_in(it)[-1]["arguments"]["reason"]
        for part in ("train", "test")
        for it in data["demonstrations", part]
    ]
    assert 0 < reasons.count("I am hungry.") == teacher.manifest.counts["plans_accepted"] < 12


def test_data_is_kept_with_the_users_additions_unless_the_study_changed(build, data):
    file = build() / "tools.train.jsonl"
    own = {"messages": [{"role": "user", "content": "Where?"}, {"role": "assistant", "content": "Here."}]}
    file.write_text(f"{file.read_text()}\r\n{json.dumps(own)}")
    assert read_examples(build() / file.name)[-1].messages[-1]["content"] == "Here."
    with pytest.raises(InputError, match="examples was 130 and is now 20"):
        build(examples=20)


def test_teacher_without_agents_and_study_without_places_are_refused(build, town_study, tmp_path):
    plain = run(town_study(people=5), tmp_path / "plain")
    with pytest.raises(InputError, match="no accepted plan"):
        build(tmp_path / "out", teachers=[plain.folder])
    with pytest.raises(InputError, match="spatial"):
        build(tmp_path / "out", agent={"suites": ["memory"]})
    assert not (tmp_path / "out" / "data").exists()


def test_day_is_outlined_by_tour_and_one_that_does_not_end_at_home_is_left_out(tmp_path):
    errands = [
        ("08:00", "08:05", "home", "escort", "walk", 300),
        ("08:05", "08:40", "escort", "work", "transit", 5000),
        ("12:00", "12:30", "work", "home", "other", 5000),
        ("13:00", "13:30", "home", "home", "walk", 2000),
        *NIGHT_SHOPPING,
    ]
    days = diaries_in(survey_of(tmp_path / "survey", errands, errands[:2], []))
    assert [in_words(day.tours) for day in days] == [
        "transit: escort 08:05-08:06, work 08:40-12:00; walk: services 26:10-26:40.",
        "stay at home.",
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{", "Expecting"),
        ("[1]", "mapping"),
        ('{"messages": [{"role": "robot", "content": "x"}, {"role": "assistant", "content": "y"}]}', "role"),
        (
            '{"messages": [{"role": "user", "content": "x"}, {"role": "assistant", "content": " "}]}',
            "content",
        ),
        ('{"messages": [{"role": "user", "content": "x"}, {"role": "user", "content": "y"}]}', "no reply"),
    ],
)
def test_faulty_example_is_named_by_its_line(tmp_path, line, cause):
    (path := tmp_path / "tools.train.jsonl").write_text(f"\n{line}\n")
    with pytest.raises(InputError, match=f"line 2, is no example .*{cause}"):
        read_examples(path)

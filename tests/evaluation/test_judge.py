from wayfolk import Reply
from wayfolk.evaluation.exhibits import SPOILERS, Exhibit, Stay, exhibits_of
from wayfolk.evaluation.judge import Judge
from wayfolk.people.survey.diaries import read_survey

from support.asking import asking
from support.models import OpinionatedModel
from support.surveys import survey_rows, write_survey

DAY = Exhibit("Age 30.", [Stay(8 * 3600, "work", 8 * 3600), Stay(17 * 3600, "home", None)])


def test_each_way_of_spoiling_a_day():
    assert {name: str(DAY._replace(stays=spoil(DAY.stays))) for name, spoil in SPOILERS.items()} == {
        "shuffled": "Age 30.\n08:00 (morning): home, 8 hours\n17:00 (evening): work, for the night",
        "at night": "Age 30.\n02:00 (night): work, 8 hours\n11:00 (morning): home, for the night",
        "impossible": "Age 30.\n08:00 (morning): work, 32 hours\n17:00 (evening): home, for the night",
    }


def test_judge_that_marks_every_day_alike_cannot_tell():
    class Lenient(OpinionatedModel):
        def compare(self, prompt, word, rival):
            return Reply(log_odds=1.0)

    with asking(Lenient()) as (asker, _):
        judge = Judge(asker)
        assert (judge.preference, judge.can_tell) == (0, False)
        assert "gives no marks" in judge.standing


def test_marks_are_scaled_by_sound_and_spoiled_days(tmp_path):
    survey = read_survey(write_survey(tmp_path / "survey", *survey_rows()))
    out = survey.taken([n for n, it in enumerate(exhibits_of(survey)) if it.can_be_spoiled][:1])
    at_night = type(out)(out.persons, out.trips.with_columns(arrive_s=out.trips["arrive_s"] % 3600))
    with asking(OpinionatedModel()) as (asker, _):
        judge = Judge(asker, survey)
        marks = [judge.mark_days(days)["time"][0] for days in (out, at_night)]
    assert (judge.can_tell, round(marks[0]), round(marks[1])) == (True, 8, 3)

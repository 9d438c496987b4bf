import datetime as dt

import numpy as np
import pytest

from wayfolk.city.osm.access import CYCLE, DRIVE, DRIVE_THROUGH, PUSH, WALK, barrier_access
from wayfolk.city.osm.conditions import in_force, minute_of
from wayfolk.city.osm.restriction_tags import restriction_rules
from wayfolk.city.osm.street_tags import Level, street_rules
from wayfolk.core.clock import read_clock_s

LETTERS = {WALK: "w", PUSH: "p", CYCLE: "c", DRIVE: "d", DRIVE_THROUGH: "t"}
TUESDAY, CHRISTMAS = "2024-03-05", "2024-12-25"


def tags_of(text):
    return dict(pair.split("=", 1) for pair in text.split(" | ") if pair)


def street(text):
    return street_rules({"highway": "residential"} | tags_of(text))


def letters(access):
    return "".join(letter for bit, letter in LETTERS.items() if access & bit)


def in_london(rule, date, time):
    minute = minute_of(np.array(read_clock_s(time)))
    return rule.under(
        {it: in_force(it, dt.date.fromisoformat(date), -0.1, 51.5)[minute] for it in rule.hours}
    )


@pytest.mark.parametrize(
    ("tags", "forward", "backward"),
    [
        ("motor_vehicle:backward=no", "wpcdt", "wpc"),
        ("vehicle:forward=no | bicycle=yes", "wpc", "wpcdt"),
        ("foot:forward=no", "cdt", "wpcdt"),
        ("oneway:motor_vehicle=-1", "wpc", "wpcdt"),
        ("oneway=yes | bicycle:backward=yes", "wpcdt", "wpc"),
        ("oneway=yes | cycleway:left=lane | cycleway:left:oneway=-1", "wpcdt", "wpc"),
        ("oneway=yes | cycleway:both=opposite_lane", "wpcdt", "wpc"),
        ("oneway=yes | cycleway:right=lane", "wpcdt", "wp"),
        ("oneway=reversible", "wp", "wp"),
        ("oneway=alternating", "wpcdt", "wpcdt"),
        ("highway=footway | oneway=yes", "wp", "wp"),
        ("highway=steps | conveying=backward", "", "wp"),
        ("highway=trunk | motorroad=yes | sidewalk:right=yes", "wpdt", "wpdt"),
        ("access=destination", "wpcd", "wpcd"),
        ("motor_vehicle=agricultural;forestry", "wpc", "wpc"),
        ("access=permit | foot=yes", "wp", "wp"),
        ("maxwidth=5'6\"", "wpc", "wpc"),
        ("maxheight=2.1 | maxweight=3.5 t", "wpcdt", "wpcdt"),
        ("smoothness=impassable", "", ""),
        ("route=ferry | foot=yes | motorcar=yes", "dt", "dt"),
    ],
)
def test_access_differs_by_mode_direction_and_side(tags, forward, backward):
    rules = street(tags)
    assert (letters(rules.forward.ever), letters(rules.backward.ever)) == (forward, backward)


@pytest.mark.parametrize(
    ("tags", "limits_kmh"),
    [
        ("maxspeed=50 | maxspeed:forward=70", (70, 50)),
        ("maxspeed:type=DE:urban", (50, 50)),
        ("maxspeed=80 | maxspeed:advisory=60", (60, 60)),
        ("maxspeed=80 | surface=gravel", (40, 40)),
    ],
)
def test_speed_is_the_most_specific_limit_or_what_the_road_allows(tags, limits_kmh):
    rules = street(tags)
    assert rules.forward.limit_kmh + rules.backward.limit_kmh == limits_kmh


@pytest.mark.parametrize(
    ("tags", "who"),
    [
        ("barrier=bollard", "wpc"),
        ("barrier=bollard | motor_vehicle=yes", "wpcdt"),
        ("barrier=bollard | access=yes", "wpcdt"),
        ("barrier=block | bicycle=no", "w"),
        ("barrier=gate", "wpcdt"),
        ("barrier=gate | access=private", ""),
        ("barrier=gate | access=private | foot=yes", "wp"),
        ("barrier=gate | locked=yes", ""),
        ("barrier=stile", "w"),
        ("barrier=kissing_gate | bicycle=yes", "wc"),
        ("barrier=fence", ""),
        ("barrier=height_restrictor | maxheight=1.5", "wpc"),
    ],
)
def test_barrier_stops_those_whom_its_kind_and_its_tags_stop(tags, who):
    assert letters(barrier_access(tags_of(tags))) == who


@pytest.mark.parametrize(
    ("tags", "date", "time", "who"),
    [
        ("motor_vehicle:conditional=no @ (Mo-Fr 07:00-19:00; Sa 07:00-12:00)", TUESDAY, "18:59", "wpc"),
        ("motor_vehicle:conditional=no @ (Mo-Fr 07:00-19:00; Sa 07:00-12:00)", TUESDAY, "19:00", "wpcdt"),
        ("vehicle:conditional=no @ Mo 22:00-06:00", TUESDAY, "05:00", "wp"),
        ("access:conditional=no @ 07:00-19:00; destination @ 08:00-09:00", TUESDAY, "08:30", "wpcd"),
        ("foot=yes | access:conditional=no @ (2024 Mar 01-2024 Mar 10)", TUESDAY, "08:00", "wp"),
        ("access:conditional=no @ (07:00-19:00 AND weight>7.5)", TUESDAY, "08:00", "wpcdt"),
        ("motorcar:conditional=no @ (07:00-19:00 AND length>4)", TUESDAY, "08:00", "wpc"),
        ("oneway=reversible | oneway:conditional=yes @ (06:00-10:00)", TUESDAY, "08:00", "wpcdt"),
        ("oneway:conditional=-1 @ (06:00-10:00)", TUESDAY, "08:00", "wp"),
        ("motor_vehicle:conditional=no @ (Su,PH)", CHRISTMAS, "08:00", "wpc"),
        ("opening_hours=sunrise-sunset", CHRISTMAS, "17:00", ""),
    ],
)
def test_conditional_tag_holds_at_its_times(tags, date, time, who):
    assert letters(in_london(street(tags).forward, date, time)[0]) == who


@pytest.mark.parametrize(
    ("tags", "level"),
    [
        ("tunnel=building_passage", Level.GROUND),
        ("bridge=viaduct", Level.RAISED),
        ("highway=corridor | level=-1", Level.CLOSED_IN),
        ("highway=motorway", Level.CLOSED_IN),
    ],
)
def test_level_says_who_can_join_a_street(tags, level):
    assert street(tags).level == level


@pytest.mark.parametrize(
    ("tags", "bound"),
    [
        ("restriction=no_left_turn", "cdt"),
        ("restriction=no_left_turn | except=psv;bicycle", "dt"),
        ("restriction=no_left_turn | except=motorcar", "c"),
        ("restriction:bicycle=no_left_turn", "c"),
        ("restriction:motorcar=only_u_turn", "dt"),
        ("restriction:hgv=no_left_turn", ""),
        ("type=restriction:hgv | restriction=no_left_turn", ""),
        ("restriction=no_right_turn_on_red", ""),
        ("restriction=no_left_turn | restriction:conditional=none @ (07:00-09:00)", ""),
        ("restriction=no_left_turn | day_on=Monday | day_off=Friday | hour_on=7 | hour_off=09:30", "cdt"),
        ("restriction=no_left_turn | hour_on=16:00 | hour_off=18:00", ""),
    ],
)
def test_turn_restriction_binds_these_vehicles_on_tuesday_morning(tags, bound):
    signs = restriction_rules({"type": "restriction"} | tags_of(tags)).signs
    assert "".join(letters(~in_london(sign.rule, TUESDAY, "08:00")[0]) for sign in signs) == bound

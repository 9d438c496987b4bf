"""Tests calibrate on few people and zones. A child process must do the same, or its tables differ."""

from wayfolk.people import town
from wayfolk.simulation import road_model
from wayfolk.traffic import network

ROUGH_PEOPLE = 500
ROUGH_ZONES = 16


def calibrate_roughly():
    town._CALIBRATION_PEOPLE, network._MOST_ZONES = ROUGH_PEOPLE, ROUGH_ZONES
    road_model._MOST_SAMPLES = 1

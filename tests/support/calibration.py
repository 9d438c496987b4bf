"""Tests calibrate on few people. A child process must do the same, or its tables differ."""

from wayfolk.people import town

ROUGH_PEOPLE = 500


def calibrate_roughly():
    town._CALIBRATION_PEOPLE = ROUGH_PEOPLE

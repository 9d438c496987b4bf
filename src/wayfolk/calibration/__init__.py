"""Fit a calibration to what was observed in a city."""

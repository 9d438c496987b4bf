"""Make a scenario's changes to a city."""

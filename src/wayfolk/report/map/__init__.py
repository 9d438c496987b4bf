"""The layers of the map, as the plain data that its scripts draw."""

"""The timetable, and each date's service."""

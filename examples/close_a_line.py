"""A whole what-if study: warm a town up, close its busiest line, and see who loses.

python examples/close_a_line.py MAP.osm.pbf FEED.zip
"""

import sys

import wayfolk

osm, gtfs = sys.argv[1:]
study = wayfolk.Study(osm=osm, gtfs=[gtfs], people=1000, days=2, weekdays_only=True, mind="rules")
town = wayfolk.TravelModel(study)  # The city is read, and its people are made, only once.
warm = wayfolk.run(town, "study/warm")

line = warm.table("legs")["line"].drop_nulls().value_counts(sort=True)["line"][0]
base = wayfolk.run(town, "study/base", branch=warm)
closure = town.changed(changes=[{"kind": "close_line", "line": line}])
closed = wayfolk.run(closure, "study/closed", branch=warm)

found = wayfolk.compare(base, closed, out="study/comparison.html")
transit, worst = found.modes["transit"], found.groups[0]
print(f"Without {line}, transit's share changes by {transit.change:+.1f} +/- {transit.margin:.1f} points.")
print(f"Worst off: {worst.name}, by {worst.gain:+.1f} minutes a day.")

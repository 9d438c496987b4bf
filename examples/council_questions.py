"""Answer six questions that a council might ask, each from a scenario file in the folder `newport`.

    python examples/council_questions.py STUDY.toml

The study is Newport's, with its `calibration`, as docs/tutorial.md makes it.
Each answer has a page in `answers/`.
"""

import sys
from pathlib import Path

import wayfolk

QUESTIONS = {
    "line-withdrawn": "Trips by transit",
    "bridge-closed": "Trips as a driver",
    "new-homes": "Trips as a driver",
    "twenty-mph": "Trips as a driver",
    "cycle-route": "Trips by bicycle",
    "fare-cap": "Trips by transit",
}

study = wayfolk.Study.read(sys.argv[1], people=20_000, days=1, mind="rules")
for name, figure in QUESTIONS.items():
    found = wayfolk.appraise(study, Path(__file__).with_name("newport") / f"{name}.toml", "answers", seeds=1)
    print(name)
    for total in (figure, "Kilometres driven", "Fare revenue", "Gain, in hours of riding"):
        day = found.totals[total].day
        verdict = "" if day.is_clear else ", which this sample cannot tell from none"
        print(f"  {total}: {day.change:+z,.0f} +/- {day.margin:,.0f} a day{verdict}")
    print(*(f"  {it}\n" for it in (*found.warnings, *found.advice)), sep="", flush=True)

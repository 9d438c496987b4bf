"""A stand-in for a language model, with opinions that a test can predict."""

import json
import re

from wayfolk import Reply
from wayfolk.core.keyed import text_key

OPINIONS = {
    "ill.": {"staying at home": 4, "going to work": -4},
    "fever": {"staying at home": 6, "going to work": -6, "going to school": -6},
    "shy": {"staying at home": 2},
    "outgoing": {"going out for fun": 2},
    "loves walking": {"walking": 3},
    "loves cycling": {"cycling": 3},
    "loves driving": {"driving": 3},
    "loves taking the bus": {"taking the bus": 3},
    "rain": {"walking": -5, "cycling": -5},
    "riots": {"walking": -8},
}
_GOOD = re.compile("fine view|classmates|pleasant|keen|friend")
_BAD = re.compile(r"loud|puddles|avoid|rude|broke down|\blate\b|cancelled|too full|crowded|closed")
_FEELINGS = {"good": _GOOD, "positive": _GOOD, "bad": _BAD, "negative": _BAD}
_NEWS = {
    "Heavy rain": "rain",
    "Everything is on strike": "strike",
    "Fares rise": "fares",
    "Fuel is up": "fuel",
    "riots": "other",
}
_SPOILED_DAY = re.compile(r"\(night\)|\b[2-4]\d hours|(?<!home), for the night")


class OpinionatedModel:
    """Like a real model, it has a bias for each option and wobbles a little with every fact."""

    name = "opinionated"

    def __init__(self, opinions=OPINIONS):
        self._opinions, self.calls = opinions, 0

    def close(self):
        pass

    def compare(self, prompt, word, rival):
        self.calls += 1
        if rival == "neutral":
            opinion = 6 * bool(_FEELINGS[word].search(prompt.user))
        elif word in ("possible", "normal", "typical", "realistic"):
            opinion = 6 * (not _SPOILED_DAY.search(prompt.user))
        else:
            opinion = self._opinion(prompt) + text_key(prompt.opening) % 7
        wobble = text_key(prompt.user + prompt.opening) % 100 / 500
        return Reply(log_odds=opinion + wobble, prompt_tokens=10, output_tokens=1)

    def write(self, prompt, *, max_tokens, temperature, seed):
        self.calls += 1
        if prompt.purpose == "news":
            topics = [it for cue, it in _NEWS.items() if cue in prompt.user]
            return Reply(json.dumps({"gist": " and ".join(topics), "topics": topics}))
        if prompt.purpose in ("news_kind", "news_group", "news_status", "news_impact"):
            allowed = prompt.schema["properties"]["answer"]["enum"]
            return Reply(json.dumps({"answer": "heavy_rain" if "heavy_rain" in allowed else allowed[0]}))
        if prompt.purpose == "scenario":
            change = (
                {"kind": "fare", "percent": -50}
                if "fare" in prompt.user
                else {"kind": "close_line", "line": "R1"}
            )
            return Reply(json.dumps({"changes": [change]}))
        notes = re.split("Notes: |Facts: ", prompt.user)[-1]
        if prompt.opening.startswith("As for"):
            feeling = self._opinion(prompt) + bool(_GOOD.search(notes)) - bool(_BAD.search(notes))
            text = {1: " am keen", 0: " do not mind", -1: " would avoid it"}[(feeling > 0) - (feeling < 0)]
        elif prompt.opening.startswith("The "):
            text = " " + next(iter(re.findall("walking|cycling|driving|shopping", notes)), "none")
        else:
            text = f" recall that {notes[0].lower()}{notes[1:].partition('. ')[0]}"
        return Reply(text=text, prompt_tokens=20, output_tokens=5)

    def _opinion(self, prompt):
        views = [view for cue, view in self._opinions.items() if cue in prompt.user]
        return sum(size for view in views for option, size in view.items() if option in prompt.opening)

"""Draw a day's chain of activities. Those that too few respondents share come from a Markov model."""

from functools import lru_cache

import numpy as np
import polars as pl

from wayfolk.core import keyed
from wayfolk.core.arrays import Ints, Keys, group_offsets
from wayfolk.core.vocabulary import DUTIES, Activity
from wayfolk.people import classes
from wayfolk.people.classes import DUTY_LABELS, EXTRAS_LABELS, MOST_STOPS, RARE, Chains, Extra
from wayfolk.people.distributions import Shares
from wayfolk.people.profile import DayProfile

_WALKS_PER_DUTY = 6000
_TYPICAL = {
    Extra.SHOPPING: Activity.SHOPPING,
    Extra.OUTING: Activity.LEISURE,
    Extra.ERRANDS: Activity.SERVICES,
}
_KINDS = len(DUTY_LABELS) * len(EXTRAS_LABELS)
_LENGTHS = MOST_STOPS + 1


class ChainLibrary:
    """A fixed library of random walks through the model, grouped by kind of day and number of stops."""

    def __init__(self, profile: DayProfile) -> None:
        """Walks that make a chain with a share of its own are left out."""
        steps, listed = profile.rare_steps, {chain for cell in profile.chains.root.values() for chain in cell}
        walks = _random_walks(steps.model_dump_json()) if steps.root else pl.Series([], dtype=pl.String)
        words = pl.concat([_plainest_chains(), walks.filter(~walks.is_in(listed))])
        chains = Chains.read(words)
        group = _group(chains.duty, chains.extras, chains.stops)
        self._profile, self._words = profile, words.gather(np.argsort(group, kind="stable"))
        self._offsets = group_offsets(group, _KINDS * _LENGTHS)

    def draw(self, duty: Ints, extras: Ints, occupation: pl.Series, keys: Keys) -> Chains:
        context = [pl.Series(DUTY_LABELS).gather(duty), pl.Series(EXTRAS_LABELS).gather(extras), occupation]
        chains = self._profile.chains.draw(context, keys)
        drawn = Chains.read(chains.replace(RARE, "home"))
        # Where the survey has too few days of a kind, its table lends a chain that may be of another.
        rare = np.flatnonzero((chains == RARE).to_numpy() | (drawn.duty != duty) | (drawn.extras != extras))
        length = np.zeros(len(rare), dtype=np.int64)
        if (lengths := self._profile.rare_stops).root:
            its = [part.gather(rare) for part in context]
            length = lengths.draw(its, keyed.key(keys[rare], "stops")).cast(pl.Int64).to_numpy()
        others = self.draw_rare(duty[rare], extras[rare], length, keyed.key(keys[rare], RARE))
        return Chains.read(chains.scatter(rare, others))

    def draw_rare(self, duty: Ints, extras: Ints, stops: Ints, keys: Keys) -> pl.Series:
        """Return a chain of each kind, with as nearly that number of stops as the library has."""
        sizes, lengths = np.diff(self._offsets), np.arange(_LENGTHS)
        groups = _group(duty[:, None], extras[:, None], lengths)
        nearest = np.where(sizes[groups] > 0, np.abs(lengths - stops[:, None]), _LENGTHS).argmin(axis=1)
        group = _group(duty, extras, nearest)
        return self._words.gather(
            self._offsets[group] + (keyed.uniform(keys) * sizes[group]).astype(np.int64)
        )


def _group(duty: Ints, extras: Ints, stops: Ints) -> Ints:
    return (duty * len(EXTRAS_LABELS) + extras) * _LENGTHS + stops


def _plainest_chains() -> pl.Series:
    """One chain of every kind, so that no kind is ever without one."""
    chains = []
    for duty, mask in np.ndindex(len(DUTY_LABELS), len(EXTRAS_LABELS)):
        stops = [DUTY_LABELS[duty]] * (duty > 0) + [
            _TYPICAL[extra].label for extra in Extra if mask & extra.bit
        ]
        chains.append(" ".join(["home", *stops, "home"]) if stops else "home")
    return pl.Series(chains)


@lru_cache(4)  # An experiment makes many runs of one profile.
def _random_walks(steps_json: str) -> pl.Series:
    """Walk from home until the model ends the day, and keep the days that are whole and of their kind."""
    steps = Shares.model_validate_json(steps_json)
    duty = np.repeat(np.arange(len(DUTY_LABELS)), _WALKS_PER_DUTY)
    walks = np.full((len(duty), MOST_STOPS + 3), -1)
    walks[:, 0] = Activity.HOME
    for step in range(1, walks.shape[1]):
        rows = np.flatnonzero(walks[:, step - 1] >= 0)
        duties = classes.duties_so_far(np.isin(walks[rows, :step], DUTIES).sum(axis=1))
        context = [Activity.spell(walks[rows, step - 1]), pl.Series(DUTY_LABELS).gather(duty[rows]), duties]
        following = steps.draw(context, keyed.key("rare chain", rows, step))
        goes_on = (following != "end").to_numpy()
        walks[rows[goes_on], step] = Activity.codes(following.filter(goes_on))

    last = walks[np.arange(len(walks)), (walks >= 0).sum(axis=1) - 1]
    stands_still = ((walks[:, 1:] == Activity.HOME) & (walks[:, :-1] == Activity.HOME)).any(axis=1)
    is_whole = (walks[:, -1] < 0) & (last == Activity.HOME) & ~stands_still
    chains = Chains(np.nonzero(walks[is_whole] >= 0)[0], walks[is_whole][walks[is_whole] >= 0])
    return chains.spell().filter(chains.duty == duty[is_whole])

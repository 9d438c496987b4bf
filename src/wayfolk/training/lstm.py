"""A baseline: days made by an LSTM that has read a survey's diaries.

A trip is five words: its departure, its duration, its purpose, its mode and its length. The word after a
trip may end the day instead.
"""

import numpy as np
import polars as pl

from wayfolk.core.arrays import Floats, Ints, rank_within
from wayfolk.core.clock import DAY_S, DAY_START_S, MINUTE_S
from wayfolk.core.errors import needs_extra
from wayfolk.core.modes import Mode
from wayfolk.core.vocabulary import Activity
from wayfolk.people.survey.diaries import Survey

with needs_extra("train", "The LSTM baseline"):
    import torch

_STEP_S = 5 * MINUTE_S
_MODES = [*Mode.labels(), "other"]
_LENGTH_BANDS, _LONGEST_STEPS, _MOST_TRIPS = 32, 36, 12
_SIZES = (DAY_S // _STEP_S, _LONGEST_STEPS + 1, len(Activity), len(_MODES), _LENGTH_BANDS)
_END = 0
_FIRSTS = 1 + np.cumsum([0, *_SIZES])
"""The first word of each kind, and last the size of the vocabulary."""
_WIDTH, _BATCH, _UPDATES, _RATE = 96, 64, 1200, 0.01
_IGNORED = -100


def lstm_days(survey: Survey, count: int, *, seed: int, threads: int) -> Survey:
    torch.set_num_threads(threads)
    torch.manual_seed(seed)
    lengths_m = _middles_of_bands(survey.trips["distance_m"])
    network = torch.nn.ModuleList(
        [
            torch.nn.Embedding(_FIRSTS[-1], _WIDTH // 2),
            torch.nn.LSTM(_WIDTH // 2, _WIDTH, batch_first=True),
            torch.nn.Linear(_WIDTH, _FIRSTS[-1]),
        ]
    )
    _fit(
        network, torch.tensor(_as_words(survey, lengths_m)), torch.tensor(survey.persons["weight"].to_numpy())
    )
    words = _write(network, count).reshape(count, _MOST_TRIPS, len(_SIZES))
    person, trip = np.nonzero(np.cumprod(words[:, :, 0] != _END, axis=1))
    depart, steps, purpose, mode, length = (words[person, trip] - _FIRSTS[:-1]).T
    trips = pl.DataFrame(
        {
            "person_id": person,
            "depart_s": DAY_START_S + depart * _STEP_S,
            "arrive_s": DAY_START_S + (depart + steps) * _STEP_S,
            "to_activity": Activity.spell(purpose),
            "mode": pl.Series(_MODES).gather(mode),
            "distance_m": pl.Series(lengths_m[length]).fill_nan(None),
        }
    ).with_columns(from_activity=pl.col("to_activity").shift(fill_value="home").over("person_id"))
    return Survey.of(pl.DataFrame({"person_id": np.arange(count)}), trips)


def _middles_of_bands(lengths_m: pl.Series) -> Floats:
    """Bands hold equally many trips."""
    if not lengths_m.count():
        return np.full(_LENGTH_BANDS, np.nan)
    return np.quantile(lengths_m.drop_nulls(), (np.arange(_LENGTH_BANDS) + 0.5) / _LENGTH_BANDS)


def _as_words(survey: Survey, lengths_m: Floats) -> Ints:
    """Return a row for each person, which starts and ends with `_END`."""
    rows = survey.persons.select("person_id", row=pl.int_range(pl.len()))
    trips = survey.trips.join(rows, on="person_id", maintain_order="left").sort("row", maintain_order=True)
    row, depart_s, arrive_s = (trips[name].to_numpy() for name in ("row", "depart_s", "arrive_s"))
    length_m = trips["distance_m"].fill_null(strategy="forward").fill_null(0).to_numpy()
    kinds = [
        np.round((depart_s - DAY_START_S) / _STEP_S),
        np.round((arrive_s - depart_s) / _STEP_S),
        Activity.codes(trips["to_activity"]),
        trips["mode"].replace_strict(_MODES, range(len(_MODES))).to_numpy(),
        np.searchsorted((lengths_m[1:] + lengths_m[:-1]) / 2, length_m),
    ]
    said = np.column_stack(kinds).astype(np.int64).clip(0, np.array(_SIZES) - 1) + _FIRSTS[:-1]
    words, nth = np.full((rows.height, _MOST_TRIPS + 1, len(_SIZES)), _IGNORED), rank_within(row)
    words[row[nth < _MOST_TRIPS], nth[nth < _MOST_TRIPS]] = said[nth < _MOST_TRIPS]
    words[np.arange(rows.height), np.bincount(row, minlength=rows.height).clip(max=_MOST_TRIPS), 0] = _END
    return np.pad(words.reshape(rows.height, -1), ((0, 0), (1, 0)), constant_values=_END)


def _fit(network: torch.nn.ModuleList, words: torch.Tensor, weights: torch.Tensor) -> None:
    embed, remember, predict = network
    optimiser = torch.optim.Adam(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _RATE, total_steps=_UPDATES)
    for _ in range(_UPDATES):
        batch = words[torch.multinomial(weights, _BATCH, replacement=True)]
        batch = batch[:, (batch != _IGNORED).any(dim=0)]
        states, is_word = remember(embed(batch[:, :-1].clamp(min=0)))[0], batch[:, 1:] != _IGNORED
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(predict(states[is_word]), batch[:, 1:][is_word]).backward()
        optimiser.step()
        schedule.step()


def _write(network: torch.nn.ModuleList, count: int) -> Ints:
    """Only a word of the right kind may come next, and no trip may leave before the last has arrived."""
    embed, remember, predict = network
    vocabulary, state, words = torch.arange(_FIRSTS[-1]), None, [torch.full((count,), _END)]
    with torch.no_grad():
        for position in range(_MOST_TRIPS * len(_SIZES)):
            kind = position % len(_SIZES)
            is_allowed = (_FIRSTS[kind] <= vocabulary) & (vocabulary < _FIRSTS[kind + 1])
            if not kind:
                arrival = words[-5] + words[-4] - _FIRSTS[1] if position else words[0]
                is_allowed = (is_allowed & (vocabulary >= arrival[:, None])) | (vocabulary == _END)
            output, state = remember(embed(words[-1][:, None]), state)
            odds = predict(output[:, 0]).masked_fill(~is_allowed, -torch.inf).softmax(dim=1)
            words.append(torch.multinomial(odds, 1)[:, 0])
    return torch.stack(words[1:], dim=1).numpy()

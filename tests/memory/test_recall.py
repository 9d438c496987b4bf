import math

import numpy as np
import pytest

from wayfolk.llm.embedding import Embedder
from wayfolk.memory.bank import Memory
from wayfolk.memory.recall import PRESETS, Cue, Found, Weights, bleu_2, cosine, recall

CUE = Cue("bus 16 on monday morning", day=10, time_s=8 * 3600, position=(0.0, 0.0))
VECTORS = {CUE.text: [1, 0], "bus 16 on friday": [3, 4], "tram on monday morning": [4, 3], "a walk": [0, 1]}


def embed(text):
    return np.array(VECTORS.get(text, [1, 0]), dtype=float)


def test_cosine_and_bleu_are_as_worked_by_hand():
    assert cosine(np.array([3.0, 4]), np.array([2.0, 0])) == pytest.approx(0.6)
    # Three of four words and two of three pairs match, and the memory is a word shorter than the cue.
    assert bleu_2("Bus 16 on Friday.", CUE.text) == pytest.approx(
        math.exp(1 - 5 / 4) * math.sqrt(3 / 4 * 2 / 3)
    )
    assert bleu_2("bus bus bus 16 16 16", CUE.text) == pytest.approx(math.sqrt(2 / 6 * 1 / 5))
    assert bleu_2("a walk", CUE.text) == 0


def test_transport_preset_is_the_papers_weighted_sum():
    memories = [Memory("concept", text, day) for text, day in zip(list(VECTORS)[1:], (9, 8, 10), strict=True)]
    found = recall(Found.embedded(memories, embed), CUE, PRESETS["transport"], embed, count=3)
    # Meanings are 0.6, 0.8 and 0; BLEU is the same for the first two; recencies are 0.8, 0.64 and 1.
    scores = [0.3 * 0.75 + 0.3 + 0.4 * 0.16 / 0.36, 0.3 + 0.3, 0.4]
    assert [(one.memory, one.score) for one in found] == list(
        zip(memories, map(pytest.approx, scores), strict=True)
    )
    assert found[0].attention / found[1].attention == pytest.approx(math.exp(5 * (scores[0] - scores[1])))


def test_activity_preset_goes_by_time_of_day_and_place():
    here, far = (0.0, 0.0), (0.1, 0.0)
    memories = [
        Memory("event", "x", 10, time_s=hour * 3600, position=at)
        for hour, at in ((20, far), (14, far), (8, far), (8, here))
    ]
    assert [
        one.score for one in recall(Found.embedded(memories, embed), CUE, PRESETS["activity"], embed, count=4)
    ] == pytest.approx([0.5, 0.25, 0.125, 0])


def test_real_embeddings_put_like_meanings_together():
    late, delayed, soup = map(
        Embedder().embed, ("The bus was late.", "My coach was delayed.", "I made some soup.")
    )
    assert late.shape == (384,)
    assert cosine(late, delayed) > cosine(late, soup) + 0.2


def test_own_weights_go_by_name_and_those_left_out_are_nothing():
    assert Weights.of({"recency": 0.4, "meaning": 0.3, "wording": 0.3}) == Weights.of("transport")

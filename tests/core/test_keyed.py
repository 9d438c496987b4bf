import numpy as np
import pytest
from scipy import stats

from wayfolk.core import keyed

KEYS = keyed.key(7, "test", np.arange(50_000))


def test_parts_broadcast_and_are_mixed_in_one_by_one():
    rows, columns = np.arange(-2, 2)[:, None], np.arange(3, dtype=np.int32)
    plain = np.zeros(1, dtype=np.uint64)
    for words in (columns, np.array([keyed.text_key("test")]), rows, np.array([2**63])):
        plain = keyed.mix(plain, words.astype(np.uint64))
    assert np.array_equal(keyed.key(columns, "test", rows, 2**63), plain)


def test_a_draw_depends_on_its_key_alone():
    assert keyed.key(7, "test", 123) == KEYS[123]
    assert keyed.key(7, "test", 123) != keyed.key(7, 123, "test")


def test_keys_are_the_same_in_every_release():
    """Stored runs are continued with these draws."""
    assert keyed.key(0, "person", 0)[0] == 773608064155262404


@pytest.mark.parametrize(
    ("draw", "law"), [(keyed.uniform, "uniform"), (keyed.gumbel, "gumbel_r"), (keyed.normal, "norm")]
)
def test_draws_follow_their_law(draw, law):
    assert stats.kstest(draw(KEYS), law).statistic < 0.01


def test_pick_follows_the_weights_and_never_takes_a_zero():
    shares = np.bincount(keyed.pick(KEYS, np.array([1, 0, 3]))) / len(KEYS)
    assert shares == pytest.approx([0.25, 0, 0.75], abs=0.01)
    assert shares[1] == 0


@pytest.mark.parametrize("redraw", [0, 0.05, 0.7, 1])
def test_keys_are_redrawn_with_the_daily_probability(redraw):
    today, tomorrow = (keyed.persist(KEYS, day, redraw=redraw) for day in (739_000, 739_001))
    assert (today != tomorrow).mean() == pytest.approx(redraw, abs=0.01)

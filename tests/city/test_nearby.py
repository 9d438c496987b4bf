import numpy as np

from wayfolk.city.land_use.nearby import Seekers, draw_by_band
from wayfolk.core import keyed
from wayfolk.core.geo import crow_m
from wayfolk.core.vocabulary import Activity

EDGES_M = np.array([0.0, 500, 2000, 5000])


def test_each_band_is_won_by_the_first_place_of_a_plain_race(town):
    places, (shops, size) = town.places, town.places.pull(Activity.SHOPPING)
    seekers = Seekers.around(shops[:20], keyed.key(np.arange(20)))

    winners, pulls = draw_by_band(seekers, places, shops, size, EDGES_M)

    for n, key in enumerate(keyed.key(seekers.key)):
        metres = crow_m(places.xyz[shops], places.xyz[shops[n]])
        band, pull = np.digitize(metres, EDGES_M) - 1, size / (metres**2 + 150**2)
        time = -np.log(keyed.uniform(keyed.mix(np.array([key]), places.identity[shops]))) / pull
        runners = [np.flatnonzero((band == it) & (metres > 30)) for it in range(len(EDGES_M))]
        assert winners[n].tolist() == [shops[it[time[it].argmin()]] if len(it) else -1 for it in runners]
        assert np.allclose(pulls[n], [pull[it].sum() for it in runners])

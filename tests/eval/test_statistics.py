import numpy as np
import pytest
from scipy import stats

from physcorr.eval.statistics import mean_interval, paired_difference


def test_a_large_sample_agrees_with_students_interval():
    values = np.random.default_rng(0).normal(3, 2, 400)
    interval, expected = mean_interval(values), stats.ttest_1samp(values, 0).confidence_interval()
    assert (interval.low, interval.high) == pytest.approx(tuple(expected), abs=0.02)
    assert interval == mean_interval(values)


@pytest.mark.parametrize("cases", [3, 8, 32])
def test_equal_settings_under_different_noise_rarely_differ(cases):
    errors = np.random.default_rng(cases).lognormal(-1, 0.6, (500, 2, cases))
    assert 0.015 < np.mean([paired_difference(a, b).detectable for a, b in errors]) < 0.07


def test_pairing_finds_a_gain_that_the_spread_between_cases_hides():
    rng = np.random.default_rng(0)
    control = rng.uniform(1, 10, 8)
    difference = paired_difference(control - rng.uniform(0.05, 0.15, 8), control)
    assert difference.high < 0
    assert (difference.wins, difference.losses, difference.n) == (8, 0, 8)


def test_a_gain_on_every_case_is_found_however_uneven_it_is():
    assert paired_difference(np.zeros(6), [0.3, 0.2, 0.4, 0.3, 14.0, 0.5]).high < 0


@pytest.mark.parametrize("n", [2, 3, 4, 5])
def test_a_few_values_get_students_interval(n):
    interval, expected = mean_interval(np.arange(n)), stats.ttest_1samp(np.arange(n), 0).confidence_interval()
    assert (interval.low, interval.high) == pytest.approx(tuple(expected), abs=0.001)


def test_one_case_or_identical_clips_show_no_difference():
    assert not paired_difference([0.1], [5.0]).detectable
    assert not paired_difference([1, 2, 3], [1, 2, 3]).detectable

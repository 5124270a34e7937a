import numpy as np
import pytest

from biarch.findings.wording import decimals_for, number, shorten
from biarch.plot.label_positions import spread
from biarch.plot.thinning import bin_bounds, bin_means, sample, trace


def test_thinning_keeps_the_ends_and_a_single_spike():
    values = np.sin(np.arange(100_000) / 5_000)
    values[54_321] = 9
    line = trace(np.arange(100_000.0), values).line
    assert len(line) <= 602
    assert line[[0, line[:, 1].argmax(), -1], 0].tolist() == [0, 54_321, 99_999]


def test_a_gap_breaks_the_line_and_a_lone_point_gets_a_dot():
    line, dots = trace(np.arange(7.0), np.array([1, 2, np.nan, 4, np.nan, 6, 7]))
    np.testing.assert_array_equal(line[:, 1], [1, 2, np.nan, 4, np.nan, 6, 7])
    assert dots.tolist() == [[3, 4]]


def test_a_sparse_curve_is_joined_dots():
    values = np.full(100_000, np.nan)
    values[[7, 60_001]] = 1, 2
    line, dots = trace(np.arange(100_000.0), values)
    assert line.tolist() == dots.tolist() == [[7, 1], [60_001, 2]]


def test_bins_average_only_what_was_observed():
    means = bin_means(np.array([[1, 3, np.nan, 5, np.nan, np.nan]]), bin_bounds(6, 3))
    np.testing.assert_array_equal(means, [[2, 5, np.nan]])


def test_a_sample_holds_the_rows_to_keep():
    rows = sample(1_000_000, 100, keep=[5, 999_999])
    assert len(set(rows)) == 100
    assert {5, 999_999} <= set(rows)


def test_spread_moves_only_crowded_labels():
    assert spread(np.array([0.9, 0.5, 0.1, 0.5]), 0.1) == pytest.approx([0.9, 0.45, 0.1, 0.55])


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ([-0.001, 25.678], ["0.00", "25.68"]),
        ([-1234.5, 40245.9], ["−1,234", "40,246"]),
        ([1000.012, 1000.034], ["1,000.012", "1,000.034"]),
        ([1e-12, 3e-12], ["1e−12", "3e−12"]),
    ],
)
def test_numbers_show_their_differences(values, texts):
    decimals = decimals_for(values)
    assert [number(value, decimals).rstrip("0") for value in values] == [
        text.rstrip("0") for text in texts
    ]


def test_long_labels_keep_both_ends_and_lose_control_characters():
    assert shorten("a\x00b\nc") == "a b c"
    assert shorten("abcdefghijklmnopqrstuvwxyz", 9) == "abcde…xyz"

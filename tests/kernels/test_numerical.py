import numpy as np
import pytest
from scipy import stats

from aicreport.errors import FailedFitError
from aicreport.kernels.numerical import curvature, highest, local_maximum, unbounded, within


def regression(unit, origin):
    """A normal regression, its maximum and its information, in closed form."""
    random = np.random.default_rng(0)
    x = np.column_stack(
        [np.ones(80), origin + random.normal(size=80), random.normal(size=80) / unit]
    )
    y = unit * (x[:, 1] - origin + random.normal(size=80))
    lengths = np.linalg.norm(x, axis=0)
    slopes = np.linalg.lstsq(x / lengths, y, rcond=None)[0] / lengths
    sd = np.std(y - x @ slopes)

    def loglik(point):
        return -0.5 * np.sum(((y - x @ point[:3]) / point[3]) ** 2) - 80 * np.log(point[3])

    return loglik, np.append(slopes, sd), x, sd


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
@pytest.mark.parametrize("origin", [0, 2000, 1e6])
def test_the_maximum_and_its_curvature_in_any_units(unit, origin):
    loglik, best, x, sd = regression(unit, origin)
    start = np.array([0.0, 0, 0, 1])
    gain, point = local_maximum(loglik, start)
    assert loglik(point) == pytest.approx(loglik(best), abs=1e-6)
    assert gain == pytest.approx(loglik(best) - loglik(start))
    information = curvature(loglik, point)
    size = np.sqrt(np.diag(information))
    se = np.sqrt(np.diag(np.linalg.inv(information / np.outer(size, size)))) / size
    expected = sd * np.linalg.norm(np.linalg.inv(np.linalg.qr(x, mode="r")), axis=1)
    assert se == pytest.approx([*expected, sd / np.sqrt(160)], rel=2e-3)


def test_a_saddle_is_left():
    _, point = local_maximum(lambda at: -((at[0] ** 2 - 4) ** 2) - at[1] ** 2, np.zeros(2))
    assert np.abs(point) == pytest.approx([2, 0], abs=1e-3)


def test_a_parameter_without_effect_stays():
    _, point = local_maximum(lambda at: -((at[0] - 3) ** 2), np.array([0.0, 7.0]))
    assert point == pytest.approx([3, 7], abs=1e-3)


def test_a_maximum_on_a_bound():
    low, high = np.array([0, -np.inf, 1, -np.inf]), np.array([1, 2, np.inf, np.inf])
    start = np.array([0.5, 0, 4, -3])
    assert within(unbounded(start, low, high), low, high) == pytest.approx(start)
    target = np.array([3, 5, -1, 2])
    _, free = local_maximum(
        lambda at: -np.sum((within(at, low, high) - target) ** 2), unbounded(start, low, high)
    )
    assert within(free, low, high) == pytest.approx([1, 2, 1, 2], abs=1e-3)


def test_the_highest_of_several_peaks():
    def loglik(at):
        return np.log(0.3 * stats.norm.pdf(at[0], -9) + 0.7 * stats.norm.pdf(at[0], 9))

    starts = [np.array([value]) for value in (np.nan, -8.0, 8.0)]
    assert highest(loglik, starts) == pytest.approx([9], abs=1e-3)
    with pytest.raises(FailedFitError, match="no start"):
        highest(loglik, starts[:1])

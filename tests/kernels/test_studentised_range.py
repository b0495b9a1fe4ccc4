import numpy as np
import pytest
from scipy import stats

from aicreport.kernels.studentised_range import range_tail


@pytest.mark.parametrize(("means", "df"), [(3, 1), (10, 2.5), (4, 40), (100, np.inf)])
def test_the_tail_is_scipys(means, df):
    q = np.array([0.3, 4.0, 7.0])
    expected = stats.studentized_range.sf(q, means, df)
    np.testing.assert_allclose(range_tail(q, means, np.full(3, df)), expected, 1e-6)


@pytest.mark.parametrize("df", [1, 5, 1e4])
def test_two_means_give_students_t_far_into_the_tail(df):
    q = np.array([0.0, 5.0, 30.0])
    expected = 2 * stats.t.sf(q / np.sqrt(2), df)
    np.testing.assert_allclose(range_tail(q, 2, np.full(3, df)), expected, 1e-6)

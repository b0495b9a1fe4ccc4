import numpy as np
import pytest
import statsmodels.formula.api as smf

import aicreport as ar

SIDES = [
    "x",
    "z + x * f",
    "0 + x + f",
    "year + x",
    "year + I(year * year)",
    "x + z + I(x + z)",
    "1",
]


@pytest.mark.filterwarnings("ignore:The design matrix is rank-deficient")
@pytest.mark.parametrize("weights", [None, "w"])
def test_a_set_of_linear_models_equals_statsmodels_single_fits(weights, data):
    data = data.assign(year=1990.0 + data.index % 30, y=data.y + 1e6)
    fits = ar.fit_models([f"y ~ {side}" for side in SIDES], data, weights=weights)
    for formula, ours in fits.items():
        theirs = smf.wls(formula, data, weights=data[weights] if weights else 1.0).fit()
        assert ours.llf == pytest.approx(theirs.llf, abs=1e-4), formula
        assert ar.as_fit(ours).k == theirs.model.rank + 1
        if "I(" not in formula:
            np.testing.assert_allclose(ours.params, theirs.params, rtol=1e-7, atol=1e-8)
            np.testing.assert_allclose(ours.bse, theirs.bse, rtol=1e-7)
